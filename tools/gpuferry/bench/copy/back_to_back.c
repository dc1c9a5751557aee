/* Copies of a few MiB, one after another: each is waited for, and the next follows at once. */
#include "bench/copy/rivals.h"
#include "bench/copy/sections.h"
#include "bench/copy/series.h"
#include "quantity.h"

/* Each copy of a turn has bytes of its own, so that all can be checked afterwards. */
#define TURN_BYTES (64 * MIB)

static const struct copy_size {
    size_t bytes;
    double share_of_pinned; /* the target */
} sizes[] = {{MIB, 0.55}, {4 * MIB, 0.68}, {16 * MIB, 0.6}};

static gfy_status wait_for_copy(struct bench *bench, void *state)
{
    (void)state;
    return bench_wait(bench, bench->stream);
}

static gfy_status race_size(struct bench *bench, enum bench_direction direction,
                            const struct copy_buffers *buffers, struct bench_buffer pinned,
                            struct copy_size size)
{
    static const char *const names[CONTENDERS] = {"gpuferry", "driver", "pinned"};
    struct copy_series series[CONTENDERS];
    struct bench_contender racers[CONTENDERS];
    for (size_t i = 0; i < CONTENDERS; i++) {
        struct bench_buffer host = i == PINNED ? pinned : buffers->pageable;
        series[i] = (struct copy_series){bench_span(direction, host, buffers->device, host.bytes),
                                         size.bytes, host.bytes / size.bytes,
                                         .copy = i == GPUFERRY ? bench_span_by_gpuferry
                                                               : bench_span_by_driver,
                                         .wait = wait_for_copy};
        racers[i] = copy_series_contender(names[i], &series[i]);
    }
    struct quantity amount = quantity_bytes(size.bytes);
    bench_row(bench, "%s %s", amount.text, bench_direction_names[direction]);
    TRY(bench_race(bench, racers, CONTENDERS));
    copy_report_rates(bench, racers);
    bench_target(
        bench,
        (struct bench_goal){racers[GPUFERRY].rate / racers[PINNED].rate, BENCH_RATIO,
                            .at_least = size.share_of_pinned, .cut = pinned.bytes < TURN_BYTES},
        "%s %s back to back, rate over pinned", amount.text, bench_direction_names[direction]);
    return GFY_OK;
}

gfy_status copy_back_to_back(struct bench *bench)
{
    size_t turn_bytes = bench_size(bench, TURN_BYTES);
    struct copy_buffers buffers;
    struct bench_buffer pinned;
    bench_table(bench, "back_to_back", "One copy after another, each waited for");
    TRY(copy_allocate(bench, turn_bytes, &buffers));
    TRY(bench_allocate(bench, BENCH_PINNED, turn_bytes, &pinned));
    for (enum bench_direction direction = 0; direction < BENCH_DIRECTIONS; direction++)
        for (size_t i = 0; i < COUNT_OF(sizes) && sizes[i].bytes <= turn_bytes; i++)
            TRY(race_size(bench, direction, &buffers, pinned, sizes[i]));
    return GFY_OK;
}
