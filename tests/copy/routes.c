/* Each route is taken where it should be, as the counters show, and within its bounds. */
#include "copy/cases.h"
#include "os/cpus.h"

/* Then there are no overflow streams, and the pump is reached sooner. */
#define ONE_CONNECTION "CUDA_DEVICE_MAX_CONNECTIONS=1"
#define ROUTES (GFY_ROUTE_PEER_STAGED + 1)

static void check_route(gfy_route expected, enum buffer_kind to, enum buffer_kind from,
                        size_t bytes, bool gated)
{
    struct rig rig = rig_open();
    struct mirror dst = mirror_make(to, bytes);
    struct mirror src = mirror_make(from, bytes);
    struct gate gate = gated ? gate_close(rig.stream) : gate_make();
    mirror_copy_all(rig, &dst, &src);
    gate_open(gate);
    rig_wait(rig);
    CHECK_MIRROR(&dst);
    for (gfy_route route = 0; route < ROUTES; route++)
        if (engine_route_bytes(rig.engine, route) != (route == expected ? bytes : 0))
            FAIL("the route \"%s\" has the wrong count", gfy_route_name(route));
    mirror_free(&dst);
    mirror_free(&src);
    rig_close(rig);
}

static void check_both_ways(gfy_route expected, enum buffer_kind host, size_t bytes, bool gated)
{
    check_route(expected, BUFFER_DEVICE, host, bytes, gated);
    check_route(expected, host, BUFFER_DEVICE, bytes, gated);
}

static void check_description(gfy_engine *engine, gfy_route route, const char *reason)
{
    const gfy_gpu_info *info = NULL;
    CHECK_OK(gfy_describe_gpu(engine, 0, &info));
    CHECK_STRING(gfy_route_name(info->route), gfy_route_name(route));
    CHECK_CONTAINS(info->reason, reason);
    CHECK_EQUAL(info->emulated, !test_on_real_gpu());
}

static void check_default_route(gfy_route route, const char *reason)
{
    gfy_engine *engine = engine_open();
    check_description(engine, route, reason);
    CHECK_OK(gfy_close(engine));
    check_both_ways(route, BUFFER_PAGEABLE, 3 * MIB, false);
    check_both_ways(route == GFY_ROUTE_DIRECT ? GFY_ROUTE_CHAIN : route, BUFFER_PAGEABLE, 100,
                    true);
}

static void pageable_memory_takes_the_chain(void)
{
    check_default_route(GFY_ROUTE_CHAIN, "has stream waits");
}

static void without_stream_waits_host_functions_keep_the_order(void)
{
    check_default_route(GFY_ROUTE_CALLBACK, "no stream waits");
}

static void without_kernels_the_chain_does_it_all(void)
{
    check_default_route(GFY_ROUTE_CHAIN, "would not load");
}

static void under_a_watchdog_no_kernel_polls(void)
{
    check_default_route(GFY_ROUTE_CHAIN, "watchdog");
}

static void a_gpu_that_reaches_pageable_memory_needs_no_staging(void)
{
    check_default_route(GFY_ROUTE_DIRECT, "page tables");
}

/* A download is left out, since it gives the short cut up if the GPU is slow to answer. */
static void a_small_upload_on_an_idle_stream_takes_the_short_cut(void)
{
    check_route(GFY_ROUTE_SHORTCUT, BUFFER_DEVICE, BUFFER_PAGEABLE, 4 * KIB, false);
}

static void memory_that_the_gpu_reaches_is_not_staged(void)
{
    static const enum buffer_kind kinds[] = {BUFFER_PINNED, BUFFER_REGISTERED_TWICE, BUFFER_MANAGED,
                                             BUFFER_MAPPED};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        check_both_ways(GFY_ROUTE_DIRECT, kinds[i], 100 * KIB, true);
}

static void the_workers_copy_between_two_host_ends(void)
{
    check_route(GFY_ROUTE_HOST, BUFFER_PAGEABLE, BUFFER_PAGEABLE, WRAPPING_BYTES, true);
    check_route(GFY_ROUTE_HOST, BUFFER_PINNED, BUFFER_PINNED, WRAPPING_BYTES, true);
}

