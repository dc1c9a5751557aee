/* The source "v4l2" against the kernel's vivid driver. Only for the guest: see CMakeLists.txt. */
#include "capture/place_cuda.h"

#include "capture/capture.h"
#include "os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SINGLE "v4l2:/dev/video0,width=320,height=180,fps=60,format="
#define MULTI "v4l2:/dev/video1,width=320,height=180,fps=60,format="
#define REAL_DMA_BUFS "exporter=udmabuf"

enum vivid_control {
    OSD_TEXT = 0xf0f001,
    YUV_ENCODING = 0xf0f01b,
    YUV_RANGE = 0xf0f01c,
    SEQUENCE_WRAPS = 0xf0f026,
    PERCENT_DROPPED = 0xf0f040,
    DISCONNECT = 0xf0f041,
    FLAG_AN_ERROR = 0xf0f042,
    FAIL_REQBUFS = 0xf0f043,
    FAIL_QBUF = 0xf0f044,
    FAIL_STREAMON = 0xf0f045,
    FAIL_FATALLY = 0xf0f046
};

#define NO_TEXT 2

/* What the specification allows a driver, and vivid never does. */
static _Atomic int passing_errors; /* so many buffers are lost to an EIO */
static _Atomic bool fills_buffers; /* all of a buffer is said to be used, and so much more: */
static _Atomic uint32_t excess_bytes;
/* A start lasts until so many have begun. */
static _Atomic int starts_awaited;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
int __real_ioctl(int descriptor, unsigned long request, ...);
int __wrap_ioctl(int descriptor, unsigned long request, ...);

