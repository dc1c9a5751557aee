/* Captures to a GPU: stream order, routes, and a GPU that refuses or fails. */
#include "capture/place_cuda.h"

#include "engine/engine.h"

#include <stdlib.h>

static void the_route_is_named_with_the_reason_for_it(void)
{
    static const char *const routes[][3] = {
        {"pattern", "pinned", "not direct: the CPU makes"},
        {"fed,bytes=1", "pinned", "without memory=rdma"},
        {"fed,bytes=1,memory=own", "staged", "not pinned: they are the application's own"}};
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        gfy_capture *capture = fixture_open(routes[i][0], 0, GFY_CAPTURE_EVERY);
        CHECK_STRING(fixture_describe(capture)->route_name, routes[i][1]);
        CHECK_CONTAINS(fixture_describe(capture)->reason, routes[i][2]);
        CHECK_OK(gfy_capture_close(capture));
    }
}

/* Nothing here waits for the GPU, so the source would overtake a slot that was freed too soon. */
static void slow_kernels_on_two_streams_see_every_frame_whole(void)
{
    gfy_capture *capture =
        fixture_open("pattern,bytes=300001,fps=0,frames=60", 3, GFY_CAPTURE_EVERY);
    CUstream streams[] = {place_stream(), NULL};
    const gfy_frame *frame;
    for (size_t i = 0; gfy_capture_next(capture, &frame, FOREVER, streams[i % 2]) == GFY_OK; i++) {
        gpu_delay(test_random_below(500000), streams[i % 2]);
        gpu_check(frame->address, frame->bytes, i, streams[i % 2]);
        CHECK_OK(gfy_capture_release(capture, frame, streams[i % 2]));
    }
    CHECK_EQUAL(fixture_count(capture).delivered, 60);
    CHECK_OK(gfy_capture_close(capture));
    CHECK_EQUAL(gpu_mismatches(), 0);
}

static void own_buffers_come_back_only_after_their_staging(void)
{
    enum {
        SLOTS = 4,
        FRAMES = 24,
        BYTES = 1500001
    };
    gfy_capture *capture = fixture_open("fed,bytes=2MiB,memory=own", SLOTS, GFY_CAPTURE_EVERY);
    uint8_t *buffers = malloc((size_t)SLOTS * BYTES);
    for (size_t id = 0; id < FRAMES; id++) {
        gfy_commit commit =
            fixture_fill(id < SLOTS ? buffers + id * BYTES : fixture_take(capture), BYTES, id);
        CHECK_OK(gfy_feed_commit(capture, &commit));
        const gfy_frame *frame = fixture_next(capture);
        gpu_delay(test_random_below(2000000), place_stream());
        gpu_check(frame->address, frame->bytes, id, place_stream());
        fixture_release(capture, frame);
    }
    CHECK_OK(gfy_capture_close(capture));
    free(buffers);
    CHECK_EQUAL(gpu_mismatches(), 0);
}

static void no_call_waits_for_a_stalled_stream_and_no_slot_is_reused_behind_it(void)
{
    gfy_capture *capture = fixture_open("fed,bytes=1MiB", 4, GFY_CAPTURE_EVERY);
    struct gate gate = gate_close(place_stream());
    for (uint64_t id = 0; id < 4; id++) {
        fixture_feed(capture, id);
        const gfy_frame *frame = fixture_next(capture);
        gpu_check(frame->address, frame->bytes, id, place_stream());
        fixture_release(capture, frame);
    }
    void *buffer;
    CHECK_ERROR(gfy_feed_take(capture, &buffer, NULL, 150), GFY_ERROR_TIMEOUT, "no buffer");
    gate_open(gate);
    for (int i = 0; i < 4; i++)
        fixture_take(capture);
    CHECK_EQUAL(gpu_mismatches(), 0);
    CHECK_OK(gfy_capture_close(capture));
}

static void a_release_on_another_stream_still_waits_for_the_upload(void)
{
    gfy_capture *capture = fixture_open("fed,bytes=999", 2, GFY_CAPTURE_EVERY);
    CUstream other = gpu_stream();
    fixture_take(capture);
    fixture_feed(capture, 0);
    struct gate gate = gate_close(place_stream());
    CHECK_OK(gfy_capture_release(capture, fixture_next(capture), other));
    void *buffer;
    CHECK_STATUS(gfy_feed_take(capture, &buffer, NULL, 20), GFY_ERROR_TIMEOUT);
    gate_open(gate);
    fixture_take(capture);
    CHECK_OK(gfy_capture_close(capture));
    CU(cuStreamDestroy, other);
}

