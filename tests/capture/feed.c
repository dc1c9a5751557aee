/* The ring's promises to an application that feeds it. */
#include "capture/fixture.h"

#include "os/thread.h"

#include <stdlib.h>

static void a_commit_keeps_what_the_application_said(void)
{
    gfy_capture *capture = fixture_open("fed,bytes=4KiB", 0, GFY_CAPTURE_EVERY);
    uint8_t *buffer = fixture_take(capture);
    const gfy_image image = {0x010c0006, 10, 2, 1, {{0, 15, 30}}};
    gfy_commit commit = {
        sizeof commit,     buffer, 33,          30, 77, 123456789, GFY_CLOCK_DEVICE,
        GFY_FRAME_DAMAGED, &image, {1, 2, 3, 4}};
    pattern_fill(buffer + 33, 30, 5);
    CHECK_OK(gfy_feed_commit(capture, &commit));
    const gfy_frame *frame = fixture_next(capture);
    CHECK_EQUAL(frame->sequence, 77);
    CHECK_EQUAL(frame->bytes, 30);
    CHECK_EQUAL(frame->timestamp_ns, 123456789);
    CHECK_EQUAL(frame->clock, GFY_CLOCK_DEVICE);
    CHECK_EQUAL(frame->status, GFY_FRAME_DAMAGED);
    CHECK_BYTES(&frame->image, &image, sizeof image);
    CHECK_BYTES(frame->tags, commit.tags, sizeof commit.tags);
    place_check(frame, 5);
    fixture_release(capture, frame);
    CHECK_EQUAL(fixture_count(capture).damaged, 1);
    CHECK_OK(gfy_capture_close(capture));
}

static void frames_may_have_any_length_and_no_geometry(void)
{
    gfy_capture *capture = fixture_open("fed,bytes=300000", 2, GFY_CAPTURE_EVERY);
    for (uint64_t id = 0; id < 20; id++) {
        size_t bytes = id < 2 ? id : test_random_below(300001);
        gfy_commit commit = fixture_fill(fixture_take(capture), bytes, id);
        CHECK_OK(gfy_feed_commit(capture, &commit));
        const gfy_frame *frame = fixture_next(capture);
        CHECK_EQUAL(frame->bytes, bytes);
        CHECK_EQUAL(frame->image.plane_count, 0);
        place_check(frame, id);
        fixture_release(capture, frame);
    }
    CHECK_OK(gfy_capture_close(capture));
}

static void a_frame_shorter_than_its_image_is_not_good(void)
{
    gfy_capture *capture = fixture_open("fed,width=8,height=8,format=GREY", 0, GFY_CAPTURE_EVERY);
    gfy_commit commit = fixture_fill(fixture_take(capture), 63, 0);
    CHECK_OK(gfy_feed_commit(capture, &commit));
    const gfy_frame *frame = fixture_next(capture);
    CHECK_EQUAL(frame->status, GFY_FRAME_INCOMPLETE);
    fixture_release(capture, frame);
    CHECK_OK(gfy_capture_close(capture));
}

static void a_bad_commit_leaves_the_buffer_with_the_application(void)
{
    gfy_capture *capture = fixture_open("fed,bytes=100", 0, GFY_CAPTURE_EVERY);
    const gfy_commit good = fixture_fill(fixture_take(capture), 100, 0);
    const gfy_image too_many_planes = {.plane_count = 5};
    const gfy_image endless_plane = {.plane_count = 1, .planes = {{.pitch = SIZE_MAX}}};
    gfy_commit bad[] = {good, good, good, good, good, good, good, good, good, good};
    bad[0].bytes = 101;
    bad[1].offset = 1;
    bad[2].offset = SIZE_MAX;
    bad[3].buffer = NULL;
    bad[4].buffer = (char *)good.buffer + 1;
    bad[5].size = 0;
    bad[6].status = 99;
    bad[7].clock = 99;
    bad[8].image = &too_many_planes;
    bad[9].image = &endless_plane;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        CHECK_STATUS(gfy_feed_commit(capture, &bad[i]), GFY_ERROR_ARGUMENT);
    CHECK_OK(gfy_feed_commit(capture, &good));
    CHECK_ERROR(gfy_feed_commit(capture, &good), GFY_ERROR_ARGUMENT, "committed already");
    fixture_consume(capture, 0);
    CHECK_EQUAL(fixture_count(capture).produced, 1);
    CHECK_OK(gfy_capture_close(capture));

    capture = fixture_open("pattern", 0, GFY_CAPTURE_EVERY);
    CHECK_ERROR(gfy_feed_commit(capture, &good), GFY_ERROR_ARGUMENT, "this one is pattern");
    CHECK_OK(gfy_capture_close(capture));
}

