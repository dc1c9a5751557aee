/* Serves a capture's frames while they are processed. Other processes, on this machine or others,
 * receive them as the source "ucx:HOST:PORT". Linux only, and needs UCX.
 *
 *     gfy_server_open(capture, ":7000", NULL, &server);
 *     while (gfy_capture_next(capture, &frame, -1, stream) == GFY_OK) {
 *         gfy_serve(server, frame, stream);
 *         gfy_capture_release(capture, frame, stream);
 *     }
 *     gfy_server_flush(server, -1);
 *     gfy_server_close(server, NULL);
 *
 * Frames are not encrypted. A time-out of 0 never waits, and a negative one waits without end,
 * even after gfy_capture_cancel.
 */
#ifndef GPUFERRY_SERVE_H
#define GPUFERRY_SERVE_H

#include "capture.h"

typedef struct gfy_server gfy_server;

typedef enum {
    GFY_SHARE_ALL = 0, /* every receiver gets every frame */
    GFY_SHARE_ONE = 1  /* each frame goes to one receiver that has a free slot */
} gfy_share;

/* What happens to a frame when a receiver has no free slot for it, or there is no receiver. */
typedef enum {
    GFY_PACE_AUTO = 0, /* wait if the source runs at its consumer's pace, or is "fed"; else drop */
    GFY_PACE_WAIT = 1, /* the frame keeps its slot until it can be sent */
    GFY_PACE_DROP = 2  /* that receiver loses the frame, and nobody waits */
} gfy_pace;

/* Begin with GFY_SERVER_OPTIONS_INIT. Zero is the default of every field after `size`. */
typedef struct {
    size_t size;
    gfy_share share;
    gfy_pace pace;
    /* A file with the key that receivers must prove. Default: the file that GPUFERRY_KEY_FILE
     * names, or the text in GPUFERRY_KEY. Any address but loopback needs a key. */
    const char *key_file;
    /* Either end gives up on the other after so long a silence: 100 or more. Default: 5000 */
    int silence_ms;
} gfy_server_options;

/* clang-format off */
#define GFY_SERVER_OPTIONS_INIT {sizeof(gfy_server_options), GFY_SHARE_ALL, GFY_PACE_AUTO, NULL, 0}
/* clang-format on */

/* Listens at HOST:PORT. With no host that is loopback, and port 0 takes any that is free. A port in
 * use gives GFY_ERROR_BUSY. `options` may be NULL. Close the server before its capture. */
GFY_API gfy_status gfy_server_open(gfy_capture *capture, const char *address,
                                   const gfy_server_options *options, gfy_server **server);

/* Where the server listens, such as "127.0.0.1:7000". Valid until it closes. */
GFY_API gfy_status gfy_server_address(gfy_server *server, const char **address);

/* Waits until at least so many receivers are connected. A server takes up to 64. */
GFY_API gfy_status gfy_server_await(gfy_server *server, size_t receivers, int timeout_ms);

/* Queues a held frame for sending, and waits neither for the network nor for the GPU. Release the
 * frame as usual: its slot is kept until it is sent.
 *
 * The frame goes as it arrived, before any conversion. Kernels queued on `stream` after this call
 * may change the frame. On a capture to the host, leave its bytes as they are. A server takes a
 * frame once. */
GFY_API gfy_status gfy_serve(gfy_server *server, const gfy_frame *frame, gfy_stream stream);

/* Waits until no frame is `waiting`. Under GFY_PACE_WAIT that needs a receiver. */
GFY_API gfy_status gfy_server_flush(gfy_server *server, int timeout_ms);

/* Begin with GFY_SERVER_COUNTS_INIT. At every moment served = sent + lost + waiting. */
typedef struct {
    size_t size;
    uint64_t served;     /* given to gfy_serve */
    uint64_t sent;       /* reached at least one receiver's ring */
    uint64_t lost;       /* reached none */
    uint64_t waiting;    /* queued, or on their way to a receiver */
    uint64_t deliveries; /* frames that receivers got, summed over them */
    uint64_t skipped;    /* the same for frames that were meant for them and did not arrive */
    uint64_t receivers;  /* connected now */
    uint64_t failed;     /* receivers that died, fell silent or broke the protocol */
    uint64_t refused;    /* connections that never became receivers */
} gfy_server_counts;

/* clang-format off */
#define GFY_SERVER_COUNTS_INIT {sizeof(gfy_server_counts), 0, 0, 0, 0, 0, 0, 0, 0, 0}
/* clang-format on */

GFY_API gfy_status gfy_server_count(gfy_server *server, gfy_server_counts *counts);

/* Sends what is queued, passes the end of the frames or the source's failure on to the receivers,
 * and frees the server. It gives up on queued frames at once if no receiver is left, and otherwise
 * once none has moved for `silence_ms`. Under GFY_PACE_WAIT it then returns GFY_ERROR_IO, so flush
 * first to wait longer. `counts` gets the final counts, unless it is NULL. A NULL server is a
 * success. */
GFY_API gfy_status gfy_server_close(gfy_server *server, gfy_server_counts *counts);

#endif