static void a_stream_that_cannot_serve_is_refused_and_the_frame_stays(void)
{
    gfy_capture *capture = fixture_open("fed,bytes=999", 0, GFY_CAPTURE_EVERY);
    fixture_feed(capture, 0);
    fixture_feed(capture, 1);
    const gfy_frame *held = fixture_next(capture);

    CUgraph graph;
    CU(cuStreamBeginCapture, place_stream(), CU_STREAM_CAPTURE_MODE_GLOBAL);
    CHECK_ERROR(fixture_try_next(capture, 0), GFY_ERROR_UNSUPPORTED, "capturing a graph");
    CHECK_STATUS(gfy_capture_release(capture, held, place_stream()), GFY_ERROR_UNSUPPORTED);
    CU(cuStreamEndCapture, place_stream(), &graph);
    CU(cuGraphDestroy, graph);

    CUcontext other;
    const gfy_frame *frame;
    CU(cuCtxCreate, &other, 0, 0);
    CHECK_ERROR(gfy_capture_next(capture, &frame, 0, NULL), GFY_ERROR_ARGUMENT,
                "not of the context");
    fixture_release(capture, held);
    fixture_consume(capture, 1);
    CUcontext current;
    CU(cuCtxGetCurrent, &current);
    CHECK(current == other);
    CU(cuCtxDestroy, other);
    CHECK_OK(gfy_capture_close(capture));
}

static void a_whole_capture_leaves_another_streams_graph_intact(void)
{
    place_engine();
    CUstream capturing = gpu_stream();
    CUgraph graph;
    CU(cuStreamBeginCapture, capturing, CU_STREAM_CAPTURE_MODE_GLOBAL);
    gfy_capture *capture = fixture_open("pattern,fps=0", 0, GFY_CAPTURE_EVERY);
    for (int i = 0; i < 20; i++)
        CHECK_OK(fixture_try_next(capture, FOREVER));
    CHECK_OK(gfy_capture_close(capture));
    CU(cuStreamEndCapture, capturing, &graph);
    CU(cuGraphDestroy, graph);
    CU(cuStreamDestroy, capturing);
}

/* The fault comes once every slot waits for the GPU, when no call of the capture would meet it. */
static void a_gpu_fault_ends_the_wait_for_a_frame(void)
{
    gfy_capture *capture = fixture_open("pattern,bytes=999,fps=0", 2, GFY_CAPTURE_EVERY);
    struct gate gate = gate_close(place_stream());
    const gfy_frame *frames[] = {fixture_next(capture), fixture_next(capture)};
    gpu_fault(place_stream());
    fixture_release(capture, frames[0]);
    fixture_release(capture, frames[1]);
    gate_open(gate);
    CHECK_STATUS(fixture_try_next(capture, FOREVER), GFY_ERROR_GPU_FAULT);
    CHECK_OK(gfy_capture_close(capture));
}

static void a_device_reset_fails_the_capture_and_spares_its_source(void)
{
    gfy_capture *capture = fixture_open("pattern,fps=0", 3, GFY_CAPTURE_NEWEST);
    const gfy_frame *held = fixture_next(capture);
    CU(cuStreamSynchronize, place_stream());
    CU(cuDevicePrimaryCtxReset, 0);
    uint64_t superseded = fixture_count(capture).superseded;
    AWAIT(fixture_count(capture).superseded > superseded + 3);
    const gfy_frame *frame;
    CHECK_ERROR(gfy_capture_next(capture, &frame, FOREVER, NULL), GFY_ERROR_GPU_FAULT, "reset");
    CHECK_STATUS(gfy_capture_release(capture, held, NULL), GFY_ERROR_GPU_FAULT);
    CHECK_OK(gfy_capture_close(capture));
}

