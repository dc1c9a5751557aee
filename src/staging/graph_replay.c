/* Runs a graph's jobs at each launch, and frees them with the graph. */
#include "staging/graph_lane.h"

#include "base/log.h"
#include "os/clock.h"

#include <stdlib.h>

/* Covers the end of a launch, a synchronise and the start of the next. */
#define STAY_AFTER_LAUNCH_NS (2 * OS_MILLISECOND)

/* The sentry costs a five-thousandth of a core at this pace. */
#define SENTRY_LOOK_NS (100 * OS_MILLISECOND)

/* What a user object holds. Its destructor may come after the lane has gone with its context. */
struct graph_tie {
    struct graph_lane *graph; /* under `ties_lock`; NULL once the lane has let go */
};

/* Comes before a graph lane's lock. */
static os_mutex ties_lock;

static _Atomic uint32_t *launched(struct graph_lane *graph)
{
    return (_Atomic uint32_t *)&graph->lane.counters->launched;
}

/* Under the lock. */
static void set_in_launch(struct graph_lane *graph, bool in_launch)
{
    if (graph->in_launch != in_launch)
        pool_count_jobs(graph->context->pools[false], in_launch ? 1 : -1);
    graph->in_launch = in_launch;
}

static void stay_watched(struct graph_lane *graph)
{
    graph->watched_until = os_clock_ns() + STAY_AFTER_LAUNCH_NS;
    pool_watch(graph->context->pools[false], STAY_AFTER_LAUNCH_NS);
}

/* Lists a run of the job that the GPU has reached, unless another thread has. The GPU cannot reach
 * the next job before this one's steps are done, so no number is ever overwritten unseen. */
static void take_up_job(struct graph_lane *graph)
{
    struct pool *pool = graph->context->pools[false];
    size_t workers = 0;
    os_mutex_lock(&graph->lock);
    uint32_t number = atomic_exchange(launched(graph), 0);
    if (number && number <= graph->job_count && !graph->abandoned) {
        struct run *run = &graph->jobs[number - 1]->run;
        workers = run->workers;
        if (run->limit)
            lane_replay(&graph->lane, run);
        set_in_launch(graph, number < graph->job_count);
        if (!graph->in_pool)
            pool_add(pool, &graph->source);
        graph->in_pool = true;
    }
    os_mutex_unlock(&graph->lock);
    if (workers)
        pool_notify(pool, workers);
}

void graph_lane_wake(void *graph)
{
    take_up_job(graph);
}

void graph_lane_begin_job(void *job)
{
    const struct run *run = &((struct job *)job)->run;
    struct graph_lane *graph = run->graph;
    lane_rewind(&graph->lane, run);
    atomic_store(launched(graph), run->number_in_graph);
    take_up_job(graph);
}

/* Under the lock. A launch that begins after this finds the lane by its host function. */
static void leave_pool(struct graph_lane *graph)
{
    if (graph->in_pool)
        pool_remove(graph->context->pools[false], &graph->source);
    graph->in_pool = false;
}

static bool is_at_rest(const struct graph_lane *graph)
{
    return !graph->in_launch && graph->runs.runs == graph->runs.runs_retired &&
           os_clock_ns() > graph->watched_until;
}

/* Lanes at rest leave the pool, so that many graphs do not slow every worker's polling. */
bool graph_lane_step(struct pool_source *source)
{
    struct graph_lane *graph = (struct graph_lane *)source;
    if (atomic_load(launched(graph)))
        take_up_job(graph);
    bool stepped = lane_step_for_pool(&graph->lane);
    if (stepped && graph->runs.runs == graph->runs.runs_retired)
        stay_watched(graph);
    if (!stepped && is_at_rest(graph)) {
        os_mutex_lock(&graph->lock);
        if (is_at_rest(graph))
            leave_pool(graph);
        os_mutex_unlock(&graph->lock);
    }
    return stepped;
}

/* Under `ties_lock`. After this the lane may be reused, or freed with its context. */
static void untie(struct graph_lane *graph)
{
    os_mutex_lock(&graph->lock);
    set_in_launch(graph, false);
    leave_pool(graph);
    atomic_store(launched(graph), 0);
    lane_abandon(&graph->lane);
    while (graph->job_count)
        job_release(graph->jobs[--graph->job_count]);
    callback_forget(&graph->lane);
    os_mutex_unlock(&graph->lock);
    graph->tie->graph = NULL;
    graph->tie = NULL;
}

