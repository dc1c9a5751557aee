/* Frames out of GPU memory, and into it.
 *
 * No UCX that knows CUDA runs on the emulated GPU. So a stand-in round the real plug-in plays one:
 * it takes each payload into host memory, and copies it on with the driver, as UCX's cuda_copy
 * does. */
#include "serve/rig.h"

#include "capture/serve/ucx.h"

#include <stdlib.h>

#define SLOTS 4

static struct {
    bool wanted, loses_writes, refuses_memory;
    const struct ucx_plugin *real;
    struct ucx_plugin plugin;
    struct ucx_handler handler;
    struct ucx_description description;
    struct bounce {
        struct ucx_transfer host;
        struct ucx_transfer *gpu;
        char bytes[LARGE];
    } bounces[SLOTS];
} stand_in;

static struct ucx_transfer *on_arrived(void *context, const void *header, size_t header_bytes,
                                       size_t bytes, bool rendezvous)
{
    struct ucx_transfer *gpu =
        stand_in.handler.arrived(context, header, header_bytes, bytes, rendezvous);
    if (!gpu || gpu->memory)
        return gpu;
    struct bounce *bounce = stand_in.bounces;
    while (bounce->gpu)
        bounce++;
    CHECK(rendezvous && bounce < stand_in.bounces + SLOTS);
    bounce->gpu = gpu;
    bounce->host = (struct ucx_transfer){.address = bounce->bytes, .bytes = bytes};
    return &bounce->host;
}

static gfy_status open_link(const struct ucx_settings *settings, struct ucx_link **link)
{
    struct ucx_settings own = *settings;
    stand_in.handler = settings->handler;
    own.handler.arrived = on_arrived;
    return stand_in.real->open(&own, link);
}

static const struct ucx_description *describe(struct ucx_link *link)
{
    stand_in.description = *stand_in.real->describe(link);
    stand_in.description.knows_cuda = stand_in.description.over_rdma = true;
    return &stand_in.description;
}

static gfy_status map_memory(struct ucx_link *link, void *address, size_t bytes, bool on_gpu,
                             struct ucx_memory **memory)
{
    if (!on_gpu)
        return stand_in.real->map(link, address, bytes, false, memory);
    return stand_in.refuses_memory ? GFY_ERROR_IO : GFY_OK;
}

