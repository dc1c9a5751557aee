/* A stand-in for a frame grabber, and the consumer that checks its frames with a kernel. */
#ifndef BENCH_CAPTURE_CARD_H
#define BENCH_CAPTURE_CARD_H

#include "bench/bench.h"
#include "os/thread.h"
#include "vulkan_app.h"

#define CARD_MAX_SLOTS 32

/* Like a card, it spends no processor time on a frame: each buffer holds two, which are filled
 * beforehand and sent in turn, so that a frame left over in the GPU's slot would be found. */
struct card {
    struct bench *bench;
    size_t frame_bytes;
    size_t slots;
    bool pageable;
    struct vulkan_app *vulkan; /* if set, the consumer is a shader there, and keeps its own tally */
    /* If the frames are images, only the last is checked, once the work is done. */
    gfy_image image;
    const char *convert;

    gfy_capture *capture;
    char *buffers[CARD_MAX_SLOTS];
    unsigned uses[CARD_MAX_SLOTS];
    size_t unsent; /* buffers that have not been committed yet */
    uint64_t next_id;

    /* A run on the card's own thread. */
    uint64_t frames;
    uint64_t period_ns; /* 0 waits for each free buffer. Otherwise a frame with none is lost */
    uint64_t lost;
    _Atomic bool finished;
    struct error failure;
};

/* Set the fields above `capture`. Opens the card, runs `work` with it, and closes it. */
gfy_status card_use(struct card *card, bench_step *work, void *state);

/* Commits one frame, stamped with the time. Returns GFY_ERROR_TIMEOUT if no buffer was free. */
gfy_status card_send(struct card *card, int timeout_ms);
/* Takes a frame and queues its check. Release it in bench->stream. */
gfy_status card_receive(struct card *card, int timeout_ms, const gfy_frame **frame);
/* Sends one frame, and times it from its commit until the stream has finished with it. */
gfy_status card_time_frame(struct card *card, double *time_ns);
/* Sends `frames` from another thread, and checks them. If `latencies_ns` is not NULL, waits for
 * each check, and stores a time for each frame not lost. */
gfy_status card_run(struct card *card, double *latencies_ns);

/* Queues a kernel that reads every byte, and counts those that differ from the pattern. */
gfy_status card_check(struct bench *bench, const void *address, size_t bytes, uint64_t seed);
gfy_status card_clear_checks(struct bench *bench);
/* Waits for the checks, and fails if they counted any byte. */
gfy_status card_judge_checks(struct bench *bench, size_t of_bytes);

/* How often the library and this program have allocated memory. */
double allocations_so_far(void);

gfy_status capture_rate(struct bench *bench);
gfy_status capture_raw(struct bench *bench);
gfy_status capture_latency(struct bench *bench);
gfy_status capture_steady(struct bench *bench);
gfy_status capture_convert(struct bench *bench);
gfy_status capture_vulkan(struct bench *bench);

/* --vulkan-device */
extern uint64_t capture_vulkan_device;

#endif
