/* The host route: when it is chosen, destinations, and the driver's buffers. */
#include "capture/datadev/rig.h"

static void expect_fallback(const char *options, const char *reason)
{
    test_note("%s", reason);
    rig.options.require_direct = 1;
    model_replay_faults();
    CHECK_ERROR(rig_try_open(options, &rig.capture), GFY_ERROR_UNSUPPORTED, reason);
    rig.options.require_direct = 0;
    model_replay_faults();
    uint32_t steering = model_peek(AT_STEERING);
    rig_open(options);
    CHECK_EQUAL(rig.info->route, GFY_CAPTURE_PINNED);
    CHECK_CONTAINS(rig.info->reason, reason);
    CHECK_EQUAL(model_count().pins, 0);
    rig_pass(KIB, 1);
    rig_close();
    CHECK_EQUAL(model_peek(AT_STEERING), steering);
    rig_unplug();
}

static void the_host_route_is_chosen_with_the_reason(void)
{
    const struct {
        struct model_plan plan;
        const char *options, *reason;
    } cases[] = {{{.no_core = true}, "", "no GPU core"},
                 {{.core = 3}, "", "version 3"},
                 {{.core = 6, .newer_driver = true, .steered_to_host = true}, "", "version 6"},
                 {{.core = 5}, "", "too old for GPU core 5"},
                 {{.driver_lacks_gpu = true}, "", "built without"},
                 {{.header_bytes = 24}, "", "bus of 24 bytes"},
                 {{.max_slots = 1}, "", "1 slots"},
                 {{0}, ",route=host", "option route"},
                 {{0}, ",dest=0", "option dest"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rig_plug_exactly(cases[i].plan);
        expect_fallback(cases[i].options, cases[i].reason);
    }
}

static void a_pin_that_goes_wrong_leaves_the_card_clean(void)
{
    const struct {
        enum model_pin_fault fault;
        unsigned pin;
        const char *reason;
    } cases[] = {{MODEL_PIN_SHORTENED, 0, "shortened the pin of slot 0"},
                 {MODEL_PIN_SHORTENED, 2, "shortened the pin of slot 2"},
                 {MODEL_PIN_FAILS, 0, "BAR1"},
                 {MODEL_PIN_FAILS, RIG_SLOTS + 1, "dmesg"},
                 {MODEL_PIN_UNMAPPED, 0, "could not map"},
                 {MODEL_PIN_UNMAPPED, RIG_SLOTS - 1, "could not map"},
                 {MODEL_PIN_UNMAPPED, RIG_SLOTS, "could not map"}};
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        rig_plug_exactly((struct model_plan){.newer_driver = i % 2,
                                             .core = i % 2 ? 5 : 4,
                                             .pin_fault = cases[i / 2].fault,
                                             .faulty_pin = cases[i / 2].pin});
        expect_fallback(",bytes=100K,send=1K", cases[i / 2].reason);
    }
}

static void a_gpu_without_rdma_takes_the_host_route(void)
{
    rig_plug((struct model_plan){0});
    expect_fallback("", "no GPUDirect RDMA");
}

static void expect_from(uint32_t destination, size_t bytes, uint64_t seed)
{
    const gfy_frame *frame = rig_next();
    CHECK_EQUAL(frame->tags[0], destination);
    CHECK_EQUAL(frame->status, GFY_FRAME_GOOD);
    rig_check(frame, bytes, seed);
    rig_release(frame);
}

static void only_the_destinations_named_arrive(void)
{
    rig_plug((struct model_plan){0});
    rig_open(",dest=1-2 + 0x100+4095");
    const uint32_t destinations[] = {0, 1, 2, 3, 255, 256, 257, 4095};
    for (size_t i = 0; i < COUNT_OF(destinations); i++)
        rig_offer((struct model_frame){.bytes = 10, .seed = i, .destination = destinations[i]});
    expect_from(1, 10, 1);
    expect_from(2, 10, 2);
    expect_from(256, 10, 5);
    expect_from(4095, 10, 7);
    rig_unplug();
}

static void two_captures_share_a_card_by_destination(void)
{
    gfy_capture *other;
    rig_plug((struct model_plan){0});
    CHECK_OK(rig_try_open(",dest=1", &other));
    CHECK_ERROR(rig_try_open(",dest=0-1", &rig.capture), GFY_ERROR_BUSY, "has claimed");
    rig_open(",dest=0");
    CHECK_OK(gfy_capture_close(other));
    rig_pass(KIB, 1);
    rig_unplug();
}

