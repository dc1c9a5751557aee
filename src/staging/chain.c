/* The chain. For each chunk of fragments it queues a mark (a write of the GPU's counter), a wait
 * for the workers' counter, and then the copy. */
#include "base/number.h"
#include "os/clock.h"
#include "staging/launch.h"

/* What the link could have moved in the pause and the driver's calls that a chunk costs. */
#define PAUSE_BYTES (512 * KIB)
/* Behind other work a chunk costs more, since room in the driver's queue is short. */
#define LATE_PAUSE_BYTES MIB
/* What the link moves in the time that the workers take to wake. */
#define WAKING_BYTES (2 * MIB)
/* Smaller chunks would start the pipeline sooner, but cost more in calls than that gains. */
#define MIN_CHUNK_BYTES (256 * KIB)
/* Behind other work, the time in the call matters more than a prompt start. */
#define MIN_LATE_CHUNK_BYTES MIB
/* A kernel is slower to start than a copy. */
#define MIN_KERNEL_CHUNK_BYTES MIB
#define KERNEL_PAUSE_BYTES (2 * MIB)
/* Pieces that the GPU moves alone are brief for the CPU, however long they keep the GPU. */
#define MAX_ONE_KERNEL_BYTES (2 * MIB)
/* A mark after a kernel takes a third of a tiny job's time, so its kernel writes the mark itself.
 * That kernel has one block to a fragment, and a fragment can hold megabytes that need no slot. */
#define MAX_SELF_MARKING_FRAGMENTS 8
#define MAX_SELF_MARKING_BYTES (256 * KIB)
/* While the GPU moves one chunk, the workers need room for others. Chunks are powers of two, so
 * this gives a quarter of the ring even where headers take a few of its slots. */
#define CHUNKS_IN_RING 3
/* The calling thread leaves a job to the workers once it has waited this long for the GPU, as when
 * the copy is stuck behind another stream's in a shared copy channel. */
#define PATIENCE_NS (40 * OS_MICROSECOND)
/* On one core a worker could only take the core away, so the caller stays for longer. */
#define LONG_PATIENCE_NS (2 * OS_MILLISECOND)
/* A smaller download has too few steps to gain from waking the workers ahead of its copy. */
#define MIN_ANNOUNCED_BYTES (128 * KIB)

static CUstreamBatchMemOpParams operation(CUstreamBatchMemOpType type, CUdeviceptr address,
                                          uint32_t value)
{
    /* No flags: a wait is for "at least", and a write comes after all that went before it. */
    return (CUstreamBatchMemOpParams){
        .waitValue = {.operation = type, .address = address, .value = value}};
}

static gfy_status queue_operations(struct launch *launch, uint32_t before, uint32_t steps,
                                   uint32_t after)
{
    CUdeviceptr gpu = launch->lane->device_counters + offsetof(struct pump_counters, gpu);
    CUdeviceptr cpu = launch->lane->device_counters + offsetof(struct pump_counters, cpu);
    uint32_t base = launch->run->base;
    CUstreamBatchMemOpParams operations[3];
    unsigned count = 0;
    if (before)
        operations[count++] = operation(CU_STREAM_MEM_OP_WRITE_VALUE_32, gpu, base + before);
    if (steps)
        operations[count++] = operation(CU_STREAM_MEM_OP_WAIT_VALUE_32, cpu, base + steps);
    if (after)
        operations[count++] = operation(CU_STREAM_MEM_OP_WRITE_VALUE_32, gpu, base + after);
    return SUBMIT(launch->submission, cuStreamBatchMemOp, launch->submission->stream, count,
                  operations, 0);
}

static gfy_status queue_callback(struct launch *launch, uint32_t mark, uint32_t steps)
{
    struct submission *submission = launch->submission;
    uint32_t awaited = launch->run->base + steps;
    TRY(callback_queue(launch->lane, submission->cuda, submission->stream, launch->run->base + mark,
                       steps ? &awaited : NULL));
    submission->entries++;
    launch->marked = mark;
    launch->awaited = steps ? steps : launch->awaited;
    return GFY_OK;
}

/* Queues a mark, a wait for `steps` and another mark, leaving out each that is 0. */
static gfy_status queue_signals(struct launch *launch, uint32_t before, uint32_t steps,
                                uint32_t after)
{
    if (!before && !steps && !after)
        return GFY_OK;
    if (steps)
        launch_notify(launch, 1);
    if (!launch->submission->context->has_waits) {
        if (before || steps)
            TRY(queue_callback(launch, before ? before : launch->marked, steps));
        return after ? queue_callback(launch, after, 0) : GFY_OK;
    }
    TRY(queue_operations(launch, before, steps, after));
    launch->marked = after ? after : before ? before : launch->marked;
    launch->awaited = steps ? steps : launch->awaited;
    return GFY_OK;
}