static void an_own_buffers_frame_may_fill_its_slot_and_no_more(void)
{
    static uint8_t buffer[101];
    gfy_capture *capture = fixture_open("fed,bytes=100,memory=own", 0, GFY_CAPTURE_EVERY);
    gfy_commit commit = fixture_fill(buffer, sizeof buffer, 0);
    CHECK_ERROR(gfy_feed_commit(capture, &commit), GFY_ERROR_ARGUMENT, "bytes=100");
    commit.bytes--;
    CHECK_OK(gfy_feed_commit(capture, &commit));
    fixture_consume(capture, 0);
    CHECK_OK(gfy_capture_close(capture));
}

static void late_frames_take_their_place_and_only_real_gaps_are_missed(void)
{
    gfy_capture *capture = fixture_open("fed,bytes=100", 0, GFY_CAPTURE_EVERY);
    const uint64_t committed[] = {11, 10, 15, 13, 12};
    const uint64_t delivered[] = {10, 11, 12, 13, 15};
    for (size_t i = 0; i < COUNT_OF(committed); i++)
        fixture_feed(capture, committed[i]);
    for (size_t i = 0; i < COUNT_OF(delivered); i++)
        fixture_consume(capture, delivered[i]);
    CHECK_EQUAL(fixture_count(capture).missed, 1);
    CHECK_EQUAL(fixture_count(capture).produced, 6);
    CHECK_OK(gfy_capture_close(capture));
}

static void a_loss_that_cannot_be_seen_is_unknown(void)
{
    const char *const sources[] = {"fed,bytes=100,ids=any", "fed,bytes=100"};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        gfy_capture *capture = fixture_open(sources[i], 0, GFY_CAPTURE_EVERY);
        fixture_feed(capture, 0);
        fixture_feed(capture, i == 0 ? 9 : 0);
        CHECK(fixture_count(capture).missed == GFY_COUNT_UNKNOWN);
        CHECK_OK(gfy_capture_close(capture));
    }
}

static void check_comes_back(gfy_capture *capture, const void *expected, gfy_fate expected_fate)
{
    void *buffer;
    gfy_fate fate;
    CHECK_OK(gfy_feed_take(capture, &buffer, &fate, FOREVER));
    CHECK(buffer == expected);
    CHECK_EQUAL(fate, expected_fate);
}

static void own_buffers_come_back_with_their_fate(void)
{
    static uint8_t buffers[4][1000];
    gfy_capture *capture = fixture_open("fed,bytes=1000,memory=own", 3, GFY_CAPTURE_NEWEST);
    void *buffer;
    CHECK_STATUS(gfy_feed_take(capture, &buffer, NULL, 0), GFY_ERROR_TIMEOUT);
    gfy_commit commits[4];
    for (size_t i = 0; i < 4; i++) {
        commits[i] = fixture_fill(buffers[i], 1000, i);
        CHECK_STATUS(gfy_feed_commit(capture, &commits[i]), i < 3 ? GFY_OK : GFY_ERROR_BUSY);
    }
    CHECK_ERROR(gfy_feed_commit(capture, &commits[2]), GFY_ERROR_ARGUMENT, "committed already");
    check_comes_back(capture, buffers[0], GFY_FATE_DROPPED);
    check_comes_back(capture, buffers[1], GFY_FATE_DROPPED);
    CHECK_STATUS(gfy_feed_take(capture, &buffer, NULL, 1), GFY_ERROR_TIMEOUT);
    fixture_consume(capture, 2);
    check_comes_back(capture, buffers[2], GFY_FATE_DELIVERED);
    gfy_capture_counts counts = fixture_count(capture);
    CHECK_EQUAL(counts.overrun, 1);
    CHECK_EQUAL(counts.superseded, 2);
    CHECK_EQUAL(counts.produced, 4);
    CHECK_OK(gfy_capture_close(capture));
}

