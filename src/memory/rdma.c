/* Checks, exports and flushes GPU memory for other cards. */
#include "memory/rdma.h"

#include "cuda/nvml.h"

static gfy_status ask(const struct cuda_driver *cuda, CUdevice_attribute attribute, int *value)
{
    CUdevice device;
    TRY(CUDA_CALL(cuda, cuCtxGetDevice, &device));
    return CUDA_CALL(cuda, cuDeviceGetAttribute, value, attribute, device);
}

gfy_status rdma_check_room(const struct cuda_driver *cuda, size_t bytes)
{
    int supported;
    TRY(ask(cuda, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED, &supported));
    if (!supported)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "this GPU has no GPUDirect RDMA, which needs Linux and a data-centre or "
                         "workstation GPU");
    CUdevice device;
    char pci_address[32];
    nvmlBAR1Memory_t window;
    TRY(CUDA_CALL(cuda, cuCtxGetDevice, &device));
    TRY(CUDA_CALL(cuda, cuDeviceGetPCIBusId, pci_address, sizeof pci_address, device));
    if (!nvml_read_bar1(cuda, pci_address, &window) || bytes <= window.bar1Free)
        return GFY_OK;
    return error_set(GFY_ERROR_NO_MEMORY,
                     "another card reaches GPU memory through the BAR1 window, which has %llu of "
                     "%llu bytes free, and %zu were asked for. Ask for less, or turn on Resizable "
                     "BAR in the firmware",
                     window.bar1Free, window.bar1Total, bytes);
}

gfy_status rdma_export(const struct cuda_driver *cuda, CUdeviceptr address, size_t bytes,
                       int *descriptor)
{
    int supported;
    TRY(ask(cuda, CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED, &supported));
    if (!supported)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "the GPU's driver exports no dma-buf, which needs NVIDIA's open kernel "
                         "modules and a GPU with GPUDirect RDMA");
    return CUDA_CALL(cuda, cuMemGetHandleForAddressRange, descriptor, address, bytes,
                     CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 0);
}

gfy_status rdma_needs_flush(const struct cuda_driver *cuda, bool *needed)
{
    int ordering;
    int options;
    TRY(ask(cuda, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING, &ordering));
    TRY(ask(cuda, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS, &options));
    *needed = ordering < CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_OWNER;
    if (!*needed || options & CU_FLUSH_GPU_DIRECT_RDMA_WRITES_OPTION_HOST)
        return GFY_OK;
    return error_set(GFY_ERROR_UNSUPPORTED,
                     "this GPU neither orders another card's writes nor can flush them");
}

gfy_status rdma_flush(const struct cuda_driver *cuda)
{
    return CUDA_CALL(cuda, cuFlushGPUDirectRDMAWrites,
                     CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX,
                     CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_OWNER);
}
