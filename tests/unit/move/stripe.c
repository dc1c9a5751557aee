/* The stripes of a box, against one plain move of it. */
#include "move/stripe.h"
#include "support/pattern.h"
#include "unit/cases.h"

#include <stdlib.h>
#include <string.h>

#define MAX_STRIPE_SETS 8

/* Its first and last bytes are those of its allocation, so that a sanitizer sees a step outside. */
static struct box random_layout(struct box box, size_t skew)
{
    box.row_pitch = box.width + test_random_below(2) * test_random_below(200);
    box.slice_pitch = box.rows * box.row_pitch + test_random_below(2) * test_random_below(200);
    char *memory = calloc(1, skew + box_reach(&box));
    CHECK(memory);
    box.host = memory + skew;
    return box;
}

static size_t count_set(const struct box *box)
{
    size_t count = 0;
    for (size_t i = 0; i < box_reach(box); i++)
        count += box->host[i] != 0;
    return count;
}

static void check_stripes(struct box extent, unsigned stripes, enum move_style style)
{
    size_t skew = test_random_below(OS_CACHE_LINE);
    struct box src = random_layout(extent, 0);
    struct box dst = random_layout(extent, skew);
    struct box expected = dst;
    expected.host = calloc(1, box_reach(&dst));
    CHECK(expected.host);
    test_note("%zu x %zu x %zu in %u stripes", dst.width, dst.rows, dst.slices, stripes);

    memset(src.host, 1, box_reach(&src));
    size_t moved = 0;
    for (unsigned stripe = 0; stripe < stripes; stripe++) {
        stripe_move(&dst, &src, (struct stripe){stripe, stripes}, style);
        move_finish();
        size_t share = count_set(&dst);
        CHECK_AT_MOST(share, box_bytes(&dst) / stripes + 32 * KIB);
        moved += share;
        memset(dst.host, 0, box_reach(&dst));
    }
    CHECK_EQUAL(moved, box_bytes(&dst));

    pattern_fill(src.host, box_reach(&src), test_random());
    for (size_t row = 0; row < dst.rows * dst.slices; row++)
        memcpy(box_part(&expected, row * dst.width, 1).host,
               box_part(&src, row * dst.width, 1).host, dst.width);
    for (unsigned stripe = 0; stripe < stripes; stripe++)
        stripe_move(&dst, &src, (struct stripe){stripe, stripes}, style);
    move_finish();
    CHECK_BYTES(dst.host, expected.host, box_reach(&dst));
    free(src.host);
    free(dst.host - skew);
    free(expected.host);
}

static void the_stripes_share_a_box_evenly_and_move_each_byte_once(void)
{
    static const size_t widths[] = {1, 2 * KIB, 4 * KIB, 8 * KIB, 16 * KIB, 100 * KIB};
    for (size_t turn = 0; turn < test_scale(300, 300, 30); turn++) {
        struct box extent = {.width = widths[turn % COUNT_OF(widths)] + test_random_below(130)};
        extent.width -= size_min(extent.width - 1, 65);
        extent.rows = 1 + test_random_below(size_min(100 * KIB / extent.width + 1, 40));
        extent.slices = 1 + test_random_below(2);
        check_stripes(extent, 1 + (unsigned)test_random_below(MAX_STRIPE_SETS),
                      test_random_below(2) ? MOVE_CACHED : MOVE_STREAMING);
    }
}

/* As for malloc's large blocks, which begin just inside a page. */
static void no_two_stripes_of_a_span_write_to_one_page(void)
{
    static _Alignas(4096) char pages[40][4096];
    static char marks[sizeof pages];
    struct box dst = box_span((struct slot){.host = pages[0] + 64}, sizeof pages - 100);
    struct box src = box_span((struct slot){.host = marks}, dst.width);
    for (unsigned stripe = 0; stripe < MAX_STRIPE_SETS; stripe++) {
        memset(marks, (int)stripe + 1, sizeof marks);
        stripe_move(&dst, &src, (struct stripe){stripe, MAX_STRIPE_SETS}, MOVE_CACHED);
    }
    for (size_t i = 0; i < dst.width; i++)
        CHECK_EQUAL(dst.host[i], pages[(64 + i) / 4096][64]);
}

const struct test_case stripe_cases[] = {
    TEST(the_stripes_share_a_box_evenly_and_move_each_byte_once),
    TEST(no_two_stripes_of_a_span_write_to_one_page),
    TEST_END,
};
