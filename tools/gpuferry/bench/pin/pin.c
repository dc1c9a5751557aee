/* gpuferry bench pin: what pinning costs, and what it buys. */
#include "bench/bench.h"
#include "os/pages.h"
#include "quantity.h"

#define LARGE_BYTES GIB
#define TARGET_PIECES 16
/* Each piece runs this far into the next, so no seam falls on a page's edge. */
#define OVERLAP_BYTES 1000
#define SMALL_PIN_BYTES 256
#define MAX_PINS 4096

/* Pins on one buffer, which must be released before the frame frees that. */
struct pins {
    struct bench_buffer buffer;
    size_t count;
    gfy_pinned *handles[MAX_PINS];
};

static gfy_status add_pin(struct bench *bench, struct pins *pins, size_t offset, size_t bytes)
{
    return gfy_pin(bench->engine, pins->buffer.address + offset,
                   size_min(bytes, pins->buffer.bytes - offset), 0, &pins->handles[pins->count++]);
}

/* Passes on `status`. */
static gfy_status release_pins(struct pins *pins, gfy_status status)
{
    struct error first = {0};
    error_keep(&first, status);
    while (pins->count)
        error_keep(&first, gfy_unpin(pins->handles[--pins->count]));
    return error_raise(&first);
}

/* It begins on a page, as the driver's own memory does. */
static gfy_status allocate_touched(struct bench *bench, size_t bytes, struct bench_buffer *buffer)
{
    TRY(bench_allocate(bench, BENCH_PAGEABLE, bytes + os_page_bytes(), buffer));
    buffer->address += (0 - (uintptr_t)buffer->address) % os_page_bytes();
    buffer->bytes = bytes;
    return bench_fill(bench, *buffer, ++bench->seed);
}

/* Two limits for a copy across pins, and the GPU's end. */
struct rivals {
    struct bench_buffer allocated; /* by the driver */
    struct pins whole;             /* on the same kind of pages, with no seam */
    struct bench_buffer device;
};

static gfy_status race_pieces(struct bench *bench, struct pins *pins, size_t count,
                              const struct rivals *rivals)
{
    size_t bytes = pins->buffer.bytes;
    for (size_t i = 0; i < count; i++)
        TRY(add_pin(bench, pins, i * (bytes / count), bytes / count + OVERLAP_BYTES));
    for (enum bench_direction direction = 0; direction < BENCH_DIRECTIONS; direction++) {
        struct bench_span spans[] = {
            bench_span(direction, pins->buffer, rivals->device, bytes),
            bench_span(direction, rivals->allocated, rivals->device, bytes),
            bench_span(direction, rivals->whole.buffer, rivals->device, bytes)};
        struct bench_contender racers[] = {
            bench_span_contender("gpuferry", bench_span_by_gpuferry, &spans[0]),
            bench_span_contender("pinned", bench_span_by_driver, &spans[1]),
            bench_span_contender("one pin", bench_span_by_gpuferry, &spans[2])};
        bench_row(bench, "%zu pins, %s", count, bench_direction_names[direction]);
        TRY(bench_race(bench, racers, COUNT_OF(racers)));
        for (size_t i = 0; i < COUNT_OF(racers); i++)
            bench_cell(bench, racers[i].name, racers[i].rate, BENCH_RATE);
        double ratio = racers[0].rate / racers[1].rate;
        bench_cell(bench, "vs pinned", ratio, BENCH_RATIO);
        bench_cell(bench, "call", racers[0].call_ns, BENCH_NANOSECONDS);
        if (count == TARGET_PIECES)
            bench_target(bench,
                         (struct bench_goal){ratio, BENCH_RATIO, .at_least = 0.98,
                                             .cut = bytes < LARGE_BYTES},
                         "%s pinned in %zu pieces, %s, rate over pinned",
                         quantity_bytes(bytes).text, count, bench_direction_names[direction]);
    }
    return GFY_OK;
}

static gfy_status race_counts(struct bench *bench, struct rivals *rivals)
{
    static const size_t counts[] = {TARGET_PIECES, 256};
    size_t bytes = rivals->allocated.bytes;
    struct pins pins = {0};
    TRY(bench_allocate(bench, BENCH_DEVICE, bytes, &rivals->device));
    TRY(allocate_touched(bench, bytes, &pins.buffer));
    TRY(allocate_touched(bench, bytes, &rivals->whole.buffer));
    TRY(add_pin(bench, &rivals->whole, 0, bytes));
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        TRY(release_pins(&pins, race_pieces(bench, &pins, counts[i], rivals)));
    bench_note(bench,
               "pinned: from cuMemHostAlloc. The others are from malloc, aligned to a page.");
    return GFY_OK;
}

static gfy_status measure_pieces(struct bench *bench)
{
    struct rivals rivals = {.allocated = {BENCH_PINNED, NULL, bench_size(bench, LARGE_BYTES)}};
    bench_table(bench, "pieces", "One copy across overlapping pins");
    TRY(CUDA_CALL(&bench->cuda, cuMemHostAlloc, (void **)&rivals.allocated.address,
                  rivals.allocated.bytes, 0));
    gfy_status status = release_pins(&rivals.whole, race_counts(bench, &rivals));
    bench->cuda.cuMemFreeHost(rivals.allocated.address);
    return status;
}

static gfy_status do_nothing(struct bench *bench, void *state)
{
    (void)bench;
    (void)state;
    return GFY_OK;
}

/* Each turn's memory is tried as the source of a copy, and then freed. */
static gfy_status try_span(struct bench *bench, struct bench_span *span)
{
    TRY(bench_span_fill(bench, span));
    TRY(bench_span_by_driver(bench, span));
    TRY(bench_wait(bench, bench->stream));
    return bench_span_check(bench, span);
}

