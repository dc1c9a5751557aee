/* Pixel formats: their names, and where their planes and samples lie. */
#ifndef CAPTURE_FORMAT_H
#define CAPTURE_FORMAT_H

#include "base/error.h"
#include "gpuferry/frame.h"
#include "kernels/pixels.h"

#include <stdbool.h>

/* No side of an image is longer, so that sizes stay far from overflow. */
#define FORMAT_LONGEST_SIDE ((uint32_t)1 << 20)

enum format_family {
    FORMAT_COMPRESSED,
    FORMAT_GRAY,
    FORMAT_BAYER,      /* `order` names the colours of two rows of two */
    FORMAT_RGB,        /* it names a pixel's bytes */
    FORMAT_YUV_PAIRS,  /* it names the bytes of two pixels */
    FORMAT_YUV_PLANES, /* it names the chroma samples, or their planes */
    FORMAT_FLOAT       /* it names the planes */
};

/* How YUV encodes colour: a standard, and whether 0 to 255 is used rather than 16 to 235. */
enum format_yuv {
    YUV_BT601 = 0,
    YUV_BT709 = 1,
    YUV_BT2020 = 2,
    YUV_FULL_RANGE = 4
};

struct format {
    char letters[5]; /* of its code; empty if that is the PFNC value */
    uint32_t pfnc;   /* or 0 */
    enum format_family family;
    uint8_t bits;        /* of a sample */
    uint8_t stored_bits; /* of a pixel in the first plane */
    char order[5];
    const char *names; /* its other names, between spaces; the best known first */
    bool in_pairs;     /* PACKING_PAIRS */
    /* For planar YUV. With one, it interleaves both chroma samples. */
    uint8_t chroma_planes;
    uint8_t chroma_rows; /* rows of the image for each one of a chroma plane */
    uint8_t yuv;         /* an enum format_yuv */
};

/* Ends with one whose `names` is NULL. */
extern const struct format format_table[];

/* By either of its codes. NULL if there is none. */
const struct format *format_find(uint32_t code);
uint32_t format_code(const struct format *format);
/* The V4L2 code for a PFNC value whose layout has one. Any other code comes back as it is. */
uint32_t format_prefer_v4l2(uint32_t code);

struct format_name {
    char text[28];
};

/* "NV12", "none", or "0x01080001" for a code that its letters would not give back. */
struct format_name format_name(uint32_t format);
/* The same for people, who know 0x010c0047 as "Mono12p". */
struct format_name format_title(uint32_t format);
/* Reads either, a name of PFNC, V4L2, ffmpeg or GStreamer, or any other code of up to four letters.
 */
gfy_status format_parse(const char *text, uint32_t *format);

/* Fills in consecutive planes from the image's format and size, with `pitch` bytes in a row of the
 * first (0: tightly packed). Returns their total bytes, or 0 if the layout is not known. */
size_t format_lay_out(gfy_image *image, size_t pitch);
/* Refuses a size that the image's format cannot have. */
gfy_status format_check_size(const gfy_image *image);
/* For a source that makes frames of the format that the user named: gives the image its V4L2 code,
 * checks its size, and lays it out tightly. `bytes` is 0 if the layout is not known. */
gfy_status format_settle(gfy_image *image, size_t *bytes);
/* Refuses too many planes, and numbers that no image has. */
gfy_status format_check(const gfy_image *image);

/* Whether the planes of an image of a known layout hold all its pixels, within `bytes`. A
 * recording's index, or a driver, can describe planes that do not. */
bool format_planes_hold(const gfy_image *image, size_t bytes);
/* For an image whose planes hold it, and that is not of floats. The channels are R, G and B, or Y,
 * U and V. */
struct pixel_map format_map(const gfy_image *image);

#endif
