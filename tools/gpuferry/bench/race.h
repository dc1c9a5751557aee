/* Times several ways to do one thing. They take turns, so that all meet the same machine. */
#ifndef BENCH_RACE_H
#define BENCH_RACE_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

struct bench;

typedef gfy_status bench_step(struct bench *bench, void *state);

struct bench_contender {
    const char *name; /* its column */
    size_t bytes;     /* moved in one turn */
    bool baseline;    /* the slow way: --no-baseline leaves it out, and its figures are then NaN */
    unsigned max_repeats; /* 0: as many as the others */
    void *state;

    /* One turn. Only `start` must be given. */
    bench_step *prepare; /* not timed: fills the source from bench->seed */
    bench_step *start;   /* timed, and on its own as the call */
    bench_step *finish;  /* timed. By default, bench_wait on bench->stream */
    bench_step *verify;  /* not timed: checks every byte */

    /* The medians that the race found. */
    double time_ns;
    double call_ns;
    double cpu_ns; /* of the whole process, the waiting thread included */
    double rate;   /* GB/s, which is bytes a nanosecond */

    /* The means, which unlike medians count a stall in a few of the turns. */
    double mean_time_ns;
    double mean_rate;
};

/* After a round to warm up, runs at least a few rounds, and more while they are short. */
gfy_status bench_race(struct bench *bench, struct bench_contender *contenders, size_t count);
/* For turns that take long: just so many rounds, and none to warm up. */
gfy_status bench_race_rounds(struct bench *bench, struct bench_contender *contenders, size_t count,
                             unsigned rounds);

/* Sorts the samples and interpolates: 0.5 gives the median. NaN if there are none. */
double bench_quantile(double *samples, size_t count, double fraction);

#endif
