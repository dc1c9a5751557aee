/* Which pairs of tensors are accepted, and what is said of the others. */
#include "move/layout.h"
#include "unit/cases.h"

#define LIST(...) ((const int64_t[]){__VA_ARGS__})
#define TYPE(code, bits) ((gfy_type){(code), (bits), 1, 0})
#define SWAPPED(code, bits) ((gfy_type){(code), (bits), 1, 1})
#define FLOAT32 TYPE(GFY_TYPE_FLOAT, 32)
#define TYPE_COMPLEX 5
#define CHECK_REFUSED(call, words) CHECK_ERROR(call, GFY_ERROR_ARGUMENT, words)

static struct layout layout;
static bool empty;

static void *at(uintptr_t address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr): never read */
}

static gfy_tensor floats(int dimensions, const int64_t *shape, const int64_t *strides)
{
    return (gfy_tensor){at(GIB), FLOAT32, dimensions, shape, strides, 0};
}

static gfy_status pair(gfy_tensor dst, gfy_tensor src)
{
    return layout_from_tensors(&layout, &dst, &src, 0, &empty);
}

static gfy_status pair_types(gfy_type dst_type, gfy_type src_type, unsigned flags)
{
    gfy_tensor dst = floats(1, LIST(10), NULL), src = dst;
    dst.type = dst_type;
    src.type = src_type;
    return layout_from_tensors(&layout, &dst, &src, flags, &empty);
}

static bool is(struct element element, enum element_kind kind, int swapped, uint32_t bytes)
{
    return element.kind == kind && element.swapped == swapped && element.bytes == bytes;
}

static void check_span(uint64_t elements, int64_t dst_stride, int64_t src_stride)
{
    CHECK(!empty);
    CHECK_EQUAL(layout.dimensions, 1);
    CHECK_EQUAL(layout.shape[0], elements);
    CHECK_EQUAL(layout.dst.strides[0], dst_stride);
    CHECK_EQUAL(layout.src.strides[0], src_stride);
}

static void bad_fields_are_named(void)
{
    gfy_tensor good = floats(2, LIST(2, 3), NULL);
    CHECK_REFUSED(layout_from_tensors(&layout, NULL, &good, 0, &empty),
                  "destination tensor is NULL");
    CHECK_REFUSED(layout_from_tensors(&layout, &good, NULL, 0, &empty), "source tensor is NULL");
    CHECK_REFUSED(layout_from_tensors(&layout, &good, &good, 7, &empty), "unknown bits (0x6)");
    CHECK_REFUSED(pair(good, floats(2, NULL, NULL)), "the source's shape is NULL");
    CHECK_REFUSED(pair(floats(-1, LIST(2), NULL), good), "the destination has -1 dimensions");
    CHECK_REFUSED(pair(good, floats(65, LIST(2), NULL)), "the source has 65 dimensions");
    CHECK_REFUSED(pair(good, floats(2, LIST(0, -3), NULL)), "shape[1] is negative (-3)");
    CHECK_REFUSED(pair_types(FLOAT32, TYPE(GFY_TYPE_INT, 4), 0), "source's type has 4 bits");
    CHECK_REFUSED(pair_types((gfy_type){GFY_TYPE_FLOAT, 32, 0, 0}, FLOAT32, 0), "has 1 lane");
}

static void shapes_that_differ_are_printed(void)
{
    gfy_tensor matrix = floats(2, LIST(2, 3), NULL);
    CHECK_REFUSED(pair(matrix, floats(2, LIST(3, 2), NULL)),
                  "the destination is (2, 3) and the source is (3, 2)");
    CHECK_REFUSED(pair(matrix, floats(3, LIST(2, 3, 1), NULL)), "the source is (2, 3, 1)");
    CHECK_REFUSED(pair(matrix, floats(0, NULL, NULL)), "the source is ()");
    int64_t longest[GFY_MOST_DIMENSIONS];
    for (size_t i = 0; i < COUNT_OF(longest); i++)
        longest[i] = INT64_MAX;
    CHECK_REFUSED(pair(floats(GFY_MOST_DIMENSIONS, longest, NULL), matrix),
                  "807, ...) and the source is (2, 3)");
}

static void scalars_have_one_element_and_empty_tensors_none(void)
{
    CHECK_OK(pair(floats(0, NULL, NULL), floats(0, NULL, NULL)));
    check_span(1, 4, 4);
    gfy_tensor nothing = floats(3, LIST(INT64_MAX, 0, INT64_MAX), LIST(0, 0, INT64_MIN));
    CHECK_OK(pair(nothing, nothing));
    CHECK(empty);
}

static void tensors_that_are_packed_alike_become_a_span(void)
{
    const int64_t *shape = LIST(2, 1, 3, 4);
    CHECK_OK(pair(floats(4, shape, NULL), floats(4, shape, LIST(12, INT64_MIN, 4, 1))));
    check_span(24, 4, 4);
    gfy_tensor flipped = floats(4, shape, LIST(1, 0, -2, 6));
    CHECK_OK(pair(flipped, flipped));
    check_span(24, 4, 4);
    CHECK_EQUAL(layout.src.address, GIB - 16);
}

