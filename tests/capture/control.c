/* Stopping and starting, sets of several captures, and names as people type them. */
#include "capture/fixture.h"

#include "capture/numbering.h"
#include "os/clock.h"
#include "os/thread.h"

#include <stdio.h>

static gfy_capture *open_stopped(const char *source)
{
    gfy_capture_options options = GFY_CAPTURE_OPTIONS_INIT;
    options.stopped = true;
    gfy_capture *capture;
    CHECK_OK(place_open(source, &options, &capture));
    return capture;
}

static void close_all(gfy_capture **captures, size_t count)
{
    for (size_t i = 0; i < count; i++)
        CHECK_OK(gfy_capture_close(captures[i]));
}

static void check_goes_on_across_stops(const char *source, uint64_t frames)
{
    gfy_capture *capture = open_stopped(source);
    CHECK_STATUS(fixture_try_next(capture, 5), GFY_ERROR_TIMEOUT);
    for (uint64_t next = 0; next < frames;) {
        CHECK_OK(gfy_capture_start(&capture, 1));
        CHECK_OK(gfy_capture_start(&capture, 1));
        fixture_consume(capture, next++);
        CHECK_OK(gfy_capture_stop(&capture, 1));
        CHECK_OK(gfy_capture_stop(&capture, 1));
        for (uint64_t waiting = fixture_count(capture).waiting; waiting; waiting--)
            fixture_consume(capture, next++);
        CHECK(fixture_try_next(capture, 0) != GFY_OK);
    }
    CHECK_OK(gfy_capture_start(&capture, 1));
    CHECK_STATUS(fixture_try_next(capture, FOREVER), GFY_END);
    CHECK_EQUAL(fixture_count(capture).lost, 0);
    CHECK_OK(gfy_capture_close(capture));
}

static struct path record_pattern(const char *name, uint64_t frames)
{
    gfy_capture *capture = fixture_open("pattern,bytes=64,fps=0", 0, GFY_CAPTURE_EVERY);
    gfy_recorder *recorder;
    CHECK_OK(gfy_recorder_open(capture, scratch_path(name).text, GFY_RECORD_OVERWRITE, &recorder));
    for (uint64_t i = 0; i < frames; i++) {
        const gfy_frame *frame = fixture_next(capture);
        CHECK_OK(gfy_record(recorder, frame, place_stream()));
        fixture_release(capture, frame);
    }
    CHECK_OK(gfy_recorder_close(recorder));
    CHECK_OK(gfy_capture_close(capture));
    return scratch_path(name);
}

static void a_source_that_is_stopped_goes_on_where_it_was(void)
{
    check_goes_on_across_stops("pattern,bytes=64,fps=0,frames=40", 40);
    record_pattern("paused", 40);
    check_goes_on_across_stops(scratch_replay("paused").text, 40);
}

static void toggle(void *argument)
{
    gfy_capture **pair = argument;
    for (int i = 0; i < 30; i++)
        CHECK_OK((i % 2 ? gfy_capture_start : gfy_capture_stop)(pair, 2));
}

static void threads_may_stop_and_start_while_sets_are_taken(void)
{
    gfy_capture *pair[] = {open_stopped("pattern,bytes=64,fps=0"),
                           open_stopped("pattern,bytes=64,fps=0")};
    gfy_capture *reversed[] = {pair[1], pair[0]};
    os_thread *threads[] = {os_thread_start("one", toggle, pair),
                            os_thread_start("other", toggle, reversed)};
    for (uint64_t number = 0; number < 100; number++) {
        const gfy_frame *frames[2];
        gfy_stream streams[] = {place_stream(), place_stream()};
        CHECK_OK(gfy_capture_next_set(pair, 2, frames, GFY_MATCH_SEQUENCE, 0, FOREVER, streams));
        for (size_t i = 0; i < 2; i++) {
            CHECK_EQUAL(frames[i]->sequence, number);
            place_check(frames[i], number);
            fixture_release(pair[i], frames[i]);
        }
    }
    os_thread_join(threads[0]);
    os_thread_join(threads[1]);
    close_all(pair, 2);
}