static gfy_status allocate_by_gpuferry(struct bench *bench, void *state)
{
    struct bench_buffer *host = &((struct bench_span *)state)->src;
    return gfy_alloc(bench->engine, GFY_MEMORY_PINNED, bench->gpu, host->bytes,
                     (void **)&host->address);
}

static gfy_status free_by_gpuferry(struct bench *bench, void *state)
{
    struct bench_span *span = state;
    TRY(try_span(bench, span));
    return gfy_free(bench->engine, span->src.address);
}

static gfy_status allocate_by_driver(struct bench *bench, void *state)
{
    struct bench_buffer *host = &((struct bench_span *)state)->src;
    return CUDA_CALL(&bench->cuda, cuMemHostAlloc, (void **)&host->address, host->bytes, 0);
}

static gfy_status free_by_driver(struct bench *bench, void *state)
{
    struct bench_span *span = state;
    struct error first = {0};
    error_keep(&first, try_span(bench, span));
    error_keep(&first, CUDA_CALL(&bench->cuda, cuMemFreeHost, span->src.address));
    return error_raise(&first);
}

static gfy_status measure_alloc(struct bench *bench)
{
    size_t bytes = bench_size(bench, LARGE_BYTES);
    struct bench_span span = {.src = {.memory = BENCH_PINNED, .bytes = bytes}};
    bench_table(bench, "alloc", "Allocating pinned memory");
    if (!bench_has_room(bench, bytes, bytes, "the allocation"))
        return GFY_OK;
    TRY(bench_allocate(bench, BENCH_DEVICE, bytes, &span.dst));
    struct bench_contender racers[] = {{.name = "gfy_alloc",
                                        .state = &span,
                                        .start = allocate_by_gpuferry,
                                        .finish = do_nothing,
                                        .verify = free_by_gpuferry},
                                       {.name = "cuMemHostAlloc",
                                        .baseline = true,
                                        .state = &span,
                                        .start = allocate_by_driver,
                                        .finish = do_nothing,
                                        .verify = free_by_driver}};
    bench_size_row(bench, bytes);
    TRY(bench_race(bench, racers, COUNT_OF(racers)));
    double ratio = racers[1].time_ns / racers[0].time_ns;
    for (size_t i = 0; i < COUNT_OF(racers); i++)
        bench_cell(bench, racers[i].name, racers[i].time_ns, BENCH_NANOSECONDS);
    bench_cell(bench, "vs driver", ratio, BENCH_RATIO);
    bench_target(bench,
                 (struct bench_goal){ratio, BENCH_RATIO, .at_least = 5, .cut = bytes < LARGE_BYTES},
                 "allocating %s pinned, speed over cuMemHostAlloc", quantity_bytes(bytes).text);
    return GFY_OK;
}

static gfy_status pin_and_unpin(struct bench *bench, void *state)
{
    const struct bench_buffer *range = state;
    gfy_pinned *pinned;
    TRY(gfy_pin(bench->engine, range->address, range->bytes, 0, &pinned));
    return gfy_unpin(pinned);
}

static gfy_status register_and_unregister(struct bench *bench, void *state)
{
    const struct bench_buffer *range = state;
    TRY(CUDA_CALL(&bench->cuda, cuMemHostRegister, range->address, range->bytes,
                  CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP));
    return CUDA_CALL(&bench->cuda, cuMemHostUnregister, range->address);
}

/* The driver has no way to register a range again. */
static gfy_status race_cost(struct bench *bench, struct bench_buffer range, bool pinned_already)
{
    struct bench_contender racers[] = {
        {.name = "gpuferry", .state = &range, .start = pin_and_unpin, .finish = do_nothing},
        {.name = "driver",
         .state = &range,
         .start = register_and_unregister,
         .finish = do_nothing}};
    size_t count = pinned_already ? 1 : COUNT_OF(racers);
    TRY(bench_race(bench, racers, count));
    for (size_t i = 0; i < count; i++)
        bench_cell(bench, racers[i].name, racers[i].time_ns, BENCH_NANOSECONDS);
    return GFY_OK;
}

static gfy_status race_among_pins(struct bench *bench, struct pins *pins)
{
    struct bench_buffer small = {BENCH_PAGEABLE, pins->buffer.address, SMALL_PIN_BYTES};
    TRY(add_pin(bench, pins, 0, pins->buffer.bytes));
    for (size_t live = 16; live <= MAX_PINS; live *= 16) {
        while (pins->count < live)
            TRY(add_pin(bench, pins, pins->count * SMALL_PIN_BYTES, SMALL_PIN_BYTES));
        bench_row(bench, "pinned already, among %zu pins", live);
        TRY(race_cost(bench, small, true));
    }
    return GFY_OK;
}

static gfy_status measure_cost(struct bench *bench)
{
    size_t bytes = bench_size(bench, LARGE_BYTES);
    struct pins pins = {0};
    bench_table(bench, "cost", "Pinning and unpinning");
    TRY(allocate_touched(bench, bytes, &pins.buffer));
    const size_t sizes[] = {4 * KIB, 256 * KIB, bytes};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct bench_buffer range = {BENCH_PAGEABLE, pins.buffer.address, sizes[i]};
        bench_row(bench, "%s", quantity_bytes(range.bytes).text);
        TRY(race_cost(bench, range, false));
    }
    return release_pins(&pins, race_among_pins(bench, &pins));
}

static const struct bench_section sections[] = {
    {"pieces", measure_pieces}, {"alloc", measure_alloc}, {"cost", measure_cost}, {0}};

const struct bench_kind pin_bench = {.summary = "pinning memory, and copies across pins",
                                     .sections = sections};