static void types_that_differ_are_named(void)
{
    CHECK_REFUSED(pair_types(TYPE(GFY_TYPE_BFLOAT, 16), FLOAT32, 0),
                  "the destination is bfloat16 and the source is float32. Pass GFY_CONVERT");
    CHECK_REFUSED(pair_types(TYPE(GFY_TYPE_BOOL, 8), TYPE(GFY_TYPE_UINT, 8), 0),
                  "is bool and the source is uint8");
    CHECK_REFUSED(pair_types(FLOAT32, SWAPPED(GFY_TYPE_FLOAT, 32), 0), "is byte-swapped float32");
    CHECK_REFUSED(pair_types(FLOAT32, TYPE(TYPE_COMPLEX, 64), GFY_CONVERT),
                  "no conversion from complex64 to float32");
    CHECK_REFUSED(pair_types(TYPE(10, 8), FLOAT32, 0), "from float32 to DLPack type 10 of 8 bits");
    CHECK_REFUSED(pair_types((gfy_type){GFY_TYPE_INT, 8, 4, 0}, FLOAT32, GFY_CONVERT),
                  "to int8 x4");
    CHECK_REFUSED(pair_types(FLOAT32, TYPE(GFY_TYPE_FLOAT, 128), GFY_CONVERT), "from float128");
}

static void each_convertible_type_has_its_kind(void)
{
    const gfy_type types[] = {
        TYPE(GFY_TYPE_BOOL, 8),   TYPE(GFY_TYPE_INT, 8),     TYPE(GFY_TYPE_UINT, 8),
        TYPE(GFY_TYPE_INT, 16),   TYPE(GFY_TYPE_UINT, 16),   TYPE(GFY_TYPE_INT, 32),
        TYPE(GFY_TYPE_UINT, 32),  TYPE(GFY_TYPE_INT, 64),    TYPE(GFY_TYPE_UINT, 64),
        TYPE(GFY_TYPE_FLOAT, 16), TYPE(GFY_TYPE_BFLOAT, 16), FLOAT32,
        TYPE(GFY_TYPE_FLOAT, 64)};
    for (size_t to = 0; to < COUNT_OF(types); to++) {
        for (size_t from = 0; from < COUNT_OF(types); from++) {
            uint32_t to_bytes = types[to].bits / 8U, from_bytes = types[from].bits / 8U;
            CHECK_OK(pair_types(types[to], types[from], GFY_CONVERT));
            CHECK(
                is(layout.dst.element, to == from ? ELEMENT_RAW : ELEMENT_BOOL + to, 0, to_bytes));
            CHECK(is(layout.src.element, to == from ? ELEMENT_RAW : ELEMENT_BOOL + from, 0,
                     from_bytes));
            check_span(10, to_bytes, from_bytes);
        }
    }
}

static void equal_types_are_only_copied(void)
{
    gfy_type record = {GFY_TYPE_OPAQUE, 8, 300, 0};
    CHECK_OK(pair_types(record, record, 0));
    CHECK(is(layout.dst.element, ELEMENT_RAW, 0, 300));
    CHECK_OK(pair_types(SWAPPED(GFY_TYPE_FLOAT, 32), (gfy_type){GFY_TYPE_FLOAT, 32, 1, 255}, 0));
    CHECK(is(layout.src.element, ELEMENT_RAW, 0, 4));
    CHECK_OK(pair_types(SWAPPED(GFY_TYPE_INT, 8), TYPE(GFY_TYPE_INT, 8), 0));
    CHECK(is(layout.dst.element, ELEMENT_RAW, 0, 1));
}

static void byte_order_converts_word_by_word(void)
{
    CHECK_OK(pair_types(FLOAT32, SWAPPED(GFY_TYPE_FLOAT, 32), GFY_CONVERT));
    CHECK(is(layout.dst.element, ELEMENT_UINT32, 0, 4) &&
          is(layout.src.element, ELEMENT_UINT32, 1, 4));
    CHECK_OK(pair_types(SWAPPED(GFY_TYPE_FLOAT, 32), SWAPPED(GFY_TYPE_UINT, 8), GFY_CONVERT));
    CHECK(is(layout.dst.element, ELEMENT_FLOAT32, 1, 4) &&
          is(layout.src.element, ELEMENT_UINT8, 0, 1));
    CHECK_OK(pair_types(SWAPPED(TYPE_COMPLEX, 128), TYPE(TYPE_COMPLEX, 128), GFY_CONVERT));
    CHECK(is(layout.dst.element, ELEMENT_UINT64, 1, 8));
    check_span(20, 8, 8);
    CHECK_OK(pair_types((gfy_type){GFY_TYPE_INT, 16, 3, 0}, (gfy_type){GFY_TYPE_INT, 16, 3, 1},
                        GFY_CONVERT));
    check_span(30, 2, 2);
    CHECK_REFUSED(pair_types((gfy_type){GFY_TYPE_OPAQUE, 8, 4, 0},
                             (gfy_type){GFY_TYPE_OPAQUE, 8, 4, 1}, GFY_CONVERT),
                  "no conversion");
    CHECK_REFUSED(pair_types(TYPE(GFY_TYPE_INT, 24), SWAPPED(GFY_TYPE_INT, 24), GFY_CONVERT),
                  "no conversion");
}

