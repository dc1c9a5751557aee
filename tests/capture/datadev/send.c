/* Sending to the card, on every route. */
#include "capture/datadev/rig.h"

#include "os/clock.h"
#include "os/thread.h"

#include <stdlib.h>

#define LONGEST_BYTES (300 * KIB)
#define SENDING ",bytes=300K,send=300K"

static struct model_frame expect_received(size_t bytes, uint64_t seed)
{
    struct model_frame frame;
    AWAIT(model_take_received(&frame));
    CHECK_EQUAL(frame.bytes, bytes);
    CHECK_PATTERN(frame.data, bytes, seed);
    free((void *)frame.data);
    return frame;
}

static gfy_status send(const struct buffer *buffer, size_t bytes, int timeout_ms)
{
    return gfy_capture_send(rig.capture, buffer->data, bytes, NULL, timeout_ms, rig.stream);
}

/* One buffer serves every frame, so a copy outside the stream's order would be found. */
static void send_random_frames(void)
{
    size_t sizes[100] = {1, LONGEST_BYTES, BUFFER_BYTES, BUFFER_BYTES + 1};
    size_t count = test_scale(COUNT_OF(sizes), 40, 14);
    struct buffer buffer = buffer_make(BUFFER_DEVICE, LONGEST_BYTES, 0);
    for (size_t i = 0; i < count; i++) {
        if (!sizes[i])
            sizes[i] = 1 + test_random_below(i % 8 ? 4 * KIB : LONGEST_BYTES);
        gpu_fill(buffer.data, sizes[i], i, rig.stream);
        CHECK_OK(send(&buffer, sizes[i], FOREVER));
    }
    CHECK_OK(gfy_capture_flush(rig.capture, FOREVER));
    CHECK_EQUAL(model_count().received, count);
    for (size_t i = 0; i < count; i++)
        CHECK_EQUAL(expect_received(sizes[i], i).first_user, 2);
    buffer_free(&buffer);
}

static void frames_leave_whole_and_in_stream_order(void)
{
    rig_on_each_route(SENDING, send_random_frames);
}

static void send_from_two_streams(void)
{
    struct buffer first = buffer_make(BUFFER_DEVICE, KIB, 0);
    struct buffer second = buffer_filled(BUFFER_PAGEABLE, KIB, 2);
    CUstream held = gpu_stream();
    struct gate gate = gate_close(held);
    gpu_fill(first.data, KIB, 1, held);
    CHECK_OK(gfy_capture_send(rig.capture, first.data, KIB, NULL, 0, held));
    CHECK_OK(send(&second, KIB, 0));
    CHECK_ERROR(gfy_capture_flush(rig.capture, 5), GFY_ERROR_TIMEOUT, "last 2 of");
    CHECK_EQUAL(model_count().received, 0);
    gate_open(gate);
    expect_received(KIB, 1);
    expect_received(KIB, 2);
    CU(cuStreamDestroy, held);
    buffer_free(&first);
    buffer_free(&second);
}

static void a_send_does_not_wait_for_its_stream_or_overtake(void)
{
    rig_on_each_route(SENDING, send_from_two_streams);
}

#define SENDERS 3
#define FRAMES_EACH 12

/* A frame's length tells who sent it, and its turn. */
static void send_own_frames(void *argument)
{
    size_t sender = *(const size_t *)argument;
    gpu_use(0);
    CUstream stream = gpu_stream();
    struct buffer buffer = buffer_make(BUFFER_DEVICE, KIB, 0);
    for (size_t turn = 0; turn < FRAMES_EACH; turn++) {
        size_t bytes = 100 + turn * SENDERS + sender;
        gpu_fill(buffer.data, bytes, bytes, stream);
        CHECK_OK(gfy_capture_send(rig.capture, buffer.data, bytes, NULL, FOREVER, stream));
    }
    CHECK_OK(gfy_capture_flush(rig.capture, FOREVER));
    CU(cuStreamDestroy, stream);
    buffer_free(&buffer);
}

