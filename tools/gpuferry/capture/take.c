/* Opens the GPU and the source, and takes frames until there are enough. */
#include "capture/take.h"

#include "base/number.h"
#include "capture/picture.h"
#include "capture/record/index.h"
#include "capture/serve/failure.h"
#include "capture/sources/source.h"
#include "os/clock.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* How soon Ctrl-C is noticed, and how often the line is drawn. */
#define GLANCE_MS 100
#define PROGRESS_NS (500 * OS_MILLISECOND)
#define PATIENCE_NS (10 * OS_SECOND)
#define PATIENCE_FRAMES 3
#define MAX_BATCH 64

const char *const take_destinations[] = {"cuda", "vulkan", "host", NULL};

static volatile sig_atomic_t interrupted;

/* A second signal ends the program at once. */
static void interrupt(int number)
{
    interrupted = 1;
    signal(number, SIG_DFL);
}

static gfy_status open_cuda(struct take *take)
{
    const struct cuda_driver *cuda = &take->cuda;
    gfy_status status = cuda_driver_load(&take->cuda);
    if (status != GFY_OK)
        return error_set(status, "%s. To capture without CUDA, add --to vulkan or --host",
                         gfy_last_error());
    if (take->request.gpu >= (uint64_t)cuda->gpus)
        return error_set(GFY_ERROR_NO_GPU, "there is no GPU %" PRIu64 ": the last is GPU %d",
                         take->request.gpu, cuda->gpus - 1);
    int gpu = (int)take->request.gpu;
    TRY(CUDA_CALL(cuda, cuDeviceGet, &take->device, gpu));
    TRY(CUDA_CALL(cuda, cuDevicePrimaryCtxRetain, &take->context, take->device));
    TRY(CUDA_CALL(cuda, cuCtxSetCurrent, take->context));
    TRY(gfy_open(NULL, &take->engine));
    const gfy_gpu_info *info;
    TRY(gfy_describe_gpu(take->engine, gpu, &info));
    take->gpu_name = info->name;
    take->emulated = info->emulated;
    return GFY_OK;
}

static gfy_status open_vulkan(struct take *take)
{
    TRY(vulkan_app_open(&(struct vulkan_request){.gpu = take->request.gpu}, &take->vulkan));
    take->gpu_name = vulkan_app_name(take->vulkan);
    return GFY_OK;
}

static gfy_status open_capture(struct take *take, const gfy_capture_options *options)
{
    const char *source = serve_name_source(&take->request.serve, take->request.source);
    if (take->vulkan)
        return gfy_capture_open_vulkan(vulkan_app_device(take->vulkan), source, options,
                                       &take->capture);
    return take->engine ? gfy_capture_open(take->engine, source, options, &take->capture)
                        : gfy_capture_open_host(source, options, &take->capture);
}

static gfy_status open_source(struct take *take)
{
    const struct take_request *request = &take->request;
    gfy_capture_options options = GFY_CAPTURE_OPTIONS_INIT;
    options.slots = (size_t)request->slots;
    options.policy = request->newest ? GFY_CAPTURE_NEWEST : GFY_CAPTURE_EVERY;
    options.require_direct = request->direct;
    options.reopen = request->reopen;
    options.convert = request->convert;
    options.yuv = request->yuv;
    memcpy(options.mean, request->mean, sizeof options.mean);
    memcpy(options.scale, request->scale, sizeof options.scale);
    options.stopped = serve_holds_back(&request->serve, request->source);
    TRY(open_capture(take, &options));
    if (take->capture->kind == &feed_source)
        return error_set(GFY_ERROR_ARGUMENT, "the source fed takes its frames from a program of "
                                             "your own, as in examples/feed.c");
    return gfy_capture_describe(take->capture, &take->info);
}

