/* The source "aravis" against Aravis's own fake camera, on the loopback of a private network. */
#include "capture/posix/gige.h"

#include "capture/posix/network.h"

#include <unistd.h>

#define CAMERA_AT "aravis:127.0.0.1"
#define CAMERA CAMERA_AT ",width=200,height=100,fps=200"

ArvGvFakeCamera *gige_plug_in(void)
{
    leave_the_network();
    ArvGvFakeCamera *fake = arv_gv_fake_camera_new("127.0.0.1", "TEST");
    CHECK(arv_gv_fake_camera_is_running(fake));
    return fake;
}

/* The same, with one piece of its GenICam description replaced. */
static ArvGvFakeCamera *plug_in_edited(const char *piece, const char *replacement)
{
    leave_the_network();
    g_autoptr(ArvFakeCamera) plain = arv_fake_camera_new("TEST");
    g_auto(GStrv) halves = g_strsplit(arv_fake_camera_get_genicam_xml(plain, NULL), piece, 2);
    CHECK(halves[1]);
    g_autofree char *edited = g_strjoinv(replacement, halves);
    scratch_write("camera.xml", edited, strlen(edited));
    return arv_gv_fake_camera_new_full("127.0.0.1", "TEST", scratch_path("camera.xml").text);
}

/* The fake's picture is a diagonal ramp, which moves with the frame's id. */
static bool shows_its_ramp(const gfy_frame *frame)
{
    const uint8_t *pixels = frame->host;
    uint64_t id = (frame->sequence - 1) % 65535 + 1;
    for (size_t i = 0; i < frame->bytes; i++)
        if (pixels[i] != (i % frame->image.width + i / frame->image.width + id) % 255)
            return false;
    return true;
}

struct tally {
    uint64_t good, damaged, first, last;
};

/* A busy machine loses packets by itself, so no case counts on a frame being good. */
static void take_one(gfy_capture *capture, struct tally *tally)
{
    const gfy_frame *frame = fixture_next(capture);
    CHECK_AT_LEAST(frame->sequence, tally->last + 1);
    tally->first = tally->first ? tally->first : frame->sequence;
    tally->last = frame->sequence;
    bool good = frame->status == GFY_FRAME_GOOD;
    CHECK(!good || (frame->bytes == frame->image.planes[0].bytes && shows_its_ramp(frame)));
    tally->good += good;
    tally->damaged += !good;
    fixture_release(capture, frame);
}

/* Every number from the first frame to the last is in one count. */
static void check_counts(gfy_capture *capture, struct tally *tally)
{
    gfy_capture_counts counts;
    while ((counts = fixture_count(capture)).waiting)
        take_one(capture, tally);
    CHECK_EQUAL(counts.produced, tally->last - tally->first + 1);
    CHECK_EQUAL(counts.damaged, tally->damaged);
}

static void frames_arrive_whole_and_described(void)
{
    ArvGvFakeCamera *fake = gige_plug_in();
    gfy_capture *capture = fixture_open(CAMERA, 0, GFY_CAPTURE_EVERY);
    const gfy_capture_info *info = fixture_describe(capture);
    const gfy_image image = {GFY_FOURCC('G', 'R', 'E', 'Y'), 200, 100, 1, {{0, 200, 20000}}};
    CHECK_BYTES(&info->image, &image, sizeof image);
    CHECK_CONTAINS(info->device, "Aravis Fake at 127.0.0.1");
    CHECK_EQUAL(info->frames_per_second + 0.5, 200);
    struct tally tally = {0};
    while (tally.good < 50)
        take_one(capture, &tally);
    check_counts(capture, &tally);
    CHECK_OK(gfy_capture_close(capture));
    g_object_unref(fake);
}

static void lost_packets_never_make_a_good_frame(void)
{
    ArvGvFakeCamera *fake = gige_plug_in();
    g_object_set(fake, "gvsp-lost-ratio", 0.05, NULL);
    gfy_capture *capture = fixture_open(CAMERA, 16, GFY_CAPTURE_EVERY);
    struct tally tally = {0};
    while (tally.good < 100 || tally.damaged < 100)
        take_one(capture, &tally);
    check_counts(capture, &tally);
    CHECK_OK(gfy_capture_close(capture));
    g_object_unref(fake);
}

