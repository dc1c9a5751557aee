/* The tensor kernel, against a plain loop. */
#include "engine/call.h"
#include "move/tensor_kernel.h"
#include "move/tile_plan.h"
#include "support/element.h"
#include "support/mirror.h"

#include <stdlib.h>
#include <string.h>

/* A layout whose addresses are still offsets into its two mirrors. */
struct copy {
    struct layout layout;
    struct mirror dst, src;
    uint64_t first, count;
};

static uint64_t offset_of(const struct layout *layout, const struct view *view, uint64_t number)
{
    uint64_t offset = view->address;
    for (uint32_t i = layout->dimensions; i-- > 0; number /= layout->shape[i])
        offset += number % layout->shape[i] * (uint64_t)view->strides[i];
    return offset;
}

static void queue(struct rig rig, const struct copy *copy)
{
    struct layout layout = copy->layout;
    layout.dst.address += cuda_address(copy->dst.buffer.data);
    layout.src.address += cuda_address(copy->src.buffer.data);
    struct call call;
    bool loaded;
    CHECK_OK(call_begin(&call, rig.engine, rig.stream, "test"));
    CHECK_OK(tensor_kernels_load(call.submission.context, &loaded));
    CHECK(loaded);
    CHECK_OK(
        call_end(&call, tensor_kernel_move(&call.submission, &layout, copy->first, copy->count)));
}

/* Checks the whole destination, and frees both mirrors. */
static void check(struct rig rig, struct copy *copy)
{
    const struct layout *layout = &copy->layout;
    struct element to = layout->dst.element;
    uint8_t *found = malloc(copy->dst.buffer.bytes);
    CHECK(found);
    rig_wait(rig);
    buffer_read(&copy->dst.buffer, found);
    for (uint64_t number = copy->first; number < copy->first + copy->count; number++) {
        uint64_t at = offset_of(layout, &layout->dst, number);
        const uint8_t *source = copy->src.model + offset_of(layout, &layout->src, number);
        element_convert(copy->dst.model + at, to, source, layout->src.element);
        if (!element_equal(found + at, copy->dst.model + at, to))
            FAIL("element %llu is wrong, from %s to %s", (unsigned long long)number,
                 element_name(layout->src.element), element_name(to));
        memcpy(copy->dst.model + at, found + at, to.bytes); /* a NaN may have another payload */
    }
    free(found);
    CHECK_MIRROR(&copy->dst);
    CHECK_MIRROR(&copy->src);
    mirror_free(&copy->dst);
    mirror_free(&copy->src);
}

static void run(struct rig rig, struct copy *copy)
{
    queue(rig, copy);
    check(rig, copy);
}

/* Converts the low bytes of each word. */
static void convert_run(struct rig rig, unsigned to, unsigned from, const uint64_t *words,
                        size_t count)
{
    struct element dst = element_of(to, false), src = element_of(from, false);
    struct copy copy = {{1, {count}, {0, dst, {dst.bytes}}, {0, src, {src.bytes}}},
                        mirror_make(BUFFER_DEVICE, count * dst.bytes),
                        mirror_make(BUFFER_DEVICE, count * src.bytes),
                        .count = count};
    for (size_t i = 0; i < count; i++)
        memcpy(copy.src.model + i * src.bytes, &words[i], src.bytes);
    buffer_write(&copy.src.buffer, copy.src.model);
    run(rig, &copy);
}

static void every_16_bit_value_converts(void)
{
    static const unsigned sources[] = {ELEMENT_INT16, ELEMENT_UINT16, ELEMENT_FLOAT16,
                                       ELEMENT_BFLOAT16};
    static uint64_t words[1 << 16];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = i;
    struct rig rig = rig_open();
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        for (unsigned to = ELEMENT_BOOL; to < ELEMENT_KINDS; to++)
            if (to != sources[i] && test_random_below(test_scale(1, 1, 16)) == 0)
                convert_run(rig, to, sources[i], words, COUNT_OF(words));
    rig_close(rig);
}

static void ties_subnormals_and_extremes_round_once(void)
{
    static uint64_t words[1 << 18];
    struct rig rig = rig_open();
    for (unsigned from = ELEMENT_BOOL; from < ELEMENT_KINDS; from++) {
        size_t count =
            element_of(from, false).bytes < 4 ? 256 : test_scale(COUNT_OF(words), 12000, 500);
        for (size_t i = 0; i < count; i++)
            words[i] = i;
        for (size_t i = 0; element_of(from, false).bytes > 1 && i < count; i++)
            element_random(&words[i], element_of(from, false));
        for (unsigned to = ELEMENT_BOOL; to < ELEMENT_KINDS; to++)
            if (to != from)
                convert_run(rig, to, from, words, count);
    }
    rig_close(rig);
}