/* Changes no file that exists. */
static gfy_status open_files(struct take *take)
{
    const struct take_request *request = &take->request;
    const char *taken[4] = {NULL};
    size_t count = 0;
    struct index_paths recording;
    if (request->record_name) {
        TRY(index_name_files(request->record_name, &recording));
        taken[count++] = recording.data;
        taken[count++] = recording.index;
    }
    if (request->output_path) {
        TRY(output_open(&take->output, request->output_path, request->force));
        TRY(output_check_own("--output", request->output_path, taken));
        taken[count++] = request->output_path;
    }
    return request->png_path ? picture_check_path(request->png_path, request->force, taken)
                             : GFY_OK;
}

/* Whatever can be refused is refused before the recorder overwrites anything. */
gfy_status take_open(struct take *take)
{
    const struct take_request *request = &take->request;
    TRY(capture_check_source(request->source));
    TRY(open_files(take));
    if (request->to != TAKE_TO_HOST)
        TRY(request->to == TAKE_TO_CUDA ? open_cuda(take) : open_vulkan(take));
    signal(SIGINT, interrupt);
    signal(SIGTERM, interrupt);
    TRY(open_source(take));
    if (request->png_path)
        TRY(picture_check_format(take->info->image.format));
    if (request->png_path)
        TRY(output_check_source(request->png_path, take->capture));
    if (take->output.has_old_contents)
        TRY(output_check_source(take->output.path, take->capture));
    TRY(serve_open(&take->serving, &request->serve, take->capture));
    if (request->record_name)
        TRY(gfy_recorder_open(take->capture, request->record_name,
                              request->force ? GFY_RECORD_OVERWRITE : 0, &take->recorder));
    return output_begin(&take->output);
}

static gfy_status use_frame(struct take *take, const gfy_frame *frame, uint64_t ready_ns)
{
    size_t bytes = take_as_arrived(take, frame)->bytes;
    if (!take->frames++) {
        take->first_ns = frame->arrival_ns;
        take->first_bytes = bytes;
    }
    take->last_ns = frame->arrival_ns;
    take->bytes += bytes;
    latency_add(&take->latency, ready_ns - frame->arrival_ns);
    struct error failure = {0};
    if (take->recorder)
        error_keep(&failure, gfy_record(take->recorder, frame, NULL));
    if (take->serving.server)
        error_keep(&failure, gfy_serve(take->serving.server, frame, NULL));
    error_keep(&failure, take_write_output(take, frame));
    if (take->request.png_path && frame->status == GFY_FRAME_GOOD) {
        const gfy_frame *older = take->kept;
        take->kept = frame;
        frame = older;
    }
    if (frame)
        error_keep(&failure, gfy_capture_release(take->capture, frame, NULL));
    return error_raise(&failure);
}

/* Waits for the GPU, as an application need not, to learn when the frames are there. */
static gfy_status take_batch(struct take *take)
{
    const gfy_frame *frames[MAX_BATCH];
    uint64_t wanted = take->request.frames ? take->request.frames - take->frames : MAX_BATCH;
    size_t count;
    TRY(gfy_capture_next_batch(take->capture, frames, size_min(wanted, MAX_BATCH), &count,
                               GLANCE_MS, NULL));
    struct error failure = {0};
    if (take->engine)
        error_keep(&failure, gfy_wait(take->engine, NULL));
    if (take->vulkan)
        error_keep(&failure, vulkan_app_await(take->vulkan, take->capture, frames[count - 1]));
    uint64_t ready_ns = os_clock_ns();
    for (size_t i = 0; i < count; i++)
        error_keep(&failure, use_frame(take, frames[i], ready_ns));
    return error_raise(&failure);
}

static uint64_t patience_ns(const struct take *take)
{
    double rate = take->info->frames_per_second;
    if (take->request.timeout_ns != TAKE_DEFAULT_TIMEOUT)
        return take->request.timeout_ns ? take->request.timeout_ns : UINT64_MAX;
    /* A server that is gone ends its receivers by itself. */
    if (take->request.reopen || serve_is_receiver(take->request.source))
        return UINT64_MAX;
    return PATIENCE_NS + (rate > 0 ? (uint64_t)(PATIENCE_FRAMES * OS_SECOND / rate) : 0);
}

