/* Kernels whose threads share memory and meet at barriers. */
#include "driver/conformance.h"
#include "kernels/workloads.h"

static CUfunction load_transpose(void)
{
    CUmodule module = NULL;
    CUfunction kernel = NULL;
    CU(cuModuleLoadData, &module, workloads_ptx);
    CU(cuModuleGetFunction, &kernel, module, "workload_transpose");
    return kernel;
}

static void launch(CUfunction kernel, struct workload_transpose_task task, unsigned threads,
                   CUstream stream)
{
    unsigned tiles =
        ((task.rows - 1) / WORKLOAD_TILE + 1) * ((task.columns - 1) / WORKLOAD_TILE + 1);
    CU(cuLaunchKernel, kernel, tiles, 1, 1, threads, 1, 1, 0, stream, (void *[]){&task}, NULL);
}

struct transposition {
    uint32_t rows, columns;
    struct buffer dst, src;
};

static struct transposition start(CUfunction kernel, uint32_t rows, uint32_t columns,
                                  unsigned threads)
{
    size_t bytes = sizeof(uint32_t) * rows * columns;
    struct transposition job = {rows, columns, buffer_make(BUFFER_PINNED, bytes, 0),
                                buffer_filled(BUFFER_PINNED, bytes, test_random())};
    struct workload_transpose_task task = {cuda_address(job.dst.data), cuda_address(job.src.data),
                                           rows, columns};
    launch(kernel, task, threads, gpu_stream());
    return job;
}

static size_t finish(struct transposition *job)
{
    const uint32_t *dst = (const uint32_t *)job->dst.data;
    const uint32_t *src = (const uint32_t *)job->src.data;
    size_t wrong = 0;
    gpu_synchronize();
    for (size_t row = 0; row < job->rows; row++)
        for (size_t column = 0; column < job->columns; column++)
            wrong += dst[column * job->rows + row] != src[row * job->columns + column];
    buffer_free(&job->dst);
    buffer_free(&job->src);
    return wrong;
}

/* In the last tile of each row, some threads end before the barrier. */
CONFORMANCE(a_barrier_waits_for_every_thread_that_has_not_ended)
{
    CUfunction kernel = load_transpose();
    for (unsigned threads = WORKLOAD_TILE; threads <= 1024; threads *= 2) {
        struct transposition job = start(kernel, 70, 67, threads);
        EXPECT(finish(&job), 0);
    }
}

CONFORMANCE(kernels_that_run_at_once_have_shared_memory_of_their_own)
{
    CUfunction kernel = load_transpose();
    struct transposition jobs[4];
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        jobs[i] = start(kernel, 256, (uint32_t)test_scale(2048, 512, 128), 256);
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        EXPECT(finish(&jobs[i]), 0);
}

CONFORMANCE(one_thread_s_fault_ends_those_at_the_barrier)
{
    struct buffer src = buffer_make(BUFFER_DEVICE, sizeof(uint32_t) * 64 * 64, 0);
    struct workload_transpose_task task = {8, cuda_address(src.data), 64, 64};
    CUstream stream = gpu_stream();
    launch(load_transpose(), task, 256, stream);
    EXPECT(DRIVER(cuStreamSynchronize, stream), CUDA_ERROR_ILLEGAL_ADDRESS);
    if (test_on_real_gpu())
        return;
    /* The emulator's threads go on to run other kernels. */
    CU(cuDevicePrimaryCtxReset, 0);
    gpu_use(0);
    struct transposition job = start(load_transpose(), 64, 64, 256);
    EXPECT(finish(&job), 0);
}

const struct test_case block_cases[] = {
    TEST(a_barrier_waits_for_every_thread_that_has_not_ended),
    TEST(kernels_that_run_at_once_have_shared_memory_of_their_own),
    TEST_WITH(one_thread_s_fault_ends_those_at_the_barrier, .isolated = true),
    TEST_END,
};