static void a_stalled_consumer_overruns_and_recovers(void)
{
    ArvGvFakeCamera *fake = gige_plug_in();
    gfy_capture *capture = fixture_open(CAMERA, 2, GFY_CAPTURE_EVERY);
    struct tally tally = {0};
    while (!fixture_count(capture).overrun) {
        AWAIT(fixture_count(capture).waiting == 2);
        g_usleep(50000);
        for (int i = 0; i < 3; i++)
            take_one(capture, &tally);
    }
    check_counts(capture, &tally);
    CHECK_OK(gfy_capture_close(capture));
    g_object_unref(fake);
}

static void numbers_go_on_when_the_cameras_ids_wrap(void)
{
    ArvGvFakeCamera *fake = gige_plug_in();
    ArvFakeCamera *core = arv_gv_fake_camera_get_fake_camera(fake);
    arv_fake_camera_write_register(core, ARV_FAKE_CAMERA_REGISTER_WIDTH, 1);
    arv_fake_camera_write_register(core, ARV_FAKE_CAMERA_REGISTER_HEIGHT, 1);
    ArvBuffer *buffer = arv_buffer_new_allocate(1);
    while (arv_buffer_get_frame_id(buffer) < 65535 - 200)
        arv_fake_camera_fill_buffer(core, buffer, NULL);
    g_object_unref(buffer);
    gfy_capture *capture = fixture_open(CAMERA, 0, GFY_CAPTURE_EVERY);
    struct tally tally = {0};
    while (tally.last < 65535 + 10)
        take_one(capture, &tally);
    check_counts(capture, &tally);
    CHECK_OK(gfy_capture_close(capture));
    g_object_unref(fake);
}

static void features_are_set_or_refused_with_what_is_offered(void)
{
    static const char *const refusals[][2] = {
        {CAMERA ",format=YUYV", "It offers: "},
        {CAMERA ",GainAuto=Sometimes", "Once"},
        {CAMERA ",GainRaw=many", "refuses GainRaw=many"},
        {CAMERA ",width=99999", "refuses Width=99999"},
        {CAMERA ",fps=99999", "frames a second"},
    };
    ArvGvFakeCamera *fake = gige_plug_in();
    gfy_capture *capture;
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        CHECK_ERROR(place_open(refusals[i][0], NULL, &capture), GFY_ERROR_UNSUPPORTED,
                    refusals[i][1]);
    CHECK_ERROR(place_open(CAMERA ",Gian=1", NULL, &capture), GFY_ERROR_ARGUMENT,
                "no feature 'Gian'");

    capture =
        fixture_open(CAMERA ",GainRaw=3,format=RGGB,format=mono16,OffsetX=8", 0, GFY_CAPTURE_EVERY);
    guint32 gain = 0;
    arv_fake_camera_read_register(arv_gv_fake_camera_get_fake_camera(fake),
                                  ARV_FAKE_CAMERA_REGISTER_GAIN_RAW, &gain);
    CHECK_EQUAL(gain, 3);
    const gfy_frame *frame;
    while ((frame = fixture_next(capture))->status != GFY_FRAME_GOOD)
        fixture_release(capture, frame);
    CHECK_EQUAL(frame->image.format, GFY_FOURCC('Y', '1', '6', ' '));
    CHECK_EQUAL(frame->image.planes[0].pitch, 400);
    CHECK_EQUAL(frame->tags[2], 8);
    fixture_release(capture, frame);
    CHECK_OK(gfy_capture_close(capture));
    g_object_unref(fake);
}