static void a_capture_outlives_its_engine_to_say_so(void)
{
    gfy_engine *engine = engine_open();
    gfy_capture *capture;
    const gfy_frame *frame;
    CHECK_OK(gfy_capture_open(engine, "pattern,fps=0", NULL, &capture));
    CHECK_OK(gfy_capture_next(capture, &frame, FOREVER, NULL));
    CHECK_OK(gfy_capture_release(capture, frame, NULL));
    CHECK_OK(gfy_close(engine));
    CHECK_ERROR(gfy_capture_next(capture, &frame, 0, NULL), GFY_ERROR_GPU_FAULT,
                "engine was closed");
    CHECK_OK(gfy_capture_close(capture));
}

static void a_ring_too_large_to_pin_is_refused(void)
{
    gfy_capture *capture;
    place_engine();
    struct emulator_counts before = gpu_counts();
    CHECK_ERROR(place_open("pattern,bytes=4MiB", NULL, &capture), GFY_ERROR_NO_MEMORY, "8 slots");
    CHECK_CONTAINS(gfy_last_error(), "pinned host memory");
    CHECK_EQUAL(gpu_counts().pinned_bytes, before.pinned_bytes);
    CHECK_EQUAL(gpu_counts().device_bytes, before.device_bytes);
}

static void open_and_use(const char *source)
{
    gfy_capture *capture;
    gfy_capture_options options = GFY_CAPTURE_OPTIONS_INIT;
    options.slots = 2;
    if (place_open(source, &options, &capture) != GFY_OK)
        return;
    const gfy_frame *frame;
    for (int i = 0; i < 3 && gfy_capture_next(capture, &frame, *source == 'p' ? FOREVER : 0,
                                              place_stream()) == GFY_OK;
         i++)
        if (gfy_capture_release(capture, frame, place_stream()) != GFY_OK)
            fixture_release(capture, frame);
    /* Closing has no remedy for a call that fails. */
    if (!gpu_emulator()->failed_call())
        gpu_emulator()->fail((struct emulator_failure){0});
    CHECK_OK(gfy_capture_close(capture));
}

/* The engine keeps one for each stream that it has met, up to a limit. */
static size_t events_of_engine(void)
{
    return place_engine()->contexts.home->streams.count;
}

static void any_driver_call_may_fail_without_a_leak(void)
{
    const char *const sources[] = {"pattern,bytes=300000,fps=0", "fed,bytes=1,memory=rdma"};
    place_engine();
    struct emulator_counts before = gpu_counts();
    before.events -= events_of_engine();
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        uint64_t nth = 0;
        do {
            test_note("%s, call %d", sources[i], (int)++nth);
            gpu_emulator()->fail((struct emulator_failure){.nth = nth});
            open_and_use(sources[i]);
            struct emulator_counts after = gpu_counts();
            CHECK_EQUAL(after.pinned_bytes, before.pinned_bytes);
            CHECK_EQUAL(after.device_bytes, before.device_bytes);
            CHECK_EQUAL(after.events - events_of_engine(), before.events);
            CHECK_EQUAL(after.streams, before.streams);
        } while (gpu_emulator()->failed_call());
        CHECK_AT_LEAST(nth, 20);
    }
}

static const struct test_case cases[] = {
    TEST(the_route_is_named_with_the_reason_for_it),
    TEST(slow_kernels_on_two_streams_see_every_frame_whole),
    TEST(own_buffers_come_back_only_after_their_staging),
    TEST(no_call_waits_for_a_stalled_stream_and_no_slot_is_reused_behind_it),
    TEST(a_release_on_another_stream_still_waits_for_the_upload),
    TEST(a_stream_that_cannot_serve_is_refused_and_the_frame_stays),
    TEST(a_whole_capture_leaves_another_streams_graph_intact),
    TEST(a_capture_outlives_its_engine_to_say_so),
    TEST_WITH(a_gpu_fault_ends_the_wait_for_a_frame, .isolated = true),
    TEST_WITH(a_device_reset_fails_the_capture_and_spares_its_source, .isolated = true),
    TEST_WITH(a_ring_too_large_to_pin_is_refused, .machine = "pin-budget=24MiB"),
    TEST_WITH(any_driver_call_may_fail_without_a_leak, .machine = "gpus=1"),
    TEST_END,
};
TEST_MAIN(cases, ring_cases, control_cases, raw_cases, feed_cases, record_cases, system_cases,
          rdma_cases)
