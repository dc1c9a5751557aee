/* GenICam features, through the plug-in for Aravis: what the sources aravis and gentl share. */
#ifndef CAPTURE_SOURCES_GENICAM_H
#define CAPTURE_SOURCES_GENICAM_H

#include "capture/sources/aravis_plugin.h"
#include "capture/sources/source.h"

struct genicam {
    const struct aravis_plugin *plugin;
    struct aravis_camera *camera; /* NULL while closed */
};

gfy_status genicam_load(struct genicam *genicam);
void genicam_close(struct genicam *genicam);
/* Gives a result of the plug-in's its message. */
gfy_status genicam_check(const struct genicam *genicam, gfy_status status);

/* Applies the options of the source's name that no rule took, in their order. They may repeat,
 * since features depend on selectors. */
gfy_status genicam_apply_options(gfy_capture *capture, const struct genicam *genicam);
/* Refuses a length of frames, after a change of features, that the slots cannot hold. */
gfy_status genicam_check_room(const gfy_capture *capture, size_t frame_bytes);

#endif
