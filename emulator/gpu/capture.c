/* Captures, their modes, and their branches. */
#include "emulator/gpu/capture.h"

#include <stdlib.h>

struct capture {
    struct capture *next;
    uint64_t id;
    uint64_t owner; /* the caller that began it */
    CUstreamCaptureMode mode;
    bool spoiled;
    struct graph *graph;
    CUgraph handle;
    /* The first began it. A stream that was destroyed leaves NULL. */
    struct stream *streams[MAX_BRANCHES];
    struct capture_point points[MAX_BRANCHES];
    size_t stream_count;
};

static struct capture *captures;
static uint64_t last_id;

static size_t position_of(const struct stream *stream)
{
    size_t i = 0;
    while (stream->capture->streams[i] != stream)
        i++;
    return i;
}

static struct capture *capture_of(const struct capture_point *point)
{
    struct capture *capture = captures;
    while (capture && capture->id != point->capture_id)
        capture = capture->next;
    return capture;
}

CUresult capture_spoil(struct capture *capture, CUresult result)
{
    capture->spoiled = true;
    return result;
}

static bool has_stream_in(const struct capture *capture, const struct context *context,
                          bool only_blocking)
{
    for (size_t i = 0; i < capture->stream_count; i++) {
        const struct stream *stream = capture->streams[i];
        if (stream && stream->context == context && (stream->blocking || !only_blocking))
            return true;
    }
    return false;
}

bool capture_spoil_all(const struct context *context, bool only_blocking)
{
    bool any = false;
    for (struct capture *capture = captures; capture; capture = capture->next)
        if (has_stream_in(capture, context, only_blocking))
            any = capture->spoiled = true;
    return any;
}

