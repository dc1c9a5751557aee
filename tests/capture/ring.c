/* The ring's promises to the consumer. */
#include "capture/fixture.h"

#include "os/clock.h"
#include "os/thread.h"

static void every_frame_arrives_in_order_and_then_the_end(void)
{
    gfy_capture *capture =
        fixture_open("pattern,bytes=70001,fps=0,frames=50", 3, GFY_CAPTURE_EVERY);
    for (uint64_t sequence = 0; sequence < 50; sequence++)
        fixture_consume(capture, sequence);
    CHECK_STATUS(fixture_try_next(capture, FOREVER), GFY_END);
    CHECK_STATUS(fixture_try_next(capture, 0), GFY_END);
    gfy_capture_counts counts = fixture_count(capture);
    CHECK_EQUAL(counts.delivered, 50);
    CHECK_EQUAL(counts.lost, 0);
    CHECK_OK(gfy_capture_close(capture));
}

static void a_frame_says_what_it_is(void)
{
    uint64_t before_ns = os_clock_ns();
    gfy_capture *capture =
        fixture_open("pattern,width=6,height=3,format=nv12,fps=30000/1001", 0, GFY_CAPTURE_EVERY);
    const gfy_capture_info *info = fixture_describe(capture);
    CHECK_EQUAL(info->slots, 8);
    CHECK_EQUAL(info->frames_per_second * 100, 2997);
    const gfy_frame *frame = fixture_next(capture);
    const gfy_image image = {GFY_FOURCC('N', 'V', '1', '2'), 6, 3, 2, {{0, 6, 18}, {18, 6, 12}}};
    CHECK_BYTES(&frame->image, &image, sizeof image);
    CHECK_BYTES(&info->image, &image, sizeof image);
    CHECK_EQUAL(frame->bytes, 30);
    CHECK_EQUAL(frame->clock, GFY_CLOCK_MONOTONIC);
    CHECK_AT_LEAST(frame->timestamp_ns, before_ns);
    CHECK_AT_MOST(frame->arrival_ns, os_clock_ns());
    CHECK_PATTERN(frame->host, frame->bytes, 0);
    fixture_release(capture, frame);
    CHECK_OK(gfy_capture_close(capture));
}

static void a_stalled_consumer_keeps_the_oldest_frames_and_counts_the_rest(void)
{
    gfy_capture *capture =
        fixture_open("pattern,bytes=999,fps=5000,frames=40", 4, GFY_CAPTURE_EVERY);
    AWAIT(fixture_count(capture).overrun == 36);
    CHECK_EQUAL(fixture_count(capture).waiting, 4);
    for (uint64_t sequence = 0; sequence < 4; sequence++)
        fixture_consume(capture, sequence);
    CHECK_STATUS(fixture_try_next(capture, FOREVER), GFY_END);
    CHECK_EQUAL(fixture_count(capture).produced, 40);
    CHECK_OK(gfy_capture_close(capture));
}

static void the_newest_policy_catches_up_in_one_frame(void)
{
    gfy_capture *capture = fixture_open("fed,bytes=999", 3, GFY_CAPTURE_NEWEST);
    fixture_feed(capture, 0);
    const gfy_frame *held = fixture_next(capture);
    for (uint64_t id = 1; id <= 30; id++)
        fixture_feed(capture, id);
    fixture_consume(capture, 30);
    place_check(held, 0);
    fixture_release(capture, held);
    gfy_capture_counts counts = fixture_count(capture);
    CHECK_EQUAL(counts.superseded, 29);
    CHECK_EQUAL(counts.produced, 31);
    CHECK_OK(gfy_capture_close(capture));
}

static void a_batch_takes_what_is_there(void)
{
    gfy_capture *capture = fixture_open("fed,bytes=999", 0, GFY_CAPTURE_EVERY);
    for (uint64_t id = 0; id < 5; id++)
        fixture_feed(capture, id);
    const gfy_frame *frames[8];
    size_t count;
    CHECK_OK(gfy_capture_next_batch(capture, frames, 3, &count, 0, place_stream()));
    CHECK_EQUAL(count, 3);
    CHECK_OK(gfy_capture_next_batch(capture, frames + 3, 5, &count, FOREVER, place_stream()));
    CHECK_EQUAL(count, 2);
    for (size_t i = 5; i-- > 0;) {
        place_check(frames[i], i);
        fixture_release(capture, frames[i]);
    }
    CHECK_ERROR(gfy_capture_next_batch(capture, frames, 8, &count, 2, place_stream()),
                GFY_ERROR_TIMEOUT, "within 2 ms");
    CHECK_EQUAL(count, 0);
    CHECK_OK(gfy_capture_close(capture));
}

