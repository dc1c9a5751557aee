/* The source "gentl": what its files share. */
#ifndef CAPTURE_SOURCES_GENTL_GENTL_H
#define CAPTURE_SOURCES_GENTL_GENTL_H

#include "capture/sources/genicam.h"
#include "capture/sources/gentl/producer.h"

/* What has a port, and so features. */
enum gentl_module {
    GENTL_CAMERA, /* GenTL's remote device */
    GENTL_STREAM,
    GENTL_DEVICE,
    GENTL_INTERFACE,
    GENTL_SYSTEM,
    GENTL_MODULES
};

struct gentl_port {
    gfy_capture *capture;
    void *handle;
    struct genicam features;
    bool tried; /* to read its description */
};

struct gentl {
    const char *wanted; /* the option device, or NULL */
    uint64_t timeout_ns;
    bool is_trusted;  /* to reach GPU memory if it accepts it */
    bool port_is_own; /* the application has the features, and starts the camera */

    struct gentl_producer *producer;
    struct gentl_text id, url;
    /* Frames have a thread to themselves, so that a slow feature delays none. */
    struct gentl_caller control, pump;
    struct gentl_port ports[GENTL_MODULES];
    void *bounce; /* what a port is given in place of its caller's memory */
    uint64_t tick_hz;
    bool answers_probe;

    /* From `resume` until `pause`. */
    struct aravis_description description;
    void *event;
    bool grabbing;
    size_t announced, queued;
    void *buffers[RING_MAX_SLOTS];
    bool is_queued[RING_MAX_SLOTS];
    bool counts_underruns;
    uint64_t underruns;
    uint64_t last_id, wrapped;
    bool has_ids, has_id_zero;

    os_mutex proof_lock; /* serialises source_check_written. Taken with no other lock held */
};

static inline void *gentl_handle(const struct gentl *gentl, enum gentl_module module)
{
    return gentl->ports[module].handle;
}

/* Where the producer is told that a slot is. */
static inline uint8_t *gentl_address(const struct frame_slot *slot)
{
    return slot->host ? slot->host : slot->device;
}

/* device.c */

/* Runs a job on the control thread. */
gfy_status gentl_control(gfy_capture *capture, gfy_status (*job)(void *), void *argument);
/* Finds the camera, and opens it and its stream. */
gfy_status gentl_connect(gfy_capture *capture);
void gentl_disconnect(gfy_capture *capture);
gfy_status gentl_search(const char *name, uint64_t timeout_ns, capture_visitor *visit,
                        void *context);

/* ports.c */

extern const struct feature_calls gentl_features;
/* For a job. */
struct gentl_text gentl_find_url(struct gentl_caller *caller, void *port);
/* Reads a module's description. */
gfy_status gentl_open_features(gfy_capture *capture, enum gentl_module module);

/* stream.c */

struct gentl_needs {
    size_t frame_bytes; /* 0 if nobody says */
    size_t slots, alignment;
};

/* Also fills in `description`. */
gfy_status gentl_find_needs(gfy_capture *capture, struct gentl_needs *needs);
/* Whether the producer takes slots in GPU memory. Leaves none announced. */
gfy_status gentl_try_slots(gfy_capture *capture);
gfy_status gentl_resume(gfy_capture *capture);
gfy_status gentl_run(gfy_capture *capture);
void gentl_pause(gfy_capture *capture);

/* buffer.c */

/* For the pump's job: asks what a filled buffer holds. */
gfy_frame gentl_describe_buffer(gfy_capture *capture, const struct frame_slot *slot);

#endif
