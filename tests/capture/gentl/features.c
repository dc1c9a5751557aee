/* The features of a GenTL camera, through Aravis's GenApi. */
#include "capture/gentl/rig.h"

#include "os/clock.h"

#include <stdio.h>

static char url[600];

/* Puts the description into the camera's registers. */
static void store(const char *name)
{
    rig_load();
    plan->description = rig_read(name, &plan->description_bytes);
    snprintf(url, sizeof url, "Local:///%s;%x;%zx?SchemaVersion=1.1.0", name,
             PLAN_DESCRIPTION_ADDRESS, plan->description_bytes);
    plan->url = url;
}

static void a_zipped_description_gives_features_while_frames_run(void)
{
    store("camera.zip");
    gfy_capture *capture = rig_open("width=32,mono8,gain=3 dB");
    CHECK(fixture_describe(capture)->image.width == 32 && plan->registers[REGISTER_RED_GAIN] == 3);
    for (uint64_t id = 0; id < 10; id++) {
        CHECK_OK(gfy_feature_set(capture, "TriggerSoftware", NULL));
        fixture_consume(capture, id);
    }
    char names[128] = "";
    gfy_feature feature = GFY_FEATURE_INIT;
    for (size_t i = 0, used = 0; gfy_feature_at(capture, i, &feature) == GFY_OK; i++)
        used += (size_t)snprintf(names + used, sizeof names - used, "%.20s=%.9s ", feature.name,
                                 feature.value);
    CHECK_STRING(names, "Width=32 GainSelector=Red Gain=3 TriggerSoftware= ");
    CHECK_ERROR(gfy_feature_set(capture, "Gain", "25"), GFY_ERROR_UNSUPPORTED, "0 to 24 dB");
    CHECK_ERROR(gfy_feature_set(capture, "Gain", NULL), GFY_ERROR_ARGUMENT, "needs a value");
    CHECK_ERROR(gfy_feature_set(capture, "GainSelector", "pink"), GFY_ERROR_UNSUPPORTED,
                "Red, Blue");
    CHECK_ERROR(gfy_feature_set(capture, "Width", "16"), GFY_ERROR_UNSUPPORTED,
                "capture is stopped");
    CHECK_OK(gfy_capture_stop(&capture, 1));
    CHECK_EQUAL(plan->registers[REGISTER_ACQUIRING], 0);
    CHECK_OK(gfy_feature_set(capture, "Width", "256"));
    CHECK_ERROR(gfy_capture_start(&capture, 1), GFY_ERROR_UNSUPPORTED, "now have 2048 bytes");
    CHECK_OK(gfy_feature_set(capture, "Width", "16"));
    CHECK_OK(gfy_capture_start(&capture, 1));
    rig_pass(capture, 0, 10);
    rig_close(capture);
}

static void a_description_is_read_from_a_file_or_refused(void)
{
    static const char *const refusals[][2] = {{"local:a.xml;10000;0", "length"},
                                              {"local:a.xml;10000;ffffffffff", "length"},
                                              {"local:a.xml;20000;10", "GCReadPort failed"},
                                              {"local:a.xml;10000;10", "not GenICam XML"},
                                              {"file:///no/such.xml", "/no/such.xml"},
                                              {"ftp:a.xml", "only the schemes"}};
    store("camera.xml");
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        gfy_capture *capture;
        plan->url = refusals[i][0];
        CHECK_ERROR(rig_try_open("", NULL, &capture), GFY_ERROR_IO, refusals[i][1]);
    }
    snprintf(url, sizeof url, "file://%s", rig_path("camera.zip").text);
    plan->url = url;
    rig_close(rig_open("Gain=1"));
}

