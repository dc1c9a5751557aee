/* What lets another card write into GPU memory: dma-buf export, flushing, and the size of BAR1. */
#include "emulator/gpu/region.h"
#include "emulator/gpu/system.h"
#include "os/pages.h"

#include <stdio.h>
#include <string.h>

#define FLUSH_TO_ALL_DEVICES 200
#define NVML_ERROR_INVALID_ARGUMENT 2
#define NVML_ERROR_NOT_FOUND 6

/* The descriptor is a memory file that takes the place of the range's pages, so that a test can
 * play the other card by writing to it. */
CUresult emulated_cuMemGetHandleForAddressRange(void *handle, CUdeviceptr address, size_t bytes,
                                                CUmemRangeHandleType type, unsigned long long flags)
{
    REQUIRE(machine_can_export(), CUDA_ERROR_NOT_SUPPORTED);
    const struct region *region = region_find(address);
    REQUIRE_VALID(handle && type == CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD && flags <= 1);
    REQUIRE_VALID(bytes && address % os_page_bytes() == 0 && bytes % os_page_bytes() == 0);
    REQUIRE_VALID(region && (region->kind == REGION_DEVICE || region->kind == REGION_MAPPING));
    REQUIRE_VALID(region_spans(region, address, bytes));
    char *pages = region_contents(region, address);
    intptr_t shared = system_shared_create(bytes);
    REQUIRE(shared >= 0, CUDA_ERROR_OPERATING_SYSTEM);
    if (machine.dma_buf == DMA_BUF_WORKS &&
        !(system_shared_fill(shared, pages, bytes) && system_shared_map(shared, pages, bytes))) {
        system_shared_close(shared);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    if (machine.exports_udmabuf)
        shared = system_shared_to_dma_buf(shared, bytes);
    REQUIRE(shared >= 0, CUDA_ERROR_OPERATING_SYSTEM);
    *(int *)handle = (int)shared;
    return CUDA_SUCCESS;
}

CUresult emulated_cuFlushGPUDirectRDMAWrites(CUflushGPUDirectRDMAWritesTarget target,
                                             CUflushGPUDirectRDMAWritesScope scope)
{
    REQUIRE(machine.rdma != RDMA_MISSING, CUDA_ERROR_NOT_SUPPORTED);
    REQUIRE_VALID(target == CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX);
    REQUIRE_VALID(scope == CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_OWNER ||
                  (int)scope == FLUSH_TO_ALL_DEVICES);
    return CUDA_SUCCESS;
}

/* The emulator stands in for NVML too, once cuInit has read the machine. These take no lock. */
struct bar1 {
    unsigned long long total_bytes, free_bytes, used_bytes;
};

SYSTEM_EXPORT int nvmlInit_v2(void);
SYSTEM_EXPORT int nvmlShutdown(void);
SYSTEM_EXPORT int nvmlDeviceGetHandleByPciBusId_v2(const char *address, void **device);
SYSTEM_EXPORT int nvmlDeviceGetBAR1MemoryInfo(void *device, struct bar1 *bar1);

int nvmlInit_v2(void)
{
    return 0;
}

int nvmlShutdown(void)
{
    return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, void **device)
{
    REQUIRE(address && device, NVML_ERROR_INVALID_ARGUMENT);
    for (unsigned gpu = 0; gpu < machine.gpus; gpu++) {
        char own[32];
        snprintf(own, sizeof own, PCI_ADDRESS_FORMAT, gpu);
        if (strcmp(own, address) == 0) {
            *device = pointer_to(gpu + 1);
            return 0;
        }
    }
    return NVML_ERROR_NOT_FOUND;
}

int nvmlDeviceGetBAR1MemoryInfo(void *device, struct bar1 *bar1)
{
    REQUIRE((uintptr_t)device - 1 < machine.gpus && bar1, NVML_ERROR_INVALID_ARGUMENT);
    *bar1 = (struct bar1){machine.bar1_bytes, machine.bar1_bytes, 0};
    return 0;
}
