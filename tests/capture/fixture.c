/* Opens, feeds and drains captures for the tests. */
#include "capture/fixture.h"

gfy_capture *fixture_open(const char *source, size_t slots, gfy_capture_policy policy)
{
    gfy_capture_options options = GFY_CAPTURE_OPTIONS_INIT;
    options.slots = slots;
    options.policy = policy;
    gfy_capture *capture;
    test_note("%s", source);
    CHECK_OK(place_open(source, &options, &capture));
    return capture;
}

const gfy_capture_info *fixture_describe(gfy_capture *capture)
{
    const gfy_capture_info *info;
    CHECK_OK(gfy_capture_describe(capture, &info));
    return info;
}

gfy_capture_counts fixture_count(gfy_capture *capture)
{
    gfy_capture_counts counts = GFY_CAPTURE_COUNTS_INIT;
    CHECK_OK(gfy_capture_count(capture, &counts));
    uint64_t missed = counts.missed == GFY_COUNT_UNKNOWN ? 0 : counts.missed;
    CHECK_EQUAL(counts.lost, counts.overrun + counts.superseded + missed + counts.unmatched);
    CHECK_EQUAL(counts.produced, counts.delivered + counts.lost);
    CHECK_AT_MOST(counts.damaged, counts.delivered);
    return counts;
}

const gfy_frame *fixture_next(gfy_capture *capture)
{
    const gfy_frame *frame;
    CHECK_OK(gfy_capture_next(capture, &frame, FOREVER, place_stream()));
    return frame;
}

void fixture_release(gfy_capture *capture, const gfy_frame *frame)
{
    CHECK_OK(gfy_capture_release(capture, frame, place_stream()));
}

void fixture_consume(gfy_capture *capture, uint64_t sequence)
{
    const gfy_frame *frame = fixture_next(capture);
    CHECK_EQUAL(frame->sequence, sequence);
    CHECK_EQUAL(frame->status, GFY_FRAME_GOOD);
    place_check(frame, sequence);
    fixture_release(capture, frame);
}

gfy_status fixture_try_next(gfy_capture *capture, int timeout_ms)
{
    const gfy_frame *frame;
    gfy_status status = gfy_capture_next(capture, &frame, timeout_ms, place_stream());
    CHECK((status == GFY_OK) == (frame != NULL));
    if (frame)
        fixture_release(capture, frame);
    return status;
}

void *fixture_take(gfy_capture *capture)
{
    void *buffer;
    CHECK_OK(gfy_feed_take(capture, &buffer, NULL, FOREVER));
    return buffer;
}

gfy_commit fixture_fill(void *buffer, size_t bytes, uint64_t id)
{
    pattern_fill(buffer, bytes, id);
    return (gfy_commit){
        .size = sizeof(gfy_commit), .buffer = buffer, .bytes = bytes, .sequence = id};
}

void fixture_feed(gfy_capture *capture, uint64_t id)
{
    gfy_commit commit =
        fixture_fill(fixture_take(capture), fixture_describe(capture)->slot_bytes, id);
    CHECK_OK(gfy_feed_commit(capture, &commit));
}
