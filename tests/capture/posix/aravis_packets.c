/* What the fake camera never sends. It waits for a trigger, and the test sends its packets. */
#include "capture/posix/gige.h"

#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

#define SILENT_CAMERA "aravis:127.0.0.1,width=8,height=8,TriggerMode=On"
#define FRAME_BYTES 64

enum packet_kind {
    LEADER = 1,
    TRAILER = 2,
    PAYLOAD = 3,
    ALL_IN = 4,
    PART = 7
};

static ArvGvFakeCamera *fake;
static gfy_capture *capture;
static int sender;

static void begin(size_t slots)
{
    fake = gige_plug_in();
    capture = fixture_open(SILENT_CAMERA, slots, GFY_CAPTURE_EVERY);
    g_autoptr(GSocketAddress) stream =
        arv_fake_camera_get_stream_address(arv_gv_fake_camera_get_fake_camera(fake));
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons(g_inet_socket_address_get_port(G_INET_SOCKET_ADDRESS(stream))),
        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    sender = socket(AF_INET, SOCK_DGRAM, 0);
    CHECK(connect(sender, (struct sockaddr *)&address, sizeof address) == 0);
}

static void end(void)
{
    close(sender);
    CHECK_OK(gfy_capture_close(capture));
    g_object_unref(fake);
}

/* With the header of GigE Vision 2, which has 64-bit ids. `parts` is for a leader of several. */
static void send_packet(uint32_t id, uint32_t place, enum packet_kind kind, uint32_t parts,
                        const uint32_t *words, size_t bytes)
{
    uint32_t packet[64] = {0, 0x80000000 | (uint32_t)kind << 24 | parts, 0, id, place};
    if (words)
        memcpy(packet + 5, words, bytes);
    for (size_t i = 0; i < COUNT_OF(packet); i++)
        packet[i] = htonl(packet[i]);
    CHECK_EQUAL(send(sender, packet, 20 + bytes, 0), 20 + bytes);
}

static void send_leader(uint32_t id, ArvBufferPayloadType type, ArvPixelFormat format,
                        uint32_t side, uint32_t row_padding)
{
    const uint32_t leader[] = {(uint32_t)type, 0, id, format, side, side, 0, 0, row_padding << 16};
    send_packet(id, 0, LEADER, 0, leader, sizeof leader);
}

static void send_body(uint32_t id)
{
    send_packet(id, 1, PAYLOAD, 0, NULL, FRAME_BYTES);
    send_packet(id, 2, TRAILER, 0, NULL, 8);
}

static void send_image(uint32_t id)
{
    send_leader(id, ARV_BUFFER_PAYLOAD_TYPE_IMAGE, ARV_PIXEL_FORMAT_MONO_8, 8, 0);
    send_body(id);
}

static gfy_frame expect(uint64_t sequence, gfy_frame_status status)
{
    const gfy_frame *frame = fixture_next(capture);
    gfy_frame copy = *frame;
    fixture_release(capture, frame);
    CHECK_EQUAL(copy.sequence, sequence);
    CHECK_EQUAL(copy.status, status);
    return copy;
}

/* Aravis hands a buffer back for such a packet, and says that it was filled. */
static void a_packet_that_aravis_cannot_use_makes_no_frame(void)
{
    begin(4);
    for (uint32_t id = 1; id <= 4; id++) {
        send_image(id);
        expect(id, GFY_FRAME_GOOD);
    }
    send_leader(5, ARV_BUFFER_PAYLOAD_TYPE_JPEG, 0, 0, 0);
    send_packet(6, 0, ALL_IN, 0, NULL, FRAME_BYTES);
    send_image(7);
    expect(7, GFY_FRAME_GOOD);
    CHECK_EQUAL(fixture_count(capture).lost, 2);
    end();
}

static void a_camera_that_sends_nothing_else_is_reported(void)
{
    begin(4);
    gfy_status status = GFY_ERROR_TIMEOUT;
    for (uint32_t id = 1; id < 1000 && status == GFY_ERROR_TIMEOUT; id++) {
        send_leader(id, ARV_BUFFER_PAYLOAD_TYPE_JPEG, 0, 0, 0);
        send_body(id);
        status = fixture_try_next(capture, 2);
    }
    CHECK_ERROR(status, GFY_ERROR_UNSUPPORTED, "JPEG");
    end();
}

static void a_frame_without_its_leader_follows_the_one_before(void)
{
    begin(4);
    send_image(1);
    send_body(2);
    send_image(3);
    expect(1, GFY_FRAME_GOOD);
    expect(2, GFY_FRAME_INCOMPLETE);
    expect(3, GFY_FRAME_GOOD);
    end();
}

