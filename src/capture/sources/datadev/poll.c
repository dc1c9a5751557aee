/* Waiting for a card that raises no interrupt, and reading what it wrote into GPU memory.
 *
 * No stream ever waits for the card: one parked on a header would hang the application's
 * cudaDeviceSynchronize and cudaFree for as long as the card is silent.
 */
#include "capture/sources/datadev/datadev.h"

#include "os/clock.h"

/* A poll sleeps for 1 / BACKOFF_SHARE of the idle time so far, which bounds the added latency. */
#define MIN_BACKOFF_NS (5 * OS_MICROSECOND)
#define MAX_BACKOFF_NS (250 * OS_MICROSECOND)
#define BACKOFF_SHARE 32
/* A small copy takes 10 us, or as long as a large one that is ahead of it. */
#define COPY_NS (200 * OS_MICROSECOND)
#define SPIN_NS (20 * OS_MICROSECOND)
#define CHECK_PERIOD_NS (10 * OS_MILLISECOND)

gfy_status header_read_open(struct datadev *datadev, struct header_read *header_read,
                            CUstream stream)
{
    struct cuda_destination *gpu = datadev->gpu;
    header_read->stream = stream;
    return pinned_create(&gpu->cuda, datadev->core.slots * sizeof(struct core_header),
                         gpu->context->info.numa_node, &header_read->block);
}

gfy_status header_read_begin(struct datadev *datadev, struct header_read *header_read,
                             const uint8_t *slots, size_t stride)
{
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                          .srcDevice = cuda_address(slots),
                          .srcPitch = stride,
                          .dstMemoryType = CU_MEMORYTYPE_HOST,
                          .dstHost = header_read->block.host,
                          .dstPitch = sizeof(struct core_header),
                          .WidthInBytes = sizeof(struct core_header),
                          .Height = datadev->core.slots};
    TRY(CUDA_CALL(&datadev->gpu->cuda, cuMemcpy2DAsync, &copy, header_read->stream));
    header_read->running = true;
    return GFY_OK;
}

gfy_status header_read_finish(struct datadev *datadev, struct header_read *header_read)
{
    const struct cuda_driver *cuda = &datadev->gpu->cuda;
    CUresult result = cuda->cuStreamQuery(header_read->stream);
    if (result == CUDA_ERROR_NOT_READY)
        return GFY_PENDING;
    header_read->running = result != CUDA_SUCCESS;
    return cuda_check(cuda, result, "cuStreamQuery");
}

gfy_status datadev_zero_word(struct datadev *datadev, CUdeviceptr word, CUstream stream)
{
    const struct cuda_destination *gpu = datadev->gpu;
    if (gpu->context->has_waits)
        return CUDA_CALL(&gpu->cuda, cuStreamWriteValue32, stream, word, 0, 0);
    return CUDA_CALL(&gpu->cuda, cuMemsetD8Async, word, 0, sizeof(uint32_t), stream);
}

uint64_t datadev_backoff_ns(uint64_t idle_ns)
{
    return size_clamp(idle_ns / BACKOFF_SHARE, MIN_BACKOFF_NS, MAX_BACKOFF_NS);
}

gfy_status datadev_call(struct datadev *datadev, gfy_status (*step)(struct datadev *, void *),
                        void *argument)
{
    if (!datadev->gpu)
        return step(datadev, argument);
    TRY_IN_CONTEXT(datadev->gpu, step(datadev, argument));
    return GFY_OK;
}

void datadev_unregister(struct datadev *datadev, void *address)
{
    struct context_guard guard;
    if (cuda_destination_enter(datadev->gpu, &guard) != GFY_ERROR_GPU_FAULT)
        datadev->gpu->cuda.cuMemHostUnregister(address);
    context_guard_leave(&guard);
}

gfy_status datadev_poll(struct datadev *datadev, uint64_t deadline_ns,
                        gfy_status (*step)(struct datadev *, void *), void *argument)
{
    struct ring *ring = &datadev->capture->ring;
    uint64_t start_ns = os_clock_ns();
    uint64_t checked_ns = start_ns;
    for (;;) {
        if (ring_sleep(ring, 0) != GFY_OK)
            return ring_explain_stop(ring);
        int cancel_state = os_thread_defer_cancel();
        gfy_status status = datadev_call(datadev, step, argument);
        os_thread_restore_cancel(cancel_state);
        if (status != GFY_PENDING)
            return status;
        uint64_t now_ns = os_clock_ns();
        if (now_ns - start_ns < COPY_NS) {
            if (now_ns - start_ns > SPIN_NS)
                os_thread_nap();
            continue;
        }
        if (now_ns >= deadline_ns)
            return GFY_ERROR_TIMEOUT;
        if (now_ns - checked_ns > CHECK_PERIOD_NS) {
            TRY(capture_check_destination(datadev->capture));
            checked_ns = now_ns;
        }
        os_clock_sleep_ns(datadev_backoff_ns(now_ns - start_ns));
    }
}