static void feed_at(gfy_capture *capture, uint64_t id, uint64_t time_ns, gfy_clock clock)
{
    gfy_commit commit = fixture_fill(fixture_take(capture), 64, id);
    commit.timestamp_ns = time_ns;
    commit.clock = clock;
    CHECK_OK(gfy_feed_commit(capture, &commit));
}

/* Gives the frames' numbers as the digits of one. */
static gfy_status take_set(gfy_capture **captures, size_t count, gfy_match match,
                           uint64_t tolerance, uint64_t *digits)
{
    const gfy_frame *frames[3];
    gfy_stream streams[] = {place_stream(), place_stream(), place_stream()};
    gfy_status status = gfy_capture_next_set(captures, count, frames, match, tolerance, 0, streams);
    *digits = 0;
    for (size_t i = 0; status == GFY_OK && i < count; i++) {
        *digits = *digits * 10 + frames[i]->sequence;
        place_check(frames[i], frames[i]->sequence);
        fixture_release(captures[i], frames[i]);
    }
    return status;
}

static void sets_by_number_pass_over_what_one_camera_lost(void)
{
    static const char *const numbers[] = {"12346", "1346", "2345"};
    gfy_capture *trio[3];
    uint64_t digits;
    for (size_t i = 0; i < 3; i++) {
        trio[i] = open_stopped("fed,bytes=64");
        for (const char *digit = numbers[i]; *digit; digit++)
            fixture_feed(trio[i], (uint64_t)(*digit - '0'));
    }
    for (uint64_t expected = 333; expected <= 444; expected += 111) {
        CHECK_OK(take_set(trio, 3, GFY_MATCH_SEQUENCE, 0, &digits));
        CHECK_EQUAL(digits, expected);
    }
    CHECK_ERROR(take_set(trio, 3, GFY_MATCH_SEQUENCE, 0, &digits), GFY_ERROR_TIMEOUT, "not match");
    CHECK_ERROR(take_set(trio, 3, GFY_MATCH_SEQUENCE, 0, &digits), GFY_ERROR_TIMEOUT, "capture 2");
    fixture_feed(trio[2], 6);
    CHECK_OK(take_set(trio, 3, GFY_MATCH_SEQUENCE, 0, &digits));
    CHECK_EQUAL(digits, 666);
    for (size_t i = 0; i < 3; i++) {
        CHECK_EQUAL(fixture_count(trio[i]).unmatched, i == 1 ? 1 : 2);
        CHECK_EQUAL(fixture_count(trio[i]).delivered, 3);
    }
    fixture_feed(trio[0], 7);
    CHECK_OK(gfy_feed_end(trio[1], NULL));
    CHECK_STATUS(take_set(trio, 3, GFY_MATCH_SEQUENCE, 0, &digits), GFY_END);
    fixture_consume(trio[0], 7);
    close_all(trio, 3);
}

static void sets_by_timestamp_keep_within_the_tolerance(void)
{
    gfy_capture *pair[] = {open_stopped("fed,bytes=64"), open_stopped("fed,bytes=64")};
    static const uint64_t times[][3] = {{1000, 2000, 3000}, {1011, 1990, 3010}};
    uint64_t digits;
    for (uint64_t i = 0; i < 6; i++)
        feed_at(pair[i / 3], i + 1, times[i / 3][i % 3], GFY_CLOCK_DEVICE);
    for (uint64_t expected = 25; expected <= 36; expected += 11) {
        CHECK_OK(take_set(pair, 2, GFY_MATCH_TIMESTAMP, 10, &digits));
        CHECK_EQUAL(digits, expected);
    }
    CHECK(fixture_count(pair[0]).unmatched == 1 && fixture_count(pair[1]).unmatched == 1);
    feed_at(pair[0], 7, 4000, GFY_CLOCK_DEVICE);
    feed_at(pair[1], 8, 4000, GFY_CLOCK_REALTIME);
    CHECK_ERROR(take_set(pair, 2, GFY_MATCH_TIMESTAMP, 10, &digits), GFY_ERROR_UNSUPPORTED,
                "different clocks");
    CHECK_OK(take_set(pair, 2, GFY_MATCH_ARRIVAL, 600 * OS_SECOND, &digits));
    CHECK_EQUAL(digits, 78);
    close_all(pair, 2);
}

