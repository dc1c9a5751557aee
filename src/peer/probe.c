/* Tests a pair of GPUs on a private thread and contexts, so that a hang cannot block the
 * application. */
#include "peer/peers.h"

#include "base/number.h"
#include "os/clock.h"
#include "os/thread.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PROBE_WORDS (32 * KIB)
/* The copy takes microseconds, but waits its turn among the GPU's other contexts. */
#define COPY_DEADLINE_NS (2 * OS_SECOND)
/* Creating a context can take seconds on a large machine. */
#define PROBE_DEADLINE_NS (20 * OS_SECOND)
#define POLL_NS (200 * OS_MICROSECOND)

/* Shared with a thread that may outlive the engine. */
struct probe {
    struct cuda_driver cuda;
    int gpus[2];
    CUcontext contexts[2];
    CUdeviceptr buffers[2];
    uint64_t random;
    uint64_t sent[PROBE_WORDS], received[PROBE_WORDS];
    struct error failure;
    _Atomic uint32_t finished;
    _Atomic unsigned references;
};

static void release(struct probe *probe)
{
    if (atomic_fetch_sub(&probe->references, 1) == 1)
        free(probe);
}

static gfy_status use(struct probe *probe, int side)
{
    return CUDA_CALL(&probe->cuda, cuCtxSetCurrent, probe->contexts[side]);
}

static gfy_status set_up(struct probe *probe)
{
    const struct cuda_driver *cuda = &probe->cuda;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    TRY(CUDA_CALL(cuda, cuThreadExchangeStreamCaptureMode, &mode));
    for (int side = 0; side < 2; side++) {
        TRY(CUDA_CALL(cuda, cuCtxCreate, &probe->contexts[side], 0, probe->gpus[side]));
        TRY(CUDA_CALL(cuda, cuMemAlloc, &probe->buffers[side], sizeof probe->sent));
    }
    for (int side = 0; side < 2; side++) {
        TRY(use(probe, side));
        TRY(CUDA_CALL(cuda, cuCtxEnablePeerAccess, probe->contexts[!side], 0));
    }
    return GFY_OK;
}

static gfy_status write_fresh_bytes(struct probe *probe, int side)
{
    for (size_t i = 0; i < PROBE_WORDS; i++) {
        probe->random = probe->random * UINT64_C(6364136223846793005) + 1;
        probe->sent[i] = probe->random;
    }
    TRY(use(probe, side));
    TRY(CUDA_CALL(&probe->cuda, cuMemcpy, probe->buffers[side], cuda_address(probe->sent),
                  sizeof probe->sent));
    return cuda_check(&probe->cuda, probe->cuda.cuCtxSynchronize(), "cuCtxSynchronize");
}

static gfy_status await_copy(struct probe *probe, int from)
{
    uint64_t deadline = os_clock_ns() + COPY_DEADLINE_NS;
    CUresult result;
    while ((result = probe->cuda.cuStreamQuery(NULL)) == CUDA_ERROR_NOT_READY) {
        if (os_clock_ns() > deadline)
            return error_set(GFY_ERROR_TIMEOUT, "a copy from GPU %d to GPU %d hung",
                             probe->gpus[from], probe->gpus[!from]);
        os_clock_sleep_ns(POLL_NS);
    }
    return cuda_check(&probe->cuda, result, "cuStreamQuery");
}

static gfy_status send(struct probe *probe, int from, int runner)
{
    const struct cuda_driver *cuda = &probe->cuda;
    TRY(write_fresh_bytes(probe, from));
    TRY(use(probe, runner));
    TRY(CUDA_CALL(cuda, cuMemcpyAsync, probe->buffers[!from], probe->buffers[from],
                  sizeof probe->sent, NULL));
    TRY(await_copy(probe, from));
    TRY(use(probe, !from));
    TRY(CUDA_CALL(cuda, cuMemcpy, cuda_address(probe->received), probe->buffers[!from],
                  sizeof probe->received));
    if (memcmp(probe->sent, probe->received, sizeof probe->sent) == 0)
        return GFY_OK;
    return error_set(GFY_ERROR_IO,
                     "the bytes sent from GPU %d to GPU %d did not arrive, as happens behind an "
                     "IOMMU or ACS (see gpuferry doctor)",
                     probe->gpus[from], probe->gpus[!from]);
}

static gfy_status test(struct probe *probe)
{
    TRY(set_up(probe));
    for (int from = 0; from < 2; from++)
        for (int runner = 0; runner < 2; runner++)
            TRY(send(probe, from, runner));
    return GFY_OK;
}

static void run(void *argument)
{
    struct probe *probe = argument;
    error_keep(&probe->failure, test(probe));
    /* After a hang the contexts are leaked, since cuCtxDestroy would wait for their work. */
    for (int side = 1; side >= 0 && probe->failure.status != GFY_ERROR_TIMEOUT; side--)
        if (probe->contexts[side])
            probe->cuda.cuCtxDestroy(probe->contexts[side]);
    probe->finished = 1;
    os_word_wake_all(&probe->finished);
    release(probe);
}

static gfy_status await_thread(struct probe *probe, os_thread *thread)
{
    uint64_t deadline = os_clock_ns() + PROBE_DEADLINE_NS;
    for (uint64_t now; !probe->finished && (now = os_clock_ns()) < deadline;)
        os_word_wait(&probe->finished, 0, deadline - now);
    if (probe->finished) {
        os_thread_join(thread);
        return error_raise(&probe->failure);
    }
    os_thread_detach(thread);
    return error_set(GFY_ERROR_TIMEOUT, "the driver hung");
}

static gfy_status run_on_thread(const struct cuda_driver *cuda, int a, int b)
{
    struct probe *probe = calloc(1, sizeof *probe);
    if (!probe)
        return error_no_memory("the test");
    probe->cuda = *cuda;
    probe->gpus[0] = a;
    probe->gpus[1] = b;
    probe->random = os_clock_ns();
    probe->references = 2;
    os_thread *thread = os_thread_start("gpuferry-probe", run, probe);
    if (!thread) {
        free(probe);
        return error_no_memory("the test's thread");
    }
    gfy_status status = await_thread(probe, thread);
    release(probe);
    return status;
}

void peer_probe(const struct cuda_driver *cuda, int a, int b, struct peer_finding *finding)
{
    finding->passed = run_on_thread(cuda, a, b) == GFY_OK;
    if (finding->passed)
        snprintf(finding->reason, sizeof finding->reason,
                 "the direct path passed its test in both directions");
    else
        snprintf(finding->reason, sizeof finding->reason, "the direct path failed its test: %.250s",
                 gfy_last_error());
}