static void a_failure_comes_after_the_frames_before_it(void)
{
    gfy_capture *capture = fixture_open("fed,bytes=100", 0, GFY_CAPTURE_EVERY);
    fixture_feed(capture, 0);
    CHECK_OK(gfy_feed_end(capture, "100%s unplugged"));
    gfy_commit commit = fixture_fill(fixture_take(capture), 100, 1);
    CHECK_ERROR(gfy_feed_commit(capture, &commit), GFY_ERROR_ARGUMENT, "gfy_feed_end");
    fixture_consume(capture, 0);
    CHECK_ERROR(fixture_try_next(capture, FOREVER), GFY_ERROR_IO, "100%s unplugged");
    CHECK_ERROR(fixture_try_next(capture, 0), GFY_ERROR_IO, "unplugged");
    CHECK_OK(gfy_capture_close(capture));
}

#define CROWD 3
#define CROWD_FRAMES 900
#define CROWD_BYTES 5000

struct crowd {
    gfy_capture *capture;
    bool own;
    _Atomic uint64_t next_id;
    _Atomic uint64_t consumed;
    _Atomic bool seen[CROWD_FRAMES];
    uint8_t buffers[CROWD][CROWD_BYTES];
};

static void feed_in_a_crowd(void *argument)
{
    struct crowd *crowd = argument;
    for (uint64_t id; (id = atomic_fetch_add(&crowd->next_id, 1)) < CROWD_FRAMES;) {
        void *buffer = crowd->own && id < CROWD ? crowd->buffers[id] : fixture_take(crowd->capture);
        gfy_commit commit = fixture_fill(buffer, CROWD_BYTES, id);
        CHECK_OK(gfy_feed_commit(crowd->capture, &commit));
    }
}

static void consume_in_a_crowd(void *argument)
{
    struct crowd *crowd = argument;
    const gfy_frame *frame;
    gfy_status status;
    while ((status = gfy_capture_next(crowd->capture, &frame, FOREVER, place_stream())) == GFY_OK) {
        CHECK(!atomic_exchange(&crowd->seen[frame->sequence], true));
        place_check(frame, frame->sequence);
        fixture_release(crowd->capture, frame);
        fixture_count(crowd->capture);
        crowd->consumed++;
    }
    CHECK_STATUS(status, GFY_END);
}

static void run_crowd(bool own, gfy_capture_policy policy)
{
    struct crowd *crowd = calloc(1, sizeof *crowd);
    crowd->own = own;
    crowd->capture = fixture_open(own ? "fed,bytes=5000,memory=own" : "fed,bytes=5000", 4, policy);
    os_thread *feeders[CROWD];
    os_thread *consumers[CROWD];
    for (size_t i = 0; i < CROWD; i++) {
        feeders[i] = os_thread_start("feeder", feed_in_a_crowd, crowd);
        consumers[i] = os_thread_start("consumer", consume_in_a_crowd, crowd);
    }
    for (size_t i = 0; i < CROWD; i++)
        os_thread_join(feeders[i]);
    CHECK_OK(gfy_feed_end(crowd->capture, NULL));
    for (size_t i = 0; i < CROWD; i++)
        os_thread_join(consumers[i]);
    gfy_capture_counts counts = fixture_count(crowd->capture);
    CHECK_EQUAL(counts.delivered, crowd->consumed);
    CHECK_EQUAL(counts.delivered + counts.superseded, CROWD_FRAMES);
    CHECK_EQUAL(counts.lost, counts.superseded);
    CHECK(policy == GFY_CAPTURE_NEWEST || !counts.lost);
    CHECK_OK(gfy_capture_close(crowd->capture));
    free(crowd);
}

static void many_threads_may_feed_and_consume(void)
{
    run_crowd(false, GFY_CAPTURE_EVERY);
    run_crowd(false, GFY_CAPTURE_NEWEST);
    run_crowd(true, GFY_CAPTURE_EVERY);
    run_crowd(true, GFY_CAPTURE_NEWEST);
}

const struct test_case feed_cases[] = {
    TEST(a_commit_keeps_what_the_application_said),
    TEST(frames_may_have_any_length_and_no_geometry),
    TEST(a_frame_shorter_than_its_image_is_not_good),
    TEST(a_bad_commit_leaves_the_buffer_with_the_application),
    TEST(an_own_buffers_frame_may_fill_its_slot_and_no_more),
    TEST(late_frames_take_their_place_and_only_real_gaps_are_missed),
    TEST(a_loss_that_cannot_be_seen_is_unknown),
    TEST(own_buffers_come_back_with_their_fate),
    TEST(a_failure_comes_after_the_frames_before_it),
    /* Through Vulkan this can take over a minute, on a GPU that other tests share. */
    TEST_WITH(many_threads_may_feed_and_consume, .timeout_s = 180),
    TEST_END,
};
