/* A captured frame: its bytes, its geometry and what its source said about it. */
#ifndef GPUFERRY_FRAME_H
#define GPUFERRY_FRAME_H

#include <stddef.h>
#include <stdint.h>

#define GFY_MOST_PLANES 4
#define GFY_FRAME_TAGS 4

/* A pixel format's code, as V4L2 defines them: GFY_FOURCC('N', 'V', '1', '2'). */
#define GFY_FOURCC(a, b, c, d)                                                                     \
    ((uint32_t)(a) | (uint32_t)(b) << 8 | (uint32_t)(c) << 16 | (uint32_t)(d) << 24)

typedef struct {
    size_t offset; /* from the frame's address */
    size_t pitch;  /* bytes from one row to the next, or 0 if rows are not whole bytes */
    size_t bytes;
} gfy_plane;

/* All zero for data with no geometry. A compressed image has a format and a size but no planes. */
typedef struct {
    /* A V4L2 code where the layout has one. Any other is the source's own, such as a GenICam
     * PFNC value, which never equals a V4L2 code. */
    uint32_t format;
    uint32_t width;
    uint32_t height;
    uint32_t plane_count;
    gfy_plane planes[GFY_MOST_PLANES];
} gfy_image;

/* Treat anything but GFY_FRAME_GOOD as damage: later releases may name more kinds. */
typedef enum {
    GFY_FRAME_GOOD = 0,
    GFY_FRAME_DAMAGED = 1,    /* the source reported an error */
    GFY_FRAME_INCOMPLETE = 2, /* packets are missing, or the planes reach past `bytes` */
    GFY_FRAME_BAD_LENGTH = 3 /* the source reported more than its buffer holds: no bytes are kept */
} gfy_frame_status;

typedef enum {
    GFY_CLOCK_MONOTONIC = 0, /* this host's CLOCK_MONOTONIC */
    GFY_CLOCK_REALTIME = 1,  /* since 1970, UTC */
    GFY_CLOCK_DEVICE = 2     /* the camera's own, or another whose start this host does not know */
} gfy_clock;

/* Owned by the capture, and valid until released. Later releases may add fields at the end. */
typedef struct {
    void *address; /* in the destination's memory */
    size_t bytes;
    /* The same bytes for the CPU, readable at once. NULL on the direct route. */
    const void *host;
    uint64_t sequence; /* the source's number for the frame */
    uint64_t timestamp_ns;
    gfy_clock clock; /* that of `timestamp_ns` */
    gfy_frame_status status;
    uint64_t arrival_ns; /* when the library got the frame, on GFY_CLOCK_MONOTONIC */
    gfy_image image;
    uint32_t tags[GFY_FRAME_TAGS]; /* each source says what it puts here */
} gfy_frame;

#endif
