/* gpuferry bench tensors: copies that convert or permute, beside a plain copy and a kernel. */
#include "bench/tensors/pair.h"
#include "quantity.h"

#include <stdio.h>

/* clang-format off */
#define UINT8 {GFY_TYPE_UINT, 8, 1, 0}
#define FLOAT16 {GFY_TYPE_FLOAT, 16, 1, 0}
#define BFLOAT16 {GFY_TYPE_BFLOAT, 16, 1, 0}
#define FLOAT32 {GFY_TYPE_FLOAT, 32, 1, 0}
#define FLOAT64 {GFY_TYPE_FLOAT, 64, 1, 0}
/* clang-format on */

#define PLAIN_REPEATS 2
#define IMAGE_PIXELS ((size_t)224 * 224)

struct race {
    const char *name;
    struct pair pair;
    double of_pinned; /* the target, or 0 */
};

static const struct race conversions[] = {
    {"float64 to float32", {FLOAT64, FLOAT32, 1, 16384, 8192, .direction = BENCH_UP}, 1.4},
    {"float32 to bfloat16", {FLOAT32, BFLOAT16, 1, 32768, 8192, .direction = BENCH_UP}, 1.4},
    {"bfloat16 to float32", {BFLOAT16, FLOAT32, 1, 16384, 8192, .direction = BENCH_UP}, 0},
    {"bfloat16 to float32", {FLOAT32, BFLOAT16, 1, 16384, 8192, .direction = BENCH_DOWN}, 0}};

static const struct race layouts[] = {
    {"float32 transposed", {FLOAT32, FLOAT32, 1, 8192, 8192, true, .direction = BENCH_UP}, 0.6},
    {"float32 transposed", {FLOAT32, FLOAT32, 1, 8192, 8192, true, .direction = BENCH_DOWN}, 0.6},
    {"float32 transposed", {FLOAT32, FLOAT32, 1, 512, 512, true, .direction = BENCH_UP}, 0},
    {"uint8 NHWC to float16 NCHW",
     {UINT8, FLOAT16, 1000, IMAGE_PIXELS, 3, true, .direction = BENCH_UP},
     0.7}};

/* Copies between the GPU's array and `dense`, which is laid out as the host's. */
static gfy_status copy_tensor(struct bench *bench, const struct pair *pair,
                              struct bench_buffer dense)
{
    int64_t shape[] = {(int64_t)pair->count, (int64_t)pair->rows, (int64_t)pair->columns};
    int64_t strides[] = {shape[1] * shape[2], 1, shape[1]};
    gfy_tensor host = {dense.address, pair->host_type, 3, shape, NULL, 0};
    gfy_tensor gpu = {
        pair->gpu.address, pair->gpu_type, 3, shape, pair->transposed ? strides : NULL, 0};
    bool up = pair->direction == BENCH_UP;
    return gfy_copy_tensor(bench->engine, up ? &gpu : &host, up ? &host : &gpu, GFY_CONVERT,
                           bench->stream);
}

static gfy_status by_gpuferry(struct bench *bench, void *state)
{
    return copy_tensor(bench, state, ((struct pair *)state)->host);
}

static gfy_status by_driver_and_kernel(struct bench *bench, void *state)
{
    const struct pair *pair = state;
    struct bench_span span = bench_span(pair->direction, pair->host, pair->plain, pair->host.bytes);
    if (pair->direction == BENCH_DOWN)
        TRY(copy_tensor(bench, pair, pair->plain));
    TRY(bench_span_by_driver(bench, &span));
    return pair->direction == BENCH_UP ? copy_tensor(bench, pair, pair->plain) : GFY_OK;
}

static size_t array_bytes(const struct pair *pair, gfy_type type)
{
    return pair->count * pair->rows * pair->columns * (type.bits / 8);
}

