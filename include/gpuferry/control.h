/* Controlling open captures: their features, stopping and starting, and sets of several cameras.
 *
 *     gfy_feature_set(capture, "ExposureTime", "5000");
 *     gfy_feature_set(capture, "TriggerSoftware", NULL);
 *
 * These calls may be made while another thread takes frames. They wait for the camera's answer.
 */
#ifndef GPUFERRY_CONTROL_H
#define GPUFERRY_CONTROL_H

#include "capture.h"

typedef enum {
    GFY_FEATURE_INTEGER = 0,
    GFY_FEATURE_FLOAT = 1,
    GFY_FEATURE_BOOLEAN = 2,
    GFY_FEATURE_CHOICE = 3,
    GFY_FEATURE_TEXT = 4,
    GFY_FEATURE_COMMAND = 5
} gfy_feature_type;

/* A GenICam feature or a V4L2 control, as it is at the moment. Begin with GFY_FEATURE_INIT. */
typedef struct {
    size_t size;
    gfy_feature_type type;
    int readable;
    int writable;
    double number;                 /* the value of an integer, float or boolean */
    double minimum, maximum, step; /* of an integer or float. A step of 0 allows any value */
    char name[128];
    char value[256]; /* as gfy_feature_set takes it. Empty unless `readable` */
    char unit[32];
    char description[512];
    char choices[2560]; /* as many as fit, each ended by a newline */
} gfy_feature;

/* clang-format off */
#define GFY_FEATURE_INIT \
    {sizeof(gfy_feature), GFY_FEATURE_INTEGER, 0, 0, 0, 0, 0, 0, "", "", "", "", ""}
/* clang-format on */

/* Lists the features: count `index` up from 0 until the result is GFY_END. */
GFY_API gfy_status gfy_feature_at(gfy_capture *capture, size_t index, gfy_feature *feature);

/* Names, and the values of a choice, may differ from the camera's in case, spaces and underscores.
 * An unknown name gives GFY_ERROR_ARGUMENT, with the nearest names. */
GFY_API gfy_status gfy_feature_get(gfy_capture *capture, const char *name, gfy_feature *feature);

/* Sets a feature, or with a `value` of NULL runs a command. A value that the camera does not take
 * now gives GFY_ERROR_UNSUPPORTED, with what it does take. */
GFY_API gfy_status gfy_feature_set(gfy_capture *capture, const char *name, const char *value);

/* The registers of a GenTL camera, for a GenApi node map of the application's own. See
 * examples/gentl_port.c. */
GFY_API gfy_status gfy_port_read(gfy_capture *capture, uint64_t address, void *dst, size_t bytes);
GFY_API gfy_status gfy_port_write(gfy_capture *capture, uint64_t address, const void *src,
                                  size_t bytes);

#define GFY_MOST_CAMERAS 64

/* Starts those of the captures that are stopped, all at the same time, and waits until they run.
 * If one fails to start, none of them is left running. */
GFY_API gfy_status gfy_capture_start(gfy_capture *const *captures, size_t count);

/* Stops the captures' sources. They stay open, held frames stay valid, and the frames that wait can
 * still be taken. The pause counts as no loss. */
GFY_API gfy_status gfy_capture_stop(gfy_capture *const *captures, size_t count);

/* The field of gfy_frame that says which frames belong together. */
typedef enum {
    GFY_MATCH_SEQUENCE = 0,
    GFY_MATCH_TIMESTAMP = 1, /* the cameras' clocks must agree, as they do under PTP */
    GFY_MATCH_ARRIVAL = 2
} gfy_match;

/* Takes one frame of each capture, such that their fields differ by at most `tolerance`, in numbers
 * or nanoseconds. Older frames that have no partners are dropped, and counted as `unmatched`.
 *
 * Frame i is that of captures[i], and is ready on streams[i]; `streams` may be NULL. Release each
 * as usual. The results are those of gfy_capture_next, and on failure no frame is held. */
GFY_API gfy_status gfy_capture_next_set(gfy_capture *const *captures, size_t count,
                                        const gfy_frame **frames, gfy_match match,
                                        uint64_t tolerance, int timeout_ms,
                                        const gfy_stream *streams);

#endif