/* Gives the dimensions a random order, with gaps and reversals. Returns the bytes that it spans. */
static size_t scatter_view(const struct layout *layout, struct view *view, bool may_repeat)
{
    uint32_t order[LAYOUT_MAX_DIMENSIONS] = {0};
    bool shuffled = test_random_below(3), aligned = test_random_below(4);
    for (uint32_t i = 0; i < layout->dimensions; i++) {
        size_t other = shuffled ? test_random_below(i + 1) : i;
        order[i] = order[other];
        order[other] = layout->dimensions - 1 - i;
    }
    size_t grain = aligned ? view->element.bytes : 1, bytes = view->element.bytes;
    size_t margin = test_random_below(9) * grain;
    view->address = margin;
    for (uint32_t i = 0; i < layout->dimensions; i++) {
        uint32_t at = order[i];
        if (may_repeat && test_random_below(8) == 0)
            continue;
        bytes += test_random_below(4) ? 0 : (1 + test_random_below(2)) * grain;
        bool reversed = test_random_below(6) == 0;
        view->strides[at] = reversed ? -(int64_t)bytes : (int64_t)bytes;
        view->address += reversed ? (layout->shape[at] - 1) * bytes : 0;
        bytes *= layout->shape[at];
    }
    return margin + bytes;
}

static struct element random_element(void)
{
    unsigned kind = 1 + (unsigned)test_random_below(ELEMENT_KINDS - 1);
    return element_of(kind, test_random_below(4) == 0);
}

static struct copy random_copy(size_t most)
{
    struct copy copy = {.layout.dimensions = (uint32_t)random_size(LAYOUT_MAX_DIMENSIONS)};
    struct layout *layout = &copy.layout;
    layout->dst.element = random_element();
    layout->src.element = random_element();
    if (layout->dst.element.kind == layout->src.element.kind || test_random_below(3) == 0)
        layout->dst.element = layout->src.element =
            (struct element){.bytes = (uint32_t)random_size(24)};
    size_t elements = 1;
    for (uint32_t i = 0; i < layout->dimensions; i++)
        layout->shape[i] = 1;
    for (int tries = 0; tries < 40; tries++) {
        size_t factor = random_size(layout->dimensions > 4 ? 5 : 70);
        if (elements * factor <= most) {
            layout->shape[test_random_below(layout->dimensions)] *= factor;
            elements *= factor;
        }
    }
    copy.dst = mirror_make(BUFFER_DEVICE, scatter_view(layout, &layout->dst, false));
    copy.src = mirror_make(BUFFER_DEVICE, scatter_view(layout, &layout->src, true));
    bool whole = test_random_below(3) == 0;
    copy.first = whole ? 0 : test_random_below(elements);
    copy.count = whole ? elements : 1 + test_random_below(elements - copy.first);
    return copy;
}

static void any_range_of_any_layout_is_copied_and_nothing_else(void)
{
    struct rig rig = rig_open();
    for (size_t round = 0; round < test_scale(1000, 150, 20); round++) {
        test_note("round %zu", round);
        struct copy copy =
            random_copy(round % 2 ? random_size(5000) : test_scale(100000, 20000, 5000));
        run(rig, &copy);
    }
    rig_close(rig);
}

/* Images of bytes with their channels last, into planes of float16. */
static struct copy images(uint64_t count, uint64_t pixels)
{
    int64_t plane = (int64_t)pixels;
    return (struct copy){{3,
                          {count, pixels, 3},
                          {0, element_of(ELEMENT_FLOAT16, false), {6 * plane, 2, 2 * plane}},
                          {0, element_of(ELEMENT_UINT8, false), {3 * plane, 3, 1}}},
                         mirror_make(BUFFER_DEVICE, count * pixels * 6),
                         mirror_make(BUFFER_DEVICE, count * pixels * 3),
                         .count = count * pixels * 3};
}

/* There are more tiles than blocks, some with an overhang and two at the range's ends. */
static void a_block_takes_many_tiles(void)
{
    struct rig rig = rig_open();
    struct copy copy = images(test_scale(400, 40, 14), 2500);
    copy.first = 4000;
    copy.count -= 9001;
    run(rig, &copy);
    rig_close(rig);
}

