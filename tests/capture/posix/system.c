/* Captures among the system's events: poll, fork and a full disk. */
#include "capture/fixture.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_readable(intptr_t descriptor)
{
    struct pollfd wanted = {.fd = (int)descriptor, .events = POLLIN};
    return poll(&wanted, 1, 0) == 1;
}

static void the_descriptor_is_readable_while_a_call_would_not_wait(void)
{
    gfy_capture *capture = fixture_open("fed,bytes=100", 0, GFY_CAPTURE_EVERY);
    intptr_t descriptor;
    fixture_feed(capture, 0);
    CHECK_OK(gfy_capture_descriptor(capture, &descriptor));
    CHECK(is_readable(descriptor));
    fixture_feed(capture, 1);
    fixture_consume(capture, 0);
    CHECK(is_readable(descriptor));
    fixture_consume(capture, 1);
    CHECK(!is_readable(descriptor));
    CHECK_OK(gfy_feed_end(capture, NULL));
    CHECK(is_readable(descriptor));
    CHECK_OK(gfy_capture_close(capture));
}

static void a_child_process_is_refused_the_capture(void)
{
    gfy_capture *capture = fixture_open("pattern,bytes=100,fps=0", 0, GFY_CAPTURE_EVERY);
    pid_t child = fork();
    if (child == 0) {
        const gfy_frame *frame;
        bool refused = gfy_capture_next(capture, &frame, FOREVER, NULL) == GFY_ERROR_FORKED &&
                       gfy_capture_close(capture) == GFY_ERROR_FORKED;
        _exit(!refused);
    }
    int status;
    CHECK_EQUAL(waitpid(child, &status, 0), child);
    CHECK_EQUAL(status, 0);
    fixture_consume(capture, 0);
    CHECK_OK(gfy_capture_close(capture));
}

/* A limit on the size of files stands for the full disk: both cut a write short. */
static void record_until_full(size_t frame_bytes, size_t room_bytes)
{
    char source[64];
    snprintf(source, sizeof source, "pattern,bytes=%zu,fps=0", frame_bytes);
    gfy_capture *capture = fixture_open(source, 0, GFY_CAPTURE_EVERY);
    gfy_recorder *recorder;
    CHECK_OK(
        gfy_recorder_open(capture, scratch_path("full").text, GFY_RECORD_OVERWRITE, &recorder));
    struct rlimit before;
    CHECK(getrlimit(RLIMIT_FSIZE, &before) == 0);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){room_bytes, before.rlim_max}) == 0);
    for (gfy_status status = GFY_OK; status == GFY_OK;) {
        const gfy_frame *frame = fixture_next(capture);
        status = gfy_record(recorder, frame, place_stream());
        fixture_release(capture, frame);
    }
    CHECK(setrlimit(RLIMIT_FSIZE, &before) == 0);
    CHECK_ERROR(gfy_recorder_close(recorder), GFY_ERROR_IO, "frames before are whole");
    CHECK_OK(fixture_try_next(capture, FOREVER));
    CHECK_OK(gfy_capture_close(capture));
}

static void a_full_disk_leaves_whole_frames_and_whole_rows(void)
{
    for (int round = 0; round < 8; round++) {
        size_t frame_bytes = round % 2 ? 7 : 1001; /* so that each file fills first */
        record_until_full(frame_bytes, round < 2 ? 4097 : 4000 + test_random_below(9000));
        size_t data_bytes;
        size_t index_bytes;
        free(scratch_read("full.raw", &data_bytes));
        char *index = scratch_read("full.csv", &index_bytes);
        CHECK(index[index_bytes - 1] == '\n');
        free(index);
        CHECK(data_bytes && data_bytes % frame_bytes == 0);
        gfy_capture *capture = fixture_open(scratch_replay("full").text, 0, GFY_CAPTURE_EVERY);
        for (uint64_t sequence = 0; sequence < data_bytes / frame_bytes; sequence++)
            fixture_consume(capture, sequence);
        CHECK_STATUS(fixture_try_next(capture, FOREVER), GFY_END);
        CHECK_OK(gfy_capture_close(capture));
    }
}

static void a_frame_whose_write_failed_goes_to_another_recorder(void)
{
    gfy_capture *capture = fixture_open("pattern,bytes=5000,fps=0", 0, GFY_CAPTURE_EVERY);
    const gfy_frame *written = fixture_next(capture);
    const gfy_frame *refused = fixture_next(capture);
    gfy_recorder *recorder;
    struct rlimit before;
    CHECK_OK(gfy_recorder_open(capture, scratch_path("cramped").text, 0, &recorder));
    CHECK(getrlimit(RLIMIT_FSIZE, &before) == 0);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){7000, before.rlim_max}) == 0);
    CHECK_OK(gfy_record(recorder, written, place_stream()));
    CHECK_OK(gfy_record(recorder, refused, place_stream()));
    gfy_status status = gfy_recorder_close(recorder);
    CHECK(setrlimit(RLIMIT_FSIZE, &before) == 0);
    CHECK_ERROR(status, GFY_ERROR_IO, "The 1 frames before are whole");

    CHECK_OK(gfy_recorder_open(capture, scratch_path("roomy").text, 0, &recorder));
    CHECK_ERROR(gfy_record(recorder, written, place_stream()), GFY_ERROR_ARGUMENT,
                "recorded already");
    CHECK_OK(gfy_record(recorder, refused, place_stream()));
    fixture_release(capture, written);
    fixture_release(capture, refused);
    CHECK_OK(gfy_recorder_close(recorder));
    CHECK_OK(gfy_capture_close(capture));
    capture = fixture_open(scratch_replay("roomy").text, 0, GFY_CAPTURE_EVERY);
    fixture_consume(capture, 1);
    CHECK_OK(gfy_capture_close(capture));
}

const struct test_case system_cases[] = {
    TEST(the_descriptor_is_readable_while_a_call_would_not_wait),
    TEST(a_child_process_is_refused_the_capture),
    TEST(a_full_disk_leaves_whole_frames_and_whole_rows),
    TEST(a_frame_whose_write_failed_goes_to_another_recorder),
    TEST_END,
};
