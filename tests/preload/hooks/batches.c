/* The batch calls, in both of their revisions. */
#include "fixture.h"

#include <dlfcn.h>

#define PIECES 48
#define PIECE_BYTES (100 * KIB)
#define ROW_BYTES 1000

typedef CUresult first_batch(CUdeviceptr *, CUdeviceptr *, size_t *, size_t, CUmemcpyAttributes *,
                             size_t *, size_t, size_t *, CUstream);
typedef CUresult second_batch(CUdeviceptr *, CUdeviceptr *, size_t *, size_t, CUmemcpyAttributes *,
                              size_t *, size_t, CUstream);
typedef CUresult first_boxes(size_t, CUDA_MEMCPY3D_BATCH_OP *, size_t *, unsigned long long,
                             CUstream);
typedef CUresult second_boxes(size_t, CUDA_MEMCPY3D_BATCH_OP *, unsigned long long, CUstream);

/* Moves two patterns in shuffled pieces: one up, and the other down. */
struct batch {
    struct buffer srcs[2], dsts[2];
    CUdeviceptr to[PIECES], from[PIECES];
    size_t sizes[PIECES];
    CUmemcpyAttributes runs[2];
    size_t run_starts[2];
    CUstream stream;
};

static void batch_make(struct batch *batch)
{
    fixture_start();
    if (!plain("cuMemcpyBatchAsync_v2"))
        test_skip("the driver is older than CUDA 13.0");
    size_t bytes = PIECES / 2 * PIECE_BYTES;
    *batch = (struct batch){
        .srcs = {buffer_filled(BUFFER_PAGEABLE, bytes, 1), buffer_filled(BUFFER_DEVICE, bytes, 2)},
        .dsts = {buffer_filled(BUFFER_DEVICE, bytes, 3), buffer_filled(BUFFER_PAGEABLE, bytes, 3)},
        .runs = {{.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM},
                 {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_ANY}},
        .run_starts = {0, 7},
        .stream = gpu_stream(),
    };
    for (size_t i = 0; i < PIECES; i++) {
        size_t offset = i / 2 * 5 % (PIECES / 2) * PIECE_BYTES;
        batch->to[i] = cuda_address(batch->dsts[i % 2].data + offset);
        batch->from[i] = cuda_address(batch->srcs[i % 2].data + offset);
        batch->sizes[i] = PIECE_BYTES;
    }
}

static void batch_free(struct batch *batch)
{
    CU(cuStreamDestroy, batch->stream);
    for (size_t i = 0; i < 2; i++) {
        buffer_free(&batch->srcs[i]);
        buffer_free(&batch->dsts[i]);
    }
}

static void check_delivered(const struct batch *batch)
{
    for (size_t i = 0; i < 2; i++) {
        CHECK_BUFFER(&batch->dsts[i], i + 1);
        buffer_fill(&batch->dsts[i], 3);
    }
}

static CUresult send(os_function function, struct batch *batch, CUstream stream)
{
    return ((second_batch *)function)(batch->to, batch->from, batch->sizes, PIECES, batch->runs,
                                      batch->run_starts, 2, stream);
}

static void a_batch_is_taken(void)
{
    struct batch batch;
    batch_make(&batch);
    CHECK_CUDA(send(hooked("cuMemcpyBatchAsync_v2"), &batch, batch.stream), CUDA_SUCCESS);
    check_delivered(&batch);
    CHECK_CUDA(send(hooked("cuMemcpyBatchAsync_v2_ptsz"), &batch, CU_STREAM_PER_THREAD),
               CUDA_SUCCESS);
    check_delivered(&batch);
    size_t failed = 0;
    CHECK_CUDA(((first_batch *)hooked("cuMemcpyBatchAsync"))(batch.to, batch.from, batch.sizes,
                                                             PIECES, batch.runs, batch.run_starts,
                                                             2, &failed, batch.stream),
               CUDA_SUCCESS);
    check_delivered(&batch);
    batch_free(&batch);
}

static CUmemcpy3DOperand operand(CUdeviceptr address, size_t pitch, size_t height)
{
    return (CUmemcpy3DOperand){
        .type = CU_MEMCPY_OPERAND_TYPE_POINTER,
        .op.ptr = {.ptr = address, .rowLength = pitch, .layerHeight = height}};
}