static void send_from_several_threads(void)
{
    size_t senders[SENDERS] = {0, 1, 2};
    size_t turns[SENDERS] = {0};
    os_thread *threads[SENDERS];
    for (size_t i = 0; i < SENDERS; i++)
        threads[i] = os_thread_start("sender", send_own_frames, &senders[i]);
    for (size_t left = (size_t)SENDERS * FRAMES_EACH; left; left--) {
        struct model_frame frame;
        rig_pass(KIB, left);
        AWAIT(model_take_received(&frame));
        CHECK_EQUAL((frame.bytes - 100) / SENDERS, turns[(frame.bytes - 100) % SENDERS]++);
        CHECK_PATTERN(frame.data, frame.bytes, frame.bytes);
        free((void *)frame.data);
    }
    for (size_t i = 0; i < SENDERS; i++)
        os_thread_join(threads[i]);
}

static void several_threads_send_while_another_receives(void)
{
    rig_on_each_route(SENDING, send_from_several_threads);
}

/* Returns how many frames it took to fill the library's slots and the driver's four buffers. */
static size_t congest(const struct buffer *buffer)
{
    size_t room = rig.info->route == GFY_CAPTURE_DIRECT ? RIG_SLOTS : RIG_SLOTS + 4;
    model_set_deaf(true);
    for (size_t i = 0; i < room; i++)
        CHECK_OK(send(buffer, KIB, FOREVER));
    return room;
}

static void send_to_a_deaf_card(void)
{
    struct buffer buffer = buffer_filled(BUFFER_DEVICE, KIB, 1);
    size_t count = congest(&buffer);
    CHECK_ERROR(send(&buffer, KIB, 5), GFY_ERROR_TIMEOUT, "not queued");
    gpu_synchronize();
    model_set_deaf(false);
    CHECK_OK(gfy_capture_flush(rig.capture, FOREVER));
    CHECK_EQUAL(model_count().received, count);
    congest(&buffer);
    os_thread *thread = rig_cancel_soon();
    CHECK_STATUS(send(&buffer, KIB, FOREVER), GFY_ERROR_CANCELLED);
    os_thread_join(thread);
    rig_close();
    buffer_free(&buffer);
}

static void a_card_that_takes_nothing_times_out_or_is_cancelled(void)
{
    rig_on_each_route(SENDING, send_to_a_deaf_card);
}

static void listen_soon(void *unused)
{
    (void)unused;
    os_clock_sleep_ns(50 * OS_MILLISECOND);
    model_set_deaf(false);
}

/* The card would join its first pieces to the next program's frame. */
static void a_cancelled_capture_finishes_the_frame_that_it_began(void)
{
    rig_plug((struct model_plan){.no_core = true, .buffer_bytes = 64 * KIB});
    rig_open(SENDING);
    struct buffer buffer = buffer_filled(BUFFER_DEVICE, LONGEST_BYTES, 1);
    model_set_deaf(true);
    CHECK_OK(send(&buffer, LONGEST_BYTES, FOREVER));
    AWAIT(model_count().pieces);
    CHECK_OK(gfy_capture_cancel(rig.capture));
    os_thread *thread = os_thread_start("listener", listen_soon, NULL);
    rig_close();
    os_thread_join(thread);
    CHECK_EQUAL(model_count().received, 1);
    expect_received(LONGEST_BYTES, 1);
    buffer_free(&buffer);
    rig_unplug();
}

static void close_at_once(void)
{
    struct buffer buffer = buffer_filled(BUFFER_DEVICE, LONGEST_BYTES, 1);
    gpu_delay(2 * OS_MILLISECOND, rig.stream);
    for (size_t i = 0; i < RIG_SLOTS; i++)
        CHECK_OK(send(&buffer, LONGEST_BYTES, 0));
    rig_close();
    CHECK_EQUAL(model_count().received, RIG_SLOTS);
    buffer_free(&buffer);
}

static void closing_sends_what_is_queued_or_says_that_it_could_not(void)
{
    rig_on_each_route(SENDING, close_at_once);
    rig_plug((struct model_plan){0});
    rig_open(SENDING);
    struct buffer buffer = buffer_filled(BUFFER_DEVICE, KIB, 1);
    congest(&buffer);
    CHECK_ERROR(gfy_capture_close(rig.capture), GFY_ERROR_TIMEOUT, "has not taken the last 4");
    rig.capture = NULL;
    rig_unplug();
    buffer_free(&buffer);
}

