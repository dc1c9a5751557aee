/* Plans the conversion of an image to another pixel format, and runs it on the CPU. */
#ifndef CAPTURE_PIXELS_H
#define CAPTURE_PIXELS_H

#include "capture/format.h"

struct pixels_request {
    uint32_t format;
    unsigned yuv; /* an enum format_yuv */
    float mean[3], scale[3];
};

/* Reads the name of a format that images can be converted to. */
gfy_status pixels_parse_target(const char *text, uint32_t *format);
gfy_status pixels_parse_yuv(const char *text, unsigned *yuv);

/* Describes what an image of this format and size becomes, or refuses it. */
gfy_status pixels_describe(const gfy_image *image, uint32_t format, gfy_image *converted,
                           size_t *bytes);
/* The same for a frame of `bytes`, whose planes must hold its image. Fills in all of the task but
 * its two addresses. */
gfy_status pixels_plan(const struct pixels_request *request, const gfy_image *image, size_t bytes,
                       gfy_image *converted, struct pixels_task *task);

void pixels_convert(const struct pixels_task *task, void *dst, const void *src);

/* The shares of red, green and blue in luma. */
const double *pixels_luma_weights(unsigned yuv);

#endif
