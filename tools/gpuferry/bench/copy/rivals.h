/* The usual race: gpuferry, the driver on the same memory, and the driver on pinned memory. */
#ifndef BENCH_COPY_RIVALS_H
#define BENCH_COPY_RIVALS_H

#include "bench/bench.h"

enum {
    GPUFERRY,
    DRIVER,
    PINNED,
    CONTENDERS
};

/* Adds the three rates to the row, and gpuferry's as a multiple of the others'. */
static inline void copy_report_rates(struct bench *bench,
                                     const struct bench_contender racers[CONTENDERS])
{
    for (size_t i = 0; i < CONTENDERS; i++)
        bench_cell(bench, racers[i].name, racers[i].rate, BENCH_RATE);
    bench_cell(bench, "vs driver", racers[GPUFERRY].rate / racers[DRIVER].rate, BENCH_RATIO);
    bench_cell(bench, "vs pinned", racers[GPUFERRY].rate / racers[PINNED].rate, BENCH_RATIO);
}

#endif
