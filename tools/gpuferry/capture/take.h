/* One run of gpuferry capture: what was asked for, and what came of it. */
#ifndef CAPTURE_TAKE_H
#define CAPTURE_TAKE_H

#include "base/error.h"
#include "capture/latency.h"
#include "capture/output.h"
#include "capture/serve.h"
#include "cuda/driver.h"
#include "gpuferry.h"
#include "vulkan_app.h"

#define TAKE_DEFAULT_TIMEOUT UINT64_MAX

enum take_destination {
    TAKE_TO_CUDA,
    TAKE_TO_VULKAN,
    TAKE_TO_HOST,
    TAKE_TO_DEFAULT
};

/* Their names, and NULL. */
extern const char *const take_destinations[];

struct take_request {
    const char *source;
    const char *record_name;
    const char *png_path;
    const char *output_path;
    const char *convert, *yuv;
    float mean[3], scale[3];
    uint64_t frames;      /* 0 for no limit */
    uint64_t duration_ns; /* the same */
    uint64_t timeout_ns;  /* the same */
    uint64_t slots;
    uint64_t gpu;
    enum take_destination to;
    struct serve_request serve;
    bool newest, direct, force, json, list, features, reopen;
};

struct take {
    struct take_request request;
    struct cuda_driver cuda;
    CUcontext context; /* NULL unless the frames go to CUDA, as the engine is */
    CUdevice device;
    gfy_engine *engine;
    struct vulkan_app *vulkan;
    const char *gpu_name; /* NULL for a capture to the host */
    bool emulated;
    gfy_capture *capture;
    const gfy_capture_info *info;
    gfy_recorder *recorder;
    struct serving serving;
    const gfy_frame *kept; /* the last good frame, held for --png */
    struct output output;
    uint8_t *returned; /* a frame, read back from the GPU */
    size_t returned_bytes;

    uint64_t frames, bytes;
    uint64_t first_ns, last_ns; /* when those frames arrived */
    uint64_t first_bytes;
    bool recording_whole, png_written, interrupted;
    gfy_capture_counts counts;
    struct latency latency;
};

/* Call take_close whatever the result. */
gfy_status take_open(struct take *take);
/* Takes frames until there are enough, and finishes the files even after a failure. */
gfy_status take_run(struct take *take);
gfy_status take_close(struct take *take);

/* take_files.c */

/* A held frame as it was before any conversion. */
const gfy_frame *take_as_arrived(struct take *take, const gfy_frame *frame);
/* Does nothing without --output, or for a damaged frame. */
gfy_status take_write_output(struct take *take, const gfy_frame *frame);
gfy_status take_save_png(struct take *take);

/* report.c */

void report_take_start(const struct take *take);
void report_take_progress(const struct take *take, double frames_per_second,
                          double bytes_per_second);
/* `failure` is GFY_OK, or has this thread's message. */
void report_take(const struct take *take, gfy_status failure);

/* lists.c */

/* `source` is NULL, or names GenTL producers. */
gfy_status list_devices(const char *source, bool json);
gfy_status list_features(const char *source, bool json);

#endif
