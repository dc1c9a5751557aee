/* gpuferry bench: runs the sections asked for, and delivers the report. */
#include "bench/request.h"
#include "bench/results.h"
#include "command.h"
#include "os/file.h"
#include "os/terminal.h"
#include "progress.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static gfy_status run_sections(struct bench *bench, const struct bench_request *request)
{
    TRY(bench_open(bench));
    report_describe(bench);
    if (bench->report->printing)
        report_print_heading(bench->report);
    for (size_t i = 0; request->kind->sections[i].name; i++) {
        if (!(request->sections >> i & 1))
            continue;
        TRY(request->kind->sections[i].run(bench));
        TRY(gfy_wait(bench->engine, bench->stream));
        TRY(gfy_wait(bench->engine, bench->other_stream));
        if (bench->report->overflowed)
            return error_set(GFY_ERROR_NO_MEMORY, "the report has more entries than it can hold");
        report_print_news(bench->report);
        bench_release(bench);
    }
    return GFY_OK;
}

static gfy_status measure(const struct bench_request *request, struct bench_report *report)
{
    struct bench bench = {.settings = request->settings, .report = report};
    struct error first = {0};
    error_keep(&first, run_sections(&bench, request));
    error_keep(&first, bench_close(&bench));
    progress_clear();
    return first.status == GFY_OK ? GFY_OK : error_raise(&first);
}

static gfy_status chart_failed(const char *path)
{
    return error_set(GFY_ERROR_IO, "cannot write the chart %s: %s", path, strerror(errno));
}

/* Finds a bad path before the measurements rather than after, and leaves an old chart whole. */
static gfy_status try_chart(const char *path)
{
    FILE *file = os_stream_open(path, "wbx");
    bool created = file != NULL;
    if (!created)
        file = os_stream_open(path, "ab");
    if (!file)
        return chart_failed(path);
    fclose(file);
    if (created)
        os_file_remove(path);
    return GFY_OK;
}

static gfy_status write_chart(const struct bench_report *report, const char *path)
{
    FILE *file = os_stream_open(path, "wb");
    if (!file)
        return chart_failed(path);
    report_write_svg(report, file);
    bool failed = ferror(file);
    return fclose(file) != 0 || failed ? chart_failed(path) : GFY_OK;
}

static gfy_status deliver(const struct bench_request *request, struct bench_report *report)
{
    report->benchmark = request->name;
    report->printing = !request->json;
    if (request->svg_path)
        TRY(try_chart(request->svg_path));
    TRY(measure(request, report));
    if (!request->json && request->targets)
        report_print_targets(report);
    if (!request->json)
        report_print_ending(report);
    if (request->svg_path)
        TRY(write_chart(report, request->svg_path));
    if (request->json)
        report_write_json(report, stdout);
    return GFY_OK;
}

static int run(int argc, char **argv)
{
    struct bench_request request = {0};
    int parsed = bench_request_parse(argc, argv, &request);
    if (parsed != OPTIONS_PARSED)
        return parsed;
    struct bench_report *report = calloc(1, sizeof *report);
    if (!report)
        return command_fail(error_no_memory("the report"), request.json);
    gfy_status status = deliver(&request, report);
    free(report);
    return status == GFY_OK ? COMMAND_GOOD : command_fail(status, request.json);
}

const struct command bench_command = {"time gpuferry beside the plain driver, on this machine",
                                      run};
