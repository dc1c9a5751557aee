/* The order of work, in and between streams. */
#include "driver/conformance.h"
#include "os/clock.h"

static CUresult synchronize(void *stream)
{
    return DRIVER(cuStreamSynchronize, stream);
}

static CUresult mark_and_synchronize(void *stream)
{
    gpu_delay(0, stream);
    return synchronize(stream);
}

static void expect_relation(const char *subject, CUstream held, CUstream asked, bool looks_busy,
                            bool is_ordered)
{
    struct gate gate = gate_close(held);
    EXPECT_OF(subject, DRIVER(cuStreamQuery, asked) == CUDA_ERROR_NOT_READY, looks_busy);
    bool idle_waits = waits_for_gate(synchronize, asked, gate, looks_busy);
    EXPECT_OF(subject, idle_waits, looks_busy);
    bool work_waits = waits_for_gate(mark_and_synchronize, asked, gate_close(held), is_ordered);
    EXPECT_OF(subject, work_waits, is_ordered);
    gpu_synchronize();
}

CONFORMANCE(the_legacy_stream_is_tied_to_blocking_streams_alone)
{
    CUstream blocking = blocking_stream();
    CUstream free_running = gpu_stream();
    expect_relation("legacy behind blocking", blocking, NULL, true, true);
    expect_relation("blocking behind legacy", NULL, blocking, false, true);
    expect_relation("legacy behind per-thread", CU_STREAM_PER_THREAD, NULL, true, true);
    expect_relation("per-thread behind legacy", NULL, CU_STREAM_PER_THREAD, false, true);
    expect_relation("legacy behind non-blocking", free_running, NULL, false, false);
    expect_relation("non-blocking behind legacy", NULL, free_running, false, false);
    expect_relation("blocking behind blocking", blocking, blocking_stream(), false, false);
}

static CUresult get_own_id(void *id)
{
    return DRIVER(cuStreamGetId, CU_STREAM_PER_THREAD, id);
}

CONFORMANCE(ids_tell_streams_apart_where_handles_do_not)
{
    unsigned long long ids[5];
    struct errand errand;
    CU(cuStreamGetId, NULL, &ids[0]);
    CU(cuStreamGetId, CU_STREAM_LEGACY, &ids[1]);
    EXPECT(ids[0], ids[1]);
    CU(cuStreamGetId, CU_STREAM_PER_THREAD, &ids[1]);
    errand_start(&errand, get_own_id, &ids[2]);
    EXPECT(errand_finish(&errand), CUDA_SUCCESS);
    for (size_t i = 3; i < COUNT_OF(ids); i++) {
        CUstream stream = gpu_stream();
        CU(cuStreamGetId, stream, &ids[i]);
        CU(cuStreamDestroy, stream);
    }
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        for (size_t j = 0; j < i; j++)
            EXPECT(ids[i] == ids[j], false);
}

CONFORMANCE(the_per_thread_flag_changes_what_null_means)
{
    union {
        void *address;
        CUresult (*call)(CUstream, unsigned long long *);
    } get_id;
    unsigned long long ids[2];
    CU(cuGetProcAddress, "cuStreamGetId", &get_id.address, CUDA_API_VERSION,
       CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, NULL);
    EXPECT(get_id.call(NULL, &ids[0]), CUDA_SUCCESS);
    EXPECT(get_own_id(&ids[1]), CUDA_SUCCESS);
    EXPECT(ids[0], ids[1]);
}

CONFORMANCE(a_wait_is_for_the_record_before_it)
{
    CUstream held = gpu_stream();
    CUstream waiting = gpu_stream();
    CUevent event = new_event();
    EXPECT(DRIVER(cuEventQuery, event), CUDA_SUCCESS);
    struct gate gate = gate_close(held);
    CU(cuEventRecord, event, held);
    EXPECT(DRIVER(cuEventQuery, event), CUDA_ERROR_NOT_READY);
    CU(cuStreamWaitEvent, waiting, event, 0);
    CU(cuEventRecord, event, gpu_stream());
    CU(cuEventSynchronize, event);
    CU(cuEventDestroy, event);
    CU(cuStreamDestroy, held);
    EXPECT(waits_for_gate(mark_and_synchronize, waiting, gate, true), true);
}

