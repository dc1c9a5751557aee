/* What GPUFERRY_LOG says of captures, recorders and pins. */
#include "support/log.h"
#include "capture/fixture.h"
#include "support/engine.h"
#include "support/system.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* No engine is opened, so it is the capture that reads the variable. */
static gfy_capture *open_on_host(const char *level, size_t slots)
{
    gfy_capture *capture;
    gfy_capture_options options = GFY_CAPTURE_OPTIONS_INIT;
    options.slots = slots;
    log_begin(level);
    CHECK_OK(gfy_capture_open_host("fed,bytes=100", &options, &capture));
    return capture;
}

static size_t log_one_frame(const char *level, size_t slots)
{
    const gfy_frame *frame;
    gfy_capture *capture = open_on_host(level, slots);
    fixture_feed(capture, 7);
    CHECK_OK(gfy_feed_end(capture, NULL));
    CHECK_OK(gfy_capture_next(capture, &frame, 0, NULL));
    CHECK_OK(gfy_capture_release(capture, frame, NULL));
    CHECK_OK(gfy_capture_close(capture));
    return log_end();
}

static void each_level_adds_its_own_lines(void)
{
    CHECK_EQUAL(log_one_frame("debug", 0), 4);
    CHECK_CONTAINS(log_text, "has 8 slots (the default) of 100 bytes");
    CHECK_CONTAINS(log_text, "frame 7 arrived in slot 0: 100 bytes, good");
    CHECK_CONTAINS(log_text, "frame 7 is delivered");
    CHECK_EQUAL(log_one_frame("info", 3), 2);
    CHECK_CONTAINS(log_text, "opened the application's feed on the host route");
    CHECK_CONTAINS(log_text, "has 3 slots (the option slots)");
    CHECK_EQUAL(log_one_frame("warn", 0), 0);
    CHECK_EQUAL(log_one_frame(NULL, 0), 0);
}

static void a_source_that_fails_is_warned_of(void)
{
    gfy_capture *capture = open_on_host("warn", 0);
    CHECK_OK(gfy_feed_end(capture, "unplugged"));
    CHECK_OK(gfy_capture_close(capture));
    CHECK_EQUAL(log_end(), 1);
    CHECK_CONTAINS(log_text, "ends early: the source failed: unplugged");
}

static void a_recorder_that_fails_is_warned_of(void)
{
    gfy_recorder *recorder;
    const gfy_frame *frame;
    CHECK(symlink("/dev/full", scratch_path("full.raw").text) == 0);
    gfy_capture *capture = open_on_host("warn", 0);
    CHECK_OK(
        gfy_recorder_open(capture, scratch_path("full").text, GFY_RECORD_OVERWRITE, &recorder));
    fixture_feed(capture, 1);
    CHECK_OK(gfy_capture_next(capture, &frame, 0, NULL));
    CHECK_OK(gfy_record(recorder, frame, NULL));
    CHECK_OK(gfy_capture_release(capture, frame, NULL));
    CHECK_STATUS(gfy_recorder_close(recorder), GFY_ERROR_IO);
    CHECK_OK(gfy_capture_close(capture));
    CHECK_EQUAL(log_end(), 1);
    CHECK_CONTAINS(log_text, "stops recording: cannot write");
}

static void only_a_route_that_was_tried_is_warned_of(void)
{
    log_begin("warn");
    CHECK_OK(gfy_capture_close(fixture_open("fed,bytes=100", 0, GFY_CAPTURE_EVERY)));
    CHECK_OK(gfy_capture_close(fixture_open("fed,bytes=100,memory=rdma", 0, GFY_CAPTURE_EVERY)));
    CHECK_EQUAL(log_end(), 1);
    CHECK_CONTAINS(log_text, "falls back from the direct route: this GPU has no GPUDirect RDMA");
}

static void a_capture_that_fails_is_warned_of_once(void)
{
    gfy_engine *engine;
    gfy_capture *capture;
    const gfy_frame *frame;
    log_begin("warn");
    CHECK_OK(gfy_open(NULL, &engine));
    CHECK_OK(gfy_capture_open(engine, "fed,bytes=100", NULL, &capture));
    CHECK_OK(gfy_close(engine));
    for (int i = 0; i < 2; i++)
        CHECK_STATUS(gfy_capture_next(capture, &frame, 0, NULL), GFY_ERROR_GPU_FAULT);
    CHECK_OK(gfy_capture_close(capture));
    CHECK_EQUAL(log_end(), 1);
    CHECK_CONTAINS(log_text, " failed: ");
}

static void a_pin_that_is_split_or_staged_is_warned_of(void)
{
    gfy_engine *engine;
    gfy_pinned *whole, *part;
    char *memory = calloc(4, MIB);
    log_begin("warn");
    CHECK_OK(gfy_open(NULL, &engine));
    CHECK_OK(gfy_pin(engine, memory, 4 * MIB, 0, &whole));
    CHECK_OK(gfy_unpin(whole));
    CHECK_OK(gfy_pin(engine, memory, 3000, 0, &whole));
    CHECK_OK(gfy_pin(engine, memory, 1000, 0, &part));
    CHECK_OK(gfy_unpin(whole));
    CHECK_OK(gfy_pin(engine, memory, 3000, 0, &whole));
    CHECK_OK(gfy_close(engine));
    free(memory);
    CHECK_EQUAL(log_end(), 3);
    CHECK_CONTAINS(log_text, "staging is cut back");
    CHECK_CONTAINS(log_text, "falls back to registrations of 2097152 bytes");
    CHECK_CONTAINS(log_text, "falls back to staging for 2000 bytes");
}

static const struct test_case cases[] = {
    TEST(each_level_adds_its_own_lines),
    TEST(a_source_that_fails_is_warned_of),
    TEST(a_recorder_that_fails_is_warned_of),
    TEST_WITH(only_a_route_that_was_tried_is_warned_of, .machine = "rdma=no"),
    TEST_WITH(a_capture_that_fails_is_warned_of_once, .machine = "gpus=1"),
    TEST_WITH(a_pin_that_is_split_or_staged_is_warned_of, .machine = "register-limit=2MiB"),
    TEST_END,
};
TEST_MAIN(cases)
