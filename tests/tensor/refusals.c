/* Bad tensors get an error that names the cause, and nothing is queued. */
#include "tensor/sample.h"

static const struct shape matrix = {2, {16, 32}};

/* The bad pair comes second in a batch, after a good one that must not be copied. */
static void check_refused(struct rig rig, struct sample dst, struct sample src, unsigned flags,
                          const char *words)
{
    struct mirror ends[] = {mirror_make(BUFFER_DEVICE, 2 * KIB),
                            mirror_make(BUFFER_PAGEABLE, 2 * KIB)};
    struct sample good[] = {sample_dense(&ends[0], 0, TYPE(INT, 32), matrix),
                            sample_transposed(&ends[1], TYPE(INT, 32), matrix)};
    gfy_tensor to[] = {tensor_of(&good[0]), tensor_of(&dst)};
    gfy_tensor from[] = {tensor_of(&good[1]), tensor_of(&src)};
    test_note("%s", words);
    CHECK(gfy_copy_tensors(rig.engine, to, from, 2, flags, rig.stream) != GFY_OK);
    CHECK_CONTAINS(gfy_last_error(), "tensor 1: ");
    CHECK_CONTAINS(gfy_last_error(), words);
    rig_wait(rig);
    CHECK_MIRROR(&ends[0]);
    CHECK_MIRROR(dst.mirror);
    mirror_free(&ends[0]);
    mirror_free(&ends[1]);
}

static void a_bad_pair_is_named_and_leaves_nothing_written(void)
{
    struct rig rig = rig_open();
    struct mirror device = mirror_make(BUFFER_DEVICE, 4 * KIB);
    struct mirror host = mirror_make(BUFFER_PAGEABLE, 4 * KIB);
    const struct sample dst = sample_dense(&device, 0, TYPE(FLOAT, 32), matrix);
    const struct sample src = sample_transposed(&host, TYPE(FLOAT, 32), matrix);
    struct sample bad = src;
    bad.shape.extents[1]--;
    check_refused(rig, dst, bad, 0, "shape");
    bad = src;
    bad.type = TYPE(INT, 32);
    check_refused(rig, dst, bad, 0, "GFY_CONVERT");
    bad.type = TYPE(OPAQUE, 32);
    check_refused(rig, dst, bad, GFY_CONVERT, "conver");
    bad = dst;
    bad.strides[0] = 64;
    check_refused(rig, bad, src, 0, "itself");
    check_refused(rig, dst, sample_transposed(&device, TYPE(FLOAT, 32), matrix), 0, "overlap");
    bad.strides[0] = INT64_MAX / 4;
    check_refused(rig, bad, src, 0, "overflow");
    bad.strides[0] = 64 * KIB;
    check_refused(rig, bad, src, 0, "past the end of its allocation");
    bad.strides[0] = -(int64_t)(64 * KIB);
    check_refused(rig, bad, src, 0, "allocation");
    mirror_free(&device);
    mirror_free(&host);
    rig_close(rig);
}

static void null_is_refused_unless_there_are_no_elements(void)
{
    struct rig rig = rig_open();
    int16_t values[4];
    gfy_tensor good = {values, TYPE(INT, 16), 1, (int64_t[]){4}, NULL, 0};
    gfy_tensor null = {NULL, TYPE(INT, 8), 1, good.shape, NULL, 0};
    CHECK_ERROR(gfy_copy_tensor(rig.engine, NULL, &good, 0, rig.stream), GFY_ERROR_ARGUMENT,
                "dst is NULL");
    CHECK_ERROR(gfy_copy_tensors(rig.engine, &good, NULL, 1, 0, rig.stream), GFY_ERROR_ARGUMENT,
                "srcs is NULL");
    CHECK_ERROR(gfy_copy_tensor(rig.engine, &good, &null, GFY_CONVERT, rig.stream),
                GFY_ERROR_ARGUMENT, "src is NULL");
    CHECK_ERROR(gfy_copy_tensors(rig.engine, &good, &null, GFY_MOST_PIECES + 1, 0, rig.stream),
                GFY_ERROR_ARGUMENT, "at most");
    good.shape = null.shape = (int64_t[]){0};
    CHECK_OK(gfy_copy_tensor(rig.engine, &good, &null, GFY_CONVERT, rig.stream));
    CHECK_OK(gfy_copy_tensors(rig.engine, NULL, NULL, 0, 0, rig.stream));
    rig_close(rig);
}

static void a_tensor_must_lie_within_its_file(void)
{
    struct rig rig = rig_open();
    struct mirror device = mirror_make(BUFFER_DEVICE, 2 * KIB);
    struct sheet sheet = sheet_make(rig, path_in_memory(), KIB, GFY_FILE_READ);
    struct sample sample = sample_transposed(&device, TYPE(INT, 32), matrix);
    gfy_stored_tensor tensor = {tensor_of(&sample), TYPE(INT, 16), (uint64_t)-1};
    CHECK_ERROR(gfy_read_tensors(sheet.file, &tensor, 1, GFY_CONVERT, rig.stream),
                GFY_ERROR_ARGUMENT, "largest possible file");
    tensor.offset = 1;
    CHECK_ERROR(gfy_read_tensors(sheet.file, &tensor, 1, 0, rig.stream), GFY_ERROR_ARGUMENT,
                "GFY_CONVERT");
    CHECK_ERROR(gfy_write_tensors(sheet.file, &tensor, 1, GFY_CONVERT, rig.stream),
                GFY_ERROR_ARGUMENT, "GFY_FILE_WRITE");
    CHECK_ERROR(gfy_read_tensors(sheet.file, NULL, 1, 0, rig.stream), GFY_ERROR_ARGUMENT, "NULL");
    rig_wait(rig);
    CHECK_MIRROR(&device);
    CHECK_OK(gfy_read_tensors(sheet.file, &tensor, 1, GFY_CONVERT, rig.stream));
    CHECK_ERROR(gfy_wait(rig.engine, rig.stream), GFY_ERROR_IO, "past the end of the file");
    sheet_free(&sheet);
    mirror_free(&device);
    rig_close(rig);
}

