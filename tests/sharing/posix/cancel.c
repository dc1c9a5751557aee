/* pthread_cancel of threads that are inside the library. */
#include "os/clock.h"
#include "sharing/posix/threads.h"

#include <ftw.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct errand {
    void (*run)(void *);
    void *argument;
    bool finished;
};

static void *run_with_request_pending(void *argument)
{
    struct errand *errand = argument;
    pthread_cancel(pthread_self());
    errand->run(errand->argument);
    errand->finished = true;
    pthread_testcancel();
    return NULL;
}

/* The request is there from the start, so the first cancellation point in `run` would act on it. */
static void check_defers_cancellation(void (*run)(void *), void *argument)
{
    struct errand errand = {.run = run, .argument = argument};
    pthread_t thread;
    void *result = NULL;
    CHECK_EQUAL(pthread_create(&thread, NULL, run_with_request_pending, &errand), 0);
    CHECK_EQUAL(pthread_join(thread, &result), 0);
    CHECK(errand.finished);
    CHECK(result == PTHREAD_CANCELED);
}

static void open_engine(void *engine)
{
    gfy_options options = GFY_OPTIONS_INIT;
    options.staging_bytes = MIB;
    CHECK_OK(gfy_open(&options, engine));
}

struct opening {
    gfy_engine *engine;
    gfy_file *file;
};

static void open_file(void *argument)
{
    struct opening *opening = argument;
    CHECK_OK(gfy_file_open(opening->engine, "/proc/self/exe", GFY_FILE_READ, &opening->file));
}

static void opening_an_engine_or_a_file_finishes_first(void)
{
    struct opening opening = {0};
    check_defers_cancellation(open_engine, &opening.engine);
    check_defers_cancellation(open_file, &opening);
    CHECK_OK(gfy_close(opening.engine));
}

static void read_and_close(void *argument)
{
    struct opening *opening = argument;
    void *device = NULL;
    CHECK_OK(gfy_alloc(opening->engine, GFY_MEMORY_DEVICE, 0, 64 * KIB, &device));
    for (int round = 0; round < 20; round++) {
        CHECK_OK(gfy_read(opening->file, device, 64 * KIB, 0, NULL));
        CHECK_OK(gfy_wait(opening->engine, NULL));
    }
    CHECK_OK(gfy_close(opening->engine));
}

/* A thread in gfy_wait runs the read's steps, and pread is a cancellation point. */
static void waiting_and_closing_finish_first(void)
{
    struct opening opening = {.engine = engine_open()};
    open_file(&opening);
    check_defers_cancellation(read_and_close, &opening);
}

static const gfy_frame *pass_a_frame(gfy_capture *capture)
{
    const gfy_frame *frame = NULL;
    gfy_commit commit = GFY_COMMIT_INIT;
    commit.bytes = 64;
    CHECK_OK(gfy_feed_take(capture, &commit.buffer, NULL, 0));
    CHECK_OK(gfy_feed_commit(capture, &commit));
    CHECK_OK(gfy_capture_next(capture, &frame, 0, NULL));
    return frame;
}

static void feed_and_record(void *name)
{
    gfy_capture *capture = NULL;
    gfy_recorder *recorder = NULL;
    intptr_t descriptor;
    CHECK_OK(gfy_capture_open_host("fed,bytes=64", NULL, &capture));
    CHECK_OK(gfy_capture_descriptor(capture, &descriptor));
    CHECK_OK(gfy_recorder_open(capture, name, 0, &recorder));
    const gfy_frame *frame = pass_a_frame(capture);
    CHECK_OK(gfy_record(recorder, frame, NULL));
    CHECK_OK(gfy_capture_release(capture, frame, NULL));
    CHECK_OK(gfy_recorder_close(recorder));
    CHECK_OK(gfy_feed_end(capture, NULL));
    CHECK_OK(gfy_capture_close(capture));

    char source[128];
    snprintf(source, sizeof source, "replay:%s", (char *)name);
    CHECK_OK(gfy_capture_open_host(source, NULL, &capture));
    CHECK_OK(gfy_capture_close(capture));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

static void capture_calls_that_do_not_wait_finish_first(void)
{
    char folder[] = "/tmp/gpuferry-XXXXXX";
    char name[64];
    CHECK(mkdtemp(folder));
    snprintf(name, sizeof name, "%s/frames", folder);
    check_defers_cancellation(feed_and_record, name);
    CHECK_EQUAL(nftw(folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS), 0);
}

static void *await_frame(void *capture)
{
    const gfy_frame *frame = NULL;
    gfy_capture_next(capture, &frame, -1, NULL);
    return NULL;
}

static void *take_every_buffer(void *capture)
{
    void *buffer = NULL;
    while (gfy_feed_take(capture, &buffer, NULL, -1) == GFY_OK)
        continue;
    return NULL;
}

static void cancel_within(void *(*wait)(void *), gfy_capture *capture)
{
    pthread_t thread;
    void *result = NULL;
    CHECK_EQUAL(pthread_create(&thread, NULL, wait, capture), 0);
    os_clock_sleep_ns(20 * OS_MILLISECOND);
    CHECK_EQUAL(pthread_cancel(thread), 0);
    CHECK_EQUAL(pthread_join(thread, &result), 0);
    CHECK(result == PTHREAD_CANCELED);
}

static void an_endless_wait_for_a_frame_or_a_buffer_can_be_cancelled(void)
{
    gfy_capture *capture = NULL;
    CHECK_OK(gfy_capture_open_host("fed,bytes=64", NULL, &capture));
    cancel_within(await_frame, capture);
    CHECK_OK(gfy_capture_release(capture, pass_a_frame(capture), NULL));
    cancel_within(take_every_buffer, capture);
    CHECK_OK(gfy_capture_close(capture));
}

const struct test_case cancel_cases[] = {
    TEST(opening_an_engine_or_a_file_finishes_first),
    TEST(waiting_and_closing_finish_first),
    TEST(capture_calls_that_do_not_wait_finish_first),
    TEST(an_endless_wait_for_a_frame_or_a_buffer_can_be_cancelled),
    TEST_END,
};