static void frames_that_never_match_end_in_a_time_out(void)
{
    gfy_capture *pair[] = {fixture_open("pattern,bytes=64,fps=0", 0, GFY_CAPTURE_EVERY),
                           open_stopped("fed,bytes=64")};
    const gfy_frame *frames[2];
    fixture_feed(pair[1], UINT64_MAX / 2);
    gfy_stream streams[] = {place_stream(), place_stream()};
    CHECK_STATUS(gfy_capture_next_set(pair, 2, frames, GFY_MATCH_SEQUENCE, 0, 10, streams),
                 GFY_ERROR_TIMEOUT);
    CHECK(!frames[0] && !frames[1] && fixture_count(pair[1]).waiting == 1);
    close_all(pair, 2);
}

static void cancel_soon(void *capture)
{
    os_clock_sleep_ns(10 * OS_MILLISECOND);
    CHECK_OK(gfy_capture_cancel(capture));
}

static void a_silent_camera_hides_no_other_s_failure_or_cancellation(void)
{
    gfy_capture *trio[3];
    const gfy_frame *frames[2];
    gfy_stream streams[] = {place_stream(), place_stream()};
    for (size_t i = 0; i < 3; i++)
        trio[i] = open_stopped("fed,bytes=64");
    CHECK_OK(gfy_feed_end(trio[2], "unplugged"));
    CHECK_ERROR(gfy_capture_next_set(trio + 1, 2, frames, GFY_MATCH_SEQUENCE, 0, 5000, streams),
                GFY_ERROR_IO, "unplugged");
    os_thread *thread = os_thread_start("canceller", cancel_soon, trio[1]);
    CHECK_STATUS(gfy_capture_next_set(trio, 2, frames, GFY_MATCH_SEQUENCE, 0, FOREVER, streams),
                 GFY_ERROR_CANCELLED);
    os_thread_join(thread);
    close_all(trio, 3);
}

static void wrong_lists_and_requests_are_refused(void)
{
    gfy_capture *capture = open_stopped("pattern");
    gfy_capture *twice[] = {capture, capture};
    gfy_feature feature = GFY_FEATURE_INIT;
    const gfy_frame *frame;
    CHECK_ERROR(gfy_capture_start(twice, 2), GFY_ERROR_ARGUMENT, "the same");
    CHECK_ERROR(gfy_capture_stop(twice, 0), GFY_ERROR_ARGUMENT, "1 to 64");
    CHECK_ERROR(gfy_capture_next_set(twice, 1, &frame, 3, 0, 0, NULL), GFY_ERROR_ARGUMENT, "match");
    CHECK_STATUS(gfy_feature_at(capture, 0, &feature), GFY_END);
    CHECK_ERROR(gfy_feature_set(capture, "Gain", "1"), GFY_ERROR_ARGUMENT, "no features");
    CHECK_ERROR(gfy_feature_get(capture, "Gain", &(gfy_feature){0}), GFY_ERROR_ARGUMENT, "_INIT");
    CHECK_OK(gfy_capture_cancel(capture));
    CHECK_STATUS(gfy_capture_start(&capture, 1), GFY_ERROR_CANCELLED);
    CHECK_OK(gfy_capture_close(capture));
    gfy_capture_options options = {.size = sizeof options, .reopen = true};
    CHECK_ERROR(place_open("pattern", &options, &capture), GFY_ERROR_UNSUPPORTED, "reopened");
}