/* Aravis checks only the bounds, and reads a number that begins with 0 as octal. */
static void a_size_is_decimal_and_in_the_cameras_steps(void)
{
    ArvGvFakeCamera *fake = plug_in_edited("<Min>1</Min>\n\t\t<pMax>SensorWidth</pMax>\n\t\t<Inc>1",
                                           "<Min>4</Min><pMax>SensorWidth</pMax><Inc>8");
    gfy_capture *capture = fixture_open(CAMERA_AT ",width=0100", 0, GFY_CAPTURE_EVERY);
    CHECK_EQUAL(fixture_describe(capture)->image.width, 100);
    CHECK_OK(gfy_capture_close(capture));
    CHECK_ERROR(place_open(CAMERA_AT ",width=104", NULL, &capture), GFY_ERROR_UNSUPPORTED,
                "4 to 2048, in steps of 8");
    g_object_unref(fake);
}

/* For this maker's cameras, Aravis takes a rate that lies between two of theirs, and sets none. */
static void a_rate_that_the_camera_did_not_take_is_refused(void)
{
    static const char maker[32] = "The Imaging Source Europe GmbH";
    static const uint32_t at_maker = 0x48;
    ArvGvFakeCamera *fake = plug_in_edited(
        "</RegisterDescription>",
        "<Enumeration Name='FPS'><EnumEntry Name='Slow'><Value>333333</Value></EnumEntry>"
        "<EnumEntry Name='Fast'><Value>166666</Value></EnumEntry><pValue>TestRegister</pValue>"
        "</Enumeration></RegisterDescription>");
    arv_fake_camera_write_memory(arv_gv_fake_camera_get_fake_camera(fake), at_maker, sizeof maker,
                                 maker);
    gfy_capture *capture;
    CHECK_OK(gfy_capture_close(fixture_open(CAMERA_AT ",fps=30", 0, GFY_CAPTURE_EVERY)));
    CHECK_ERROR(place_open(CAMERA_AT ",fps=45", NULL, &capture), GFY_ERROR_UNSUPPORTED,
                "gives 30 frames a second");
    g_object_unref(fake);
}

static void a_busy_or_unplugged_camera_is_reported(void)
{
    ArvGvFakeCamera *fake = gige_plug_in();
    gfy_capture *capture = fixture_open(CAMERA, 0, GFY_CAPTURE_EVERY);
    gfy_capture *second;
    CHECK_ERROR(place_open(CAMERA, NULL, &second), GFY_ERROR_BUSY, "is busy");
    const gfy_frame *held;
    while ((held = fixture_next(capture))->status != GFY_FRAME_GOOD)
        fixture_release(capture, held);
    g_object_unref(fake);
    gfy_status status;
    while ((status = fixture_try_next(capture, FOREVER)) == GFY_OK)
        continue;
    CHECK_ERROR(status, GFY_ERROR_IO, "unplugged");
    CHECK(shows_its_ramp(held));
    fixture_release(capture, held);
    CHECK_OK(gfy_capture_close(capture));
}

static void features_change_and_triggers_fire_while_it_runs(void)
{
    ArvGvFakeCamera *fake = gige_plug_in();
    gfy_capture *capture =
        fixture_open(CAMERA ",TriggerSelector=FrameStart,triggermode=on,TriggerSource=software", 0,
                     GFY_CAPTURE_EVERY);
    gfy_feature feature = GFY_FEATURE_INIT;
    CHECK_OK(gfy_feature_set(capture, "exposure time abs", "1234"));
    CHECK_OK(gfy_feature_get(capture, "ExposureTimeAbs", &feature));
    CHECK(feature.number == 1234 && feature.type == GFY_FEATURE_FLOAT && feature.writable);
    CHECK_ERROR(gfy_feature_set(capture, "ExposureTimeAbs", "1"), GFY_ERROR_UNSUPPORTED, "10 to 1");
    CHECK_ERROR(gfy_feature_set(capture, "Exposure", "1"), GFY_ERROR_ARGUMENT, "ExposureTimeAbs");
    CHECK_ERROR(gfy_feature_set(capture, "SensorWidth", "1"), GFY_ERROR_UNSUPPORTED, "read-only");
    CHECK_STATUS(fixture_try_next(capture, 50), GFY_ERROR_TIMEOUT);
    do
        CHECK_OK(gfy_feature_set(capture, "TriggerSoftware", NULL));
    while (fixture_try_next(capture, 500) != GFY_OK);
    CHECK_OK(gfy_capture_close(capture));
    g_object_unref(fake);
}

