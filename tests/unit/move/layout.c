/* The geometry of tensors, against the list of the addresses that each holds. */
#include "move/layout.h"
#include "unit/cases.h"

#include <stdlib.h>
#include <string.h>

#define MAX_DIMENSIONS 4
#define MAX_EXTENT 4
#define MAX_ELEMENTS 256
#define SPACE_BYTES 8192
#define TURNS test_scale(20000, 20000, 2000)

/* One element's two addresses. */
struct move {
    uint64_t dst, src;
};

struct sample {
    int64_t shape[MAX_DIMENSIONS], dst_strides[MAX_DIMENSIONS], src_strides[MAX_DIMENSIONS];
    gfy_tensor dst, src;
    struct layout unmerged;
};

static char space[SPACE_BYTES];

static int64_t random_sign(void)
{
    return test_random_below(4) ? 1 : -1;
}

/* As slicing, flipping and transposing an array gives. */
static void nest_strides(int64_t *strides, const int64_t *shape, int dimensions, int64_t stride)
{
    int turn = test_random_below(2) ? 0 : (int)test_random_below(MAX_DIMENSIONS);
    for (int i = dimensions; i-- > 0;) {
        int dimension = (i + turn) % dimensions;
        stride += test_random_below(4) == 0;
        strides[dimension] = random_sign() * stride;
        stride *= shape[dimension];
    }
}

static gfy_tensor random_tensor(const int64_t *shape, int dimensions, int64_t *strides,
                                struct view *view)
{
    uint32_t bytes = 1U << test_random_below(3);
    gfy_tensor tensor = {.data = space + SPACE_BYTES / 2 + test_random_below(100),
                         .type = {GFY_TYPE_INT, (uint8_t)(8 * bytes), 1, 0},
                         .dimensions = dimensions,
                         .shape = shape,
                         .strides = strides,
                         .strides_in_bytes = (int)test_random_below(2)};
    int64_t unit = tensor.strides_in_bytes ? 1 : bytes;
    if (test_random_below(2))
        nest_strides(strides, shape, dimensions, bytes / unit);
    else
        for (int i = 0; i < dimensions; i++)
            strides[i] = random_sign() * (int64_t)test_random_below(60);
    *view = (struct view){.address = (uintptr_t)tensor.data, .element.bytes = bytes};
    for (int i = 0; i < dimensions; i++) {
        view->strides[i] = strides[i] * unit;
        if (shape[i] == 1)
            strides[i] = (int64_t)test_random();
    }
    return tensor;
}

static void draw(struct sample *sample)
{
    struct layout *unmerged = &sample->unmerged;
    int dimensions = (int)test_random_below(MAX_DIMENSIONS + 1);
    *unmerged = (struct layout){.dimensions = dimensions ? (uint32_t)dimensions : 1, .shape = {1}};
    for (int i = 0; i < dimensions; i++) {
        unmerged->shape[i] = 1 + test_random_below(MAX_EXTENT);
        sample->shape[i] = (int64_t)unmerged->shape[i];
    }
    sample->dst = random_tensor(sample->shape, dimensions, sample->dst_strides, &unmerged->dst);
    sample->src = random_tensor(sample->shape, dimensions, sample->src_strides, &unmerged->src);
}

static uint64_t address_of(const struct layout *layout, const struct view *view, uint64_t number)
{
    uint64_t address = view->address;
    for (uint32_t i = layout->dimensions; i-- > 0; number /= layout->shape[i])
        address += number % layout->shape[i] * (uint64_t)view->strides[i];
    return address;
}

static int compare_moves(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct move));
}

static size_t list_sorted_moves(const struct layout *layout, struct move *moves)
{
    size_t count = layout_elements(layout);
    CHECK_AT_MOST(count, MAX_ELEMENTS);
    for (size_t i = 0; i < count; i++)
        moves[i] =
            (struct move){address_of(layout, &layout->dst, i), address_of(layout, &layout->src, i)};
    qsort(moves, count, sizeof *moves, compare_moves);
    return count;
}

static void check_same_moves(const struct layout *actual, const struct layout *expected)
{
    struct move lists[2][MAX_ELEMENTS];
    size_t count = list_sorted_moves(expected, lists[1]);
    CHECK_EQUAL(list_sorted_moves(actual, lists[0]), count);
    CHECK_BYTES(lists[0], lists[1], count * sizeof(struct move));
}

