/* What a benchmark found: tables, targets and notes. Every text is copied. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

struct bench;

enum bench_unit {
    BENCH_RATE, /* GB/s. These are what the chart draws */
    BENCH_RATIO,
    BENCH_NANOSECONDS,
    BENCH_BYTES,
    BENCH_CORES,
    BENCH_COUNT,
    BENCH_SHARE, /* from 0 to 1, shown as a percentage */
    BENCH_TEXT
};

/* Begins a table. `name` is for programs, such as "sweep_up", and the title for people. */
void bench_table(struct bench *bench, const char *name, const char *title);
/* Begins a row. Call it before the race, which shows it as progress and names it in an error. */
void bench_row(struct bench *bench, const char *format, ...) OS_PRINTF(2, 3);
/* Begins a row named by a size. A table of only such rows is drawn as curves. */
void bench_size_row(struct bench *bench, size_t bytes);
/* Adds to the row. Columns stand in the order of their first use, and NaN means not measured. */
void bench_cell(struct bench *bench, const char *column, double value, enum bench_unit unit);
void bench_text_cell(struct bench *bench, const char *column, const char *text);

/* Adds a sentence under the table. */
void bench_note(struct bench *bench, const char *format, ...) OS_PRINTF(2, 3);
/* Shows the table, the row and how far it has got, on a terminal. Cheap enough for any loop. */
void bench_progress(struct bench *bench, double fraction);

/* Give one of the two bounds. Targets are shown on request, and a miss is no failure. */
struct bench_goal {
    double measured; /* NaN: left out */
    enum bench_unit unit;
    double at_least; /* if not zero */
    double at_most;
    bool cut; /* measured on less than the target speaks of, so not judged */
};

void bench_target(struct bench *bench, struct bench_goal goal, const char *format, ...)
    OS_PRINTF(3, 4);

#endif
