/* What the emulated GPU does on Windows alone. */
#include "driver/emulated/cases.h"
#include "os/pages.h"

static void the_cpu_cannot_read_device_memory(void)
{
    struct buffer device = buffer_make(BUFFER_DEVICE, KIB, 0);
    struct os_survey survey;
    CHECK(os_mappings_survey(device.data, 1, &survey) && survey.hole);
}

static void no_key_gives_windows_rdma(void)
{
    int has_rdma = 1;
    gpu_prepare();
    CU(cuDeviceGetAttribute, &has_rdma, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED, 0);
    CHECK(!has_rdma);
}

const struct test_case platform_cases[] = {
    TEST_WITH(the_cpu_cannot_read_device_memory, .machine = "gpus=1"),
    TEST_WITH(no_key_gives_windows_rdma, .machine = "rdma=ordered"),
    TEST_END,
};
