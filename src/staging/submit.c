/* Takes a job from a lane to the stream: publish it, choose its route, and undo what fails. */
#include "base/number.h"
#include "staging/launch.h"
#include "staging/reserve.h"

/* On an idle stream the job's turn has come already, so its steps can start before any is queued.
 */
static void start_workers(struct launch *launch, bool lane_was_idle)
{
    struct submission *submission = launch->submission;
    struct job *job = launch->job;
    bool empty = launch->on_idle_stream = lane_was_idle && submission_is_empty(submission);
    if (empty && submission_stands_alone(submission)) {
        lane_mark(launch->lane, job->base + 1);
        launch->marked = 1;
    }
    launch->in_call = empty && job->brief && !job->blocking;
    if (!launch->in_call)
        launch_notify(launch, empty ? job->workers : 1);
    else if (job->workers > 1)
        launch_notify(launch, job->workers - 1);
}

static void count_routes(const struct launch *launch, bool pumped)
{
    struct submission *submission = launch->submission;
    const struct job *job = launch->job;
    size_t chained =
        pumped ? size_min(launch->fragments * job->fragment_bytes, job->bytes) : job->bytes;
    if (job_on_host(job)) {
        submission_count(submission, GFY_ROUTE_HOST, job->bytes);
    } else if (launch->in_call) {
        submission_count(submission, GFY_ROUTE_SHORTCUT, job->bytes);
    } else {
        submission_count(submission,
                         submission->context->has_waits ? GFY_ROUTE_CHAIN : GFY_ROUTE_CALLBACK,
                         chained);
        submission_count(submission, GFY_ROUTE_PUMP, job->bytes - chained);
    }
}

static gfy_status launch_job(struct launch *launch)
{
    struct submission *submission = launch->submission;
    bool pumps_all = launch->job->prefers_pump && submission->context->has_pump && !launch->in_call;
    if (!launch->lane->shared && !pumps_all) {
        TRY(chain_launch(launch));
        lane_add_entries(launch->lane, launch->job, submission->entries - launch->entries);
    }
    bool pumped = !launch_is_whole(launch);
    if (pumped)
        TRY(pump_launch(launch));
    if (!launch->job->counted)
        count_routes(launch, pumped);
    return GFY_OK;
}

/* If even the last mark cannot be queued, the lane never looks idle, and stays with this stream. */
static gfy_status undo(struct launch *launch, gfy_status status)
{
    struct error failure = {0};
    error_keep(&failure, status);
    lane_cut(launch->lane, launch->job, launch->awaited);
    if (launch->submission->entries != launch->entries)
        chain_launch_end(launch);
    else if (!launch->lane->shared)
        lane_take_back(launch->lane, launch->job);
    return error_raise(&failure);
}

static gfy_status submit_on(struct submission *submission, struct lane *lane, struct job *job)
{
    struct launch launch = {
        .submission = submission, .lane = lane, .job = job, .entries = submission->entries};
    bool lane_was_idle = !lane->shared && lane_is_idle(lane);
    TRY(lane_publish(lane, job));
    start_workers(&launch, lane_was_idle);
    gfy_status status = launch_job(&launch);
    return status == GFY_OK ? GFY_OK : undo(&launch, status);
}

static gfy_status submit(struct submission *submission, struct job *job)
{
    struct gpu_context *context = submission->context;
    TRY(submission_check_staging(submission));
    job->state = submission->state;
    job->reports_to = submission->reports_to;
    job->pool = context->pools[job->blocking];
    TRY(pool_start(job->pool));
    job->stripes = job->stripes ? job->stripes : 1;
    size_t most = size_min(pool_workers(job->pool), (size_t)job->fragments * job->stripes);
    job->workers = size_clamp(job->workers, 1, most);
    job->max_workers = size_clamp(job->max_workers, job->workers, most);
    struct lane *lane;
    TRY(lane_reserve(submission, context->has_pump && job_suits_pump(job), &lane));
    gfy_status status = submit_on(submission, lane, job);
    lane_release(submission, lane);
    return status;
}

gfy_status submit_job(struct submission *submission, struct job *job)
{
    job->references = 1;
    gfy_status status = submit(submission, job);
    job_release(job);
    return status;
}

gfy_status submission_borrow_ring(struct submission *submission, struct lane **lane)
{
    TRY(submission_check_staging(submission));
    return lane_reserve(submission, false, lane);
}

gfy_status submission_return_ring(struct submission *submission, struct lane *lane)
{
    struct job loan = {.base = lane_add_loan(lane)};
    loan.end = loan.base + LANE_LOAN_COUNTS;
    struct launch launch = {.submission = submission, .lane = lane, .job = &loan};
    gfy_status status = chain_launch_end(&launch);
    lane_release(submission, lane);
    return status;
}
