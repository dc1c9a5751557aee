/* The source "fed", through which the application delivers frames from any vendor's SDK.
 *
 *   fed,bytes=N              our slots, pinned, for the application to announce to its card
 *   fed,bytes=N,memory=rdma  our slots in GPU memory, or pinned if that fails: check the route
 *   fed,bytes=N,memory=own   the application's own buffers, in host memory
 *
 * A buffer is the application's from gfy_feed_take until gfy_feed_commit, and the capture's from
 * then until gfy_feed_take returns it again or the capture closes. Stop the card before closing.
 */
#ifndef GPUFERRY_FEED_H
#define GPUFERRY_FEED_H

#include "capture.h"

/* What became of the frame that a buffer last held. */
typedef enum {
    GFY_FATE_UNUSED = 0,    /* one of our slots, handed out for the first time */
    GFY_FATE_DELIVERED = 1, /* the consumer has finished with it */
    GFY_FATE_DROPPED = 2    /* a newer frame replaced it */
} gfy_fate;

/* Waits for a buffer to become free. Each of our slots is free at the start. `fate` may be NULL. */
GFY_API gfy_status gfy_feed_take(gfy_capture *capture, void **buffer, gfy_fate *fate,
                                 int timeout_ms);

/* Begin with GFY_COMMIT_INIT. */
typedef struct {
    size_t size;
    void *buffer;
    size_t offset; /* where in the buffer the frame begins */
    size_t bytes;
    uint64_t sequence;     /* the SDK's number for the frame */
    uint64_t timestamp_ns; /* 0 on GFY_CLOCK_MONOTONIC means now */
    gfy_clock clock;
    gfy_frame_status status;
    /* NULL for the geometry in the source's name, if it has one. With no planes given, those of a
     * known format are worked out, tightly packed. */
    const gfy_image *image;
    uint32_t tags[GFY_FRAME_TAGS];
} gfy_commit;

/* clang-format off */
#define GFY_COMMIT_INIT \
    {sizeof(gfy_commit), NULL, 0, 0, 0, 0, GFY_CLOCK_MONOTONIC, GFY_FRAME_GOOD, NULL, {0, 0, 0, 0}}
/* clang-format on */

/* Hands over a filled buffer: any that the application holds, from any thread. On failure the
 * buffer stays the application's.
 *
 * With memory=own, at most `slots` buffers can be committed and not yet taken back. One more is
 * counted as an overrun, and the call returns GFY_ERROR_BUSY.
 *
 * The call never waits, except that the first on the direct route reads a little of the frame
 * back. If the card's writes did not arrive, it and the capture fail with GFY_ERROR_UNSUPPORTED. */
GFY_API gfy_status gfy_feed_commit(gfy_capture *capture, const gfy_commit *commit);

/* Says that no more frames will come. After the last one the consumer gets GFY_END, or, if
 * `failure` is not NULL, GFY_ERROR_IO with that text. Buffers can still be taken back. */
GFY_API gfy_status gfy_feed_end(gfy_capture *capture, const char *failure);

#endif
