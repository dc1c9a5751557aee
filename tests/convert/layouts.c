/* strided_move on many layouts, against a loop over the elements. */
#include "convert/cases.h"
#include "convert/strided.h"
#include "support/element.h"

#include <stdlib.h>
#include <string.h>

#define GUARD_BYTES 64
#define GUARD_VALUE 0xa5

struct memory {
    char *data;
    size_t bytes;
    int64_t origin; /* the offset of the element whose indices are all 0 */
};

static uint64_t count_elements(const struct layout *layout)
{
    uint64_t count = 1;
    for (unsigned i = 0; i < layout->dimensions; i++)
        count *= layout->shape[i];
    return count;
}

static int64_t offset_of(const struct layout *layout, const struct view *view, uint64_t element)
{
    int64_t offset = 0;
    for (unsigned i = layout->dimensions; i--; element /= layout->shape[i])
        offset += (int64_t)(element % layout->shape[i]) * view->strides[i];
    return offset;
}

/* Holds only the range and the guards, so that a sanitizer sees any access beyond them. */
static struct memory place_view(const struct layout *layout, struct view *view, uint64_t first,
                                uint64_t count, size_t guard_bytes)
{
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (uint64_t i = first; i < first + count; i++) {
        int64_t offset = offset_of(layout, view, i);
        low = offset < low ? offset : low;
        high = offset > high ? offset : high;
    }
    size_t before = guard_bytes + (test_random() % 2 ? test_random_below(64) : 0);
    struct memory memory = {.origin = (int64_t)before - low};
    memory.bytes = before + (size_t)(high - low) + view->element.bytes + guard_bytes;
    memory.data = malloc(memory.bytes);
    CHECK(memory.data);
    memset(memory.data, GUARD_VALUE, memory.bytes);
    view->address = (uintptr_t)memory.data + (uint64_t)memory.origin;
    return memory;
}

static void check_range(struct layout layout, uint64_t first, uint64_t count)
{
    struct element to = layout.dst.element, from = layout.src.element;
    struct memory dst = place_view(&layout, &layout.dst, first, count, GUARD_BYTES);
    struct memory src = place_view(&layout, &layout.src, first, count, 0);
    for (uint64_t i = first; i < first + count; i++)
        element_random(src.data + (src.origin + offset_of(&layout, &layout.src, i)), from);

    strided_move(&layout, first, count, (enum move_style)test_random_below(MOVE_STREAMING + 1));
    move_finish();

    char *expected = malloc(to.bytes);
    CHECK(expected);
    for (uint64_t i = first; i < first + count; i++) {
        char *actual = dst.data + (dst.origin + offset_of(&layout, &layout.dst, i));
        element_convert(expected, to, src.data + (src.origin + offset_of(&layout, &layout.src, i)),
                        from);
        if (!element_equal(actual, expected, to))
            FAIL("element %zu is wrong, from %s to %s", (size_t)i, element_name(from),
                 element_name(to));
        memset(actual, GUARD_VALUE, to.bytes);
    }
    CHECK_EQUAL((uint8_t)dst.data[0], GUARD_VALUE);
    CHECK_BYTES(dst.data + 1, dst.data, dst.bytes - 1);
    free(expected);
    free(src.data);
    free(dst.data);
}

/* All of the elements, or some range of them. */
static void check_layout(const struct layout *layout)
{
    uint64_t total = count_elements(layout);
    uint64_t first = test_random() % 2 ? test_random_below(total) : 0;
    check_range(*layout, first, first ? 1 + test_random_below(total - first) : total);
}

static struct element random_type(void)
{
    return element_of(1 + (unsigned)test_random_below(ELEMENT_KINDS - 1), !test_random_below(4));
}

static void draw_types(struct layout *layout)
{
    layout->src.element = layout->dst.element = random_type();
    if (test_random() % 2)
        layout->dst.element = random_type();
    else if (!test_random_below(3))
        layout->src.element = layout->dst.element =
            (struct element){ELEMENT_RAW, 0, 1 + (uint32_t)test_random_below(70)};
}

static void draw_shape(struct layout *layout, size_t most_elements)
{
    static const size_t limits[] = {2, 4, 20, 300, 20000};
    layout->dimensions = 1 + (uint32_t)test_random_below(test_random_below(8) ? 4 : 16);
    size_t start = test_random_below(layout->dimensions);
    for (unsigned i = 0; i < layout->dimensions; i++) {
        size_t limit = size_min(limits[test_random_below(COUNT_OF(limits))], most_elements);
        size_t size = 1 + test_random_below(limit);
        layout->shape[(start + i) % layout->dimensions] = size;
        most_elements /= size;
    }
}

