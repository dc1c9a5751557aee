/* The release's captures, feed and recorder, and a recording that it made. */
#include "program.h"

#include <poll.h>

#define TIMEOUT_MS 60000
#define GREY GFY_FOURCC('G', 'R', 'E', 'Y')
/* Of the recording. */
#define WIDTH 32
#define HEIGHT 8
#define FRAME_BYTES ((size_t)WIDTH * HEIGHT)
#define FRAMES 3

static const gfy_image grey = {GREY, WIDTH, HEIGHT, 1, {{0, WIDTH, FRAME_BYTES}}};

static const gfy_capture_options *options_for(size_t slots, gfy_capture_policy policy)
{
    gfy_capture_options *options = GUARDED(gfy_capture_options, GFY_CAPTURE_OPTIONS_INIT);
    options->slots = slots;
    options->policy = policy;
    return options;
}

static const gfy_capture_counts *count(gfy_capture *capture)
{
    gfy_capture_counts *counts = GUARDED(gfy_capture_counts, GFY_CAPTURE_COUNTS_INIT);
    CHECK_OK(gfy_capture_count(capture, counts));
    CHECK(counts->size == sizeof *counts);
    CHECK(counts->produced == counts->delivered + counts->lost);
    CHECK(counts->lost == counts->overrun + counts->superseded + counts->missed);
    return counts;
}

static void check_pattern(gfy_engine *engine, const gfy_frame *frame, uint64_t sequence)
{
    uint64_t words[FRAME_BYTES / sizeof(uint64_t)] = {0};
    CHECK(frame->sequence == sequence && frame->bytes == FRAME_BYTES);
    CHECK(frame->status == GFY_FRAME_GOOD && frame->arrival_ns > 0);
    CHECK(memcmp(&frame->image, &grey, sizeof grey) == 0);
    CHECK_OK(gfy_copy(engine, words, frame->address, FRAME_BYTES, NULL));
    CHECK_OK(gfy_wait(engine, NULL));
    for (uint64_t n = 0; n < FRAME_BYTES / sizeof *words; n++)
        CHECK(words[n] == (((n + 1) * 0x9e3779b97f4a7c15) ^ ((sequence + 1) * 0xd1b54a32d192ed03)));
    CHECK(memcmp(frame->host, words, FRAME_BYTES) == 0);
}

/* Plays a recording of the pattern to its end, and records it again unless `again` is NULL. */
static void replay(gfy_engine *engine, const char *name, const char *again)
{
    char source[4096];
    gfy_capture *capture = NULL;
    gfy_recorder *recorder = NULL;
    const gfy_frame *frame = NULL;
    snprintf(source, sizeof source, "replay:%s", name);
    CHECK_OK(gfy_capture_open(engine, source, options_for(4, GFY_CAPTURE_EVERY), &capture));
    if (again)
        CHECK_OK(gfy_recorder_open(capture, again, GFY_RECORD_OVERWRITE, &recorder));
    for (uint64_t sequence = 0; sequence < FRAMES; sequence++) {
        CHECK_OK(gfy_capture_next(capture, &frame, TIMEOUT_MS, NULL));
        check_pattern(engine, frame, sequence);
        if (recorder)
            CHECK_OK(gfy_record(recorder, frame, NULL));
        CHECK_OK(gfy_capture_release(capture, frame, NULL));
    }
    CHECK(gfy_capture_next(capture, &frame, TIMEOUT_MS, NULL) == GFY_END);
    CHECK(count(capture)->delivered == FRAMES);
    CHECK_OK(gfy_recorder_close(recorder));
    CHECK_OK(gfy_capture_close(capture));
}

static void capture_to_host(gfy_engine *engine)
{
    gfy_capture *capture = NULL;
    const gfy_capture_info *info = NULL;
    const gfy_frame *frame = NULL;
    size_t taken = 0;
    intptr_t descriptor = -1;
    CHECK_OK(gfy_capture_open_host("pattern,width=32,height=8,fps=100",
                                   options_for(5, GFY_CAPTURE_EVERY), &capture));
    CHECK_OK(gfy_capture_describe(capture, &info));
    CHECK(info->route == GFY_CAPTURE_HOST && strcmp(info->route_name, "host") == 0);
    CHECK(*info->device && info->reason && info->slots == 5 && info->slot_bytes == FRAME_BYTES);
    CHECK(info->frames_per_second == 100 && memcmp(&info->image, &grey, sizeof grey) == 0);
    CHECK_OK(gfy_capture_descriptor(capture, &descriptor));
    CHECK(poll(&(struct pollfd){(int)descriptor, POLLIN, 0}, 1, TIMEOUT_MS) == 1);
    CHECK_OK(gfy_capture_next_batch(capture, &frame, 1, &taken, TIMEOUT_MS, NULL));
    CHECK(taken == 1);
    check_pattern(engine, frame, frame->sequence);
    CHECK_OK(gfy_capture_release(capture, frame, NULL));
    CHECK_OK(gfy_capture_cancel(capture));
    CHECK(gfy_capture_next(capture, &frame, TIMEOUT_MS, NULL) == GFY_ERROR_CANCELLED);
    CHECK_OK(gfy_capture_close(capture));
}

