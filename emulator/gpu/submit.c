/* Puts work into streams. */
#include "emulator/gpu/capture.h"
#include "emulator/gpu/runner.h"

#include <stdlib.h>

static uint64_t last_serial;

static struct channel *channel_of(const struct stream *stream, enum direction direction)
{
    struct context *context = stream->context;
    return (direction == DIRECTION_IN ? context->channels_in : context->channels_out) +
           stream->channel;
}

CUresult stream_append(struct stream *stream, const struct task *task, struct work *after)
{
    struct work *work = calloc(1, sizeof *work);
    if (!work || !task_keep(&work->task, task)) {
        free(work);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    work->stream = stream;
    work->serial = ++last_serial;
    work->references = 1; /* the queue's */
    work_replace(&work->after, after);
    if (task->direction != DIRECTION_NONE) {
        struct work **channel = &channel_of(stream, task->direction)->last_copy;
        work_replace(&work->before_on_wire, *channel);
        work_replace(channel, work);
    }
    if (task->kind == TASK_COPY)
        stream->context->staged_bytes += task->payload_bytes;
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

/* A copy's entry is in its channel, and so are those of the stream operations that follow it. */
static struct queue *queue_for(struct stream *stream, const struct task *task)
{
    if (task->direction != DIRECTION_NONE)
        return &channel_of(stream, task->direction)->queue;
    bool is_operation = task->kind == TASK_WAIT_VALUE || task->kind == TASK_WRITE_VALUE;
    return is_operation && stream->last_queue ? stream->last_queue : &stream->own_queue;
}

static void flush_users(const struct stream *stream, const struct queue *queue)
{
    if (queue == &stream->own_queue) {
        work_flush(stream->last);
        return;
    }
    for (const struct stream *each = stream->context->streams; each; each = each->next)
        if (each->channel == stream->channel)
            work_flush(each->last);
}

static void await_room(const struct stream *stream, struct queue *queue)
{
    counts.full_queue_waits += queue->entries >= machine.queue_entries;
    while (queue->entries >= machine.queue_entries) {
        flush_users(stream, queue);
        queue->awaited = true;
        state_await();
    }
}

static CUresult enqueue(struct stream *stream, const struct task *tasks, size_t count,
                        struct work **queued)
{
    struct queue *queue = queue_for(stream, tasks);
    await_room(stream, queue);
    PASS(context_health(stream->context));
    PASS(obey_legacy_rules(stream));
    for (size_t i = 0; i < count; i++)
        PASS(stream_append(stream, &tasks[i], NULL));
    stream->last->queue = stream->last_queue = queue;
    queue->entries++;
    counts.queue_entries++;
    if (queued)
        work_replace(queued, stream->last);
    return CUDA_SUCCESS;
}

static CUresult submit(struct stream *stream, const struct task *tasks, size_t count,
                       struct work **queued)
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
    for (size_t i = 0; i < count; i++) {
        region_retain(tasks[i].dst.region);
        region_retain(tasks[i].src.region);
    }
    stream->references++;
    CUresult result = enqueue(stream, tasks, count, queued);
    stream_release(stream);
    for (size_t i = 0; i < count; i++) {
        region_release(tasks[i].dst.region);
        region_release(tasks[i].src.region);
    }
    return result;
}

CUresult stream_submit(struct stream *stream, const struct task *task, struct work **queued)
{
    return submit(stream, task, 1, queued);
}

CUresult stream_submit_batch(struct stream *stream, const struct task *tasks, size_t count)
{
    return submit(stream, tasks, count, NULL);
}

CUresult stream_submit_mark(struct stream *stream, struct work *after, struct work **queued)
{
    PASS(capture_check_legacy(stream));
    PASS(obey_legacy_rules(stream));
    PASS(stream_append(stream, &task_mark, after));
    if (queued)
        work_replace(queued, stream->last);
    return CUDA_SUCCESS;
}
