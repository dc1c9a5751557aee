/* What crosses the link, and when a kernel is needed. */
#include "tensor/sample.h"

#define ROWS 200
#define COLUMNS 300
#define ELEMENTS ((size_t)ROWS * COLUMNS)
#define DLPACK_COMPLEX 5

static const struct shape matrix = {2, {ROWS, COLUMNS}};

struct ends {
    struct rig rig;
    struct mirror host, device;
};

static struct ends ends_open(struct rig rig, size_t bytes)
{
    return (struct ends){rig, sample_mirror(BUFFER_PAGEABLE, bytes),
                         sample_mirror(BUFFER_DEVICE, bytes)};
}

static void ends_close(struct ends *ends)
{
    rig_wait(ends->rig);
    CHECK_MIRROR(&ends->host);
    CHECK_MIRROR(&ends->device);
    mirror_free(&ends->host);
    mirror_free(&ends->device);
    rig_close(ends->rig);
}

static uint64_t bytes_moved(gfy_engine *engine)
{
    uint64_t bytes = 0;
    for (int route = 0; gfy_route_name((gfy_route)route); route++)
        bytes += engine_route_bytes(engine, (gfy_route)route);
    return bytes;
}

static void the_narrower_type_crosses_the_link(void)
{
    struct ends ends = ends_open(rig_open(), 8 * ELEMENTS);
    for (size_t turn = 0; turn < 4; turn++) {
        gfy_type types[] = {TYPE(INT, 16), TYPE(INT, 64)};
        struct sample host = sample_dense(&ends.host, 0, types[turn / 2], matrix);
        struct sample device = sample_dense(&ends.device, 0, types[1 - turn / 2], matrix);
        sample_copy(ends.rig, turn % 2 ? host : device, turn % 2 ? device : host);
        CHECK_EQUAL(bytes_moved(ends.rig.engine), (turn + 1) * 2 * ELEMENTS);
    }
    ends_close(&ends);
}

/* Loading a module or launching a kernel would wait for the gate, which holds every multiprocessor.
 */
static void spans_boxes_and_the_workers_conversions_need_no_kernel(void)
{
    struct ends ends = ends_open(rig_open(), 8 * ELEMENTS);
    struct sample box = sample_dense(&ends.device, 0, TYPE(INT, 32), matrix);
    struct sample same = sample_dense(&ends.host, 0, TYPE(INT, 32), matrix);
    struct sample wider = sample_dense(&ends.host, 0, TYPE(INT, 64), matrix);
    struct sample span = sample_transposed(&ends.device, TYPE(INT, 32), matrix);
    box.strides[0] += 512;
    CUstream filler = gpu_stream();
    struct gate gate = gate_fill_gpu(filler);
    sample_copy(ends.rig, span, sample_transposed(&ends.host, TYPE(INT, 32), matrix));
    sample_copy(ends.rig, box, same);
    sample_copy(ends.rig, wider, box);
    sample_copy(ends.rig, box, wider);
    rig_wait(ends.rig);
    gate_open(gate);
    CU(cuStreamDestroy, filler);
    ends_close(&ends);
}

static void the_kernels_load_at_their_first_use_or_at_open(void)
{
    gpu_prepare();
    size_t modules = gpu_counts().modules;
    struct ends ends = ends_open(rig_open(), 4 * ELEMENTS);
    CHECK_EQUAL(gpu_counts().modules, modules + 1);
    sample_copy(ends.rig, sample_dense(&ends.device, 0, TYPE(INT, 32), matrix),
                sample_transposed(&ends.host, TYPE(INT, 32), matrix));
    CHECK_EQUAL(gpu_counts().modules, modules + 2);
    ends_close(&ends);
    CHECK_EQUAL(gpu_counts().modules, modules);
    struct rig rig = rig_with_options(false, GFY_OPEN_TENSOR_KERNELS);
    CHECK_EQUAL(gpu_counts().modules, modules + 2);
    rig_close(rig);
}

static void scratch_memory_does_not_grow_with_the_tensor(void)
{
    struct shape large = {2, {512, 1024}};
    struct ends ends = ends_open(rig_with_options(false, 0), shape_elements(large) * 4);
    size_t before = gpu_counts().device_bytes;
    sample_copy(ends.rig, sample_dense(&ends.device, 0, TYPE(INT, 32), large),
                sample_transposed(&ends.host, TYPE(INT, 16), large));
    CHECK_AT_LEAST(gpu_counts().device_bytes - before, 1);
    CHECK_AT_MOST(gpu_counts().device_bytes - before, MIB / 4);
    ends_close(&ends);
}

