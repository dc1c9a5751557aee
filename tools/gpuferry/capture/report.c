/* What gpuferry capture prints, for people and as JSON. */
#include "capture/format.h"
#include "capture/record/index.h"
#include "capture/take.h"
#include "json.h"
#include "os/clock.h"
#include "progress.h"
#include "quantity.h"
#include "text.h"

#include <inttypes.h>
#include <math.h>

void report_take_start(const struct take *take)
{
    const gfy_capture_info *info = take->info;
    serve_print_start(&take->serving, stderr);
    if (take->request.json)
        return;
    text_print(stdout, "Source:  %s, ", info->device);
    if (info->image.width)
        printf("%" PRIu32 "x%" PRIu32 " %s, ", info->image.width, info->image.height,
               format_title(info->image.format).text);
    if (take->request.convert)
        printf("converted to %s, ", format_title(info->converted.format).text);
    if (info->frames_per_second > 0)
        printf("%.5g frames/s, ", info->frames_per_second);
    printf("%zu slots of %s\n", info->slots, quantity_bytes(info->slot_bytes).text);
    if (take->gpu_name)
        text_print(stdout, "GPU:     %s%s%s\n", take->gpu_name,
                   take->vulkan ? ", through Vulkan" : "",
                   take->emulated ? " (emulated: its timings mean nothing)" : "");
    text_print(stdout, "Route:   %s (%s)\n", info->route_name, info->reason);
    fflush(stdout);
}

static struct quantity quantile(const struct take *take, double fraction)
{
    return quantity_duration(latency_quantile_ns(&take->latency, fraction));
}

static const char *lost_bound(const gfy_capture_counts *counts)
{
    return counts->missed == GFY_COUNT_UNKNOWN ? "at least " : "";
}

void report_take_progress(const struct take *take, double frames_per_second,
                          double bytes_per_second)
{
    progress_show("%" PRIu64 " frames, %s, %s, latency %s, lost %s%" PRIu64 ", damaged %" PRIu64,
                  take->frames, quantity_number(frames_per_second, "/s").text,
                  quantity_number(bytes_per_second / 1e6, " MB/s").text, quantile(take, 0.5).text,
                  lost_bound(&take->counts), take->counts.lost, take->counts.damaged);
}

/* From the first frame's arrival to the last's, so the first is not part of a rate. */
static double seconds_of(const struct take *take)
{
    return take->last_ns > take->first_ns ? (double)(take->last_ns - take->first_ns) / OS_SECOND
                                          : 0;
}

static double per_second(const struct take *take, uint64_t amount)
{
    return seconds_of(take) > 0 ? (double)amount / seconds_of(take) : NAN;
}

static void print_summary(const struct take *take)
{
    const gfy_capture_counts *counts = &take->counts;
    printf("Frames:  %" PRIu64 ", of which %" PRIu64 " damaged", take->frames, counts->damaged);
    if (seconds_of(take) > 0)
        printf(
            ", in %s: %s, %s", quantity_duration(seconds_of(take) * OS_SECOND).text,
            quantity_number(per_second(take, take->frames - 1), " frames/s").text,
            quantity_number(per_second(take, take->bytes - take->first_bytes) / 1e6, " MB/s").text);
    printf("\nLost:    %s%" PRIu64 " (%" PRIu64 " with the ring full, %" PRIu64
           " replaced by newer, ",
           lost_bound(counts), counts->lost, counts->overrun, counts->superseded);
    if (counts->missed == GFY_COUNT_UNKNOWN)
        printf("unknown before the ring)\n");
    else
        printf("%" PRIu64 " before the ring)\n", counts->missed);
    if (counts->reopened)
        printf("Outages: %" PRIu64 ", whose frames are estimated among those lost\n",
               counts->reopened);
    if (take->frames)
        printf("Latency: median %s, 99%% %s, most %s, from arrival to %s\n",
               quantile(take, 0.5).text, quantile(take, 0.99).text, quantile(take, 1).text,
               take->gpu_name ? "GPU memory" : "delivery");
    serve_print_summary(&take->serving, stdout);
    struct index_paths paths;
    if (take->recording_whole && index_name_files(take->request.record_name, &paths) == GFY_OK)
        text_print(stdout, "Wrote:   %s and %s\n", paths.data, paths.index);
    if (take->output.frames)
        text_print(stdout, "Wrote:   %s, of %" PRIu64 " frames\n", take->output.path,
                   take->output.frames);
    if (take->png_written)
        text_print(stdout, "Wrote:   %s, of frame %" PRIu64 "\n", take->request.png_path,
                   take->kept->sequence);
}

static void write_counts(struct json *json, const struct take *take)
{
    const gfy_capture_counts *counts = &take->counts;
    json_unsigned(json, "frames", take->frames);
    json_unsigned(json, "damaged", counts->damaged);
    json_unsigned(json, "produced", counts->produced);
    json_unsigned(json, "lost", counts->lost);
    json_object(json, "losses");
    json_unsigned(json, "overrun", counts->overrun);
    json_unsigned(json, "superseded", counts->superseded);
    if (counts->missed == GFY_COUNT_UNKNOWN)
        json_null(json, "missed");
    else
        json_unsigned(json, "missed", counts->missed);
    json_end(json);
    json_unsigned(json, "reopened", counts->reopened);
    json_unsigned(json, "bytes", take->bytes);
    json_number(json, "seconds", seconds_of(take));
    json_number(json, "frames_per_second", per_second(take, take->frames - 1));
    json_number(json, "bytes_per_second", per_second(take, take->bytes - take->first_bytes));
    json_object(json, "latency_ns");
    json_number(json, "p50", round(latency_quantile_ns(&take->latency, 0.5)));
    json_number(json, "p99", round(latency_quantile_ns(&take->latency, 0.99)));
    json_number(json, "most", latency_quantile_ns(&take->latency, 1));
    json_end(json);
}

static void write_summary(const struct take *take, gfy_status failure)
{
    const gfy_capture_info *info = take->info;
    struct json *json = &(struct json){.file = stdout};
    json_object(json, NULL);
    json_string(json, "source", take->request.source);
    json_string(json, "device", info->device);
    json_string(json, "to", take_destinations[take->request.to]);
    json_string(json, "gpu", take->gpu_name);
    json_bool(json, "emulated", take->emulated);
    json_string(json, "route", info->route_name);
    json_string(json, "reason", info->reason);
    json_string(json, "format", info->image.format ? format_name(info->image.format).text : NULL);
    json_unsigned(json, "width", info->image.width);
    json_unsigned(json, "height", info->image.height);
    json_unsigned(json, "slots", info->slots);
    json_unsigned(json, "slot_bytes", info->slot_bytes);
    write_counts(json, take);
    serve_write_summary(&take->serving, json);
    json_string(json, "recording", take->recording_whole ? take->request.record_name : NULL);
    json_string(json, "png", take->png_written ? take->request.png_path : NULL);
    json_string(json, "converted",
                take->request.convert ? format_name(info->converted.format).text : NULL);
    json_string(json, "output", take->request.output_path);
    json_unsigned(json, "output_frames", take->output.frames);
    json_bool(json, "interrupted", take->interrupted);
    if (failure != GFY_OK)
        json_failure(json, "error", failure);
    json_end(json);
}

void report_take(const struct take *take, gfy_status failure)
{
    if (take->request.json)
        write_summary(take, failure);
    else
        print_summary(take);
}
