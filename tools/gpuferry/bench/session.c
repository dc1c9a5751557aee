/* The driver, the context, the streams and the engine that a benchmark runs on. */
#include "bench/bench.h"
#include "cuda/module.h"
#include "kernels/workloads.h"

/* Divides the threads of every generation's multiprocessor. */
#define BLOCK_THREADS 256

static gfy_status open_context(struct bench *bench)
{
    const struct cuda_driver *cuda = &bench->cuda;
    if (bench->settings.gpu >= (uint64_t)cuda->gpus)
        return error_set(GFY_ERROR_NO_GPU, "there is no GPU %llu: the last is GPU %d",
                         (unsigned long long)bench->settings.gpu, cuda->gpus - 1);
    bench->gpu = (int)bench->settings.gpu;
    TRY(CUDA_CALL(cuda, cuDeviceGet, &bench->device, bench->gpu));
    TRY(CUDA_CALL(cuda, cuDevicePrimaryCtxRetain, &bench->context, bench->device));
    TRY(CUDA_CALL(cuda, cuCtxSetCurrent, bench->context));
    TRY(CUDA_CALL(cuda, cuStreamCreate, &bench->stream, CU_STREAM_NON_BLOCKING));
    return CUDA_CALL(cuda, cuStreamCreate, &bench->other_stream, CU_STREAM_NON_BLOCKING);
}

gfy_status bench_open(struct bench *bench)
{
    TRY(cuda_driver_load(&bench->cuda));
    TRY(open_context(bench));
    bench->options = (gfy_options)GFY_OPTIONS_INIT;
    bench->options.workers = bench->settings.workers;
    bench->options.staging_bytes = bench->settings.staging_bytes;
    uint64_t before = os_clock_ns();
    TRY(gfy_open(&bench->options, &bench->engine));
    bench->open_ns = (double)(os_clock_ns() - before);
    TRY(gfy_describe_gpu(bench->engine, bench->gpu, &bench->info));
    TRY(cuda_check(&bench->cuda, module_load(&bench->cuda, &workloads_image, &bench->workloads),
                   "cuModuleLoadData"));
    TRY(CUDA_CALL(&bench->cuda, cuMemAlloc, &bench->mismatches, sizeof(uint32_t)));
    /* A kernel's first launch loads it, which no measurement should include. */
    TRY(bench_launch_delay(bench, 0, bench->stream));
    return CUDA_CALL(&bench->cuda, cuStreamSynchronize, bench->stream);
}

gfy_status bench_close(struct bench *bench)
{
    const struct cuda_driver *cuda = &bench->cuda;
    bench_release(bench);
    gfy_status status = gfy_close(bench->engine);
    if (bench->mismatches)
        cuda->cuMemFree(bench->mismatches);
    if (bench->workloads)
        cuda->cuModuleUnload(bench->workloads);
    if (bench->stream)
        cuda->cuStreamDestroy(bench->stream);
    if (bench->other_stream)
        cuda->cuStreamDestroy(bench->other_stream);
    if (bench->context) {
        cuda->cuCtxSetCurrent(NULL);
        cuda->cuDevicePrimaryCtxRelease(bench->device);
    }
    return status;
}

gfy_status bench_reopen_engine(struct bench *bench)
{
    gfy_engine *old = bench->engine;
    bench->engine = NULL;
    bench->info = NULL;
    TRY(gfy_close(old));
    TRY(gfy_open(&bench->options, &bench->engine));
    return gfy_describe_gpu(bench->engine, bench->gpu, &bench->info);
}

size_t bench_size(const struct bench *bench, size_t bytes)
{
    if (bench->settings.largest_bytes)
        return size_min(bytes, bench->settings.largest_bytes);
    if (bench->cuda.emulated)
        return size_min(bytes, bench->settings.quick ? 4 * MIB : 16 * MIB);
    return bench->settings.quick ? size_min(bytes, 256 * MIB) : bytes;
}

uint64_t bench_duration_ns(const struct bench *bench, uint64_t duration_ns)
{
    if (bench->cuda.emulated)
        return duration_ns / 50;
    return bench->settings.quick ? duration_ns / 5 : duration_ns;
}

gfy_status bench_launch(struct bench *bench, const char *kernel, void *task, CUstream stream)
{
    const struct cuda_driver *cuda = &bench->cuda;
    CUfunction function = NULL;
    int multiprocessors = 0;
    int threads = 0;
    TRY(CUDA_CALL(cuda, cuModuleGetFunction, &function, bench->workloads, kernel));
    TRY(CUDA_CALL(cuda, cuDeviceGetAttribute, &multiprocessors,
                  CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, bench->device));
    TRY(CUDA_CALL(cuda, cuDeviceGetAttribute, &threads,
                  CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, bench->device));
    /* An emulated block is one thread, and strides over memory badly among many. */
    unsigned blocks = cuda->emulated ? 1 : (unsigned)(multiprocessors * (threads / BLOCK_THREADS));
    return CUDA_CALL(cuda, cuLaunchKernel, function, blocks, 1, 1, BLOCK_THREADS, 1, 1, 0, stream,
                     &task, NULL);
}

gfy_status bench_launch_delay(struct bench *bench, uint64_t duration_ns, CUstream stream)
{
    return bench_launch(bench, "workload_delay", &(struct workload_delay_task){duration_ns},
                        stream);
}

gfy_status bench_wait(struct bench *bench, CUstream stream)
{
    if (bench->settings.lend)
        return gfy_wait(bench->engine, stream);
    return CUDA_CALL(&bench->cuda, cuStreamSynchronize, stream);
}
