/* The conformance suite's frame and fixtures. */
#include "driver/conformance.h"

#include "os/clock.h"

#include <stdio.h>

static int differences;

void conformance_run(void (*steps)(void))
{
    differences = 0;
    gpu_prepare();
    steps();
    CHECK_EQUAL(differences, 0);
}

void conformance_expect(struct test_place place, const char *subject, const char *text,
                        int64_t actual, int64_t expected)
{
    if (actual == expected)
        return;
    differences++;
    printf("  line %d: %s%s%s is %lld, not %lld\n", place.line, subject, *subject ? ": " : "", text,
           (long long)actual, (long long)expected);
    fflush(stdout);
}

static void run_errand(void *argument)
{
    struct errand *errand = argument;
    CU(cuCtxSetCurrent, errand->context);
    errand->begun = true;
    errand->result = errand->call(errand->argument);
    errand->done = true;
}

void errand_start(struct errand *errand, CUresult (*call)(void *), void *argument)
{
    *errand = (struct errand){.call = call, .argument = argument};
    CU(cuCtxGetCurrent, &errand->context);
    errand->thread = os_thread_start("errand", run_errand, errand);
    CHECK(errand->thread);
    AWAIT(errand->begun);
}

bool errand_is_stuck(struct errand *errand, bool expected)
{
    uint64_t brief_ns = (test_on_real_gpu() ? 50 : 5) * OS_MILLISECOND;
    uint64_t long_ns = (test_on_real_gpu() ? 1 : 20) * OS_SECOND;
    uint64_t deadline_ns = os_clock_ns() + (expected ? brief_ns : long_ns);
    while (!errand->done && os_clock_ns() < deadline_ns)
        os_clock_sleep_ns(100 * OS_MICROSECOND);
    return !errand->done;
}

CUresult errand_finish(struct errand *errand)
{
    os_thread_join(errand->thread);
    return errand->result;
}

bool waits_for_gate(CUresult (*call)(void *), void *argument, struct gate gate, bool expected)
{
    struct errand errand;
    errand_start(&errand, call, argument);
    bool stuck = errand_is_stuck(&errand, expected);
    gate_open(gate);
    CUresult result = errand_finish(&errand);
    EXPECT(result == CUDA_ERROR_NOT_READY ? CUDA_SUCCESS : result, CUDA_SUCCESS);
    return stuck;
}

CUstream blocking_stream(void)
{
    CUstream stream = NULL;
    CU(cuStreamCreate, &stream, 0);
    return stream;
}

CUevent new_event(void)
{
    CUevent event = NULL;
    CU(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    return event;
}

CUarray new_array(size_t width, size_t height, size_t depth)
{
    CUarray array = NULL;
    CUDA_ARRAY3D_DESCRIPTOR shape = {width, height, depth, CU_AD_FORMAT_FLOAT, 1, 0};
    CU(cuArray3DCreate, &array, &shape);
    return array;
}

void count_up(void *counter)
{
    ++*(atomic_int *)counter;
}

TEST_MAIN(stream_cases, copy_cases, memory_cases, call_cases, capture_cases, graph_cases,
          life_cases, queue_cases, block_cases)
