/* Takes a job from a lane to the stream: publish it, choose its route, and undo what fails. */
#include "base/number.h"
#include "staging/launch.h"
#include "staging/reserve.h"

/* On an idle stream the job's turn has come already, so its steps can start before any is queued.
 */
static void start_workers(struct launch *launch, bool lane_was_idle)
{
    struct queue *queue = launch->queue;
    struct job *job = launch->job;
    bool empty = launch->on_idle_stream = lane_was_idle && queue_is_empty(queue);
    if (empty && queue_stands_alone(queue)) {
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
    struct queue *queue = launch->queue;
    const struct job *job = launch->job;
    size_t chained = pumped ? size_min(launch->pieces * job->piece_bytes, job->bytes) : job->bytes;
    if (job_on_host(job)) {
        queue_count(queue, GFY_ROUTE_HOST, job->bytes);
    } else if (launch->in_call) {
        queue_count(queue, GFY_ROUTE_SHORTCUT, job->bytes);
    } else {
        queue_count(queue, queue->station->has_waits ? GFY_ROUTE_CHAIN : GFY_ROUTE_CALLBACK,
                    chained);
        queue_count(queue, GFY_ROUTE_PUMP, job->bytes - chained);
    }
}

static gfy_status launch_job(struct launch *launch)
{
    struct queue *queue = launch->queue;
    bool pumps_all = launch->job->prefers_pump && queue->station->has_pump && !launch->in_call;
    if (!launch->lane->shared && !pumps_all) {
        TRY(chain_launch(launch));
        lane_add_entries(launch->lane, launch->job, queue->entries - launch->entries);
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
    if (launch->queue->entries != launch->entries)
        chain_launch_end(launch);
    else if (!launch->lane->shared)
        lane_take_back(launch->lane, launch->job);
    return error_raise(&failure);
}

static gfy_status submit_on(struct queue *queue, struct lane *lane, struct job *job)
{
    struct launch launch = {.queue = queue, .lane = lane, .job = job, .entries = queue->entries};
    bool lane_was_idle = !lane->shared && lane_is_idle(lane);
    TRY(lane_publish(lane, job));
    start_workers(&launch, lane_was_idle);
    gfy_status status = launch_job(&launch);
    return status == GFY_OK ? GFY_OK : undo(&launch, status);
}

static gfy_status submit(struct queue *queue, struct job *job)
{
    struct station *station = queue->station;
    TRY(queue_check_staging(queue));
    job->track = queue->track;
    job->reports_to = queue->reports_to;
    job->pool = station->pool;
    if (job->blocking)
        TRY(station_blocking_pool(station, &job->pool));
    job->strands = job->strands ? job->strands : 1;
    size_t most = size_min(pool_workers(job->pool), (size_t)job->pieces * job->strands);
    job->workers = size_clamp(job->workers, 1, most);
    job->most_workers = size_clamp(job->most_workers, job->workers, most);
    struct lane *lane;
    TRY(lane_reserve(queue, station->has_pump && job_suits_pump(job), &lane));
    gfy_status status = submit_on(queue, lane, job);
    lane_release(queue, lane);
    return status;
}

gfy_status queue_job(struct queue *queue, struct job *job)
{
    job->references = 1;
    gfy_status status = submit(queue, job);
    job_release(job);
    return status;
}

gfy_status queue_borrow_ring(struct queue *queue, struct lane **lane)
{
    TRY(queue_check_staging(queue));
    return lane_reserve(queue, false, lane);
}

gfy_status queue_return_ring(struct queue *queue, struct lane *lane)
{
    struct job loan = {.base = lane_add_loan(lane)};
    loan.end = loan.base + LANE_LOAN_COUNTS;
    struct launch launch = {.queue = queue, .lane = lane, .job = &loan};
    gfy_status status = chain_launch_end(&launch);
    lane_release(queue, lane);
    return status;
}