int __wrap_ioctl(int descriptor, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    struct v4l2_buffer *buffer = va_arg(arguments, void *);
    va_end(arguments);
    if (request == VIDIOC_STREAMON && starts_awaited > 0) {
        starts_awaited--;
        AWAIT(!starts_awaited);
    }
    int result = __real_ioctl(descriptor, request, buffer);
    if (result != 0 || request != VIDIOC_DQBUF)
        return result;
    if (fills_buffers)
        buffer->bytesused = buffer->length + excess_bytes;
    if (!passing_errors)
        return 0;
    passing_errors--;
    errno = EIO;
    return -1;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void set_control(int node, enum vivid_control id, int value)
{
    int descriptor = open(node ? "/dev/video1" : "/dev/video0", O_RDWR);
    CHECK(descriptor >= 0);
    CHECK(ioctl(descriptor, VIDIOC_S_CTRL, &(struct v4l2_control){id, value}) == 0);
    close(descriptor);
}

/* The frame's planes, one behind the other, as the GPU has them. The caller frees them. */
static uint8_t *read_planes(const gfy_frame *frame, size_t *bytes)
{
    uint8_t *planes = malloc(frame->bytes);
    *bytes = 0;
    for (size_t i = 0; i < frame->image.plane_count; i++) {
        const gfy_plane *plane = &frame->image.planes[i];
        CU(cuMemcpyDtoHAsync, planes + *bytes, cuda_address(frame->address) + plane->offset,
           plane->bytes, place_stream());
        *bytes += plane->bytes;
    }
    CU(cuStreamSynchronize, place_stream());
    return planes;
}

/* The picture that the device gives to read(), with none of the library's code between. */
static uint8_t *read_plainly(size_t bytes)
{
    uint8_t *picture = malloc(bytes);
    int descriptor = open("/dev/video0", O_RDWR);
    CHECK_EQUAL(read(descriptor, picture, bytes), bytes);
    close(descriptor);
    return picture;
}

static void check_pictures(const char *source, const char *route, const uint8_t *expected,
                           size_t expected_bytes)
{
    gfy_capture *capture = fixture_open(source, 4, GFY_CAPTURE_EVERY);
    test_note("%s: %s", source, fixture_describe(capture)->reason);
    CHECK_STRING(fixture_describe(capture)->route_name, route);
    for (int i = 0; i < 6; i++) {
        const gfy_frame *frame = fixture_next(capture);
        CHECK_EQUAL(frame->status, GFY_FRAME_GOOD);
        CHECK_EQUAL(frame->clock, GFY_CLOCK_MONOTONIC);
        size_t bytes;
        uint8_t *planes = read_planes(frame, &bytes);
        CHECK_EQUAL(bytes, expected_bytes);
        CHECK_BYTES(planes, expected, bytes);
        free(planes);
        fixture_release(capture, frame);
    }
    CHECK_OK(gfy_capture_close(capture));
}

static uint8_t *reference_of(const char *source, size_t bytes)
{
    set_control(0, OSD_TEXT, NO_TEXT);
    set_control(1, OSD_TEXT, NO_TEXT);
    CHECK_OK(gfy_capture_close(fixture_open(source, 0, GFY_CAPTURE_EVERY)));
    return read_plainly(bytes);
}

/* NM16 is NV16 in two buffers, the first of which vivid begins at an offset. */
static void every_kind_of_buffer_gives_the_same_picture(void)
{
    static const char *const ways[][2] = {
        {"auto", "direct"}, {"userptr", "pinned"}, {"mmap", "pinned"}};
    static const char *const cameras[] = {SINGLE "NV16", MULTI "NV16", MULTI "NM16"};
    size_t bytes = 320 * 180 * 2;
    uint8_t *expected = reference_of(cameras[0], bytes);
    for (size_t i = 0; i < COUNT_OF(cameras) * COUNT_OF(ways); i++) {
        char source[128];
        snprintf(source, sizeof source, "%s,io=%s", cameras[i / 3], ways[i % 3][0]);
        check_pictures(source, ways[i % 3][1], expected, bytes);
    }
    free(expected);
}

static void check_fallback(const char *source, const char *route, const char *why)
{
    size_t bytes = 320 * 180 * 3 / 2;
    uint8_t *expected = reference_of(SINGLE "YU12", bytes);
    check_pictures(source, route, expected, bytes);
    free(expected);
    gfy_capture *capture = fixture_open(source, 0, GFY_CAPTURE_EVERY);
    CHECK_CONTAINS(fixture_describe(capture)->reason, why);
    CHECK_OK(gfy_capture_close(capture));
}

static void a_direct_route_that_loses_writes_is_not_taken(void)
{
    check_fallback(MULTI "YM12", "pinned", "did not arrive");
    gfy_capture *capture;
    gfy_capture_options options = GFY_CAPTURE_OPTIONS_INIT;
    options.require_direct = 1;
    CHECK_ERROR(place_open(SINGLE "YU12", &options, &capture), GFY_ERROR_UNSUPPORTED,
                "did not arrive");
}

static void buffers_that_will_not_register_are_staged(void)
{
    size_t bytes = 320 * 180 * 3 / 2;
    uint8_t *expected = reference_of(SINGLE "YU12", bytes);
    /* The ring's own words and the first buffer register, and the others do not. */
    const struct emulator_failure failure = {3, "cuMemHostRegister", CUDA_ERROR_INVALID_VALUE,
                                             true};
    gpu_emulator()->fail(failure);
    check_pictures(MULTI "YM12,io=mmap", "staged", expected, bytes);
    free(expected);
    gpu_emulator()->fail(failure);
    gfy_capture *capture = fixture_open(MULTI "YM12,io=mmap", 4, GFY_CAPTURE_EVERY);
    CHECK_CONTAINS(fixture_describe(capture)->reason, "buffers will not register");
    CHECK_OK(gfy_capture_close(capture));
}

static void a_refusal_lists_what_is_offered(void)
{
    static const char *const refusals[][2] = {
        {"v4l2:0,format=H264", "It offers: YUYV, UYVY"},
        {"v4l2:0,width=333,height=222", "it offers: 320x180, 640x360"},
        {"v4l2:0,width=320,height=180,fps=1000", "25, 30"}};
    gfy_capture *capture;
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        CHECK_ERROR(gfy_capture_open_host(refusals[i][0], NULL, &capture), GFY_ERROR_UNSUPPORTED,
                    refusals[i][1]);
    CHECK_ERROR(gfy_capture_open_host("v4l2:9", NULL, &capture), GFY_ERROR_IO, "--list");
    CHECK_ERROR(gfy_capture_open_host("v4l2:/dev/null", NULL, &capture), GFY_ERROR_IO,
                "not a V4L2");
}

static gfy_capture *open_on_host(const char *source)
{
    gfy_capture *capture;
    CHECK_OK(gfy_capture_open_host(source, NULL, &capture));
    return capture;
}

/* The fourth of vivid's eight bars is green at 75%. */
static bool shows_green(const char *source, const char *yuv)
{
    gfy_capture_options options = {.size = sizeof options, .convert = "rgb8", .yuv = yuv};
    gfy_capture *capture;
    CHECK_OK(gfy_capture_open_host(source, &options, &capture));
    const gfy_frame *frame = fixture_next(capture);
    const uint8_t *rgb = (const uint8_t *)frame->host + 3 * (90 * 320 + 140);
    test_note("%s gives %d, %d, %d", source, rgb[0], rgb[1], rgb[2]);
    bool green = rgb[0] <= 3 && abs(rgb[1] - 191) <= 3 && rgb[2] <= 3;
    fixture_release(capture, frame);
    CHECK_OK(gfy_capture_close(capture));
    return green;
}

static void yuv_is_converted_as_the_device_encodes_it(void)
{
    static const int encodings[][2] = {{V4L2_YCBCR_ENC_709, V4L2_QUANTIZATION_LIM_RANGE},
                                       {V4L2_YCBCR_ENC_601, V4L2_QUANTIZATION_FULL_RANGE},
                                       {V4L2_YCBCR_ENC_DEFAULT, V4L2_QUANTIZATION_DEFAULT}};
    for (int node = 0; node < 2; node++) {
        const char *source = node ? MULTI "NM12" : SINGLE "yuyv422";
        set_control(node, OSD_TEXT, NO_TEXT);
        for (size_t i = 0; i < COUNT_OF(encodings); i++) {
            set_control(node, YUV_ENCODING, encodings[i][0]);
            set_control(node, YUV_RANGE, encodings[i][1]);
            CHECK(shows_green(source, NULL));
        }
        CHECK(!shows_green(source, "bt709"));
    }
}

static void an_unknown_format_passes_through(void)
{
    gfy_capture *capture = open_on_host(SINGLE "RGBP");
    const gfy_frame *frame = fixture_next(capture);
    const gfy_image image = {V4L2_PIX_FMT_RGB565, 320, 180, 1, {{0, 640, 640 * 180}}};
    CHECK_BYTES(&frame->image, &image, sizeof image);
    fixture_release(capture, frame);
    CHECK_OK(gfy_capture_close(capture));
}

static void a_busy_device_is_reported_and_its_user_goes_on(void)
{
    gfy_capture *capture = open_on_host(SINGLE "GREY");
    gfy_capture *second;
    CHECK_ERROR(gfy_capture_open_host("v4l2:0", NULL, &second), GFY_ERROR_BUSY, "is busy");
    CHECK_ERROR(gfy_capture_open_host(SINGLE "YUYV", NULL, &second), GFY_ERROR_BUSY, "is busy");
    CHECK_OK(fixture_try_next(capture, FOREVER));
    CHECK_OK(gfy_capture_close(capture));
}

/* Takes frames until the condition holds. Every number up to the last is then in one count. */
static void take_until(gfy_capture *capture, bool (*enough)(const gfy_capture_counts *, uint64_t))
{
    uint64_t first = UINT64_MAX;
    uint64_t last = 0;
    uint64_t repeats = 0;
    gfy_capture_counts counts;
    do {
        const gfy_frame *frame = fixture_next(capture);
        CHECK_AT_LEAST(frame->sequence, last);
        /* vivid numbers its frames by the clock, and on a busy machine can give two the same. */
        repeats += first != UINT64_MAX && frame->sequence == last;
        last = frame->sequence;
        first = first < last ? first : last;
        fixture_release(capture, frame);
        counts = fixture_count(capture);
    } while (counts.waiting || !enough(&counts, last));
    CHECK_EQUAL(counts.produced, last - first + 1 + repeats);
    CHECK_OK(gfy_capture_close(capture));
}

static bool has_missed(const gfy_capture_counts *counts, uint64_t last)
{
    (void)last;
    return counts->missed >= 10;
}

static bool has_overrun(const gfy_capture_counts *counts, uint64_t last)
{
    (void)last;
    return counts->overrun;
}

static bool has_wrapped(const gfy_capture_counts *counts, uint64_t last)
{
    (void)counts;
    return last > UINT32_MAX;
}

static void frames_that_the_driver_drops_are_counted(void)
{
    set_control(0, PERCENT_DROPPED, 50);
    take_until(open_on_host(SINGLE "GREY"), has_missed);
    set_control(0, PERCENT_DROPPED, 0);
}

static void frames_that_find_no_buffer_are_overruns(void)
{
    gfy_capture *capture = open_on_host(SINGLE "GREY");
    AWAIT(fixture_count(capture).waiting == fixture_describe(capture)->slots);
    usleep(200000);
    take_until(capture, has_overrun);
}

static void numbers_go_on_past_32_bits(void)
{
    set_control(0, SEQUENCE_WRAPS, 1);
    take_until(open_on_host(SINGLE "GREY"), has_wrapped);
    set_control(0, SEQUENCE_WRAPS, 0);
}

static void a_buffer_with_the_error_flag_is_damaged(void)
{
    gfy_capture *capture = open_on_host(SINGLE "GREY");
    set_control(0, FLAG_AN_ERROR, 0);
    for (bool flagged = false; !flagged;) {
        const gfy_frame *frame = fixture_next(capture);
        flagged = frame->tags[0] & V4L2_BUF_FLAG_ERROR;
        CHECK_EQUAL(frame->status, flagged ? GFY_FRAME_DAMAGED : GFY_FRAME_GOOD);
        fixture_release(capture, frame);
    }
    CHECK_OK(fixture_try_next(capture, FOREVER));
    CHECK_EQUAL(fixture_count(capture).damaged, 1);
    CHECK_OK(gfy_capture_close(capture));
}

/* More buffers are lost than the ring has. */
static void frames_go_on_after_a_passing_error(void)
{
    static const char *const sources[] = {SINGLE "GREY,io=dmabuf", SINGLE "GREY,io=userptr",
                                          MULTI "GREY,io=mmap"};
    size_t bytes = 320 * 180;
    uint8_t *expected = reference_of(SINGLE "GREY", bytes);
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        gfy_capture *capture = fixture_open(sources[i], 3, GFY_CAPTURE_EVERY);
        const gfy_frame *held = fixture_next(capture);
        uint64_t last = held->sequence;
        passing_errors = 4;
        for (int after = 0; after < 6; after += !passing_errors) {
            const gfy_frame *frame = fixture_next(capture);
            CHECK(frame->address != held->address);
            CHECK_AT_LEAST(frame->sequence, last);
            last = frame->sequence;
            uint8_t *planes = read_planes(frame, &bytes);
            CHECK_BYTES(planes, expected, bytes);
            free(planes);
            fixture_release(capture, frame);
        }
        fixture_release(capture, held);
        CHECK_OK(gfy_capture_close(capture));
    }
    free(expected);
}

