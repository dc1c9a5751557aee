/* Opens, feeds and drains servers and receivers for the tests. */
#include "serve/rig.h"

#include "capture/posix/network.h"

#include <stdio.h>

#define PATIENT_MS 60000

void rig_leave_the_network(void)
{
    static bool left;
    if (!left)
        leave_the_network();
    left = true;
}

struct rig rig_serve(gfy_capture *capture, gfy_server_options options)
{
    struct rig rig = {.feed = capture, .bytes = fixture_describe(capture)->slot_bytes};
    const char *address;
    options.size = sizeof options;
    options.silence_ms = options.silence_ms ? options.silence_ms : PATIENT_MS;
    CHECK_OK(gfy_server_open(capture, ":0", &options, &rig.server));
    CHECK_OK(gfy_server_address(rig.server, &address));
    snprintf(rig.source, sizeof rig.source, "ucx:%s", address);
    return rig;
}

struct rig rig_open(size_t bytes, gfy_server_options options)
{
    char source[64];
    gfy_capture *feed;
    rig_leave_the_network();
    snprintf(source, sizeof source, "fed,bytes=%zu", bytes);
    CHECK_OK(gfy_capture_open_host(source, NULL, &feed));
    return rig_serve(feed, options);
}

gfy_server_counts rig_close(struct rig *rig)
{
    gfy_server_counts counts = GFY_SERVER_COUNTS_INIT;
    CHECK_OK(gfy_server_close(rig->server, &counts));
    CHECK_OK(gfy_capture_close(rig->feed));
    CHECK_EQUAL(counts.served, counts.sent + counts.lost);
    CHECK_EQUAL(counts.receivers + counts.waiting, 0);
    return counts;
}

gfy_server_counts rig_count(const struct rig *rig)
{
    gfy_server_counts counts = GFY_SERVER_COUNTS_INIT;
    CHECK_OK(gfy_server_count(rig->server, &counts));
    CHECK_EQUAL(counts.served, counts.sent + counts.lost + counts.waiting);
    return counts;
}

void rig_pass_on(const struct rig *rig)
{
    const gfy_frame *frame = fixture_next(rig->feed);
    CHECK_OK(gfy_serve(rig->server, frame, place_stream()));
    fixture_release(rig->feed, frame);
}

void rig_send(const struct rig *rig, uint64_t id)
{
    fixture_feed(rig->feed, id);
    rig_pass_on(rig);
}

gfy_capture *rig_receiver(const struct rig *rig, size_t slots)
{
    gfy_capture_options options = GFY_CAPTURE_OPTIONS_INIT;
    options.slots = slots;
    gfy_capture *receiver;
    CHECK_OK(gfy_capture_open_host(rig->source, &options, &receiver));
    return receiver;
}

uint64_t rig_take(gfy_capture *receiver)
{
    const gfy_frame *frame = fixture_next(receiver);
    uint64_t id = frame->sequence;
    CHECK_EQUAL(frame->status, GFY_FRAME_GOOD);
    CHECK_EQUAL(frame->bytes, fixture_describe(receiver)->slot_bytes);
    CHECK_PATTERN(frame->address, frame->bytes, id);
    fixture_release(receiver, frame);
    return id;
}

void rig_end(gfy_capture *receiver)
{
    CHECK_STATUS(fixture_try_next(receiver, FOREVER), GFY_END);
    CHECK_OK(gfy_capture_close(receiver));
}
