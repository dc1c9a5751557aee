/* Machines with several GPUs, whose peer paths work, lie, hang or kill. */
#include "peer/cases.h"

#include <stdlib.h>
#include <string.h>

#define FOUR "gpus=4,peers=0-1+2-3"
#define SLICES test_scale(256, 256, 3)
#define DIRECT GFY_ROUTE_PEER_DIRECT
#define STAGED GFY_ROUTE_PEER_STAGED

static CUcontext gpus[4];

/* The stream is GPU 0's. */
static struct rig open_machine(void)
{
    for (int gpu = gpu_driver()->gpus; gpu-- > 0;)
        gpus[gpu] = gpu_use(gpu);
    return rig_open();
}

static void check_route(struct rig rig, int from, int to, gfy_route expected, const char *words)
{
    gfy_route route = GFY_ROUTE_HOST;
    const char *reason = NULL;
    CHECK_OK(gfy_peer_route(rig.engine, from, to, &route, &reason));
    CHECK_CONTAINS(reason, words);
    CHECK_STRING(gfy_route_name(route), gfy_route_name(expected));
    check_pair(rig, gpus[to], gpus[from], BUFFER_DEVICE, expected);
}

static void enable_access(int from, int to)
{
    CU(cuCtxSetCurrent, gpus[from]);
    CU(cuCtxEnablePeerAccess, gpus[to], 0);
    CU(cuCtxSetCurrent, gpus[0]);
}

struct pitched {
    void *address;
    gfy_pitch pitch;
};

static void hop(struct rig rig, struct pitched dst, struct pitched src, gfy_extent extent)
{
    CHECK_OK(gfy_copy_3d(rig.engine, dst.address, dst.pitch, src.address, src.pitch, extent,
                         rig.stream));
}

/* 672 x 128 x 256 floats go from the host to GPU 0, to GPU 1 and back, and on to GPU 2. */
static void carry_volume(struct rig rig, gfy_route first_hop)
{
    gfy_extent extent = {672 * sizeof(float), 128, SLICES};
    size_t bytes = extent.width_bytes * extent.rows * extent.slices;
    struct buffer host = buffer_filled(BUFFER_PAGEABLE, bytes, 1);
    struct pitched on_host = {host.data, {0}};
    struct pitched on_gpu[3];
    for (size_t gpu = COUNT_OF(on_gpu); gpu-- > 0;) {
        CUdeviceptr address = 0;
        size_t pitch = 0;
        CU(cuCtxSetCurrent, gpus[gpu]);
        CU(cuMemAllocPitch, &address, &pitch, extent.width_bytes, extent.rows * SLICES, 4);
        on_gpu[gpu] = (struct pitched){cuda_pointer(address), {pitch, pitch * extent.rows}};
    }
    hop(rig, on_gpu[0], on_host, extent);
    rig_wait(rig);
    for (size_t gpu = 1; gpu < COUNT_OF(on_gpu); gpu++) {
        gfy_route route = gpu == 1 ? first_hop : STAGED;
        uint64_t before = engine_route_bytes(rig.engine, route);
        buffer_fill(&host, 2);
        hop(rig, on_gpu[gpu], on_gpu[gpu - 1], extent);
        hop(rig, on_host, on_gpu[gpu], extent);
        rig_wait(rig);
        CHECK_BUFFER(&host, 1);
        CHECK_EQUAL(engine_route_bytes(rig.engine, route) - before, bytes);
    }
    for (size_t gpu = 0; gpu < COUNT_OF(on_gpu); gpu++)
        CU(cuMemFree, cuda_address(on_gpu[gpu].address));
    buffer_free(&host);
}

static void check_machine(struct rig rig, gfy_route linked, const char *reason)
{
    carry_volume(rig, linked);
    check_route(rig, 1, 0, linked, reason);
    check_route(rig, 2, 1, STAGED, "");
    check_order(rig, gpus[0], gpus[1]);
    check_guest(rig, gpus[1], gpus[0]);
    rig_close(rig);
}