/* Our buffers are whole pages, and so longer than the image. */
static void a_driver_may_call_its_whole_buffer_used(void)
{
    fills_buffers = true;
    for (uint32_t excess = 0; excess < 2; excess++) {
        excess_bytes = excess;
        gfy_capture *capture = open_on_host(SINGLE "GREY,io=userptr");
        const gfy_frame *frame = fixture_next(capture);
        CHECK_EQUAL(frame->status, excess ? GFY_FRAME_BAD_LENGTH : GFY_FRAME_GOOD);
        CHECK_EQUAL(frame->bytes, excess ? 0 : 320 * 180);
        fixture_release(capture, frame);
        CHECK_OK(gfy_capture_close(capture));
    }
    fills_buffers = false;
}

static void choose_input(int input, enum v4l2_field field)
{
    struct v4l2_format format = {.type = V4L2_BUF_TYPE_VIDEO_CAPTURE};
    int descriptor = open("/dev/video0", O_RDWR);
    CHECK(ioctl(descriptor, VIDIOC_S_INPUT, &input) == 0);
    CHECK(ioctl(descriptor, VIDIOC_G_FMT, &format) == 0);
    format.fmt.pix.field = field;
    CHECK(ioctl(descriptor, VIDIOC_S_FMT, &format) == 0);
    close(descriptor);
}