/* Each pattern goes as two boxes side by side. */
static void a_batch_of_boxes_is_taken(void)
{
    struct batch batch;
    batch_make(&batch);
    CUDA_MEMCPY3D_BATCH_OP boxes[4];
    size_t rows = batch.dsts[0].bytes / KIB / 4;
    for (size_t i = 0; i < COUNT_OF(boxes); i++) {
        size_t x_bytes = i < 2 ? 0 : ROW_BYTES;
        boxes[i] = (CUDA_MEMCPY3D_BATCH_OP){
            .src = operand(cuda_address(batch.srcs[i % 2].data + x_bytes), KIB, rows),
            .dst = operand(cuda_address(batch.dsts[i % 2].data + x_bytes), KIB, 0),
            .extent = {x_bytes ? KIB - ROW_BYTES : ROW_BYTES, rows, 4},
            .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    }
    second_boxes *second = (second_boxes *)hooked("cuMemcpy3DBatchAsync_v2");
    CHECK_CUDA(second(4, boxes, 0, batch.stream), CUDA_SUCCESS);
    check_delivered(&batch);
    size_t failed = 0;
    CHECK_CUDA(((first_boxes *)hooked("cuMemcpy3DBatchAsync"))(4, boxes, &failed, 0, batch.stream),
               CUDA_SUCCESS);
    check_delivered(&batch);
    CHECK(second(4, boxes, 1, batch.stream) != CUDA_SUCCESS);
    boxes[3].srcAccessOrder = 0;
    CHECK(second(4, boxes, 0, batch.stream) != CUDA_SUCCESS);
    batch_free(&batch);
}

static void check_left_to_the_driver(struct batch *batch, CUstream stream)
{
    CUresult expected = send(plain("cuMemcpyBatchAsync_v2"), batch, stream);
    CHECK_CUDA(send(hooked("cuMemcpyBatchAsync_v2"), batch, stream), expected);
}

static void a_doubtful_batch_is_left_to_the_driver(void)
{
    struct batch sound;
    batch_make(&sound);
    check_left_to_the_driver(&sound, NULL);
    struct batch odd[] = {sound, sound, sound, sound, sound, sound};
    odd[0].run_starts[0] = 1;
    odd[1].run_starts[1] = PIECES;
    odd[2].runs[1].srcAccessOrder = 0;
    odd[3].to[PIECES - 1] = 0;
    odd[4].sizes[3] = 0;
    odd[5].runs[0].flags = 64;
    for (size_t i = 0; i < COUNT_OF(odd); i++) {
        test_note("batch %zu", i);
        CU(cuStreamSynchronize, sound.stream);
        check_left_to_the_driver(&odd[i], sound.stream);
    }
    CU(cuStreamSynchronize, sound.stream);
    batch_free(&sound);
}

static void a_batch_on_a_busy_stream_is_left_to_the_driver(void)
{
    struct batch batch;
    batch_make(&batch);
    struct gate gate = gate_close(batch.stream);
    check_left_to_the_driver(&batch, batch.stream);
    gate_open(gate);
    batch_free(&batch);
}

static void an_older_driver_keeps_its_revision_whatever_version_is_asked_for(void)
{
    typedef CUresult finder(const char *, void **, int, uint64_t);
    finder *find =
        (finder *)as_function(dlsym(dlopen(BATCH_LIBRARY, RTLD_NOW), "cuGetProcAddress"));
    void *first = NULL;
    CHECK_CUDA(find("cuMemcpyBatchAsync", &first, 12080, 0), CUDA_SUCCESS);
    for (int version = 13000; version <= 14000; version += 1000) {
        void *later = NULL;
        CHECK_CUDA(find("cuMemcpyBatchAsync", &later, version, 0), CUDA_SUCCESS);
        CHECK(later == first);
    }
}

const struct test_case batch_cases[] = {
    TEST(a_batch_is_taken),
    TEST(a_batch_of_boxes_is_taken),
    TEST(a_doubtful_batch_is_left_to_the_driver),
    TEST_WITH(a_batch_on_a_busy_stream_is_left_to_the_driver, .emulated_only = true),
    TEST_WITH(an_older_driver_keeps_its_revision_whatever_version_is_asked_for, .isolated = true,
              .emulated_only = true),
    TEST_END,
};