/* The mark for the fragments queued so far, or 0 if it is not needed. Once the stream has reached
 * an upload that fits in its ring, no step waits for the GPU. */
static uint32_t new_mark(const struct launch *launch)
{
    const struct run *run = launch->run;
    if (launch->marked && !run->job->type->drain && run->window == run->job->fragments)
        return 0;
    return launch->marked <= launch->fragments ? launch->fragments + 1 : 0;
}

static uint32_t steps_to_await(const struct launch *launch, uint32_t steps)
{
    return steps > launch->awaited && steps > launch->run->done ? steps : 0;
}

/* On the route shortcut, runs the steps on this thread, so that the stream need not wait for them.
 */
static gfy_status run_in_call(struct launch *launch, uint32_t steps)
{
    if (!launch->in_call || !steps_to_await(launch, steps))
        return GFY_OK;
    TRY(queue_signals(launch, new_mark(launch), 0, 0));
    uint64_t deadline = 0;
    while (launch->in_call && launch->run->done < steps) {
        if (lane_help(launch->lane, launch->run->stream)) {
            deadline = 0;
            continue;
        }
        uint64_t now = os_clock_ns();
        deadline =
            deadline ? deadline : now + (launch->run->job->brief ? PATIENCE_NS : LONG_PATIENCE_NS);
        launch->in_call = now < deadline;
    }
    return GFY_OK;
}

/* Large chunks pause less often, and small ones fill and empty the pipeline sooner. The two costs
 * are equal at the square root of the job's size times the pause. */
static uint32_t largest_chunk(const struct launch *launch)
{
    const struct run *run = launch->run;
    const struct job *job = run->job;
    size_t most = run->window < job->fragments ? run->window / CHUNKS_IN_RING : job->fragments;
    size_t pause_bytes = launch->on_idle_stream ? PAUSE_BYTES : LATE_PAUSE_BYTES;
    if (job->route.by_kernel)
        pause_bytes = KERNEL_PAUSE_BYTES;
    size_t fragments = 1;
    while (2 * fragments <= most &&
           4 * fragments * fragments * job->fragment_bytes <= job->fragments * pause_bytes)
        fragments *= 2;
    return (uint32_t)fragments;
}

/* A brief job is best left to a single kernel. But a tensor's gains from two, and the link should
 * not idle while the caller writes out a long list. */
static bool suits_one_kernel(const struct launch *launch)
{
    const struct job *job = launch->run->job;
    bool is_worth_halving = job->pump_kind == PUMP_NOTHING && job->bytes >= 2 * MIN_CHUNK_BYTES;
    bool is_long = job->fragments * job->fragment_bytes > MAX_ONE_KERNEL_BYTES;
    return job->brief && !is_worth_halving && !(launch->in_call && is_long);
}

/* Chunks double in size from the start, so that the GPU begins early. A job that drains also halves
 * them toward its end, so that little is left for the workers after the last copy. */
static uint32_t next_chunk(const struct launch *launch, uint32_t largest)
{
    const struct run *run = launch->run;
    const struct job *job = run->job;
    uint32_t first = launch->fragments;
    size_t min_bytes = launch->on_idle_stream ? MIN_CHUNK_BYTES : MIN_LATE_CHUNK_BYTES;
    size_t left = job->fragments - first;
    size_t least = size_max(min_bytes / job->fragment_bytes, 1);
    if (job->route.by_kernel)
        least = suits_one_kernel(launch) ? job->fragments
                                         : size_clamp(MIN_KERNEL_CHUNK_BYTES / job->fragment_bytes,
                                                      1, size_divide_up(job->fragments, 2));
    size_t affordable = overflow_min_chunk_bytes(launch) / job->fragment_bytes;
    if (run->window < job->fragments) {
        least = size_clamp(run->window / CHUNKS_IN_RING, 1, least);
        affordable = size_min(affordable, run->window / 2);
    }
    least = size_max(least, affordable);
    size_t growing =
        first + (job->type->fill || launch->in_call ? 0 : WAKING_BYTES / job->fragment_bytes);
    size_t shrinking = job->type->drain ? left / 2 : left;
    size_t fragments = size_max(size_min(size_min(growing, shrinking), largest), least);
    if (left < fragments + least / 2 && run->window == job->fragments)
        fragments = left;
    return (uint32_t)size_min(size_min(fragments, left), run->window - first % run->window);
}