static void a_new_format_keeps_the_order_of_fields(void)
{
    const int webcam = 0;
    const int s_video = 2;
    choose_input(s_video, V4L2_FIELD_ALTERNATE);
    gfy_capture *capture = open_on_host("v4l2:0,format=UYVY");
    const gfy_frame *frame = fixture_next(capture);
    uint32_t field = frame->tags[1];
    fixture_release(capture, frame);
    CHECK_OK(gfy_capture_close(capture));
    choose_input(webcam, V4L2_FIELD_NONE);
    CHECK(field == V4L2_FIELD_TOP || field == V4L2_FIELD_BOTTOM);
}

static void a_driver_that_refuses_one_kind_of_buffer_gets_another(void)
{
    const enum vivid_control faults[] = {FAIL_REQBUFS, FAIL_QBUF};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        set_control(0, faults[i], 0);
        gfy_capture *capture = fixture_open(SINGLE "GREY", 0, GFY_CAPTURE_EVERY);
        CHECK_STRING(fixture_describe(capture)->route_name, "pinned");
        CHECK_OK(fixture_try_next(capture, FOREVER));
        CHECK_OK(gfy_capture_close(capture));
    }
}

static void a_stream_that_will_not_start_leaves_the_device_free(void)
{
    gfy_capture *capture;
    set_control(0, FAIL_STREAMON, 0);
    CHECK_ERROR(place_open(SINGLE "GREY", NULL, &capture), GFY_ERROR_IO, "cannot start the stream");
    CHECK_OK(gfy_capture_close(open_on_host(SINGLE "GREY")));
}