/* The pair comes after one that a graph can take, which must not be captured either. */
static void check_not_captured(struct rig rig, struct sample dst, struct sample src)
{
    struct mirror ends[] = {mirror_make(BUFFER_DEVICE, 2 * KIB),
                            mirror_make(BUFFER_PINNED, 2 * KIB)};
    struct sample good[] = {sample_dense(&ends[0], 0, TYPE(INT, 32), matrix),
                            sample_dense(&ends[1], 0, TYPE(INT, 32), matrix)};
    gfy_tensor to[] = {tensor_of(&good[0]), tensor_of(&dst)};
    gfy_tensor from[] = {tensor_of(&good[1]), tensor_of(&src)};
    CUgraph graph;
    CUgraphExec instance;
    CU(cuStreamBeginCapture, rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CHECK_ERROR(gfy_copy_tensors(rig.engine, to, from, 2, GFY_CONVERT, rig.stream),
                GFY_ERROR_UNSUPPORTED, "another context");
    CU(cuStreamEndCapture, rig.stream, &graph);
    CU(cuGraphInstantiateWithFlags, &instance, graph, 0);
    CU(cuGraphLaunch, instance, rig.stream);
    rig_wait(rig);
    CHECK_MIRROR(&ends[0]);
    CU(cuGraphExecDestroy, instance);
    CU(cuGraphDestroy, graph);
    mirror_free(&ends[0]);
    mirror_free(&ends[1]);
}

static void a_capture_refuses_another_gpus_tensor_and_stays_as_it_was(void)
{
    gpu_use(2);
    struct mirror beyond = mirror_make(BUFFER_DEVICE, 4 * KIB);
    CUcontext peer = gpu_use(1);
    struct mirror far = mirror_make(BUFFER_DEVICE, 4 * KIB);
    gpu_use(0);
    CU(cuCtxEnablePeerAccess, peer, 0);
    struct rig rig = rig_with_options(true, 0);
    struct mirror near = mirror_make(BUFFER_DEVICE, 4 * KIB);
    struct mirror host = mirror_make(BUFFER_PAGEABLE, 4 * KIB);
    struct sample box = sample_dense(&far, 0, TYPE(INT, 32), matrix);
    box.strides[0] *= 2;
    test_note("converted by way of the host");
    check_not_captured(rig, sample_dense(&near, 0, TYPE(INT, 16), matrix), box);
    test_note("a box");
    check_not_captured(rig, sample_dense(&host, 0, TYPE(INT, 32), matrix), box);
    test_note("a box between two other GPUs");
    check_not_captured(rig, box, sample_dense(&beyond, 0, TYPE(INT, 32), matrix));
    mirror_free(&beyond);
    mirror_free(&far);
    mirror_free(&near);
    mirror_free(&host);
    rig_close(rig);
}

/* The CPU cannot read below an allocation, so that address could pass for a graph's own memory. */
static void a_capture_refuses_negative_strides_that_leave_their_allocation(void)
{
    struct rig rig = rig_open();
    struct mirror device = mirror_make(BUFFER_DEVICE, 4 * KIB);
    struct mirror host = mirror_make(BUFFER_PAGEABLE, 4 * KIB);
    struct sample samples[] = {sample_dense(&device, 0, TYPE(INT, 32), matrix),
                               sample_dense(&host, 0, TYPE(INT, 32), matrix)};
    /* Down to the first pages of the address space, where nothing is ever mapped. */
    uint64_t back = cuda_address(device.buffer.data) - 8 * KIB;
    samples[0].shape.extents[0] = samples[1].shape.extents[0] = 2;
    samples[0].strides[0] = -(int64_t)back;
    gfy_tensor dst = tensor_of(&samples[0]);
    gfy_tensor src = tensor_of(&samples[1]);
    CUgraph graph;
    CU(cuStreamBeginCapture, rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CHECK_ERROR(gfy_copy_tensor(rig.engine, &dst, &src, 0, rig.stream), GFY_ERROR_ARGUMENT,
                "before the start of its allocation");
    CU(cuStreamEndCapture, rig.stream, &graph);
    CU(cuGraphDestroy, graph);
    mirror_free(&device);
    mirror_free(&host);
    rig_close(rig);
}

static void an_unknown_flag_is_refused_at_open(void)
{
    gfy_options options = GFY_OPTIONS_INIT;
    gfy_engine *engine;
    options.flags = 2;
    CHECK_ERROR(gfy_open(&options, &engine), GFY_ERROR_ARGUMENT, "flags is 0x2");
}

const struct test_case refusal_cases[] = {
    TEST_WITH(a_bad_pair_is_named_and_leaves_nothing_written, .once = true),
    TEST_WITH(null_is_refused_unless_there_are_no_elements, .once = true),
    TEST_WITH(a_tensor_must_lie_within_its_file, .once = true),
    TEST_WITH(a_capture_refuses_another_gpus_tensor_and_stays_as_it_was,
              .machine = "gpus=3,peers=all"),
    TEST_WITH(a_capture_refuses_negative_strides_that_leave_their_allocation, .once = true),
    TEST_WITH(an_unknown_flag_is_refused_at_open, .once = true),
    TEST_END,
};
