/* Two contexts on one GPU, which run the staged route between GPUs on real hardware too. */
#include "peer/cases.h"

/* The primary context, which is left current, and another. They last, being slow to make. */
static const CUcontext *two_contexts(void)
{
    static CUcontext contexts[2];
    if (!contexts[1]) {
        CU(cuCtxCreate, &contexts[1], 0, 0);
        gpu_prepare();
    }
    contexts[0] = gpu_use(0);
    return contexts;
}

static void every_shape_is_staged_between_two_contexts(void)
{
    const CUcontext *contexts = two_contexts();
    struct rig rig = rig_open();
    check_pair(rig, contexts[1], contexts[0], BUFFER_DEVICE, GFY_ROUTE_PEER_STAGED);
    check_pair(rig, contexts[0], contexts[1], BUFFER_DEVICE, GFY_ROUTE_PEER_STAGED);
    rig_close(rig);
}

static void a_stream_serves_the_memory_of_another_context(void)
{
    const CUcontext *contexts = two_contexts();
    struct rig rig = rig_open();
    check_guest(rig, contexts[1], contexts[1]);
    rig_close(rig);
}

static void an_array_is_fed_from_another_contexts_memory(void)
{
    const CUcontext *contexts = two_contexts();
    struct rig rig = rig_open();
    check_guest(rig, contexts[0], contexts[1]);
    rig_close(rig);
}

static void a_copy_between_contexts_is_ordered_in_its_stream_and_does_not_wait(void)
{
    const CUcontext *contexts = two_contexts();
    struct rig rig = rig_open();
    check_order(rig, contexts[0], contexts[1]);
    check_order(rig, contexts[1], contexts[0]);
    rig_close(rig);
}

static void a_large_copy_between_contexts_is_exact(void)
{
    const CUcontext *contexts = two_contexts();
    size_t bytes = test_scale(150, 10, 2) * MIB + 1;
    struct rig rig = rig_with(engine_open_with(0, 0));
    struct mirror src = mirror_in(contexts[0], BUFFER_DEVICE, bytes);
    struct mirror dst = mirror_in(contexts[1], BUFFER_DEVICE, bytes);
    mirror_copy_all(rig, &dst, &src);
    rig_wait(rig);
    CHECK_MIRROR(&dst);
    mirror_free(&src);
    mirror_free(&dst);
    rig_close(rig);
}

/* Such a batch passes the host in rounds of 128 MiB, and here a piece straddles two. */
static void a_large_batch_between_contexts_is_exact(void)
{
    const CUcontext *contexts = two_contexts();
    gfy_piece pieces[19];
    size_t each = test_scale(7 * MIB, 7 * MIB, 64 * KIB);
    struct rig rig = rig_with(engine_open_with(0, 0));
    struct buffer dst = buffer_make(BUFFER_DEVICE, COUNT_OF(pieces) * each, 0);
    CU(cuCtxSetCurrent, contexts[1]);
    struct buffer src = buffer_filled(BUFFER_DEVICE, each, 1);
    CU(cuCtxSetCurrent, contexts[0]);
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        pieces[i] = (gfy_piece){dst.data + i * each, src.data, each};
    CHECK_OK(gfy_copy_batch(rig.engine, pieces, COUNT_OF(pieces), rig.stream));
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        gpu_check(pieces[i].dst, each, 1, rig.stream);
    rig_wait(rig);
    CHECK_EQUAL(gpu_mismatches(), 0);
    buffer_free(&dst);
    CU(cuCtxSetCurrent, contexts[1]);
    buffer_free(&src);
    CU(cuCtxSetCurrent, contexts[0]);
    rig_close(rig);
}

static void a_volumes_inner_box_is_staged_between_contexts(void)
{
    const CUcontext *contexts = two_contexts();
    struct rig rig = rig_with(engine_open_with(0, 0));
    check_inner_box(rig, contexts[1], contexts[0], BUFFER_DEVICE, GFY_ROUTE_PEER_STAGED);
    rig_close(rig);
}