static void check_ends_with(const char *source, enum vivid_control fault, const char *words)
{
    size_t bytes = 320 * 180;
    uint8_t *expected = reference_of(SINGLE "GREY", bytes);
    gfy_capture *capture = fixture_open(source, 0, GFY_CAPTURE_EVERY);
    const gfy_frame *held = fixture_next(capture);
    set_control(0, fault, 0);
    gfy_status status;
    while ((status = fixture_try_next(capture, FOREVER)) == GFY_OK)
        continue;
    CHECK_ERROR(status, GFY_ERROR_IO, words);
    uint8_t *planes = read_planes(held, &bytes);
    CHECK_BYTES(planes, expected, bytes);
    fixture_release(capture, held);
    CHECK_OK(gfy_capture_close(capture));
    free(planes);
    free(expected);
}

static void a_fatal_error_or_unplugging_spares_earlier_frames(void)
{
    check_ends_with(SINGLE "GREY,io=userptr", FAIL_FATALLY, "Input/output error");
    check_ends_with(SINGLE "GREY,io=dmabuf", DISCONNECT, "unplugged");
    check_ends_with(SINGLE "GREY,io=mmap", DISCONNECT, "unplugged");
}

static void check_control(gfy_capture *capture, const char *name, const char *typed,
                          const char *value)
{
    gfy_feature feature = GFY_FEATURE_INIT;
    test_note("%s", name);
    if (typed)
        CHECK_OK(gfy_feature_set(capture, name, typed));
    CHECK_OK(gfy_feature_get(capture, name, &feature));
    CHECK_STRING(feature.value, value);
}

