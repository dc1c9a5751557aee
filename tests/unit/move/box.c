/* The geometry of boxes, against the list of the bytes that each holds. */
#include "move/box.h"
#include "unit/cases.h"

#include <string.h>

#define SPACE_BYTES 4096
#define MAX_BOX_BYTES 256
#define TURNS 30000

static char space[SPACE_BYTES];

static size_t sometimes(size_t limit)
{
    return test_random_below(2) * test_random_below(limit);
}

/* Laid out as gfy_copy_3d would: with one row, both pitches are the slice's. */
static struct box random_layout(struct box box)
{
    box.row_pitch = box.width + sometimes(12);
    box.slice_pitch = (box.rows - 1) * box.row_pitch + box.width;
    if (box.slices > 1)
        box.slice_pitch += test_random_below(2) ? box.row_pitch - box.width : sometimes(60);
    if (box.rows == 1)
        box.row_pitch = box.slice_pitch;
    box.host = space + test_random_below(200);
    return box;
}

static struct box random_box(void)
{
    struct box box = {.width = 1 + test_random_below(5)};
    box.rows = 1 + test_random_below(6);
    box.slices = 1 + test_random_below(5);
    return random_layout(box);
}

static size_t list_bytes(const struct box *box, const char **list)
{
    size_t count = 0;
    for (size_t slice = 0; slice < box->slices; slice++)
        for (size_t row = 0; row < box->rows; row++)
            for (size_t x = 0; x < box->width; x++)
                list[count++] = box->host + slice * box->slice_pitch + row * box->row_pitch + x;
    return count;
}

static void check_same_bytes(const struct box *actual, const struct box *expected)
{
    const char *lists[2][MAX_BOX_BYTES];
    size_t count = list_bytes(expected, lists[1]);
    CHECK_EQUAL(list_bytes(actual, lists[0]), count);
    CHECK_BYTES(lists[0], lists[1], count * sizeof(char *));
    CHECK_EQUAL(box_reach(actual), lists[1][count - 1] - lists[1][0] + 1);
}

static void collapsing_keeps_the_bytes_and_their_order(void)
{
    for (int turn = 0; turn < TURNS; turn++) {
        struct box a = random_box();
        struct box b = random_layout(a);
        struct box collapsed[] = {a, b, a};
        box_collapse(&collapsed[0], &collapsed[1]);
        box_collapse(&collapsed[2], &collapsed[2]);
        check_same_bytes(&collapsed[0], &a);
        check_same_bytes(&collapsed[1], &b);
        check_same_bytes(&collapsed[2], &a);
        CHECK(collapsed[0].width == collapsed[1].width && collapsed[0].rows == collapsed[1].rows);
        CHECK_EQUAL(box_is_span(&collapsed[2]), box_reach(&a) == box_bytes(&a));
    }
}

static void any_range_of_a_box_is_at_most_five_parts(void)
{
    const char *whole[MAX_BOX_BYTES];
    const char *found[MAX_BOX_BYTES];
    for (int turn = 0; turn < TURNS; turn++) {
        struct box box = random_box();
        size_t all_bytes = list_bytes(&box, whole);
        size_t offset = test_random_below(all_bytes);
        size_t bytes = 1 + test_random_below(all_bytes - offset);
        size_t done = 0;
        for (int parts = 0; parts < 5 && done < bytes; parts++) {
            struct box part = box_part(&box, offset + done, bytes - done);
            done += list_bytes(&part, found + done);
        }
        CHECK_EQUAL(done, bytes);
        CHECK_BYTES(found, whole + offset, bytes * sizeof(char *));
    }
}

static bool share_a_byte(const struct box *a, const struct box *b)
{
    const char *list[MAX_BOX_BYTES];
    memset(space, 0, sizeof space);
    for (size_t i = list_bytes(a, list); i-- > 0;)
        space[list[i] - space] = 1;
    for (size_t i = list_bytes(b, list); i-- > 0;)
        if (*list[i])
            return true;
    return false;
}

static void boxes_overlap_exactly_when_they_share_a_byte(void)
{
    for (int turn = 0; turn < 10 * TURNS; turn++) {
        struct box a = random_box();
        struct box b = random_layout(a);
        if (turn % 2) {
            b.row_pitch = a.row_pitch;
            b.slice_pitch = a.slice_pitch;
        }
        if (box_overlaps(&a, (uintptr_t)a.host, &b, (uintptr_t)b.host) != share_a_byte(&a, &b))
            FAIL("wrong for %zu x %zu x %zu with pitches {%zu, %zu} and {%zu, %zu}, %td apart",
                 a.width, a.rows, a.slices, a.row_pitch, a.slice_pitch, b.row_pitch, b.slice_pitch,
                 b.host - a.host);
    }
}

const struct test_case box_cases[] = {
    TEST(collapsing_keeps_the_bytes_and_their_order),
    TEST(any_range_of_a_box_is_at_most_five_parts),
    TEST(boxes_overlap_exactly_when_they_share_a_byte),
    TEST_END,
};