static void a_stopped_camera_takes_a_size_that_fits_its_slots(void)
{
    ArvGvFakeCamera *fake = gige_plug_in();
    gfy_capture *capture = fixture_open(CAMERA, 0, GFY_CAPTURE_EVERY);
    fixture_release(capture, fixture_next(capture));
    CHECK_OK(gfy_capture_stop(&capture, 1));
    CHECK_OK(gfy_feature_set(capture, "Width", "300"));
    CHECK_ERROR(gfy_capture_start(&capture, 1), GFY_ERROR_UNSUPPORTED, "now have 30000 bytes");
    CHECK_OK(gfy_feature_set(capture, "Width", "100"));
    CHECK_OK(gfy_capture_start(&capture, 1));
    for (bool narrow = false; !narrow;) {
        const gfy_frame *frame = fixture_next(capture);
        narrow = frame->status == GFY_FRAME_GOOD && frame->image.width == 100;
        fixture_release(capture, frame);
    }
    CHECK_OK(gfy_capture_close(capture));
    g_object_unref(fake);
}

/* A camera that lost its power answers at once, and says that nobody controls it. */
static void a_camera_that_was_reset_is_reopened_with_its_settings(void)
{
    ArvGvFakeCamera *fake = gige_plug_in();
    gfy_capture_options options = {.size = sizeof options, .reopen = true};
    gfy_capture *capture;
    CHECK_OK(place_open(CAMERA, &options, &capture));
    CHECK_OK(gfy_feature_set(capture, "GainRaw", "7"));
    fixture_release(capture, fixture_next(capture));
    g_object_unref(fake);
    fake = arv_gv_fake_camera_new("127.0.0.1", "TEST");
    while (!fixture_count(capture).reopened || fixture_count(capture).waiting > 1)
        CHECK(fixture_try_next(capture, 20) != GFY_ERROR_IO);
    gfy_feature gain = GFY_FEATURE_INIT;
    CHECK_OK(gfy_feature_get(capture, "GainRaw", &gain));
    CHECK_STRING(gain.value, "7");
    const gfy_frame *frame = fixture_next(capture);
    CHECK_EQUAL(frame->image.width, 200);
    fixture_release(capture, frame);
    CHECK_OK(gfy_capture_close(capture));
    g_object_unref(fake);
}

static void an_absent_camera_is_reported(void)
{
    gfy_capture *capture;
    leave_the_network();
    CHECK_ERROR(place_open(CAMERA, NULL, &capture), GFY_ERROR_IO,
                "cannot open the camera 127.0.0.1");
}

static const struct test_case cases[] = {
    CAMERA_TEST(frames_arrive_whole_and_described),
    CAMERA_TEST(lost_packets_never_make_a_good_frame),
    CAMERA_TEST(a_stalled_consumer_overruns_and_recovers),
    CAMERA_TEST(numbers_go_on_when_the_cameras_ids_wrap),
    CAMERA_TEST(features_are_set_or_refused_with_what_is_offered),
    CAMERA_TEST(a_size_is_decimal_and_in_the_cameras_steps),
    CAMERA_TEST(a_rate_that_the_camera_did_not_take_is_refused),
    CAMERA_TEST(a_busy_or_unplugged_camera_is_reported),
    CAMERA_TEST(features_change_and_triggers_fire_while_it_runs),
    CAMERA_TEST(a_stopped_camera_takes_a_size_that_fits_its_slots),
    CAMERA_TEST(a_camera_that_was_reset_is_reopened_with_its_settings),
    CAMERA_TEST(an_absent_camera_is_reported),
    TEST_END,
};
TEST_MAIN(cases, packet_cases)
