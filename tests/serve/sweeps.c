/* Serving and receiving, with each driver call and each allocation failing in turn. */
#include "serve/rig.h"

#include "capture/serve/server.h"
#include "support/sweep/sweep.h"

#include <stdio.h>
#include <stdlib.h>

#define PATIENT_MS 60000

struct plan {
    const char *name;
    bool from_gpu;
    bool copies; /* as when a stopped receiver holds half of the slots */
    bool to_gpu;
    bool direct; /* UCX seems to know CUDA, though no frame could pass. */
};

static const struct ucx_plugin *real;
static struct ucx_plugin fallible;
static const struct plan *current;

/* The sweep cannot reach the plug-in's allocations, so one of ours stands for them. */
static gfy_status allocate(void)
{
    void *volatile block = malloc(1);
    gfy_status status = block ? GFY_OK : GFY_ERROR_NO_MEMORY;
    free(block);
    return status;
}

static gfy_status open_link(const struct ucx_settings *settings, struct ucx_link **link)
{
    TRY(allocate());
    TRY(real->open(settings, link));
    struct ucx_description *description = (struct ucx_description *)real->describe(*link);
    description->knows_cuda = description->over_rdma = current->direct;
    return allocate();
}

static gfy_status map_memory(struct ucx_link *link, void *address, size_t bytes, bool on_gpu,
                             struct ucx_memory **memory)
{
    TRY(allocate());
    return on_gpu ? GFY_OK : real->map(link, address, bytes, false, memory);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
gfy_status __real_ucx_load(const struct ucx_plugin **plugin);
gfy_status __wrap_ucx_load(const struct ucx_plugin **plugin);

gfy_status __wrap_ucx_load(const struct ucx_plugin **plugin)
{
    TRY(__real_ucx_load(plugin));
    if (!real) {
        fallible = *(real = *plugin);
        fallible.open = open_link;
        fallible.map = map_memory;
    }
    *plugin = &fallible;
    return GFY_OK;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static gfy_status open_on(gfy_engine *engine, const char *source, size_t slots,
                          gfy_capture **capture)
{
    gfy_capture_options options = {.size = sizeof options, .slots = slots};
    return engine ? gfy_capture_open(engine, source, &options, capture)
                  : gfy_capture_open_host(source, &options, capture);
}

static const gfy_frame *make_frame(gfy_capture *feed, uint64_t id)
{
    if (!current->from_gpu) {
        fixture_feed(feed, id);
        return fixture_next(feed);
    }
    gfy_commit commit = {sizeof commit, fixture_take(feed), .bytes = LARGE, .sequence = id};
    gpu_fill(commit.buffer, LARGE, id, place_stream());
    CU(cuStreamSynchronize, place_stream());
    CHECK_OK(gfy_feed_commit(feed, &commit));
    return fixture_next(feed);
}

static gfy_status send_frame(const struct rig *rig, const gfy_frame *frame)
{
    TRY(gfy_serve(rig->server, frame, place_stream()));
    gfy_status status = gfy_server_flush(rig->server, PATIENT_MS);
    CHECK(status != GFY_ERROR_TIMEOUT);
    return status;
}

/* A frame that the server counts as sent is whole. */
static void pass_a_frame(const struct rig *rig, gfy_capture *receiver)
{
    const gfy_frame *frame = make_frame(rig->feed, 7);
    if (!SWEPT(send_frame(rig, frame)))
        CHECK_OK(send_frame(rig, frame));
    fixture_release(rig->feed, frame);
    if (rig_count(rig).sent &&
        SWEPT(gfy_capture_next(receiver, &frame, PATIENT_MS, place_stream()))) {
        if (current->to_gpu)
            place_check(frame, 7);
        else
            CHECK_PATTERN(frame->address, LARGE, 7);
        fixture_release(receiver, frame);
    }
}

static void serve_and_receive(void *argument)
{
    current = argument;
    gfy_engine *engine = engine_open_with(MIB, 1);
    gfy_engine *destination = current->to_gpu ? engine : NULL;
    gfy_server_options options = {sizeof options, .pace = GFY_PACE_DROP, .silence_ms = PATIENT_MS};
    struct rig rig = {0};
    gfy_capture *receiver;
    const char *address;
    snprintf(rig.source, sizeof rig.source, "fed,bytes=%d%s", LARGE,
             current->from_gpu ? ",memory=rdma" : "");
    CHECK_OK(open_on(current->from_gpu ? engine : NULL, rig.source, 2, &rig.feed));
    if (!SWEPT(gfy_server_open(rig.feed, ":0", &options, &rig.server)))
        CHECK_OK(gfy_server_open(rig.feed, ":0", &options, &rig.server));
    CHECK_OK(gfy_server_address(rig.server, &address));
    snprintf(rig.source, sizeof rig.source, "ucx:%s", address);
    /* The server's threads meet the failure too. */
    if (!SWEPT(open_on(destination, rig.source, 2, &receiver))) {
        AWAIT(!rig_count(&rig).receivers);
        CHECK_OK(open_on(destination, rig.source, 2, &receiver));
    }
    os_mutex_lock(&rig.server->lock);
    rig.server->slots_in_windows = current->copies;
    os_mutex_unlock(&rig.server->lock);
    if (!current->direct)
        pass_a_frame(&rig, receiver);
    gfy_server_counts counts = rig_close(&rig);
    AWAIT(fixture_count(receiver).lost == counts.lost);
    SWEPT(gfy_capture_close(receiver));
    CHECK_OK(gfy_close(engine));
}

static void sweep_each_route(enum sweep_kind kind)
{
    static struct plan plans[] = {{"from GPU memory", .from_gpu = true},
                                  {"from copies to pinned slots", .copies = true, .to_gpu = true},
                                  {"to GPU memory", .to_gpu = true, .direct = true}};
    rig_leave_the_network();
    place_engine();
    for (size_t i = 0; i < COUNT_OF(plans); i++)
        CHECK_AT_LEAST(sweep(kind, plans[i].name, serve_and_receive, &plans[i]), 1);
}

static void any_driver_call_may_fail(void)
{
    sweep_each_route(SWEEP_DRIVER_CALLS);
}

static void any_allocation_may_fail(void)
{
    sweep_each_route(SWEEP_ALLOCATIONS);
}

/* UCX starts some hundred times, and does so sooner without shared memory. */
static const struct test_case cases[] = {
    TEST_WITH(any_driver_call_may_fail, .emulated_only = true, .environment = "UCX_TLS=tcp",
              .timeout_s = 300),
    TEST_WITH(any_allocation_may_fail, .emulated_only = true, .environment = "UCX_TLS=tcp",
              .timeout_s = 300),
    TEST_END,
};
TEST_MAIN(cases)