struct moment {
    uint64_t time_ns, frames, bytes;
};

static void show_progress(struct take *take, struct moment *shown, uint64_t now_ns)
{
    if (now_ns - shown->time_ns < PROGRESS_NS)
        return;
    double seconds = (double)(now_ns - shown->time_ns) / OS_SECOND;
    gfy_capture_count(take->capture, &take->counts);
    report_take_progress(take, (double)(take->frames - shown->frames) / seconds,
                         (double)(take->bytes - shown->bytes) / seconds);
    *shown = (struct moment){now_ns, take->frames, take->bytes};
}

static gfy_status take_frames(struct take *take)
{
    const struct take_request *request = &take->request;
    uint64_t start_ns = os_clock_ns();
    uint64_t heard_ns = start_ns;
    uint64_t patience = patience_ns(take);
    struct moment shown = {.time_ns = start_ns};
    while (!interrupted && (!request->frames || take->frames < request->frames)) {
        gfy_status status = take_batch(take);
        uint64_t now_ns = os_clock_ns();
        if (status == GFY_OK)
            heard_ns = now_ns;
        else if (status != GFY_ERROR_TIMEOUT)
            return status == GFY_END ? GFY_OK : status;
        if (request->duration_ns && now_ns - start_ns >= request->duration_ns)
            break;
        if (request->timeout_ns == TAKE_DEFAULT_TIMEOUT && serve_is_waiting(&take->serving))
            heard_ns = now_ns;
        if (now_ns - heard_ns > patience)
            return error_set(GFY_ERROR_TIMEOUT,
                             "no frame came from %s for %.1f s. If it waits for a trigger, or a "
                             "slow disk holds every slot, add --timeout 0",
                             take->info->device, (double)(now_ns - heard_ns) / OS_SECOND);
        show_progress(take, &shown, now_ns);
    }
    return GFY_OK;
}

gfy_status take_run(struct take *take)
{
    struct error failure = {0};
    take->counts = (gfy_capture_counts)GFY_CAPTURE_COUNTS_INIT;
    const struct take_request *request = &take->request;
    uint64_t timeout_ns = request->timeout_ns == TAKE_DEFAULT_TIMEOUT ? 0 : request->timeout_ns;
    error_keep(&failure, serve_begin(&take->serving, &request->serve, take->capture, timeout_ns,
                                     &interrupted));
    if (failure.status == GFY_OK)
        error_keep(&failure, take_frames(take));
    take->interrupted = interrupted;
    gfy_capture_count(take->capture, &take->counts);
    gfy_capture_cancel(take->capture);
    if (take->serving.server && failure.status != GFY_OK)
        server_note_failure(take->serving.server, failure.message);
    error_keep(&failure, serve_finish(&take->serving, timeout_ns, &interrupted));
    if (take->recorder) {
        gfy_status status = gfy_recorder_close(take->recorder);
        take->recorder = NULL;
        take->recording_whole = status == GFY_OK;
        error_keep(&failure, status);
    }
    error_keep(&failure, output_close(&take->output));
    if (take->request.png_path) {
        gfy_status status = take_save_png(take);
        take->png_written = status == GFY_OK;
        error_keep(&failure, status);
    }
    return error_raise(&failure);
}

gfy_status take_close(struct take *take)
{
    struct error failure = {0};
    error_keep(&failure, gfy_server_close(take->serving.server, NULL));
    if (take->kept)
        error_keep(&failure, gfy_capture_release(take->capture, take->kept, NULL));
    error_keep(&failure, output_close(&take->output));
    error_keep(&failure, gfy_capture_close(take->capture));
    error_keep(&failure, gfy_close(take->engine));
    free(take->returned);
    vulkan_app_close(take->vulkan);
    if (take->context) {
        take->cuda.cuCtxSetCurrent(NULL);
        take->cuda.cuDevicePrimaryCtxRelease(take->device);
    }
    return error_raise(&failure);
}
