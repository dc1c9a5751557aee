/* Frames from cameras and grabbers, through one ring of slots whatever the source.
 *
 *     gfy_capture_open(engine, "v4l2:/dev/video0,format=YUYV", NULL, &capture);
 *     while (gfy_capture_next(capture, &frame, 1000, stream) == GFY_OK) {
 *         kernel<<<grid, block, 0, stream>>>(frame->address);
 *         gfy_capture_release(capture, frame, stream);
 *     }
 *
 * No call in that loop waits for the GPU. A time-out of 0 never waits, and a negative one waits
 * without end. A capture to the host ignores streams.
 */
#ifndef GPUFERRY_CAPTURE_H
#define GPUFERRY_CAPTURE_H

#include "engine.h"
#include "frame.h"

typedef struct gfy_capture gfy_capture;

/* What happens when the consumer is slower than the source. */
typedef enum {
    GFY_CAPTURE_EVERY = 0, /* frames wait in order; with the ring full, new ones are lost */
    GFY_CAPTURE_NEWEST = 1 /* a new frame replaces the one that waits. Needs two spare slots */
} gfy_capture_policy;

/* Begin with GFY_CAPTURE_OPTIONS_INIT. Zero is the default of every field after `size`. */
typedef struct {
    size_t size;
    size_t slots; /* 2 to 1024. Default: 8. A source may need another number */
    gfy_capture_policy policy;
    int require_direct; /* fail with GFY_ERROR_UNSUPPORTED rather than take another route */
    int stopped;        /* open the source, and leave it to gfy_capture_start to start it */
    int reopen;         /* wait for a camera that goes away, and open it again with its settings */
    /* Delivers frames in another format, with no padding: "gray8", "gray16", "rgb8", "bgr8"; planes
     * of floats, "rgbf16", "rgbf32", "bgrf16", "bgrf32", "grayf16", "grayf32"; or an unpacked
     * mosaic such as "BayerRG16". A frame that cannot be converted comes as damaged, with no bytes.
     */
    const char *convert;
    /* "bt601", "bt709" or "bt2020", with "-full" for the full range. Default: what the source says,
     * else "bt601". */
    const char *yuv;
    /* A float is (sample - mean) * scale, by plane. A scale of 0 stands for 1. */
    float mean[3];
    float scale[3];
} gfy_capture_options;

/* clang-format off */
#define GFY_CAPTURE_OPTIONS_INIT \
    {sizeof(gfy_capture_options), 0, GFY_CAPTURE_EVERY, 0, 0, 0, NULL, NULL, {0, 0, 0}, {0, 0, 0}}
/* clang-format on */

/* Starts the source named KIND[:NAME][,key=value...], for delivery to the current context's GPU
 * or with none the engine's. `options` may be NULL. Close the capture before its engine. */
GFY_API gfy_status gfy_capture_open(gfy_engine *engine, const char *source,
                                    const gfy_capture_options *options, gfy_capture **capture);

/* The same for delivery to host memory. Needs no GPU and no driver. */
GFY_API gfy_status gfy_capture_open_host(const char *source, const gfy_capture_options *options,
                                         gfy_capture **capture);

/* Stops the source, waits for the work that released frames are ordered after, and frees the
 * capture. While a frame is held, or a recorder or server is open, it returns GFY_ERROR_BUSY and
 * changes nothing. If a device's driver hangs, it closes and returns GFY_ERROR_IO. NULL is a
 * success. */
GFY_API gfy_status gfy_capture_close(gfy_capture *capture);

/* Takes the next frame. Its description is ready now, and its bytes are ready for work queued on
 * `stream` from now on. Damaged frames are delivered too: check `status`.
 *
 * Returns GFY_ERROR_TIMEOUT if none came. Once the source has ended or failed, the frames that
 * wait are still delivered, and then every call returns GFY_END or that failure. A stream that is
 * capturing a graph, or is of another context, is refused and the frame stays in the ring. */