static void check_merged(const struct layout *layout)
{
    CHECK_AT_LEAST(layout->dimensions, 1);
    for (uint32_t i = 1; i < layout->dimensions; i++) {
        int64_t extent = (int64_t)layout->shape[i];
        CHECK(layout->shape[i - 1] > 1 && extent > 1);
        CHECK(layout->dst.strides[i - 1] != extent * layout->dst.strides[i] ||
              layout->src.strides[i - 1] != extent * layout->src.strides[i]);
    }
}

static void check_ordered(const struct layout *layout, const struct view *view)
{
    check_merged(layout);
    CHECK_AT_LEAST(view->strides[0], 0);
    for (uint32_t i = 1; i < layout->dimensions; i++) {
        CHECK_AT_LEAST(view->strides[i], 0);
        CHECK(!view->strides[i - 1] ||
              (view->strides[i] && view->strides[i - 1] >= view->strides[i]));
    }
}

/* Whether any of the view's bytes is marked already. Marks them all with `mark`. */
static bool touch(const struct layout *layout, const struct view *view, char mark)
{
    bool met = false;
    for (uint64_t i = 0; i < layout_elements(layout); i++) {
        char *element = space + (address_of(layout, view, i) - (uintptr_t)space);
        met |= memchr(element, 1, view->element.bytes) != NULL;
        memset(element, mark, view->element.bytes);
    }
    return met;
}

static void a_layout_has_the_tensors_moves_unless_the_destination_overlaps_itself(void)
{
    size_t refused = 0;
    for (size_t turn = 0; turn < TURNS; turn++) {
        struct sample sample;
        struct layout layout;
        bool empty = true;
        draw(&sample);
        memset(space, 0, sizeof space);
        gfy_status status =
            layout_from_tensors(&layout, &sample.dst, &sample.src, GFY_CONVERT, &empty);
        if (touch(&sample.unmerged, &sample.unmerged.dst, 1)) {
            CHECK_ERROR(status, GFY_ERROR_ARGUMENT, "the destination overlaps itself");
            refused++;
            continue;
        }
        CHECK_OK(status);
        CHECK(!empty);
        check_same_moves(&layout, &sample.unmerged);
        check_ordered(&layout, &layout.dst);
    }
    CHECK(refused > TURNS / 20 && refused < TURNS / 2);
}

static void views_overlap_exactly_when_they_share_a_byte(void)
{
    size_t refused = 0;
    for (size_t turn = 0; turn < 3 * TURNS; turn++) {
        struct sample sample;
        const struct layout *layout = &sample.unmerged;
        draw(&sample);
        memset(space, 0, sizeof space);
        touch(layout, &layout->dst, 1);
        if (touch(layout, &layout->src, 0)) {
            CHECK_ERROR(layout_check_apart(layout), GFY_ERROR_ARGUMENT, "overlaps the source");
            refused++;
        } else {
            CHECK_OK(layout_check_apart(layout));
        }
    }
    CHECK(refused > TURNS / 4 && refused < 2 * TURNS);
}

static void reach_runs_from_the_lowest_byte_to_the_highest(void)
{
    for (size_t turn = 0; turn < TURNS; turn++) {
        struct sample sample;
        const struct layout *layout = &sample.unmerged;
        draw(&sample);
        uint64_t low = UINT64_MAX, high = 0, lowest, bytes;
        for (uint64_t i = 0; i < layout_elements(layout); i++) {
            low = size_min(low, address_of(layout, &layout->src, i));
            high = size_max(high, address_of(layout, &layout->src, i));
        }
        layout_reach(layout, &layout->src, &lowest, &bytes);
        CHECK_EQUAL(lowest, low);
        CHECK_EQUAL(bytes, high - low + layout->src.element.bytes);
    }
}

static void ordering_keeps_the_moves(void)
{
    for (size_t turn = 0; turn < TURNS; turn++) {
        struct sample sample;
        draw(&sample);
        struct layout layout = sample.unmerged;
        const struct view *view = turn % 2 ? &layout.dst : &layout.src;
        layout_order_by(&layout, view);
        check_same_moves(&layout, &sample.unmerged);
        check_ordered(&layout, view);
    }
}

