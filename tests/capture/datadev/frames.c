/* What holds for a card's frames on every route. */
#include "capture/datadev/rig.h"

#define LONGEST_BYTES (300 * KIB)
#define LONGEST ",bytes=300K"

static void stream_random_frames(void)
{
    size_t sizes[400] = {1, LONGEST_BYTES, BUFFER_BYTES, BUFFER_BYTES + 1, 2 * BUFFER_BYTES};
    size_t count = test_scale(COUNT_OF(sizes), 100, 30);
    for (uint32_t i = 0; i < count; i++) {
        if (!sizes[i])
            sizes[i] = 1 + test_random_below(i % 8 ? 4 * KIB : LONGEST_BYTES);
        rig_offer((struct model_frame){
            .bytes = sizes[i], .seed = i, .first_user = i % 251, .last_user = i % 241});
    }
    for (uint32_t i = 0; i < count;) {
        const gfy_frame *frames[RIG_SLOTS];
        size_t taken;
        CHECK_OK(gfy_capture_next_batch(rig.capture, frames, 1 + test_random_below(RIG_SLOTS),
                                        &taken, FOREVER, rig.stream));
        for (size_t j = 0; j < taken; j++, i++) {
            uint32_t tags[] = {0, i % 251, i % 241, 0};
            CHECK_EQUAL(frames[j]->sequence, i);
            CHECK_EQUAL(frames[j]->status, GFY_FRAME_GOOD);
            CHECK_EQUAL(frames[j]->bytes, sizes[i]);
            CHECK_BYTES(frames[j]->tags, tags, sizeof tags);
            gpu_check(frames[j]->address, sizes[i], i, rig.stream);
        }
        while (taken)
            rig_release(frames[--taken]);
    }
    CU(cuStreamSynchronize, rig.stream);
    CHECK_EQUAL(gpu_mismatches(), 0);
    CHECK_STATUS(rig_try_next(0), GFY_ERROR_TIMEOUT);
    CHECK_EQUAL(model_count().dropped, 0);
}

static void frames_arrive_whole_in_order_and_tagged(void)
{
    rig_on_each_route(LONGEST, stream_random_frames);
}

static void hold_slots_behind_a_gate(void)
{
    const gfy_frame *frames[RIG_SLOTS];
    for (size_t i = 0; i < RIG_SLOTS; i++) {
        rig_offer((struct model_frame){.bytes = KIB, .seed = i});
        frames[i] = rig_next();
    }
    CU(cuStreamSynchronize, rig.stream);
    struct gate gate = gate_close(rig.stream);
    for (size_t i = 0; i < RIG_SLOTS; i++) {
        gpu_check(frames[i]->address, KIB, i, rig.stream);
        rig_release(frames[i]);
        rig_offer((struct model_frame){.bytes = KIB, .seed = RIG_SLOTS + i});
    }
    CHECK_STATUS(rig_try_next(10), GFY_ERROR_TIMEOUT);
    gate_open(gate);
    for (size_t i = 0; i < RIG_SLOTS; i++)
        rig_consume(KIB, RIG_SLOTS + i);
}

static void a_slot_is_not_refilled_while_the_gpu_reads_it(void)
{
    rig_on_each_route(LONGEST, hold_slots_behind_a_gate);
}

static void expect_damage(struct model_frame sent, gfy_frame_status status, size_t bytes,
                          uint32_t errors)
{
    sent.seed = 9;
    rig_offer(sent);
    rig_offer((struct model_frame){.bytes = 100, .seed = 1});
    const gfy_frame *frame = rig_next();
    CHECK_EQUAL(frame->status, status);
    CHECK_EQUAL(frame->tags[3], errors);
    rig_check(frame, bytes, 9);
    rig_release(frame);
    rig_consume(100, 1);
}