static void a_full_gpu_converts_without_scratch_memory(void)
{
    struct ends ends = ends_open(rig_with_options(false, GFY_OPEN_TENSOR_KERNELS), 4 * ELEMENTS);
    CUdeviceptr hoard[64];
    size_t count = 0;
    for (size_t bytes = GIB; bytes >= 16 * KIB; bytes /= 2)
        while (count < COUNT_OF(hoard) &&
               gpu_driver()->cuMemAlloc(&hoard[count], bytes) == CUDA_SUCCESS)
            count++;
    size_t before = gpu_counts().device_bytes;
    struct sample device = sample_dense(&ends.device, 0, TYPE(INT, 32), matrix);
    sample_copy(ends.rig, device, sample_transposed(&ends.host, TYPE(UINT, 8), matrix));
    sample_copy(ends.rig, sample_transposed(&ends.host, TYPE(INT, 16), matrix), device);
    CHECK_EQUAL(gpu_counts().device_bytes, before);
    while (count)
        CU(cuMemFree, hoard[--count]);
    ends_close(&ends);
}

/* The buffer has half the staging cap, so it takes rounds, and one row alone is too long for it. */
static void a_tensor_goes_by_way_of_the_host_in_rounds(void)
{
    struct shape shape = {3, {2, 3, 50000}};
    struct rig rig = rig_with_options(true, 0);
    struct mirror src = sample_mirror(BUFFER_DEVICE, shape_elements(shape) * 4);
    struct mirror dst = mirror_make(BUFFER_DEVICE, shape_elements(shape) * 8);
    struct sample from = sample_dense(&src, 0, TYPE(INT, 32), shape);
    from.strides[1] = 2 * from.strides[1];
    from.strides[0] = from.strides[1] / 2;
    sample_copy(rig, sample_dense(&dst, 0, TYPE(FLOAT, 64), shape), from);
    rig_wait(rig);
    CHECK_MIRROR(&dst);
    mirror_free(&src);
    mirror_free(&dst);
    rig_close(rig);
}

/* The models have each half as an element of its own. */
static void copy_as_complex(struct rig rig, struct sample dst, struct sample src)
{
    gfy_tensor pair[] = {tensor_of(&dst), tensor_of(&src)};
    for (size_t i = 0; i < COUNT_OF(pair); i++) {
        pair[i].type.code = DLPACK_COMPLEX;
        pair[i].type.bits *= 2;
        pair[i].dimensions--;
    }
    CHECK_OK(gfy_copy_tensor(rig.engine, &pair[0], &pair[1], GFY_CONVERT, rig.stream));
    model_copy(&dst, &src);
}

static void each_half_of_a_complex_number_is_swapped_by_itself(void)
{
    struct shape halves = {3, {ROWS, COLUMNS, 2}};
    struct ends ends = ends_open(rig_with_options(false, 0), 16 * ELEMENTS);
    struct sample device = sample_dense(&ends.device, 0, TYPE(UINT, 64), halves);
    struct sample host = sample_dense(&ends.host, 0, (gfy_type){GFY_TYPE_UINT, 64, 1, 1}, halves);
    struct sample transposed = host;
    transposed.strides[0] = 16;
    transposed.strides[1] = (int64_t)16 * ROWS;
    copy_as_complex(ends.rig, device, transposed);
    copy_as_complex(ends.rig, host, device);
    ends_close(&ends);
}

/* The fields of DLPack's struct that the macro reads. */
static void a_dltensor_is_taken_as_it_is(void)
{
    struct rig rig = rig_open();
    int16_t values[] = {0, 1, 2, 3, 4, 5, 6};
    float results[6];
    int64_t shape[] = {2, 3};
    int64_t strides[] = {1, 2};
    struct {
        void *data;
        int32_t ndim;
        struct {
            uint8_t code, bits;
            uint16_t lanes;
        } dtype;
        int64_t *shape, *strides;
        uint64_t byte_offset;
    } from = {values, 2, {0, 16, 1}, shape, strides, 2},
      to = {results, 2, {2, 32, 1}, shape, NULL, 0};
    gfy_tensor src = GFY_TENSOR_FROM_DLPACK(from);
    gfy_tensor dst = GFY_TENSOR_FROM_DLPACK(to);
    CHECK_OK(gfy_copy_tensor(rig.engine, &dst, &src, GFY_CONVERT, rig.stream));
    rig_wait(rig);
    CHECK_BYTES(results, ((const float[]){1, 3, 5, 2, 4, 6}), sizeof results);
    rig_close(rig);
}

const struct test_case route_cases[] = {
    TEST_WITH(the_narrower_type_crosses_the_link, .once = true),
    TEST_WITH(spans_boxes_and_the_workers_conversions_need_no_kernel, .needs_waits = true,
              .once = true),
    TEST_WITH(the_kernels_load_at_their_first_use_or_at_open, .emulated_only = true, .once = true),
    TEST_WITH(scratch_memory_does_not_grow_with_the_tensor, .emulated_only = true, .once = true),
    TEST_WITH(a_full_gpu_converts_without_scratch_memory, .machine = "memory=256MiB"),
    TEST_WITH(a_tensor_goes_by_way_of_the_host_in_rounds, .once = true),
    TEST_WITH(each_half_of_a_complex_number_is_swapped_by_itself, .once = true),
    TEST_WITH(a_dltensor_is_taken_as_it_is, .once = true),
    TEST_END,
};