/* Says whether it did cut the arrays down. */
static bool cut_to_size(const struct bench *bench, struct pair *pair)
{
    size_t whole = array_bytes(pair, pair->host_type);
    size_t allowed = bench_size(bench, whole);
    while (array_bytes(pair, pair->host_type) > allowed)
        *(pair->count > 1               ? &pair->count
          : pair->rows >= pair->columns ? &pair->rows
                                        : &pair->columns) /= 2;
    return allowed < whole;
}

static gfy_status allocate(struct bench *bench, struct pair *pair, struct bench_buffer *pinned)
{
    size_t host_bytes = array_bytes(pair, pair->host_type);
    size_t gpu_bytes = array_bytes(pair, pair->gpu_type);
    TRY(bench_allocate(bench, BENCH_PAGEABLE, host_bytes, &pair->host));
    TRY(bench_allocate(bench, BENCH_DEVICE, gpu_bytes, &pair->gpu));
    TRY(bench_allocate(bench, BENCH_PINNED, gpu_bytes, &pair->mirror));
    TRY(bench_allocate(bench, BENCH_DEVICE, host_bytes, &pair->plain));
    return bench_allocate(bench, BENCH_PINNED, host_bytes, pinned);
}

static gfy_status run_race(struct bench *bench, const struct race *race)
{
    struct pair pair = race->pair;
    struct bench_buffer pinned;
    bool cut = cut_to_size(bench, &pair);
    size_t bytes = array_bytes(&pair, pair.host_type);
    char label[96];
    snprintf(label, sizeof label, "%s, %s %s", race->name, quantity_bytes(bytes).text,
             bench_direction_names[pair.direction]);
    size_t both = bytes + array_bytes(&pair, pair.gpu_type);
    if (!bench_has_room(bench, both + bytes, both, label))
        return GFY_OK;
    bench_row(bench, "%s", label);
    TRY(allocate(bench, &pair, &pinned));
    struct bench_span span = bench_span(pair.direction, pinned, pair.plain, bytes);
    struct bench_contender racers[] = {
        {"gpuferry", bytes, .state = &pair, pair_fill, by_gpuferry, .verify = pair_check},
        {"driver", bytes, true, PLAIN_REPEATS, &pair, pair_fill, by_driver_and_kernel,
         .verify = pair_check},
        bench_span_contender("pinned", bench_span_by_driver, &span)};
    TRY(bench_race(bench, racers, COUNT_OF(racers)));
    for (size_t i = 0; i < COUNT_OF(racers); i++)
        bench_cell(bench, racers[i].name, racers[i].rate, BENCH_RATE);
    double of_pinned = racers[0].rate / racers[2].rate;
    bench_cell(bench, "vs driver", racers[0].rate / racers[1].rate, BENCH_RATIO);
    bench_cell(bench, "vs pinned", of_pinned, BENCH_RATIO);
    bench_cell(bench, "call", racers[0].call_ns, BENCH_NANOSECONDS);
    if (race->of_pinned > 0)
        bench_target(bench,
                     (struct bench_goal){of_pinned, BENCH_RATIO, race->of_pinned, .cut = cut},
                     "%s, rate over pinned", label);
    bench_release(bench);
    return GFY_OK;
}

static gfy_status run_races(struct bench *bench, const struct race *races, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(run_race(bench, &races[i]));
    bench_note(bench, "Rates count the bytes of the host's array. driver: its own copy of that "
                      "array, and a kernel. pinned: as many bytes of pinned memory, as they are.");
    return GFY_OK;
}

static gfy_status run_conversions(struct bench *bench)
{
    bench_table(bench, "conversions", "Conversions");
    return run_races(bench, conversions, COUNT_OF(conversions));
}

static gfy_status run_layouts(struct bench *bench)
{
    bench_table(bench, "layouts", "Layouts");
    return run_races(bench, layouts, COUNT_OF(layouts));
}

static const struct bench_section sections[] = {
    {"conversions", run_conversions}, {"layouts", run_layouts}, {0}};

const struct bench_kind tensors_bench = {.summary = "tensors, converted and permuted on the way",
                                         .sections = sections};