static void a_volume_goes_directly_between_linked_gpus_and_is_staged_between_others(void)
{
    struct rig rig = open_machine();
    check_route(rig, 1, 2, STAGED, "no peer access");
    check_machine(rig, DIRECT, "passed its test");
    CHECK_AT_LEAST(gpu_counts().peer_bytes, 672 * sizeof(float) * 128 * SLICES);
}

static void a_path_that_loses_bytes_is_found_out(void)
{
    check_machine(open_machine(), STAGED, "did not arrive");
}

static void a_path_that_hangs_is_abandoned_and_frees_and_close_return(void)
{
    check_machine(open_machine(), STAGED, "hung");
}

static void a_pair_that_the_driver_only_claims_is_never_tried(void)
{
    struct rig rig = open_machine();
    check_route(rig, 1, 2, STAGED, "GPUFERRY_PEER");
    check_machine(rig, DIRECT, "passed its test");
}

static void access_that_the_application_enabled_allows_a_far_pair(void)
{
    struct rig rig = open_machine();
    check_route(rig, 0, 1, STAGED, "GPUFERRY_PEER");
    CHECK_EQUAL(gpu_counts().peer_bytes, 0);
    enable_access(0, 1);
    check_machine(rig, DIRECT, "passed its test");
}

static void access_that_the_application_enabled_is_not_trusted_untested(void)
{
    struct rig rig = open_machine();
    enable_access(0, 1);
    enable_access(1, 0);
    check_machine(rig, STAGED, "did not arrive");
}

static void the_application_enables_and_disables_access_as_if_alone(void)
{
    struct rig rig = open_machine();
    check_route(rig, 0, 1, DIRECT, "");
    enable_access(0, 1);
    enable_access(1, 0);
    check_route(rig, 0, 1, DIRECT, "");
    CU(cuCtxDisablePeerAccess, gpus[1]);
    check_route(rig, 0, 1, DIRECT, "");
    check_route(rig, 1, 0, DIRECT, "");
    rig_close(rig);
}

/* Enabling access between contexts does not open these. */
static void pools_and_mapped_ranges_keep_their_own_access_rules(void)
{
    struct rig rig = open_machine();
    enable_access(0, 1);
    enable_access(1, 0);
    for (enum buffer_kind kind = BUFFER_POOL; kind <= BUFFER_MAPPED; kind++) {
        check_pair(rig, gpus[1], gpus[0], kind, DIRECT);
        check_pair(rig, gpus[2], gpus[1], kind, STAGED);
    }
    CUmemoryPool pool = NULL;
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CU(cuDeviceGetDefaultMemPool, &pool, 1);
    CU(cuMemPoolSetAccess, pool, &access, 1);
    check_pair(rig, gpus[1], gpus[0], BUFFER_POOL, DIRECT);
    check_pair(rig, gpus[0], gpus[1], BUFFER_POOL, DIRECT);
    rig_close(rig);
}

static void a_volumes_inner_box_passes_from_any_allocator_with_access_off_and_on(void)
{
    struct rig rig = open_machine();
    for (int enabled = 0; enabled < 2; enabled++) {
        if (enabled) {
            enable_access(0, 1);
            enable_access(1, 0);
        }
        for (enum buffer_kind kind = BUFFER_DEVICE; kind <= BUFFER_MAPPED; kind++) {
            check_inner_box(rig, gpus[1], gpus[0], kind, DIRECT);
            if (!enabled)
                check_inner_box(rig, gpus[2], gpus[1], kind, STAGED);
        }
    }
    rig_close(rig);
}

static void the_stream_may_belong_to_any_gpu(void)
{
    struct rig rig = open_machine();
    for (size_t gpu = 1; gpu < COUNT_OF(gpus); gpu++) {
        CU(cuCtxSetCurrent, gpus[gpu]);
        struct rig other = rig_with(rig.engine);
        check_pair(other, gpus[0], gpus[1], BUFFER_DEVICE, DIRECT);
        check_pair(other, gpus[2], gpus[1], BUFFER_DEVICE, STAGED);
        check_order(other, gpus[1], gpus[0]);
    }
    rig_close(rig);
}