/* As chains alone, these would overfill the driver's queues, and the calls would wait. */
static void check_calls_behind_a_gate(size_t staging_bytes, size_t bytes, int calls)
{
    struct rig rig = rig_with(engine_open_with(staging_bytes, 0));
    struct buffer host = buffer_filled(BUFFER_PAGEABLE, bytes, 1);
    struct buffer device = buffer_make(BUFFER_DEVICE, bytes, 0);
    struct buffer back = buffer_make(BUFFER_PAGEABLE, bytes, 0);
    for (int upward = 0; upward < 2; upward++) {
        uint64_t pumped = engine_route_bytes(rig.engine, GFY_ROUTE_PUMP);
        buffer_fill(&device, 3);
        buffer_fill(&back, 2);
        struct gate gate = gate_close(rig.stream);
        for (int turn = 0; turn < calls; turn++)
            CHECK_OK(gfy_copy(rig.engine, upward ? device.data : back.data,
                              upward ? host.data : device.data, bytes, rig.stream));
        gate_open(gate);
        CU(cuStreamSynchronize, rig.stream);
        CHECK_BUFFER(upward ? &device : &back, upward ? 1 : 3);
        CHECK_AT_LEAST(engine_route_bytes(rig.engine, GFY_ROUTE_PUMP) - pumped, bytes);
    }
    CHECK_AT_LEAST(engine_route_bytes(rig.engine, GFY_ROUTE_CHAIN), 1);
    buffer_free(&host);
    buffer_free(&device);
    buffer_free(&back);
    rig_close(rig);
}

static void the_pump_takes_what_the_streams_queue_has_no_room_for(void)
{
    check_calls_behind_a_gate(MIB, 12 * MIB + 5, 10);
}

static void calls_for_gibibytes_do_not_wait(void)
{
    check_calls_behind_a_gate(0, GIB + 5, 24);
}

/* No later copy is there to cover up for the one that changes hands. */
static void a_copy_begun_by_the_chain_is_finished_by_the_pump(void)
{
    size_t bytes = 12 * MIB + 5;
    struct mirror host = mirror_make(BUFFER_PAGEABLE, bytes);
    struct mirror device = mirror_make(BUFFER_DEVICE, bytes);
    for (int upward = 0; upward < 2; upward++) {
        struct rig rig = rig_with(engine_open_with(MIB, 3));
        mirror_scramble(&host);
        mirror_copy_all(rig, upward ? &device : &host, upward ? &host : &device);
        rig_wait(rig);
        CHECK_MIRROR(upward ? &device : &host);
        uint64_t chained = engine_route_bytes(rig.engine, GFY_ROUTE_CHAIN);
        CHECK(chained > 0 && chained < bytes);
        CHECK_EQUAL(engine_route_bytes(rig.engine, GFY_ROUTE_PUMP), bytes - chained);
        rig_close(rig);
    }
    mirror_free(&host);
    mirror_free(&device);
}

/* The uploads shift the place where the stream's budget of entries runs out, so that it falls
 * before or within a download. */
static void the_pump_may_take_over_at_any_point_of_a_download(void)
{
    size_t downloads = 220;
    struct mirror host = mirror_make(BUFFER_PAGEABLE, 8 * downloads);
    struct mirror device = mirror_make(BUFFER_DEVICE, 8 * downloads);
    for (size_t uploads = 0; uploads < 5; uploads++) {
        test_note("after %zu uploads", uploads);
        struct rig rig = rig_open();
        mirror_scramble(&host);
        struct gate gate = gate_close(rig.stream);
        for (size_t i = 0; i < uploads; i++)
            mirror_copy(rig, AT(&device, 8 * i), AT(&host, 8 * i), 8);
        for (size_t i = 0; i < downloads; i++)
            mirror_copy(rig, AT(&host, 8 * i), AT(&device, 8 * i), 8);
        gate_open(gate);
        rig_wait(rig);
        CHECK_MIRROR(&host);
        CHECK_AT_LEAST(engine_route_bytes(rig.engine, GFY_ROUTE_PUMP), 1);
        rig_close(rig);
    }
    mirror_free(&host);
    mirror_free(&device);
}

