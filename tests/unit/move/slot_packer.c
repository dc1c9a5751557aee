/* The layout of a list in slots, against the bounds that the workers and the pump rely on. */
#include "move/slot_packer.h"
#include "unit/cases.h"

#define ITEMS 2000

/* Most are short, so that slots fill to the byte. Some lie around a whole number of moves. */
static uint64_t random_bytes(size_t max_short_bytes)
{
    if (test_random_below(100) == 0)
        return (1 + test_random_below(4)) * PUMP_MAX_MOVE_BYTES - 1 + test_random_below(3);
    return 1 + test_random_below(test_random_below(500) ? max_short_bytes : 300 * KIB);
}

static void check_segment(const struct list *list, const struct slot_segment *segment,
                          struct list_cursor *expected)
{
    const struct list_item *whole = &list->items[expected->item];
    CHECK_EQUAL(segment->item.way, whole->way);
    CHECK_EQUAL(segment->item.dst, whole->dst + expected->offset);
    CHECK_EQUAL(segment->item.src, whole->src + expected->offset);
    CHECK_AT_LEAST(segment->item.bytes, 1);
    expected->offset += segment->item.bytes;
    CHECK_AT_MOST(expected->offset, whole->bytes);
    if (expected->offset == whole->bytes)
        *expected = (struct list_cursor){.item = expected->item + 1};
}

static void check_slot(const struct job *job, const struct list *list, size_t alignment,
                       struct list_cursor *cursor)
{
    struct slot_packer packer = slot_packer_at(job, list, alignment, *cursor);
    size_t used = 0;
    size_t moves = 0;
    for (struct slot_segment segment; slot_packer_next(&packer, &segment);) {
        check_segment(list, &segment, cursor);
        moves += size_divide_up(segment.item.bytes, PUMP_MAX_MOVE_BYTES);
        if (!way_is_staged(segment.item.way) && !segment.has_room)
            continue;
        CHECK_AT_LEAST(segment.has_room ? segment.room_at : segment.staged_at, used);
        used = segment.staged_at + segment.item.bytes;
        CHECK_AT_MOST(used, job->fragment_bytes);
    }
    CHECK_AT_LEAST(moves, 1);
    CHECK_AT_MOST((1 + moves) * sizeof(struct pump_move), job->header_bytes);
    CHECK(packer.next.item == cursor->item && packer.next.offset == cursor->offset);
}

static void slots_hold_each_byte_once_and_never_overflow(void)
{
    for (size_t turn = 0; turn < test_scale(300, 300, 30); turn++) {
        struct job job = {.fragment_bytes = 4 * KIB << test_random_below(7)};
        job.header_bytes =
            size_min(job.fragment_bytes / PUMP_HEADER_FRACTION, PUMP_MAX_HEADER_BYTES);
        job.route.by_kernel = test_random_below(2);
        size_t max_short_bytes = (size_t)16 << test_random_below(8);
        size_t ways = test_random_below(2) ? WAY_DOWN + 1 : WAY_ON_GPU + 1;
        size_t alignment = test_random_below(2) * 4 * KIB;
        struct list list = {0};
        for (size_t i = 0; i < ITEMS; i++) {
            struct list_item item = {test_random_below(MIB), test_random_below(MIB),
                                     random_bytes(max_short_bytes),
                                     (enum way)test_random_below(ways)};
            CHECK_OK(list_add(&list, item));
        }
        for (struct list_cursor cursor = {0}; cursor.item < list.count;)
            check_slot(&job, &list, alignment, &cursor);
        list_clear(&list);
    }
}

const struct test_case slot_packer_cases[] = {
    TEST(slots_hold_each_byte_once_and_never_overflow),
    TEST_END,
};
