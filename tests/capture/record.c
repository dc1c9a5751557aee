/* Recording frames and replaying them. */
#include "capture/fixture.h"

#include "capture/sources/source.h"

#include <stdlib.h>

static gfy_recorder *open_recorder(gfy_capture *capture, const char *name)
{
    gfy_recorder *recorder;
    CHECK_OK(gfy_recorder_open(capture, scratch_path(name).text, GFY_RECORD_OVERWRITE, &recorder));
    return recorder;
}

static void record_all(const char *source, const char *name)
{
    gfy_capture *capture = fixture_open(source, 2, GFY_CAPTURE_EVERY);
    gfy_recorder *recorder = open_recorder(capture, name);
    const gfy_frame *frame;
    while (gfy_capture_next(capture, &frame, FOREVER, place_stream()) == GFY_OK) {
        CHECK_OK(gfy_record(recorder, frame, place_stream()));
        fixture_release(capture, frame);
    }
    CHECK_OK(gfy_recorder_close(recorder));
    CHECK_OK(gfy_capture_close(capture));
}

static void check_file(const char *name, const char *expected)
{
    size_t bytes;
    char *contents = scratch_read(name, &bytes);
    CHECK((contents != NULL) == (expected != NULL));
    if (expected)
        CHECK_STRING(contents, expected);
    free(contents);
}

static void the_data_is_the_frames_back_to_back(void)
{
    record_all("pattern,width=101,height=3,fps=0,frames=200", "plain");
    size_t bytes;
    char *data = scratch_read("plain.raw", &bytes);
    CHECK_EQUAL(bytes, 200 * 303);
    gfy_capture *replay = fixture_open(scratch_replay("plain").text, 0, GFY_CAPTURE_EVERY);
    CHECK_EQUAL(fixture_describe(replay)->image.width, 101);
    for (uint64_t sequence = 0; sequence < 200; sequence++) {
        CHECK_PATTERN(data + sequence * 303, 303, sequence);
        fixture_consume(replay, sequence);
    }
    CHECK_STATUS(fixture_try_next(replay, FOREVER), GFY_END);
    CHECK_OK(gfy_capture_close(replay));
    free(data);
}

static gfy_commit draw_commit(void *buffer, gfy_image *image)
{
    gfy_commit commit = fixture_fill(buffer, test_random_below(3000), test_random());
    *image = (gfy_image){.format = (uint32_t)test_random(),
                         .width = (uint32_t)test_random(),
                         .height = (uint32_t)test_random(),
                         .plane_count = (uint32_t)test_random_below(GFY_MOST_PLANES + 1)};
    for (size_t i = 0; i < image->plane_count; i++)
        image->planes[i] = (gfy_plane){test_random_below(999), i, test_random_below(999)};
    for (size_t i = 0; i < GFY_FRAME_TAGS; i++)
        commit.tags[i] = (uint32_t)test_random();
    commit.image = image;
    commit.timestamp_ns = test_random();
    commit.clock = (gfy_clock)test_random_below(3);
    commit.status = (gfy_frame_status)test_random_below(3);
    return commit;
}

static void a_replay_says_all_that_the_source_said(void)
{
    static gfy_frame originals[60];
    gfy_capture *capture = fixture_open("fed,bytes=3000,ids=any", 0, GFY_CAPTURE_EVERY);
    gfy_recorder *recorder = open_recorder(capture, "any, name");
    for (size_t i = 0; i < COUNT_OF(originals); i++) {
        gfy_image image;
        gfy_commit commit = draw_commit(fixture_take(capture), &image);
        CHECK_OK(gfy_feed_commit(capture, &commit));
        const gfy_frame *frame = fixture_next(capture);
        originals[i] = *frame;
        CHECK_OK(gfy_record(recorder, frame, place_stream()));
        fixture_release(capture, frame);
    }
    CHECK_OK(gfy_recorder_close(recorder));
    CHECK_OK(gfy_capture_close(capture));

    capture = fixture_open(scratch_replay("any,, name.csv").text, 0, GFY_CAPTURE_EVERY);
    for (const gfy_frame *old = originals; old < originals + COUNT_OF(originals); old++) {
        const gfy_frame *frame = fixture_next(capture);
        CHECK(frame->sequence == old->sequence && frame->timestamp_ns == old->timestamp_ns);
        CHECK(frame->bytes == old->bytes && frame->clock == old->clock);
        CHECK_EQUAL(frame->status, old->status);
        CHECK_BYTES(&frame->image, &old->image, sizeof old->image);
        CHECK_BYTES(frame->tags, old->tags, sizeof old->tags);
        place_check(frame, frame->sequence);
        fixture_release(capture, frame);
    }
    CHECK_OK(gfy_capture_close(capture));
}

static void nothing_is_overwritten_unasked(void)
{
    gfy_capture *capture = fixture_open("fed,bytes=10", 0, GFY_CAPTURE_EVERY);
    gfy_recorder *recorder;
    scratch_write("first.raw", "precious", 8);
    scratch_write("second.csv", "precious", 8);
    CHECK_ERROR(gfy_recorder_open(capture, scratch_path("first").text, 0, &recorder), GFY_ERROR_IO,
                "first.raw exists");
    CHECK_ERROR(gfy_recorder_open(capture, scratch_path("second.raw").text, 0, &recorder),
                GFY_ERROR_IO, "second.csv exists");
    check_file("first.raw", "precious");
    check_file("first.csv", NULL);
    check_file("second.raw", NULL);
    check_file("second.csv", "precious");
    CHECK_OK(gfy_recorder_close(open_recorder(capture, "first")));
    check_file("first.raw", "");
    CHECK_OK(gfy_capture_close(capture));

    capture = fixture_open(scratch_replay("first").text, 0, GFY_CAPTURE_EVERY);
    CHECK_STATUS(fixture_try_next(capture, FOREVER), GFY_END);
    CHECK_OK(gfy_capture_close(capture));
}

