/* The values are 0 to 255, which every type holds exactly, so the check needs no rounding. */
#include "bench/tensors/pair.h"

#include <string.h>

#define VALUES 256
#define RUN_ELEMENTS ((size_t)1024)

/* One pass over the host's array or the mirror of the GPU's. */
struct pass {
    const struct pair *pair;
    char *start;
    size_t element_bytes;
    bool transposed, checks;
    uint64_t seed;
    uint64_t bits[VALUES];
};

static uint64_t bits_of(gfy_type type, unsigned value)
{
    float single = (float)value;
    double twice = value;
    uint32_t single_bits;
    uint64_t double_bits;
    memcpy(&single_bits, &single, sizeof single);
    memcpy(&double_bits, &twice, sizeof twice);
    if (type.code == GFY_TYPE_UINT || !value)
        return value;
    if (type.code == GFY_TYPE_BFLOAT)
        return single_bits >> 16;
    if (type.bits == 16) /* its exponent's bias is 15, and not 127 */
        return (single_bits >> 13) - ((127 - 15) << 10);
    return type.bits == 32 ? single_bits : double_bits;
}

static inline uint64_t visit(const struct pass *pass, size_t place, size_t index, size_t bytes)
{
    const uint64_t *bits = &pass->bits[(index + pass->seed) * 0x9e3779b97f4a7c15 >> 56];
    char *element = pass->start + place * bytes;
    if (pass->checks)
        return memcmp(element, bits, bytes) ? bytes : 0;
    memcpy(element, bits, bytes);
    return 0;
}

/* `index` is an element's place in the host's array. */
static inline uint64_t visit_range(const struct pass *pass, size_t first, size_t end, size_t bytes)
{
    const struct pair *pair = pass->pair;
    size_t matrix = pair->rows * pair->columns;
    uint64_t wrong = 0;
    for (size_t place = first; place < end && !pass->transposed; place++)
        wrong += visit(pass, place, place, bytes);
    for (size_t place = first; place < end && pass->transposed;) {
        size_t row = place % pair->rows;
        size_t index = place - place % matrix + row * pair->columns + place % matrix / pair->rows;
        for (; row < pair->rows && place < end; row++, place++, index += pair->columns)
            wrong += visit(pass, place, index, bytes);
    }
    return wrong;
}

/* A constant size lets the compiler make each element one move. */
static uint64_t visit_runs(const void *state, size_t first, size_t end)
{
    const struct pass *pass = state;
    const struct pair *pair = pass->pair;
    first *= RUN_ELEMENTS;
    end = size_min(end * RUN_ELEMENTS, pair->count * pair->rows * pair->columns);
    switch (pass->element_bytes) {
    case 1:
        return visit_range(pass, first, end, 1);
    case 2:
        return visit_range(pass, first, end, 2);
    case 4:
        return visit_range(pass, first, end, 4);
    default:
        return visit_range(pass, first, end, 8);
    }
}

static gfy_status run_pass(struct bench *bench, const struct pair *pair, bool of_gpu, bool checks)
{
    gfy_type type = of_gpu ? pair->gpu_type : pair->host_type;
    struct bench_buffer buffer = of_gpu ? pair->mirror : pair->host;
    struct pass pass = {pair,   buffer.address,     type.bits / 8, of_gpu && pair->transposed,
                        checks, .seed = bench->seed};
    for (unsigned value = 0; value < VALUES; value++)
        pass.bits[value] = bits_of(type, value);
    size_t run_bytes = RUN_ELEMENTS * pass.element_bytes;
    return bench_judge(
        bench_spread(size_divide_up(buffer.bytes, run_bytes), run_bytes, visit_runs, &pass),
        buffer.bytes);
}

static gfy_status copy_mirror(struct bench *bench, const struct pair *pair,
                              enum bench_direction way)
{
    struct bench_span span = bench_span(way, pair->mirror, pair->gpu, pair->gpu.bytes);
    TRY(bench_span_by_driver(bench, &span));
    return CUDA_CALL(&bench->cuda, cuStreamSynchronize, bench->stream);
}

gfy_status pair_fill(struct bench *bench, void *state)
{
    const struct pair *pair = state;
    TRY(run_pass(bench, pair, pair->direction == BENCH_DOWN, false));
    return pair->direction == BENCH_DOWN ? copy_mirror(bench, pair, BENCH_UP) : GFY_OK;
}

gfy_status pair_check(struct bench *bench, void *state)
{
    const struct pair *pair = state;
    if (pair->direction == BENCH_UP)
        TRY(copy_mirror(bench, pair, BENCH_DOWN));
    return run_pass(bench, pair, pair->direction == BENCH_UP, true);
}
