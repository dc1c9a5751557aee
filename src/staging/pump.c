/* Launches the kernels that move slots: a short one as a link of the chain, or the pump. */
#include "base/number.h"
#include "staging/launch.h"

/* Two blocks can fill the link. More hide each other's latency. */
#define LINK_BLOCKS 8
/* A short kernel begins with the link idle, so it spreads even a small chunk over this many. */
#define LIST_BLOCKS 16
#define BOX_BLOCKS 32
#define MIN_PART_BYTES (8 * KIB)
#define BLOCK_THREADS 1024

/* The fragments from the first that is not queued yet, up to `end`. */
static struct slots_task slots_up_to(const struct launch *launch, uint32_t end)
{
    const struct run *run = launch->run;
    const struct job *job = run->job;
    return (struct slots_task){
        .ring = launch->lane->ring.device,
        .headers = lane_header(launch->lane, run, 0).device,
        .box = job->pump_box,
        .bytes = job->bytes,
        .kind = job->pump_kind,
        .fragment_bytes = (uint32_t)job->fragment_bytes,
        .header_bytes = (uint32_t)job->header_bytes,
        .first = launch->fragments,
        .end = end,
        .window = run->window,
        .parts = 1,
    };
}

static gfy_status launch_kernel(struct launch *launch, CUfunction kernel, size_t blocks,
                                unsigned threads, void *task)
{
    struct submission *submission = launch->submission;
    return SUBMIT(submission, cuLaunchKernel, kernel, (unsigned)blocks, 1, 1, threads, 1, 1, 0,
                  submission->stream, (void *[]){task}, NULL);
}

gfy_status pump_launch(struct launch *launch)
{
    const struct run *run = launch->run;
    const struct lane *lane = launch->lane;
    launch->in_call = false;
    launch_notify(launch, 1);
    struct pump_task task = {
        .slots = slots_up_to(launch, job_on_host(run->job) ? 0 : run->job->fragments),
        .counters = lane->device_counters,
        .state = lane->pump_state,
        .lead = run->lead,
        .base = run->base,
        .end = run->end,
        .final_steps = run_final_steps(run),
        .watched = run->steps - run->lead,
        .announce = launch->marked == 0,
        .shared = lane->kind == LANE_SHARED,
    };
    size_t left = task.slots.end - task.slots.first;
    size_t most = size_min(size_max(run->job->pump_blocks, LINK_BLOCKS), run->window);
    TRY(launch_kernel(launch, launch->submission->context->pump,
                      task.shared ? 1 : size_clamp(left, 1, most), left ? BLOCK_THREADS : 1,
                      &task));
    launch->marked = run->end - run->base;
    return GFY_OK;
}

gfy_status pump_launch_chunk(struct launch *launch, uint32_t count)
{
    struct slots_task task = slots_up_to(launch, launch->fragments + count);
    size_t blocks =
        size_max(launch->run->job->pump_blocks, task.kind == PUMP_LIST ? LIST_BLOCKS : BOX_BLOCKS);
    task.parts =
        (uint32_t)size_max(size_min(blocks / count, task.fragment_bytes / MIN_PART_BYTES), 1);
    return launch_kernel(launch, launch->submission->context->move_slots,
                         size_min(blocks, (size_t)count * task.parts), BLOCK_THREADS, &task);
}

/* The pump's kernel, which has nothing to wait for if it has no lead and no final steps. */
gfy_status pump_launch_marking(struct launch *launch, uint32_t mark)
{
    uint32_t fragments = launch->run->job->fragments;
    struct pump_task task = {.slots = slots_up_to(launch, fragments),
                             .counters = launch->lane->device_counters,
                             .state = launch->lane->pump_state,
                             .base = launch->run->base,
                             .end = launch->run->base + mark};
    TRY(launch_kernel(launch, launch->submission->context->pump, fragments, BLOCK_THREADS, &task));
    launch->marked = mark;
    return GFY_OK;
}