static void a_replay_is_never_recorded_over(void)
{
    record_all("pattern,bytes=10,fps=0,frames=30", "self");
    gfy_capture *capture = fixture_open(scratch_replay("self").text, 2, GFY_CAPTURE_EVERY);
    gfy_recorder *recorder;
    CHECK_ERROR(
        gfy_recorder_open(capture, scratch_path("./self").text, GFY_RECORD_OVERWRITE, &recorder),
        GFY_ERROR_IO, "being replayed");
    for (uint64_t sequence = 0; sequence < 30; sequence++)
        fixture_consume(capture, sequence);
    CHECK_OK(gfy_capture_close(capture));
}

static void misuse_of_a_recorder_is_refused(void)
{
    gfy_capture *capture = fixture_open("pattern,bytes=10", 0, GFY_CAPTURE_EVERY);
    gfy_recorder *recorder;
    CHECK_ERROR(gfy_recorder_open(capture, scratch_path("no/folder").text, 0, &recorder),
                GFY_ERROR_IO, "no/folder.raw");
    CHECK_ERROR(gfy_recorder_open(capture, "", 0, &recorder), GFY_ERROR_ARGUMENT, "no name");
    CHECK_ERROR(gfy_recorder_open(capture, "x", 2, &recorder), GFY_ERROR_ARGUMENT, "flags");
    recorder = open_recorder(capture, "misused");
    const gfy_frame *frame = fixture_next(capture);
    CHECK_OK(gfy_record(recorder, frame, place_stream()));
    CHECK_ERROR(gfy_record(recorder, frame, NULL), GFY_ERROR_ARGUMENT, "recorded already");
    fixture_release(capture, frame);
    CHECK_ERROR(gfy_record(recorder, frame, NULL), GFY_ERROR_ARGUMENT, "released already");
    CHECK_ERROR(gfy_capture_close(capture), GFY_ERROR_BUSY, "gfy_recorder_close");
    CHECK_OK(gfy_recorder_close(recorder));
    CHECK_OK(gfy_capture_close(capture));
}

static void data_that_is_too_short_is_refused_with_the_row(void)
{
    static const char zeros[25];
    gfy_capture *capture;
    record_all("pattern,bytes=10,fps=0,frames=5", "short");
    scratch_write("short.raw", zeros, sizeof zeros);
    CHECK_ERROR(place_open(scratch_replay("short").text, NULL, &capture), GFY_ERROR_IO,
                "short.csv: row 4: its 10 bytes at offset 20 lie outside");
}

static void data_that_shrinks_ends_the_replay_after_its_whole_frames(void)
{
    record_all("pattern,bytes=10,fps=0,frames=5", "shrinking");
    gfy_capture *capture = fixture_open(scratch_replay("shrinking").text, 2, GFY_CAPTURE_EVERY);
    AWAIT(fixture_count(capture).waiting == 2);
    scratch_write("shrinking.raw", "", 0);
    fixture_consume(capture, 0);
    fixture_consume(capture, 1);
    CHECK_ERROR(fixture_try_next(capture, FOREVER), GFY_ERROR_IO, "within row 4");
    CHECK_OK(gfy_capture_close(capture));
}

/* The feed refuses such a length, so this commits it as a driver's source would. */
static void an_impossible_length_is_damage_and_spares_other_frames(void)
{
    gfy_capture *capture = fixture_open("fed,width=10,height=10,format=GREY", 0, GFY_CAPTURE_EVERY);
    gfy_recorder *recorder = open_recorder(capture, "impossible");
    const size_t reports[][2] = {{0, 101}, {1, 100}, {SIZE_MAX, 2}, {2, SIZE_MAX}};
    fixture_feed(capture, 0);
    const gfy_frame *held = fixture_next(capture);
    for (size_t i = 0; i < COUNT_OF(reports); i++) {
        struct frame_slot *slot;
        CHECK_OK(ring_claim(&capture->ring, OS_FOREVER, &slot));
        gfy_frame reported = {.bytes = reports[i][1], .sequence = 1 + i, .image = held->image};
        source_commit(capture, slot, reports[i][0], &reported);
        const gfy_frame *frame = fixture_next(capture);
        CHECK(frame->status == GFY_FRAME_BAD_LENGTH && frame->bytes == 0);
        CHECK_OK(gfy_record(recorder, frame, place_stream()));
        fixture_release(capture, frame);
    }
    place_check(held, 0);
    fixture_release(capture, held);
    CHECK_OK(gfy_recorder_close(recorder));
    CHECK_OK(gfy_capture_close(capture));

    capture = fixture_open(scratch_replay("impossible").text, 0, GFY_CAPTURE_EVERY);
    while (fixture_try_next(capture, FOREVER) == GFY_OK)
        continue;
    CHECK_EQUAL(fixture_count(capture).damaged, COUNT_OF(reports));
    CHECK_OK(gfy_capture_close(capture));
}

const struct test_case record_cases[] = {
    TEST(the_data_is_the_frames_back_to_back),
    TEST(a_replay_says_all_that_the_source_said),
    TEST(nothing_is_overwritten_unasked),
    TEST(a_replay_is_never_recorded_over),
    TEST(misuse_of_a_recorder_is_refused),
    TEST(data_that_is_too_short_is_refused_with_the_row),
    TEST(data_that_shrinks_ends_the_replay_after_its_whole_frames),
    TEST(an_impossible_length_is_damage_and_spares_other_frames),
    TEST_END,
};
