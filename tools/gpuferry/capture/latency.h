/* A histogram of durations, whose size does not grow with their number. */
#ifndef CAPTURE_LATENCY_H
#define CAPTURE_LATENCY_H

#include <stdint.h>

/* Steps of about 2%, up to 2^64 ns. */
#define LATENCY_STEPS_PER_OCTAVE 32

/* Zeroed is empty. */
struct latency {
    uint64_t count;
    uint64_t max_ns;
    uint64_t steps[64 * LATENCY_STEPS_PER_OCTAVE + 1];
};

void latency_add(struct latency *latency, uint64_t duration_ns);
/* 0.5 gives the median. NaN if there is no duration. */
double latency_quantile_ns(const struct latency *latency, double fraction);

#endif
