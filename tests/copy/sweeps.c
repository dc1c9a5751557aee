/* Fails the Nth driver call or allocation for every N, in each kind of call. */
#include "engine/engine.h"
#include "os/clock.h"
#include "staging/graph.h"
#include "support/array.h"
#include "support/sweep/sweep.h"

#include <string.h>

#define PIECES 10
/* More than the largest ring of the sweep's engine. */
#define WRAPPING_BYTES (160 * KIB)

static gfy_status queue_span(gfy_engine *engine, uint8_t *dst, const uint8_t *src, size_t bytes,
                             CUstream stream)
{
    return gfy_copy(engine, dst, src, bytes, stream);
}

static void model_span(uint8_t *dst, const uint8_t *src, size_t bytes)
{
    memcpy(dst, src, bytes);
}

static const gfy_pitch dst_pitch = {32, 0};
static const gfy_pitch src_pitch = {24, 0};

static gfy_status queue_rows(gfy_engine *engine, uint8_t *dst, const uint8_t *src, size_t bytes,
                             CUstream stream)
{
    return gfy_copy_3d(engine, dst, dst_pitch, src, src_pitch, (gfy_extent){20, bytes / 32, 1},
                       stream);
}

static void model_rows(uint8_t *dst, const uint8_t *src, size_t bytes)
{
    model_copy_3d(dst, dst_pitch, src, src_pitch, (gfy_extent){20, bytes / 32, 1});
}

static gfy_status queue_pieces(gfy_engine *engine, void *dst, const uint8_t *src, size_t bytes,
                               CUstream stream, size_t count)
{
    gfy_piece pieces[PIECES];
    size_t each = bytes / count;
    for (size_t i = 0; i < count; i++)
        pieces[i] = (gfy_piece){(uint8_t *)dst + i * each, src + i * each, each};
    return gfy_copy_batch(engine, pieces, count, stream);
}

static gfy_status queue_list(gfy_engine *engine, uint8_t *dst, const uint8_t *src, size_t bytes,
                             CUstream stream)
{
    return queue_pieces(engine, dst, src, bytes, stream, PIECES);
}

/* So few pieces are a job each, and a failure must take back the earlier ones. */
static gfy_status queue_halves(gfy_engine *engine, uint8_t *dst, const uint8_t *src, size_t bytes,
                               CUstream stream)
{
    return queue_pieces(engine, dst, src, bytes, stream, 2);
}

enum form {
    SHORT,
    LONG,
    GATED,
    ROWS,
    LIST,
    HALVES
};
#define ALL_FORMS (~0U)

static const struct swept_copy forms[] = {
    [SHORT] = {"a short copy", .bytes = 1000, queue_span, model_span},
    [LONG] = {"a long copy", .bytes = WRAPPING_BYTES, queue_span, model_span},
    [GATED] = {"a gated copy", .bytes = WRAPPING_BYTES, queue_span, model_span, true},
    [ROWS] = {"narrow rows", .bytes = 32 * KIB, queue_rows, model_rows, true},
    [LIST] = {"a list", .bytes = PIECES * KIB, queue_list, model_span, true},
    [HALVES] = {"two pieces", .bytes = 10 * KIB, queue_halves, model_span, true},
};

/* `chosen` has the bit 1 << form for each. */
static void sweep_forms(enum sweep_kind kind, struct swept_copy ends, unsigned chosen)
{
    for (size_t form = 0; form < COUNT_OF(forms); form++) {
        if (!(chosen >> form & 1))
            continue;
        struct swept_copy copy = forms[form];
        copy.dst_kind = ends.dst_kind;
        copy.src_kind = ends.src_kind;
        copy.dst_context = ends.dst_context;
        copy.src_context = ends.src_context;
        size_t failures = sweep_copy(kind, &copy);
        /* Once an engine is warm, only batches are sure to allocate. live_and_close sweeps the
         * allocations of a cold engine's copy. */
        if (kind == SWEEP_DRIVER_CALLS || form >= LIST)
            CHECK_AT_LEAST(failures, 1);
    }
}

static void sweep_staged_copies(enum sweep_kind kind)
{
    sweep_forms(kind, (struct swept_copy){.dst_kind = BUFFER_DEVICE}, ALL_FORMS);
    sweep_forms(kind, (struct swept_copy){.src_kind = BUFFER_DEVICE}, ALL_FORMS);
    sweep_forms(kind, (struct swept_copy){.dst_kind = BUFFER_PAGEABLE}, 1 << LONG | 1 << HALVES);
}

static void any_driver_call_of_a_copy_may_fail(void)
{
    struct swept_copy seamed = {.dst_kind = BUFFER_DEVICE, .src_kind = BUFFER_REGISTERED_TWICE};
    sweep_staged_copies(SWEEP_DRIVER_CALLS);
    sweep_forms(SWEEP_DRIVER_CALLS, seamed, 1 << SHORT);
}

