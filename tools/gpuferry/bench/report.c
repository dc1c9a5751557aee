/* Collects a benchmark's tables, notes and targets. */
#include "bench/results.h"
#include "os/cpus.h"
#include "progress.h"
#include "quantity.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

/* Writing to the terminal more often would disturb short turns. */
#define PROGRESS_PERIOD_NS (100 * OS_MILLISECOND)

/* A report that runs out of room writes over its last entry, and fails when the section ends. */
static size_t take_index(struct bench_report *report, size_t *count, size_t most)
{
    if (*count < most)
        return (*count)++;
    report->overflowed = true;
    return most - 1;
}

static size_t last_index(size_t count)
{
    return count ? count - 1 : 0;
}

static struct report_table *current_table(struct bench_report *report)
{
    return &report->tables[last_index(report->table_count)];
}

static struct report_row *current_row(struct bench_report *report)
{
    struct report_table *table = current_table(report);
    return &table->rows[last_index(table->row_count)];
}

void report_describe(struct bench *bench)
{
    struct bench_report *report = bench->report;
    const gfy_gpu_info *info = bench->info;
    report->emulated = info->emulated;
    report->workers = info->workers;
    report->staging_bytes = info->staging_bytes;
    report->processors = os_cpus_usable(-1);
    snprintf(report->gpu, sizeof report->gpu, "%s", info->name);
    snprintf(report->route, sizeof report->route, "%s", gfy_route_name(info->route));
    snprintf(report->machine, sizeof report->machine,
             "%s, %zu processor%s, %zu worker%s, %s of staging, route: %s", report->gpu,
             report->processors, report->processors == 1 ? "" : "s", info->workers,
             info->workers == 1 ? "" : "s", quantity_bytes(info->staging_bytes).text,
             report->route);
}

void bench_table(struct bench *bench, const char *name, const char *title)
{
    struct bench_report *report = bench->report;
    report_print_news(report);
    take_index(report, &report->table_count, REPORT_MAX_TABLES);
    struct report_table *table = current_table(report);
    snprintf(table->name, sizeof table->name, "%s", name);
    snprintf(table->title, sizeof table->title, "%s", title);
    report->progress_ns = 0;
    bench_progress(bench, 0);
}

void bench_row(struct bench *bench, const char *format, ...)
{
    take_index(bench->report, &current_table(bench->report)->row_count, REPORT_MAX_ROWS);
    struct report_row *row = current_row(bench->report);
    for (size_t i = 0; i < REPORT_MAX_COLUMNS; i++)
        row->cells[i].value = NAN;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(row->label, sizeof row->label, format, arguments);
    va_end(arguments);
    bench->report->progress_ns = 0;
    bench_progress(bench, 0);
}

void bench_size_row(struct bench *bench, size_t bytes)
{
    bench_row(bench, "%s", quantity_bytes(bytes).text);
    current_row(bench->report)->bytes = bytes;
}

static struct report_cell *find_cell(struct bench_report *report, const char *name,
                                     enum bench_unit unit)
{
    struct report_table *table = current_table(report);
    size_t index = 0;
    while (index < table->column_count &&
           strncmp(table->columns[index].name, name, sizeof table->columns->name - 1) != 0)
        index++;
    if (index == table->column_count) {
        index = take_index(report, &table->column_count, REPORT_MAX_COLUMNS);
        snprintf(table->columns[index].name, sizeof table->columns->name, "%s", name);
        table->columns[index].unit = unit;
    }
    return &current_row(report)->cells[index];
}

void report_format(char *text, size_t text_bytes, double value, enum bench_unit unit)
{
    if (!isfinite(value))
        snprintf(text, text_bytes, "-");
    else if (unit == BENCH_COUNT)
        snprintf(text, text_bytes, "%.0f", value);
    else if (unit == BENCH_SHARE)
        snprintf(text, text_bytes, "%.1f%%", 100 * value);
    else if (unit == BENCH_BYTES)
        snprintf(text, text_bytes, "%s%s", value < 0 ? "-" : "",
                 quantity_bytes((uint64_t)fabs(value)).text);
    else if (unit == BENCH_NANOSECONDS)
        snprintf(text, text_bytes, "%s%s", value < 0 ? "-" : "",
                 quantity_duration(fabs(value)).text);
    else
        snprintf(text, text_bytes, "%s",
                 quantity_number(value, unit == BENCH_RATIO ? "x" : "").text);
}

void bench_cell(struct bench *bench, const char *column, double value, enum bench_unit unit)
{
    struct report_cell *cell = find_cell(bench->report, column, unit);
    cell->value = value;
    report_format(cell->text, sizeof cell->text, value, unit);
}

void bench_text_cell(struct bench *bench, const char *column, const char *text)
{
    struct report_cell *cell = find_cell(bench->report, column, BENCH_TEXT);
    snprintf(cell->text, sizeof cell->text, "%s", text);
}

void bench_note(struct bench *bench, const char *format, ...)
{
    struct bench_report *report = bench->report;
    size_t index = take_index(report, &report->note_count, REPORT_MAX_NOTES);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(report->notes[index], sizeof report->notes[index], format, arguments);
    va_end(arguments);
}

void bench_progress(struct bench *bench, double fraction)
{
    struct bench_report *report = bench->report;
    uint64_t now = os_clock_ns();
    if (report->progress_ns && now - report->progress_ns < PROGRESS_PERIOD_NS)
        return;
    report->progress_ns = now;
    progress_show("%3.0f%% of %s %s", 100 * fmin(fraction, 1), current_table(report)->name,
                  current_row(report)->label);
}

void report_blame(const struct bench_report *report, const char *contender)
{
    const struct report_table *table = &report->tables[last_index(report->table_count)];
    error_format("%s (%s, %s, %s)", gfy_last_error(), table->name,
                 table->rows[last_index(table->row_count)].label, contender);
}

static enum report_verdict judge(struct bench_goal goal, bool emulated)
{
    if (isnan(goal.measured))
        return REPORT_LEFT_OUT;
    if (emulated || goal.cut)
        return REPORT_NOT_JUDGED;
    bool met = goal.at_least != 0 ? goal.measured >= goal.at_least : goal.measured <= goal.at_most;
    return met ? REPORT_MET : REPORT_MISSED;
}

const char *report_verdict_name(enum report_verdict verdict)
{
    static const char *const names[] = {"met", "missed", "not judged", "left out"};
    return names[verdict];
}

void bench_target(struct bench *bench, struct bench_goal goal, const char *format, ...)
{
    struct bench_report *report = bench->report;
    struct report_target *target =
        &report->targets[take_index(report, &report->target_count, REPORT_MAX_TARGETS)];
    target->goal = goal;
    target->verdict = judge(goal, report->emulated);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(target->name, sizeof target->name, format, arguments);
    va_end(arguments);
}