static void commit(gfy_capture *capture, uint64_t sequence)
{
    gfy_commit *commit = GUARDED(gfy_commit, GFY_COMMIT_INIT);
    gfy_fate fate = GFY_FATE_DELIVERED;
    CHECK_OK(gfy_feed_take(capture, &commit->buffer, &fate, TIMEOUT_MS));
    CHECK(fate == GFY_FATE_UNUSED);
    commit->offset = 64;
    commit->bytes = FRAME_BYTES;
    commit->sequence = sequence;
    commit->timestamp_ns = 1234;
    commit->clock = GFY_CLOCK_DEVICE;
    commit->status = GFY_FRAME_DAMAGED;
    commit->image = guard(&grey, sizeof grey);
    commit->tags[GFY_FRAME_TAGS - 1] = 9;
    memset((char *)commit->buffer + commit->offset, (int)sequence, FRAME_BYTES);
    CHECK_OK(gfy_feed_commit(capture, commit));
}

static void feed(gfy_engine *engine)
{
    gfy_capture *capture = NULL;
    const gfy_frame *frame = NULL;
    CHECK_OK(
        gfy_capture_open(engine, "fed,bytes=4096", options_for(4, GFY_CAPTURE_NEWEST), &capture));
    commit(capture, 5);
    commit(capture, 8);
    CHECK_OK(gfy_feed_end(capture, NULL));
    CHECK(count(capture)->waiting == 1);
    CHECK_OK(gfy_capture_next(capture, &frame, TIMEOUT_MS, NULL));
    CHECK(frame->sequence == 8 && frame->timestamp_ns == 1234 && frame->clock == GFY_CLOCK_DEVICE);
    CHECK(frame->status == GFY_FRAME_DAMAGED && frame->tags[GFY_FRAME_TAGS - 1] == 9);
    CHECK(*(const char *)frame->host == 8 && memcmp(&frame->image, &grey, sizeof grey) == 0);
    CHECK_OK(gfy_capture_release(capture, frame, NULL));
    const gfy_capture_counts *counts = count(capture);
    CHECK(counts->delivered == 1 && counts->damaged == 1 && counts->waiting == 0);
    CHECK(counts->superseded == 1 && counts->missed == 2 && counts->overrun == 0);
    CHECK_OK(gfy_capture_close(capture));
}

/* These need a card or a Vulkan device to succeed. */
static void be_refused(gfy_engine *engine)
{
    gfy_capture *capture = NULL;
    const gfy_frame *frame = NULL;
    const gfy_vulkan_place *place = NULL;
    gfy_capture_options *options = GUARDED(gfy_capture_options, GFY_CAPTURE_OPTIONS_INIT);
    options->require_direct = 1;
    CHECK(gfy_capture_open(engine, "pattern", options, &capture) == GFY_ERROR_UNSUPPORTED);
    gfy_status status = gfy_capture_open_vulkan(GUARDED(gfy_vulkan_device, GFY_VULKAN_DEVICE_INIT),
                                                "pattern", NULL, &capture);
    CHECK(status == GFY_ERROR_ARGUMENT || status == GFY_ERROR_UNSUPPORTED);
    CHECK_OK(gfy_capture_open_host("pattern,bytes=64,fps=0", NULL, &capture));
    CHECK(gfy_capture_send(capture, "", 1, NULL, 0, NULL) == GFY_ERROR_UNSUPPORTED);
    CHECK(gfy_capture_flush(capture, 0) == GFY_ERROR_UNSUPPORTED);
    CHECK_OK(gfy_capture_next(capture, &frame, TIMEOUT_MS, NULL));
    CHECK(gfy_vulkan_locate(capture, frame, &place) != GFY_OK);
    CHECK(gfy_vulkan_release(capture, frame, NULL, 0) != GFY_OK);
    CHECK_OK(gfy_capture_release(capture, frame, NULL));
    CHECK_OK(gfy_capture_close(capture));
}

void use_captures(gfy_engine *engine, const char *recording, const char *scratch)
{
    replay(engine, recording, scratch);
    replay(engine, scratch, NULL);
    capture_to_host(engine);
    feed(engine);
    be_refused(engine);
}