static void a_stalled_stream_holds_up_no_others_use_of_another_gpu(void)
{
    struct rig stalled = open_machine();
    struct rig other = rig_with(stalled.engine);
    struct mirror far = mirror_in(gpus[1], BUFFER_DEVICE, KIB);
    struct mirror hosts[] = {mirror_make(BUFFER_PAGEABLE, KIB), mirror_make(BUFFER_PAGEABLE, KIB)};
    mirror_copy_all(stalled, &far, &hosts[0]);
    rig_wait(stalled);
    struct gate gate = gate_close(stalled.stream);
    mirror_copy_all(stalled, &hosts[0], &far);
    mirror_copy_all(other, &hosts[1], &far);
    rig_wait(other);
    CHECK_MIRROR(&hosts[1]);
    gate_open(gate);
    rig_close(stalled);
    mirror_free(&far);
    mirror_free(&hosts[0]);
    mirror_free(&hosts[1]);
}

static void the_policy_staged_touches_no_pair(void)
{
    uint64_t contexts_made = gpu_emulator()->calls_of("cuCtxCreate");
    struct rig rig = open_machine();
    enable_access(0, 1);
    check_machine(rig, STAGED, "\"staged\"");
    CHECK_EQUAL(gpu_emulator()->calls_of("cuCtxCreate"), contexts_made);
    CHECK_EQUAL(gpu_counts().peer_bytes, 0);
}

static void a_list_allows_its_pairs_alone_and_the_option_overrules_it(void)
{
    struct rig rig = open_machine();
    check_route(rig, 2, 3, DIRECT, "");
    check_route(rig, 0, 1, STAGED, "does not list");
    CHECK_OK(gfy_close(rig.engine));
    gfy_options options = {sizeof options, .staging_bytes = MIB, .peers = "all"};
    CHECK_OK(gfy_open(&options, &rig.engine));
    check_route(rig, 0, 1, DIRECT, "");
    check_route(rig, 0, 2, STAGED, "no peer access");
    rig_close(rig);
}

static void a_list_of_addresses_and_uuids_serves_a_process_that_sees_some_of_its_gpus(void)
{
    struct rig rig = open_machine();
    check_route(rig, 0, 1, DIRECT, "passed");
    check_route(rig, 2, 3, DIRECT, "passed");
    check_route(rig, 1, 2, STAGED, "does not list");
    rig_close(rig);
}

static gfy_route route_of_copy(struct rig rig, struct mirror *dst, struct mirror *src)
{
    uint64_t before = engine_route_bytes(rig.engine, DIRECT);
    mirror_copy_all(rig, dst, src);
    rig_wait(rig);
    CHECK_MIRROR(dst);
    return engine_route_bytes(rig.engine, DIRECT) > before ? DIRECT : STAGED;
}

static void a_pair_that_was_too_full_to_test_is_tested_later(void)
{
    struct rig rig = open_machine();
    struct mirror near = mirror_make(BUFFER_DEVICE, KIB);
    struct mirror far = mirror_in(gpus[1], BUFFER_DEVICE, KIB);
    void *blocks[64];
    size_t count = 0;
    for (size_t bytes = 64 * MIB; bytes >= 64 * KIB; bytes /= 2)
        count += gfy_alloc(rig.engine, GFY_MEMORY_DEVICE, 1, bytes, &blocks[count]) == GFY_OK;
    gfy_route route = DIRECT;
    const char *reason = NULL;
    CHECK_EQUAL(route_of_copy(rig, &far, &near), STAGED);
    CHECK_OK(gfy_peer_route(rig.engine, 0, 1, &route, &reason));
    CHECK_EQUAL(route, STAGED);
    while (count)
        CHECK_OK(gfy_free(rig.engine, blocks[--count]));
    if (test_machine_has("peer-link=pcie"))
        AWAIT(route_of_copy(rig, &far, &near) == DIRECT);
    check_route(rig, 0, 1, DIRECT, "passed");
    CHECK_CONTAINS(reason, "could not be tested yet");
    CHECK_CONTAINS(reason, "OUT_OF_MEMORY");
    mirror_free(&near);
    mirror_free(&far);
    rig_close(rig);
}