static void await_frame_until_cancelled(void *capture)
{
    const gfy_frame *frame;
    CHECK_ERROR(gfy_capture_next(capture, &frame, FOREVER, NULL), GFY_ERROR_CANCELLED, "cancel");
}

static void await_buffer_until_cancelled(void *capture)
{
    void *buffer;
    CHECK_STATUS(gfy_feed_take(capture, &buffer, NULL, FOREVER), GFY_ERROR_CANCELLED);
}

static void cancelling_stops_every_wait_and_spares_held_frames(void)
{
    gfy_capture *capture = fixture_open("fed,bytes=999", 2, GFY_CAPTURE_EVERY);
    fixture_feed(capture, 0);
    const gfy_frame *held = fixture_next(capture);
    fixture_take(capture);
    os_thread *consumer = os_thread_start("consumer", await_frame_until_cancelled, capture);
    os_thread *feeder = os_thread_start("feeder", await_buffer_until_cancelled, capture);
    os_clock_sleep_ns(5 * OS_MILLISECOND);
    CHECK_OK(gfy_capture_cancel(capture));
    os_thread_join(consumer);
    os_thread_join(feeder);
    await_frame_until_cancelled(capture);
    place_check(held, 0);
    fixture_release(capture, held);
    CHECK_OK(gfy_capture_close(capture));
}

static void a_second_release_is_refused_even_when_the_slot_is_in_use_again(void)
{
    gfy_capture *capture = fixture_open("fed,bytes=999", 2, GFY_CAPTURE_EVERY);
    fixture_take(capture);
    fixture_feed(capture, 0);
    const gfy_frame *old = fixture_next(capture);
    fixture_release(capture, old);
    CHECK_ERROR(gfy_capture_release(capture, old, NULL), GFY_ERROR_ARGUMENT, "released already");
    fixture_feed(capture, 1);
    const gfy_frame *frame = fixture_next(capture);
    gfy_frame copy = *frame;
    CHECK_ERROR(gfy_capture_release(capture, old, NULL), GFY_ERROR_ARGUMENT, "released already");
    CHECK_ERROR(gfy_capture_release(capture, &copy, NULL), GFY_ERROR_ARGUMENT, "not a copy");
    CHECK_STATUS(gfy_capture_release(capture, NULL, NULL), GFY_ERROR_ARGUMENT);
    place_check(frame, 1);
    fixture_release(capture, frame);
    CHECK_OK(gfy_capture_close(capture));
}

static void closing_with_a_frame_held_changes_nothing(void)
{
    gfy_capture *capture = fixture_open("pattern,bytes=999,fps=0", 2, GFY_CAPTURE_EVERY);
    const gfy_frame *held = fixture_next(capture);
    CHECK_ERROR(gfy_capture_close(capture), GFY_ERROR_BUSY, "still held: 1");
    fixture_consume(capture, 1);
    place_check(held, 0);
    fixture_release(capture, held);
    CHECK_OK(gfy_capture_close(capture));
    CHECK_OK(gfy_capture_close(NULL));
}

static void closing_does_not_wait_for_a_slow_source(void)
{
    gfy_capture *capture = fixture_open("pattern,fps=1/3600", 0, GFY_CAPTURE_EVERY);
    fixture_consume(capture, 0);
    CHECK_OK(gfy_capture_close(capture));
}

