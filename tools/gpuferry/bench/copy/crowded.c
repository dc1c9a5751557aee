/* Copies that are each waited for, with few cores or with busy neighbours on all of them. */
#include "bench/copy/affinity.h"
#include "bench/copy/neighbour.h"
#include "bench/copy/sections.h"
#include "bench/copy/series.h"
#include "os/cpus.h"
#include "quantity.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Every size moves this much in a turn, which then outlasts a time slice of the scheduler. */
#define TURN_BYTES (64 * MIB)
/* A quick or emulated run takes the machine to have at most this many cores to keep busy. */
#define QUICK_CORES 2
/* Neighbours may live this long for each round: many times what a round of every row takes. */
#define LIFETIME_A_ROUND_NS (10 * OS_SECOND)
#define LIFETIME_ROUNDS 10
#define QUICK_LIFETIME_ROUNDS 3

enum {
    SYNCHRONIZE,
    WAIT,
    DRIVER,
    CONTENDERS
};

/* What the process is short of, and how gpuferry did under it. */
struct condition {
    char name[32];
    double at_least;
    double worst_ratio[DRIVER]; /* for each way to wait, over all rows. NaN before the first */
};

static gfy_status wait_in_driver(struct bench *bench, void *state)
{
    (void)state;
    return CUDA_CALL(&bench->cuda, cuStreamSynchronize, bench->stream);
}

static gfy_status wait_in_gpuferry(struct bench *bench, void *state)
{
    (void)state;
    return gfy_wait(bench->engine, bench->stream);
}

static const struct {
    const char *name, *ratio_name;
    bench_step *copy, *wait;
} ways[CONTENDERS] = {
    {"synchronize", "synchronize vs driver", bench_span_by_gpuferry, wait_in_driver},
    {"gfy_wait", "gfy_wait vs driver", bench_span_by_gpuferry, wait_in_gpuferry},
    {"driver", NULL, bench_span_by_driver, wait_in_driver}};

static gfy_status race_size(struct bench *bench, struct condition *condition,
                            struct bench_span span, size_t bytes)
{
    struct copy_series series[CONTENDERS];
    struct bench_contender racers[CONTENDERS];
    for (size_t i = 0; i < CONTENDERS; i++) {
        series[i] = (struct copy_series){span, bytes, span.src.bytes / bytes, .copy = ways[i].copy,
                                         .wait = ways[i].wait};
        racers[i] = copy_series_contender(ways[i].name, &series[i]);
    }
    TRY(bench_race(bench, racers, CONTENDERS));
    for (size_t i = 0; i < CONTENDERS; i++)
        bench_cell(bench, racers[i].name, racers[i].mean_rate, BENCH_RATE);
    for (size_t i = 0; i < DRIVER; i++) {
        double ratio = racers[i].mean_rate / racers[DRIVER].mean_rate;
        bench_cell(bench, ways[i].ratio_name, ratio, BENCH_RATIO);
        condition->worst_ratio[i] = fmin(condition->worst_ratio[i], ratio);
    }
    bench_cell(bench, "workers", (double)bench->info->workers, BENCH_COUNT);
    return GFY_OK;
}

/* Its buffers are its own, so that none is shared with a neighbour that was forked before. */
static gfy_status race_sizes(struct bench *bench, struct condition *condition)
{
    static const size_t sizes[] = {2 * MIB, 4 * MIB, 16 * MIB, TURN_BYTES};
    size_t turn_bytes = bench_size(bench, TURN_BYTES);
    struct copy_buffers buffers;
    TRY(copy_allocate(bench, turn_bytes, &buffers));
    for (enum bench_direction direction = 0; direction < BENCH_DIRECTIONS; direction++) {
        struct bench_span span =
            bench_span(direction, buffers.pageable, buffers.device, turn_bytes);
        for (size_t i = 0, bytes = 0; bytes < turn_bytes; i++) {
            bytes = size_min(sizes[i], turn_bytes);
            bench_row(bench, "%s, %s %s", condition->name, quantity_bytes(bytes).text,
                      bench_direction_names[direction]);
            TRY(race_size(bench, condition, span, bytes));
        }
    }
    bench_release(bench);
    return GFY_OK;
}

