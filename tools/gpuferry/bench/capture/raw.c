/* The rate of the source "raw" from a file in the page cache, beside that of pinned copies. */
#include "bench/capture/card.h"

#include "kernels/workloads.h"
#include "os/file.h"
#include "os/process.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define FRAME_BYTES (8 * MIB)
#define FRAMES 128
#define GOAL 0.7
#define NEXT_TIMEOUT_MS 10000

struct raw_race {
    char path[OS_PATH_BYTES];
    size_t frame_bytes, frames;
    struct bench_span span;
    gfy_capture *capture;
};

static gfy_status copy_plainly(struct bench *bench, void *state)
{
    struct raw_race *race = state;
    for (size_t i = 0; i < race->frames; i++)
        TRY(bench_span_by_driver(bench, &race->span));
    return GFY_OK;
}

static gfy_status close_capture(struct bench *bench, void *state)
{
    (void)bench;
    struct raw_race *race = state;
    gfy_status status = gfy_capture_close(race->capture);
    race->capture = NULL;
    return status;
}

/* Stopped, so that no frame is read before the clock runs. */
static gfy_status open_capture(struct bench *bench, void *state)
{
    struct raw_race *race = state;
    char source[2 * OS_PATH_BYTES + 64] = "raw:";
    size_t used = strlen(source);
    for (const char *letter = race->path; *letter; letter++)
        for (int copies = *letter == ',' ? 2 : 1; copies; copies--)
            source[used++] = *letter;
    snprintf(source + used, sizeof source - used, ",bytes=%zu", race->frame_bytes);
    gfy_capture_options options = GFY_CAPTURE_OPTIONS_INIT;
    options.stopped = true;
    TRY(close_capture(bench, race));
    TRY(card_clear_checks(bench));
    return gfy_capture_open(bench->engine, source, &options, &race->capture);
}

static gfy_status take_frames(struct bench *bench, void *state)
{
    struct raw_race *race = state;
    TRY(gfy_capture_start(&race->capture, 1));
    for (size_t i = 0; i < race->frames; i++) {
        const gfy_frame *frame;
        TRY(gfy_capture_next(race->capture, &frame, NEXT_TIMEOUT_MS, bench->stream));
        gfy_status status = card_check(bench, frame->address, race->frame_bytes, i);
        TRY(gfy_capture_release(race->capture, frame, bench->stream));
        TRY(status);
    }
    return GFY_OK;
}

static gfy_status verify(struct bench *bench, void *state)
{
    const struct raw_race *race = state;
    return card_judge_checks(bench, race->frames * race->frame_bytes);
}

static os_error fill_file(const struct raw_race *race, os_file *file)
{
    uint64_t *words = (uint64_t *)(void *)race->span.src.address;
    os_error error = 0;
    for (size_t frame = 0, done; frame < race->frames && !error; frame++) {
        for (size_t n = 0; n < race->frame_bytes / sizeof *words; n++)
            words[n] = WORKLOAD_WORD(frame, n);
        error =
            os_file_write(file, words, race->frame_bytes, frame * race->frame_bytes, false, &done);
    }
    return error;
}

static gfy_status run_race(struct bench *bench, struct raw_race *race)
{
    size_t bytes = race->frames * race->frame_bytes;
    struct bench_contender contenders[] = {
        {.name = "pinned copies", .bytes = bytes, .state = race, .start = copy_plainly},
        {.name = "gpuferry",
         .bytes = bytes,
         .state = race,
         .max_repeats = 5,
         .prepare = open_capture,
         .start = take_frames,
         .verify = verify}};
    bench_table(bench, "capture_raw", "Large frames from a file in the page cache");
    bench_row(bench, "raw:FILE");
    TRY(bench_race(bench, contenders, COUNT_OF(contenders)));
    double ratio = contenders[1].rate / contenders[0].rate;
    bench_cell(bench, "pinned copies", contenders[0].rate, BENCH_RATE);
    bench_cell(bench, "gpuferry", contenders[1].rate, BENCH_RATE);
    bench_cell(bench, "of pinned", ratio, BENCH_RATIO);
    bool cut = race->frame_bytes < FRAME_BYTES;
    bench_target(bench, (struct bench_goal){ratio, BENCH_RATIO, .at_least = GOAL, .cut = cut},
                 "8 MiB frames from a cached file, of pinned");
    return GFY_OK;
}

static gfy_status race_in_file(struct bench *bench, struct raw_race *race)
{
    os_file *file;
    const char *folder = os_process_variable("TMPDIR");
    folder = folder ? folder : os_process_variable("TEMP");
    snprintf(race->path, sizeof race->path, "%s/gpuferry-bench-%" PRIu64 ".raw",
             folder ? folder : "/tmp", os_process_id());
    unsigned flags = OS_FILE_WRITE | OS_FILE_CREATE | OS_FILE_EXCLUSIVE | OS_FILE_CACHED;
    os_error error = os_file_open(race->path, flags, &file);
    struct error failure = {0};
    if (!error) {
        error = fill_file(race, file);
        os_file_close(file);
        if (!error)
            error_keep(&failure, run_race(bench, race));
        error_keep(&failure, close_capture(bench, race));
        os_file_remove(race->path);
    }
    if (error)
        return error_set(GFY_ERROR_IO, "cannot write %s: %s. Name another folder in TMPDIR",
                         race->path, os_error_describe(error).text);
    return error_raise(&failure);
}

gfy_status capture_raw(struct bench *bench)
{
    bool small = bench->cuda.emulated || bench->settings.quick;
    size_t frame_bytes = bench_size(bench, bench->cuda.emulated ? FRAME_BYTES / 32 : FRAME_BYTES);
    struct raw_race race = {.frame_bytes = size_round_up(frame_bytes, sizeof(uint64_t)),
                            .frames = small ? FRAMES / 8 : FRAMES};
    if (!bench_has_room(bench, 2 * race.frames * race.frame_bytes, 16 * race.frame_bytes,
                        "frames from a file"))
        return GFY_OK;
    TRY(bench_allocate(bench, BENCH_DEVICE, race.frame_bytes, &race.span.dst));
    TRY(bench_allocate(bench, BENCH_PINNED, race.frame_bytes, &race.span.src));
    return race_in_file(bench, &race);
}
