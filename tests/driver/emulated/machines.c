/* The keys of GPUFERRY_EMULATED that concern one GPU. */
#include "driver/emulated/cases.h"
#include "kernels/workloads.h"
#include "os/pages.h"

#include <stdio.h>

static void expect_no_start(gfy_status status, const char *words)
{
    struct cuda_driver cuda;
    CHECK_ERROR(cuda_driver_load(&cuda), status, words);
}

static void an_unknown_key_is_named(void)
{
    expect_no_start(GFY_ERROR_ARGUMENT, "unknown key \"gpu\"");
}

static void a_bad_value_is_named(void)
{
    expect_no_start(GFY_ERROR_ARGUMENT, ", but ");
}

static void a_machine_may_have_no_gpu(void)
{
    expect_no_start(GFY_ERROR_NO_GPU, "CUDA_ERROR_NO_DEVICE");
}

static void a_driver_needs_only_the_entries_that_the_library_calls(void)
{
    struct cuda_driver cuda;
    gpu_emulator()->withhold("cuMemAllocManaged");
    CHECK_OK(cuda_driver_load(&cuda));
    CHECK_ERROR(CUDA_CALL(&cuda, cuMemAllocManaged, &(CUdeviceptr){0}, 1, CU_MEM_ATTACH_GLOBAL),
                GFY_ERROR_DRIVER, "CUDA_ERROR_NOT_SUPPORTED");
    gpu_emulator()->withhold("cuEventRecord");
    expect_no_start(GFY_ERROR_NO_GPU, "does not offer cuEventRecord");
}

static void the_chosen_call_fails(void)
{
    CUdevice device = 0;
    CU_FAILS(OUT_OF_MEMORY, cuDeviceGet, &device, 0);
    CU(cuDeviceGet, &device, 0);
}

static int attribute(CUdevice_attribute which)
{
    int value = -1;
    CU(cuDeviceGetAttribute, &value, which, 0);
    return value;
}

static void memory_has_its_limits(void)
{
    gpu_prepare();
    char *pages = os_pages_map(4 * MIB, 0, -1);
    CUdeviceptr address = 0;
    CU(cuMemAlloc, &address, 5 * MIB);
    CU_FAILS(OUT_OF_MEMORY, cuMemAlloc, &address, 3 * MIB);
    CU_FAILS(OUT_OF_MEMORY, cuMemHostRegister, pages, MIB + 1, 0);
    CU(cuMemHostRegister, pages, MIB, 0);
    CU_FAILS(OUT_OF_MEMORY, cuMemHostRegister, pages + MIB, MIB, 0);
    CU_FAILS(OUT_OF_MEMORY, cuMemHostAlloc, &(void *){0}, MIB, 0);
    CU(cuMemHostUnregister, pages);
    CU(cuMemHostAlloc, &(void *){0}, MIB, 0);
}

static void more_memory_than_the_host_has_can_be_used_sparsely(void)
{
    gpu_prepare();
    CUdeviceptr address = 0;
    CU(cuMemAlloc, &address, 60 * GIB);
    gpu_fill(cuda_pointer(address + 59 * GIB), KIB, 1, NULL);
    gpu_check(cuda_pointer(address + 59 * GIB), KIB, 1, NULL);
    gpu_synchronize();
    CHECK_EQUAL(gpu_mismatches(), 0);
}

static void a_poor_driver_lacks_things(void)
{
    struct buffer device = buffer_make(BUFFER_DEVICE, 2 * MIB, 0);
    char *pages = os_pages_map(KIB, 0, -1);
    CU_FAILS(NOT_SUPPORTED, cuStreamWaitValue32, NULL, gate_make().device_word, 0, 0);
    CU_FAILS(JIT_COMPILER_NOT_FOUND, cuModuleLoadData, &(CUmodule){0}, workloads_ptx);
    CU_FAILS(NOT_SUPPORTED, cuMemHostRegister, pages, KIB, 0);
    CU_FAILS(NOT_SUPPORTED, cuMemGetHandleForAddressRange, &(int){0}, cuda_address(device.base),
             MIB, CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 0);
    CHECK(!attribute(CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED));
    CHECK(!attribute(CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING));
}

static void only_io_memory_may_fail_to_register(void)
{
    gpu_prepare();
    char *pages = os_pages_map(KIB, 0, -1);
    CU_FAILS(NOT_PERMITTED, cuMemHostRegister, pages, KIB, CU_MEMHOSTREGISTER_IOMEMORY);
    CU(cuMemHostRegister, pages, KIB, 0);
}

static void the_watchdog_ends_a_long_kernel(void)
{
    CUstream stream = gpu_stream();
    CHECK(attribute(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT));
    gpu_delay(UINT64_MAX, stream);
    CU_FAILS(LAUNCH_TIMEOUT, cuStreamSynchronize, stream);
}

