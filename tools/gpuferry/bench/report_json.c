/* The report as one JSON document. */
#include "bench/results.h"
#include "json.h"

static const char *const unit_names[] = {
    [BENCH_RATE] = "GB/s",   [BENCH_RATIO] = "ratio", [BENCH_NANOSECONDS] = "ns",
    [BENCH_BYTES] = "bytes", [BENCH_CORES] = "cores", [BENCH_COUNT] = "count",
    [BENCH_SHARE] = "share", [BENCH_TEXT] = "text"};

static void write_row(struct json *json, const struct report_table *table,
                      const struct report_row *row)
{
    json_object(json, NULL);
    json_string(json, "case", row->label);
    if (row->bytes)
        json_unsigned(json, "bytes", row->bytes);
    json_object(json, "values");
    for (size_t i = 0; i < table->column_count; i++) {
        const struct report_cell *cell = &row->cells[i];
        if (table->columns[i].unit == BENCH_TEXT)
            json_string(json, table->columns[i].name, *cell->text ? cell->text : NULL);
        else
            json_number(json, table->columns[i].name, cell->value);
    }
    json_end(json);
    json_end(json);
}

static void write_table(struct json *json, const struct report_table *table)
{
    json_object(json, NULL);
    json_string(json, "name", table->name);
    json_string(json, "title", table->title);
    json_object(json, "units");
    for (size_t i = 0; i < table->column_count; i++)
        json_string(json, table->columns[i].name, unit_names[table->columns[i].unit]);
    json_end(json);
    json_array(json, "rows");
    for (size_t i = 0; i < table->row_count; i++)
        write_row(json, table, &table->rows[i]);
    json_end(json);
    json_end(json);
}

static void write_target(struct json *json, const struct report_target *target)
{
    json_object(json, NULL);
    json_string(json, "name", target->name);
    json_number(json, "measured", target->goal.measured);
    if (target->goal.at_least != 0)
        json_number(json, "at_least", target->goal.at_least);
    else
        json_number(json, "at_most", target->goal.at_most);
    json_string(json, "unit", unit_names[target->goal.unit]);
    json_string(json, "verdict", report_verdict_name(target->verdict));
    json_end(json);
}

void report_write_json(const struct bench_report *report, FILE *file)
{
    struct json *json = &(struct json){.file = file};
    json_object(json, NULL);
    json_string(json, "version", gfy_version());
    json_string(json, "benchmark", report->benchmark);
    json_string(json, "gpu", report->gpu);
    json_bool(json, "emulated", report->emulated);
    json_unsigned(json, "processors", report->processors);
    json_unsigned(json, "workers", report->workers);
    json_unsigned(json, "staging_bytes", report->staging_bytes);
    json_string(json, "route", report->route);
    json_array(json, "tables");
    for (size_t i = 0; i < report->table_count; i++)
        write_table(json, &report->tables[i]);
    json_end(json);
    json_array(json, "targets");
    for (size_t i = 0; i < report->target_count; i++)
        write_target(json, &report->targets[i]);
    json_end(json);
    json_array(json, "notes");
    if (report->emulated)
        json_string(json, NULL, REPORT_EMULATED);
    for (size_t i = 0; i < report->note_count; i++)
        json_string(json, NULL, report->notes[i]);
    json_end(json);
    json_end(json);
}
