/* What the plug-in for Aravis offers the library, which loads it at run time. Private to both. */
#ifndef CAPTURE_SOURCES_ARAVIS_PLUGIN_H
#define CAPTURE_SOURCES_ARAVIS_PLUGIN_H

#include "gpuferry/control.h"

#include <stdbool.h>

/* The plug-in's one export. Its number changes with anything in this file. */
#define ARAVIS_PLUGIN_ENTRY gpuferry_aravis_3
#define ARAVIS_PLUGIN_ENTRY_NAME "gpuferry_aravis_3"

/* A camera that Aravis drives, or only the features of what is behind a port. */
struct aravis_camera;

/* The library's pfnc_describe. */
typedef gfy_image aravis_image_maker(uint64_t format, uint64_t width, uint64_t height,
                                     uint64_t row_padding);

struct aravis_description {
    size_t frame_bytes; /* 0 if the camera does not say */
    double frames_per_second;
    gfy_image image;
};

/* Registers that the library reaches in a way of its own. */
struct aravis_port {
    const char *name; /* for messages */
    const char *url;  /* of their GenICam description */
    void *context;
    /* GFY_ERROR_IO means no answer, and any other failure a refusal. */
    gfy_status (*transfer)(void *context, bool writing, uint64_t address, void *data, size_t bytes,
                           const char **problem);
};

/* Called on Aravis's threads, until `detach`. */
struct aravis_listener {
    void *context;
    void (*filled)(void *context, size_t slot, gfy_frame *frame);
};

struct aravis_plugin {
    /* The cause of this thread's last failure. */
    const char *(*problem)(void);
    /* Whatever the result of these two, close the camera unless it is NULL. */
    gfy_status (*open)(const char *address, aravis_image_maker *, struct aravis_camera **camera);
    gfy_status (*open_port)(const struct aravis_port *port, aravis_image_maker *,
                            struct aravis_camera **camera);
    void (*close)(struct aravis_camera *camera);
    const char *(*name)(struct aravis_camera *camera);

    const char *const *(*feature_names)(struct aravis_camera *camera, size_t *count);
    /* These two are as in struct feature_calls. */
    gfy_status (*describe_feature)(struct aravis_camera *camera, const char *name,
                                   gfy_feature *feature);
    gfy_status (*set_feature)(struct aravis_camera *camera, const char *name, const char *value);
    /* Takes the format's GenICam name, and its V4L2 code or 0. */
    gfy_status (*set_format)(struct aravis_camera *camera, const char *name, uint32_t code);
    gfy_status (*set_rate)(struct aravis_camera *camera, double frames_per_second);
    gfy_status (*describe)(struct aravis_camera *camera, struct aravis_description *description);
    /* Runs AcquisitionStart or AcquisitionStop. */
    gfy_status (*acquire)(struct aravis_camera *camera, bool on);

    /* The rest is for cameras that Aravis drives. */

    /* Makes the stream, for slots that lie `stride` bytes apart. */
    gfy_status (*attach)(struct aravis_camera *camera, uint8_t *slots, size_t slot_count,
                         size_t stride, struct aravis_listener listener);
    /* The slot is the plug-in's until `filled` names it, or until `detach`. */
    void (*give)(struct aravis_camera *camera, size_t slot);
    /* Fails once no more frames will come. */
    gfy_status (*check)(struct aravis_camera *camera);
    /* Stops the camera, and ends the stream if there is one. */
    void (*detach)(struct aravis_camera *camera);
    /* Visits the cameras on USB, and turns discovery on the network off for this process. */
    void (*list)(void (*visit)(void *context, const char *source, const char *description),
                 void *context);
};

typedef const struct aravis_plugin *aravis_plugin_entry(void);

#endif
