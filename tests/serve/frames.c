/* What reaches a receiver: every byte, all that is said about a frame, and the end. */
#include "serve/rig.h"

#include "capture/serve/protocol.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static void frames_of_every_length_arrive_whole(const char *transport)
{
    static const size_t lengths[] = {
        0, 1, 63, 8200, PROTOCOL_MAX_EAGER_BYTES, PROTOCOL_MAX_EAGER_BYTES + 1, MIB, 5, MIB + 7};
    struct rig rig = rig_open(MIB + 7, (gfy_server_options){0});
    gfy_capture *receiver = rig_receiver(&rig, 3);
    CHECK_CONTAINS(fixture_describe(receiver)->device, transport);
    /* Three at a time, so that a short frame could overtake a long one. */
    for (uint64_t id = 0; id < 4 * COUNT_OF(lengths); id++) {
        gfy_commit commit =
            fixture_fill(fixture_take(rig.feed), lengths[id % COUNT_OF(lengths)], id);
        CHECK_OK(gfy_feed_commit(rig.feed, &commit));
        rig_pass_on(&rig);
        for (uint64_t taken = id - 2; id % 3 == 2 && taken <= id; taken++) {
            const gfy_frame *frame = fixture_next(receiver);
            CHECK_EQUAL(frame->sequence, taken);
            CHECK_EQUAL(frame->bytes, lengths[taken % COUNT_OF(lengths)]);
            CHECK_PATTERN(frame->address, frame->bytes, taken);
            fixture_release(receiver, frame);
        }
    }
    CHECK_EQUAL(rig_close(&rig).sent, 4 * COUNT_OF(lengths));
    rig_end(receiver);
}

static void frames_arrive_over_shared_memory(void)
{
    frames_of_every_length_arrive_whole("(UCX: posix");
}

static _Atomic size_t longest_write;

/* Stands in for the C library's, with which UCX writes into another process. */
GFY_VISIBLE ssize_t process_vm_writev(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,
                                      const struct iovec *rvec, unsigned long riovcnt,
                                      unsigned long flags)
{
    longest_write = size_max(longest_write, lvec->iov_len);
    return syscall(SYS_process_vm_writev, pid, lvec, liovcnt, rvec, riovcnt, flags);
}

/* A server that was stopped would write there long after the receiver had freed its slots. */
static void a_server_never_writes_into_a_receivers_memory(void)
{
    frames_of_every_length_arrive_whole("(UCX: ");
    CHECK_AT_MOST(longest_write, PROTOCOL_MAX_EAGER_BYTES);
}

static void frames_arrive_over_tcp(void)
{
    frames_of_every_length_arrive_whole("(UCX: tcp)");
}

static void a_frame_keeps_all_that_its_source_said(void)
{
    gfy_capture *feed;
    rig_leave_the_network();
    CHECK_OK(gfy_capture_open_host("fed,bytes=9000,width=64,height=48,format=NV12,ids=any", NULL,
                                   &feed));
    struct rig rig = rig_serve(feed, (gfy_server_options){0});
    gfy_capture *receiver = rig_receiver(&rig, 0);
    const gfy_capture_info *info = fixture_describe(receiver);
    CHECK_BYTES(&info->image, &fixture_describe(feed)->image, sizeof info->image);
    CHECK_EQUAL(info->slot_bytes, 9000);
    CHECK_CONTAINS(info->device, "the application's feed, served at 127.0.0.1:");
    for (unsigned clock = GFY_CLOCK_MONOTONIC; clock <= GFY_CLOCK_DEVICE; clock++) {
        gfy_image image = {GFY_FOURCC('Y', '1', '6', ' '), 10, 20 + clock, 1, {{8, 32, 800}}};
        char *buffer = fixture_take(feed);
        gfy_commit commit = {sizeof commit,
                             buffer,
                             64,
                             900,
                             UINT64_MAX - clock,
                             77,
                             (gfy_clock)clock,
                             (gfy_frame_status)clock,
                             &image,
                             {1, clock, UINT32_MAX, 4}};
        pattern_fill(buffer + 64, 900, clock);
        CHECK_OK(gfy_feed_commit(feed, &commit));
        rig_pass_on(&rig);
        const gfy_frame *frame = fixture_next(receiver);
        CHECK(frame->sequence == commit.sequence && frame->timestamp_ns == 77);
        CHECK(frame->clock == commit.clock && frame->status == commit.status &&
              frame->bytes == 900);
        CHECK_BYTES(&frame->image, &image, sizeof image);
        CHECK_BYTES(frame->tags, commit.tags, sizeof commit.tags);
        CHECK_PATTERN(frame->address, 900, clock);
        fixture_release(receiver, frame);
    }
    CHECK(fixture_count(receiver).missed == GFY_COUNT_UNKNOWN);
    rig_close(&rig);
    rig_end(receiver);
}