/* More frames are under way than there are slots. */
static void the_pieces_of_several_destinations_may_interleave(void)
{
    enum {
        LANES = 2 * RIG_SLOTS,
        PIECES = 3,
        PIECE_BYTES = 1000
    };
    static uint8_t frames[LANES][PIECES * PIECE_BYTES];
    rig_plug((struct model_plan){0});
    rig_open(",dest=0-7");
    for (uint32_t lane = 0; lane < LANES; lane++)
        pattern_fill(frames[lane], sizeof frames[lane], lane);
    for (uint32_t i = 0; i < LANES * PIECES; i++)
        rig_offer((struct model_frame){.data = &frames[i % LANES][(size_t)i / LANES * PIECE_BYTES],
                                       .bytes = PIECE_BYTES,
                                       .destination = i % LANES,
                                       .continued = i / LANES < PIECES - 1});
    for (uint32_t lane = 0; lane < LANES; lane++)
        expect_from(lane, sizeof frames[lane], lane);
    rig_unplug();
}

static void frames_that_never_end_cannot_take_every_buffer(void)
{
    rig_plug((struct model_plan){.buffers = 8});
    rig_open(",dest=0-15");
    for (uint32_t i = 0; i < 32; i++)
        rig_offer((struct model_frame){.bytes = 10, .destination = i % 16, .continued = i < 16});
    for (uint32_t i = 0; i < 16; i++) {
        const gfy_frame *frame = rig_next();
        CHECK_EQUAL(frame->status, frame->bytes == 20 ? GFY_FRAME_GOOD : GFY_FRAME_INCOMPLETE);
        rig_release(frame);
    }
    rig_pass(KIB, 1);
    rig_unplug();
}

static void frames_are_read_in_bulk_and_every_buffer_goes_back(void)
{
    size_t count = 60;
    rig_plug((struct model_plan){.no_core = true});
    rig_open("");
    for (size_t i = 0; i < count; i++)
        rig_offer((struct model_frame){.bytes = 100, .seed = i});
    AWAIT(model_count().landed == count);
    for (size_t i = 0; i < count; i++)
        rig_consume(100, i);
    CHECK_AT_MOST(model_count().reads, RIG_SLOTS + 2);
    AWAIT(model_count().lent_buffers == 0);
    rig_unplug();
}

static void buffers_that_will_not_register_are_staged(void)
{
    rig_plug((struct model_plan){.no_core = true, .will_not_register = true});
    rig_open("");
    CHECK_STRING(rig.info->route_name, "staged");
    CHECK_CONTAINS(rig.info->reason, "not pinned: the driver's buffers will not register");
    rig_offer((struct model_frame){.bytes = KIB, .seed = 1});
    const gfy_frame *frame = rig_next();
    AWAIT(model_count().lent_buffers == 0);
    rig_check(frame, KIB, 1);
    rig_release(frame);
    rig_unplug();
}

static void a_capture_to_the_host_needs_no_gpu(void)
{
    uint8_t sent[3000];
    CHECK_OK(model_start(&(struct model_plan){.loops_back = true}));
    CHECK_OK(gfy_capture_open_host("datadev:0,send=4K", NULL, &rig.capture));
    CHECK_OK(gfy_capture_describe(rig.capture, &rig.info));
    CHECK_EQUAL(rig.info->route, GFY_CAPTURE_HOST);
    rig_pass(KIB, 1);
    rig_pass(2 * BUFFER_BYTES + 1, 2);
    pattern_fill(sent, sizeof sent, 3);
    CHECK_OK(gfy_capture_send(rig.capture, sent, sizeof sent, NULL, FOREVER, NULL));
    rig_consume(sizeof sent, 3);
    rig_unplug();
}

const struct test_case host_cases[] = {
    TEST_WITH(the_host_route_is_chosen_with_the_reason, .once = true),
    TEST_WITH(a_pin_that_goes_wrong_leaves_the_card_clean, .once = true),
    TEST_WITH(a_gpu_without_rdma_takes_the_host_route, .machine = "rdma=no"),
    TEST_WITH(only_the_destinations_named_arrive, .once = true),
    TEST_WITH(two_captures_share_a_card_by_destination, .once = true),
    TEST_WITH(the_pieces_of_several_destinations_may_interleave, .once = true),
    TEST_WITH(frames_that_never_end_cannot_take_every_buffer, .once = true),
    TEST_WITH(frames_are_read_in_bulk_and_every_buffer_goes_back, .once = true),
    TEST_WITH(buffers_that_will_not_register_are_staged, .once = true),
    TEST_WITH(a_capture_to_the_host_needs_no_gpu, .machine = "gpus=0"),
    TEST_END,
};
