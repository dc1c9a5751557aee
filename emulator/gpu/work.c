/* Who owns what in tasks and work. */
#include "emulator/gpu/work.h"

#include "emulator/gpu/race.h"
#include "emulator/gpu/runner.h"

#include <stdlib.h>
#include <string.h>

const struct task task_mark = {.kind = TASK_MARK};

bool task_keep(struct task *kept, const struct task *task)
{
    void *payload = NULL;
    if (task->payload_bytes) {
        payload = malloc(task->payload_bytes);
        if (!payload)
            return false;
        memcpy(payload, task->payload, task->payload_bytes);
    }
    *kept = *task;
    kept->payload = payload;
    region_retain(kept->dst.region);
    region_retain(kept->src.region);
    return true;
}

void task_drop(struct task *kept)
{
    region_release(kept->dst.region);
    region_release(kept->src.region);
    free(kept->payload);
    *kept = (struct task){0};
}

void work_replace(struct work **held, struct work *work)
{
    if (work)
        work->references++;
    if (*held && --(*held)->references == 0)
        free(*held);
    *held = work;
}

bool work_flush(const struct work *work)
{
    if (!machine.is_wddm || !work || work->done || work->serial <= work->stream->flushed_serial)
        return false;
    work->stream->flushed_serial = work->serial;
    runner_wake();
    return true;
}

void work_await(struct work *work)
{
    work_flush(work);
    while (!work->done) {
        work->awaited = true;
        state_await();
    }
}

bool work_observe(struct work *work)
{
    work_flush(work);
    if (work && work->done)
        race_acquire(work);
    return !work || work->done;
}

CUresult work_synchronize(struct work *work, struct context *context)
{
    struct work *held = NULL;
    work_replace(&held, work);
    if (held)
        work_await(held);
    work_observe(held);
    work_replace(&held, NULL);
    return context_health(context);
}
