/* A fed capture and its server, on the loopback of a private network. */
#ifndef SERVE_RIG_H
#define SERVE_RIG_H

#include "capture/place_cuda.h"

/* Above and below the size at which frames go by rendezvous. */
#define LARGE 300001
#define SMALL 1001

struct rig {
    gfy_capture *feed;
    gfy_server *server;
    size_t bytes;
    char source[128];
};

/* leave_the_network, once for the process. */
void rig_leave_the_network(void);

/* A silence of 0 is a long one here, since a busy machine may hold a thread up. */
struct rig rig_open(size_t bytes, gfy_server_options options);
/* The same for any capture. */
struct rig rig_serve(gfy_capture *capture, gfy_server_options options);
/* Returns the final counts. */
gfy_server_counts rig_close(struct rig *rig);
/* Also checks that the counts add up. */
gfy_server_counts rig_count(const struct rig *rig);

/* Serves the capture's next frame. */
void rig_pass_on(const struct rig *rig);
/* Feeds and serves a frame with the pattern of `id`. */
void rig_send(const struct rig *rig, uint64_t id);

/* Receivers that deliver to host memory. */
gfy_capture *rig_receiver(const struct rig *rig, size_t slots);
/* Takes a frame, checks it against the pattern of its number, and returns that. */
uint64_t rig_take(gfy_capture *receiver);
/* Checks that the frames have ended, and closes the receiver. */
void rig_end(gfy_capture *receiver);

extern const struct test_case frame_cases[], pace_cases[], refusal_cases[], guest_cases[],
    gpu_cases[];

#endif
