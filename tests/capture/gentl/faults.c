/* GenTL producers that are missing, unfit, failing or hung. */
#include "capture/gentl/rig.h"

#include "capture/capture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OWN "port=own"

static gfy_status try_file(struct path path)
{
    gfy_capture *capture;
    char source[sizeof path.text + 32];
    snprintf(source, sizeof source, "gentl:%s," OWN, path.text);
    return place_open(source, NULL, &capture);
}

/* A copy of the producer whose header says that it is for Itanium. */
static struct path copy_for_itanium(const char *to)
{
    size_t bytes;
    uint8_t *file = rig_read("test.cti", &bytes);
    bool is_windows = file[0] == 'M';
    size_t machine_offset = is_windows ? file[0x3c] + 4U : 18;
    memcpy(file + machine_offset, &(uint16_t){is_windows ? 0x200 : 50}, 2);
    scratch_write(to, file, bytes);
    free(file);
    return scratch_path(to);
}

static void a_file_that_is_no_fit_producer_is_refused_by_name(void)
{
    CHECK_ERROR(try_file(scratch_path("none.cti")), GFY_ERROR_IO, "cannot open the GenTL producer");
    CHECK_ERROR(try_file(scratch_path("")), GFY_ERROR_IO, "has no .cti file");
    scratch_write("text.cti", "text", 4);
    CHECK_ERROR(try_file(scratch_path("text.cti")), GFY_ERROR_IO, "text.cti: it did not load");
    CHECK_ERROR(try_file(copy_for_itanium("other.cti")), GFY_ERROR_IO,
                "64-bit library for this system");
    CHECK(!strstr(gfy_last_error(), "No such file"));
    CHECK_ERROR(try_file(rig_path("lacking.cti")), GFY_ERROR_UNSUPPORTED,
                "lacks the function DSQueueBuffer");
}

static void note_camera(void *list, const char *source, const char *description)
{
    size_t used = strlen(list);
    snprintf((char *)list + used, 4096 - used, "%s: %s\n", source ? source : "not", description);
}

/* The folder has lacking.cti before test.cti. */
static void a_broken_producer_hides_no_other_in_its_folder(void)
{
    char list[4096] = "";
    char source[600];
    rig_load();
    snprintf(source, sizeof source, "gentl:%s", rig_path("").text);
    CHECK_OK(capture_list(source, note_camera, list));
    CHECK_CONTAINS(list, "lacking.cti: it lacks");
    CHECK_CONTAINS(list, "test.cti,device=one,,only: Test Test, serial number 42\n");
    char *listed = strstr(list, "\ngentl:") + 1;
    snprintf(strstr(listed, ": Test"), sizeof "," OWN, "," OWN);
    rig_close(fixture_open(listed, 0, GFY_CAPTURE_EVERY));
    snprintf(source, sizeof source, "gentl:%s," OWN, rig_path("").text);
    rig_close(fixture_open(source, 0, GFY_CAPTURE_EVERY));
}

static void a_wrong_or_busy_camera_and_wrong_options_are_refused(void)
{
    gfy_capture *capture = rig_open(OWN);
    gfy_capture *other;
    uint32_t word;
    CHECK_ERROR(rig_try_open(OWN, NULL, &other), GFY_ERROR_BUSY, "one,only is busy");
    CHECK_ERROR(rig_try_open(OWN ",device=43", NULL, &other), GFY_ERROR_IO, "It finds: one,only");
    CHECK_ERROR(rig_try_open(OWN ",Gain=1", NULL, &other), GFY_ERROR_ARGUMENT, "'Gain' cannot");
    CHECK_ERROR(gfy_feature_set(capture, "Gain", "1"), GFY_ERROR_UNSUPPORTED, "port=own");
    CHECK_ERROR(gfy_port_read(capture, 0x100, &word, 4), GFY_ERROR_UNSUPPORTED, "address 0x100");
    rig_pass(capture, 0, 0);
    rig_close(capture);
    plan->unplugged = true;
    CHECK_ERROR(rig_try_open(OWN, NULL, &other), GFY_ERROR_IO, "finds no camera");
}

static void a_producer_has_up_to_64_interfaces(void)
{
    gfy_capture *capture;
    rig_load();
    plan->empty_interfaces = 63;
    rig_close(rig_open(OWN));
    plan->empty_interfaces = 64;
    CHECK_ERROR(rig_try_open(OWN, NULL, &capture), GFY_ERROR_UNSUPPORTED, "over 64 interfaces");
    CHECK_EQUAL(plan->open, 0);
}

static void a_call_that_fails_is_named_and_leaves_nothing_open(void)
{
    static const char *const calls[] = {"GCInitLib",
                                        "TLOpen",
                                        "TLUpdateInterfaceList",
                                        "TLOpenInterface",
                                        "IFUpdateDeviceList",
                                        "IFOpenDevice",
                                        "DevGetPort",
                                        "DevOpenDataStream",
                                        "DSAnnounceBuffer",
                                        "GCRegisterEvent",
                                        "DSQueueBuffer",
                                        "DSStartAcquisition"};
    rig_load();
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        gfy_capture *capture;
        plan->fails_in = calls[i];
        CHECK_ERROR(rig_try_open(OWN, NULL, &capture), GFY_ERROR_IO, calls[i]);
        CHECK_CONTAINS(gfy_last_error(), "-1010: as planned");
        CHECK_EQUAL(plan->open, 0);
    }
}

