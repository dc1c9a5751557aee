/* What a GenTL producer says of its buffers reaches the frames and the counts, true or not. */
#include "capture/gentl/rig.h"

#include "os/clock.h"

#include <string.h>

#define OWN "port=own"
#define GREY GFY_FOURCC('G', 'R', 'E', 'Y')
/* Sends a frame with these answers, and gives a copy of it. */
#define FRAME_WITH(capture, ...)                                                                   \
    frame_with(capture, (struct plan_answer[]){__VA_ARGS__},                                       \
               sizeof((struct plan_answer[]){__VA_ARGS__}))

static gfy_frame frame_with(gfy_capture *capture, const struct plan_answer *answers, size_t bytes)
{
    memcpy(plan->answers, answers, bytes);
    plan->answer_count = bytes / sizeof *answers;
    const gfy_frame *frame = rig_send(capture, plan->next_id);
    gfy_frame copy = *frame;
    fixture_release(capture, frame);
    return copy;
}

static void check_plane(const gfy_frame *frame, size_t index, gfy_plane expected)
{
    CHECK_BYTES(&frame->image.planes[index], &expected, sizeof expected);
}

static void ids_timestamps_padding_and_chunks_reach_the_frame(void)
{
    gfy_capture *capture = rig_open(OWN ",device=42");
    CHECK_STRING(fixture_describe(capture)->device, "Test Test (one,only)");
    for (uint64_t id = 5; id < 25; id++)
        rig_pass(capture, id, id);
    gfy_frame frame =
        FRAME_WITH(capture, {0, BUFFER_INFO_XPADDING, 16}, {0, BUFFER_INFO_IMAGEOFFSET, 32},
                   {0, BUFFER_INFO_XOFFSET, 3}, {0, BUFFER_INFO_YOFFSET, 4},
                   {0, BUFFER_INFO_PAYLOADTYPE, PAYLOAD_TYPE_CHUNK_DATA});
    CHECK(frame.image.format == GREY && frame.image.width == PLAN_WIDTH);
    check_plane(&frame, 0, (gfy_plane){32, 80, 640});
    CHECK(frame.bytes == PLAN_PAYLOAD_BYTES && frame.tags[0] == PAYLOAD_TYPE_CHUNK_DATA);
    CHECK(frame.tags[2] == 3 && frame.tags[3] == 4);
    CHECK(frame.timestamp_ns == 1025 * OS_MILLISECOND && frame.clock == GFY_CLOCK_DEVICE);
    frame = FRAME_WITH(capture, {0, BUFFER_INFO_TIMESTAMP_NS, 77},
                       {0, BUFFER_INFO_DELIVERED_IMAGEHEIGHT, 3});
    CHECK(frame.timestamp_ns == 77 && frame.image.height == 3 && frame.status == GFY_FRAME_GOOD);
    frame = FRAME_WITH(capture, {0, BUFFER_INFO_PAYLOADTYPE, PAYLOAD_TYPE_CHUNK_DATA},
                       {0, BUFFER_INFO_IMAGEPRESENT, 0});
    CHECK(!frame.image.width && frame.bytes == PLAN_PAYLOAD_BYTES);
    CHECK_EQUAL(fixture_count(capture).lost, 0);
    rig_close(capture);
}

static void each_part_is_a_plane_within_the_slot(void)
{
    gfy_capture *capture = rig_open(OWN);
    plan->parts = 2;
    gfy_frame frame =
        FRAME_WITH(capture, {1, BUFFER_PART_INFO_BASE, 8}, {1, BUFFER_PART_INFO_DATA_SIZE, 200},
                   {1, BUFFER_PART_INFO_DATA_TYPE, PART_DATATYPE_2D_IMAGE},
                   {1, BUFFER_PART_INFO_DATA_FORMAT, 0x01100007}, {1, BUFFER_PART_INFO_WIDTH, 10},
                   {1, BUFFER_PART_INFO_HEIGHT, 10}, {2, BUFFER_PART_INFO_BASE, 512},
                   {2, BUFFER_PART_INFO_DATA_SIZE, 100}, {0, BUFFER_INFO_SIZE_FILLED, 300});
    CHECK(frame.status == GFY_FRAME_GOOD && frame.bytes == 612 && frame.tags[1] == 2);
    CHECK_EQUAL(frame.image.format, GFY_FOURCC('Y', '1', '6', ' '));
    check_plane(&frame, 0, (gfy_plane){8, 20, 200});
    check_plane(&frame, 1, (gfy_plane){512, 0, 100});
    static const int64_t outside[][2] = {{-1, 1}, {1000, 25}, {8, -1}, {PLAN_UNKNOWN, 1}};
    for (size_t i = 0; i < COUNT_OF(outside); i++) {
        frame = FRAME_WITH(capture, {1, BUFFER_PART_INFO_BASE, outside[i][0]},
                           {1, BUFFER_PART_INFO_DATA_SIZE, outside[i][1]});
        CHECK(frame.status == GFY_FRAME_BAD_LENGTH && !frame.bytes);
    }
    rig_close(capture);
}

