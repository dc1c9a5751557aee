/* What the plug-in's files share. */
#ifndef ARAVIS_CAMERA_H
#define ARAVIS_CAMERA_H

#include "capture/sources/aravis_plugin.h"

#include <arv.h>
#include <stdatomic.h>
#include <stdbool.h>

struct aravis_camera {
    ArvCamera *camera;
    char name[256];
    aravis_image_maker *make_image;
    GPtrArray *feature_names; /* NULL until they are asked for */
    struct aravis_description description;
    struct aravis_listener listener;
    ArvStream *stream;
    ArvBuffer **buffers; /* one for each slot, with a reference of our own */
    size_t buffer_count;
    bool started;
    _Atomic bool lost;

    /* The stream's thread has these. */
    bool begun;                /* a frame has been reported */
    _Atomic unsigned unusable; /* buffers that came back before that */
    uint64_t last_id;          /* as the camera sent it */
    uint64_t wrapped;          /* how many ids came before the present round */
    uint64_t sequence;         /* of the last frame */
    uint64_t underruns;        /* Aravis's count of them at the last frame */
};

/* camera.c */

/* Sets this thread's problem, and returns `status`. */
gfy_status camera_fail(gfy_status status, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The same for Aravis's own error, which it frees. `action` follows "cannot". NULL is GFY_OK. */
gfy_status camera_check(GError *error, const char *action);

gfy_status camera_acquire(struct aravis_camera *camera, bool on);

/* features.c */

const char *const *feature_names(struct aravis_camera *camera, size_t *count);
gfy_status feature_describe(struct aravis_camera *camera, const char *name, gfy_feature *feature);
gfy_status feature_set(struct aravis_camera *camera, const char *name, const char *value);

/* port.c */

ArvDevice *port_open(const struct aravis_port *port, GError **error);

/* stream.c */

gfy_status stream_attach(struct aravis_camera *camera, uint8_t *slots, size_t slot_count,
                         size_t stride, struct aravis_listener listener);
void stream_give(struct aravis_camera *camera, size_t slot);
gfy_status stream_check(struct aravis_camera *camera);
void stream_detach(struct aravis_camera *camera);

#endif
