/* Puts work into streams. */
#include "emulator/gpu/capture.h"
#include "emulator/gpu/runner.h"

#include <stdlib.h>

static uint64_t last_serial;

static CUresult append(struct stream *stream, const struct task *task, struct work *after,
                       unsigned entries)
{
    struct work *work = calloc(1, sizeof *work);
    if (!work || !task_keep(&work->task, task)) {
        free(work);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    work->stream = stream;
    work->serial = ++last_serial;
    work->entries = entries;
    work->references = 1; /* the queue's */
    work_replace(&work->after, after);
    if (task->uses_channel) {
        struct work **channel = &stream->context->channels[stream->channel];
        work_replace(&work->before_on_wire, *channel);
        work_replace(channel, work);
    }
    if (task->kind == TASK_COPY)
        stream->context->staged_bytes += task->payload_bytes;
    stream->entries += entries;
    counts.queue_entries += entries;
    counts.launches += task->kind == TASK_KERNEL;
    race_release(work);

    if (stream->first) {
        stream->last->next = work;
    } else {
        stream->first = work;
        runner_adopt(stream);
    }
    work_replace(&stream->last, work);
    return CUDA_SUCCESS;
}

CUresult stream_append(struct stream *stream, const struct task *task, struct work *after)
{
    return append(stream, task, after, 0);
}

/* Makes `stream` wait for what `other` has queued since the work numbered *awaited. */
static CUresult follow(struct stream *stream, const struct stream *other, uint64_t *awaited)
{
    if (!other->last || other->last->serial == *awaited)
        return CUDA_SUCCESS;
    PASS(stream_append(stream, &task_mark, other->last));
    *awaited = other->last->serial;
    return CUDA_SUCCESS;
}

/* The legacy stream waits for every blocking stream, and each of those for it. */
static CUresult obey_legacy_rules(struct stream *stream)
{
    struct stream *legacy = stream->context->legacy;
    if (stream != legacy)
        return stream->blocking ? follow(stream, legacy, &stream->legacy_serial_awaited)
                                : CUDA_SUCCESS;
    for (struct stream *other = stream->context->streams; other; other = other->next)
        if (other != legacy && other->blocking)
            PASS(follow(legacy, other, &other->serial_legacy_awaits));
    return CUDA_SUCCESS;
}

static void await_room(struct stream *stream)
{
    counts.full_queue_waits += stream->entries >= machine.queue_entries;
    while (stream->entries >= machine.queue_entries) {
        struct work *first = NULL;
        work_flush(stream->last);
        work_replace(&first, stream->first);
        work_await(first);
        work_replace(&first, NULL);
    }
}

static CUresult queue(struct stream *stream, const struct task *tasks, size_t count,
                      struct work *after, struct work **queued)
{
    await_room(stream);
    PASS(context_health(stream->context));
    PASS(obey_legacy_rules(stream));
    for (size_t i = 0; i < count; i++)
        PASS(append(stream, &tasks[i], after, i + 1 == count));
    if (queued)
        work_replace(queued, stream->last);
    return CUDA_SUCCESS;
}

static CUresult submit(struct stream *stream, const struct task *tasks, size_t count,
                       struct work *after, struct work **queued)
{
    PASS(capture_check_legacy(stream));
    if (stream->capture) {
        if (queued)
            work_replace(queued, NULL);
        for (size_t i = 0; i < count; i++)
            PASS(capture_add(stream, (struct node){.task = tasks[i]}));
        return CUDA_SUCCESS;
    }
    /* While this waits for room, other threads may let go of what it names. */
    struct work *held = NULL;
    for (size_t i = 0; i < count; i++) {
        region_retain(tasks[i].dst.region);
        region_retain(tasks[i].src.region);
    }
    work_replace(&held, after);
    stream->references++;
    CUresult result = queue(stream, tasks, count, after, queued);
    stream_release(stream);
    work_replace(&held, NULL);
    for (size_t i = 0; i < count; i++) {
        region_release(tasks[i].dst.region);
        region_release(tasks[i].src.region);
    }
    return result;
}

CUresult stream_submit(struct stream *stream, const struct task *task, struct work **queued)
{
    return submit(stream, task, 1, NULL, queued);
}

CUresult stream_submit_wait(struct stream *stream, struct work *other)
{
    return submit(stream, &task_mark, 1, other, NULL);
}

CUresult stream_submit_batch(struct stream *stream, const struct task *tasks, size_t count)
{
    return submit(stream, tasks, count, NULL, NULL);
}
