/* The source "raw", on files. */
#include "capture/fixture.h"

#include "os/file.h"

#include <stdio.h>
#include <stdlib.h>

/* Frame n holds the pattern of n. */
static struct path write_frames(size_t frame_bytes, size_t total_bytes, const char *options)
{
    char *data = malloc(total_bytes + 1);
    for (size_t at = 0; at < total_bytes; at += frame_bytes)
        pattern_fill(data + at, size_min(frame_bytes, total_bytes - at), at / frame_bytes);
    scratch_write("frames.yuv", data, total_bytes);
    free(data);
    struct path source;
    snprintf(source.text, sizeof source.text, "%.400s,%s", scratch_path("frames.yuv").text,
             options);
    return source;
}

static void consume_short(gfy_capture *capture, uint64_t sequence, size_t bytes)
{
    const gfy_frame *frame = fixture_next(capture);
    CHECK(frame->sequence == sequence && frame->status == GFY_FRAME_INCOMPLETE);
    CHECK_EQUAL(frame->bytes, bytes);
    place_check(frame, sequence);
    fixture_release(capture, frame);
}

static void a_file_loses_nothing_and_its_short_end_is_marked(void)
{
    static const size_t sizes[] = {2, 4099, 2 * MIB + 5};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        char options[64];
        snprintf(options, sizeof options, "bytes=%zu,fps=%d", sizes[i], i ? 0 : 10000);
        struct path source = write_frames(sizes[i], 7 * sizes[i] + sizes[i] / 2, options);
        gfy_capture *capture = fixture_open(source.text, 3, GFY_CAPTURE_EVERY);
        AWAIT(fixture_count(capture).waiting == 3);
        for (uint64_t sequence = 0; sequence < 7; sequence++) {
            fixture_consume(capture, sequence);
            CHECK_OK(gfy_capture_stop(&capture, 1));
            CHECK_OK(gfy_capture_start(&capture, 1));
        }
        consume_short(capture, 7, sizes[i] / 2);
        CHECK_STATUS(fixture_try_next(capture, FOREVER), GFY_END);
        CHECK(fixture_count(capture).lost == 0 && fixture_count(capture).missed == 0);
        CHECK_OK(gfy_capture_close(capture));
    }
}

static void frames_have_the_geometry_and_pitch_of_the_name(void)
{
    gfy_capture *capture =
        fixture_open(write_frames(96, 96, "10x4,NV12,pitch=16").text, 0, GFY_CAPTURE_EVERY);
    const gfy_image image = {GFY_FOURCC('N', 'V', '1', '2'), 10, 4, 2, {{0, 16, 64}, {64, 16, 32}}};
    const gfy_frame *frame = fixture_next(capture);
    CHECK_BYTES(&frame->image, &image, sizeof image);
    CHECK_EQUAL(frame->status, GFY_FRAME_GOOD);
    fixture_release(capture, frame);
    CHECK_STATUS(fixture_try_next(capture, FOREVER), GFY_END);
    CHECK_OK(gfy_capture_close(capture));
}

static void a_file_that_shrinks_ends_with_an_error(void)
{
    gfy_capture_options options = {.size = sizeof options, .stopped = true};
    gfy_capture *capture;
    os_file *file;
    CHECK_OK(place_open(write_frames(2 * MIB, 12 * MIB, "bytes=2M").text, &options, &capture));
    CHECK(!os_file_open(scratch_path("frames.yuv").text, OS_FILE_WRITE, &file));
    CHECK(!os_file_cut(file, 2 * MIB + 100) && !os_file_close(file));
    CHECK_OK(gfy_capture_start(&capture, 1));
    fixture_consume(capture, 0);
    consume_short(capture, 1, 100);
    CHECK_ERROR(fixture_try_next(capture, FOREVER), GFY_ERROR_IO, "shrank");
    CHECK_OK(gfy_capture_close(capture));
}

static void an_impossible_geometry_or_path_is_refused(void)
{
    static const char *const refusals[][2] = {
        {"", "needs the size and format"},
        {"8x8", "needs the size and format"},
        {"8x8,MJPG", "add bytes=N"},
        {"8x8,GREY,bytes=63", "does not fit"},
        {"7x8,YUYV", "YUYV"},
        {"8x8,Y16,pitch=15", "15 bytes apart"},
        {"bytes=8,timeout=0", "more than 0"},
    };
    gfy_capture *capture;
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        CHECK_ERROR(place_open(write_frames(1, 0, refusals[i][0]).text, NULL, &capture),
                    GFY_ERROR_ARGUMENT, refusals[i][1]);
    CHECK_ERROR(place_open("raw:/no/such,bytes=1", NULL, &capture), GFY_ERROR_IO, "open /no/such");
    CHECK_ERROR(place_open("raw:.,bytes=1", NULL, &capture), GFY_ERROR_IO, "directory");
    capture = fixture_open(write_frames(1, 0, "bytes=1").text, 0, GFY_CAPTURE_EVERY);
    CHECK_STATUS(fixture_try_next(capture, FOREVER), GFY_END);
    CHECK_OK(gfy_capture_close(capture));
}

const struct test_case raw_cases[] = {
    TEST_WITH(a_file_loses_nothing_and_its_short_end_is_marked, .once = true),
    TEST_WITH(frames_have_the_geometry_and_pitch_of_the_name, .once = true),
    TEST_WITH(a_file_that_shrinks_ends_with_an_error, .once = true),
    TEST_WITH(an_impossible_geometry_or_path_is_refused, .once = true),
    TEST_END,
};
