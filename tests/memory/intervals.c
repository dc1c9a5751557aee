/* The ordered set under the pins. */
#include "memory/intervals.h"

#include "memory/cases.h"

#define COUNT 16384
#define STEP (4 * KIB)
/* Four times the least possible. */
#define MAX_DEPTH 60

static struct interval all[COUNT];

static size_t depth_of(const struct intervals *set, const struct interval *interval)
{
    size_t depth = 1;
    for (const struct interval *at = set->root; at != interval; depth++)
        at = interval->start < at->start ? at->below : at->above;
    return depth;
}

static void lookups_stay_shallow_and_right(void)
{
    struct intervals set = {0};
    for (size_t i = 0; i < COUNT; i++) {
        all[i] = (struct interval){.start = i * STEP, .end = i * STEP + 1 + i % STEP};
        intervals_insert(&set, &all[i]);
    }
    struct interval *above = NULL;
    for (size_t i = COUNT; i-- > 0;) {
        CHECK_AT_MOST(depth_of(&set, &all[i]), MAX_DEPTH);
        CHECK(intervals_from(&set, all[i].end - 1) == &all[i]);
        CHECK(intervals_from(&set, all[i].end) == above);
        if (test_random_below(2))
            intervals_remove(&set, &all[i]);
        else
            above = &all[i];
        CHECK(intervals_from(&set, all[i].start) == above);
    }
}

static void the_newest_of_equals_is_found_first(void)
{
    const size_t places = COUNT / 4;
    struct intervals set = {0};
    for (size_t i = 0; i < COUNT; i++) {
        all[i] = (struct interval){.start = i % places, .end = i % places + 1};
        intervals_insert(&set, &all[i]);
    }
    for (size_t i = COUNT; i-- > 0;) {
        CHECK(intervals_from(&set, all[i].start) == &all[i]);
        intervals_remove(&set, &all[i]);
    }
    CHECK(!set.root);
}

const struct test_case interval_cases[] = {
    TEST_WITH(lookups_stay_shallow_and_right, .once = true),
    TEST_WITH(the_newest_of_equals_is_found_first, .once = true),
    TEST_END,
};