static void a_bad_source_is_refused_with_its_cause(void)
{
    static const struct {
        const char *source;
        gfy_status status;
        const char *words;
    } refusals[] = {
        {"", GFY_ERROR_ARGUMENT, "names no source"},
        {"webcam:0", GFY_ERROR_ARGUMENT, "replay:NAME"},
        {"replay", GFY_ERROR_ARGUMENT, "needs a name"},
        {"pattern:width=3", GFY_ERROR_ARGUMENT, "follow a comma"},
        {"pattern,widht=3", GFY_ERROR_ARGUMENT, "no option 'widht'. It has: width,"},
        {"pattern,width", GFY_ERROR_ARGUMENT, "key=value"},
        {"pattern,width=3,WIDTH=3", GFY_ERROR_ARGUMENT, "twice"},
        {"pattern,width=0", GFY_ERROR_ARGUMENT, "between 1 and"},
        {"pattern,width=-1", GFY_ERROR_ARGUMENT, "number of pixels"},
        {"pattern,width=4k", GFY_ERROR_ARGUMENT, "number of pixels"},
        {"pattern,frames=99999999999999999999999", GFY_ERROR_ARGUMENT, "too large"},
        {"pattern,fps=1/0", GFY_ERROR_ARGUMENT, "not a rate"},
        {"pattern,fps=nan", GFY_ERROR_ARGUMENT, "not a rate"},
        {"pattern,format=MJPG", GFY_ERROR_UNSUPPORTED, "offers GREY"},
        {"pattern,bytes=4,width=2", GFY_ERROR_ARGUMENT, "not both"},
        {"pattern,bytes=4000000GiB", GFY_ERROR_NO_MEMORY, "fewer slots"},
        {"pattern,bytes=8000000000GiB", GFY_ERROR_NO_MEMORY, "fewer slots"},
        {"fed", GFY_ERROR_ARGUMENT, "bytes=N"},
        {"fed,bytes=1,memory=disk", GFY_ERROR_ARGUMENT, "pinned, rdma, own"},
        {"replay:/no/such/recording", GFY_ERROR_IO, "/no/such/recording.csv"},
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        gfy_capture *capture;
        test_note("%s", refusals[i].source);
        CHECK_ERROR(place_open(refusals[i].source, NULL, &capture), refusals[i].status,
                    refusals[i].words);
        CHECK(!capture);
    }
}

static void bad_options_are_refused(void)
{
    static const struct {
        gfy_capture_options options;
        gfy_status status;
        const char *words;
    } refusals[] = {
        {{0}, GFY_ERROR_ARGUMENT, "GFY_CAPTURE_OPTIONS_INIT"},
        {{.size = sizeof(gfy_capture_options), .slots = 1}, GFY_ERROR_ARGUMENT, "2 to 1024"},
        {{.size = sizeof(gfy_capture_options), .slots = 1025}, GFY_ERROR_ARGUMENT, "1025"},
        {{.size = sizeof(gfy_capture_options), .slots = 2, .policy = GFY_CAPTURE_NEWEST},
         GFY_ERROR_ARGUMENT,
         "3 slots"},
        {{.size = sizeof(gfy_capture_options), .policy = 7}, GFY_ERROR_ARGUMENT, "policy 7"},
        {{.size = sizeof(gfy_capture_options), .require_direct = 1},
         GFY_ERROR_UNSUPPORTED,
         "required"},
    };
    gfy_capture *capture;
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        CHECK_ERROR(place_open("pattern", &refusals[i].options, &capture), refusals[i].status,
                    refusals[i].words);
    struct {
        gfy_capture_options known;
        size_t added;
    } later = {{.size = sizeof later}, 1};
    CHECK_ERROR(place_open("pattern", &later.known, &capture), GFY_ERROR_ARGUMENT, "does not have");
    CHECK_STATUS(place_open(NULL, NULL, &capture), GFY_ERROR_ARGUMENT);
    CHECK_STATUS(place_open("pattern", NULL, NULL), GFY_ERROR_ARGUMENT);
    CHECK_STATUS(fixture_try_next(NULL, 0), GFY_ERROR_ARGUMENT);
}

static void a_name_is_read_as_people_type_it(void)
{
    gfy_capture *capture = fixture_open(
        " Pattern , Width = 4, HEIGHT=+2 ,format=Mono16,fps=29.97,\n", 0, GFY_CAPTURE_EVERY);
    CHECK_EQUAL(fixture_describe(capture)->slot_bytes, 16);
    CHECK_EQUAL(fixture_describe(capture)->image.format, GFY_FOURCC('Y', '1', '6', ' '));
    CHECK_OK(gfy_capture_close(capture));
}

const struct test_case ring_cases[] = {
    TEST(every_frame_arrives_in_order_and_then_the_end),
    TEST(a_frame_says_what_it_is),
    TEST(a_stalled_consumer_keeps_the_oldest_frames_and_counts_the_rest),
    TEST(the_newest_policy_catches_up_in_one_frame),
    TEST(a_batch_takes_what_is_there),
    TEST(cancelling_stops_every_wait_and_spares_held_frames),
    TEST(a_second_release_is_refused_even_when_the_slot_is_in_use_again),
    TEST(closing_with_a_frame_held_changes_nothing),
    TEST(closing_does_not_wait_for_a_slow_source),
    TEST(a_bad_source_is_refused_with_its_cause),
    TEST(bad_options_are_refused),
    TEST(a_name_is_read_as_people_type_it),
    TEST_END,
};