static void any_allocation_of_a_copy_may_fail(void)
{
    sweep_staged_copies(SWEEP_ALLOCATIONS);
}

static void sweep_other_gpu(enum buffer_kind dst_kind, unsigned chosen)
{
    struct swept_copy ends = {
        .dst_kind = dst_kind, .src_kind = BUFFER_DEVICE, .src_context = gpu_use(1)};
    gpu_use(0);
    sweep_forms(SWEEP_DRIVER_CALLS, ends, chosen);
    sweep_forms(SWEEP_ALLOCATIONS, ends, chosen);
}

static void anything_may_fail_in_a_download_from_another_gpu(void)
{
    sweep_other_gpu(BUFFER_PAGEABLE, 1 << HALVES);
}

static void anything_may_fail_in_a_staged_copy_between_gpus(void)
{
    sweep_other_gpu(BUFFER_DEVICE, 1 << GATED | 1 << LIST);
}

static void anything_may_fail_in_a_direct_copy_between_gpus(void)
{
    sweep_other_gpu(BUFFER_DEVICE, 1 << SHORT);
}

static void live_and_close(void *unused)
{
    (void)unused;
    static char bytes[2];
    gfy_options options = {sizeof options, .staging_bytes = MIB, .workers = 2};
    gfy_engine *engine = NULL;
    if (!SWEPT(gfy_open(&options, &engine))) {
        CHECK(!engine);
        return;
    }
    for (gfy_memory kind = GFY_MEMORY_DEVICE; kind <= GFY_MEMORY_PINNED; kind++) {
        void *address = NULL;
        bool allocated = SWEPT(gfy_alloc(engine, kind, 0, KIB, &address));
        CHECK_EQUAL(address != NULL, allocated);
        SWEPT(gfy_free(engine, address));
    }
    const gfy_gpu_info *info = NULL;
    SWEPT(gfy_describe_gpu(engine, gpu_driver()->gpus - 1, &info));
    gfy_route route = GFY_ROUTE_HOST;
    if (gpu_driver()->gpus > 1)
        SWEPT(gfy_peer_route(engine, 0, 1, &route, NULL));
    SWEPT(gfy_copy(engine, &bytes[0], &bytes[1], 1, NULL));
    gpu_synchronize();
    SWEPT(gfy_query(engine, NULL));
    SWEPT(gfy_wait(engine, NULL));
    SWEPT(gfy_close(engine));
}

static void anything_may_fail_in_an_engines_life(void)
{
    CHECK_AT_LEAST(sweep(SWEEP_ALLOCATIONS, "a life", live_and_close, NULL), 1);
    if (!test_on_real_gpu())
        CHECK_AT_LEAST(sweep(SWEEP_DRIVER_CALLS, "a life", live_and_close, NULL), 1);
}

#define STALLED_STREAMS 20

/* The ninth stream gets an added lane. The last find the cap reached, and share a lane or queue
 * behind another stream. */
struct crowd {
    CUstream streams[STALLED_STREAMS];
    struct buffer device, hosts[STALLED_STREAMS];
};

static void download_in_a_crowd(void *argument)
{
    struct crowd *crowd = argument;
    gfy_engine *engine = engine_open_with(MIB, 1);
    struct gate gate = gate_make();
    for (size_t i = 0; i < STALLED_STREAMS; i++) {
        struct buffer *host = &crowd->hosts[i];
        CUstream stream = crowd->streams[i];
        buffer_fill(host, 2);
        gate_hold(gate, stream);
        if ((i != 8 && i != STALLED_STREAMS - 2) ||
            !SWEPT(gfy_copy(engine, host->data, crowd->device.data, host->bytes, stream)))
            CHECK_OK(gfy_copy(engine, host->data, crowd->device.data, host->bytes, stream));
    }
    gate_open(gate);
    SWEPT(gfy_close(engine));
    gpu_synchronize();
    for (size_t i = 0; i < STALLED_STREAMS; i++)
        CHECK_BUFFER(&crowd->hosts[i], 1);
}

static void a_failure_in_a_crowd_of_streams_harms_no_other_copy(void)
{
    struct crowd crowd = {.device = buffer_filled(BUFFER_DEVICE, 40 * KIB, 1)};
    for (size_t i = 0; i < STALLED_STREAMS; i++) {
        crowd.streams[i] = gpu_stream();
        crowd.hosts[i] = buffer_make(BUFFER_PAGEABLE, crowd.device.bytes, 0);
    }
    CHECK_AT_LEAST(sweep(SWEEP_DRIVER_CALLS, "a crowd", download_in_a_crowd, &crowd), 1);
    for (size_t i = 0; i < STALLED_STREAMS; i++) {
        CU(cuStreamDestroy, crowd.streams[i]);
        buffer_free(&crowd.hosts[i]);
    }
    buffer_free(&crowd.device);
}

