/* The CPU's copy loops, against memcpy. */
#include "base/move.h"
#include "support/pattern.h"
#include "unit/cases.h"

#include <stdlib.h>
#include <string.h>

#define MARGIN_BYTES ((size_t)2 * OS_CACHE_LINE)
#define MAX_BYTES (64 * KIB)

static const enum move_style styles[] = {MOVE_PLAIN, MOVE_CACHED, MOVE_STREAMING};
static _Alignas(OS_CACHE_LINE) uint8_t actual[MAX_BYTES];
static uint8_t expected[MAX_BYTES];

/* Exactly as long as asked, so that a sanitizer sees a read past its end. */
static uint8_t *make_source(size_t bytes)
{
    uint8_t *source = malloc(size_max(bytes, 1));
    CHECK(source);
    pattern_fill(source, bytes, test_random());
    return source;
}

static void check_run(size_t bytes, size_t misalignment, enum move_style style)
{
    size_t skew = test_random_below(OS_CACHE_LINE);
    size_t start = MARGIN_BYTES + misalignment;
    size_t watched_bytes = start + bytes + MARGIN_BYTES;
    uint8_t *source = make_source(skew + bytes);
    pattern_fill(actual, watched_bytes, 0);
    pattern_fill(expected, watched_bytes, 0);
    memcpy(expected + start, source + skew, bytes);
    move_bytes(actual + start, source + skew, bytes, style);
    move_finish();
    CHECK_BYTES(actual, expected, watched_bytes);
    free(source);
}

static void a_run_of_any_length_and_alignment_is_moved_exactly(void)
{
    for (size_t bytes = 0; bytes <= 700; bytes++) {
        test_note("%zu bytes", bytes);
        for (size_t misalignment = 0; misalignment < OS_CACHE_LINE; misalignment++)
            for (size_t style = 0; style < COUNT_OF(styles); style++)
                check_run(bytes, misalignment, styles[style]);
    }
}

static void check_rows(size_t width_bytes, size_t rows, enum move_style style)
{
    size_t dst_pitch = width_bytes + test_random_below(2) * test_random_below(70);
    size_t src_pitch = width_bytes + test_random_below(2) * test_random_below(70);
    size_t start = MARGIN_BYTES + test_random_below(2) * test_random_below(OS_CACHE_LINE);
    test_note("%zu rows of %zu bytes, pitch %zu from %zu", rows, width_bytes, dst_pitch, src_pitch);
    uint8_t *source = make_source(rows ? (rows - 1) * src_pitch + width_bytes : 0);
    size_t watched_bytes = start + rows * dst_pitch + MARGIN_BYTES;
    pattern_fill(actual, watched_bytes, 0);
    pattern_fill(expected, watched_bytes, 0);
    for (size_t row = 0; row < rows; row++)
        memcpy(expected + start + row * dst_pitch, source + row * src_pitch, width_bytes);
    move_rows(actual + start, dst_pitch, source, src_pitch, width_bytes, rows, style);
    move_finish();
    CHECK_BYTES(actual, expected, watched_bytes);
    free(source);
}

static void rows_of_any_width_are_moved_without_their_padding(void)
{
    for (size_t width_bytes = 0; width_bytes <= 600; width_bytes++)
        for (size_t rows = 0; rows <= 9; rows += 1 + rows / 2)
            for (size_t style = 0; style < COUNT_OF(styles); style++)
                check_rows(width_bytes, rows, styles[style]);
}

static void what_is_long_enough_to_be_prefetched_is_moved_exactly(void)
{
    for (size_t turn = 0; turn < test_scale(2000, 2000, 200); turn++) {
        enum move_style style = styles[turn % COUNT_OF(styles)];
        size_t width_bytes = 33 + test_random_below((size_t)64 << test_random_below(10));
        check_rows(width_bytes, 1 + test_random_below(MAX_BYTES / 2 / (width_bytes + 70) + 1) / 2,
                   style);
        check_run(16 * KIB - 100 + test_random_below(4 * KIB), test_random_below(OS_CACHE_LINE),
                  style);
    }
}

const struct test_case move_cases[] = {
    TEST(a_run_of_any_length_and_alignment_is_moved_exactly),
    TEST(rows_of_any_width_are_moved_without_their_padding),
    TEST(what_is_long_enough_to_be_prefetched_is_moved_exactly),
    TEST_END,
};