/* A real camera sends for most of the time, so a slot mostly comes free in mid-frame. */
static void a_slot_that_comes_too_late_for_a_frame_is_an_overrun(void)
{
    begin(2);
    for (uint32_t id = 1; id <= 5; id++)
        send_image(id);
    AWAIT(fixture_count(capture).waiting == 2);
    g_usleep(300000); /* for Aravis to drop the others */
    expect(1, GFY_FRAME_GOOD);
    expect(2, GFY_FRAME_GOOD);
    g_usleep(300000); /* for it to get the slots back */
    send_body(6);
    send_image(7);
    expect(7, GFY_FRAME_GOOD);
    CHECK_EQUAL(fixture_count(capture).overrun, 4);
    end();
}

static void planes_and_padding_are_described(void)
{
    const struct {
        ArvPixelFormat format;
        uint32_t row_padding, plane_count;
        size_t pitch;
    } layouts[] = {{ARV_PIXEL_FORMAT_MONO_12_PACKED, 2, 1, 8},
                   {ARV_PIXEL_FORMAT_COORD3D_ABC_8, 0, 1, 12},
                   {ARV_PIXEL_FORMAT_RGB_8_PLANAR, 0, 3, 4},
                   {ARV_PIXEL_FORMAT_COORD3D_ABC_10P_PLANAR, 0, 3, 5},
                   {ARV_PIXEL_FORMAT_COORD3D_AC_16_PLANAR, 0, 2, 8}};
    begin(8);
    for (uint32_t i = 0; i < COUNT_OF(layouts); i++) {
        send_leader(1 + i, ARV_BUFFER_PAYLOAD_TYPE_IMAGE, layouts[i].format, 4,
                    layouts[i].row_padding);
        send_body(1 + i);
        gfy_image image = expect(1 + i, GFY_FRAME_GOOD).image;
        size_t bytes = 4 * layouts[i].pitch;
        const gfy_plane last = {(layouts[i].plane_count - 1) * bytes, layouts[i].pitch, bytes};
        CHECK_EQUAL(image.plane_count, layouts[i].plane_count);
        CHECK_BYTES(&image.planes[image.plane_count - 1], &last, sizeof last);
    }
    end();
}

static void chunks_are_delivered_with_or_without_an_image(void)
{
    begin(4);
    send_leader(1, ARV_BUFFER_PAYLOAD_TYPE_CHUNK_DATA, 0, 0, 0);
    send_body(1);
    send_leader(2, ARV_BUFFER_PAYLOAD_TYPE_EXTENDED_CHUNK_DATA, ARV_PIXEL_FORMAT_MONO_8, 4, 0);
    send_body(2);
    gfy_frame alone = expect(1, GFY_FRAME_GOOD);
    CHECK(alone.bytes == FRAME_BYTES && !alone.image.format && !alone.image.plane_count);
    gfy_frame behind = expect(2, GFY_FRAME_GOOD);
    CHECK(behind.bytes == FRAME_BYTES && behind.image.planes[0].bytes == 16);
    end();
}

/* An image of 16 bytes, and then chunks. */
static void send_two_parts(uint32_t id, uint32_t chunk_bytes)
{
    const uint32_t leader[3 + 2 * 12] = {
        [0] = ARV_BUFFER_PAYLOAD_TYPE_MULTIPART,
        [3] = ARV_BUFFER_PART_DATA_TYPE_2D_IMAGE << 16,
        [4] = 16,
        [5] = ARV_PIXEL_FORMAT_MONO_8,
        [9] = 4,
        [10] = 4,
        [15] = ARV_BUFFER_PART_DATA_TYPE_CHUNK_DATA << 16,
        [16] = chunk_bytes,
    };
    const uint32_t image[32] = {0};
    const uint32_t chunks[32] = {1 << 24, 16};
    send_packet(id, 0, LEADER, 2, leader, sizeof leader);
    send_packet(id, 1, PART, 0, image, 8 + 16);
    send_packet(id, 2, PART, 0, chunks, 8 + chunk_bytes);
    send_packet(id, 3, TRAILER, 0, NULL, 8);
}

/* Aravis drops what does not fit, and calls the frame a success. */
static void a_frame_whose_parts_do_not_fit_is_incomplete(void)
{
    begin(4);
    send_two_parts(1, FRAME_BYTES - 16);
    send_two_parts(2, FRAME_BYTES);
    gfy_frame whole = expect(1, GFY_FRAME_GOOD);
    CHECK(whole.bytes == FRAME_BYTES && whole.image.width == 4);
    expect(2, GFY_FRAME_INCOMPLETE);
    end();
}

const struct test_case packet_cases[] = {
    CAMERA_TEST(a_packet_that_aravis_cannot_use_makes_no_frame),
    CAMERA_TEST(a_camera_that_sends_nothing_else_is_reported),
    CAMERA_TEST(a_frame_without_its_leader_follows_the_one_before),
    CAMERA_TEST(a_slot_that_comes_too_late_for_a_frame_is_an_overrun),
    CAMERA_TEST(planes_and_padding_are_described),
    CAMERA_TEST(chunks_are_delivered_with_or_without_an_image),
    CAMERA_TEST(a_frame_whose_parts_do_not_fit_is_incomplete),
    TEST_END,
};
