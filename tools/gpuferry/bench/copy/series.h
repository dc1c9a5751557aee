/* A contender whose turn is many copies of one size, in bench->stream. */
#ifndef BENCH_COPY_SERIES_H
#define BENCH_COPY_SERIES_H

#include "bench/bench.h"

/* Each copy takes the next part of the span, and after the last part the first again. */
struct copy_series {
    struct bench_span span; /* first, so that a span's steps serve it too */
    size_t copy_bytes;
    size_t copies;
    bench_step *copy;   /* given each part as a span */
    bench_step *wait;   /* follows each copy, or NULL to leave them queued */
    uint64_t kernel_ns; /* if not zero, a kernel this long goes first, within the timed part */

    /* Over all turns, the warm-up included. */
    uint64_t calls, calls_ns, longest_call_ns;
};

/* Narrows the span to the parts that the copies reach. The series must outlive the race. */
struct bench_contender copy_series_contender(const char *name, struct copy_series *series);

/* Races contenders, of which only the first calls gpuferry, and finds the share of its bytes that
 * took a route. With 0 rounds, bench_race chooses how many. */
gfy_status copy_series_race(struct bench *bench, struct bench_contender *contenders, size_t count,
                            unsigned rounds, gfy_route route, double *share);

#endif
