/* Graphs of copies that the workers stage. */
#include "copy/cases.h"
#include "engine/engine.h"
#include "os/clock.h"
#include "staging/graph_lane.h"

#include <string.h>

/* Host to GPU to host, so that a launch brings `up`'s bytes to `down`. */
struct trip {
    struct buffer up, device, down;
    CUgraph graph;
    CUgraphExec instances[2];
};

enum form {
    SPAN,
    NARROW_ROWS,
    BATCH,
    FORMS
};

static void copy_as(enum form form, struct rig rig, uint8_t *dst, const uint8_t *src, size_t bytes)
{
    gfy_piece pieces[50];
    size_t each = bytes / COUNT_OF(pieces);
    gfy_pitch pitch = {16, 0};
    size_t done = 0;
    if (form == BATCH) {
        for (size_t i = 0; i < COUNT_OF(pieces); i++, done += each)
            pieces[i] = (gfy_piece){dst + done, src + done, each};
        CHECK_OK(gfy_copy_batch(rig.engine, pieces, COUNT_OF(pieces), rig.stream));
    }
    for (size_t half = 0; form == NARROW_ROWS && half < 16; half += 8) {
        CHECK_OK(gfy_copy_3d(rig.engine, dst + half, pitch, src + half, pitch,
                             (gfy_extent){8, bytes / 16, 1}, rig.stream));
        done = bytes / 16 * 16;
    }
    CHECK_OK(gfy_copy(rig.engine, dst + done, src + done, bytes - done, rig.stream));
}

static struct trip trip_make(size_t bytes)
{
    return (struct trip){buffer_filled(BUFFER_PAGEABLE, bytes, 1),
                         buffer_filled(BUFFER_DEVICE, bytes, 2),
                         .down = buffer_filled(BUFFER_PAGEABLE, bytes, 3)};
}

