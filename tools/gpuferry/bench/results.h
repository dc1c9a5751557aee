/* The report as it is kept, and its three forms. For the frame alone. */
#ifndef BENCH_RESULTS_H
#define BENCH_RESULTS_H

#include "bench/bench.h"

#include <stdio.h>

#define REPORT_MAX_TABLES 24
#define REPORT_MAX_ROWS 48
#define REPORT_MAX_COLUMNS 16
#define REPORT_MAX_TARGETS 128
#define REPORT_MAX_NOTES 160

struct report_cell {
    double value;
    char text[40]; /* as shown. Empty if the cell was never given */
};

struct report_row {
    char label[64];
    size_t bytes; /* 0 unless it is named by a size */
    struct report_cell cells[REPORT_MAX_COLUMNS];
};

struct report_column {
    char name[32];
    enum bench_unit unit;
};

struct report_table {
    char name[32];
    char title[128];
    size_t column_count, row_count;
    struct report_column columns[REPORT_MAX_COLUMNS];
    struct report_row rows[REPORT_MAX_ROWS];
};

enum report_verdict {
    REPORT_MET,
    REPORT_MISSED,
    REPORT_NOT_JUDGED,
    REPORT_LEFT_OUT
};

struct report_target {
    char name[128];
    struct bench_goal goal;
    enum report_verdict verdict;
};

struct bench_report {
    const char *benchmark;
    char gpu[128];
    char machine[256]; /* the GPU and the engine, in words */
    char route[32];
    bool emulated;
    size_t workers, staging_bytes, processors;

    bool printing; /* as text, each table when it is whole */
    bool overflowed;
    size_t printed_tables, printed_notes;
    uint64_t progress_ns;

    size_t table_count, target_count, note_count;
    struct report_table tables[REPORT_MAX_TABLES];
    struct report_target targets[REPORT_MAX_TARGETS];
    char notes[REPORT_MAX_NOTES][512];
};

#define REPORT_EMULATED                                                                            \
    "This is the emulated GPU: the bytes are real, but the timings mean nothing."

/* Records what the open engine runs on. */
void report_describe(struct bench *bench);
/* Says in this thread's error which row and contender it came from. */
void report_blame(const struct bench_report *report, const char *contender);
const char *report_verdict_name(enum report_verdict verdict);
void report_format(char *text, size_t text_bytes, double value, enum bench_unit unit);

void report_print_heading(const struct bench_report *report);
/* Prints the tables and notes not yet printed, if this is a report in text. */
void report_print_news(struct bench_report *report);
void report_print_targets(const struct bench_report *report);
void report_print_ending(const struct bench_report *report);

void report_write_json(const struct bench_report *report, FILE *file);
void report_write_svg(const struct bench_report *report, FILE *file);

#endif