static void a_random_program_over_two_contexts_matches_its_model(void)
{
    const CUcontext *contexts = two_contexts();
    gfy_engine *engine = engine_open();
    program_run((struct program_plan){engine, contexts, 2, 3, 12, 100});
    CHECK_OK(gfy_close(engine));
}

static void a_copy_between_contexts_is_refused_with_a_capture_intact(void)
{
    const CUcontext *contexts = two_contexts();
    struct rig rig = rig_open();
    struct mirror here = mirror_in(contexts[0], BUFFER_DEVICE, KIB);
    struct mirror there = mirror_in(contexts[1], BUFFER_DEVICE, KIB);
    uint8_t *far = there.buffer.data;
    CUgraph graph = NULL;
    CU(cuStreamBeginCapture, rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CHECK_ERROR(gfy_copy(rig.engine, far, here.buffer.data, KIB, rig.stream), GFY_ERROR_UNSUPPORTED,
                "capturing");
    CHECK_ERROR(gfy_copy(rig.engine, far, far + 8, 8, rig.stream), GFY_ERROR_UNSUPPORTED,
                "capturing");
    CU(cuStreamEndCapture, rig.stream, &graph);
    CU(cuGraphDestroy, graph);
    CHECK_MIRROR(&there);
    mirror_free(&here);
    mirror_free(&there);
    rig_close(rig);
}

static void two_contexts_together_keep_within_their_gpus_cap(void)
{
    const CUcontext *contexts = two_contexts();
    gfy_engine *engine = engine_open();
    size_t staging_bytes = 0;
    for (size_t i = 2; i-- > 0;) {
        const gfy_gpu_info *info = NULL;
        CU(cuCtxSetCurrent, contexts[i]);
        CHECK_OK(gfy_describe_gpu(engine, 0, &info));
        staging_bytes += info->staging_bytes;
    }
    CHECK_AT_MOST(staging_bytes, ENGINE_STAGING_BYTES);
    CHECK_OK(gfy_close(engine));
}

/* A real GPU may fail the other context as well, which gfy_close then reports. */
static void a_fault_with_a_copy_queued_in_another_context_hangs_nothing(void)
{
    const CUcontext *contexts = two_contexts();
    static struct mirror far, host; /* cannot be freed after the fault */
    struct rig rig = rig_open();
    far = mirror_in(contexts[1], BUFFER_DEVICE, MIB);
    host = mirror_make(BUFFER_PAGEABLE, MIB);
    mirror_copy_all(rig, &far, &host);
    struct gate gate = gate_close(rig.stream);
    gpu_fault(rig.stream);
    mirror_copy_all(rig, &host, &far);
    gate_open(gate);
    CHECK_STATUS(gfy_wait(rig.engine, rig.stream), GFY_ERROR_GPU_FAULT);
    buffer_free(&host.buffer);
    gfy_status status = gfy_close(rig.engine);
    CHECK(status == GFY_OK || status == GFY_ERROR_GPU_FAULT);
}

const struct test_case context_cases[] = {
    TEST(every_shape_is_staged_between_two_contexts),
    TEST(a_stream_serves_the_memory_of_another_context),
    TEST(an_array_is_fed_from_another_contexts_memory),
    TEST(a_copy_between_contexts_is_ordered_in_its_stream_and_does_not_wait),
    TEST(a_large_copy_between_contexts_is_exact),
    TEST(a_large_batch_between_contexts_is_exact),
    TEST(a_volumes_inner_box_is_staged_between_contexts),
    TEST(a_random_program_over_two_contexts_matches_its_model),
    TEST(a_copy_between_contexts_is_refused_with_a_capture_intact),
    TEST(two_contexts_together_keep_within_their_gpus_cap),
    TEST_WITH(a_fault_with_a_copy_queued_in_another_context_hangs_nothing, .isolated = true),
    TEST_END,
};