static void check_long_round_trip(struct rig rig)
{
    struct mirror host = mirror_make(BUFFER_PAGEABLE, 6 * MIB);
    struct mirror device = mirror_make(BUFFER_DEVICE, 6 * MIB);
    mirror_copy_all(rig, &device, &host);
    mirror_copy(rig, AT(&host, 1), AT(&device, 0), 6 * MIB - 1);
    rig_wait(rig);
    CHECK_MIRROR(&host);
    mirror_free(&host);
    mirror_free(&device);
}

static void a_call_that_fills_the_queue_still_finishes(void)
{
    struct rig rig = rig_with(engine_open_with(MIB, 1));
    check_long_round_trip(rig);
    CHECK_AT_LEAST(gpu_counts().full_queue_waits, 1);
    rig_close(rig);
}

static void the_option_no_kernels_leaves_the_pump_out(void)
{
    gpu_prepare();
    gfy_options options = GFY_OPTIONS_INIT;
    options.staging_bytes = MIB;
    options.no_kernels = 1;
    gfy_engine *engine = NULL;
    CHECK_OK(gfy_open(&options, &engine));
    struct rig rig = rig_with(engine);
    check_long_round_trip(rig);
    check_description(engine, GFY_ROUTE_CHAIN, "no_kernels");
    CHECK_EQUAL(engine_route_bytes(engine, GFY_ROUTE_PUMP), 0);
    rig_close(rig);
}

static void a_small_pin_budget_shrinks_the_rings_and_says_so(void)
{
    struct rig rig = rig_with(engine_open_with(0, 0));
    void *pinned = NULL;
    check_description(rig.engine, GFY_ROUTE_CHAIN, "short of pinned host memory");
    check_long_round_trip(rig);
    CHECK_ERROR(gfy_alloc(rig.engine, GFY_MEMORY_PINNED, 0, 32 * MIB, &pinned), GFY_ERROR_NO_MEMORY,
                "pinned host memory");
    rig_close(rig);
}

/* On a real GPU it has more bytes than 32 bits can count, so kernels write and check them. */
static void a_copy_may_be_far_larger_than_the_pinned_memory(void)
{
    size_t bytes = test_scale(4096, 40, 2) * MIB + 5;
    struct rig rig = rig_with(engine_open_with(16 * MIB, 0));
    struct buffer host = buffer_make(BUFFER_PAGEABLE, bytes, 0);
    struct buffer device = buffer_make(BUFFER_DEVICE, bytes, 0);
    struct gate gate = gate_close(rig.stream);
    gpu_fill(device.data, bytes, 1, rig.stream);
    CHECK_OK(gfy_copy(rig.engine, host.data, device.data, bytes, rig.stream));
    gpu_fill(device.data, bytes, 2, rig.stream);
    CHECK_OK(gfy_copy(rig.engine, device.data, host.data, bytes, rig.stream));
    gpu_check(device.data, bytes, 1, rig.stream);
    gate_open(gate);
    rig_wait(rig);
    CHECK_EQUAL(gpu_mismatches(), 0);
    buffer_free(&host);
    buffer_free(&device);
    rig_close(rig);
}

static void with_no_pinned_memory_at_all_opening_names_what_is_short(void)
{
    gfy_engine *engine = NULL;
    CHECK_ERROR(gfy_open(NULL, &engine), GFY_ERROR_NO_MEMORY, "pinned host memory");
    CHECK_EQUAL(gpu_counts().pinned_bytes, 0);
}

