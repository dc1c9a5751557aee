/* A copy up and then down, made so that the bytes show how many times it ran. */
#ifndef BENCH_COPY_ROUND_TRIP_H
#define BENCH_COPY_ROUND_TRIP_H

#include "bench/bench.h"

/* The download lands this much further on in the host's buffer than the upload began. So every
 * trip carries new bytes, even when trips are queued back to back. */
#define ROUND_TRIP_SHIFT_BYTES (4 * KIB)

struct round_trip {
    struct bench_buffer host; /* longer than the device's by the shift */
    struct bench_buffer device;
};

/* Queues both copies in bench->stream. `copy` is a step whose state is a span. */
gfy_status round_trip_queue(struct bench *bench, const struct round_trip *trip, bench_step *copy);
/* Fails unless the host's buffer, filled from bench->seed, has since made just so many trips. */
gfy_status round_trip_check(const struct bench *bench, const struct round_trip *trip, size_t trips);

#endif
