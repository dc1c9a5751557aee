/* Many copies queued in one stream before any is waited for. */
#include "bench/copy/sections.h"
#include "bench/copy/series.h"
#include "quantity.h"

#define SMALL_BYTES KIB
#define SMALL_COPIES 1000
/* Makes the stream busy for the first small copies, and ends long before the last is called. */
#define SHORT_KERNEL_NS (200 * OS_MICROSECOND)
/* Outlasts the calls of a deep queue, unless one of them waits for it. */
#define LONG_KERNEL_NS (50 * OS_MILLISECOND)
#define EMULATED_COPIES 12

/* The longer queues get fewer rounds: a turn is itself a mean over many copies. */
static const struct depth {
    size_t copies, bytes;
    unsigned rounds;
} depths[] = {{1000, 64 * KIB, 4}, {300, 16 * MIB, 2}, {12, COPY_LARGE_BYTES, 1}};

static size_t cut_copies(const struct bench *bench, size_t copies)
{
    return bench->cuda.emulated ? size_min(copies, EMULATED_COPIES) : copies;
}

static double mean_call_ns(const struct copy_series *series)
{
    return (double)series->calls_ns / (double)series->calls;
}

gfy_status copy_busy_stream(struct bench *bench)
{
    size_t copies = cut_copies(bench, SMALL_COPIES);
    struct copy_buffers buffers;
    bench_table(bench, "busy_stream", "Small uploads on a busy stream, the time for each (means)");
    TRY(copy_allocate(bench, copies * SMALL_BYTES, &buffers));
    struct copy_series ours = {{buffers.device, buffers.pageable},
                               SMALL_BYTES,
                               copies,
                               .copy = bench_span_by_gpuferry,
                               .kernel_ns = SHORT_KERNEL_NS};
    struct copy_series drivers = ours;
    drivers.copy = bench_span_by_driver;
    struct bench_contender racers[] = {copy_series_contender("gpuferry", &ours),
                                       copy_series_contender("driver", &drivers)};
    double shortcut = 0;
    bench_row(bench, "%zu x %s up", copies, quantity_bytes(SMALL_BYTES).text);
    TRY(copy_series_race(bench, racers, COUNT_OF(racers), 0, GFY_ROUTE_SHORTCUT, &shortcut));
    double each_ns = racers[0].mean_time_ns / (double)copies;
    bench_cell(bench, "gpuferry", each_ns, BENCH_NANOSECONDS);
    bench_cell(bench, "driver", racers[1].mean_time_ns / (double)copies, BENCH_NANOSECONDS);
    bench_cell(bench, "call", mean_call_ns(&ours), BENCH_NANOSECONDS);
    bench_cell(bench, "driver call", mean_call_ns(&drivers), BENCH_NANOSECONDS);
    bench_cell(bench, "shortcut", shortcut, BENCH_SHARE);
    bench_note(bench, "shortcut: the share of copies on that route, which found the stream idle.");
    bench_target(bench,
                 (struct bench_goal){each_ns, BENCH_NANOSECONDS, .at_most = 10 * OS_MICROSECOND},
                 "%s up on a busy stream, time for each", quantity_bytes(SMALL_BYTES).text);
    return GFY_OK;
}

static double rate_after_kernel(const struct bench_contender *racer)
{
    const struct copy_series *series = racer->state;
    return (double)racer->bytes / (racer->mean_time_ns - (double)series->kernel_ns);
}

static gfy_status race_queue(struct bench *bench, struct copy_series ours,
                             struct bench_span pinned_span, unsigned rounds)
{
    struct copy_series pinned = ours;
    pinned.span = pinned_span;
    pinned.copy = bench_span_by_driver;
    struct bench_contender racers[] = {copy_series_contender("gpuferry", &ours),
                                       copy_series_contender("pinned", &pinned)};
    double pump = 0;
    TRY(copy_series_race(bench, racers, COUNT_OF(racers), rounds, GFY_ROUTE_PUMP, &pump));
    for (size_t i = 0; i < COUNT_OF(racers); i++)
        bench_cell(bench, racers[i].name, rate_after_kernel(&racers[i]), BENCH_RATE);
    bench_cell(bench, "vs pinned", rate_after_kernel(&racers[0]) / rate_after_kernel(&racers[1]),
               BENCH_RATIO);
    bench_cell(bench, "longest call", (double)ours.longest_call_ns, BENCH_NANOSECONDS);
    bench_cell(bench, "longest pinned call", (double)pinned.longest_call_ns, BENCH_NANOSECONDS);
    bench_cell(bench, "pump", pump, BENCH_SHARE);
    return GFY_OK;
}

static gfy_status race_depth(struct bench *bench, const struct depth *depth,
                             const struct copy_buffers *buffers, struct bench_buffer pinned)
{
    const uint64_t kernels_ns[] = {bench_duration_ns(bench, LONG_KERNEL_NS), 0};
    for (enum bench_direction direction = 0; direction < BENCH_DIRECTIONS; direction++) {
        for (size_t i = 0; i < COUNT_OF(kernels_ns); i++) {
            struct copy_series ours = {
                bench_span(direction, buffers->pageable, buffers->device, pinned.bytes),
                bench_size(bench, depth->bytes), cut_copies(bench, depth->copies),
                .copy = bench_span_by_gpuferry, .kernel_ns = kernels_ns[i]};
            bench_row(bench, "%zu x %s %s, %s", ours.copies, quantity_bytes(ours.copy_bytes).text,
                      bench_direction_names[direction],
                      ours.kernel_ns ? "behind a kernel" : "free stream");
            TRY(race_queue(bench, ours,
                           bench_span(direction, pinned, buffers->device, pinned.bytes),
                           depth->rounds));
        }
    }
    return GFY_OK;
}

gfy_status copy_queues(struct bench *bench)
{
    size_t bytes = bench_size(bench, COPY_LARGE_BYTES);
    bench_table(bench, "queues", "Deep queues in one stream (means)");
    if (!bench_has_room(bench, 2 * bytes, bytes, "the deep queues"))
        return GFY_OK;
    struct copy_buffers buffers;
    struct bench_buffer pinned;
    TRY(copy_allocate(bench, bytes, &buffers));
    TRY(bench_allocate(bench, BENCH_PINNED, bytes, &pinned));
    for (size_t i = 0; i < COUNT_OF(depths); i++) {
        TRY(race_depth(bench, &depths[i], &buffers, pinned));
        /* Any later size would be cut down to this one. */
        if (depths[i].bytes >= bytes)
            break;
    }
    bench_note(bench, "Rates leave out the kernel's %s. pump: the share of bytes on that route.",
               quantity_duration((double)bench_duration_ns(bench, LONG_KERNEL_NS)).text);
    return GFY_OK;
}