static void the_counts_of_an_older_program_are_not_overrun(void)
{
    gfy_capture *capture = open_stopped("pattern");
    gfy_capture_counts counts = {.size = offsetof(gfy_capture_counts, unmatched), .unmatched = 7};
    CHECK_OK(gfy_capture_count(capture, &counts));
    CHECK_EQUAL(counts.unmatched, 7);
    CHECK_OK(gfy_capture_close(capture));
}

static void numbers_rise_across_restarts_and_outages(void)
{
    struct numbering numbering = {0};
    numbering_note_start(&numbering, 0);
    for (uint64_t id = 1; id <= 5; id++)
        CHECK_EQUAL(numbering_next(&numbering, id, 100 * id), id);
    numbering_note_outage(&numbering);
    CHECK_EQUAL(numbering_next(&numbering, 1, 1510), 15);
    numbering_note_start(&numbering, 20);
    CHECK_EQUAL(numbering_next(&numbering, 1, 2000), 21);
    numbering_note_start(&numbering, 30);
    CHECK_EQUAL(numbering_next(&numbering, 2, 3000), 22);
}

static void options_are_read_as_people_type_them(void)
{
    static const char *const spellings[] = {"pattern,64x48,25fps,YUYV",
                                            "Pattern, 64 X 48 @ 25 , yuy2",
                                            "pattern,size=64\xc3\x97"
                                            "48,fps=25 Hz,format=yuyv",
                                            "pattern,video_size=64x48,framerate=25/1,pix_fmt=YUYV"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        test_note("%s", spellings[i]);
        gfy_capture *capture = open_stopped(spellings[i]);
        const gfy_capture_info *info = fixture_describe(capture);
        CHECK(info->image.width == 64 && info->image.height == 48);
        CHECK(info->frames_per_second == 25 && info->slot_bytes == (size_t)64 * 48 * 2);
        CHECK_OK(gfy_capture_close(capture));
    }
    gfy_capture *capture;
    CHECK_ERROR(place_open("pattern,64x", NULL, &capture), GFY_ERROR_ARGUMENT, "height");
    CHECK_ERROR(place_open("pattern,size=big", NULL, &capture), GFY_ERROR_ARGUMENT, "1920x1080");
    CHECK_ERROR(place_open("pattern,64x48,width=2", NULL, &capture), GFY_ERROR_ARGUMENT, "twice");
    CHECK_ERROR(place_open("pattern,30", NULL, &capture), GFY_ERROR_ARGUMENT, "key=value");
}

static void a_bare_recording_is_replayed(void)
{
    static const char *const endings[] = {"", ".raw", ".csv", ".raw,0fps"};
    struct path name = record_pattern("bare", 1);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        char source[sizeof name.text + 16];
        snprintf(source, sizeof source, "%s%s", name.text, endings[i]);
        gfy_capture *capture = fixture_open(source, 0, GFY_CAPTURE_EVERY);
        fixture_consume(capture, 0);
        CHECK_OK(gfy_capture_close(capture));
    }
}

const struct test_case control_cases[] = {
    TEST(a_source_that_is_stopped_goes_on_where_it_was),
    TEST(threads_may_stop_and_start_while_sets_are_taken),
    TEST(sets_by_number_pass_over_what_one_camera_lost),
    TEST(sets_by_timestamp_keep_within_the_tolerance),
    TEST(frames_that_never_match_end_in_a_time_out),
    TEST(a_silent_camera_hides_no_other_s_failure_or_cancellation),
    TEST_WITH(wrong_lists_and_requests_are_refused, .once = true),
    TEST_WITH(the_counts_of_an_older_program_are_not_overrun, .once = true),
    TEST_WITH(numbers_rise_across_restarts_and_outages, .once = true),
    TEST_WITH(options_are_read_as_people_type_them, .once = true),
    TEST_WITH(a_bare_recording_is_replayed, .once = true),
    TEST_END,
};
