/* The source "raw", on pipes. */
#include "capture/pipe.h"

#include <stdio.h>

#define FRAME_BYTES 1000

static gfy_capture *open_pipe(void)
{
    char source[600];
    snprintf(source, sizeof source, "raw:%s,bytes=%d", pipe_create().text, FRAME_BYTES);
    return fixture_open(source, 2, GFY_CAPTURE_EVERY);
}

static void write_part(uint64_t sequence, size_t start, size_t end)
{
    char frame[FRAME_BYTES];
    pattern_fill(frame, sizeof frame, sequence);
    pipe_write(frame + start, end - start);
}

static void a_pipe_that_closes_midway_ends_with_an_incomplete_frame(void)
{
    gfy_capture *capture = open_pipe();
    CHECK_STATUS(fixture_try_next(capture, 50), GFY_ERROR_TIMEOUT);
    for (uint64_t sequence = 0; sequence < 6; sequence++) {
        size_t cut = 1 + test_random_below(FRAME_BYTES - 1);
        write_part(sequence, 0, cut);
        write_part(sequence, cut, FRAME_BYTES);
    }
    write_part(6, 0, 300);
    pipe_close();
    for (uint64_t sequence = 0; sequence < 6; sequence++)
        fixture_consume(capture, sequence);
    const gfy_frame *frame = fixture_next(capture);
    CHECK(frame->status == GFY_FRAME_INCOMPLETE && frame->bytes == 300);
    place_check(frame, 6);
    fixture_release(capture, frame);
    CHECK_STATUS(fixture_try_next(capture, FOREVER), GFY_END);
    CHECK_EQUAL(fixture_count(capture).lost, 0);
    CHECK_OK(gfy_capture_close(capture));
}

static void a_silent_pipe_can_be_stopped_within_a_frame_and_closed(void)
{
    gfy_capture *capture = open_pipe();
    write_part(0, 0, 400);
    CHECK_STATUS(fixture_try_next(capture, 50), GFY_ERROR_TIMEOUT);
    CHECK_OK(gfy_capture_stop(&capture, 1));
    write_part(0, 400, FRAME_BYTES);
    CHECK_OK(gfy_capture_start(&capture, 1));
    fixture_consume(capture, 0);
    CHECK_OK(gfy_capture_close(capture));
    pipe_close();
}

static const struct test_case cases[] = {
    TEST(a_pipe_that_closes_midway_ends_with_an_incomplete_frame),
    TEST(a_silent_pipe_can_be_stopped_within_a_frame_and_closed),
    TEST_END,
};
TEST_MAIN(cases, device_cases)