static void an_impossible_answer_makes_a_damaged_frame(void)
{
    static const struct {
        struct plan_answer answer;
        gfy_frame_status status;
    } lies[] = {
        {{0, BUFFER_INFO_SIZE_FILLED, PLAN_PAYLOAD_BYTES + 1}, GFY_FRAME_BAD_LENGTH},
        {{0, BUFFER_INFO_SIZE_FILLED, -1}, GFY_FRAME_BAD_LENGTH},
        {{0, BUFFER_INFO_DELIVERED_CHUNKPAYLOADSIZE, 5000}, GFY_FRAME_BAD_LENGTH},
        {{0, BUFFER_INFO_SIZE_FILLED, 100}, GFY_FRAME_INCOMPLETE},
        {{0, BUFFER_INFO_IS_INCOMPLETE, 1}, GFY_FRAME_INCOMPLETE},
        {{0, BUFFER_INFO_DATA_LARGER_THAN_BUFFER, 1}, GFY_FRAME_INCOMPLETE},
        {{0, BUFFER_INFO_HEIGHT, 17}, GFY_FRAME_INCOMPLETE},
        {{0, BUFFER_INFO_IMAGEOFFSET, 1000}, GFY_FRAME_INCOMPLETE},
        {{0, BUFFER_INFO_IMAGEOFFSET, -8}, GFY_FRAME_DAMAGED},
        {{0, BUFFER_INFO_WIDTH, INT64_MAX}, GFY_FRAME_DAMAGED},
        {{0, BUFFER_INFO_XPADDING, -64}, GFY_FRAME_DAMAGED},
    };
    gfy_capture *capture = rig_open(OWN);
    for (size_t i = 0; i < COUNT_OF(lies); i++) {
        test_note("lie %zu", i);
        gfy_frame frame = frame_with(capture, &lies[i].answer, sizeof lies[i].answer);
        CHECK_EQUAL(frame.status, lies[i].status);
        CHECK_AT_MOST(frame.bytes, PLAN_PAYLOAD_BYTES);
    }
    CHECK_EQUAL(fixture_count(capture).damaged, COUNT_OF(lies));
    rig_close(capture);
}

static void losses_are_told_apart_and_ids_go_on_past_16_bits(void)
{
    gfy_capture *capture = rig_open(OWN);
    rig_pass(capture, 65520, 65520);
    rig_pass(capture, 65523, 65523);
    plan->underruns += 5;
    AWAIT(fixture_count(capture).overrun == 5);
    CHECK_EQUAL(fixture_count(capture).missed, 2);
    rig_pass(capture, 65530, 65530);
    rig_pass(capture, 1, 65536);
    gfy_capture_counts counts = fixture_count(capture);
    CHECK(counts.overrun == 5 && counts.missed == 2 + 1 + 5 && counts.produced == 17);
    CHECK_EQUAL(FRAME_WITH(capture, {0, BUFFER_INFO_FRAMEID, PLAN_UNKNOWN}).sequence, 65537);
    CHECK_EQUAL(fixture_count(capture).missed, counts.missed);
    rig_close(capture);
    capture = rig_open(OWN);
    rig_pass(capture, 7, 1);
    CHECK(fixture_count(capture).missed == GFY_COUNT_UNKNOWN);
    rig_close(capture);
}

static void a_gap_after_the_slots_ran_out_is_an_overrun_though_the_producer_counts_none(void)
{
    gfy_capture *capture = rig_open(OWN);
    size_t slots = fixture_describe(capture)->slots;
    plan->due = (unsigned)slots;
    AWAIT(fixture_count(capture).waiting == slots);
    for (uint64_t id = 0; id < slots; id++)
        fixture_consume(capture, id);
    rig_pass(capture, slots + 5, slots + 5);
    gfy_capture_counts counts = fixture_count(capture);
    CHECK(counts.overrun == 5 && counts.missed == 0);
    rig_close(capture);
}

