/* Who gets which frame, who waits for whom, and how both ends count. */
#include "serve/rig.h"

#include "capture/serve/server.h"

static uint64_t waiting_in(gfy_capture *receiver)
{
    return fixture_count(receiver).waiting;
}

/* A receiver that has released a frame tells the server a moment later. */
static uint64_t free_slots_known_to(const struct rig *rig)
{
    uint64_t slots = 0;
    os_mutex_lock(&rig->server->lock);
    for (const struct sender *sender = rig->server->senders; sender; sender = sender->next)
        slots += sender->joined ? sender->credit - sender->assigned : 0;
    os_mutex_unlock(&rig->server->lock);
    return slots;
}

static void a_source_with_no_rate_waits_for_the_slowest_receiver(void)
{
    gfy_capture *pattern;
    rig_leave_the_network();
    CHECK_OK(gfy_capture_open_host("pattern,bytes=300001,fps=0,frames=40", NULL, &pattern));
    struct rig rig = rig_serve(pattern, (gfy_server_options){0});
    gfy_capture *slow = rig_receiver(&rig, 2);
    gfy_capture *quick = rig_receiver(&rig, 40);
    for (size_t i = 0; i < 10; i++)
        rig_pass_on(&rig);
    AWAIT(rig_count(&rig).sent == 2);
    CHECK_STATUS(fixture_try_next(pattern, 20), GFY_ERROR_TIMEOUT);
    CHECK_ERROR(gfy_server_flush(rig.server, 1), GFY_ERROR_TIMEOUT, ": 8");
    CHECK_EQUAL(waiting_in(quick), 2);
    for (uint64_t id = 0; id < 40; id++) {
        CHECK_EQUAL(rig_take(slow), id);
        if (id < 30)
            rig_pass_on(&rig);
    }
    gfy_server_counts counts = rig_close(&rig);
    CHECK(counts.sent == 40 && counts.deliveries == 80 && counts.skipped + counts.failed == 0);
    for (uint64_t id = 0; id < 40; id++)
        CHECK_EQUAL(rig_take(quick), id);
    CHECK_EQUAL(fixture_count(slow).lost + fixture_count(quick).lost, 0);
    rig_end(slow);
    rig_end(quick);
}

static void with_a_camera_a_slow_receiver_loses_only_its_own_frames(void)
{
    struct rig rig = rig_open(LARGE, (gfy_server_options){.pace = GFY_PACE_DROP});
    rig_send(&rig, 0);
    CHECK_EQUAL(rig_count(&rig).lost, 1);
    gfy_capture *slow = rig_receiver(&rig, 3);
    gfy_capture *quick = rig_receiver(&rig, 30);
    for (uint64_t id = 1; id <= 30; id++)
        rig_send(&rig, id);
    gfy_server_counts counts = rig_close(&rig);
    CHECK(counts.sent == 30 && counts.deliveries == 33 && counts.skipped == 27);
    for (uint64_t id = 1; id <= 30; id++)
        CHECK(rig_take(quick) == id && (id > 3 || rig_take(slow) == id));
    CHECK_STATUS(fixture_try_next(slow, FOREVER), GFY_END);
    gfy_capture_counts lost = fixture_count(slow);
    CHECK(lost.overrun == 27 && lost.missed == 0 && lost.produced == 30);
    rig_end(slow);
    rig_end(quick);
}

static void losses_are_told_though_no_frame_follows(void)
{
    struct rig rig =
        rig_open(SMALL, (gfy_server_options){.pace = GFY_PACE_DROP, .silence_ms = 2500});
    gfy_capture *receiver = rig_receiver(&rig, 2);
    for (uint64_t id = 0; id < 5; id++)
        rig_send(&rig, id);
    AWAIT(fixture_count(receiver).overrun == 3);
    CHECK_OK(gfy_capture_close(receiver));
    rig_close(&rig);
}