static void the_sources_failure_follows_its_last_frame(void)
{
    struct rig rig = rig_open(LARGE, (gfy_server_options){0});
    gfy_capture *receiver = rig_receiver(&rig, 0);
    rig_send(&rig, 0);
    CHECK_OK(gfy_feed_end(rig.feed, "the \033[2Jlid is open"));
    rig_close(&rig);
    CHECK_EQUAL(rig_take(receiver), 0);
    CHECK_ERROR(fixture_try_next(receiver, FOREVER), GFY_ERROR_IO, "the ?[2Jlid is open");
    CHECK_OK(gfy_capture_close(receiver));
}

static void the_sources_losses_count_from_when_a_receiver_joins(void)
{
    struct rig rig = rig_open(SMALL, (gfy_server_options){0});
    gfy_capture *early = rig_receiver(&rig, 0);
    rig_send(&rig, 0);
    rig_send(&rig, 5);
    CHECK_OK(gfy_server_flush(rig.server, FOREVER));
    gfy_capture *late = rig_receiver(&rig, 0);
    rig_send(&rig, 8);
    CHECK_EQUAL(rig_close(&rig).deliveries, 4);
    CHECK_EQUAL(rig_take(early), 0);
    CHECK_EQUAL(rig_take(early), 5);
    CHECK_EQUAL(rig_take(early), 8);
    CHECK_EQUAL(rig_take(late), 8);
    CHECK_EQUAL(fixture_count(early).missed, 6);
    CHECK_EQUAL(fixture_count(late).missed, 2);
    rig_end(early);
    rig_end(late);
}

/* Under AddressSanitizer, a send that outlived its loan would read freed memory. */
static void the_applications_own_buffers_come_back_once_sent(void)
{
    gfy_capture *feed;
    rig_leave_the_network();
    CHECK_OK(gfy_capture_open_host("fed,bytes=300001,memory=own", NULL, &feed));
    struct rig rig = rig_serve(feed, (gfy_server_options){0});
    gfy_commit commit = fixture_fill(malloc(LARGE), LARGE, 3);
    CHECK_OK(gfy_feed_commit(feed, &commit));
    rig_pass_on(&rig);
    CHECK_STATUS(gfy_feed_take(feed, &(void *){NULL}, NULL, 10), GFY_ERROR_TIMEOUT);
    gfy_capture *receiver = rig_receiver(&rig, 0);
    free(fixture_take(feed));
    CHECK_EQUAL(rig_take(receiver), 3);
    rig_close(&rig);
    rig_end(receiver);
}

static void two_servers_and_a_relay_share_one_frame(void)
{
    struct rig first = rig_open(LARGE, (gfy_server_options){0});
    struct rig second = rig_serve(first.feed, (gfy_server_options){.share = GFY_SHARE_ONE});
    struct rig relay = rig_serve(rig_receiver(&first, 2), (gfy_server_options){0});
    for (uint64_t id = 0; id < 2; id++) {
        fixture_feed(first.feed, id);
        const gfy_frame *frame = fixture_next(first.feed);
        CHECK_OK(gfy_serve(first.server, frame, NULL));
        CHECK_OK(gfy_serve(second.server, frame, NULL));
        CHECK_ERROR(gfy_serve(first.server, frame, NULL), GFY_ERROR_ARGUMENT, "served already");
        fixture_release(first.feed, frame);
        CHECK_ERROR(gfy_serve(first.server, frame, NULL), GFY_ERROR_ARGUMENT, "released already");
        rig_pass_on(&relay);
    }
    /* The relay waits for its receiver, as its own server does. */
    gfy_capture *receivers[] = {rig_receiver(&second, 0), rig_receiver(&relay, 0)};
    CHECK_ERROR(gfy_capture_close(first.feed), GFY_ERROR_BUSY, "it has a server");
    CHECK_OK(gfy_server_close(second.server, NULL));
    rig_close(&first);
    rig_close(&relay);
    for (size_t i = 0; i < COUNT_OF(receivers); i++) {
        CHECK_EQUAL(rig_take(receivers[i]), 0);
        CHECK_EQUAL(rig_take(receivers[i]), 1);
        rig_end(receivers[i]);
    }
}

const struct test_case frame_cases[] = {
    TEST_WITH(frames_arrive_over_shared_memory, .environment = "UCX_TLS=posix,cma"),
    TEST_WITH(a_server_never_writes_into_a_receivers_memory,
              .environment = "UCX_RNDV_SCHEME=put_zcopy"),
    TEST_WITH(frames_arrive_over_tcp, .environment = "UCX_TLS=tcp"),
    TEST(a_frame_keeps_all_that_its_source_said),
    TEST(the_sources_failure_follows_its_last_frame),
    TEST(the_sources_losses_count_from_when_a_receiver_joins),
    TEST(the_applications_own_buffers_come_back_once_sent),
    TEST(two_servers_and_a_relay_share_one_frame),
    TEST_END,
};
