/* Forks, resets, faults, failures and other machines. */
#include "fixture.h"
#include "os/clock.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void a_forked_child_gets_the_drivers_error_and_its_parent_goes_on(void)
{
    fixture_start();
    struct buffer host = buffer_filled(BUFFER_PAGEABLE, LARGE_BYTES, 1);
    struct buffer device = buffer_make(BUFFER_DEVICE, LARGE_BYTES, 0);
    CHECK_CUDA(copy(&device, &host, NULL), CUDA_SUCCESS);
    pid_t child = fork();
    if (child == 0)
        _exit(copy(&host, &device, NULL) != CUDA_ERROR_NOT_INITIALIZED);
    int status = 0;
    CHECK_EQUAL(waitpid(child, &status, 0), child);
    CHECK_EQUAL(status, 0);
    check_round_trip(true);
    buffer_free(&host);
    buffer_free(&device);
}

static void copies_are_taken_again_after_each_reset(void)
{
    fixture_start();
    for (int life = 0; life < 3; life++) {
        check_round_trip(true);
        CU(cuDevicePrimaryCtxReset, 0);
        gpu_use(0);
    }
}

static void contexts_may_come_and_go(void)
{
    fixture_start();
    for (int life = 0; life < 3; life++) {
        CUcontext context = NULL;
        CU(cuCtxCreate, &context, 0, 0);
        check_round_trip(true);
        CU(cuCtxDestroy, context);
    }
}

