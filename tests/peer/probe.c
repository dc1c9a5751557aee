/* The test of a pair, on a driver that loses only some of the copies between the two. */
#include "peer/probe.h"
#include "peer/cases.h"

#include <stdio.h>

/* The copies to lose: those from this GPU's memory that this GPU makes. */
static int lost_from, lost_runner;

static CUresult copy_or_lose(CUdeviceptr dst, CUdeviceptr src, size_t bytes, CUstream stream)
{
    int from = -1;
    CUdevice runner = -1;
    CU(cuPointerGetAttributes, 1, &(CUpointer_attribute){CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL},
       &(void *){&from}, src);
    CU(cuCtxGetDevice, &runner);
    if (from == lost_from && runner == lost_runner)
        return CUDA_SUCCESS;
    return gpu_driver()->cuMemcpyAsync(dst, src, bytes, stream);
}

static void a_path_that_loses_bytes_one_way_only_pushed_or_pulled_is_found_out(void)
{
    struct cuda_driver lossy = *gpu_driver();
    lossy.cuMemcpyAsync = copy_or_lose;
    for (int way = 0; way < 4; way++) {
        lost_from = way / 2;
        lost_runner = way % 2;
        char words[64];
        struct peer_finding finding;
        snprintf(words, sizeof words, "from GPU %d to GPU %d did not arrive", lost_from,
                 !lost_from);
        peer_probe(&lossy, (struct peer_subject){.gpus = {0, 1}}, &finding);
        CHECK_EQUAL(finding.outcome, PEER_FAILED);
        CHECK_CONTAINS(finding.reason, words);
    }
}

const struct test_case probe_cases[] = {
    TEST_WITH(a_path_that_loses_bytes_one_way_only_pushed_or_pulled_is_found_out,
              .machine = "gpus=2,peers=all"),
    TEST_END,
};
