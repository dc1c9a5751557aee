/* Finds a capture its lane, and captures jobs there. */
#include "staging/graph_lane.h"

#include "base/log.h"
#include "cuda/green.h"
#include "os/pages.h"

#include <stdlib.h>

#define MAX_RING_BYTES (32 * MIB)
#define MIN_RING_BYTES (16 * KIB)
/* A new ring takes at most this fraction of what is left of the cap, so that many graphs fit. Many
 * programs have only one, and half the ring would cost it 5% of its rate. */
#define FIRST_SHARE_OF_CAP 3
#define SHARE_OF_CAP 6
/* A job that goes round a smaller ring more often than this would make too large a graph. */
#define MAX_TURNS 1024
#define FRAGMENTS_IN_RING 4

void graph_lane_destroy(struct graph_lane *graph, const struct cuda_driver *cuda)
{
    CUevent events[] = {graph->lane.event, graph->launch_over, graph->job_over};
    for (size_t i = 0; cuda && i < COUNT_OF(events); i++)
        if (events[i])
            cuda->cuEventDestroy(events[i]);
    if (cuda && graph->lane.scratch)
        cuda->cuMemFree(graph->lane.scratch);
    if (cuda && graph->branch)
        cuda->cuStreamDestroy(graph->branch);
    gpu_context_free_ring(graph->context, &graph->lane);
    gpu_context_unpin(graph->context, &graph->counters);
    free(graph->jobs);
    free(graph);
}

/* Makes what the lane still lacks. */
static gfy_status equip(struct graph_lane *graph, size_t ring_bytes)
{
    struct gpu_context *context = graph->context;
    const struct cuda_driver *cuda = context->cuda;
    CUevent *events[] = {&graph->lane.event, &graph->launch_over, &graph->job_over};
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (!*events[i])
            TRY(CUDA_CALL(cuda, cuEventCreate, events[i], CU_EVENT_DISABLE_TIMING));
    if (!graph->branch)
        TRY(green_create_lasting_stream(cuda, &graph->branch));
    TRY(gpu_context_pin(context, os_page_bytes(), &graph->counters));
    lane_init(&graph->lane, LANE_GRAPH,
              (struct slot){graph->counters.host, graph->counters.device});
    return gpu_context_pin_ring(context, &graph->lane, ring_bytes);
}

/* A lane that fails to be equipped is kept for the next try, since unpinning waits for the GPU. */
static gfy_status add_lane(struct gpu_context *context, size_t ring_bytes,
                           struct graph_lane **added)
{
    if (!context->next_graph_lane)
        context->next_graph_lane = calloc(1, sizeof(struct graph_lane));
    struct graph_lane *graph = context->next_graph_lane;
    if (!graph)
        return error_no_memory("a graph");
    graph->source.step = graph_lane_step;
    graph->context = context;
    TRY(equip(graph, ring_bytes));
    context->next_graph_lane = NULL;
    graph->next = context->graph_lanes;
    context->graph_lanes = *added = graph;
    return GFY_OK;
}

/* The smallest ring that is large enough, or else the largest. */
static bool fits_better(const struct graph_lane *a, const struct graph_lane *b, size_t wanted)
{
    if (!b)
        return true;
    if (b->lane.ring_bytes < wanted)
        return a->lane.ring_bytes > b->lane.ring_bytes;
    return a->lane.ring_bytes >= wanted && a->lane.ring_bytes < b->lane.ring_bytes;
}

/* A lane that the capture's stream has already, or one whose graph is gone. */
static struct graph_lane *find_lane(const struct submission *submission, uint64_t capture_id,
                                    size_t wanted)
{
    struct graph_lane *best = NULL;
    for (struct graph_lane *graph = submission->context->graph_lanes; graph; graph = graph->next) {
        bool own =
            graph->tie && graph->capture_id == capture_id && graph->stream == submission->stream;
        if (own && graph->lane.ring_bytes >= wanted)
            return graph;
        if ((own || !graph->tie) && fits_better(graph, best, wanted))
            best = graph;
    }
    return best;
}

static gfy_status choose_lane(struct submission *submission, uint64_t capture_id, size_t bytes,
                              struct graph_lane **chosen)
{
    struct gpu_context *context = submission->context;
    size_t wanted =
        size_floor_power_of_two(2 * size_clamp(bytes, MIN_RING_BYTES, MAX_RING_BYTES) - 1);
    size_t share = gpu_context_unpinned_bytes(context) /
                   (context->graph_lanes ? SHARE_OF_CAP : FIRST_SHARE_OF_CAP);
    size_t affordable =
        share < MIN_RING_BYTES ? 0 : size_min(size_floor_power_of_two(share), wanted);
    *chosen = find_lane(submission, capture_id, wanted);
    size_t found = *chosen ? (*chosen)->lane.ring_bytes : 0;
    size_t ring_bytes = size_max(found, affordable);
    if (ring_bytes < wanted && (!ring_bytes || bytes / ring_bytes > MAX_TURNS))
        return error_set(
            GFY_ERROR_UNSUPPORTED,
            "the stream is capturing a graph, and too little of GPU %d's staging memory is left "
            "for "
            "this copy's ring. Destroy other graphs, raise the option staging_bytes, or pin "
            "the host memory (gfy_pin)",
            context->gpu);
    if (ring_bytes < wanted)
        LOG(LOG_WARN,
            "a graph gets a ring of %zu bytes where %zu would be faster. Raise the option "
            "staging_bytes",
            ring_bytes, wanted);
    return affordable > found ? add_lane(context, affordable, chosen) : GFY_OK;
}

