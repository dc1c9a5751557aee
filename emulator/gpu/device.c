/* What the GPUs say of themselves. */
#include "emulator/gpu/call.h"
#include "emulator/gpu/machine.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#define LAST_ATTRIBUTE 147

CUresult emulated_cuDeviceGet(CUdevice *device, int gpu)
{
    REQUIRE_VALID(device);
    REQUIRE(machine_has_gpu(gpu), CUDA_ERROR_INVALID_DEVICE);
    *device = gpu;
    return CUDA_SUCCESS;
}

CUresult emulated_cuDeviceGetCount(int *count)
{
    REQUIRE_VALID(count);
    *count = (int)machine.gpus;
    return CUDA_SUCCESS;
}

CUresult emulated_cuDeviceGetName(char *name, int bytes, CUdevice gpu)
{
    REQUIRE_VALID(name && bytes > 0);
    REQUIRE(machine_has_gpu(gpu), CUDA_ERROR_INVALID_DEVICE);
    snprintf(name, (size_t)bytes, "Emulated GPU");
    return CUDA_SUCCESS;
}

CUresult emulated_cuDeviceGetPCIBusId(char *address, int bytes, CUdevice gpu)
{
    REQUIRE_VALID(address && bytes > 0);
    REQUIRE(machine_has_gpu(gpu), CUDA_ERROR_INVALID_DEVICE);
    snprintf(address, (size_t)bytes, PCI_ADDRESS_FORMAT,
             (unsigned)gpu + (unsigned)machine.first_gpu);
    return CUDA_SUCCESS;
}

/* GPU-eeeeeeNN-eeee-eeee-eeee-eeeeeeeeeeee, where NN is its place in the whole machine. */
CUresult emulated_cuDeviceGetUuid(CUuuid *uuid, CUdevice gpu)
{
    REQUIRE_VALID(uuid);
    REQUIRE(machine_has_gpu(gpu), CUDA_ERROR_INVALID_DEVICE);
    memset(uuid, 0xee, sizeof *uuid);
    uuid->bytes[3] = (char)(gpu + (int)machine.first_gpu);
    return CUDA_SUCCESS;
}

CUresult emulated_cuDeviceTotalMem(size_t *bytes, CUdevice gpu)
{
    REQUIRE_VALID(bytes);
    REQUIRE(machine_has_gpu(gpu), CUDA_ERROR_INVALID_DEVICE);
    *bytes = machine.memory_bytes;
    return CUDA_SUCCESS;
}

static int attribute_of(CUdevice_attribute attribute)
{
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MAX_PITCH:
        return INT_MAX;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return MULTIPROCESSORS;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
        return THREADS_PER_MULTIPROCESSOR;
    case CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT:
        return (int)machine.has_watchdog;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return (int)machine.architecture / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return (int)machine.architecture % 10;
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
        return machine.registration != REGISTER_FAILS;
    case CU_DEVICE_ATTRIBUTE_TCC_DRIVER:
        return os_process_is_under_windows() && !machine.is_wddm;
    case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS:
    case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES:
        return (int)machine.reaches_pageable;
    case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM:
        return !machine.host_address_differs;
    case CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED:
        return machine_can_export();
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING:
        return machine.rdma == RDMA_ORDERED ? CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_OWNER : 0;
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS:
        return machine.rdma != RDMA_MISSING;
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
    case CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED:
        return 1;
    default:
        return 0;
    }
}

CUresult emulated_cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice gpu)
{
    REQUIRE_VALID(value && attribute > 0 && (int)attribute <= LAST_ATTRIBUTE);
    REQUIRE(machine_has_gpu(gpu), CUDA_ERROR_INVALID_DEVICE);
    *value = attribute_of(attribute);
    return CUDA_SUCCESS;
}

CUresult emulated_cuDeviceCanAccessPeer(int *can, CUdevice gpu, CUdevice peer)
{
    REQUIRE_VALID(can);
    REQUIRE(machine_has_gpu(gpu) && machine_has_gpu(peer), CUDA_ERROR_INVALID_DEVICE);
    *can = machine_claims_peers(gpu, peer);
    return CUDA_SUCCESS;
}

CUresult emulated_cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attribute, CUdevice gpu,
                                          CUdevice peer)
{
    REQUIRE_VALID(value);
    REQUIRE(machine_has_gpu(gpu) && machine_has_gpu(peer) && gpu != peer,
            CUDA_ERROR_INVALID_DEVICE);
    switch (attribute) {
    case CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK:
        *value = 0;
        return CUDA_SUCCESS;
    case CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED:
    case CU_DEVICE_P2P_ATTRIBUTE_CUDA_ARRAY_ACCESS_SUPPORTED:
        *value = machine_claims_peers(gpu, peer);
        return CUDA_SUCCESS;
    case CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED:
        *value = machine.linked[gpu][peer] && !machine.peers_on_pcie;
        return CUDA_SUCCESS;
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}