static bool forbids_unsafe_calls(const struct capture *capture)
{
    if (capture->owner == caller.id)
        return caller.capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
               capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return caller.capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
           capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

CUresult capture_check_unsafe_call(void)
{
    CUresult result = CUDA_SUCCESS;
    for (struct capture *capture = captures; capture; capture = capture->next)
        if (forbids_unsafe_calls(capture))
            result = capture_spoil(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return result;
}

CUresult capture_check_legacy(const struct stream *stream)
{
    bool clashes = stream == stream->context->legacy && capture_spoil_all(stream->context, true);
    return clashes ? CUDA_ERROR_STREAM_CAPTURE_IMPLICIT : CUDA_SUCCESS;
}

CUresult capture_forbid(const struct stream *stream)
{
    if (stream->capture)
        return capture_spoil(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return capture_check_legacy(stream);
}

CUresult capture_forbid_point(const struct capture_point *point)
{
    if (!point->capture_id)
        return CUDA_SUCCESS;
    struct capture *capture = capture_of(point);
    return capture ? capture_spoil(capture, CUDA_ERROR_CAPTURED_EVENT) : CUDA_ERROR_INVALID_VALUE;
}

CUresult capture_add(struct stream *stream, struct node node)
{
    struct capture *capture = stream->capture;
    REQUIRE(!capture->spoiled, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    node.branch = (uint32_t)position_of(stream);
    if (!graph_add(capture->graph, &node))
        return capture_spoil(capture, CUDA_ERROR_OUT_OF_MEMORY);
    capture->points[node.branch].nodes[node.branch] = (uint32_t)capture->graph->count;
    return CUDA_SUCCESS;
}

CUresult capture_record(struct stream *stream, struct capture_point *point)
{
    REQUIRE(!stream->capture->spoiled, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    *point = stream->capture->points[position_of(stream)];
    return CUDA_SUCCESS;
}

static void enlist(struct capture *capture, struct stream *stream)
{
    capture->points[capture->stream_count].capture_id = capture->id;
    capture->streams[capture->stream_count++] = stream;
    stream->capture = capture;
}

/* An edge is a mark that waits. Being no node to the driver, it does not advance its own branch. */
static CUresult add_edges(struct capture *capture, uint32_t branch,
                          const struct capture_point *point)
{
    uint32_t *nodes = capture->points[branch].nodes;
    for (size_t i = 0; i < capture->stream_count; i++) {
        if (point->nodes[i] <= nodes[i])
            continue;
        nodes[i] = point->nodes[i];
        struct node edge = {.task = task_mark, .branch = branch, .after = nodes[i]};
        if (!graph_add(capture->graph, &edge))
            return capture_spoil(capture, CUDA_ERROR_OUT_OF_MEMORY);
    }
    return CUDA_SUCCESS;
}

CUresult capture_join(struct stream *stream, const struct capture_point *point)
{
    struct capture *capture = capture_of(point);
    REQUIRE_VALID(capture);
    REQUIRE(!capture->spoiled, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    if (stream == stream->context->legacy)
        return capture_spoil(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (stream->capture && stream->capture != capture) {
        stream->capture->spoiled = true;
        return capture_spoil(capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    }
    if (!stream->capture) {
        if (capture->stream_count == MAX_BRANCHES)
            return capture_spoil(capture, CUDA_ERROR_OUT_OF_MEMORY);
        enlist(capture, stream);
    }
    return add_edges(capture, (uint32_t)position_of(stream), point);
}

static void end(struct capture *capture, bool keep_graph)
{
    struct capture **link = &captures;
    while (*link != capture)
        link = &(*link)->next;
    *link = capture->next;
    for (size_t i = 0; i < capture->stream_count; i++)
        if (capture->streams[i])
            capture->streams[i]->capture = NULL;
    graph_end_capture(capture->graph, capture->handle, keep_graph);
    free(capture);
}

void capture_leave(struct stream *stream)
{
    if (!stream->capture)
        return;
    size_t at = position_of(stream);
    if (at == 0)
        end(stream->capture, false);
    else
        stream->capture->streams[at] = NULL;
    stream->capture = NULL;
}

CUresult emulated_cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode)
{
    struct stream *stream;
    PASS(stream_enter(handle, &stream));
    REQUIRE_VALID(mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    REQUIRE(stream != stream->context->legacy, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    REQUIRE(!stream->capture, CUDA_ERROR_ILLEGAL_STATE);
    struct capture *capture = malloc(sizeof *capture);
    REQUIRE(capture, CUDA_ERROR_OUT_OF_MEMORY);
    *capture =
        (struct capture){.next = captures, .id = ++last_id, .owner = caller.id, .mode = mode};
    capture->graph = graph_begin_capture(stream->context, &capture->handle);
    if (!capture->graph) {
        free(capture);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    captures = capture;
    enlist(capture, stream);
    return CUDA_SUCCESS;
}

static CUresult check_complete(const struct capture *capture)
{
    REQUIRE(capture->owner == caller.id || capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED,
            CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    REQUIRE(!capture->spoiled, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    for (size_t i = 1; i < capture->stream_count; i++)
        REQUIRE(capture->points[0].nodes[i] == capture->points[i].nodes[i],
                CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
    return CUDA_SUCCESS;
}

CUresult emulated_cuStreamEndCapture(CUstream handle, CUgraph *graph)
{
    struct stream *stream;
    PASS(stream_enter(handle, &stream));
    struct capture *capture = stream->capture;
    if (graph)
        *graph = NULL;
    REQUIRE(capture, CUDA_ERROR_ILLEGAL_STATE);
    if (capture->streams[0] != stream)
        return capture_spoil(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    CUresult result = check_complete(capture);
    bool keep_graph = result == CUDA_SUCCESS && graph;
    if (keep_graph)
        *graph = capture->handle;
    end(capture, keep_graph);
    return result;
}

CUresult emulated_cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *status)
{
    struct stream *stream;
    REQUIRE_VALID(status);
    PASS(stream_find(handle, &stream));
    if (stream == stream->context->legacy)
        for (const struct capture *capture = captures; capture; capture = capture->next)
            REQUIRE(!has_stream_in(capture, stream->context, true),
                    CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (!stream->capture)
        *status = CU_STREAM_CAPTURE_STATUS_NONE;
    else if (stream->capture->spoiled)
        *status = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
    else
        *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
}

/* Nodes have no handles here, so the dependencies cannot be given. */
CUresult
emulated_cuStreamGetCaptureInfo(CUstream handle, CUstreamCaptureStatus *status, uint64_t *id,
                                CUgraph *graph, const CUgraphNode **dependencies,
                                size_t *count) /* NOLINT(readability-non-const-parameter) */
{
    struct stream *stream;
    PASS(emulated_cuStreamIsCapturing(handle, status));
    PASS(stream_find(handle, &stream));
    if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return CUDA_SUCCESS;
    REQUIRE(!dependencies && !count, CUDA_ERROR_NOT_SUPPORTED);
    if (id)
        *id = stream->capture->id;
    if (graph)
        *graph = stream->capture->handle;
    return CUDA_SUCCESS;
}

CUresult emulated_cuStreamGetCaptureInfo_v3(CUstream handle, CUstreamCaptureStatus *status,
                                            uint64_t *id, CUgraph *graph,
                                            const CUgraphNode **dependencies, const void **edges,
                                            size_t *count)
{
    REQUIRE_VALID(!edges || dependencies);
    return emulated_cuStreamGetCaptureInfo(handle, status, id, graph, dependencies, count);
}

CUresult emulated_cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    REQUIRE_VALID(mode && *mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    CUstreamCaptureMode former = caller.capture_mode;
    caller.capture_mode = *mode;
    *mode = former;
    return CUDA_SUCCESS;
}