GFY_API gfy_status gfy_capture_next(gfy_capture *capture, const gfy_frame **frame, int timeout_ms,
                                    gfy_stream stream);

/* Waits for one frame as gfy_capture_next does, then takes what is there, up to `most`. */
GFY_API gfy_status gfy_capture_next_batch(gfy_capture *capture, const gfy_frame **frames,
                                          size_t most, size_t *count, int timeout_ms,
                                          gfy_stream stream);

/* Gives a frame back. Its slot is reused once the work now queued on `stream` has finished.
 * Frames may be released in any order, and on another stream than they were taken for. After
 * GFY_ERROR_GPU_FAULT the frame counts as released. */
GFY_API gfy_status gfy_capture_release(gfy_capture *capture, const gfy_frame *frame,
                                       gfy_stream stream);

/* Makes every call that waits for a frame or a buffer, now or later, return GFY_ERROR_CANCELLED.
 * Held frames stay valid, and are released as usual. */
GFY_API gfy_status gfy_capture_cancel(gfy_capture *capture);

/* A descriptor for poll or epoll that is readable while gfy_capture_next would not wait, and now
 * and then when it would. It is the capture's: do not read or close it. */
GFY_API gfy_status gfy_capture_descriptor(gfy_capture *capture, intptr_t *descriptor);

typedef enum {
    GFY_CAPTURE_DIRECT = 0, /* the card writes into GPU memory */
    GFY_CAPTURE_PINNED = 1, /* it writes into our pinned ring, and the GPU fetches from there */
    GFY_CAPTURE_STAGED = 2, /* it writes into its driver's own buffers, which are staged */
    GFY_CAPTURE_HOST = 3    /* frames stay in the host memory that they arrived in */
} gfy_capture_route;

/* Owned by the capture, and valid until it closes. Later releases may add fields at the end. */
typedef struct {
    const char *device; /* what the source calls itself */
    gfy_capture_route route;
    const char *route_name; /* "direct", "pinned", "staged" or "host" */
    const char *reason;     /* why each better route was not taken */
    size_t slots;
    size_t slot_bytes;        /* the longest frame possible */
    double frames_per_second; /* 0 if the source has no set rate */
    gfy_image image;          /* what the source agreed to; each frame carries its own */
    gfy_image converted;      /* what `image` becomes; all zero without the option `convert` */
    /* Where a GenTL camera's GenICam description is, as in "local:NAME.zip;ADDRESS;LENGTH", for
     * gfy_port_read. NULL for other sources. */
    const char *port_url;
} gfy_capture_info;

GFY_API gfy_status gfy_capture_describe(gfy_capture *capture, const gfy_capture_info **info);

#define GFY_COUNT_UNKNOWN UINT64_MAX

/* Begin with GFY_CAPTURE_COUNTS_INIT. At every moment produced = delivered + lost, and
 * lost = overrun + superseded + missed + unmatched. Where `missed` is GFY_COUNT_UNKNOWN it is left
 * out of those sums, which are then lower bounds. */
typedef struct {
    size_t size;
    uint64_t produced;
    uint64_t delivered;
    uint64_t lost;
    uint64_t overrun;    /* no slot was free */
    uint64_t superseded; /* replaced by a newer frame, under GFY_CAPTURE_NEWEST */
    uint64_t missed;     /* gaps in the source's numbers: lost in the camera, link or driver */
    uint64_t damaged;    /* of those delivered */
    uint64_t waiting;    /* in the ring, and in no other count yet */
    uint64_t unmatched;  /* dropped by gfy_capture_next_set for want of partners */
    uint64_t reopened;   /* how often the camera went away and came back */
} gfy_capture_counts;

/* clang-format off */
#define GFY_CAPTURE_COUNTS_INIT {sizeof(gfy_capture_counts), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}
/* clang-format on */

GFY_API gfy_status gfy_capture_count(gfy_capture *capture, gfy_capture_counts *counts);

#endif
