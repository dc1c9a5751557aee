/* The chore that serves frames to receivers on the GPU, in a network namespace of its thread's. */
#include "stress/chores.h"

#include "capture/posix/network.h"
#include "os/thread.h"

#include <stdio.h>

#define RECEIVERS 2
/* More than the slots, so that each is reused while the GPU may still be behind. */
#define FRAMES 12
#define SLOTS 3

struct serving {
    gfy_capture *source;
    gfy_server *server;
    gfy_server_counts counts;
};

struct receiver {
    struct rig rig;
    CUcontext context;
    gfy_capture *capture;
    struct buffer found;
    size_t limit; /* It leaves after so many frames. */
    uint64_t numbers[FRAMES];
    size_t frames;
    os_thread *thread;
};

static void serve_all(struct serving *serving)
{
    for (size_t i = 0; i < FRAMES; i++) {
        const gfy_frame *frame = NULL;
        CHECK_OK(gfy_capture_next(serving->source, &frame, -1, NULL));
        CHECK_OK(gfy_serve(serving->server, frame, NULL));
        CHECK_OK(gfy_capture_release(serving->source, frame, NULL));
    }
    CHECK_OK(gfy_server_flush(serving->server, -1));
    CHECK_OK(gfy_server_close(serving->server, &serving->counts));
    CHECK_OK(gfy_capture_close(serving->source));
}

/* Does not wait for the GPU until the frames have ended. */
static void receive(void *argument)
{
    struct receiver *receiver = argument;
    struct rig rig = receiver->rig;
    size_t bytes = receiver->found.bytes / FRAMES;
    const gfy_frame *frame = NULL;
    gfy_status status = GFY_END;
    CU(cuCtxSetCurrent, receiver->context);
    while (receiver->frames < receiver->limit &&
           (status = gfy_capture_next(receiver->capture, &frame, -1, rig.stream)) == GFY_OK) {
        CHECK(frame->status == GFY_FRAME_GOOD && frame->bytes == bytes);
        CHECK_OK(gfy_copy(rig.engine, receiver->found.data + receiver->frames * bytes,
                          frame->address, bytes, rig.stream));
        receiver->numbers[receiver->frames++] = frame->sequence;
        CHECK_OK(gfy_capture_release(receiver->capture, frame, rig.stream));
    }
    CHECK(status == GFY_OK || status == GFY_END);
    rig_wait(rig);
    for (size_t i = 0; i < receiver->frames; i++)
        CHECK_PATTERN(receiver->found.data + i * bytes, bytes, receiver->numbers[i]);
    CHECK_OK(gfy_capture_close(receiver->capture));
}

static bool open_server(struct serving *serving, size_t bytes, gfy_share share)
{
    char source[64];
    gfy_capture_options capture_options = {.size = sizeof capture_options, .slots = SLOTS};
    gfy_server_options options = {sizeof options, share, .silence_ms = 100000};
    snprintf(source, sizeof source, "pattern,bytes=%zu,fps=0", bytes);
    CHECK_OK(gfy_capture_open_host(source, &capture_options, &serving->source));
    gfy_status status = gfy_server_open(serving->source, ":0", &options, &serving->server);
    if (status != GFY_ERROR_UNSUPPORTED) {
        CHECK_OK(status);
        return true;
    }
    chore_leave_out("the plug-in for UCX did not load");
    CHECK_OK(gfy_capture_close(serving->source));
    return false;
}

/* Where every receiver gets every frame, the second leaves on the way. */
static void check_numbers(const struct receiver *receivers, gfy_share share)
{
    unsigned arrivals[FRAMES] = {0};
    for (const struct receiver *receiver = receivers; receiver < receivers + RECEIVERS; receiver++)
        for (size_t i = 0; i < receiver->frames; i++) {
            CHECK(share == GFY_SHARE_ONE ? receiver->numbers[i] < FRAMES
                                         : receiver->numbers[i] == i);
            arrivals[receiver->numbers[i]]++;
        }
    for (size_t i = 0; i < FRAMES; i++)
        CHECK_EQUAL(arrivals[i], share == GFY_SHARE_ONE ? 1 : 1 + (i < receivers[1].limit));
}

void serve_frames(struct rig rig, const CUcontext contexts[2])
{
    static _Thread_local bool has_network;
    if (!has_network && !(has_network = thread_leaves_the_network())) {
        chore_leave_out("this thread may not make a network namespace");
        return;
    }
    size_t bytes = 1 + random_size(test_scale(4 * MIB, 200 * KIB, 64 * KIB));
    gfy_share share = test_random_below(2) ? GFY_SHARE_ONE : GFY_SHARE_ALL;
    struct serving serving = {.counts = GFY_SERVER_COUNTS_INIT};
    if (!open_server(&serving, bytes, share))
        return;
    char source[96];
    const char *address = NULL;
    gfy_capture_options options = {.size = sizeof options, .slots = SLOTS};
    struct receiver receivers[RECEIVERS];
    CHECK_OK(gfy_server_address(serving.server, &address));
    snprintf(source, sizeof source, "ucx:%s", address);
    for (size_t i = 0; i < RECEIVERS; i++) {
        bool leaves = i && share == GFY_SHARE_ALL;
        receivers[i] = (struct receiver){.rig = i ? rig_with(rig.engine) : rig,
                                         .context = contexts[0],
                                         .found = buffer_make(BUFFER_PAGEABLE, FRAMES * bytes, 0),
                                         .limit = leaves ? test_random_below(FRAMES) : FRAMES};
        CHECK_OK(gfy_capture_open(rig.engine, source, &options, &receivers[i].capture));
        CHECK((receivers[i].thread = os_thread_start("receiver", receive, &receivers[i])));
    }
    serve_all(&serving);
    for (size_t i = 0; i < RECEIVERS; i++) {
        os_thread_join(receivers[i].thread);
        buffer_free(&receivers[i].found);
        if (i)
            CU(cuStreamDestroy, receivers[i].rig.stream);
    }
    CHECK(serving.counts.sent == FRAMES && !serving.counts.failed);
    check_numbers(receivers, share);
}