static void send_to_a_lost_card(void)
{
    struct buffer buffer = buffer_filled(BUFFER_DEVICE, KIB, 1);
    model_unplug();
    CHECK_OK(send(&buffer, KIB, FOREVER));
    CHECK_ERROR(gfy_capture_flush(rig.capture, FOREVER), GFY_ERROR_IO, MODEL_PATH);
    CHECK_ERROR(gfy_capture_close(rig.capture), GFY_ERROR_IO, MODEL_PATH);
    rig.capture = NULL;
    buffer_free(&buffer);
}

static void a_send_that_fails_later_is_reported(void)
{
    rig_on_each_route(SENDING, send_to_a_lost_card);
}

static void a_frame_can_be_sent_back_from_its_slot(void)
{
    for (int host = 0; host < 2; host++) {
        rig_plug((struct model_plan){.no_core = host, .loops_back = true});
        rig_open(SENDING);
        rig_offer((struct model_frame){.bytes = 150 * KIB, .seed = 5});
        for (size_t i = 0; i < 2 * RIG_SLOTS + 1; i++) {
            const gfy_frame *frame = rig_next();
            CHECK_OK(gfy_capture_send(rig.capture, frame->address, frame->bytes, NULL, FOREVER,
                                      rig.stream));
            rig_release(frame);
        }
        rig_consume(150 * KIB, 5);
        rig_unplug();
    }
}

static void send_with_tags(void)
{
    struct buffer buffer = buffer_filled(BUFFER_DEVICE, LONGEST_BYTES, 1);
    const uint32_t bad[][GFY_FRAME_TAGS] = {{4096}, {0, 256}, {0, 2, 256}};
    const uint32_t tags[GFY_FRAME_TAGS] = {257, 3, 9};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        CHECK_ERROR(gfy_capture_send(rig.capture, buffer.data, 1, bad[i], 0, rig.stream),
                    GFY_ERROR_ARGUMENT, "tags");
    CHECK_ERROR(send(&buffer, 0, 0), GFY_ERROR_ARGUMENT, "1 to 307200");
    CHECK_ERROR(send(&buffer, LONGEST_BYTES + 1, 0), GFY_ERROR_ARGUMENT, "1 to 307200");
    CHECK_ERROR(send(&(struct buffer){0}, 1, 0), GFY_ERROR_ARGUMENT, "NULL");
    gfy_status status =
        gfy_capture_send(rig.capture, buffer.data, LONGEST_BYTES, tags, 0, rig.stream);
    if (rig.info->route == GFY_CAPTURE_DIRECT) {
        CHECK_ERROR(status, GFY_ERROR_UNSUPPORTED, "route=host");
    } else {
        struct model_frame frame = expect_received(LONGEST_BYTES, 1);
        CHECK(frame.destination == 257 && frame.first_user == 3 && frame.last_user == 9);
    }
    buffer_free(&buffer);
}

static void tags_and_sizes_are_checked(void)
{
    rig_on_each_route(SENDING, send_with_tags);
}

static void only_a_capture_opened_for_it_sends(void)
{
    rig_plug((struct model_plan){0});
    rig_open(",bytes=1K");
    CHECK_ERROR(gfy_capture_send(rig.capture, "x", 1, NULL, 0, NULL), GFY_ERROR_ARGUMENT, "send=");
    rig_close();
    CHECK_OK(gfy_capture_open_host("fed,bytes=1K", NULL, &rig.capture));
    CHECK_ERROR(gfy_capture_flush(rig.capture, 0), GFY_ERROR_UNSUPPORTED, "cannot send");
    CHECK_ERROR(gfy_capture_flush(NULL, 0), GFY_ERROR_ARGUMENT, "NULL");
    rig_unplug();
}

const struct test_case send_cases[] = {
    TEST(frames_leave_whole_and_in_stream_order),
    TEST(a_send_does_not_wait_for_its_stream_or_overtake),
    TEST(several_threads_send_while_another_receives),
    TEST(a_card_that_takes_nothing_times_out_or_is_cancelled),
    TEST_WITH(a_cancelled_capture_finishes_the_frame_that_it_began, .once = true),
    TEST_WITH(closing_sends_what_is_queued_or_says_that_it_could_not, .once = true),
    TEST_WITH(a_send_that_fails_later_is_reported, .once = true),
    TEST(a_frame_can_be_sent_back_from_its_slot),
    TEST_WITH(tags_and_sizes_are_checked, .once = true),
    TEST_WITH(only_a_capture_opened_for_it_sends, .once = true),
    TEST_END,
};