static void with_no_second_context_nvlink_is_tested_in_the_applications(void)
{
    struct rig rig = open_machine();
    gfy_route route = STAGED;
    for (int gpu = 0; gpu < 2; gpu++)
        CHECK_OK(gfy_describe_gpu(rig.engine, gpu, &(const gfy_gpu_info *){NULL}));
    struct emulator_counts before = gpu_counts();
    CHECK_OK(gfy_peer_route(rig.engine, 0, 1, &route, NULL));
    CHECK_EQUAL(gpu_counts().device_bytes, before.device_bytes);
    CHECK_EQUAL(gpu_counts().streams, before.streams);
    bool loses = test_machine_has("peer-writes=lost");
    check_route(rig, 0, 1, loses ? STAGED : DIRECT, loses ? "did not arrive" : "passed");
    enable_access(0, 1);
    rig_close(rig);
}

static void with_no_second_context_pcie_stays_untested(void)
{
    struct rig rig = open_machine();
    check_route(rig, 0, 1, STAGED, "could not be tested yet: cuCtxCreate");
    CHECK_EQUAL(gpu_counts().peer_bytes, 0);
    rig_close(rig);
}

static void a_bad_question_about_a_pair_is_refused(void)
{
    struct rig rig = open_machine();
    gfy_route route = DIRECT;
    CHECK_ERROR(gfy_peer_route(rig.engine, 0, 4, &route, NULL), GFY_ERROR_ARGUMENT, "to_gpu");
    CHECK_ERROR(gfy_peer_route(rig.engine, -1, 1, &route, NULL), GFY_ERROR_ARGUMENT, "from_gpu");
    CHECK_ERROR(gfy_peer_route(rig.engine, 1, 1, &route, NULL), GFY_ERROR_ARGUMENT, "both");
    CHECK_ERROR(gfy_peer_route(rig.engine, 0, 1, NULL, NULL), GFY_ERROR_ARGUMENT, "route");
    rig_close(rig);
}

static void only_the_gpus_in_use_are_prepared(void)
{
    gpu_use(2);
    struct emulator_counts before = gpu_counts();
    gfy_engine *engine = engine_open();
    const gfy_gpu_info *info = NULL;
    CHECK_OK(gfy_describe_gpu(engine, 2, &info));
    CHECK_EQUAL(gpu_counts().primary_retains, before.primary_retains);
    CHECK_EQUAL(gpu_counts().pinned_bytes - before.pinned_bytes, info->staging_bytes);
    void *address = NULL;
    CHECK_OK(gfy_alloc(engine, GFY_MEMORY_DEVICE, 3, MIB, &address));
    CHECK_EQUAL(gpu_counts().primary_retains, before.primary_retains + 1);
    CHECK_OK(gfy_close(engine));
    CHECK_EQUAL(gpu_counts().primary_retains, before.primary_retains);
    CHECK_EQUAL(gpu_counts().device_bytes, before.device_bytes);
}

static void a_random_program_over_three_gpus_matches_its_model(void)
{
    struct rig rig = open_machine();
    program_run((struct program_plan){rig.engine, gpus, 3, 3, 30, 150});
    check_guest(rig, gpus[2], gpus[1]);
    rig_close(rig);
}

