/* What the plug-in for Aravis offers the library, which loads it at run time. Private to both. */
#ifndef CAPTURE_SOURCES_ARAVIS_PLUGIN_H
#define CAPTURE_SOURCES_ARAVIS_PLUGIN_H

#include "gpuferry/frame.h"
#include "gpuferry/status.h"

/* The plug-in's one export. Its number changes with anything in this file. */
#define ARAVIS_PLUGIN_ENTRY gpuferry_aravis_2
#define ARAVIS_PLUGIN_ENTRY_NAME "gpuferry_aravis_2"

struct aravis_camera;

struct aravis_description {
    char device[256];
    size_t frame_bytes;
    double frames_per_second;
    gfy_image image;
};

/* Called on Aravis's threads, until `close`. */
struct aravis_listener {
    void *context;
    void (*filled)(void *context, size_t slot, gfy_frame *frame);
    /* No more frames will come. `why` follows the camera's name. */
    void (*failed)(void *context, gfy_status status, const char *why);
};

struct aravis_plugin {
    /* The cause of this thread's last failure. */
    const char *(*problem)(void);
    /* Whatever the result, close the camera unless it is NULL. */
    gfy_status (*open)(const char *address, struct aravis_camera **camera);
    gfy_status (*set_feature)(struct aravis_camera *camera, const char *name, const char *value);
    /* Takes the format's GenICam name, and its V4L2 code or 0. */
    gfy_status (*set_format)(struct aravis_camera *camera, const char *name, uint32_t code);
    gfy_status (*set_rate)(struct aravis_camera *camera, double frames_per_second);
    gfy_status (*describe)(struct aravis_camera *camera, struct aravis_description *description);
    /* Makes the stream, for slots that lie `stride` bytes apart. */
    gfy_status (*attach)(struct aravis_camera *camera, uint8_t *slots, size_t slot_count,
                         size_t stride, struct aravis_listener listener);
    /* The slot is the plug-in's until `filled` names it. */
    void (*give)(struct aravis_camera *camera, size_t slot);
    gfy_status (*start)(struct aravis_camera *camera);
    void (*close)(struct aravis_camera *camera);
    /* Visits the cameras on USB, and turns discovery on the network off for this process. */
    void (*list)(void (*visit)(void *context, const char *source, const char *description),
                 void *context);
};

typedef const struct aravis_plugin *aravis_plugin_entry(void);

#endif