static void controls_of_every_type_are_set_or_refused(void)
{
    gfy_capture *capture =
        fixture_open("/dev/video0,320x180,GREY,Contrast=100,io=mmap", 0, GFY_CAPTURE_EVERY);
    check_control(capture, "contrast", NULL, "100");
    check_control(capture, "Contrast", "128", "128");
    check_control(capture, "boolean", "off", "false");
    check_control(capture, "Integer 64 Bits", "-5000000000", "-5000000000");
    check_control(capture, "menu", "menu item 1", "Menu Item 1");
    check_control(capture, "menu", "4", "Menu Item 4");
    check_control(capture, "integer_menu", "13", "13");
    check_control(capture, "string", "abc", "abc");
    check_control(capture, "bitmask", "0x80000000", "2147483648");
    CHECK_OK(gfy_feature_set(capture, "button", NULL));
    CHECK_ERROR(gfy_feature_set(capture, "contrast", "256"), GFY_ERROR_UNSUPPORTED, "0 to 255");
    CHECK_ERROR(gfy_feature_set(capture, "menu", "2"), GFY_ERROR_UNSUPPORTED, "1, Menu Item 3");
    CHECK_ERROR(gfy_feature_set(capture, "contrats", "1"), GFY_ERROR_ARGUMENT, "are: contrast");
    CHECK_OK(gfy_capture_close(capture));
}

/* Takes frames until one has arrived after `since_ns`, and checks that the numbers rise. */
static void take_until_fresh(gfy_capture *capture, uint64_t since_ns, uint64_t *next)
{
    for (bool fresh = false; !fresh;) {
        const gfy_frame *frame = fixture_next(capture);
        CHECK_AT_LEAST(frame->sequence, *next);
        *next = frame->sequence + 1;
        fresh = frame->arrival_ns > since_ns;
        fixture_release(capture, frame);
    }
}

static void check_restarts_and_returns(const char *source)
{
    gfy_capture_options options = {
        .size = sizeof options, .slots = 4, .stopped = true, .reopen = true};
    gfy_capture *capture;
    uint64_t next = 0;
    test_note("%s", source);
    set_control(0, OSD_TEXT, NO_TEXT);
    CHECK_OK(place_open(source, &options, &capture));
    CHECK_STATUS(fixture_try_next(capture, 50), GFY_ERROR_TIMEOUT);
    CHECK_OK(gfy_feature_set(capture, "brightness", "99"));
    for (int run = 0; run < 2; run++) {
        CHECK_OK(gfy_capture_stop(&capture, 1));
        uint64_t stopped_ns = os_clock_ns();
        CHECK_OK(gfy_capture_start(&capture, 1));
        take_until_fresh(capture, stopped_ns, &next);
    }
    const gfy_frame *held = fixture_next(capture);
    set_control(0, V4L2_CID_BRIGHTNESS, 128);
    set_control(0, DISCONNECT, 1);
    while (!fixture_count(capture).reopened)
        CHECK(fixture_try_next(capture, 20) != GFY_ERROR_IO);
    take_until_fresh(capture, os_clock_ns(), &next);
    const gfy_frame *later = fixture_next(capture);
    size_t bytes;
    uint8_t *pictures[] = {read_planes(held, &bytes), read_planes(later, &bytes)};
    CHECK_BYTES(pictures[1], pictures[0], bytes);
    free(pictures[0]);
    free(pictures[1]);
    fixture_release(capture, held);
    fixture_release(capture, later);
    check_control(capture, "brightness", NULL, "99");
    check_control(capture, "brightness", "128", "128");
    CHECK_OK(gfy_capture_close(capture));
}