static void shared_frames_go_to_whoever_has_a_free_slot(void)
{
    struct rig rig =
        rig_open(LARGE, (gfy_server_options){.share = GFY_SHARE_ONE, .pace = GFY_PACE_DROP});
    gfy_capture *receivers[] = {rig_receiver(&rig, 2), rig_receiver(&rig, 2),
                                rig_receiver(&rig, 4)};
    for (uint64_t id = 0; id < 3; id++)
        rig_send(&rig, id);
    CHECK_OK(gfy_server_flush(rig.server, FOREVER));
    for (size_t i = 0; i < 3; i++)
        CHECK_EQUAL(waiting_in(receivers[i]), 1);
    for (uint64_t id = 3; id < 10; id++)
        rig_send(&rig, id);
    CHECK_OK(gfy_server_flush(rig.server, FOREVER));
    unsigned seen = 1U << rig_take(receivers[1]);
    AWAIT(free_slots_known_to(&rig) == 1);
    rig_send(&rig, 10);
    gfy_server_counts counts = rig_close(&rig);
    CHECK(counts.sent == 9 && counts.lost == 2 && counts.deliveries == 9);
    for (size_t i = 0; i < 3; i++) {
        while (waiting_in(receivers[i]))
            seen += 1U << rig_take(receivers[i]);
        CHECK_EQUAL(fixture_count(receivers[i]).lost, 0);
        rig_end(receivers[i]);
    }
    CHECK_EQUAL(seen, 0xff | 1U << 10);
}

/* Each leaves at once, with frames on their way to it. Those go to the next. */
static void receivers_come_and_go_and_each_frame_arrives_once(void)
{
    enum {
        FRAMES = 48
    };
    struct rig rig = rig_open(LARGE, (gfy_server_options){.share = GFY_SHARE_ONE});
    bool seen[FRAMES] = {0};
    for (uint64_t id = 0, taken = 0; taken < FRAMES;) {
        while (id < FRAMES && rig_count(&rig).waiting < 8)
            rig_send(&rig, id++);
        gfy_capture *receiver = rig_receiver(&rig, 8);
        AWAIT(waiting_in(receiver));
        CHECK_OK(gfy_capture_cancel(receiver));
        AWAIT(rig_count(&rig).receivers == 0);
        for (struct frame_slot *slot = receiver->ring.ready.first; slot;
             slot = slot->next, taken++) {
            CHECK(!seen[slot->frame->sequence]);
            CHECK_PATTERN(slot->host, LARGE, slot->frame->sequence);
            seen[slot->frame->sequence] = true;
        }
        CHECK_OK(gfy_capture_close(receiver));
    }
    gfy_server_counts counts = rig_close(&rig);
    CHECK(counts.deliveries == FRAMES && counts.lost + counts.skipped + counts.failed == 0);
}

static void closing_gives_up_on_frames_that_nobody_takes(void)
{
    struct rig rig = rig_open(SMALL, (gfy_server_options){0});
    gfy_server_counts counts = GFY_SERVER_COUNTS_INIT;
    CHECK_ERROR(gfy_server_await(rig.server, 1, 0), GFY_ERROR_TIMEOUT, "0 of 1 receivers");
    rig_send(&rig, 0);
    CHECK_ERROR(gfy_server_close(rig.server, &counts), GFY_ERROR_IO,
                "still waited for a receiver: 1");
    CHECK_EQUAL(counts.lost, 1);

    rig = rig_serve(rig.feed, (gfy_server_options){.silence_ms = 1500});
    gfy_capture *receiver = rig_receiver(&rig, 2);
    CHECK_OK(gfy_server_await(rig.server, 1, 0));
    for (uint64_t id = 1; id < 6; id++)
        rig_send(&rig, id);
    CHECK_ERROR(gfy_server_close(rig.server, NULL), GFY_ERROR_IO, "still waited for a receiver: 3");
    CHECK_EQUAL(rig_take(receiver), 1);
    CHECK_EQUAL(rig_take(receiver), 2);
    CHECK_ERROR(fixture_try_next(receiver, FOREVER), GFY_ERROR_IO, "frames still to send");
    CHECK_OK(gfy_capture_close(receiver));
    CHECK_OK(gfy_capture_close(rig.feed));
}

const struct test_case pace_cases[] = {
    TEST(a_source_with_no_rate_waits_for_the_slowest_receiver),
    TEST(with_a_camera_a_slow_receiver_loses_only_its_own_frames),
    TEST(losses_are_told_though_no_frame_follows),
    TEST(shared_frames_go_to_whoever_has_a_free_slot),
    TEST(receivers_come_and_go_and_each_frame_arrives_once),
    TEST(closing_gives_up_on_frames_that_nobody_takes),
    TEST_END,
};