static void damage_frames(void)
{
    bool direct = rig.info->route == GFY_CAPTURE_DIRECT;
    expect_damage((struct model_frame){.bytes = 64, .errors = 1}, GFY_FRAME_DAMAGED, 64, 1);
    expect_damage((struct model_frame){.bytes = LONGEST_BYTES, .errors = 2}, GFY_FRAME_DAMAGED,
                  LONGEST_BYTES, 2);
    expect_damage((struct model_frame){.bytes = LONGEST_BYTES + 1}, GFY_FRAME_INCOMPLETE,
                  LONGEST_BYTES, 4);
    expect_damage((struct model_frame){.bytes = 2 * LONGEST_BYTES}, GFY_FRAME_INCOMPLETE,
                  LONGEST_BYTES, 4);
    const uint32_t lengths[] = {LONGEST_BYTES + 1, INT32_MAX, UINT32_MAX};
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        expect_damage((struct model_frame){.bytes = 64, .forged_bytes = lengths[i]},
                      GFY_FRAME_BAD_LENGTH, 0, 0x20);
    expect_damage((struct model_frame){0}, GFY_FRAME_DAMAGED, 0, direct ? 0x20 : 1);
    expect_damage((struct model_frame){.bytes = 64, .extra_status = direct ? 0x100 : 1 << 17},
                  GFY_FRAME_DAMAGED, 64, direct ? 0x20 : 0x10);
    gfy_capture_counts counts = GFY_CAPTURE_COUNTS_INIT;
    CHECK_OK(gfy_capture_count(rig.capture, &counts));
    CHECK_EQUAL(counts.damaged, 9);
    CHECK_EQUAL(counts.delivered, 18);
    CHECK(counts.missed == GFY_COUNT_UNKNOWN);
}

static void a_bad_frame_is_marked_and_the_next_is_good(void)
{
    rig_on_each_route(LONGEST, damage_frames);
}

static void wait_in_silence(void)
{
    rig_pass(KIB, 1);
    CHECK_ERROR(rig_try_next(5), GFY_ERROR_TIMEOUT, MODEL_PATH);
    /* Neither would return if a stream were waiting for the card. */
    gpu_synchronize();
    struct buffer other = buffer_make(BUFFER_DEVICE, KIB, 0);
    buffer_free(&other);
    rig_pass(KIB, 2);
    os_thread *thread = rig_cancel_soon();
    CHECK_STATUS(rig_try_next(FOREVER), GFY_ERROR_CANCELLED);
    os_thread_join(thread);
}

static void a_silent_card_holds_up_nothing(void)
{
    rig_on_each_route(LONGEST, wait_in_silence);
}

static void lose_the_card(void)
{
    rig_offer((struct model_frame){.bytes = KIB, .seed = 1});
    const gfy_frame *held = rig_next();
    model_unplug();
    CHECK_ERROR(rig_try_next(FOREVER), GFY_ERROR_IO, MODEL_PATH);
    rig_check(held, KIB, 1);
    rig_release(held);
}

static void a_card_that_goes_away_is_an_error(void)
{
    rig_on_each_route(LONGEST, lose_the_card);
}

static void fall_behind(void)
{
    size_t count = 5 * RIG_SLOTS;
    for (size_t i = 0; i < count; i++)
        rig_offer((struct model_frame){.bytes = KIB + i, .seed = i});
    AWAIT(model_count().landed >= RIG_SLOTS);
    for (uint64_t last = 0; last != count - 1;) {
        const gfy_frame *frame = rig_next();
        CHECK_AT_LEAST(frame->sequence, last);
        last = frame->sequence;
        rig_check(frame, KIB + last, last);
        rig_release(frame);
    }
    gfy_capture_counts counts = GFY_CAPTURE_COUNTS_INIT;
    CHECK_OK(gfy_capture_count(rig.capture, &counts));
    CHECK_EQUAL(counts.delivered + counts.superseded, count);
    if (rig.info->route == GFY_CAPTURE_DIRECT)
        CHECK_AT_LEAST(counts.superseded, RIG_SLOTS - 1);
}