static gfy_status reserve_lane(struct submission *submission, size_t bytes)
{
    CUstreamCaptureStatus capture;
    uint64_t capture_id;
    CUgraph captured;
    struct graph_lane *graph;
    TRY(CUDA_CALL(submission->cuda, cuStreamGetCaptureInfo, submission->stream, &capture,
                  &capture_id, &captured, NULL, NULL));
    if (capture != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return error_set(GFY_ERROR_DRIVER, "the stream's graph capture was invalidated by an "
                                           "earlier call. End it, and capture again");
    TRY(choose_lane(submission, capture_id, bytes, &graph));
    if (!graph->tie || graph->capture_id != capture_id) {
        graph->capture_id = 0;
        TRY(graph_lane_tie(graph, captured));
    }
    graph->capture_id = capture_id;
    graph->stream = submission->stream;
    submission->graph = graph;
    submission->max_fragment_bytes =
        size_min(submission->max_fragment_bytes, graph->lane.ring_bytes / FRAGMENTS_IN_RING);
    return GFY_OK;
}

gfy_status submission_make_room(struct submission *submission, size_t bytes)
{
    if (submission->state || submission->graph)
        return GFY_OK;
    os_mutex_lock(&submission->context->capturing);
    gfy_status status = reserve_lane(submission, bytes);
    if (status != GFY_OK)
        os_mutex_unlock(&submission->context->capturing);
    return status;
}

void graph_release_lane(struct submission *submission)
{
    os_mutex_unlock(&submission->context->capturing);
    submission->graph = NULL;
}

static gfy_status keep_job(struct graph_lane *graph, struct job *job)
{
    os_mutex_lock(&graph->lock);
    if (graph->job_count == graph->job_room) {
        size_t room = 2 * graph->job_room + 1;
        struct job **jobs = realloc(graph->jobs, room * sizeof(struct job *));
        graph->jobs = jobs ? jobs : graph->jobs;
        graph->job_room = jobs ? room : graph->job_room;
    }
    bool kept = graph->job_count < graph->job_room;
    if (kept) {
        job->references++;
        graph->jobs[graph->job_count++] = job;
        job->run.number_in_graph = (uint32_t)graph->job_count;
    }
    os_mutex_unlock(&graph->lock);
    return kept ? GFY_OK : error_no_memory("a graph");
}

static gfy_status capture_waking(struct submission *submission, struct graph_lane *graph)
{
    const struct cuda_driver *cuda = submission->cuda;
    TRY(CUDA_CALL(cuda, cuEventRecord, graph->lane.event, submission->stream));
    TRY(CUDA_CALL(cuda, cuStreamWaitEvent, graph->branch, graph->lane.event, 0));
    TRY(CUDA_CALL(cuda, cuLaunchHostFunc, graph->branch, graph_lane_wake, graph));
    return CUDA_CALL(cuda, cuEventRecord, graph->lane.event, graph->branch);
}

static gfy_status capture_nodes(struct launch *launch, struct graph_lane *graph, struct job *job)
{
    struct submission *submission = launch->submission;
    const struct cuda_driver *cuda = submission->cuda;
    CUstream stream = submission->stream;
    bool first = job->run.number_in_graph == 1;
    bool has_waits = submission->context->has_waits;
    TRY(CUDA_CALL(cuda, cuStreamWaitEvent, stream, first ? graph->launch_over : graph->job_over,
                  first ? CU_EVENT_WAIT_EXTERNAL : 0));
    TRY(has_waits ? chain_launch_rewind(launch)
                  : SUBMIT(submission, cuLaunchHostFunc, stream, graph_lane_begin_job, job));
    if (first && has_waits)
        TRY(capture_waking(submission, graph));
    TRY(chain_launch(launch));
    if (first && has_waits)
        TRY(CUDA_CALL(cuda, cuStreamWaitEvent, stream, graph->lane.event, 0));
    TRY(CUDA_CALL(cuda, cuEventRecordWithFlags, graph->launch_over, stream,
                  CU_EVENT_RECORD_EXTERNAL));
    return CUDA_CALL(cuda, cuEventRecord, graph->job_over, stream);
}

/* The call will invalidate the capture. In case that fails too, the part of the job that was
 * captured is made to finish, without touching the buffers. */
static void cut_short(const struct launch *launch, struct graph_lane *graph)
{
    struct submission *submission = launch->submission;
    graph->capture_id = 0;
    os_mutex_lock(&graph->lock);
    launch->run->cancelled = true;
    launch->run->limit = launch->awaited;
    if (submission->entries == launch->entries)
        job_release(graph->jobs[--graph->job_count]);
    os_mutex_unlock(&graph->lock);
}

gfy_status graph_capture_job(struct submission *submission, struct job *job)
{
    struct graph_lane *graph = submission->graph;
    struct launch launch = {submission,
                            &graph->lane,
                            &job->run,
                            submission->stream,
                            .notified = true,
                            .marked = 1,
                            .entries = submission->entries};
    job->run.stream = &graph->runs;
    job->run.graph = graph;
    TRY(keep_job(graph, job));
    lane_place(&graph->lane, &job->run);
    gfy_status status = capture_nodes(&launch, graph, job);
    if (status == GFY_OK)
        submission_count(submission, job->route.name, job->bytes);
    else
        cut_short(&launch, graph);
    return status;
}

/* Querying a capturing stream invalidates its capture. */
void graph_cancel(struct submission *submission)
{
    if (submission->entries)
        submission->cuda->cuStreamQuery(submission->stream);
}