/* Either the stream's own GPU faults, or the one that works for it. */
static void check_fault_of(size_t gpu)
{
    struct rig rig = open_machine();
    struct mirror far = mirror_in(gpus[1], BUFFER_DEVICE, MIB);
    struct mirror host = mirror_make(BUFFER_PAGEABLE, MIB);
    mirror_copy_all(rig, &far, &host);
    rig_wait(rig);
    struct gate gate = gate_close(rig.stream);
    mirror_copy_all(rig, &host, &far);
    gpu_emulator()->fault(gpus[gpu]);
    CHECK_STATUS(gfy_query(rig.engine, rig.stream), GFY_ERROR_GPU_FAULT);
    gate_open(gate);
    CHECK_STATUS(gfy_wait(rig.engine, rig.stream), GFY_ERROR_GPU_FAULT);
    CHECK_BUFFER_BYTES(&host.buffer, far.model);
    buffer_free(&host.buffer);
    CHECK_OK(gfy_close(rig.engine));
    free(far.model);
    free(host.model);
}

static void a_fault_of_the_streams_gpu_takes_the_buffers_back_from_the_other(void)
{
    check_fault_of(0);
}

static void a_fault_of_the_other_gpu_is_reported_on_the_stream(void)
{
    check_fault_of(1);
}

/* As a process maps memory that another has exported. */
static void a_mapping_may_be_granted_to_the_streams_gpu_alone(void)
{
    struct rig rig = open_machine();
    CU(cuCtxSetCurrent, gpus[1]);
    struct buffer far = buffer_make(BUFFER_MAPPED, 4 * KIB, 0);
    CU(cuCtxSetCurrent, gpus[0]);
    CUmemAccessDesc access[] = {
        {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE},
        {{CU_MEM_LOCATION_TYPE_DEVICE, 1}, CU_MEM_ACCESS_FLAGS_PROT_NONE}};
    CU(cuMemSetAccess, cuda_address(far.base), far.base_bytes, access, COUNT_OF(access));
    struct buffer host = buffer_filled(BUFFER_PAGEABLE, far.bytes, 1);
    gfy_piece pieces[16];
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        pieces[i] = (gfy_piece){far.data + i * 256, host.data + i * 256, 256};
    CHECK_OK(gfy_copy_batch(rig.engine, pieces, COUNT_OF(pieces), rig.stream));
    rig_wait(rig);
    CHECK_BUFFER(&far, 1);
}

static void a_grant_on_one_mapping_is_not_taken_to_cover_the_next(void)
{
    struct rig rig = open_machine();
    struct mirror near = mirror_make(BUFFER_DEVICE, 4 * KIB);
    struct mirror far = mirror_in(gpus[1], BUFFER_MAPPED, 4 * KIB);
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CU(cuMemSetAccess, cuda_address(far.buffer.base), far.buffer.base_bytes / 2, &access, 1);
    gfy_piece pieces[5];
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        pieces[i] = (gfy_piece){far.buffer.data + i * 800, near.buffer.data + i * 800, 800};
    CHECK_OK(gfy_copy_batch(rig.engine, pieces, COUNT_OF(pieces), rig.stream));
    memcpy(far.model, near.model, COUNT_OF(pieces) * 800);
    rig_wait(rig);
    CHECK_MIRROR(&far);
    mirror_free(&near);
    mirror_free(&far);
    rig_close(rig);
}

static void another_gpus_read_only_mapping_is_refused_as_a_destination(void)
{
    struct rig rig = open_machine();
    CU(cuCtxSetCurrent, gpus[1]);
    struct buffer far = buffer_make(BUFFER_MAPPED, KIB, 0);
    CU(cuCtxSetCurrent, gpus[0]);
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, 1}, CU_MEM_ACCESS_FLAGS_PROT_READ};
    CU(cuMemSetAccess, cuda_address(far.base), far.base_bytes, &access, 1);
    static const char host[KIB];
    CHECK_ERROR(gfy_copy(rig.engine, far.data, host, KIB, rig.stream), GFY_ERROR_ARGUMENT,
                "read-only");
}

