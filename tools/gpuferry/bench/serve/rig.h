/* A server and a receiver on loopback, in this process, and the sections that time them. */
#ifndef BENCH_SERVE_RIG_H
#define BENCH_SERVE_RIG_H

#include "bench/bench.h"

/* Each slot is filled once. The receiver has one more, so a frame left over in its ring would be
 * found. */
#define RIG_SLOTS 7
#define RIG_TIMEOUT_MS 10000

/* Values of UCX_TLS. */
#define RIG_SHARED_MEMORY "sm"
#define RIG_TCP "tcp"

struct rig {
    struct bench *bench;
    size_t frame_bytes;
    const char *transports; /* NULL for no server: the feed itself delivers to the GPU */

    gfy_capture *feed;
    gfy_server *server;
    gfy_capture *receiver;
    void *slots[RIG_SLOTS];
    uint64_t sent;
};

/* Set the first three fields. Opens the rig, runs `work`, judges the frames' checks, and closes. */
gfy_status rig_use(struct rig *rig, bench_step *work, void *state);
/* Commits one frame, stamped with the time, and serves it. */
gfy_status rig_send(struct rig *rig);
/* Takes a frame, queues a kernel that checks it, and releases it. */
gfy_status rig_receive(struct rig *rig, int timeout_ms, uint64_t *timestamp_ns);

/* Sets UCX_TLS for the connections that follow. */
void rig_choose_transports(const char *transports);
/* Serves a capture on any port of loopback, and names the source that receives it. */
gfy_status rig_serve(gfy_capture *capture, gfy_share share, gfy_server **server, char source[96]);

gfy_status serve_rate(struct bench *bench);
gfy_status serve_latency(struct bench *bench);
gfy_status serve_share(struct bench *bench);

#endif
