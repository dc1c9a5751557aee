/* Many pieces in one call: their rate, and the memory that a huge call holds. */
#include "bench/file/sections.h"
#include "os/usage.h"
#include "quantity.h"

#include <math.h>

#define MAX_PIECES 65536
/* A prime above any count, so that stepping by it visits every piece. */
#define SHUFFLE_STEP 1000003
/* The huge call reads the file this many times over, each to a place of its own. */
#define HUGE_TIMES 10
/* As gpuferry/engine.h documents it. */
#define DEFAULT_STAGING_BYTES (256 * MIB)

struct batch {
    struct file_subject subject; /* first, so that it is a subject to the shared steps */
    gfy_read_piece *pieces;
    size_t count;
};

static gfy_status read_batch(struct bench *bench, void *state)
{
    const struct batch *batch = state;
    return gfy_read_batch(batch->subject.file, batch->pieces, batch->count, bench->stream);
}

static gfy_status race_batch(struct bench *bench, struct batch *batch, size_t piece_bytes)
{
    struct file_subject *subject = &batch->subject;
    subject->bytes = batch->count * piece_bytes;
    for (size_t i = 0; i < batch->count; i++) {
        size_t offset = i * SHUFFLE_STEP % batch->count * piece_bytes;
        batch->pieces[i] = (gfy_read_piece){subject->device.address + offset, piece_bytes, offset};
    }
    struct bench_contender racers[] = {{.name = "batch", .start = read_batch},
                                       {.name = "one range", .start = file_read_by_gpuferry}};
    for (size_t i = 0; i < COUNT_OF(racers); i++) {
        racers[i].bytes = subject->bytes;
        racers[i].state = batch;
        racers[i].prepare = file_spoil_device;
        racers[i].verify = file_check_device;
    }
    bench_row(bench, "%zu of %s", batch->count, quantity_bytes(piece_bytes).text);
    TRY(bench_race(bench, racers, COUNT_OF(racers)));
    for (size_t i = 0; i < COUNT_OF(racers); i++)
        bench_cell(bench, racers[i].name, racers[i].rate, BENCH_RATE);
    bench_cell(bench, "call", racers[0].call_ns, BENCH_NANOSECONDS);
    return GFY_OK;
}

gfy_status file_batches(struct bench *bench, struct file_subject *subject)
{
    struct bench_buffer pieces;
    TRY(bench_allocate(bench, BENCH_PAGEABLE, MAX_PIECES * sizeof(gfy_read_piece), &pieces));
    if (subject->bytes < 4 * KIB)
        bench_note(bench, "Left out: the file is smaller than a piece.");
    for (size_t bytes = 4 * KIB; bytes <= size_min(subject->bytes, 4 * MIB); bytes *= 32) {
        struct batch batch = {*subject, (gfy_read_piece *)pieces.address,
                              size_min(subject->bytes / bytes, MAX_PIECES)};
        TRY(race_batch(bench, &batch, bytes));
    }
    return GFY_OK;
}

/* Gives what the engine has pinned, and what more the process came to hold for the call. */
static gfy_status read_times(struct bench *bench, const struct file_subject *subject,
                             struct bench_buffer device, size_t times, double *held_bytes)
{
    gfy_read_piece pieces[HUGE_TIMES];
    for (size_t i = 0; i < times; i++)
        pieces[i] = (gfy_read_piece){device.address + i * subject->bytes, subject->bytes, 0};
    bench_row(bench, "%s in one call", quantity_bytes(times * subject->bytes).text);
    TRY(bench_fill(bench, device, ++bench->seed));
    size_t before = os_usage_resident_bytes();
    TRY(gfy_read_batch(subject->file, pieces, times, bench->stream));
    size_t most = size_max(before, os_usage_resident_bytes());
    TRY(gfy_wait(bench->engine, bench->stream));
    most = size_max(most, os_usage_resident_bytes());
    for (size_t i = 0; i < times; i++) {
        bench_progress(bench, (double)i / (double)times);
        TRY(file_check_device_at(bench, subject, pieces[i].dst));
    }
    TRY(gfy_describe_gpu(bench->engine, bench->gpu, &bench->info));
    bench_cell(bench, "pinned by the engine", (double)bench->info->staging_bytes, BENCH_BYTES);
    bench_cell(bench, "more resident", (double)(most - before), BENCH_BYTES);
    *held_bytes = (double)(bench->info->staging_bytes + most - before);
    return GFY_OK;
}

gfy_status file_memory(struct bench *bench, struct file_subject *subject)
{
    const size_t times[] = {1, HUGE_TIMES};
    size_t cap =
        bench->options.staging_bytes ? bench->options.staging_bytes : DEFAULT_STAGING_BYTES;
    struct bench_buffer device = {0};
    size_t huge_bytes = HUGE_TIMES * subject->bytes;
    if (bench_has_room(bench, 0, huge_bytes, quantity_bytes(huge_bytes).text))
        TRY(bench_allocate(bench, BENCH_DEVICE, huge_bytes, &device));
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        double held_bytes = NAN;
        if (device.address)
            TRY(read_times(bench, subject, device, times[i], &held_bytes));
        bench_target(bench,
                     (struct bench_goal){held_bytes / (double)cap, BENCH_RATIO, .at_most = 1,
                                         .cut = subject->bytes < FILE_LARGE_BYTES},
                     "memory held for %s, over the staging cap",
                     quantity_bytes(times[i] * subject->bytes).text);
    }
    return GFY_OK;
}