const struct test_case machine_cases[] = {
    TEST_WITH(a_volume_goes_directly_between_linked_gpus_and_is_staged_between_others,
              .machine = FOUR),
    TEST_WITH(a_path_that_loses_bytes_is_found_out, .machine = FOUR ",peer-writes=lost"),
    TEST_WITH(a_path_that_hangs_is_abandoned_and_frees_and_close_return,
              .machine = FOUR ",peer-writes=hang"),
    TEST_WITH(a_pair_that_the_driver_only_claims_is_never_tried,
              .machine = FOUR ",peer-claims=all"),
    TEST_WITH(access_that_the_application_enabled_allows_a_far_pair,
              .machine = FOUR ",peer-link=pcie"),
    TEST_WITH(access_that_the_application_enabled_is_not_trusted_untested,
              .machine = FOUR ",peer-writes=lost"),
    TEST_WITH(the_application_enables_and_disables_access_as_if_alone, .machine = FOUR),
    TEST_WITH(pools_and_mapped_ranges_keep_their_own_access_rules, .machine = FOUR),
    TEST_WITH(a_volumes_inner_box_passes_from_any_allocator_with_access_off_and_on,
              .machine = FOUR),
    TEST_WITH(a_mapping_may_be_granted_to_the_streams_gpu_alone, .machine = FOUR),
    TEST_WITH(a_grant_on_one_mapping_is_not_taken_to_cover_the_next, .machine = FOUR),
    TEST_WITH(another_gpus_read_only_mapping_is_refused_as_a_destination, .machine = FOUR),
    TEST_WITH(the_stream_may_belong_to_any_gpu, .machine = FOUR),
    TEST_WITH(a_stalled_stream_holds_up_no_others_use_of_another_gpu, .needs_waits = true,
              .machine = FOUR ",channels=64"),
    TEST_WITH(the_policy_staged_touches_no_pair, .machine = FOUR ",peer-writes=hang",
              .environment = "GPUFERRY_PEER=staged"),
    TEST_WITH(a_list_allows_its_pairs_alone_and_the_option_overrules_it,
              .machine = FOUR ",peer-link=pcie", .environment = "GPUFERRY_PEER=3-2"),
    TEST_WITH(a_list_of_addresses_and_uuids_serves_a_process_that_sees_some_of_its_gpus,
              .machine = "gpus=4,first-gpu=2,peers=all,peer-link=pcie",
              .environment = "GPUFERRY_PEER=eeee:00:00.0-eeee:01:00.0+eeee:02:00.0-eeee:03:00.0+"
                             "GPU-eeeeee04-GPU-eeeeee05+6-7"),
    TEST_WITH(a_pair_that_was_too_full_to_test_is_tested_later, .machine = FOUR ",memory=64MiB"),
    TEST_WITH(a_pair_that_was_too_full_to_test_is_tested_later,
              .machine = FOUR ",memory=64MiB,peer-link=pcie", .environment = "GPUFERRY_PEER=all"),
    TEST_WITH(with_no_second_context_nvlink_is_tested_in_the_applications,
              .machine = FOUR ",contexts=one"),
    TEST_WITH(with_no_second_context_nvlink_is_tested_in_the_applications,
              .machine = FOUR ",contexts=one,peer-writes=lost"),
    TEST_WITH(with_no_second_context_pcie_stays_untested,
              .machine = FOUR ",contexts=one,peer-link=pcie", .environment = "GPUFERRY_PEER=all"),
    TEST_WITH(a_bad_question_about_a_pair_is_refused, .machine = FOUR),
    TEST_WITH(only_the_gpus_in_use_are_prepared, .machine = FOUR),
    TEST_WITH(a_random_program_over_three_gpus_matches_its_model, .machine = FOUR),
    TEST_WITH(a_random_program_over_three_gpus_matches_its_model,
              .machine = FOUR ",stream-waits=no,kernels=no,host-address=different"),
    TEST_WITH(a_fault_of_the_streams_gpu_takes_the_buffers_back_from_the_other, .machine = FOUR),
    TEST_WITH(a_fault_of_the_other_gpu_is_reported_on_the_stream, .machine = FOUR),
    TEST_END,
};