static gfy_status queue_kernel(struct launch *launch, uint32_t count)
{
    const struct run *run = launch->run;
    const struct job *job = run->job;
    if (!job->brief || count != job->fragments || count > MAX_SELF_MARKING_FRAGMENTS ||
        job->bytes > MAX_SELF_MARKING_BYTES || launch->lane->kind != LANE_PRIVATE)
        return pump_launch_chunk(launch, count);
    return pump_launch_marking(launch, job->type->drain ? count + 1 : run->end - run->base);
}

static gfy_status queue_chunk(struct launch *launch, uint32_t count)
{
    const struct run *run = launch->run;
    const struct job *job = run->job;
    uint32_t first = launch->fragments;
    uint32_t steps = run_steps_before(launch->run, first + count);
    TRY(run_in_call(launch, steps));
    /* A download's first mark only wakes the workers early, and costs an entry. */
    bool is_needless = launch->queue != CALLERS_QUEUE || job->bytes < MIN_ANNOUNCED_BYTES;
    uint32_t mark =
        first == 0 && (launch->in_call || (!steps && is_needless)) ? 0 : new_mark(launch);
    TRY(queue_signals(launch, mark, steps_to_await(launch, steps), 0));
    if (job->route.by_kernel && job->pump_kind != PUMP_NOTHING)
        TRY(queue_kernel(launch, count));
    else
        TRY(job->type->queue(job, launch->submission, first, count,
                             lane_slot(launch->lane, launch->run, first)));
    launch->fragments += count;
    return GFY_OK;
}

/* Behind other work, an upload saves the entry of its last mark, since an event takes none. */
static gfy_status end_without_mark(struct launch *launch)
{
    struct submission *submission = launch->submission;
    if (launch->lane->kind == LANE_PRIVATE)
        TRY(CUDA_CALL(submission->cuda, cuEventRecord, launch->lane->event, submission->stream));
    launch->marked = launch->run->end - launch->run->base;
    launch->end_unmarked = true;
    return GFY_OK;
}

static gfy_status queue_ending(struct launch *launch)
{
    const struct run *run = launch->run;
    uint32_t end = run->end - run->base;
    uint32_t steps = run_final_steps(run);
    if (launch_is_whole(launch))
        return GFY_OK;
    TRY(run_in_call(launch, steps));
    if (steps_to_await(launch, steps))
        return queue_signals(launch, new_mark(launch), steps, end);
    if (!steps && !launch->on_idle_stream && launch->submission->context->has_waits)
        return end_without_mark(launch);
    if (!steps || launch->awaited || launch->marked <= launch->fragments)
        return queue_signals(launch, 0, 0, end);
    /* This thread has run the last step, which needed the last mark. So the stream has nothing of
     * ours left, and needs neither a mark nor a record of its event. */
    lane_mark(launch->lane, run->end);
    launch->marked = end;
    if (launch->submission->recorded == launch->entries)
        launch->submission->recorded = launch->submission->entries;
    return GFY_OK;
}

/* With no room and no pump the chain goes on all the same, and the call may wait for the driver. */
static gfy_status leaves_rest_to_pump(struct launch *launch, bool *leaves)
{
    bool has_room = true;
    if (!launch->in_call && launch->lane->kind == LANE_PRIVATE)
        TRY(overflow_find_room(launch, &has_room));
    *leaves =
        !has_room && launch->submission->context->has_pump && job_suits_pump(launch->run->job);
    return GFY_OK;
}

gfy_status chain_launch(struct launch *launch)
{
    const struct job *job = launch->run->job;
    uint32_t largest = largest_chunk(launch);
    do {
        bool leaves;
        TRY(leaves_rest_to_pump(launch, &leaves));
        /* The pump marks only what it moves itself. */
        if (leaves)
            return launch->fragments ? queue_signals(launch, new_mark(launch), 0, 0) : GFY_OK;
        if (!job_on_host(job))
            TRY(queue_chunk(launch, next_chunk(launch, largest)));
    } while (launch->fragments < job->fragments && !job_on_host(job));
    return queue_ending(launch);
}

gfy_status chain_launch_rewind(struct launch *launch)
{
    const struct run *run = launch->run;
    CUdeviceptr counters = launch->lane->device_counters;
    CUstreamBatchMemOpType write = CU_STREAM_MEM_OP_WRITE_VALUE_32;
    CUstreamBatchMemOpParams operations[] = {
        operation(write, counters + offsetof(struct pump_counters, cpu), run->base),
        operation(write, counters + offsetof(struct pump_counters, gpu), run->base + 1),
        operation(write, counters + offsetof(struct pump_counters, launched),
                  run->number_in_graph)};
    return SUBMIT(launch->submission, cuStreamBatchMemOp, launch->submission->stream,
                  COUNT_OF(operations), operations, 0);
}

gfy_status chain_launch_end(struct launch *launch)
{
    return queue_signals(launch, 0, 0, launch->run->end - launch->run->base);
}
