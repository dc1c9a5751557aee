/* Turns a frame into plain grey or RGB, and saves it as a PNG. */
#ifndef CAPTURE_PICTURE_H
#define CAPTURE_PICTURE_H

#include "base/error.h"
#include "gpuferry/frame.h"

#include <stdbool.h>

enum picture_kind {
    PICTURE_GREY,
    PICTURE_DEEP_GREY, /* 16 bits, in the host's byte order */
    PICTURE_RGB
};

struct picture_source {
    const gfy_frame *frame;
    const uint8_t *bytes; /* the frame's, in host memory */
    unsigned yuv;         /* an enum format_yuv */
};

/* Tightly packed. The caller frees `pixels`. */
struct picture {
    enum picture_kind kind;
    void *pixels;
};

gfy_status picture_check_format(uint32_t format);
gfy_status picture_convert(const struct picture_source *source, struct picture *picture);

/* Finds a path that cannot be written, or must not be, and leaves it as it is. `others` are
 * the files that other options write, and NULL. */
gfy_status picture_check_path(const char *path, bool overwrite, const char *const *others);
gfy_status picture_save(const char *path, bool overwrite, const struct picture_source *source);

#endif
