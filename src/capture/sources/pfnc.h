/* GenICam's pixel formats (PFNC), as a frame's image. */
#ifndef CAPTURE_SOURCES_PFNC_H
#define CAPTURE_SOURCES_PFNC_H

#include "gpuferry/frame.h"

/* The image has the format's V4L2 code if there is one. It is zeroed if the numbers are no image's.
 */
gfy_image pfnc_describe(uint64_t format, uint64_t width, uint64_t height, uint64_t row_padding);

#endif