static void sizes_and_strides_that_overflow_or_wrap_are_refused(void)
{
    gfy_tensor huge = floats(2, LIST(INT64_C(1) << 32, INT64_C(1) << 32), NULL);
    CHECK_REFUSED(pair(huge, huge), "size overflows: its shape is (4294967296, 4294967296)");
    const int64_t *shape = LIST(5, 2), big = INT64_C(1) << 58;
    gfy_tensor good = floats(2, shape, NULL), last = good;
    CHECK_REFUSED(pair(good, floats(2, shape, LIST(1, INT64_MIN))), "source's strides overflow");
    CHECK_REFUSED(pair(floats(2, shape, LIST(4 * big, 1)), good),
                  "destination's strides overflow: strides[0]");
    CHECK_REFUSED(pair(good, floats(2, shape, LIST(big / 2, 3 * big))), "strides overflow");
    CHECK_REFUSED(pair(good, floats(2, shape, LIST(-(1 << 27), 1))), "the source wraps around");
    last.data = at(UINTPTR_MAX - 40);
    CHECK_OK(pair(last, good));
    last.data = at(UINTPTR_MAX - 38);
    CHECK_REFUSED(pair(last, good), "the destination wraps around");
}

static void only_dimensions_that_do_not_merge_are_limited(void)
{
    int64_t shape[GFY_MOST_DIMENSIONS], reversed[GFY_MOST_DIMENSIONS];
    for (int i = 0; i < GFY_MOST_DIMENSIONS; i++) {
        shape[i] = i < 40 ? 2 : 1;
        reversed[i] = i < 40 ? INT64_C(1) << i : 0;
    }
    gfy_tensor all = floats(GFY_MOST_DIMENSIONS, shape, reversed);
    CHECK_OK(pair(all, all));
    check_span(UINT64_C(1) << 40, 4, 4);
    CHECK_OK(pair(floats(16, shape, NULL), floats(16, shape, reversed)));
    CHECK_EQUAL(layout.dimensions, 16);
    CHECK_REFUSED(pair(floats(17, shape, NULL), floats(17, shape, reversed)),
                  "17 dimensions remain");
}

static void only_a_source_may_repeat_its_elements(void)
{
    gfy_tensor packed = floats(2, LIST(3, 4), NULL), broadcast = floats(2, LIST(3, 4), LIST(1, 0));
    CHECK_OK(pair(packed, broadcast));
    CHECK_REFUSED(pair(broadcast, packed), "overlaps itself: it has a stride of 0");
}

/* Nearly equal strides with no common divisor make a hard subset-sum problem. */
static void overlap_that_is_too_hard_to_decide_is_refused(void)
{
    int64_t shape[LAYOUT_MAX_DIMENSIONS], strides[2][LAYOUT_MAX_DIMENSIONS];
    for (int i = 0; i < LAYOUT_MAX_DIMENSIONS; i++) {
        shape[i] = 2;
        for (int side = 0; side < 2; side++)
            strides[side][i] = (INT64_C(1) << 54) + (int64_t)(test_random() >> 14);
    }
    gfy_tensor irregular = floats(LAYOUT_MAX_DIMENSIONS, shape, strides[0]);
    CHECK_REFUSED(pair(irregular, irregular), "with itself cannot be ruled out");

    CHECK_OK(pair(floats(LAYOUT_MAX_DIMENSIONS, shape, NULL), irregular));
    for (int i = 0; i < LAYOUT_MAX_DIMENSIONS; i++)
        layout.dst.strides[i] = 4 * strides[1][i];
    layout.dst.address += 4 * GIB;
    CHECK_REFUSED(layout_check_apart(&layout), "with the source cannot be ruled out");
}

const struct test_case layout_tensors_cases[] = {
    TEST(bad_fields_are_named),
    TEST(shapes_that_differ_are_printed),
    TEST(scalars_have_one_element_and_empty_tensors_none),
    TEST(tensors_that_are_packed_alike_become_a_span),
    TEST(types_that_differ_are_named),
    TEST(each_convertible_type_has_its_kind),
    TEST(equal_types_are_only_copied),
    TEST(byte_order_converts_word_by_word),
    TEST(sizes_and_strides_that_overflow_or_wrap_are_refused),
    TEST(only_dimensions_that_do_not_merge_are_limited),
    TEST(only_a_source_may_repeat_its_elements),
    TEST(overlap_that_is_too_hard_to_decide_is_refused),
    TEST_END,
};