static void a_camera_is_restarted_and_reopened_on_every_route(void)
{
    check_restarts_and_returns(SINGLE "GREY,io=dmabuf");
    check_restarts_and_returns(SINGLE "GREY,io=userptr");
    check_restarts_and_returns(SINGLE "GREY,io=mmap");
}

static void neither_of_two_cameras_waits_for_the_other_to_start(void)
{
    gfy_capture_options options = {.size = sizeof options, .stopped = true};
    gfy_capture *pair[2];
    const gfy_frame *set[2];
    CHECK_OK(place_open(SINGLE "GREY,io=userptr", &options, &pair[0]));
    CHECK_OK(place_open(MULTI "NM12,io=mmap", &options, &pair[1]));
    starts_awaited = 2;
    CHECK_OK(gfy_capture_start(pair, 2));
    gfy_stream streams[] = {place_stream(), place_stream()};
    int64_t tolerance_ns = 20 * OS_MILLISECOND;
    CHECK_OK(gfy_capture_next_set(pair, 2, set, GFY_MATCH_TIMESTAMP, (uint64_t)tolerance_ns,
                                  FOREVER, streams));
    CHECK_AT_MOST(llabs((int64_t)(set[0]->timestamp_ns - set[1]->timestamp_ns)), tolerance_ns);
    for (size_t i = 0; i < 2; i++) {
        fixture_release(pair[i], set[i]);
        CHECK_OK(gfy_capture_close(pair[i]));
    }
}

static void note_device(void *list, const char *source, const char *description)
{
    size_t used = strlen(list);
    if (source)
        snprintf((char *)list + used, 256 - used, "%s=%.5s;", source, description);
}

static void both_cameras_are_listed(void)
{
    char list[256] = "";
    CHECK_OK(capture_list(NULL, note_device, list));
    CHECK_STRING(list, "v4l2:/dev/video0=vivid;v4l2:/dev/video1=vivid;");
}

static const struct test_case cases[] = {
    TEST_WITH(every_kind_of_buffer_gives_the_same_picture, .machine = REAL_DMA_BUFS),
    TEST_WITH(a_direct_route_that_loses_writes_is_not_taken,
              .machine = REAL_DMA_BUFS ",dma-buf=lost"),
    TEST_WITH(buffers_that_will_not_register_are_staged, .machine = "dma-buf=no"),
    TEST(a_refusal_lists_what_is_offered),
    TEST(an_unknown_format_passes_through),
    TEST(yuv_is_converted_as_the_device_encodes_it),
    TEST(a_busy_device_is_reported_and_its_user_goes_on),
    TEST(frames_that_the_driver_drops_are_counted),
    TEST(frames_that_find_no_buffer_are_overruns),
    TEST(numbers_go_on_past_32_bits),
    TEST(a_buffer_with_the_error_flag_is_damaged),
    TEST_WITH(frames_go_on_after_a_passing_error, .machine = REAL_DMA_BUFS),
    TEST_WITH(a_driver_may_call_its_whole_buffer_used, .isolated = true),
    TEST(a_new_format_keeps_the_order_of_fields),
    TEST_WITH(a_driver_that_refuses_one_kind_of_buffer_gets_another, .machine = REAL_DMA_BUFS),
    TEST_WITH(a_stream_that_will_not_start_leaves_the_device_free, .machine = REAL_DMA_BUFS),
    TEST_WITH(a_fatal_error_or_unplugging_spares_earlier_frames, .machine = REAL_DMA_BUFS),
    TEST(controls_of_every_type_are_set_or_refused),
    TEST_WITH(a_camera_is_restarted_and_reopened_on_every_route, .machine = REAL_DMA_BUFS),
    TEST(neither_of_two_cameras_waits_for_the_other_to_start),
    TEST(both_cameras_are_listed),
    TEST_END,
};

int main(int argc, char **argv)
{
    if (getenv("GPUFERRY_IN_GUEST"))
        return test_main(argc, argv, (const struct test_case *const[]){cases, NULL});
    fputs("This program injects faults into /dev/video0. Run it through ctest.\n", stderr);
    return 1;
}