static void pinned_memory_stays_under_the_cap_and_is_all_given_back(void)
{
    struct mirror host = mirror_make(BUFFER_PAGEABLE, 40 * KIB);
    struct mirror device = mirror_make(BUFFER_DEVICE, 40 * KIB);
    struct emulator_counts before = gpu_counts();
    struct rig rig = rig_open();
    struct emulator_counts opened = gpu_counts();
    for (size_t turn = 0; turn < test_scale(10000, 10000, 500); turn++) {
        struct mirror *dst = turn % 2 ? &host : &device;
        struct mirror *src = turn % 2 ? &device : &host;
        if (turn % 3 == 0)
            mirror_random_span(rig, dst, src);
        else if (turn % 3 == 1)
            mirror_random_box(rig, dst, src);
        else
            mirror_random_batch(rig, (struct batch_plan){dst, src, 1, 1, 20, KIB});
    }
    check_long_round_trip(rig);
    CHECK_MIRROR(&host);
    CHECK_EQUAL(gpu_counts().registrations, opened.registrations);
    CHECK_AT_MOST(gpu_counts().max_pinned_bytes - before.pinned_bytes, ENGINE_STAGING_BYTES);
    rig_close(rig);
    CHECK_EQUAL(gpu_counts().pinned_bytes, before.pinned_bytes);
    mirror_free(&host);
    mirror_free(&device);
}

static void the_defaults_keep_within_the_cap_and_the_cores(void)
{
    gfy_engine *engine = engine_open_with(0, 0);
    const gfy_gpu_info *info = NULL;
    CHECK_OK(gfy_describe_gpu(engine, 0, &info));
    CHECK_AT_MOST(info->staging_bytes, 256 * MIB);
    CHECK_AT_MOST(info->workers, os_cpus_usable(-1));
    CHECK_AT_LEAST(info->workers, 1);
    CHECK_OK(gfy_close(engine));
}

const struct test_case route_cases[] = {
    TEST_WITH(pageable_memory_takes_the_chain, .needs_waits = true, .once = true),
    TEST_WITH(without_stream_waits_host_functions_keep_the_order, .machine = "stream-waits=no"),
    TEST_WITH(without_kernels_the_chain_does_it_all, .needs_waits = true, .machine = "kernels=no"),
    TEST_WITH(under_a_watchdog_no_kernel_polls, .needs_waits = true, .machine = "watchdog=yes"),
    TEST_WITH(a_gpu_that_reaches_pageable_memory_needs_no_staging, .needs_waits = true,
              .machine = "pageable-access=yes"),
    TEST_WITH(a_small_upload_on_an_idle_stream_takes_the_short_cut, .once = true),
    TEST(memory_that_the_gpu_reaches_is_not_staged),
    TEST(the_workers_copy_between_two_host_ends),
    TEST_WITH(the_pump_takes_what_the_streams_queue_has_no_room_for, .needs_waits = true,
              .once = true),
    TEST_WITH(calls_for_gibibytes_do_not_wait, .real_only = true),
    TEST_WITH(a_copy_begun_by_the_chain_is_finished_by_the_pump, .needs_waits = true,
              .environment = ONE_CONNECTION),
    TEST_WITH(the_pump_may_take_over_at_any_point_of_a_download, .needs_waits = true,
              .environment = ONE_CONNECTION),
    TEST_WITH(a_call_that_fills_the_queue_still_finishes, .machine = "queue=8"),
    TEST_WITH(the_option_no_kernels_leaves_the_pump_out, .needs_waits = true, .once = true),
    TEST_WITH(a_small_pin_budget_shrinks_the_rings_and_says_so, .needs_waits = true,
              .machine = "pin-budget=16MiB"),
    TEST_WITH(a_copy_may_be_far_larger_than_the_pinned_memory, .real_only = true),
    TEST_WITH(a_copy_may_be_far_larger_than_the_pinned_memory, .needs_waits = true,
              .machine = "pin-budget=16MiB"),
    TEST_WITH(with_no_pinned_memory_at_all_opening_names_what_is_short,
              .machine = "pin-budget=64KiB"),
    TEST_WITH(pinned_memory_stays_under_the_cap_and_is_all_given_back, .machine = "gpus=1"),
    TEST_WITH(the_defaults_keep_within_the_cap_and_the_cores, .once = true),
    TEST_END,
};