static void the_slots_of_replaced_frames_go_back_to_the_card(void)
{
    for (int host = 0; host < 2; host++) {
        rig_plug((struct model_plan){.no_core = host});
        rig.options.policy = GFY_CAPTURE_NEWEST;
        rig_open(LONGEST);
        fall_behind();
        rig_unplug();
    }
}

static void check_geometry(void)
{
    rig_offer((struct model_frame){.bytes = 64 * 48});
    rig_offer((struct model_frame){.bytes = 64 * 47});
    for (int i = 0; i < 2; i++) {
        const gfy_frame *frame = rig_next();
        CHECK_EQUAL(frame->image.planes[0].pitch, 64);
        CHECK_EQUAL(frame->status, i ? GFY_FRAME_INCOMPLETE : GFY_FRAME_GOOD);
        rig_release(frame);
    }
}

static void frames_take_the_geometry_that_is_named(void)
{
    rig_on_each_route(",width=64,height=48,format=GREY", check_geometry);
}

#define SHARED_FRAMES 60
static _Atomic unsigned shared_seen[SHARED_FRAMES];
static _Atomic unsigned shared_left;

static void consume_shared(void *unused)
{
    (void)unused;
    gpu_use(0);
    CUstream stream = gpu_stream();
    const gfy_frame *frame;
    gfy_status status;
    while ((status = gfy_capture_next(rig.capture, &frame, FOREVER, stream)) == GFY_OK) {
        shared_seen[frame->sequence]++;
        gpu_check(frame->address, frame->bytes, frame->sequence, stream);
        CHECK_OK(gfy_capture_release(rig.capture, frame, stream));
        if (--shared_left == 0)
            CHECK_OK(gfy_capture_cancel(rig.capture));
    }
    CHECK_STATUS(status, GFY_ERROR_CANCELLED);
    CU(cuStreamSynchronize, stream);
    CU(cuStreamDestroy, stream);
}

static void share_frames(void)
{
    os_thread *threads[3];
    shared_left = SHARED_FRAMES;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = os_thread_start("consumer", consume_shared, NULL);
    for (size_t i = 0; i < SHARED_FRAMES; i++)
        rig_offer((struct model_frame){.bytes = 2 * KIB, .seed = i});
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        os_thread_join(threads[i]);
    for (size_t i = 0; i < SHARED_FRAMES; i++)
        CHECK_EQUAL(atomic_exchange(&shared_seen[i], 0), 1);
    CHECK_EQUAL(gpu_mismatches(), 0);
}

static void several_consumers_get_each_frame_once(void)
{
    rig_on_each_route(LONGEST, share_frames);
}

static void close_the_engine_first(void)
{
    rig_pass(KIB, 1);
    CHECK_OK(gfy_capture_send(rig.capture, "last words", 10, NULL, 0, rig.stream));
    CHECK_OK(gfy_close(rig.engine));
    CHECK_EQUAL(model_count().received, 1);
    rig.engine = NULL;
    CHECK_EQUAL(model_count().pins, 0);
    CHECK_ERROR(rig_try_next(0), GFY_ERROR_GPU_FAULT, "engine was closed");
}

static void closing_the_engine_stops_the_card_before_its_memory_goes(void)
{
    rig_on_each_route(LONGEST ",send=1K", close_the_engine_first);
}

const struct test_case frame_cases[] = {
    TEST(frames_arrive_whole_in_order_and_tagged),
    TEST(a_slot_is_not_refilled_while_the_gpu_reads_it),
    TEST(a_bad_frame_is_marked_and_the_next_is_good),
    TEST(a_silent_card_holds_up_nothing),
    TEST_WITH(a_card_that_goes_away_is_an_error, .once = true),
    TEST(the_slots_of_replaced_frames_go_back_to_the_card),
    TEST_WITH(frames_take_the_geometry_that_is_named, .once = true),
    TEST(several_consumers_get_each_frame_once),
    TEST(closing_the_engine_stops_the_card_before_its_memory_goes),
    TEST_END,
};
