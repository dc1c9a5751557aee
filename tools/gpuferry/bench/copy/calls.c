/* How long a call keeps its caller while a kernel holds the stream. */
#include "bench/copy/sections.h"
#include "quantity.h"

#include <math.h>
#include <stdio.h>

#define ROUNDS 3
#define COPIES_IN_A_ROW 10

struct train {
    struct bench_span span; /* first, so that a span's steps serve it too */
    double call_ns[COPIES_IN_A_ROW][ROUNDS];
    size_t rounds;
};

/* A first call after so long a pause finds cold caches and sleeping workers. */
static gfy_status delay_and_copy_once(struct bench *bench, void *state)
{
    TRY(copy_fill_and_delay(bench, state));
    return bench_span_by_gpuferry(bench, state);
}

static gfy_status race_one_call(struct bench *bench, enum bench_direction direction,
                                const struct copy_buffers *buffers, size_t bytes)
{
    struct bench_span span = bench_span(direction, buffers->pageable, buffers->device, bytes);
    struct bench_contender racers[] = {
        bench_span_contender("gpuferry", bench_span_by_gpuferry, &span),
        bench_span_contender("driver", bench_span_by_driver, &span),
        bench_span_contender("a second call", bench_span_by_gpuferry, &span)};
    racers[0].prepare = racers[1].prepare = copy_fill_and_delay;
    racers[2].prepare = delay_and_copy_once;
    /* It either waits for the whole kernel or does not, which one turn shows. */
    racers[1].max_repeats = 1;
    bench_row(bench, "%s %s", quantity_bytes(bytes).text, bench_direction_names[direction]);
    TRY(bench_race_rounds(bench, racers, COUNT_OF(racers), ROUNDS));
    for (size_t i = 0; i < COUNT_OF(racers); i++)
        bench_cell(bench, racers[i].name, racers[i].call_ns, BENCH_NANOSECONDS);
    bench_target(bench,
                 (struct bench_goal){racers[0].call_ns, BENCH_NANOSECONDS,
                                     .at_most = 30 * OS_MICROSECOND,
                                     .cut = copy_is_cut(bench, bytes)},
                 "%s %s behind a kernel, the call", quantity_bytes(bytes).text,
                 bench_direction_names[direction]);
    return GFY_OK;
}

static gfy_status start_train(struct bench *bench, void *state)
{
    struct train *train = state;
    for (size_t i = 0; i < COPIES_IN_A_ROW; i++) {
        uint64_t before = os_clock_ns();
        TRY(bench_span_by_gpuferry(bench, &train->span));
        train->call_ns[i][train->rounds % ROUNDS] = (double)(os_clock_ns() - before);
    }
    train->rounds++;
    return GFY_OK;
}

static gfy_status race_train(struct bench *bench, enum bench_direction direction,
                             const struct copy_buffers *buffers)
{
    size_t bytes = buffers->device.bytes;
    struct train train = {.span = bench_span(direction, buffers->pageable, buffers->device, bytes)};
    struct bench_contender racer = bench_span_contender("gpuferry", start_train, &train.span);
    racer.prepare = copy_fill_and_delay;
    bench_row(bench, "slowest of %d x %s %s", COPIES_IN_A_ROW, quantity_bytes(bytes).text,
              bench_direction_names[direction]);
    TRY(bench_race_rounds(bench, &racer, 1, ROUNDS));
    double slowest_ns = 0;
    for (size_t i = 0; i < COPIES_IN_A_ROW; i++)
        slowest_ns =
            fmax(slowest_ns, bench_quantile(train.call_ns[i], size_min(train.rounds, ROUNDS), 0.5));
    bench_cell(bench, racer.name, slowest_ns, BENCH_NANOSECONDS);
    bench_target(bench,
                 (struct bench_goal){slowest_ns, BENCH_NANOSECONDS, .at_most = OS_MILLISECOND,
                                     .cut = copy_is_cut(bench, COPY_LARGE_BYTES)},
                 "%d x %s %s behind a kernel, the slowest call", COPIES_IN_A_ROW,
                 quantity_bytes(bytes).text, bench_direction_names[direction]);
    return GFY_OK;
}

gfy_status copy_calls(struct bench *bench)
{
    static const size_t sizes[] = {4 * KIB, 64 * KIB, MIB};
    char title[128];
    snprintf(title, sizeof title, "Time in the call, behind a kernel of %s",
             quantity_duration((double)bench_duration_ns(bench, COPY_KERNEL_NS)).text);
    bench_table(bench, "calls", title);
    size_t bytes = bench_size(bench, COPY_LARGE_BYTES);
    if (!bench_has_room(bench, bytes, bytes, "the calls behind a kernel"))
        return GFY_OK;
    struct copy_buffers buffers;
    TRY(copy_allocate(bench, bytes, &buffers));
    for (enum bench_direction direction = 0; direction < BENCH_DIRECTIONS; direction++) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            TRY(race_one_call(bench, direction, &buffers, sizes[i]));
        TRY(race_train(bench, direction, &buffers));
    }
    return GFY_OK;
}
