/* One copy far larger than the staging memory: its rate, its call and what it holds. */
#include "bench/copy/sections.h"
#include "os/usage.h"
#include "quantity.h"

#include <math.h>

#define HUGE_BYTES (32 * GIB)
/* As gpuferry/engine.h documents it. */
#define DEFAULT_STAGING_BYTES (256 * MIB)
/* Each takes seconds, most of them in filling and checking. */
#define ROUNDS 2

struct huge_figures {
    double of_pinned[BENCH_DIRECTIONS], call_ns[BENCH_DIRECTIONS];
    double pinned_bytes, more_pinned_bytes;
};

static gfy_status race_direction(struct bench *bench, enum bench_direction direction,
                                 const struct copy_buffers *buffers, struct bench_buffer pinned,
                                 struct huge_figures *figures)
{
    struct bench_span span =
        bench_span(direction, buffers->pageable, buffers->device, buffers->device.bytes);
    struct bench_span pinned_span = bench_span(direction, pinned, buffers->device, pinned.bytes);
    struct bench_contender racers[] = {
        bench_span_contender("gpuferry", bench_span_by_gpuferry, &span),
        bench_span_contender("pinned", bench_span_by_driver, &pinned_span),
        bench_span_contender("call behind a kernel", bench_span_by_gpuferry, &span)};
    racers[2].prepare = copy_fill_and_delay;
    racers[2].max_repeats = 1;
    bench_row(bench, "%s %s", quantity_bytes(span.src.bytes).text,
              bench_direction_names[direction]);
    TRY(bench_race_rounds(bench, racers, COUNT_OF(racers), ROUNDS));
    figures->of_pinned[direction] = racers[0].rate / racers[1].rate;
    figures->call_ns[direction] = racers[2].call_ns;
    bench_cell(bench, racers[0].name, racers[0].rate, BENCH_RATE);
    bench_cell(bench, racers[1].name, racers[1].rate, BENCH_RATE);
    bench_cell(bench, "vs pinned", figures->of_pinned[direction], BENCH_RATIO);
    bench_cell(bench, "CPU", racers[0].cpu_ns, BENCH_NANOSECONDS);
    bench_cell(bench, racers[2].name, racers[2].call_ns, BENCH_NANOSECONDS);
    return GFY_OK;
}

static void report_memory(struct bench *bench, size_t after_bytes, size_t pinned_bytes,
                          size_t resident_bytes)
{
    bench_row(bench, "after %s each way", quantity_bytes(after_bytes).text);
    bench_cell(bench, "pinned by the engine", (double)pinned_bytes, BENCH_BYTES);
    bench_cell(bench, "resident, buffers apart", (double)resident_bytes, BENCH_BYTES);
}

static size_t resident_beyond(size_t buffer_bytes)
{
    return size_max(os_usage_resident_bytes(), buffer_bytes) - buffer_bytes;
}

static gfy_status measure(struct bench *bench, size_t bytes, size_t large_bytes,
                          struct huge_figures *figures)
{
    struct copy_buffers buffers;
    struct bench_buffer pinned;
    TRY(copy_allocate(bench, bytes, &buffers));
    TRY(bench_allocate(bench, BENCH_PINNED, large_bytes, &pinned));
    for (enum bench_direction direction = 0; direction < BENCH_DIRECTIONS; direction++) {
        struct bench_span span =
            bench_span(direction, buffers.pageable, buffers.device, large_bytes);
        struct bench_contender racer =
            bench_span_contender("gpuferry", bench_span_by_gpuferry, &span);
        TRY(bench_race_rounds(bench, &racer, 1, 1));
    }
    TRY(gfy_describe_gpu(bench->engine, bench->gpu, &bench->info));
    size_t pinned_before = bench->info->staging_bytes;
    size_t resident_before = resident_beyond(bytes + large_bytes);
    TRY(race_direction(bench, BENCH_UP, &buffers, pinned, figures));
    TRY(race_direction(bench, BENCH_DOWN, &buffers, pinned, figures));
    bench_note(bench, "pinned: the rate of a copy of %s, taken in turn with the others.",
               quantity_bytes(large_bytes).text);
    TRY(gfy_describe_gpu(bench->engine, bench->gpu, &bench->info));
    figures->pinned_bytes = (double)bench->info->staging_bytes;
    figures->more_pinned_bytes = figures->pinned_bytes - (double)pinned_before;
    bench_table(bench, "memory", "Memory held");
    report_memory(bench, large_bytes, pinned_before, resident_before);
    report_memory(bench, bytes, bench->info->staging_bytes, resident_beyond(bytes + large_bytes));
    return GFY_OK;
}

gfy_status copy_huge(struct bench *bench)
{
    size_t bytes = bench_size(bench, HUGE_BYTES);
    size_t large_bytes = size_min(COPY_LARGE_BYTES, bytes / 2);
    struct quantity size = quantity_bytes(bytes);
    struct huge_figures figures = {{NAN, NAN}, {NAN, NAN}, NAN, NAN};
    bench_table(bench, "huge", "One huge copy");
    if (bench_has_room(bench, bytes + large_bytes, bytes, size.text))
        TRY(measure(bench, bytes, large_bytes, &figures));
    bool cut = copy_is_cut(bench, HUGE_BYTES);
    for (enum bench_direction direction = 0; direction < BENCH_DIRECTIONS; direction++) {
        bench_target(bench,
                     (struct bench_goal){figures.of_pinned[direction], BENCH_RATIO, .at_least = 0.8,
                                         .cut = cut},
                     "%s %s, rate over pinned", size.text, bench_direction_names[direction]);
        bench_target(bench,
                     (struct bench_goal){figures.call_ns[direction], BENCH_NANOSECONDS,
                                         .at_most = 3 * OS_MILLISECOND, .cut = cut},
                     "%s %s behind a kernel, the call", size.text,
                     bench_direction_names[direction]);
    }
    size_t cap =
        bench->options.staging_bytes ? bench->options.staging_bytes : DEFAULT_STAGING_BYTES;
    bench_target(
        bench,
        (struct bench_goal){figures.pinned_bytes, BENCH_BYTES, .at_most = (double)cap, .cut = cut},
        "pinned after %s", size.text);
    bench_target(
        bench,
        (struct bench_goal){figures.more_pinned_bytes, BENCH_BYTES, .at_most = 0, .cut = cut},
        "more pinned after %s than after %s", size.text, quantity_bytes(large_bytes).text);
    return GFY_OK;
}