static void packing_keeps_the_elements_numbers(void)
{
    for (size_t turn = 0; turn < TURNS; turn++) {
        struct sample sample;
        draw(&sample);
        const struct layout *before = &sample.unmerged;
        struct layout layout = *before;
        struct view *packed = turn % 2 ? &layout.dst : &layout.src;
        const struct view *other = turn % 2 ? &layout.src : &layout.dst;
        layout_pack(&layout, packed, (struct element){ELEMENT_FLOAT64, 0, 8}, 1000);
        check_merged(&layout);
        CHECK_EQUAL(packed->element.kind, ELEMENT_FLOAT64);
        CHECK_EQUAL(packed->strides[layout.dimensions - 1], 8);
        CHECK_EQUAL(layout_elements(&layout), layout_elements(before));
        for (uint64_t i = 0; i < layout_elements(before); i++) {
            CHECK_EQUAL(address_of(&layout, packed, i), 1000 + 8 * i);
            CHECK_EQUAL(address_of(&layout, other, i),
                        address_of(before, turn % 2 ? &before->src : &before->dst, i));
        }
    }
}

/* A slice of `count` indices along one dimension of an array. */
struct slice {
    uint64_t start, step;
};

static struct slice random_slice(uint64_t count, uint64_t extent)
{
    uint64_t step = 1 + test_random_below(size_min(extent / count, 7));
    return (struct slice){test_random_below(extent - (count - 1) * step), step};
}

static bool slices_meet(struct slice a, struct slice b, uint64_t count)
{
    for (uint64_t i = 0, index = a.start; i < count; i++, index += a.step)
        if (index >= b.start && (index - b.start) % b.step == 0 &&
            (index - b.start) / b.step < count)
            return true;
    return false;
}

/* Two slices of one array share an element only if they meet in every dimension. */
static void slices_of_a_large_array_are_always_decided(void)
{
    static const size_t max_extents[] = {4, 64, 5000};
    for (size_t turn = 0; turn < TURNS / 4; turn++) {
        struct view whole = {.address = GIB, .element = {ELEMENT_RAW, 0, 4}};
        struct layout layout = {.dimensions = 4, .dst = whole, .src = whole};
        uint64_t stride = whole.element.bytes;
        bool meet = true;
        for (uint32_t i = layout.dimensions; i-- > 0;) {
            uint64_t extent = 1 + test_random_below(max_extents[test_random_below(3)]);
            layout.shape[i] = 1 + test_random_below(1 + extent / 3);
            struct slice dst = random_slice(layout.shape[i], extent);
            struct slice src = random_slice(layout.shape[i], extent);
            meet = meet && slices_meet(dst, src, layout.shape[i]);
            layout.dst.address += dst.start * stride;
            layout.src.address += src.start * stride;
            layout.dst.strides[i] = (int64_t)(dst.step * stride);
            layout.src.strides[i] = (int64_t)(src.step * stride);
            stride *= extent;
        }
        if (meet)
            CHECK_ERROR(layout_check_apart(&layout), GFY_ERROR_ARGUMENT, "overlaps the source");
        else
            CHECK_OK(layout_check_apart(&layout));
    }
}

/* Its numbers are too large for their products to fit in 64 bits. */
static void one_shared_byte_is_found_among_huge_strides(void)
{
    struct view view = {.address = GIB, .element = {ELEMENT_RAW, 0, 1}};
    struct layout layout = {.dimensions = 1, .shape = {1000}, .dst = view, .src = view};
    layout.dst.strides[0] = 1000000000000037;
    layout.src.strides[0] = 618033988749895;
    layout.src.address += (uint64_t)(777 * layout.dst.strides[0] - 333 * layout.src.strides[0]);
    CHECK_ERROR(layout_check_apart(&layout), GFY_ERROR_ARGUMENT, "overlaps the source");
    layout.src.address++;
    CHECK_OK(layout_check_apart(&layout));
}

const struct test_case layout_cases[] = {
    TEST(a_layout_has_the_tensors_moves_unless_the_destination_overlaps_itself),
    TEST(views_overlap_exactly_when_they_share_a_byte),
    TEST(reach_runs_from_the_lowest_byte_to_the_highest),
    TEST(ordering_keeps_the_moves),
    TEST(packing_keeps_the_elements_numbers),
    TEST(slices_of_a_large_array_are_always_decided),
    TEST(one_shared_byte_is_found_among_huge_strides),
    TEST_END,
};
