/* Records and polls the events that cover a whole context. */
#include "fences.h"

#include "cuda/green.h"
#include "os/clock.h"

/* Asked about the legacy stream, the driver answers with an error if a blocking one is capturing.
 */
static bool may_be_capturing(const struct cuda_driver *cuda, CUstream stream)
{
    CUstreamCaptureStatus capture;
    return cuda->cuStreamIsCapturing(stream, &capture) != CUDA_SUCCESS ||
           capture != CU_STREAM_CAPTURE_STATUS_NONE;
}

static CUresult record(const struct cuda_driver *cuda, CUevent *event)
{
    CUcontext context = NULL;
    CUresult result = cuda->cuCtxGetCurrent(&context);
    context = green_see_through(cuda, context);
    if (result == CUDA_SUCCESS)
        result = cuda->cuCtxPushCurrent(context);
    if (result != CUDA_SUCCESS)
        return result;
    if (!*event && cuda->cuEventCreate(event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
        *event = NULL;
    result = *event ? cuda->cuCtxRecordEvent(context, *event) : CUDA_ERROR_OUT_OF_MEMORY;
    cuda->cuCtxPopCurrent(&context);
    return result;
}

void fences_record(struct fences *fences, int gpu, const CUstream *streams, size_t count)
{
    if (fences->busy || fences->unusable || fences->claimed - fences->passed == FENCES_IN_FLIGHT)
        return;
    fences->busy = true;
    /* Claimed first, so that a block that another thread drops meanwhile waits for the next. */
    CUevent *event = &fences->events[++fences->claimed % FENCES_IN_FLIGHT];
    struct section section;
    bool allowed = section_enter(&section, (struct place){.gpu = gpu}) == GFY_OK &&
                   !may_be_capturing(section.cuda, CU_STREAM_LEGACY);
    for (size_t i = 0; allowed && i < count; i++)
        allowed = !may_be_capturing(section.cuda, streams[i]);
    CUresult result = allowed ? record(section.cuda, event) : CUDA_ERROR_NOT_READY;
    section_leave(&section, GFY_OK);
    fences->claimed -= result != CUDA_SUCCESS;
    fences->unusable =
        result == CUDA_ERROR_NOT_SUPPORTED || result == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    fences->busy = false;
}

static uint64_t last_passed(const struct cuda_driver *cuda, const struct fences *fences,
                            uint64_t patience_ns)
{
    uint64_t passed = fences->passed;
    uint64_t deadline_ns = os_clock_ns() + patience_ns;
    while (passed < fences->claimed) {
        CUresult result = cuda->cuEventQuery(fences->events[(passed + 1) % FENCES_IN_FLIGHT]);
        if (result == CUDA_SUCCESS)
            passed++;
        else if (result != CUDA_ERROR_NOT_READY || os_clock_ns() >= deadline_ns)
            break;
    }
    return passed;
}

void fences_poll(struct fences *fences, int gpu, uint64_t patience_ns)
{
    if (fences->busy || fences->passed == fences->claimed)
        return;
    fences->busy = true;
    uint64_t passed = fences->passed;
    struct section section;
    if (section_enter(&section, (struct place){.gpu = gpu}) == GFY_OK)
        passed = last_passed(section.cuda, fences, patience_ns);
    section_leave(&section, GFY_OK);
    fences->passed = passed;
    fences->busy = false;
}