static void set_targets(struct bench *bench, const struct condition *condition)
{
    for (size_t i = 0; i < DRIVER; i++)
        bench_target(bench,
                     (struct bench_goal){condition->worst_ratio[i], BENCH_RATIO,
                                         .at_least = condition->at_least,
                                         .cut = copy_is_cut(bench, TURN_BYTES)},
                     "%s, %s, worst rate over driver", condition->name, ways[i].name);
}

static void explain_columns(struct bench *bench)
{
    bench_note(bench, "synchronize, gfy_wait: gfy_copy, then cuStreamSynchronize or gfy_wait. "
                      "driver: its own copy, under the same limits.");
}

/* An engine chooses its workers when it opens. */
static gfy_status move_to(struct bench *bench, const struct affinity *affinity)
{
    TRY(affinity_apply(affinity));
    return bench_reopen_engine(bench);
}

static gfy_status race_on_cores(struct bench *bench, struct condition *condition, size_t cores)
{
    struct affinity whole;
    affinity_of_process(&whole);
    struct affinity few = whole;
    if (cores > os_cpus_usable(-1) || !affinity_narrow(&few, cores)) {
        bench_note(bench, "Left out: %s, which this process cannot be given.", condition->name);
        return GFY_OK;
    }
    TRY(move_to(bench, &few));
    TRY(race_sizes(bench, condition));
    return move_to(bench, &whole);
}

gfy_status copy_cores(struct bench *bench)
{
    struct condition conditions[] = {{"1 core", 0.85, {NAN, NAN}}, {"2 cores", 0.9, {NAN, NAN}}};
    bench_table(bench, "cores", "On few cores, each copy waited for (means)");
    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        TRY(race_on_cores(bench, &conditions[i], i + 1));
        set_targets(bench, &conditions[i]);
    }
    explain_columns(bench);
    return GFY_OK;
}

static uint64_t neighbours_lifetime_ns(const struct bench *bench)
{
    size_t rounds = bench->settings.quick ? QUICK_LIFETIME_ROUNDS : LIFETIME_ROUNDS;
    return size_max(rounds, bench->settings.repeats) * LIFETIME_A_ROUND_NS;
}

static gfy_status race_beside(struct bench *bench, struct condition *condition, size_t count)
{
    struct neighbour **neighbours = calloc(count, sizeof(struct neighbour *));
    if (!neighbours)
        return error_no_memory("the busy processes");
    uint64_t deadline_ns = os_clock_ns() + neighbours_lifetime_ns(bench);
    gfy_status status = GFY_OK;
    for (size_t i = 0; i < count && status == GFY_OK; i++)
        status = neighbour_start(deadline_ns, &neighbours[i]);
    if (status == GFY_OK)
        status = race_sizes(bench, condition);
    bool lasted = true;
    for (size_t i = 0; i < count && neighbours[i]; i++)
        lasted &= neighbour_stop(neighbours[i]);
    free(neighbours);
    if (status == GFY_OK && !lasted)
        return error_set(GFY_ERROR_TIMEOUT, "a busy process ended before the measurement did");
    return status;
}

gfy_status copy_neighbours(struct bench *bench)
{
    struct condition conditions[] = {{"", 1.3, {NAN, NAN}}, {"", 1.1, {NAN, NAN}}};
    size_t cores = os_cpus_usable(-1);
    if (bench->settings.quick || bench->cuda.emulated)
        cores = size_min(cores, QUICK_CORES);
    bench_table(bench, "neighbours", "Beside busy processes, each copy waited for (means)");
    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        size_t count = (i + 1) * cores;
        snprintf(conditions[i].name, sizeof conditions[i].name, "%zu busy", count);
        TRY(race_beside(bench, &conditions[i], count));
        set_targets(bench, &conditions[i]);
    }
    explain_columns(bench);
    return GFY_OK;
}
