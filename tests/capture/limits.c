/* Capture takes what docs/limits.md allows, and refuses one more by name. */
#include "capture/fuzz.h"
#include "capture/pixels.h"
#include "gpuferry.h"
#include "support/harness.h"

#include <stdio.h>
#include <string.h>

#define HEADER "sequence,offset,bytes,status,note\n"

static char text[32 * KIB];

/* The start, then a piece so many times, then the end. */
static const char *repeat(const char *start, const char *piece, size_t times, const char *end)
{
    size_t length = (size_t)snprintf(text, sizeof text, "%s", start);
    for (size_t i = 0; i <= times; i++) {
        CHECK(length < sizeof text);
        const char *next = i < times ? piece : end;
        length += (size_t)snprintf(text + length, sizeof text - length, "%s", next);
    }
    return text;
}

static gfy_status try_source(const char *source, size_t slots)
{
    gfy_capture_options options = {.size = sizeof options, .slots = slots};
    gfy_capture *capture;
    gfy_status status = gfy_capture_open_host(source, &options, &capture);
    return status == GFY_OK ? gfy_capture_close(capture) : status;
}

static gfy_status read_first_row(const char *index)
{
    static struct index_reader reader;
    struct fuzz_text source = {(const void *)index, strlen(index)};
    gfy_frame frame;
    uint64_t offset;
    gfy_status status = index_begin(&reader, fuzz_fetch, &source, 1);
    return status == GFY_OK ? index_read_row(&reader, &frame, &offset) : status;
}

static void a_ring_has_up_to_1024_slots(void)
{
    CHECK_OK(try_source("fed,bytes=1", 1024));
    CHECK_ERROR(try_source("fed,bytes=1", 1025), GFY_ERROR_ARGUMENT, "2 to 1024 slots");
}

static void an_image_has_up_to_2_to_the_20_pixels_a_side(void)
{
    CHECK_OK(try_source("fed,format=GREY,width=1048576,height=1", 2));
    CHECK_OK(try_source("fed,format=GREY,width=1,height=1048576", 2));
    CHECK_ERROR(try_source("fed,format=GREY,width=1048577,height=1", 2), GFY_ERROR_ARGUMENT,
                "between 1 and 1048576");
    CHECK_ERROR(try_source("fed,format=GREY,width=1,height=1048577", 2), GFY_ERROR_ARGUMENT,
                "between 1 and 1048576");
}

static void an_image_that_is_converted_has_up_to_2_to_the_32_pixels(void)
{
    gfy_image image = {.format = GFY_FOURCC('G', 'R', 'E', 'Y'), .width = 65536, .height = 65536};
    size_t bytes;
    CHECK_OK(pixels_describe(&image, image.format, &(gfy_image){0}, &bytes));
    gfy_capture_options options = {.size = sizeof options, .convert = "gray8"};
    gfy_capture *capture;
    CHECK_ERROR(gfy_capture_open_host("fed,memory=own,65536x65537,GREY", &options, &capture),
                GFY_ERROR_UNSUPPORTED, "2^32 pixels");
}

static void up_to_64_captures_start_together_and_make_a_set(void)
{
    gfy_capture_options options = {.size = sizeof options, .slots = 2, .stopped = 1};
    gfy_capture *captures[65];
    const gfy_frame *frames[65];
    for (size_t i = 0; i < 65; i++)
        CHECK_OK(gfy_capture_open_host("pattern,bytes=8,fps=0", &options, &captures[i]));
    CHECK_ERROR(gfy_capture_start(captures, 65), GFY_ERROR_ARGUMENT, "1 to 64");
    CHECK_OK(gfy_capture_start(captures, 64));
    CHECK_ERROR(gfy_capture_next_set(captures, 65, frames, GFY_MATCH_SEQUENCE, 0, -1, NULL),
                GFY_ERROR_ARGUMENT, "1 to 64");
    CHECK_OK(gfy_capture_next_set(captures, 64, frames, GFY_MATCH_SEQUENCE, 0, -1, NULL));
    for (size_t i = 0; i < 64; i++) {
        CHECK_EQUAL(frames[i]->sequence, 0);
        CHECK_OK(gfy_capture_release(captures[i], frames[i], NULL));
    }
    for (size_t i = 0; i < 65; i++)
        CHECK_OK(gfy_capture_close(captures[i]));
}

