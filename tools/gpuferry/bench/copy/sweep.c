/* Rates over sizes, in both directions. */
#include "bench/copy/rivals.h"
#include "bench/copy/sections.h"
#include "quantity.h"

#include <string.h>

#define SMALL_BYTES (64 * KIB)

static const struct {
    size_t bytes;
    int rival;
    double ratio;
} goals[] = {
    {MIB, DRIVER, 1.5}, {16 * MIB, PINNED, 0.6}, {256 * MIB, PINNED, 0.9}, {GIB, PINNED, 0.93}};

static void set_targets(struct bench *bench, const char *direction,
                        const struct bench_contender *racers)
{
    const struct bench_contender *ours = &racers[GPUFERRY];
    struct quantity size = quantity_bytes(ours->bytes);
    if (ours->bytes <= SMALL_BYTES)
        bench_target(bench,
                     (struct bench_goal){ours->time_ns / racers[DRIVER].time_ns, BENCH_RATIO,
                                         .at_most = 1.25},
                     "%s %s, time over the driver's", size.text, direction);
    for (size_t i = 0; i < COUNT_OF(goals); i++) {
        const struct bench_contender *rival = &racers[goals[i].rival];
        if (goals[i].bytes == ours->bytes)
            bench_target(bench,
                         (struct bench_goal){ours->rate / rival->rate, BENCH_RATIO,
                                             .at_least = goals[i].ratio},
                         "%s %s, rate over %s", size.text, direction, rival->name);
    }
}

static gfy_status race_size(struct bench *bench, enum bench_direction direction,
                            const struct copy_buffers *buffers, struct bench_buffer pinned,
                            size_t bytes)
{
    struct bench_span pageable_span =
        bench_span(direction, buffers->pageable, buffers->device, bytes);
    struct bench_span pinned_span = bench_span(direction, pinned, buffers->device, bytes);
    struct bench_contender racers[CONTENDERS] = {
        bench_span_contender("gpuferry", bench_span_by_gpuferry, &pageable_span),
        bench_span_contender("driver", bench_span_by_driver, &pageable_span),
        bench_span_contender("pinned", bench_span_by_driver, &pinned_span)};
    bench_size_row(bench, bytes);
    TRY(bench_race(bench, racers, CONTENDERS));
    copy_report_rates(bench, racers);
    bench_cell(bench, "call", racers[GPUFERRY].call_ns, BENCH_NANOSECONDS);
    bench_cell(bench, "driver call", racers[DRIVER].call_ns, BENCH_NANOSECONDS);
    bench_cell(bench, "CPU", racers[GPUFERRY].cpu_ns, BENCH_NANOSECONDS);
    bench_cell(bench, "driver CPU", racers[DRIVER].cpu_ns, BENCH_NANOSECONDS);
    set_targets(bench, bench_direction_names[direction], racers);
    return GFY_OK;
}

static size_t choose_sizes(const struct bench *bench, size_t sizes[BENCH_MAX_SIZES])
{
    size_t count = bench->settings.size_count;
    memcpy(sizes, bench->settings.sizes, sizeof bench->settings.sizes);
    if (count)
        return count;
    for (size_t bytes = 4 * KIB; bytes <= bench_size(bench, COPY_LARGE_BYTES); bytes *= 4)
        sizes[count++] = bytes;
    return count;
}

gfy_status copy_sweep(struct bench *bench)
{
    static const char *const names[] = {"sweep_up", "sweep_down"};
    static const char *const titles[] = {"Up: pageable memory to the GPU",
                                         "Down: the GPU to pageable memory"};
    size_t sizes[BENCH_MAX_SIZES];
    size_t count = choose_sizes(bench, sizes);
    while (count && !bench_has_room(bench, 2 * sizes[count - 1], sizes[count - 1],
                                    quantity_bytes(sizes[count - 1]).text))
        count--;
    if (count == 0)
        return GFY_OK;
    struct copy_buffers buffers;
    struct bench_buffer pinned;
    TRY(copy_allocate(bench, sizes[count - 1], &buffers));
    TRY(bench_allocate(bench, BENCH_PINNED, sizes[count - 1], &pinned));
    for (enum bench_direction direction = 0; direction < BENCH_DIRECTIONS; direction++) {
        bench_table(bench, names[direction], titles[direction]);
        for (size_t i = 0; i < count; i++)
            TRY(race_size(bench, direction, &buffers, pinned, sizes[i]));
    }
    bench_note(bench,
               "driver: cudaMemcpyAsync on the same memory. pinned: the same on pinned memory.");
    bench_note(bench,
               "call: until the call returns. CPU: of all threads, the waiting one included.");
    return GFY_OK;
}
