/* Takes a job to the stream: reserves a lane, publishes a run, queues it, and undoes what fails. */
#include "base/log.h"
#include "base/number.h"
#include "staging/graph_lane.h"

/* An idle stream has reached the job already, so the steps can start before anything is queued. */
static void start_workers(struct launch *launch)
{
    struct run *run = launch->run;
    bool idle = launch->on_idle_stream;
    if (idle && submission_stands_alone(launch->submission)) {
        lane_mark(launch->lane, run->base + 1);
        launch->marked = 1;
    }
    launch->in_call = idle && run->job->route.in_call;
    if (!launch->in_call)
        launch_notify(launch, idle ? run->workers : 1);
    else if (run->workers > 1)
        launch_notify(launch, run->workers - 1);
    /* If this thread went on to spin in a synchronise, no worker would ever run. */
    launch->in_call |= idle && pool_is_starved_by_caller(run->pool);
}

/* Counts the bytes under the route that they took, which for two reasons may not be the router's.
 */
static void count_routes(const struct launch *launch, bool pumped)
{
    struct submission *submission = launch->submission;
    const struct job *job = launch->run->job;
    gfy_route name = job->route.name;
    size_t bytes = job->route.uncounted ? 0 : job->bytes;
    if (name == GFY_ROUTE_SHORTCUT && !launch->in_call) {
        name = gpu_context_staged_route(submission->context, job->route.by_kernel);
        LOG(LOG_WARN,
            "a copy of %zu bytes left the route shortcut for %s: its stream or lane was "
            "not free at once",
            job->bytes, gfy_route_name(name));
    }
    size_t pumped_bytes =
        pumped ? job->bytes - size_min(launch->fragments * job->fragment_bytes, job->bytes) : 0;
    if (pumped)
        LOG(LOG_WARN,
            "%zu of %zu bytes fall back on the pump, a kernel that holds a multiprocessor while it "
            "waits: %s",
            pumped_bytes, job->bytes,
            launch->lane->kind == LANE_SHARED ? "every lane has another stream"
                                              : "the driver's queues are nearly full");
    if (name == GFY_ROUTE_CHAIN || name == GFY_ROUTE_CALLBACK) {
        submission_count(submission, GFY_ROUTE_PUMP, pumped_bytes);
        bytes -= pumped_bytes;
    }
    submission_count(submission, name, bytes);
}

static gfy_status launch_run(struct launch *launch)
{
    if (launch->lane->kind == LANE_PRIVATE)
        TRY(chain_launch(launch));
    bool pumped = !launch_is_whole(launch);
    if (pumped)
        TRY(pump_launch(launch));
    count_routes(launch, pumped);
    return GFY_OK;
}

/* If even the last mark cannot be queued, the lane never looks idle, and stays with this stream. */
static void undo(struct launch *launch)
{
    lane_cut(launch->lane, launch->run, launch->awaited);
    if (launch->submission->entries != launch->entries)
        chain_launch_end(launch);
    else if (launch->lane->kind == LANE_PRIVATE)
        lane_take_back(launch->lane, launch->run);
}

static gfy_status submit_on(struct submission *submission, struct lane *lane, struct run *run)
{
    struct launch launch = {submission,
                            lane,
                            run,
                            submission->stream,
                            .entries = submission->entries,
                            .counted = submission->entries};
    bool is_private = lane->kind == LANE_PRIVATE;
    launch.on_idle_stream = is_private && lane_is_idle(lane) && submission_is_idle(submission);
    TRY(lane_publish(lane, run));
    start_workers(&launch);
    gfy_status status = launch_run(&launch);
    if (status != GFY_OK) {
        struct error failure = {0};
        error_keep(&failure, status);
        undo(&launch);
        overflow_finish(&launch);
        error_raise(&failure);
    } else {
        status = overflow_finish(&launch);
    }
    if (is_private && submission->entries != launch.entries)
        lane->end_unmarked = launch.end_unmarked;
    return status;
}

static gfy_status submit(struct submission *submission, struct job *job)
{
    struct gpu_context *context = submission->context;
    struct run *run = &job->run;
    *run = (struct run){job, submission->state, .pool = context->pools[job->blocking]};
    TRY(pool_start(run->pool));
    size_t useful = size_min(pool_workers(run->pool), (size_t)job->fragments * job->stripes);
    run->workers = size_clamp(job->workers, 1, useful);
    run->max_workers = size_clamp(job->max_workers, run->workers, useful);
    if (!submission->state)
        return graph_capture_job(submission, job);
    struct lane *lane;
    bool may_pump = context->has_pump && job_suits_pump(job);
    TRY(lane_reserve(submission, may_pump ? LANE_FOR_JOB_OR_PUMP : LANE_FOR_JOB, &lane));
    gfy_status status = submit_on(submission, lane, run);
    lane_release(submission, lane);
    return status;
}

gfy_status submit_job(struct submission *submission, struct job *job)
{
    ASSERT(submission->state || submission->graph);
    job->references = 1;
    gfy_status status = submit(submission, job);
    job_release(job);
    return status;
}

/* Allocating does not wait for the GPU, and a capture allows it in the mode that calls are in. */
CUdeviceptr submission_scratch(struct submission *submission)
{
    struct lane *lane = submission->graph ? &submission->graph->lane : submission->state->lane;
    size_t bytes = size_min(lane->ring_bytes, LANE_MAX_SCRATCH_BYTES);
    if (!lane->scratch && !submission->gpu_is_full &&
        submission->cuda->cuMemAlloc(&lane->scratch, bytes) != CUDA_SUCCESS) {
        lane->scratch = 0;
        submission->gpu_is_full = true;
        LOG(LOG_WARN,
            "GPU %d has no %zu bytes of scratch memory free, so a kernel crosses the link",
            submission->context->gpu, bytes);
    }
    return lane->scratch;
}

gfy_status submission_borrow_ring(struct submission *submission, struct lane **lane)
{
    return lane_reserve(submission, LANE_FOR_LOAN, lane);
}

gfy_status submission_return_ring(struct submission *submission, struct lane *lane)
{
    struct run loan = {.base = lane_add_loan(lane)};
    loan.end = loan.base + LANE_LOAN_COUNTS;
    gfy_status status = chain_launch_end(&(struct launch){submission, lane, .run = &loan});
    lane_release(submission, lane);
    return status;
}
