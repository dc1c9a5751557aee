/* Takes a job to the stream: reserves a lane, publishes a run, queues it, and undoes what fails. */
#include "base/log.h"
#include "base/number.h"
#include "staging/launch.h"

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
    if (pumped && (name == GFY_ROUTE_CHAIN || name == GFY_ROUTE_CALLBACK)) {
        size_t chained = size_min(launch->fragments * job->fragment_bytes, bytes);
        submission_count(submission, GFY_ROUTE_PUMP, bytes - chained);
        LOG(LOG_WARN,
            "%zu of %zu bytes fall back on the pump, a kernel that waits on a multiprocessor: %s",
            bytes - chained, bytes,
            launch->lane->shared ? "every lane has another stream"
                                 : "the driver's queue is nearly full");
        bytes = chained;
    }
    submission_count(submission, name, bytes);
}

static gfy_status launch_run(struct launch *launch)
{
    struct submission *submission = launch->submission;
    bool pumps_all =
        launch->run->job->route.by_kernel && submission->context->has_pump && !launch->in_call;
    if (!launch->lane->shared && !pumps_all) {
        TRY(chain_launch(launch));
        lane_add_entries(launch->lane, launch->run, submission->entries - launch->entries);
    }
    bool pumped = !launch_is_whole(launch);
    if (pumped)
        TRY(pump_launch(launch));
    count_routes(launch, pumped);
    return GFY_OK;
}

/* If even the last mark cannot be queued, the lane never looks idle, and stays with this stream. */
static gfy_status undo(struct launch *launch, gfy_status status)
{
    struct error failure = {0};
    error_keep(&failure, status);
    lane_cut(launch->lane, launch->run, launch->awaited);
    if (launch->submission->entries != launch->entries)
        chain_launch_end(launch);
    else if (!launch->lane->shared)
        lane_take_back(launch->lane, launch->run);
    return error_raise(&failure);
}

static gfy_status submit_on(struct submission *submission, struct lane *lane, struct run *run)
{
    struct launch launch = {submission, lane, run, .entries = submission->entries};
    launch.on_idle_stream = !lane->shared && lane_is_idle(lane) && submission_is_idle(submission);
    TRY(lane_publish(lane, run));
    start_workers(&launch);
    gfy_status status = launch_run(&launch);
    return status == GFY_OK ? GFY_OK : undo(&launch, status);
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
    struct lane *lane;
    TRY(lane_reserve(submission, context->has_pump && job_suits_pump(job), &lane));
    gfy_status status = submit_on(submission, lane, run);
    lane_release(submission, lane);
    return status;
}

gfy_status submit_job(struct submission *submission, struct job *job)
{
    ASSERT(submission->state);
    job->references = 1;
    gfy_status status = submit(submission, job);
    job_release(job);
    return status;
}

gfy_status submission_borrow_ring(struct submission *submission, struct lane **lane)
{
    return lane_reserve(submission, false, lane);
}

gfy_status submission_return_ring(struct submission *submission, struct lane *lane)
{
    struct run loan = {.base = lane_add_loan(lane)};
    loan.end = loan.base + LANE_LOAN_COUNTS;
    gfy_status status = chain_launch_end(&(struct launch){submission, lane, .run = &loan});
    lane_release(submission, lane);
    return status;
}