static void a_restart_keeps_held_frames_and_rising_numbers(void)
{
    gfy_capture *capture;
    gfy_capture_options options = {.size = sizeof options, .slots = 2};
    CHECK_OK(rig_try_open(OWN, &options, &capture));
    CHECK_EQUAL(fixture_describe(capture)->slots, 3);
    const gfy_frame *held = rig_send(capture, 9);
    for (uint64_t run = 1; run <= 3; run++) {
        CHECK_OK(gfy_capture_stop(&capture, 1));
        CHECK_EQUAL(plan->queued, 0);
        CHECK_OK(gfy_capture_start(&capture, 1));
        for (uint64_t id = 0; id < 10; id++)
            rig_pass(capture, id, 10 * run + id);
    }
    place_check(held, 9);
    fixture_release(capture, held);
    CHECK_EQUAL(fixture_count(capture).lost, 0);
    rig_close(capture);
}

static CUcontext card_context;

static void write_into_gpu(void *buffer, size_t bytes, uint64_t id)
{
    CU(cuCtxSetCurrent, card_context);
    gpu_fill(buffer, bytes, id, place_stream());
    CU(cuStreamSynchronize, place_stream());
}

static void write_nowhere(void *buffer, size_t bytes, uint64_t id)
{
    (void)buffer, (void)bytes, (void)id;
}

static bool is_known_to_cuda(void *buffer)
{
    unsigned type = 0;
    CU(cuPointerGetAttributes, 1, &(CUpointer_attribute){CU_POINTER_ATTRIBUTE_MEMORY_TYPE},
       &(void *){&type}, cuda_address(buffer));
    return type;
}

static void a_producer_that_takes_any_address_gets_gpu_memory_only_on_trust(void)
{
    gfy_capture *capture = rig_open(OWN ",memory=rdma");
    CHECK_CONTAINS(fixture_describe(capture)->reason, "not direct: the producer accepts any");
    rig_pass(capture, 0, 0);
    rig_close(capture);
    capture = rig_open(OWN ",memory=trusted_rdma");
    CHECK_STRING(fixture_describe(capture)->route_name, "direct");
    rig_close(capture);
}

static void gpu_memory_is_used_if_accepted_and_written(void)
{
    rig_load();
    plan->can_pin = is_known_to_cuda;
    gfy_capture *capture = rig_open(OWN ",memory=rdma");
    CHECK_STRING(fixture_describe(capture)->route_name, "direct");
    CU(cuCtxGetCurrent, &card_context);
    void (*write_on_host)(void *, size_t, uint64_t) = plan->write;
    plan->write = write_into_gpu;
    for (uint64_t id = 0; id < 20; id++)
        rig_pass(capture, id, id);
    rig_close(capture);

    plan->write = write_nowhere;
    capture = rig_open(OWN ",memory=rdma");
    plan->due++;
    CHECK_ERROR(fixture_try_next(capture, FOREVER), GFY_ERROR_UNSUPPORTED, "did not arrive");
    rig_close(capture);

    plan->write = write_on_host;
    plan->refused_buffers = 2;
    gfy_capture_options options = {.size = sizeof options, .require_direct = true};
    CHECK_ERROR(rig_try_open(OWN, &options, &capture), GFY_ERROR_UNSUPPORTED, "DSAnnounceBuffer");
    capture = rig_open(OWN ",memory=rdma");
    CHECK_CONTAINS(fixture_describe(capture)->reason, "not direct: DSAnnounceBuffer failed");
    rig_pass(capture, 0, 0);
    rig_close(capture);
}

const struct test_case frame_cases[] = {
    GENTL_TEST(ids_timestamps_padding_and_chunks_reach_the_frame),
    GENTL_TEST(each_part_is_a_plane_within_the_slot),
    GENTL_TEST(an_impossible_answer_makes_a_damaged_frame),
    GENTL_TEST(losses_are_told_apart_and_ids_go_on_past_16_bits),
    GENTL_TEST(a_gap_after_the_slots_ran_out_is_an_overrun_though_the_producer_counts_none),
    GENTL_TEST(a_restart_keeps_held_frames_and_rising_numbers),
    TEST_WITH(gpu_memory_is_used_if_accepted_and_written, .isolated = true, .posix_only = true),
    TEST_WITH(a_producer_that_takes_any_address_gets_gpu_memory_only_on_trust, .isolated = true,
              .posix_only = true),
    TEST_END,
};