static void a_camera_that_returns_gets_its_settings_and_its_gap_is_counted(void)
{
    static const char *const settings[][2] = {
        {"GainSelector", "Blue"}, {"Gain", "1"}, {"GainSelector", "Red"}, {"Gain", "2"},
        {"GainSelector", "Blue"}, {"Gain", "7"}, {"GainSelector", "Red"}};
    gfy_capture_options options = {.size = sizeof options, .reopen = true};
    gfy_capture *capture;
    gfy_feature gain = GFY_FEATURE_INIT;
    store("camera.xml");
    CHECK_OK(rig_try_open("Width=32", &options, &capture));
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        CHECK_OK(gfy_feature_set(capture, settings[i][0], settings[i][1]));
    for (uint64_t id = 0; id < 50; id++)
        rig_pass(capture, id, id);
    plan->unplugged = true;
    AWAIT(!plan->queued);
    CHECK_STATUS(gfy_feature_get(capture, "Gain", &gain), GFY_ERROR_IO);
    CHECK_STATUS(fixture_try_next(capture, 0), GFY_ERROR_TIMEOUT);
    for (size_t i = 0; i < REGISTERS; i++)
        plan->registers[i] = i == REGISTER_WIDTH ? PLAN_WIDTH : 0;
    plan->unplugged = false;
    AWAIT(fixture_count(capture).reopened == 1);
    CHECK(plan->registers[REGISTER_WIDTH] == 32 && plan->registers[REGISTER_BLUE_GAIN] == 7);
    CHECK_OK(gfy_feature_get(capture, "Gain", &gain));
    CHECK_STRING(gain.value, "2");
    const gfy_frame *frame = rig_send(capture, 0);
    CHECK_AT_LEAST(frame->sequence, 51);
    CHECK_EQUAL(fixture_count(capture).missed, frame->sequence - 50);
    fixture_release(capture, frame);
    CHECK_ERROR(gfy_capture_next_set(&capture, 1, &frame, GFY_MATCH_SEQUENCE, 0, 0, NULL),
                GFY_ERROR_ARGUMENT, "estimate");
    plan->unplugged = true;
    AWAIT(!plan->queued);
    rig_close(capture);
}

static void a_feature_is_not_restored_under_a_selector_that_came_later(void)
{
    gfy_capture_options options = {.size = sizeof options, .reopen = true};
    gfy_capture *capture;
    store("camera.xml");
    CHECK_OK(rig_try_open("", &options, &capture));
    CHECK_OK(gfy_feature_set(capture, "Gain", "3"));
    CHECK_OK(gfy_feature_set(capture, "GainSelector", "Blue"));
    plan->unplugged = true;
    AWAIT(!plan->queued);
    plan->registers[REGISTER_RED_GAIN] = 0;
    plan->unplugged = false;
    AWAIT(fixture_count(capture).reopened == 1);
    CHECK_EQUAL(plan->registers[REGISTER_RED_GAIN], 3);
    CHECK_EQUAL(plan->registers[REGISTER_BLUE_GAIN], 0);
    rig_close(capture);
}

static void a_value_has_up_to_255_bytes_and_a_description_64_mebibytes(void)
{
    char value[257];
    store("camera.xml");
    gfy_capture *capture = rig_open("");
    snprintf(value, sizeof value, "%0255d", 5);
    CHECK_OK(gfy_feature_set(capture, "Gain", value));
    snprintf(value, sizeof value, "%0256d", 6);
    CHECK_ERROR(gfy_feature_set(capture, "Gain", value), GFY_ERROR_UNSUPPORTED, "at most 255");
    CHECK_EQUAL(plan->registers[REGISTER_RED_GAIN], 5);
    rig_close(capture);
    /* This one gets as far as the camera, which has no description of that length. */
    plan->url = "local:a.xml;10000;4000000";
    CHECK_ERROR(rig_try_open("", NULL, &capture), GFY_ERROR_IO, "GCReadPort failed");
    plan->url = "local:a.xml;10000;4000001";
    CHECK_ERROR(rig_try_open("", NULL, &capture), GFY_ERROR_IO, "over 64 MiB");
}

static const struct test_case cases[] = {
    GENTL_TEST(a_zipped_description_gives_features_while_frames_run),
    GENTL_TEST(a_description_is_read_from_a_file_or_refused),
    GENTL_TEST(a_camera_that_returns_gets_its_settings_and_its_gap_is_counted),
    GENTL_TEST(a_feature_is_not_restored_under_a_selector_that_came_later),
    GENTL_TEST(a_value_has_up_to_255_bytes_and_a_description_64_mebibytes),
    TEST_END,
};
TEST_MAIN(cases)