static void if_one_camera_will_not_start_none_runs(void)
{
    gfy_capture_options options = {.size = sizeof options, .stopped = true};
    gfy_capture *pair[2];
    CHECK_OK(place_open("pattern,bytes=8,fps=0", &options, &pair[0]));
    CHECK_OK(rig_try_open(OWN, &options, &pair[1]));
    plan->fails_in = "DSStartAcquisition";
    CHECK_ERROR(gfy_capture_start(pair, 2), GFY_ERROR_IO, "cannot start Test");
    for (uint64_t i = 0; fixture_count(pair[0]).waiting; i++)
        fixture_consume(pair[0], i);
    CHECK_STATUS(fixture_try_next(pair[0], 20), GFY_ERROR_TIMEOUT);
    plan->fails_in = NULL;
    CHECK_OK(gfy_capture_start(pair, 2));
    CHECK_OK(fixture_try_next(pair[0], FOREVER));
    rig_pass(pair[1], 0, 0);
    CHECK_OK(gfy_capture_close(pair[0]));
    rig_close(pair[1]);
}

static void check_ends_with(gfy_capture *capture, const char *words)
{
    CHECK_ERROR(fixture_try_next(capture, FOREVER), GFY_ERROR_IO, words);
    CHECK_ERROR(gfy_capture_start(&capture, 1), GFY_ERROR_IO, words);
    rig_close(capture);
}

static void a_stream_that_fails_or_falls_silent_ends_the_capture(void)
{
    gfy_capture *capture = rig_open(OWN);
    plan->fails_in = "EventGetData";
    check_ends_with(capture, "EventGetData failed");
    plan->fails_in = NULL;
    capture = rig_open(OWN);
    plan->returns_a_stranger = true;
    plan->due++;
    check_ends_with(capture, "a buffer that it did not have");
    capture = rig_open(OWN);
    plan->unplugged = true;
    check_ends_with(capture, "may have been unplugged");
}

/* Once its call returns, the producer writes to a slot, which must still be there. */
static void check_hang(const char *call)
{
    gfy_capture *capture;
    rig_load();
    plan->hangs_in = call;
    gfy_status status = rig_try_open(OWN ",timeout=300ms", NULL, &capture);
    if (status == GFY_OK) {
        plan->due++;
        status = gfy_port_write(capture, 4, &(uint32_t){PLAN_WIDTH}, 4);
        if (status == GFY_OK && fixture_try_next(capture, FOREVER) != GFY_OK)
            CHECK_CONTAINS(gfy_last_error(), call);
        status = gfy_capture_close(capture);
    }
    CHECK_ERROR(status, GFY_ERROR_IO, "hangs in");
    CHECK_CONTAINS(gfy_last_error(), call);
    plan->hangs_in = NULL;
    if (strcmp(call, "EventGetData") == 0)
        AWAIT(!plan->due);
}

static void fail_if_open(void)
{
    if (plan->open)
        _Exit(1);
}

/* Exit handlers run in reverse order, so this one stands for the producer's destructors. Another
 * producer is in use before this one is loaded. */
static void a_capture_left_open_leaves_its_producer_before_the_exit(void)
{
    size_t bytes;
    void *file = rig_read("test.cti", &bytes);
    scratch_write("earlier.cti", file, bytes);
    free(file);
    char source[600];
    gfy_capture *earlier;
    gfy_capture_options options = {.size = sizeof options, .stopped = true};
    snprintf(source, sizeof source, "gentl:%s," OWN, scratch_path("earlier.cti").text);
    CHECK_OK(place_open(source, &options, &earlier));
    rig_load();
    atexit(fail_if_open);
    rig_pass(rig_open(OWN), 0, 0);
}

#define HANG_TEST(call)                                                                            \
    static void a_hang_in_##call##_is_an_error(void)                                               \
    {                                                                                              \
        check_hang(#call);                                                                         \
    }
HANG_TEST(GCInitLib)
HANG_TEST(IFUpdateDeviceList)
HANG_TEST(DSStartAcquisition)
HANG_TEST(GCWritePort)
HANG_TEST(EventGetData)
HANG_TEST(DSGetBufferInfo)
HANG_TEST(DSStopAcquisition)
HANG_TEST(TLClose)

extern const struct test_case frame_cases[];

static const struct test_case cases[] = {
    GENTL_TEST(a_file_that_is_no_fit_producer_is_refused_by_name),
    GENTL_TEST(a_broken_producer_hides_no_other_in_its_folder),
    GENTL_TEST(a_wrong_or_busy_camera_and_wrong_options_are_refused),
    GENTL_TEST(a_producer_has_up_to_64_interfaces),
    GENTL_TEST(a_call_that_fails_is_named_and_leaves_nothing_open),
    GENTL_TEST(if_one_camera_will_not_start_none_runs),
    GENTL_TEST(a_stream_that_fails_or_falls_silent_ends_the_capture),
    GENTL_TEST(a_hang_in_GCInitLib_is_an_error),
    GENTL_TEST(a_hang_in_IFUpdateDeviceList_is_an_error),
    GENTL_TEST(a_hang_in_DSStartAcquisition_is_an_error),
    GENTL_TEST(a_hang_in_GCWritePort_is_an_error),
    GENTL_TEST(a_hang_in_EventGetData_is_an_error),
    GENTL_TEST(a_hang_in_DSGetBufferInfo_is_an_error),
    GENTL_TEST(a_hang_in_DSStopAcquisition_is_an_error),
    GENTL_TEST(a_hang_in_TLClose_is_an_error),
    TEST_WITH(a_capture_left_open_leaves_its_producer_before_the_exit, .isolated = true,
              .posix_only = true),
    TEST_END,
};
TEST_MAIN(frame_cases, cases)