/* Runs on a thread of the driver's, and may make no CUDA call. */
static void destroy_tie(void *argument)
{
    struct graph_tie *tie = argument;
    os_mutex_lock(&ties_lock);
    if (tie->graph)
        untie(tie->graph);
    os_mutex_unlock(&ties_lock);
    free(tie);
}

/* CUDA cannot see that a stream wait depends on a host function, and may put the two in one queue
 * the wrong way round. Then this thread finds the launch, and the graph is late and not stuck. */
static void stand_sentry(void *argument)
{
    struct gpu_context *context = argument;
    for (uint32_t news = context->sentry_news; !context->sentry_ends; news = context->sentry_news) {
        bool any = false;
        for (struct graph_lane *graph = context->graph_lanes; graph; graph = graph->next) {
            any |= graph->tie != NULL;
            if (atomic_load(launched(graph)))
                take_up_job(graph);
        }
        os_word_wait(&context->sentry_news, news, any ? SENTRY_LOOK_NS : OS_FOREVER);
    }
}

static void tell_sentry(struct gpu_context *context)
{
    context->sentry_news++;
    os_word_wake_all(&context->sentry_news);
}

void graphs_stop_sentry(struct gpu_context *context)
{
    context->sentry_ends = true;
    tell_sentry(context);
    if (context->graph_sentry)
        os_thread_join(context->graph_sentry);
    context->graph_sentry = NULL;
}

gfy_status graph_lane_tie(struct graph_lane *graph, CUgraph captured)
{
    struct gpu_context *context = graph->context;
    const struct cuda_driver *cuda = context->cuda;
    if (!context->graph_sentry)
        context->graph_sentry = os_thread_start("gpuferry-graph", stand_sentry, context);
    struct graph_tie *tie = context->graph_sentry ? malloc(sizeof *tie) : NULL;
    if (!tie)
        return error_no_memory("a graph");
    CUuserObject object;
    gfy_status status = CUDA_CALL(cuda, cuUserObjectCreate, &object, tie, destroy_tie, 1,
                                  CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    if (status != GFY_OK) {
        free(tie);
        return status;
    }
    os_mutex_lock(&ties_lock);
    tie->graph = graph;
    graph->tie = tie;
    os_mutex_unlock(&ties_lock);
    tell_sentry(context);
    status =
        CUDA_CALL(cuda, cuGraphRetainUserObject, captured, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
    if (status != GFY_OK)
        cuda->cuUserObjectRelease(object, 1);
    return status;
}

bool graphs_are_alive(const struct gpu_context *context)
{
    const struct graph_lane *graph = context->graph_lanes;
    while (graph && !graph->tie)
        graph = graph->next;
    return graph && gpu_context_is_alive(context);
}

void graphs_abandon(struct gpu_context *context)
{
    for (struct graph_lane *graph = context->graph_lanes; graph; graph = graph->next) {
        os_mutex_lock(&graph->lock);
        graph->abandoned = true;
        set_in_launch(graph, false);
        leave_pool(graph);
        os_mutex_unlock(&graph->lock);
        lane_abandon(&graph->lane);
    }
}

void graphs_free_rings(struct gpu_context *context)
{
    graphs_stop_sentry(context);
    for (struct graph_lane *graph = context->graph_lanes; graph; graph = graph->next)
        gpu_context_free_ring(context, &graph->lane);
}

void graphs_destroy(struct gpu_context *context, const struct cuda_driver *cuda)
{
    if (context->next_graph_lane)
        graph_lane_destroy(context->next_graph_lane, cuda);
    for (struct graph_lane *graph; (graph = context->graph_lanes);) {
        context->graph_lanes = graph->next;
        os_mutex_lock(&ties_lock);
        if (graph->tie)
            untie(graph);
        os_mutex_unlock(&ties_lock);
        graph_lane_destroy(graph, cuda);
    }
}

void graphs_report_stalls(struct gpu_context *context, uint64_t now_ns, uint64_t patience_ns)
{
    for (struct graph_lane *graph = context->graph_lanes; graph; graph = graph->next)
        lane_report_stall(&graph->lane, context->gpu, now_ns, patience_ns);
}
