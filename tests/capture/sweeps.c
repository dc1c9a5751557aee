/* Converted, raw and GenTL captures and their sets, with each driver call and each allocation
 * failing in turn. */
#include "capture/gentl/rig.h"

#include "support/sweep/sweep.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Enough for several threads to share the reading of a file. */
#define RAW_FRAME_BYTES (128 * KIB)
#define ZEROS "raw:/dev/zero,bytes=8"

struct run {
    const char *source; /* whose first frame is the pattern's, unless it is ZEROS */
    const char *convert;
    gfy_engine *engine;
    CUstream stream;
    /* The second is a pattern, to make a set with. */
    gfy_capture *captures[2];
    const gfy_frame *frames[2];
};

static gfy_status release_all(struct run *run)
{
    for (size_t i = 0; i < 2; i++) {
        if (run->frames[i])
            TRY(gfy_capture_release(run->captures[i], run->frames[i], run->stream));
        run->frames[i] = NULL;
    }
    return GFY_OK;
}

/* One swept step, since a failure on a source's thread shows only in a later call. */
static gfy_status open_and_take(struct run *run)
{
    gfy_capture_options options = {
        .size = sizeof options, .slots = 2, .stopped = true, .convert = run->convert};
    gfy_stream streams[] = {run->stream, run->stream};
    TRY(gfy_capture_open(run->engine, run->source, &options, &run->captures[0]));
    TRY(gfy_capture_open_host("pattern,8x2,fps=0", &options, &run->captures[1]));
    if (fixture_describe(run->captures[0])->port_url)
        TRY(gfy_port_read(run->captures[0], 0, &(uint32_t){0}, 4));
    TRY(gfy_capture_start(run->captures, 2));
    TRY(gfy_capture_next_set(run->captures, 2, run->frames, GFY_MATCH_SEQUENCE, 0, FOREVER,
                             streams));
    return gfy_capture_stop(run->captures, 2);
}

static void scenario(void *argument)
{
    struct run *run = argument;
    run->engine = engine_open_with(MIB, 1);
    run->captures[0] = run->captures[1] = NULL;
    plan->next_id = 0;
    plan->due = 1;
    if (SWEPT(open_and_take(run))) {
        CHECK_EQUAL(run->frames[0]->status, GFY_FRAME_GOOD);
        gpu_check(run->frames[0]->address, run->frames[0]->bytes, 0, run->stream);
        CU(cuStreamSynchronize, run->stream);
        CHECK_EQUAL(gpu_mismatches() != 0, strcmp(run->source, ZEROS) == 0);
        SWEPT(release_all(run));
    }
    CHECK_OK(release_all(run));
    CHECK_OK(gfy_capture_close(run->captures[1]));
    rig_close(run->captures[0]);
    CHECK_OK(gfy_close(run->engine));
}

static void sweep_both_kinds(const char *source, const char *convert)
{
    rig_load();
    gpu_prepare();
    struct run run = {source, convert, .stream = gpu_stream()};
    CHECK_AT_LEAST(sweep(SWEEP_ALLOCATIONS, source, scenario, &run), 1);
    CHECK_AT_LEAST(sweep(SWEEP_DRIVER_CALLS, source, scenario, &run), 1);
}

static void anything_may_fail_as_a_file_or_a_device_is_read(void)
{
    char source[600];
    void *frame = malloc(RAW_FRAME_BYTES);
    CHECK(frame);
    pattern_fill(frame, RAW_FRAME_BYTES, 0);
    scratch_write("frame", frame, RAW_FRAME_BYTES);
    free(frame);
    snprintf(source, sizeof source, "raw:%s,bytes=%zu", scratch_path("frame").text,
             (size_t)RAW_FRAME_BYTES);
    sweep_both_kinds(source, NULL);
    sweep_both_kinds(ZEROS, NULL);
}

/* Grey stays as it is, so the converted frame is the pattern too. */
static void anything_may_fail_as_gentl_s_frames_are_converted(void)
{
    char source[600];
    snprintf(source, sizeof source, "gentl:%s,port=own,64x8,Mono8", rig_path("test.cti").text);
    sweep_both_kinds(source, "gray8");
}

static void open_direct(void *argument)
{
    gfy_engine *engine = engine_open_with(MIB, 1);
    gfy_capture_options options = {.size = sizeof options, .slots = 2};
    gfy_capture *capture;
    SWEPT(gfy_capture_open(engine, argument, &options, &capture));
    rig_close(capture);
    CHECK_OK(gfy_close(engine));
}

static void anything_may_fail_as_a_producer_is_offered_gpu_memory(void)
{
    char source[600];
    rig_load();
    for (int trusted = 0; trusted < 2; trusted++) {
        snprintf(source, sizeof source, "gentl:%s,port=own,memory=%srdma",
                 rig_path("test.cti").text, trusted ? "trusted_" : "");
        CHECK_AT_LEAST(
            sweep(trusted ? SWEEP_DRIVER_CALLS : SWEEP_ALLOCATIONS, source, open_direct, source),
            1);
    }
}

static const struct test_case cases[] = {
    TEST_WITH(anything_may_fail_as_a_file_or_a_device_is_read, .emulated_only = true),
    TEST_WITH(anything_may_fail_as_gentl_s_frames_are_converted, .emulated_only = true),
    TEST_WITH(anything_may_fail_as_a_producer_is_offered_gpu_memory, .emulated_only = true),
    TEST_END,
};
TEST_MAIN(cases)