static void trip_capture(struct trip *trip, struct rig rig, enum form form)
{
    CU(cuStreamBeginCapture, rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    copy_as(form, rig, trip->device.data, trip->up.data, trip->up.bytes);
    copy_as(form, rig, trip->down.data, trip->device.data, trip->up.bytes);
    CU(cuStreamEndCapture, rig.stream, &trip->graph);
    for (size_t i = 0; i < COUNT_OF(trip->instances); i++)
        CU(cuGraphInstantiateWithFlags, &trip->instances[i], trip->graph, 0);
}

static void trip_check(struct trip *trip, CUstream stream, uint64_t seed)
{
    buffer_fill(&trip->up, seed);
    CU(cuGraphLaunch, trip->instances[seed % 2], stream);
    CU(cuStreamSynchronize, stream);
    CHECK_BUFFER(&trip->down, seed);
}

static void trip_destroy_graph(struct trip *trip)
{
    CU(cuGraphDestroy, trip->graph);
    for (size_t i = 0; i < COUNT_OF(trip->instances); i++)
        CU(cuGraphExecDestroy, trip->instances[i]);
}

static void trip_free(struct trip *trip)
{
    buffer_free(&trip->up);
    buffer_free(&trip->device);
    buffer_free(&trip->down);
}

static void await_end_of_graphs(const gfy_engine *engine)
{
    AWAIT(!graphs_are_alive(engine->contexts.home));
}

static void spans_boxes_and_batches_replay_with_fresh_bytes_on_any_stream(void)
{
    struct rig rig = rig_open();
    CUstream other = gpu_stream();
    for (int turn = 0; turn < 2 * FORMS; turn++) {
        struct trip trip = trip_make(turn < FORMS ? 3000 : WRAPPING_BYTES);
        trip_capture(&trip, rig, (enum form)(turn % FORMS));
        CHECK_BUFFER(&trip.down, 3);
        for (uint64_t seed = 4; seed < 8; seed++) {
            trip_check(&trip, seed < 6 ? rig.stream : other, seed);
            os_clock_sleep_ns(seed == 5 ? 5 * OS_MILLISECOND : 0);
        }
        trip_destroy_graph(&trip);
        trip_free(&trip);
    }
    CU(cuStreamDestroy, other);
    rig_close(rig);
}

/* Each launch moves the bytes one place on, so that a launch that is lost or early shows. */
static void launches_back_to_back_each_see_the_bytes_of_the_one_before(void)
{
    size_t launches = test_scale(200, 40, 10);
    struct rig rig = rig_open();
    struct mirror host = mirror_make(BUFFER_PAGEABLE, WRAPPING_BYTES);
    struct mirror device = mirror_make(BUFFER_DEVICE, WRAPPING_BYTES);
    CUgraph graph;
    CUgraphExec instance;
    CU(cuStreamBeginCapture, rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    mirror_copy_all(rig, &device, &host);
    mirror_copy(rig, AT(&host, 1), AT(&device, 0), WRAPPING_BYTES - 1);
    CU(cuStreamEndCapture, rig.stream, &graph);
    CU(cuGraphInstantiateWithFlags, &instance, graph, 0);
    for (size_t i = 0; i < launches; i++) {
        CU(cuGraphLaunch, instance, rig.stream);
        if (i)
            memmove(host.model + 1, host.model, WRAPPING_BYTES - 1);
    }
    CU(cuGraphExecDestroy, instance);
    CU(cuGraphDestroy, graph);
    rig_wait(rig);
    CHECK_MIRROR(&host);
    mirror_free(&host);
    mirror_free(&device);
    rig_close(rig);
}

/* The first instance is held back, so that the second would overtake it if nothing kept order. */
static void several_graphs_and_instances_run_at_once(void)
{
    struct rig rig = rig_open();
    struct trip trips[3];
    CUstream streams[6];
    for (size_t i = 0; i < COUNT_OF(trips); i++) {
        trips[i] = trip_make(WRAPPING_BYTES);
        trip_capture(&trips[i], rig, (enum form)i);
    }
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        streams[i] = gpu_stream();
    for (uint64_t seed = 4; seed < test_scale(50, 10, 6); seed++) {
        for (size_t i = 0; i < COUNT_OF(trips); i++)
            buffer_fill(&trips[i].up, seed + i);
        gpu_linger(streams[seed % COUNT_OF(streams)]);
        for (size_t i = 0; i < 2 * COUNT_OF(streams); i++)
            CU(cuGraphLaunch, trips[i % 3].instances[i / 3 % 2], streams[i % COUNT_OF(streams)]);
        gpu_synchronize();
        for (size_t i = 0; i < COUNT_OF(trips); i++)
            CHECK_BUFFER(&trips[i].down, seed + i);
    }
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        CU(cuStreamDestroy, streams[i]);
    for (size_t i = 0; i < COUNT_OF(trips); i++) {
        trip_destroy_graph(&trips[i]);
        trip_free(&trips[i]);
    }
    rig_close(rig);
}

static void the_branches_of_one_capture_copy_side_by_side(void)
{
    struct rig rig = rig_open();
    struct rig branch = rig_with(rig.engine);
    struct trip trips[] = {trip_make(WRAPPING_BYTES), trip_make(WRAPPING_BYTES)};
    CUevent event;
    CU(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    CU(cuStreamBeginCapture, rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CU(cuEventRecord, event, rig.stream);
    CU(cuStreamWaitEvent, branch.stream, event, 0);
    for (size_t i = 0; i < 2; i++)
        copy_as(SPAN, i ? branch : rig, trips[i].device.data, trips[i].up.data, WRAPPING_BYTES);
    for (size_t i = 0; i < 2; i++)
        copy_as(SPAN, i ? branch : rig, trips[i].down.data, trips[i].device.data, WRAPPING_BYTES);
    CU(cuEventRecord, event, branch.stream);
    CU(cuStreamWaitEvent, rig.stream, event, 0);
    CU(cuStreamEndCapture, rig.stream, &trips->graph);
    for (size_t i = 0; i < 2; i++)
        CU(cuGraphInstantiateWithFlags, &trips->instances[i], trips->graph, 0);
    for (uint64_t seed = 4; seed < 8; seed++) {
        buffer_fill(&trips[1].up, seed + 10);
        trip_check(trips, rig.stream, seed);
        CHECK_BUFFER(&trips[1].down, seed + 10);
    }
    trip_destroy_graph(trips);
    trip_free(&trips[0]);
    trip_free(&trips[1]);
    CU(cuEventDestroy, event);
    CU(cuStreamDestroy, branch.stream);
    rig_close(rig);
}

static size_t staging_bytes(gfy_engine *engine)
{
    const gfy_gpu_info *info;
    CHECK_OK(gfy_describe_gpu(engine, 0, &info));
    return info->staging_bytes;
}

static void a_destroyed_graphs_ring_serves_the_next(void)
{
    struct rig rig = rig_open();
    struct trip trip = trip_make(100 * KIB);
    size_t pinned[] = {staging_bytes(rig.engine), 0};
    for (uint64_t seed = 4; seed < 30; seed++) {
        trip_capture(&trip, rig, SPAN);
        trip_check(&trip, rig.stream, seed);
        trip_destroy_graph(&trip);
        await_end_of_graphs(rig.engine);
        pinned[1] = pinned[1] ? pinned[1] : staging_bytes(rig.engine);
        CHECK(pinned[1] > pinned[0] && staging_bytes(rig.engine) == pinned[1]);
    }
    trip_free(&trip);
    rig_close(rig);
}

static void past_the_cap_a_copy_is_refused_with_the_capture_intact(void)
{
    struct rig rig = rig_with(engine_open_with(MIB, 0));
    struct trip trip = trip_make(100 * KIB);
    struct buffer pinned = buffer_filled(BUFFER_PINNED, 100 * KIB, 4);
    CUgraph graphs[40];
    size_t count = 0;
    gfy_piece pieces[] = {{trip.device.data, pinned.data, 8},
                          {trip.device.data + 8, trip.up.data, 90 * KIB}};
    for (gfy_status status = GFY_OK; status == GFY_OK; count++) {
        CHECK(count < COUNT_OF(graphs));
        CU(cuStreamBeginCapture, rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
        status = gfy_copy_batch(rig.engine, pieces, COUNT_OF(pieces), rig.stream);
        if (status != GFY_OK)
            CHECK_ERROR(status, GFY_ERROR_UNSUPPORTED, "Destroy other graphs");
        CHECK_OK(gfy_copy(rig.engine, pinned.data, trip.device.data, pinned.bytes, rig.stream));
        CU(cuStreamEndCapture, rig.stream, &graphs[count]);
    }
    CHECK_AT_LEAST(count, 4);
    CHECK_AT_MOST(staging_bytes(rig.engine), MIB);
    CU(cuGraphInstantiateWithFlags, trip.instances, graphs[count - 1], 0);
    CU(cuGraphLaunch, trip.instances[0], rig.stream);
    rig_wait(rig);
    CHECK_BUFFER(&pinned, 2);
    CU(cuGraphExecDestroy, trip.instances[0]);
    while (count)
        CU(cuGraphDestroy, graphs[--count]);
    buffer_free(&pinned);
    trip_free(&trip);
    rig_close(rig);
}

static void a_graph_outlives_its_engine_and_a_later_close_frees_the_rest(void)
{
    struct trip trip = trip_make(WRAPPING_BYTES);
    size_t before = test_on_real_gpu() ? 0 : gpu_counts().pinned_bytes;
    struct rig rig = rig_open();
    trip_capture(&trip, rig, BATCH);
    CU(cuGraphLaunch, trip.instances[0], rig.stream);
    CHECK_OK(gfy_close(rig.engine));
    CU(cuStreamSynchronize, rig.stream);
    if (!test_on_real_gpu())
        CHECK_AT_MOST(gpu_counts().pinned_bytes - before, ENGINE_STAGING_BYTES / 4);
    CHECK_OK(gfy_close(engine_open()));
    for (uint64_t seed = 4; seed < 7; seed++)
        trip_check(&trip, rig.stream, seed);
    trip_destroy_graph(&trip);
    AWAIT(gfy_close(engine_open()) == GFY_OK &&
          (test_on_real_gpu() || gpu_counts().pinned_bytes == before));
    CU(cuStreamDestroy, rig.stream);
    trip_free(&trip);
}

static void between_launches_no_worker_looks_at_a_graph(void)
{
    struct rig rig = rig_open();
    struct trip trip = trip_make(100 * KIB);
    trip_capture(&trip, rig, SPAN);
    for (uint64_t seed = 4; seed < 6; seed++) {
        trip_check(&trip, rig.stream, seed);
        os_clock_sleep_ns(50 * OS_MILLISECOND);
        uint64_t cpu_ns = os_clock_cpu_ns();
        os_clock_sleep_ns(200 * OS_MILLISECOND);
        /* One polling worker takes several times this. */
        CHECK_AT_MOST(os_clock_cpu_ns() - cpu_ns, OS_MILLISECOND);
    }
    trip_destroy_graph(&trip);
    trip_free(&trip);
    rig_close(rig);
}

static void a_reset_ends_graphs_and_frees_their_rings(void)
{
    struct rig rig = rig_open();
    struct trip trip = trip_make(100 * KIB);
    trip_capture(&trip, rig, SPAN);
    trip_check(&trip, rig.stream, 4);
    size_t first_bytes = staging_bytes(rig.engine);
    CUcontext context;
    CU(cuDevicePrimaryCtxReset, 0);
    CU(cuDevicePrimaryCtxRetain, &context, 0);
    CU(cuCtxSetCurrent, context);
    CHECK(staging_bytes(rig.engine) < first_bytes);
    CHECK_EQUAL(rig.engine->contexts.gpus[0].cap.used, staging_bytes(rig.engine));
    CHECK_OK(gfy_close(rig.engine));
}

static void fault_within_a_launch(struct rig rig)
{
    static struct trip trip;
    trip = trip_make(100);
    CU(cuStreamBeginCapture, rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    copy_as(SPAN, rig, trip.device.data, trip.up.data, 100);
    gpu_fault(rig.stream);
    copy_as(SPAN, rig, trip.down.data, trip.device.data, 100);
    CU(cuStreamEndCapture, rig.stream, &trip.graph);
    CU(cuGraphInstantiateWithFlags, trip.instances, trip.graph, 0);
    CU(cuGraphLaunch, trip.instances[0], rig.stream);
}

static void a_wait_that_reports_a_fault_takes_back_a_graphs_buffers(void)
{
    struct rig rig = rig_open();
    fault_within_a_launch(rig);
    CHECK_STATUS(gfy_wait(rig.engine, rig.stream), GFY_ERROR_GPU_FAULT);
    CHECK(rig.engine->contexts.home->graph_lanes->abandoned);
}

static void closing_reports_a_fault_in_a_launch(void)
{
    struct rig rig = rig_open();
    fault_within_a_launch(rig);
    CHECK(gpu_driver()->cuStreamSynchronize(rig.stream) != CUDA_SUCCESS);
    CHECK_STATUS(gfy_close(rig.engine), GFY_ERROR_GPU_FAULT);
}

static _Atomic bool may_return;

static void hold_host_functions(void *started)
{
    *(_Atomic bool *)started = true;
    while (!may_return)
        os_clock_sleep_ns(OS_MILLISECOND);
}

static void a_launch_is_found_even_if_its_host_function_is_held_up(void)
{
    struct rig rig = rig_open();
    struct trip trip = trip_make(100);
    static _Atomic bool started;
    trip_capture(&trip, rig, SPAN);
    CU(cuLaunchHostFunc, gpu_stream(), hold_host_functions, (void *)&started);
    AWAIT(started);
    CU(cuGraphLaunch, trip.instances[0], rig.stream);
    AWAIT(rig.engine->contexts.home->graph_lanes->runs.runs_retired == 1);
    may_return = true;
    rig_wait(rig);
    CHECK_BUFFER(&trip.down, 1);
    trip_destroy_graph(&trip);
    trip_free(&trip);
    rig_close(rig);
}

static void graphs_replay_on_one_connection(void)
{
    several_graphs_and_instances_run_at_once();
    the_branches_of_one_capture_copy_side_by_side();
}

const struct test_case replay_cases[] = {
    TEST(spans_boxes_and_batches_replay_with_fresh_bytes_on_any_stream),
    TEST(launches_back_to_back_each_see_the_bytes_of_the_one_before),
    TEST(several_graphs_and_instances_run_at_once),
    TEST(the_branches_of_one_capture_copy_side_by_side),
    TEST_WITH(a_destroyed_graphs_ring_serves_the_next, .once = true),
    TEST_WITH(past_the_cap_a_copy_is_refused_with_the_capture_intact, .once = true),
    TEST_WITH(a_graph_outlives_its_engine_and_a_later_close_frees_the_rest, .isolated = true),
    TEST_WITH(between_launches_no_worker_looks_at_a_graph, .emulated_only = true, .isolated = true,
              .posix_only = true),
    TEST_WITH(a_reset_ends_graphs_and_frees_their_rings, .isolated = true),
    TEST_WITH(a_wait_that_reports_a_fault_takes_back_a_graphs_buffers, .isolated = true),
    TEST_WITH(closing_reports_a_fault_in_a_launch, .isolated = true),
    TEST_WITH(a_launch_is_found_even_if_its_host_function_is_held_up, .isolated = true,
              .emulated_only = true, .needs_waits = true),
    TEST_WITH(graphs_replay_on_one_connection, .real_only = true,
              .environment = "CUDA_DEVICE_MAX_CONNECTIONS=1"),
    TEST_END,
};