static void a_copy_leaves_no_trace_on_its_thread(void)
{
    fixture_start();
    struct buffer host = buffer_filled(BUFFER_PAGEABLE, LARGE_BYTES, 1);
    struct buffer device = buffer_make(BUFFER_DEVICE, LARGE_BYTES, 0);
    span_call *call = (span_call *)hooked("cuMemcpyAsync");
    uint64_t retains = gpu_counts().primary_retains;
    errno = EDOM;
    CHECK_CUDA(call(cuda_address(device.data), cuda_address(host.data), LARGE_BYTES, NULL),
               CUDA_SUCCESS);
    CHECK_EQUAL(errno, EDOM);
    CHECK(!dlerror());
    CHECK_EQUAL(gpu_counts().primary_retains, retains);
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    CU(cuThreadExchangeStreamCaptureMode, &mode);
    CHECK_EQUAL(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

static void a_fault_is_reported_in_the_drivers_words(void)
{
    fixture_start();
    check_round_trip(true);
    struct buffer host = buffer_make(BUFFER_PAGEABLE, LARGE_BYTES, 0);
    struct buffer device = buffer_make(BUFFER_DEVICE, LARGE_BYTES, 0);
    gpu_delay(20 * OS_MILLISECOND, NULL);
    gpu_fault(NULL);
    CUresult result = copy(&host, &device, NULL);
    CHECK(cuda_is_fault(result));
    CHECK_CUDA(result, gpu_driver()->cuStreamSynchronize(NULL));
    CHECK_CUDA(copy(&device, &host, NULL), result);
}

static void the_driver_finishes_whatever_the_engine_fails_at(void)
{
    fixture_start();
    check_round_trip(true);
    struct buffer ends[] = {buffer_make(BUFFER_PAGEABLE, LARGE_BYTES, 0),
                            buffer_make(BUFFER_DEVICE, LARGE_BYTES, 0)};
    for (size_t from = 0; from < 2; from++) {
        bool has_failed = true;
        for (uint64_t nth = 1; has_failed; nth++) {
            buffer_fill(&ends[from], nth);
            gpu_emulator()->fail((struct emulator_failure){nth, .result = CUDA_ERROR_UNKNOWN});
            CUresult result = copy(&ends[1 - from], &ends[from], NULL);
            const char *failed = gpu_emulator()->failed_call();
            gpu_emulator()->fail((struct emulator_failure){0});
            has_failed = failed != NULL;
            test_note("call %d, %s", (int)nth, has_failed ? failed : "none");
            CHECK_CUDA(result, CUDA_SUCCESS);
            CHECK_BUFFER(&ends[1 - from], nth);
        }
    }
    check_round_trip(true);
}

static void each_gpu_is_served_and_anothers_memory_goes_through(void)
{
    fixture_start();
    struct buffer host = buffer_filled(BUFFER_PAGEABLE, LARGE_BYTES, 1);
    struct buffer first = buffer_make(BUFFER_DEVICE, LARGE_BYTES, 0);
    gpu_use(1);
    check_round_trip(true);
    uint64_t before = passed_copies();
    CHECK_CUDA(copy(&first, &host, NULL), CUDA_SUCCESS);
    CHECK_PASSED(before, 1);
    gpu_use(0);
    CHECK_BUFFER(&first, 1);
    check_round_trip(true);
}

static void a_gpu_that_cannot_be_prepared_is_given_up(void)
{
    fixture_start();
    check_round_trip(true);
    gpu_use(1);
    gpu_emulator()->fail((struct emulator_failure){1, "cuMemHostRegister", .lasting = true});
    check_round_trip(false);
    check_round_trip(false);
    uint64_t tries = gpu_emulator()->calls_of("cuMemHostRegister");
    check_round_trip(false);
    CHECK_EQUAL(gpu_emulator()->calls_of("cuMemHostRegister"), tries);
    gpu_use(0);
    check_round_trip(true);
}

static void a_driver_without_stream_waits_is_served(void)
{
    fixture_start();
    check_round_trip(true);
}

static void a_gpu_that_reaches_pageable_memory_is_left_alone(void)
{
    fixture_start();
    check_round_trip(false);
}

static void such_a_gpu_is_not_handed_a_mapped_file(void)
{
    fixture_start();
    struct buffer file = buffer_filled(BUFFER_FILE, LARGE_BYTES, 1);
    struct buffer device = buffer_filled(BUFFER_DEVICE, LARGE_BYTES, 2);
    CHECK_CUDA(copy(&device, &file, NULL), CUDA_SUCCESS);
    CHECK_BUFFER(&device, 1);
    buffer_fill(&device, 3);
    CHECK_CUDA(copy(&file, &device, NULL), CUDA_SUCCESS);
    CHECK_BUFFER(&file, 3);
    buffer_free(&file);
    buffer_free(&device);
}

static void such_a_gpu_is_served_if_the_variable_forces_staging(void)
{
    fixture_start();
    check_round_trip(true);
}

const struct test_case life_cases[] = {
    TEST(a_forked_child_gets_the_drivers_error_and_its_parent_goes_on),
    TEST_WITH(copies_are_taken_again_after_each_reset, .isolated = true),
    TEST_WITH(contexts_may_come_and_go, .isolated = true),
    TEST_WITH(a_copy_leaves_no_trace_on_its_thread, .isolated = true, .emulated_only = true),
    TEST_WITH(a_fault_is_reported_in_the_drivers_words, .isolated = true, .emulated_only = true),
    TEST_WITH(the_driver_finishes_whatever_the_engine_fails_at, .isolated = true,
              .emulated_only = true),
    TEST_WITH(each_gpu_is_served_and_anothers_memory_goes_through, .machine = "gpus=2"),
    TEST_WITH(a_gpu_that_cannot_be_prepared_is_given_up, .machine = "gpus=2"),
    TEST_WITH(a_driver_without_stream_waits_is_served, .machine = "stream-waits=no"),
    TEST_WITH(a_gpu_that_reaches_pageable_memory_is_left_alone, .machine = "pageable-access=yes"),
    TEST_WITH(such_a_gpu_is_not_handed_a_mapped_file,
              .machine = "pageable-access=yes,mapped-files=fault"),
    TEST_WITH(such_a_gpu_is_served_if_the_variable_forces_staging, .machine = "pageable-access=yes",
              .environment = "GPUFERRY_PAGEABLE=staged"),
    TEST_END,
};
