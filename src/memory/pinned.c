/* Maps, touches and registers pinned memory. */
#include "memory/pinned.h"

#include "base/log.h"
#include "base/number.h"
#include "cuda/green.h"
#include "os/cpus.h"
#include "os/pages.h"
#include "os/thread.h"

/* Zeroing fresh pages is most of the cost of pinning, and the driver would do it on one thread. */
#define MAX_TOUCHING_THREADS 16
#define TOUCH_BYTES (4 * MIB)

struct touching {
    char *start;
    size_t bytes;
    _Atomic size_t claimed;
};

static void touch(void *argument)
{
    struct touching *touching = argument;
    size_t offset;
    while ((offset = atomic_fetch_add(&touching->claimed, TOUCH_BYTES)) < touching->bytes)
        os_pages_touch(touching->start + offset, size_min(TOUCH_BYTES, touching->bytes - offset));
}

static void touch_in_parallel(const struct pinned_block *block)
{
    struct touching touching = {.start = block->host, .bytes = block->bytes};
    os_thread *threads[MAX_TOUCHING_THREADS] = {0};
    size_t count = size_min(block->bytes / (2 * TOUCH_BYTES), MAX_TOUCHING_THREADS);
    if (count > 1)
        count = size_min(count, os_cpus_usable(-1));
    for (size_t i = 1; i < count; i++)
        if (!(threads[i] = os_thread_start("gpuferry-touch", touch, &touching)))
            LOG(LOG_WARN,
                "pinning %zu bytes falls back to fewer threads, since one would not start",
                block->bytes);
    touch(&touching);
    for (size_t i = 1; i < count; i++)
        if (threads[i])
            os_thread_join(threads[i]);
}

static gfy_status register_block(const struct cuda_driver *cuda, struct pinned_block *block)
{
    TRY(green_current_context(cuda, &block->context));
    CUresult result = cuda->cuMemHostRegister(
        block->host, block->bytes, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return error_set(GFY_ERROR_NO_MEMORY,
                         "out of pinned host memory: the driver would not pin %zu more bytes. Free "
                         "some pinned memory; Windows and WSL limit it well below the size of RAM",
                         block->bytes);
    /* cuMemHostAlloc is no way out: there it gives managed memory, whose pages would move at each
     * look at a counter, and which a device reset would free under the workers. */
    if (result == CUDA_ERROR_NOT_SUPPORTED || result == CUDA_ERROR_NOT_PERMITTED)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "this driver forbids registering host memory (cuMemHostRegister gave %s), "
                         "as it does under confidential computing and on Jetsons before Xavier. "
                         "gpuferry stages through such memory, so use CUDA's own copies here",
                         cuda_result_name(cuda, result));
    return cuda_check(cuda, result, "cuMemHostRegister");
}

static gfy_status map_and_register(const struct cuda_driver *cuda, size_t bytes, int numa_node,
                                   struct pinned_block *block)
{
    unsigned flags = OS_PAGES_UNFORKED | (bytes >= OS_HUGE_PAGE_BYTES ? OS_PAGES_HUGE : 0);
    struct pinned_block made = {.host = os_pages_map(bytes, flags, numa_node), .bytes = bytes};
    if (!made.host)
        return error_set(GFY_ERROR_NO_MEMORY, "out of host memory: cannot map %zu bytes to pin",
                         bytes);
    touch_in_parallel(&made);
    gfy_status status = register_block(cuda, &made);
    if (status == GFY_OK)
        *block = made;
    else
        os_pages_unmap(made.host, bytes);
    return status;
}

gfy_status pinned_complete(const struct cuda_driver *cuda, size_t bytes, int numa_node,
                           struct pinned_block *block)
{
    if (!block->host)
        TRY(map_and_register(cuda, bytes, numa_node, block));
    return CUDA_CALL(cuda, cuMemHostGetDevicePointer, &block->device, block->host, 0);
}

gfy_status pinned_create(const struct cuda_driver *cuda, size_t bytes, int numa_node,
                         struct pinned_block *block)
{
    *block = (struct pinned_block){0};
    gfy_status status = pinned_complete(cuda, bytes, numa_node, block);
    if (status != GFY_OK)
        pinned_destroy(cuda, block);
    return status;
}

bool pinned_is_registered(const struct cuda_driver *cuda, const struct pinned_block *block)
{
    unsigned type = 0;
    CUpointer_attribute asked = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    void *answer = &type;
    CUresult result = cuda->cuPointerGetAttributes(1, &asked, &answer, cuda_address(block->host));
    if (result == CUDA_SUCCESS)
        return type == CU_MEMORYTYPE_HOST;
    /* After any other error, assume that it is registered, since the GPU may still be using it. */
    return result != CUDA_ERROR_DEINITIALIZED;
}

void pinned_destroy(const struct cuda_driver *cuda, struct pinned_block *block)
{
    if (block->host && pinned_is_registered(cuda, block)) {
        bool pushed = cuda->cuCtxPushCurrent(block->context) == CUDA_SUCCESS;
        cuda->cuMemHostUnregister(block->host);
        if (pushed)
            cuda->cuCtxPopCurrent(&block->context);
    }
    os_pages_unmap(block->host, block->bytes);
    *block = (struct pinned_block){0};
}