/* Starts from C order, and with one chance in `odds` each, permutes, steps, pads, reverses or
 * broadcasts a dimension. */
static void draw_strides(const struct layout *layout, struct view *view, bool source, size_t odds)
{
    unsigned order[LAYOUT_MAX_DIMENSIONS] = {0};
    for (unsigned i = 0; i < layout->dimensions; i++) {
        size_t other = test_random_below(odds) ? i : test_random_below(i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    int64_t stride = view->element.bytes;
    unsigned steps = 0;
    for (unsigned i = layout->dimensions; i--;) {
        if (!test_random_below(2 * odds) && steps++ < 2)
            stride *= 2 + (int64_t)test_random_below(2);
        if (!test_random_below(2 * odds))
            stride += (int64_t)test_random_below(9);
        view->strides[order[i]] = test_random_below(2 * odds) ? stride : -stride;
        if (source && !test_random_below(3 * odds))
            view->strides[order[i]] = 0;
        else
            stride *= (int64_t)layout->shape[order[i]];
    }
}

static void check_random_layouts(size_t rounds, size_t most_elements)
{
    for (size_t round = 0; round < rounds; round++) {
        test_note("round %zu", round);
        struct layout layout = {0};
        draw_types(&layout);
        draw_shape(&layout, most_elements);
        draw_strides(&layout, &layout.dst, false, test_random() % 2 ? 2 : 20);
        draw_strides(&layout, &layout.src, true, test_random() % 2 ? 2 : 20);
        check_layout(&layout);
    }
}

static void small_random_layouts_move_only_their_range(void)
{
    check_random_layouts(test_scale(4000, 4000, 400), 600);
}

static void random_layouts_of_many_tiles_move_only_their_range(void)
{
    check_random_layouts(test_scale(400, 400, 40), 40000);
}

static struct layout matrix(struct element to, struct element from, int64_t rows, int64_t columns,
                            int64_t row_step, int64_t column_step)
{
    return (struct layout){
        .dimensions = 2,
        .shape = {(uint64_t)rows, (uint64_t)columns},
        .dst = {.element = to, .strides = {columns * to.bytes, to.bytes}},
        .src = {.element = from, .strides = {row_step * from.bytes, column_step * from.bytes}},
    };
}

static void common_layouts_move_at_every_width(void)
{
    static const unsigned kinds[] = {ELEMENT_UINT8, ELEMENT_FLOAT16, ELEMENT_FLOAT32,
                                     ELEMENT_FLOAT64};
    static const struct {
        const char *name;
        int64_t rows, columns, row_step, column_step;
    } views[] = {
        {"transposed", 147, 275, 1, 147},
        {"interleaved to planar", 3, 6001, 1, 3},
        {"planar to interleaved", 6001, 3, 1, 6001},
        {"three of four channels", 6001, 3, 4, 1},
        {"channels reversed", 6001, 3, 3, -1},
        {"upside down", 40, 333, -333, 1},
        {"mirrored", 40, 333, 333, -1},
        {"a column broadcast", 40, 333, 1, 0},
        {"a row broadcast", 40, 333, 0, 1},
        {"long padded rows", 2, 17001, 17100, 1},
    };
    for (size_t v = 0; v < COUNT_OF(views); v++) {
        for (size_t k = 0; k < 2 * COUNT_OF(kinds); k++) {
            struct element from = element_of(kinds[k / 2], false);
            struct element to = k % 2 ? element_of(ELEMENT_BFLOAT16, false) : from;
            test_note("%s", views[v].name);
            struct layout layout = matrix(to, from, views[v].rows, views[v].columns,
                                          views[v].row_step, views[v].column_step);
            check_range(layout, 0, count_elements(&layout));
        }
    }
}

static void raw_elements_may_be_larger_than_a_tile(void)
{
    struct element raw = {ELEMENT_RAW, 0, 40001};
    check_range(matrix(raw, raw, 3, 4, 1, -3), 1, 10);
}

static void a_range_may_lie_beyond_four_billion_elements(void)
{
    struct layout layout = matrix(element_of(ELEMENT_FLOAT32, false),
                                  element_of(ELEMENT_FLOAT64, false), INT64_C(1) << 33, 5, 7, 1);
    check_range(layout, (UINT64_C(5) << 32) + 3, 1000);
}

const struct test_case layout_cases[] = {
    TEST(small_random_layouts_move_only_their_range),
    TEST(random_layouts_of_many_tiles_move_only_their_range),
    TEST(common_layouts_move_at_every_width),
    TEST(raw_elements_may_be_larger_than_a_tile),
    TEST(a_range_may_lie_beyond_four_billion_elements),
    TEST_END,
};