CONFORMANCE(a_value_wait_is_signed_and_wraps)
{
    CUstream stream = gpu_stream();
    struct gate flag = gate_make();
    struct gate answer = gate_make();
    *flag.word = 0xfffffff0;
    CU(cuStreamWaitValue32, stream, flag.device_word, 0x7ffffff8, CU_STREAM_WAIT_VALUE_GEQ);
    CU(cuStreamWriteValue32, stream, answer.device_word, 7, 0);
    CU(cuStreamWaitValue32, stream, flag.device_word, 1, CU_STREAM_WAIT_VALUE_GEQ);
    AWAIT(*answer.word == 7);
    EXPECT(waits_for_gate(synchronize, stream, flag, true), true);
}

CONFORMANCE(a_value_must_be_aligned_and_reachable)
{
    uint32_t pageable = 0;
    CUstream stream = gpu_stream();
    CUdeviceptr word = gate_make().device_word;
    EXPECT(DRIVER(cuStreamWriteValue32, stream, word + 1, 0, 0), CUDA_ERROR_INVALID_VALUE);
    EXPECT(DRIVER(cuStreamWriteValue32, stream, cuda_address(&pageable), 0, 0),
           CUDA_ERROR_INVALID_VALUE);
    EXPECT(DRIVER(cuStreamWriteValue32, stream, word, 0, CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER),
           CUDA_ERROR_INVALID_VALUE);
    EXPECT(DRIVER(cuStreamWaitValue32, stream, word, 0, CU_STREAM_WAIT_VALUE_FLUSH),
           CUDA_ERROR_NOT_SUPPORTED);
    gpu_synchronize();
}

CONFORMANCE(a_kernel_that_fills_the_gpu_holds_up_only_other_kernels)
{
    struct buffer host = buffer_filled(BUFFER_PINNED, MIB, 4);
    struct buffer back = buffer_make(BUFFER_PINNED, MIB, 0);
    struct buffer device = buffer_make(BUFFER_DEVICE, MIB, 0);
    struct gate flag = gate_make();
    CUstream filling = gpu_stream();
    CUstream stream = gpu_stream();
    atomic_int runs = 0;
    for (int round = 1; round <= 2; round++) {
        struct gate gate = gate_fill_gpu(filling);
        CU(cuMemcpyHtoDAsync, cuda_address(device.data), host.data, MIB, stream);
        CU(cuStreamWriteValue32, stream, flag.device_word, 1, 0);
        CU(cuStreamWaitValue32, stream, flag.device_word, 1, CU_STREAM_WAIT_VALUE_GEQ);
        CU(cuMemcpyDtoHAsync, back.data, cuda_address(device.data), MIB, stream);
        CU(cuLaunchHostFunc, stream, count_up, &runs);
        CU(cuStreamSynchronize, stream);
        EXPECT(runs, round);
        EXPECT(waits_for_gate(mark_and_synchronize, stream, gate, true), true);
        gpu_synchronize();
    }
    CHECK_BUFFER(&back, 4);
}

static CUresult synchronize_event(void *event)
{
    return DRIVER(cuEventSynchronize, event);
}

static CUresult synchronize_context(void *unused)
{
    (void)unused;
    return gpu_driver()->cuCtxSynchronize();
}

/* Whether the process uses a tenth of a core while the call waits. On a crowded machine, a call
 * that is `expected` to spin gets several tries at that. */
static bool spins(CUresult (*call)(void *), CUevent event, bool expected)
{
    const uint64_t span_ns = 200 * OS_MILLISECOND;
    CUstream stream = gpu_stream();
    struct gate gate = gate_close(stream);
    struct errand errand;
    if (event)
        CU(cuEventRecord, event, stream);
    errand_start(&errand, call, event ? (void *)event : stream);
    bool busy = !expected;
    for (int tries = 0; tries < 10 && busy != expected; tries++) {
        uint64_t before_ns = os_clock_cpu_ns();
        os_clock_sleep_ns(span_ns);
        busy = os_clock_cpu_ns() - before_ns > span_ns / 10;
    }
    gate_open(gate);
    EXPECT(errand_finish(&errand), CUDA_SUCCESS);
    return busy;
}

