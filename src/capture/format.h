/* Pixel formats: their names, and where the planes of the common ones lie. */
#ifndef CAPTURE_FORMAT_H
#define CAPTURE_FORMAT_H

#include "base/error.h"
#include "gpuferry/frame.h"

#include <stdbool.h>

/* No side of an image is longer, so that sizes stay far from overflow. */
#define FORMAT_LONGEST_SIDE ((uint32_t)1 << 20)

struct format_name {
    char text[12];
};

/* "NV12", "none", or "0x01080001" for a code that its letters would not give back. */
struct format_name format_name(uint32_t format);
bool format_is_known(uint32_t format);
/* Reads such a name, a common alias such as "Mono8", or any other code of up to four letters. */
gfy_status format_parse(const char *text, uint32_t *format);

/* Fills in consecutive planes from the image's format and size, with `pitch` bytes in a row of the
 * first (0: tightly packed). Returns their total bytes, or 0 if the layout is not known. */
size_t format_lay_out(gfy_image *image, size_t pitch);

/* Refuses too many planes, and numbers that no image has. */
gfy_status format_check(const gfy_image *image);

#endif
