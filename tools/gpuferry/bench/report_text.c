/* The report as text. */
#include "bench/results.h"
#include "progress.h"
#include "text.h"

#include <string.h>

static int wider(int width, const char *text)
{
    return (int)size_max((size_t)width, strlen(text));
}

static const char *unit_heading(enum bench_unit unit)
{
    if (unit == BENCH_RATE)
        return "GB/s";
    return unit == BENCH_CORES ? "cores" : "";
}

static void print_columns(const struct report_table *table, int label_width, const int *widths)
{
    size_t columns_with_units = 0;
    printf("  %*s", label_width, "");
    for (size_t i = 0; i < table->column_count; i++) {
        text_print(stdout, "  %*s", widths[i], table->columns[i].name);
        if (*unit_heading(table->columns[i].unit))
            columns_with_units = i + 1;
    }
    putchar('\n');
    if (!columns_with_units)
        return;
    printf("  %*s", label_width, "");
    for (size_t i = 0; i < columns_with_units; i++)
        printf("  %*s", widths[i], unit_heading(table->columns[i].unit));
    putchar('\n');
}

static void print_table(const struct report_table *table)
{
    const struct report_row *end = table->rows + table->row_count;
    int label_width = 0;
    int widths[REPORT_MAX_COLUMNS] = {0};
    for (size_t i = 0; i < table->column_count; i++)
        widths[i] = wider(wider(0, table->columns[i].name), unit_heading(table->columns[i].unit));
    for (const struct report_row *row = table->rows; row < end; row++) {
        label_width = wider(label_width, row->label);
        for (size_t i = 0; i < table->column_count; i++)
            widths[i] = wider(widths[i], row->cells[i].text);
    }
    text_print(stdout, "\n%s\n", table->title);
    print_columns(table, label_width, widths);
    for (const struct report_row *row = table->rows; row < end; row++) {
        text_print(stdout, "  %-*s", label_width, row->label);
        for (size_t i = 0; i < table->column_count; i++)
            text_print(stdout, "  %*s", widths[i], *row->cells[i].text ? row->cells[i].text : "-");
        putchar('\n');
    }
}

void report_print_heading(const struct bench_report *report)
{
    if (report->emulated)
        puts(REPORT_EMULATED);
    text_print(stdout, "gpuferry %s on %s\n", gfy_version(), report->machine);
}

void report_print_news(struct bench_report *report)
{
    if (!report->printing)
        return;
    progress_clear();
    for (; report->printed_tables < report->table_count; report->printed_tables++)
        if (report->tables[report->printed_tables].row_count)
            print_table(&report->tables[report->printed_tables]);
    for (; report->printed_notes < report->note_count; report->printed_notes++)
        text_print(stdout, "  %s\n", report->notes[report->printed_notes]);
    fflush(stdout);
}

static void print_target(const struct report_target *target, int name_width)
{
    const struct bench_goal *goal = &target->goal;
    bool floor = goal->at_least != 0;
    char measured[40];
    char bound[40];
    report_format(measured, sizeof measured, goal->measured, goal->unit);
    report_format(bound, sizeof bound, floor ? goal->at_least : goal->at_most, goal->unit);
    text_print(stdout, "  %-*s  %9s  %s %-8s  %s\n", name_width, target->name, measured,
               floor ? ">=" : "<=", bound,
               target->verdict == REPORT_MISSED ? "MISSED" : report_verdict_name(target->verdict));
}

void report_print_targets(const struct bench_report *report)
{
    size_t counts[REPORT_LEFT_OUT + 1] = {0};
    int name_width = 0;
    for (size_t i = 0; i < report->target_count; i++) {
        counts[report->targets[i].verdict]++;
        name_width = wider(name_width, report->targets[i].name);
    }
    printf("\nTargets, set for an H100 or H200: %zu met, %zu missed\n", counts[REPORT_MET],
           counts[REPORT_MISSED]);
    for (size_t i = 0; i < report->target_count; i++)
        print_target(&report->targets[i], name_width);
}

void report_print_ending(const struct bench_report *report)
{
    printf("\nEvery byte was verified.%s\n", report->emulated ? " " REPORT_EMULATED : "");
}