static void a_sources_name_has_up_to_8191_bytes_and_128_options(void)
{
    static const char start[] = "fed,bytes=1";
    CHECK_OK(try_source(repeat(start, " ", 8191 - strlen(start), ""), 2));
    CHECK_ERROR(try_source(repeat(start, " ", 8192 - strlen(start), ""), 2), GFY_ERROR_ARGUMENT,
                "at most 8191 bytes");
    /* Only a camera has so many, so this source gets as far as to judge them. */
    CHECK_ERROR(try_source(repeat("fed", ",a=1", 128, ""), 2), GFY_ERROR_ARGUMENT, "no option 'a'");
    CHECK_ERROR(try_source(repeat("fed", ",a=1", 129, ""), 2), GFY_ERROR_ARGUMENT,
                "at most 128 options");
}

static void a_recordings_name_has_up_to_4091_bytes(void)
{
    static struct index_paths paths;
    CHECK_OK(index_name_files(repeat("", "a", 4091, ""), &paths));
    CHECK_EQUAL(strlen(paths.index), 4095);
    CHECK_ERROR(index_name_files(repeat("", "a", 4092, ""), &paths), GFY_ERROR_ARGUMENT,
                "4092 bytes is too long");
}

static void an_indexs_row_has_up_to_16_kibibytes(void)
{
    size_t room = 16 * KIB - strlen("1,0,1,good,");
    CHECK_OK(read_first_row(repeat(HEADER "1,0,1,good,", "a", room, "\n")));
    CHECK_ERROR(read_first_row(repeat(HEADER "1,0,1,good,", "a", room + 1, "\n")), GFY_ERROR_IO,
                "row 2 is longer than 16 KiB");
}

/* An index whose own columns have so many others before and behind them. */
static const char *widen(size_t before, size_t behind)
{
    static const char *const rows[] = {"sequence,offset,bytes,status", "1,0,1,good"};
    size_t length = 0;
    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        for (size_t i = 0; i <= before + behind; i++) {
            const char *cell = i == before ? rows[row] : "\"a,\nb\"";
            length += (size_t)snprintf(text + length, sizeof text - length, "%s%c", cell,
                                       i < before + behind ? ',' : '\n');
            CHECK(length < sizeof text);
        }
    }
    return text;
}

static void an_indexs_first_256_columns_are_read(void)
{
    CHECK_OK(read_first_row(widen(252, 0)));
    CHECK_OK(read_first_row(widen(252, 1500)));
    CHECK_OK(read_first_row(widen(0, 1500)));
    CHECK_ERROR(read_first_row(widen(253, 0)), GFY_ERROR_IO,
                "lacks the column status among its first 256");
    CHECK_ERROR(read_first_row(widen(256, 0)), GFY_ERROR_IO, "among its first 256");
    CHECK_OK(read_first_row(repeat(HEADER "1,0,1,good", ",", 1500, "\n")));
}

static void up_to_100_rows_may_stand_above_the_header(void)
{
    CHECK_OK(read_first_row(repeat("", "title\n", 100, HEADER "1,0,1,good\n")));
    CHECK_ERROR(read_first_row(repeat("", "title\n", 101, HEADER "1,0,1,good\n")), GFY_ERROR_IO,
                "At most 100 rows");
}

static const struct test_case cases[] = {
    TEST(a_ring_has_up_to_1024_slots),
    TEST(an_image_has_up_to_2_to_the_20_pixels_a_side),
    TEST(an_image_that_is_converted_has_up_to_2_to_the_32_pixels),
    TEST(up_to_64_captures_start_together_and_make_a_set),
    TEST(a_sources_name_has_up_to_8191_bytes_and_128_options),
    TEST(a_recordings_name_has_up_to_4091_bytes),
    TEST(an_indexs_row_has_up_to_16_kibibytes),
    TEST(an_indexs_first_256_columns_are_read),
    TEST(up_to_100_rows_may_stand_above_the_header),
    TEST_END,
};
TEST_MAIN(cases)