static void a_kernel_needs_the_device_s_address(void)
{
    struct buffer host = buffer_make(BUFFER_REGISTERED, KIB, 5);
    CUdeviceptr address = 0;
    CU(cuMemHostGetDevicePointer, &address, host.data, 0);
    gpu_fill(cuda_pointer(address), KIB, 2, NULL);
    gpu_synchronize();
    CHECK_BUFFER(&host, 2);
    gpu_fill(host.data, KIB, 2, NULL);
    CU_FAILS(ILLEGAL_ADDRESS, cuStreamSynchronize, NULL);
}

static void a_kernel_reaches_pageable_memory_only_where_the_gpu_says_so(void)
{
    struct buffer host = buffer_make(BUFFER_PAGEABLE, KIB, 0);
    gpu_fill(host.data, KIB, 2, NULL);
    if (attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS)) {
        gpu_synchronize();
        CHECK_BUFFER(&host, 2);
    }
    CHECK_CUDA(gpu_driver()->cuCtxSynchronize(),
               test_machine_has("pageable-access=yes") ? 0 : CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void one_channel_serves_copies_in_the_order_queued(void)
{
    struct buffer host = buffer_make(BUFFER_PINNED, KIB, 0);
    struct buffer device = buffer_make(BUFFER_DEVICE, KIB, 0);
    CUstream held = gpu_stream();
    CUstream behind = gpu_stream();
    CUstream computing = gpu_stream();
    struct gate gate = gate_close(held);
    CU(cuMemcpyHtoDAsync, cuda_address(device.data), host.data, 8, held);
    CU(cuMemcpyHtoDAsync, cuda_address(device.data + 8), host.data, 8, behind);
    gpu_delay(1000000, computing);
    CU(cuStreamSynchronize, computing);
    CU_FAILS(NOT_READY, cuStreamQuery, behind);
    gate_open(gate);
    gpu_synchronize();
}

#define BAD_VALUE(setting)                                                                         \
    {                                                                                              \
        "a_bad_value_is_named:" setting, a_bad_value_is_named, .machine = (setting)                \
    }

static void count_call(void *calls)
{
    ++*(_Atomic int *)calls;
}

static void wddm_holds_work_until_it_is_asked_for(void)
{
    gpu_prepare();
    _Atomic int calls = 0;
    CUstream held;
    CUstream other;
    CU(cuStreamCreate, &held, CU_STREAM_NON_BLOCKING);
    CU(cuStreamCreate, &other, CU_STREAM_NON_BLOCKING);
    CU(cuLaunchHostFunc, held, count_call, (void *)&calls);
    gpu_linger(other);
    CU(cuStreamSynchronize, other);
    CHECK_EQUAL(calls, 0);
    CU_FAILS(NOT_READY, cuStreamQuery, held);
    AWAIT(calls == 1);
    CHECK(attribute(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT));
    CHECK(!attribute(CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM));
    CHECK(!attribute(CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED));
    CU_FAILS(OUT_OF_MEMORY, cuMemHostAlloc, &(void *){0}, 129 * MIB, 0);
}

const struct test_case machine_cases[] = {
    TEST_WITH(an_unknown_key_is_named, .machine = "gpu=2"),
    BAD_VALUE("gpus=17"),
    BAD_VALUE("gpus"),
    BAD_VALUE("memory=99999999999TiB"),
    BAD_VALUE("kernels=maybe"),
    BAD_VALUE("gpus=2,peers=0-1+"),
    BAD_VALUE("gpus=2,peers=0-2"),
    TEST_WITH(a_machine_may_have_no_gpu, .machine = "gpus=0"),
    TEST_WITH(a_driver_needs_only_the_entries_that_the_library_calls, .machine = "gpus=1"),
    TEST_WITH(the_chosen_call_fails, .machine = "fail-call=2"),
    TEST_WITH(memory_has_its_limits, .machine = " Memory=8MiB, pin-budget=2M,register-limit=1MiB,"),
    TEST_WITH(memory_has_its_limits,
              .machine = "memory=8 MB,pin-budget=1.9Mi,register-limit=0x100000"),
    TEST_WITH(more_memory_than_the_host_has_can_be_used_sparsely, .machine = "gpus=1",
              .posix_only = true),
    TEST_WITH(a_poor_driver_lacks_things,
              .machine = "stream-waits=no,kernels=no,register=fail-all,dma-buf=no,rdma=unordered"),
    TEST_WITH(only_io_memory_may_fail_to_register, .machine = "register=fail"),
    TEST_WITH(the_watchdog_ends_a_long_kernel, .machine = "watchdog=yes"),
    TEST_WITH(a_kernel_needs_the_device_s_address, .machine = "host-address=different"),
    TEST_WITH(a_kernel_reaches_pageable_memory_only_where_the_gpu_says_so,
              .machine = "pageable-access=yes"),
    {"a_kernel_faults_on_pageable_memory",
     a_kernel_reaches_pageable_memory_only_where_the_gpu_says_so, .machine = "gpus=1"},
    TEST_WITH(one_channel_serves_copies_in_the_order_queued, .machine = "channels=1"),
    TEST_WITH(wddm_holds_work_until_it_is_asked_for, .machine = "driver-model=wddm"),
    TEST_END,
};
