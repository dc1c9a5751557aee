/* Copies captured once in a graph and replayed, beside the same calls queued. */
#include "bench/copy/round_trip.h"
#include "bench/copy/sections.h"
#include "quantity.h"

#include <math.h>

#define TRIP_BYTES (64 * MIB)
#define TRIPS_A_TURN 8

enum {
    QUEUED,
    REPLAYED,
    DRIVER,
    PINNED,
    WAYS
};

struct way {
    const char *name;
    bench_step *copy;
    struct round_trip trip;
    CUgraphExec graph; /* NULL where the calls are queued, or the capture was refused */
    bool refused;
    bool wait_for_each;
};

static gfy_status fill_host(struct bench *bench, void *state)
{
    const struct way *way = state;
    return bench_fill(bench, way->trip.host, bench->seed);
}

static gfy_status start_trips(struct bench *bench, void *state)
{
    const struct way *way = state;
    for (size_t i = 0; i < TRIPS_A_TURN; i++) {
        if (i > 0 && way->wait_for_each)
            TRY(bench_wait(bench, bench->stream));
        TRY(way->graph ? CUDA_CALL(&bench->cuda, cuGraphLaunch, way->graph, bench->stream)
                       : round_trip_queue(bench, &way->trip, way->copy));
    }
    return GFY_OK;
}

static gfy_status check_trips(struct bench *bench, void *state)
{
    const struct way *way = state;
    return round_trip_check(bench, &way->trip, TRIPS_A_TURN);
}

static gfy_status instantiate(struct bench *bench, struct way *way)
{
    const struct cuda_driver *cuda = &bench->cuda;
    CUgraph graph = NULL;
    struct error first = {0};
    TRY(CUDA_CALL(cuda, cuStreamBeginCapture, bench->stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    error_keep(&first, round_trip_queue(bench, &way->trip, way->copy));
    error_keep(&first, CUDA_CALL(cuda, cuStreamEndCapture, bench->stream, &graph));
    if (first.status == GFY_OK)
        error_keep(&first, CUDA_CALL(cuda, cuGraphInstantiateWithFlags, &way->graph, graph, 0));
    if (graph)
        cuda->cuGraphDestroy(graph);
    return first.status == GFY_OK ? GFY_OK : error_raise(&first);
}

/* A refusal is a result, and no failure of the benchmark. */
static gfy_status capture(struct bench *bench, struct way *way)
{
    gfy_status status = instantiate(bench, way);
    way->refused = status == GFY_ERROR_UNSUPPORTED;
    if (!way->refused)
        return status;
    bench_note(bench, "%s: the capture was refused: %s.", way->name, gfy_last_error());
    return GFY_OK;
}

static gfy_status race_ways(struct bench *bench, struct way *ways, double rates[WAYS])
{
    struct bench_contender racers[WAYS];
    size_t count = 0;
    for (struct way *way = ways; way < ways + WAYS; way++)
        if (!way->refused)
            racers[count++] =
                (struct bench_contender){.name = way->name,
                                         .bytes = way->trip.device.bytes * 2 * TRIPS_A_TURN,
                                         .baseline = way == &ways[DRIVER],
                                         .state = way,
                                         .prepare = fill_host,
                                         .start = start_trips,
                                         .verify = check_trips};
    TRY(bench_race(bench, racers, count));
    for (size_t i = 0, raced = 0; i < WAYS; i++)
        rates[i] = ways[i].refused ? NAN : racers[raced++].mean_rate;
    return GFY_OK;
}

static gfy_status race_launches(struct bench *bench, struct way *ways, bool wait_for_each)
{
    const char *manner = wait_for_each ? "each waited for" : "back to back";
    struct quantity size = quantity_bytes(ways->trip.device.bytes);
    double rates[WAYS];
    for (size_t i = 0; i < WAYS; i++)
        ways[i].wait_for_each = wait_for_each;
    bench_row(bench, "%s, %s", size.text, manner);
    TRY(race_ways(bench, ways, rates));
    for (size_t i = 0; i < WAYS; i++)
        bench_cell(bench, ways[i].name, rates[i], BENCH_RATE);
    double ratio = rates[REPLAYED] / rates[QUEUED];
    bool refused = ways[REPLAYED].refused;
    bench_cell(bench, "replayed vs queued", ratio, BENCH_RATIO);
    bench_text_cell(bench, "capture", refused ? "refused" : "accepted");
    /* A refusal misses the target, where NaN would only leave it out. */
    bench_target(bench,
                 (struct bench_goal){refused ? 0 : ratio, BENCH_RATIO, .at_least = 0.9,
                                     .cut = ways->trip.device.bytes < TRIP_BYTES},
                 "%s up and down in a graph, %s, rate over queued", size.text, manner);
    return GFY_OK;
}

static gfy_status measure(struct bench *bench, struct way *ways)
{
    for (size_t i = REPLAYED; i < WAYS; i++)
        TRY(capture(bench, &ways[i]));
    TRY(race_launches(bench, ways, true));
    TRY(race_launches(bench, ways, false));
    bench_note(bench, "queued, replayed: gfy_copy, called anew or from a graph. driver, pinned: "
                      "graphs of the driver's own copies.");
    return GFY_OK;
}

gfy_status copy_graphs(struct bench *bench)
{
    size_t bytes = bench_size(bench, TRIP_BYTES);
    struct round_trip pageable;
    struct round_trip pinned;
    bench_table(bench, "graphs", "Up and then down, replayed from a graph (means)");
    TRY(bench_allocate(bench, BENCH_DEVICE, bytes, &pageable.device));
    TRY(bench_allocate(bench, BENCH_PAGEABLE, bytes + ROUND_TRIP_SHIFT_BYTES, &pageable.host));
    TRY(bench_allocate(bench, BENCH_PINNED, pageable.host.bytes, &pinned.host));
    pinned.device = pageable.device;
    struct way ways[WAYS] = {{"queued", bench_span_by_gpuferry, .trip = pageable},
                             {"replayed", bench_span_by_gpuferry, .trip = pageable},
                             {"driver", bench_span_by_driver, .trip = pageable},
                             {"pinned", bench_span_by_driver, .trip = pinned}};
    gfy_status status = measure(bench, ways);
    bench_settle(bench, bench->stream);
    for (size_t i = 0; i < WAYS; i++)
        if (ways[i].graph)
            bench->cuda.cuGraphExecDestroy(ways[i].graph);
    return status;
}