CONFORMANCE(a_synchronize_spins_unless_it_is_told_to_block)
{
    CUevent blocking = NULL;
    CUcontext context = NULL;
    CU(cuEventCreate, &blocking, CU_EVENT_BLOCKING_SYNC);
    EXPECT(spins(synchronize, NULL, true), true);
    EXPECT(spins(synchronize_context, NULL, true), true);
    EXPECT(spins(synchronize_event, new_event(), true), true);
    EXPECT(spins(synchronize_event, blocking, false), false);
    CU(cuCtxCreate, &context, CU_CTX_SCHED_BLOCKING_SYNC, 0);
    EXPECT(spins(synchronize, NULL, false), false);
    CU(cuCtxDestroy, context);
}

CONFORMANCE(an_emulated_synchronize_sleeps_by_default)
{
    EXPECT(spins(synchronize, NULL, false), false);
}

CONFORMANCE(a_contexts_event_follows_every_stream_and_holds_up_none)
{
    CUcontext context = NULL;
    CUevent event = new_event();
    CUstream held = gpu_stream();
    CUstream other = gpu_stream();
    CU(cuCtxGetCurrent, &context);
    EXPECT(mark_and_synchronize(other), CUDA_SUCCESS);
    struct gate earlier = gate_close(held);
    EXPECT(DRIVER(cuCtxRecordEvent, context, event), CUDA_SUCCESS);
    EXPECT(DRIVER(cuEventQuery, event), CUDA_ERROR_NOT_READY);
    EXPECT(waits_for_gate(mark_and_synchronize, other, earlier, false), false);
    struct gate later = gate_close(held);
    AWAIT(DRIVER(cuEventQuery, event) == CUDA_SUCCESS);
    gate_open(later);
    gpu_synchronize();
}

static void wait_on_host(void *argument)
{
    struct gate *gates = argument;
    gate_open(gates[0]);
    AWAIT(*gates[1].word);
}

static CUresult run_host_function(void *counter)
{
    CUstream stream = gpu_stream();
    CU(cuLaunchHostFunc, stream, count_up, counter);
    return synchronize(stream);
}

CONFORMANCE(host_functions_run_one_at_a_time)
{
    struct gate gates[] = {gate_make(), gate_make()};
    atomic_int runs = 0;
    CU(cuLaunchHostFunc, gpu_stream(), wait_on_host, gates);
    AWAIT(*gates[0].word);
    EXPECT(waits_for_gate(run_host_function, &runs, gates[1], true), true);
    EXPECT(runs, 1);
    gpu_synchronize();
}

static void call_the_driver(void *result)
{
    *(CUresult *)result = DRIVER(cuStreamQuery, NULL);
}

CONFORMANCE(a_host_function_may_not_call_the_driver)
{
    CUresult result = CUDA_SUCCESS;
    CU(cuLaunchHostFunc, gpu_stream(), call_the_driver, &result);
    gpu_synchronize();
    EXPECT(result, CUDA_ERROR_NOT_PERMITTED);
}

const struct test_case stream_cases[] = {
    TEST(the_legacy_stream_is_tied_to_blocking_streams_alone),
    TEST(ids_tell_streams_apart_where_handles_do_not),
    TEST(the_per_thread_flag_changes_what_null_means),
    TEST(a_wait_is_for_the_record_before_it),
    TEST(a_value_wait_is_signed_and_wraps),
    TEST(a_value_must_be_aligned_and_reachable),
    TEST(a_kernel_that_fills_the_gpu_holds_up_only_other_kernels),
    TEST_WITH(a_synchronize_spins_unless_it_is_told_to_block, .real_only = true),
    TEST_WITH(a_synchronize_spins_unless_it_is_told_to_block, .machine = "synchronize=spin"),
    TEST_WITH(an_emulated_synchronize_sleeps_by_default, .machine = "gpus=1"),
    TEST(a_contexts_event_follows_every_stream_and_holds_up_none),
    TEST(host_functions_run_one_at_a_time),
    TEST(a_host_function_may_not_call_the_driver),
    TEST_END,
};
