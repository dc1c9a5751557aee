/* The source "v4l2": what its files share. */
#ifndef CAPTURE_SOURCES_V4L2_V4L2_H
#define CAPTURE_SOURCES_V4L2_V4L2_H

#include "capture/sources/source.h"

#include <linux/videodev2.h>
#include <sys/time.h>

extern const struct source_kind v4l2_source;

/* One of the separate buffers that a frame has. Only the multi-planar interface has several. */
struct camera_part {
    size_t start; /* in the slot, on a page */
    size_t bytes;
    size_t pitch;
};

#define CAMERA_MAX_CONTROLS 512

struct camera_control {
    uint32_t id;
    char name[36];
};

/* Zero in any field keeps what the device has. */
struct camera_settings {
    uint32_t format, width, height;
    struct source_rate rate;
};

struct camera {
    char path[256];
    bool open;
    int descriptor;
    enum v4l2_buf_type type;
    struct camera_part parts[GFY_MOST_PLANES];
    size_t part_count;
    unsigned yuv; /* an enum format_yuv */
    struct camera_settings settings;
    struct camera_control controls[CAMERA_MAX_CONTROLS];
    size_t control_count; /* 0 until they are asked for */

    /* The route that is being tried, or was taken. */
    enum v4l2_memory memory;
    bool has_buffers;
    bool streaming;
    size_t queued;
    bool is_queued[RING_MAX_SLOTS];
    size_t export_count;
    int *exports;    /* a dma-buf for each part of each slot */
    uint8_t *mapped; /* the driver's buffers, laid out as slots */
    size_t mapped_bytes;
    /* Frames are copied from those buffers into our slots, so that they outlive the device. */
    bool copies;

    uint32_t number;   /* the driver's, for the last frame */
    uint64_t sequence; /* the same, carried on past 32 bits and restarts */
    bool restarted;    /* since that frame */
};

/* A v4l2_buffer of either interface. It points into itself, so it must not be copied. */
struct camera_buffer {
    struct v4l2_buffer buffer;
    struct v4l2_plane planes[VIDEO_MAX_PLANES];
};

static inline bool camera_is_multiplanar(const struct camera *camera)
{
    return camera->type == V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE;
}

/* device.c */

/* Makes an ioctl. Returns 0, or the errno. */
int camera_ioctl(const struct camera *camera, unsigned long request, void *argument);
/* Turns such a result into a status. `action` follows "cannot". */
gfy_status camera_check(const struct camera *camera, int error, const char *action);
gfy_status camera_open(struct camera *camera, const char *name, char *device, size_t device_bytes);
void camera_close(struct camera *camera);
/* Sets the device up, and fills in the parts and the capture's image and rate. */
gfy_status camera_negotiate(struct camera *camera, const struct camera_settings *settings,
                            gfy_capture_info *info);
void camera_list(capture_visitor *visit, void *context);

/* controls.c */

extern const struct feature_calls camera_controls;

/* buffers.c */

void camera_begin_buffer(const struct camera *camera, size_t index, struct camera_buffer *buffer);
/* Makes the ring, for the kind of buffers in `memory`. */
gfy_status camera_provide(gfy_capture *capture);
gfy_status camera_queue_slot(struct camera *camera, const struct frame_slot *slot);
/* Gives the driver every free slot. */
gfy_status camera_queue_free_slots(gfy_capture *capture);
/* Stops the stream, pauses, and starts it again with the slots that the driver had. */
gfy_status camera_restart(gfy_capture *capture);
/* Gives a device that was opened afresh buffers for the slots that the ring has. */
gfy_status camera_provide_again(gfy_capture *capture);
/* Queues the free slots and starts the stream, unless it runs. */
gfy_status camera_resume(gfy_capture *capture);
/* Stops the stream, which takes every buffer off the driver's queues. */
void camera_pause(gfy_capture *capture);
/* Stops the stream, and takes our memory away from the driver. */
void camera_stop(gfy_capture *capture);
/* Unmaps and frees the driver's own buffers. Call it once nothing reads them. */
void camera_unmap(struct camera *camera);

#endif
