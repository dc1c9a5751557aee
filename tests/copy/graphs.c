/* Graph capture: a copy replays or is refused, and nobody's capture is spoilt. */
#include "copy/cases.h"
#include "os/thread.h"

#define BYTES (100 * KIB)

static CUgraphExec end_capture(CUstream stream)
{
    CUgraph graph = NULL;
    CUgraphExec runnable = NULL;
    CU(cuStreamEndCapture, stream, &graph);
    CU(cuGraphInstantiateWithFlags, &runnable, graph, 0);
    CU(cuGraphDestroy, graph);
    return runnable;
}

static void copies_of_pinned_memory_replay_with_fresh_bytes(void)
{
    struct rig rig = rig_open();
    struct buffer up = buffer_filled(BUFFER_REGISTERED_TWICE, BYTES, 1);
    struct buffer device = buffer_filled(BUFFER_DEVICE, BYTES, 2);
    struct buffer down = buffer_filled(BUFFER_PINNED, BYTES, 3);
    gfy_piece pieces[10];
    size_t tenth = BYTES / COUNT_OF(pieces);
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        pieces[i] = (gfy_piece){down.data + i * tenth, device.data + i * tenth, tenth};
    CU(cuStreamBeginCapture, rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CHECK_OK(gfy_copy(rig.engine, device.data, up.data, BYTES, rig.stream));
    CHECK_OK(gfy_copy_batch(rig.engine, pieces, COUNT_OF(pieces), rig.stream));
    CUgraphExec graph = end_capture(rig.stream);
    CHECK_BUFFER(&down, 3);
    for (uint64_t seed = 4; seed < 7; seed++) {
        buffer_fill(&up, seed);
        CU(cuGraphLaunch, graph, rig.stream);
        rig_wait(rig);
        CHECK_BUFFER(&down, seed);
    }
    CU(cuGraphExecDestroy, graph);
    buffer_free(&up);
    buffer_free(&device);
    buffer_free(&down);
    rig_close(rig);
}

/* The driver's call cannot describe slices that are no whole number of rows apart. */
static void a_graph_with_our_kernel_in_it_outlives_the_engine(void)
{
    struct rig rig = rig_open();
    struct mirror src = mirror_make(BUFFER_DEVICE, BYTES);
    struct mirror dst = mirror_make(BUFFER_DEVICE, BYTES);
    CU(cuStreamBeginCapture, rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    mirror_copy_3d(rig, AT(&dst, 0, .pitch = {64, 1001}), AT(&src, 0), (gfy_extent){50, 10, 20});
    CUgraphExec graph = end_capture(rig.stream);
    CHECK_OK(gfy_close(rig.engine));
    CU(cuGraphLaunch, graph, rig.stream);
    CU(cuStreamSynchronize, rig.stream);
    CHECK_MIRROR(&dst);
    mirror_free(&src);
    mirror_free(&dst);
}

/* Such memory has an address, and nothing behind it until the graph runs. */
static void a_copy_of_the_graphs_own_memory_replays(void)
{
    struct rig rig = rig_open();
    struct buffer up = buffer_filled(BUFFER_PINNED, BYTES, 1);
    struct buffer down = buffer_filled(BUFFER_PINNED, BYTES, 2);
    CUdeviceptr own = 0;
    CU(cuStreamBeginCapture, rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CU(cuMemAllocAsync, &own, BYTES, rig.stream);
    CHECK_OK(gfy_copy(rig.engine, cuda_pointer(own), up.data, BYTES, rig.stream));
    CHECK_OK(gfy_copy(rig.engine, down.data, cuda_pointer(own), BYTES, rig.stream));
    CU(cuMemFreeAsync, own, rig.stream);
    CU(cuGraphLaunch, end_capture(rig.stream), rig.stream);
    rig_wait(rig);
    CHECK_BUFFER(&down, 1);
    rig_close(rig);
}

/* The first piece is pageable at both ends, so that a batch's quick path meets the others. */
static void the_graphs_own_memory_is_not_taken_for_pageable(void)
{
    struct rig rig = rig_open();
    struct buffer up = buffer_filled(BUFFER_PAGEABLE, BYTES, 1);
    struct buffer down = buffer_filled(BUFFER_PAGEABLE, BYTES, 2);
    uint8_t spare[2][8] = {{1}};
    gfy_piece pieces[9] = {{spare[1], spare[0], sizeof spare[0]}};
    CUdeviceptr own = 0;
    CU(cuStreamBeginCapture, rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CU(cuMemAllocAsync, &own, BYTES, rig.stream);
    for (size_t i = 1, done = 0; i < COUNT_OF(pieces); done += pieces[i++].bytes)
        pieces[i] = (gfy_piece){cuda_pointer(own + done), up.data + done,
                                (BYTES - done) / (COUNT_OF(pieces) - i)};
    CHECK_OK(gfy_copy_batch(rig.engine, pieces, COUNT_OF(pieces), rig.stream));
    CHECK_OK(gfy_copy(rig.engine, down.data, cuda_pointer(own), BYTES, rig.stream));
    CU(cuMemFreeAsync, own, rig.stream);
    CU(cuGraphLaunch, end_capture(rig.stream), rig.stream);
    rig_wait(rig);
    CHECK_BUFFER(&down, 1);
    CHECK_EQUAL(spare[1][0], 1);
    rig_close(rig);
}

static void rows_of_the_graphs_own_memory_replay(void)
{
    struct rig rig = rig_open();
    struct buffer up = buffer_filled(BUFFER_PAGEABLE, BYTES, 1);
    for (size_t width = 16; width <= 1024; width *= 64) {
        struct buffer down = buffer_filled(BUFFER_PAGEABLE, BYTES, 2);
        gfy_extent rows = {width, BYTES / width, 1};
        gfy_pitch dense = {0};
        gfy_pitch padded = {.row = 2 * width};
        CUdeviceptr own = 0;
        CU(cuStreamBeginCapture, rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
        CU(cuMemAllocAsync, &own, 2 * BYTES, rig.stream);
        CHECK_OK(
            gfy_copy_3d(rig.engine, cuda_pointer(own), padded, up.data, dense, rows, rig.stream));
        CHECK_OK(
            gfy_copy_3d(rig.engine, down.data, dense, cuda_pointer(own), padded, rows, rig.stream));
        CU(cuMemFreeAsync, own, rig.stream);
        CUgraphExec graph = end_capture(rig.stream);
        CU(cuGraphLaunch, graph, rig.stream);
        rig_wait(rig);
        CHECK_BUFFER(&down, 1);
        CU(cuGraphExecDestroy, graph);
        buffer_free(&down);
    }
    buffer_free(&up);
    rig_close(rig);
}

static void memory_that_a_graph_leaves_allocated_is_copied_after_its_launch(void)
{
    struct rig rig = rig_open();
    struct buffer up = buffer_filled(BUFFER_PINNED, BYTES, 1);
    struct buffer down = buffer_filled(BUFFER_PAGEABLE, BYTES, 2);
    CUdeviceptr own = 0;
    CU(cuStreamBeginCapture, rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CU(cuMemAllocAsync, &own, BYTES, rig.stream);
    CHECK_OK(gfy_copy(rig.engine, cuda_pointer(own), up.data, BYTES, rig.stream));
    CUgraphExec graph = end_capture(rig.stream);
    CU(cuGraphLaunch, graph, rig.stream);
    CHECK_OK(gfy_copy(rig.engine, down.data, cuda_pointer(own), BYTES, rig.stream));
    CU(cuMemFreeAsync, own, rig.stream);
    rig_wait(rig);
    CHECK_BUFFER(&down, 1);
    CU(cuGraphExecDestroy, graph);
    buffer_free(&up);
    buffer_free(&down);
    rig_close(rig);
}

static void waiting_and_querying_are_refused_with_the_capture_intact(void)
{
    struct rig rig = rig_open();
    struct buffer pinned = buffer_filled(BUFFER_PINNED, BYTES, 2);
    struct buffer device = buffer_filled(BUFFER_DEVICE, BYTES, 3);
    CU(cuStreamBeginCapture, rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CHECK_ERROR(gfy_wait(rig.engine, rig.stream), GFY_ERROR_UNSUPPORTED, "capturing");
    CHECK_ERROR(gfy_query(rig.engine, rig.stream), GFY_ERROR_UNSUPPORTED, "capturing");
    CHECK_OK(gfy_copy(rig.engine, pinned.data, device.data, BYTES, rig.stream));
    CUgraphExec graph = end_capture(rig.stream);
    CU(cuGraphLaunch, graph, rig.stream);
    rig_wait(rig);
    CHECK_BUFFER(&pinned, 3);
    CU(cuGraphExecDestroy, graph);
    buffer_free(&pinned);
    buffer_free(&device);
    rig_close(rig);
}

static void a_replayed_copy_is_direct_across_up_to_512_registrations(void)
{
    size_t parts = 513;
    size_t part_bytes = 100;
    struct rig rig = rig_open();
    struct mirror host = mirror_make(BUFFER_PAGEABLE, parts * part_bytes);
    struct mirror device = mirror_make(BUFFER_DEVICE, parts * part_bytes);
    for (size_t i = 0; i < parts; i++)
        CU(cuMemHostRegister, host.buffer.data + i * part_bytes, part_bytes,
           CU_MEMHOSTREGISTER_DEVICEMAP);
    CU(cuStreamBeginCapture, rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    mirror_copy_all(rig, &device, &host);
    CHECK_EQUAL(engine_route_bytes(rig.engine, GFY_ROUTE_DIRECT), 0);
    mirror_copy(rig, AT(&device, 1), AT(&host, 0), (parts - 1) * part_bytes);
    CHECK_EQUAL(engine_route_bytes(rig.engine, GFY_ROUTE_DIRECT), (parts - 1) * part_bytes);
    CUgraphExec graph = end_capture(rig.stream);
    CU(cuGraphLaunch, graph, rig.stream);
    rig_wait(rig);
    CHECK_MIRROR(&device);
    CU(cuGraphExecDestroy, graph);
    for (size_t i = 0; i < parts; i++)
        CU(cuMemHostUnregister, host.buffer.data + i * part_bytes);
    mirror_free(&host);
    mirror_free(&device);
    rig_close(rig);
}

static void a_captured_batch_takes_a_range_across_two_registrations(void)
{
    struct rig rig = rig_open();
    struct buffer host = buffer_filled(BUFFER_REGISTERED_TWICE, BYTES, 1);
    struct buffer device = buffer_filled(BUFFER_DEVICE, BYTES, 2);
    CU(cuStreamBeginCapture, rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CHECK_OK(
        gfy_copy_batch(rig.engine, &(gfy_piece){device.data, host.data, BYTES}, 1, rig.stream));
    CUgraphExec graph = end_capture(rig.stream);
    CU(cuGraphLaunch, graph, rig.stream);
    rig_wait(rig);
    CHECK_BUFFER(&device, 1);
    CHECK_EQUAL(engine_route_bytes(rig.engine, GFY_ROUTE_DIRECT), BYTES);
    CU(cuGraphExecDestroy, graph);
    buffer_free(&host);
    buffer_free(&device);
    rig_close(rig);
}

struct errand {
    struct mirror host, device;
    CUstream streams[2]; /* one non-blocking and one blocking */
    bool legacy_is_barred;
};

/* A whole engine's life, with every call that the default capture mode forbids. */
static void run_errand(void *argument)
{
    struct errand *errand = argument;
    struct rig rig = {engine_open(), NULL};
    void *memory = NULL;
    for (size_t i = 0; i < COUNT_OF(errand->streams); i++) {
        rig.stream = errand->streams[i];
        mirror_copy(rig, AT(&errand->device, 0), AT(&errand->host, 9), 100);
        mirror_random_box(rig, &errand->device, &errand->host);
        mirror_copy_all(rig, &errand->host, &errand->device);
        AWAIT(gfy_query(rig.engine, rig.stream) == GFY_OK);
        rig_wait(rig);
    }
    for (gfy_memory kind = GFY_MEMORY_DEVICE; kind <= GFY_MEMORY_PINNED; kind++) {
        CHECK_OK(gfy_alloc(rig.engine, kind, 0, BYTES, &memory));
        CHECK_OK(gfy_free(rig.engine, memory));
    }
    if (errand->legacy_is_barred)
        CHECK_ERROR(
            gfy_copy(rig.engine, errand->device.buffer.data, errand->host.buffer.data, 8, NULL),
            GFY_ERROR_UNSUPPORTED, "legacy stream");
    CHECK_OK(gfy_close(rig.engine));
}

static void another_threads_capture_survives_all_that_the_library_does(void)
{
    struct errand errand = {mirror_make(BUFFER_PAGEABLE, BYTES), mirror_make(BUFFER_DEVICE, BYTES),
                            .streams = {gpu_stream()}};
    CU(cuStreamCreate, &errand.streams[1], 0);
    for (unsigned flags = 0; flags <= CU_STREAM_NON_BLOCKING; flags++) {
        CUstream capturing = NULL;
        CU(cuStreamCreate, &capturing, flags);
        CU(cuStreamBeginCapture, capturing, CU_STREAM_CAPTURE_MODE_GLOBAL);
        gpu_linger(capturing);
        errand.legacy_is_barred = !flags;
        os_thread_join(os_thread_start("errand", run_errand, &errand));
        CU(cuGraphExecDestroy, end_capture(capturing));
        CU(cuStreamDestroy, capturing);
        CHECK_MIRROR(&errand.host);
    }
    CU(cuStreamDestroy, errand.streams[0]);
    CU(cuStreamDestroy, errand.streams[1]);
    mirror_free(&errand.host);
    mirror_free(&errand.device);
}

static void the_threads_capture_mode_is_put_back(void)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
    CU(cuThreadExchangeStreamCaptureMode, &mode);
    struct rig rig = rig_open();
    CHECK_STATUS(gfy_copy(rig.engine, NULL, NULL, 1, rig.stream), GFY_ERROR_ARGUMENT);
    rig_wait(rig);
    rig_close(rig);
    CU(cuThreadExchangeStreamCaptureMode, &mode);
    CHECK_EQUAL(mode, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
}

const struct test_case graph_cases[] = {
    TEST(copies_of_pinned_memory_replay_with_fresh_bytes),
    TEST_WITH(a_graph_with_our_kernel_in_it_outlives_the_engine, .isolated = true),
    TEST_WITH(a_copy_of_the_graphs_own_memory_replays, .isolated = true),
    TEST_WITH(the_graphs_own_memory_is_not_taken_for_pageable, .isolated = true),
    TEST_WITH(rows_of_the_graphs_own_memory_replay, .isolated = true),
    TEST_WITH(memory_that_a_graph_leaves_allocated_is_copied_after_its_launch, .isolated = true),
    TEST_WITH(waiting_and_querying_are_refused_with_the_capture_intact, .once = true),
    TEST_WITH(a_replayed_copy_is_direct_across_up_to_512_registrations, .emulated_only = true,
              .once = true),
    TEST(a_captured_batch_takes_a_range_across_two_registrations),
    TEST(another_threads_capture_survives_all_that_the_library_does),
    TEST_WITH(the_threads_capture_mode_is_put_back, .once = true),
    TEST_END,
};
