/* Tests a pair of GPUs on a private thread and contexts, so that a hang cannot block the
 * application. */
#include "peer/probe.h"

#include "base/number.h"
#include "os/clock.h"
#include "os/thread.h"
#include "peer/mapping.h"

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
    bool borrows; /* the contexts are the application's */
    struct peer_mapping mappings[2];
    CUdeviceptr buffers[2];
    CUstream streams[2];
    _Atomic bool on_path; /* a failure now is the path's */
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

static gfy_status set_up_own(struct probe *probe)
{
    const struct cuda_driver *cuda = &probe->cuda;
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

static gfy_status set_up_borrowed(struct probe *probe)
{
    const struct cuda_driver *cuda = &probe->cuda;
    for (int side = 0; side < 2; side++) {
        struct peer_mapping *mapping = &probe->mappings[side];
        TRY(use(probe, side));
        TRY(peer_mapping_create(cuda, probe->gpus[side], sizeof probe->sent, mapping));
        TRY(peer_mapping_grant(cuda, *mapping, probe->gpus[side]));
        TRY(peer_mapping_grant(cuda, *mapping, probe->gpus[!side]));
        probe->buffers[side] = mapping->address;
    }
    return GFY_OK;
}

static gfy_status set_up(struct probe *probe)
{
    const struct cuda_driver *cuda = &probe->cuda;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    TRY(CUDA_CALL(cuda, cuThreadExchangeStreamCaptureMode, &mode));
    TRY(probe->borrows ? set_up_borrowed(probe) : set_up_own(probe));
    for (int side = 0; side < 2; side++) {
        TRY(use(probe, side));
        TRY(CUDA_CALL(cuda, cuStreamCreate, &probe->streams[side], CU_STREAM_NON_BLOCKING));
    }
    return GFY_OK;
}

static void tear_down(struct probe *probe)
{
    const struct cuda_driver *cuda = &probe->cuda;
    for (int side = 1; side >= 0; side--) {
        if (probe->streams[side])
            cuda->cuStreamDestroy(probe->streams[side]);
        peer_mapping_destroy(cuda, probe->mappings[side]);
        if (probe->contexts[side] && !probe->borrows)
            cuda->cuCtxDestroy(probe->contexts[side]);
    }
}

static gfy_status await_copy(struct probe *probe, int side, int from)
{
    uint64_t deadline = os_clock_ns() + COPY_DEADLINE_NS;
    CUresult result;
    while ((result = probe->cuda.cuStreamQuery(probe->streams[side])) == CUDA_ERROR_NOT_READY) {
        if (os_clock_ns() > deadline)
            return error_set(GFY_ERROR_TIMEOUT, "a copy from GPU %d to GPU %d hung",
                             probe->gpus[from], probe->gpus[!from]);
        os_clock_sleep_ns(POLL_NS);
    }
    return cuda_check(&probe->cuda, result, "cuStreamQuery");
}

static gfy_status write_fresh_bytes(struct probe *probe, int side)
{
    for (size_t i = 0; i < PROBE_WORDS; i++) {
        probe->random = probe->random * UINT64_C(6364136223846793005) + 1;
        probe->sent[i] = probe->random;
    }
    TRY(use(probe, side));
    TRY(CUDA_CALL(&probe->cuda, cuMemcpyHtoDAsync, probe->buffers[side], probe->sent,
                  sizeof probe->sent, probe->streams[side]));
    return CUDA_CALL(&probe->cuda, cuStreamSynchronize, probe->streams[side]);
}

static gfy_status read_back(struct probe *probe, int side)
{
    TRY(use(probe, side));
    TRY(CUDA_CALL(&probe->cuda, cuMemcpyDtoHAsync, probe->received, probe->buffers[side],
                  sizeof probe->received, probe->streams[side]));
    return CUDA_CALL(&probe->cuda, cuStreamSynchronize, probe->streams[side]);
}

static gfy_status send(struct probe *probe, int from, int runner)
{
    TRY(write_fresh_bytes(probe, from));
    TRY(use(probe, runner));
    probe->on_path = true;
    TRY(CUDA_CALL(&probe->cuda, cuMemcpyAsync, probe->buffers[!from], probe->buffers[from],
                  sizeof probe->sent, probe->streams[runner]));
    TRY(await_copy(probe, runner, from));
    TRY(read_back(probe, !from));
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
    /* After a hang all is leaked: the copy may yet run, and cuCtxDestroy would wait for it. */
    if (probe->failure.status != GFY_ERROR_TIMEOUT)
        tear_down(probe);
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

/* Unless it has passed, leaves the cause as this thread's message. */
static enum peer_outcome run_on_thread(const struct cuda_driver *cuda, struct peer_subject subject)
{
    struct probe *probe = calloc(1, sizeof *probe);
    if (!probe) {
        error_format("the host has no memory for it");
        return PEER_UNTESTED;
    }
    probe->cuda = *cuda;
    memcpy(probe->gpus, subject.gpus, sizeof probe->gpus);
    memcpy(probe->contexts, subject.contexts, sizeof probe->contexts);
    probe->borrows = subject.contexts[0] != NULL;
    probe->random = os_clock_ns();
    probe->references = 2;
    os_thread *thread = os_thread_start("gpuferry-probe", run, probe);
    if (!thread) {
        free(probe);
        error_format("its thread would not start");
        return PEER_UNTESTED;
    }
    gfy_status status = await_thread(probe, thread);
    /* In the application's contexts, a copy can be held up by one of its stalled streams. */
    bool excused = !probe->on_path || status == GFY_ERROR_NO_MEMORY ||
                   (probe->borrows && status == GFY_ERROR_TIMEOUT);
    release(probe);
    if (status == GFY_OK)
        return PEER_PASSED;
    return excused ? PEER_UNTESTED : PEER_FAILED;
}

void peer_probe(const struct cuda_driver *cuda, struct peer_subject subject,
                struct peer_finding *finding)
{
    static const char *const words[] = {[PEER_UNTESTED] = PEER_UNTESTED_WORDS,
                                        [PEER_PASSED] =
                                            "the direct path passed its test in both directions",
                                        [PEER_FAILED] = "the direct path failed its test: "};
    finding->outcome =
        run_on_thread(cuda, (struct peer_subject){.gpus = {subject.gpus[0], subject.gpus[1]}});
    if (finding->outcome == PEER_UNTESTED && subject.contexts[0])
        finding->outcome = run_on_thread(cuda, subject);
    snprintf(finding->reason, sizeof finding->reason, "%s%.250s", words[finding->outcome],
             finding->outcome == PEER_PASSED ? "" : gfy_last_error());
}