struct buffers {
    struct buffer host, device;
    CUstream stream;
};

/* A call whose join fails waits for the stream, so the gate cannot wait for the call. */
static void open_soon(void *gate)
{
    os_clock_sleep_ns(5 * OS_MILLISECOND);
    gate_open(*(struct gate *)gate);
}

/* The copy begins in the caller's stream, and goes on in an overflow stream. */
static void upload_into_overflow(void *argument)
{
    struct buffers *buffers = argument;
    gfy_engine *engine = engine_open_with(MIB, 1);
    uint8_t *device = buffers->device.data;
    buffer_fill(&buffers->device, 2);
    struct gate gate = gate_make();
    gate_hold(gate, buffers->stream);
    for (size_t i = 0; i < 207; i++)
        CHECK_OK(gfy_copy(engine, device, buffers->host.data, 1, buffers->stream));
    os_thread *opener = os_thread_start("opener", open_soon, &gate);
    bool queued =
        SWEPT(gfy_copy(engine, device, buffers->host.data, buffers->host.bytes, buffers->stream));
    if (!queued)
        CHECK_OK(
            gfy_copy(engine, device, buffers->host.data, buffers->host.bytes, buffers->stream));
    os_thread_join(opener);
    CHECK_OK(gfy_wait(engine, buffers->stream));
    CHECK_BUFFER(&buffers->device, 1);
    CHECK_OK(gfy_close(engine));
}

/* After a failure, a capture cannot be ended, or gives a graph that still finishes. */
static void capture_and_launch(void *argument)
{
    struct buffers *buffers = argument;
    gfy_engine *engine = engine_open_with(MIB, 1);
    CUgraph graph = NULL;
    CUgraphExec instance;
    buffer_fill(&buffers->device, 2);
    CU(cuStreamBeginCapture, buffers->stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    bool captured = SWEPT(gfy_copy(engine, buffers->device.data, buffers->host.data,
                                   buffers->host.bytes, buffers->stream));
    if (gpu_driver()->cuStreamEndCapture(buffers->stream, &graph) == CUDA_SUCCESS) {
        CU(cuGraphInstantiateWithFlags, &instance, graph, 0);
        CU(cuGraphLaunch, instance, buffers->stream);
        CU(cuStreamSynchronize, buffers->stream);
        if (captured)
            CHECK_BUFFER(&buffers->device, 1);
        CU(cuGraphExecDestroy, instance);
        CU(cuGraphDestroy, graph);
    } else {
        CHECK(!captured);
    }
    AWAIT(!graphs_are_alive(engine->contexts.home));
    CHECK_OK(gfy_close(engine));
}

static void sweep_with_buffers(enum sweep_kind kind, const char *name, void (*scenario)(void *))
{
    gpu_prepare();
    struct buffers buffers = {buffer_filled(BUFFER_PAGEABLE, WRAPPING_BYTES, 1),
                              buffer_make(BUFFER_DEVICE, WRAPPING_BYTES, 0), gpu_stream()};
    CHECK_AT_LEAST(sweep(kind, name, scenario, &buffers), 1);
    CU(cuStreamDestroy, buffers.stream);
    buffer_free(&buffers.host);
    buffer_free(&buffers.device);
}

static void any_driver_call_may_fail_on_the_way_to_an_overflow_stream(void)
{
    sweep_with_buffers(SWEEP_DRIVER_CALLS, "an overflow", upload_into_overflow);
}

static void anything_may_fail_in_a_capture(void)
{
    sweep_with_buffers(SWEEP_ALLOCATIONS, "a capture", capture_and_launch);
    sweep_with_buffers(SWEEP_DRIVER_CALLS, "a capture", capture_and_launch);
}

static const struct test_case cases[] = {
    TEST_WITH(any_driver_call_of_a_copy_may_fail, .emulated_only = true),
    TEST_WITH(any_allocation_of_a_copy_may_fail, .emulated_only = true),
    TEST_WITH(a_failure_in_a_crowd_of_streams_harms_no_other_copy, .emulated_only = true),
    TEST_WITH(any_driver_call_may_fail_on_the_way_to_an_overflow_stream, .emulated_only = true,
              .needs_waits = true, .once = true),
    TEST_WITH(anything_may_fail_in_a_capture, .emulated_only = true),
    TEST(anything_may_fail_in_an_engines_life),
    TEST_WITH(anything_may_fail_in_an_engines_life, .machine = "gpus=2,peers=all"),
    TEST_WITH(anything_may_fail_in_a_download_from_another_gpu, .machine = "gpus=2"),
    TEST_WITH(anything_may_fail_in_a_staged_copy_between_gpus, .machine = "gpus=2"),
    TEST_WITH(anything_may_fail_in_a_direct_copy_between_gpus, .machine = "gpus=2,peers=all"),
    TEST_END,
};

TEST_MAIN(cases)