/* The destination holds only the range, as a chunk's scratch memory does. */
static void elements_beyond_32_bits_are_found(void)
{
    const uint64_t first = ((uint64_t)1 << 40) * 35 - 1234, count = 5000;
    struct rig rig = rig_open();
    struct copy copy = {
        {4,
         {3, (uint64_t)1 << 40, 5, 7},
         {0 - first * 8, element_of(ELEMENT_FLOAT64, false), {(int64_t)280 << 40, 280, 56, 8}},
         {0, element_of(ELEMENT_INT32, false), {140, 0, 4, 20}}},
        mirror_make(BUFFER_DEVICE, count * 8),
        mirror_make(BUFFER_DEVICE, 420),
        first,
        count};
    run(rig, &copy);
    rig_close(rig);
}

static struct layout transposed(uint64_t rows, uint64_t columns)
{
    struct element raw = {.bytes = 4};
    return (struct layout){
        2, {rows, columns}, {0, raw, {4, 4 * (int64_t)rows}}, {0, raw, {4 * (int64_t)columns, 4}}};
}

/* Checks that the launches cover the range, with tiles that are mostly in use. */
static size_t count_launches(struct layout layout, uint64_t first, uint64_t count)
{
    size_t launches = 0;
    uint64_t moved = 0, covered = 0;
    for (struct tile_range range = tile_range_of(&layout, first, count); range.count; launches++) {
        struct tiles_task task;
        tile_plan_next(&range, &task);
        moved += task.count;
        covered += (uint64_t)task.tiles << TILE_BITS;
    }
    CHECK_EQUAL(moved, count);
    CHECK_AT_MOST(covered, 3 * count);
    return launches;
}

static void a_chunk_takes_one_launch_or_two(void)
{
    CHECK_EQUAL(count_launches(transposed(8192, 8192), 12345, 65536), 1);
    CHECK_EQUAL(count_launches(transposed(4, GIB), 12345, 65536), 1);
    CHECK_EQUAL(count_launches(transposed(4, GIB), GIB - 30000, 65536), 2);
    CHECK_EQUAL(count_launches(transposed(128 * KIB, 64 * KIB), 0, 8 * GIB), 16);
}

static void a_graph_holds_the_copy(void)
{
    struct rig rig = rig_open();
    struct copy copy = images(2, 1000);
    CUgraph graph;
    CUgraphExec instance;
    CU(cuStreamBeginCapture, rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    queue(rig, &copy);
    CU(cuStreamEndCapture, rig.stream, &graph);
    CU(cuGraphInstantiateWithFlags, &instance, graph, 0);
    rig_close(rig);

    rig = rig_open();
    mirror_scramble(&copy.src);
    CU(cuGraphLaunch, instance, rig.stream);
    check(rig, &copy);
    CU(cuGraphExecDestroy, instance);
    CU(cuGraphDestroy, graph);
    rig_close(rig);
}

static bool load(gfy_engine *engine)
{
    struct call call;
    bool loaded;
    CHECK_OK(call_begin(&call, engine, NULL, "test"));
    CHECK_OK(call_end(&call, tensor_kernels_load(call.submission.context, &loaded)));
    return loaded;
}

static void load_on_thread(void *engine)
{
    CHECK(load(engine));
}

static void the_module_is_loaded_once_on_demand_and_unloaded(void)
{
    gpu_prepare();
    uint64_t before = gpu_counts().modules;
    gfy_engine *engine = engine_open();
    CHECK_EQUAL(gpu_counts().modules, before + 1);
    os_thread *other = os_thread_start("loader", load_on_thread, engine);
    CHECK(other && load(engine));
    os_thread_join(other);
    CHECK_EQUAL(gpu_counts().modules, before + 2);
    CHECK_OK(gfy_close(engine));
    CHECK_EQUAL(gpu_counts().modules, before);
}

static void no_kernels_loads_none(void)
{
    gfy_options options = GFY_OPTIONS_INIT;
    options.no_kernels = 1;
    options.staging_bytes = ENGINE_STAGING_BYTES;
    gfy_engine *engine;
    CHECK_OK(gfy_open(&options, &engine));
    CHECK(!load(engine));
    CHECK_OK(gfy_close(engine));
}

static const struct test_case cases[] = {
    TEST(every_16_bit_value_converts),
    TEST(ties_subnormals_and_extremes_round_once),
    TEST(any_range_of_any_layout_is_copied_and_nothing_else),
    TEST(a_block_takes_many_tiles),
    TEST(elements_beyond_32_bits_are_found),
    TEST(a_chunk_takes_one_launch_or_two),
    TEST_WITH(a_graph_holds_the_copy, .isolated = true),
    TEST_WITH(the_module_is_loaded_once_on_demand_and_unloaded, .emulated_only = true),
    TEST(no_kernels_loads_none),
    TEST_END,
};
TEST_MAIN(cases)