static gfy_status progress(struct ucx_link *link, bool *worked)
{
    gfy_status status = stand_in.real->progress(link, worked);
    describe(link);
    for (struct bounce *bounce = stand_in.bounces; bounce < stand_in.bounces + SLOTS; bounce++) {
        if (!bounce->gpu || !bounce->host.done)
            continue;
        if (!stand_in.loses_writes)
            CU(cuMemcpyHtoDAsync, cuda_address(bounce->gpu->address), bounce->bytes,
               bounce->host.bytes, NULL);
        CU(cuStreamSynchronize, NULL);
        bounce->gpu->done = *worked = true;
        bounce->gpu = NULL;
    }
    return status;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
gfy_status __real_ucx_load(const struct ucx_plugin **plugin);
gfy_status __wrap_ucx_load(const struct ucx_plugin **plugin);

gfy_status __wrap_ucx_load(const struct ucx_plugin **plugin)
{
    TRY(__real_ucx_load(plugin));
    if (!stand_in.wanted)
        return GFY_OK;
    stand_in.wanted = false;
    stand_in.real = *plugin;
    stand_in.plugin = **plugin;
    stand_in.plugin.open = open_link;
    stand_in.plugin.describe = describe;
    stand_in.plugin.map = map_memory;
    stand_in.plugin.progress = progress;
    *plugin = &stand_in.plugin;
    return GFY_OK;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void receive_many(size_t bytes, bool with_stand_in, const char *route, const char *reason)
{
    struct rig rig = rig_open(bytes, (gfy_server_options){0});
    stand_in.wanted = with_stand_in;
    gfy_capture *receiver = fixture_open(rig.source, SLOTS, GFY_CAPTURE_EVERY);
    CHECK_STRING(fixture_describe(receiver)->route_name, route);
    CHECK_CONTAINS(fixture_describe(receiver)->reason, reason);
    for (uint64_t id = 0; id < 24; id++) {
        if (id < 20)
            rig_send(&rig, id);
        if (id >= 4)
            fixture_consume(receiver, id - 4);
    }
    rig_close(&rig);
    rig_end(receiver);
}

static void without_rdma_frames_reach_the_gpu_through_pinned_slots(void)
{
    receive_many(LARGE, false, "pinned", "not direct: ");
    receive_many(SMALL, false, "pinned", "UCX");
}

static void a_ucx_that_knows_cuda_writes_into_gpu_memory(void)
{
    receive_many(LARGE, true, "direct", "no better route");
    receive_many(SMALL, true, "direct", "no better route");
    stand_in.refuses_memory = true;
    receive_many(LARGE, true, "pinned", "not direct: ");
    stand_in.refuses_memory = false;
}

static void writes_that_never_reach_the_gpu_are_noticed(void)
{
    struct rig rig = rig_open(LARGE, (gfy_server_options){.pace = GFY_PACE_DROP});
    stand_in.wanted = stand_in.loses_writes = true;
    gfy_capture *receiver = fixture_open(rig.source, SLOTS, GFY_CAPTURE_EVERY);
    rig_send(&rig, 0);
    CHECK_ERROR(fixture_try_next(receiver, FOREVER), GFY_ERROR_UNSUPPORTED, "did not arrive");
    CHECK_OK(gfy_capture_close(receiver));
    rig_close(&rig);
    stand_in.loses_writes = false;
}

static void a_busy_gpu_holds_its_slots_back_from_the_server(void)
{
    struct rig rig = rig_open(LARGE, (gfy_server_options){0});
    gfy_capture *receiver = fixture_open(rig.source, 2, GFY_CAPTURE_EVERY);
    for (uint64_t id = 0; id < 3; id++)
        rig_send(&rig, id);
    struct gate gate = gate_close(place_stream());
    for (uint64_t id = 0; id < 2; id++) {
        const gfy_frame *frame = fixture_next(receiver);
        gpu_check(frame->address, frame->bytes, id, place_stream());
        fixture_release(receiver, frame);
    }
    CHECK_STATUS(fixture_try_next(receiver, 50), GFY_ERROR_TIMEOUT);
    gate_open(gate);
    fixture_consume(receiver, 2);
    rig_close(&rig);
    rig_end(receiver);
}

/* A kernel changes each frame right after it is served, and a recorder shares its way back. */
static void frames_in_gpu_memory_are_served_as_they_were(void)
{
    rig_leave_the_network();
    gfy_capture *feed = fixture_open("fed,bytes=300001,memory=rdma", 0, GFY_CAPTURE_EVERY);
    if (fixture_describe(feed)->route != GFY_CAPTURE_DIRECT)
        test_skip("this GPU has no memory for RDMA");
    struct rig rig = rig_serve(feed, (gfy_server_options){0});
    gfy_capture *receiver = rig_receiver(&rig, 20);
    gfy_recorder *recorder;
    CHECK_OK(gfy_recorder_open(feed, scratch_path("served").text, 0, &recorder));
    for (uint64_t id = 0; id < 20; id++) {
        gfy_commit commit = {sizeof commit, fixture_take(feed), .bytes = LARGE, .sequence = id};
        gpu_fill(commit.buffer, LARGE, id, place_stream());
        CU(cuStreamSynchronize, place_stream());
        CHECK_OK(gfy_feed_commit(feed, &commit));
        const gfy_frame *frame = fixture_next(feed);
        gpu_linger(place_stream());
        CHECK_OK(gfy_serve(rig.server, frame, place_stream()));
        CHECK_OK(gfy_record(recorder, frame, place_stream()));
        gpu_fill(frame->address, LARGE, 99, place_stream());
        fixture_release(feed, frame);
    }
    CHECK_OK(gfy_recorder_close(recorder));
    rig_close(&rig);
    char *recorded = scratch_read("served.raw", &(size_t){0});
    for (uint64_t id = 0; id < 20; id++) {
        CHECK_EQUAL(rig_take(receiver), id);
        CHECK_PATTERN(recorded + id * LARGE, LARGE, id);
    }
    free(recorded);
    rig_end(receiver);
}

const struct test_case gpu_cases[] = {
    TEST(without_rdma_frames_reach_the_gpu_through_pinned_slots),
    TEST_WITH(a_ucx_that_knows_cuda_writes_into_gpu_memory, .emulated_only = true),
    TEST_WITH(writes_that_never_reach_the_gpu_are_noticed, .emulated_only = true),
    TEST(a_busy_gpu_holds_its_slots_back_from_the_server),
    TEST(frames_in_gpu_memory_are_served_as_they_were),
    TEST_END,
};
