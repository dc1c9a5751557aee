/* Planned failures, counts, and many streams. */
#include "driver/emulated/cases.h"
#include "os/thread.h"

static void the_nth_call_fails_and_does_nothing(void)
{
    gpu_prepare();
    const struct emulator_control *control = gpu_emulator();
    uint64_t events = gpu_counts().events;
    CUevent event = NULL;
    control->fail((struct emulator_failure){.nth = 2});
    CU(cuEventCreate, &event, 0);
    CU(cuEventDestroy, event);
    CHECK(!control->failed_call());
    CU_FAILS(OUT_OF_MEMORY, cuEventCreate, &event, 0);
    CHECK_STRING(control->failed_call(), "cuEventCreate");
    CHECK_EQUAL(gpu_counts().events, events);
    CU(cuEventCreate, &event, 0);

    uint64_t calls = control->calls_of("cuEventDestroy");
    control->fail((struct emulator_failure){1, "cuEventDestroy", CUDA_ERROR_UNKNOWN, true});
    CU(cuEventQuery, event);
    CU_FAILS(UNKNOWN, cuEventDestroy, event);
    CU_FAILS(UNKNOWN, cuEventDestroy, event);
    control->fail((struct emulator_failure){0});
    CU(cuEventDestroy, event);
    CU_FAILS(INVALID_HANDLE, cuEventDestroy, event);
    CHECK_EQUAL(control->calls_of("cuEventDestroy"), calls + 4);
}

static void a_context_takes_what_it_owns_with_it(void)
{
    gpu_prepare();
    struct emulator_counts before = gpu_counts();
    CUcontext context = NULL;
    CU(cuCtxCreate, &context, 0, 0);
    gpu_prepare();
    struct emulator_counts prepared = gpu_counts();
    struct buffer registered = buffer_make(BUFFER_REGISTERED, MIB, 0);
    struct buffer device = buffer_make(BUFFER_DEVICE, MIB, 0);
    CU(cuArray3DCreate, &(CUarray){0},
       &(CUDA_ARRAY3D_DESCRIPTOR){8, 2, 0, CU_AD_FORMAT_HALF, 2, 0});
    CU(cuEventCreate, &(CUevent){0}, 0);
    struct emulator_counts during = gpu_counts();
    CHECK_EQUAL(during.contexts, before.contexts + 1);
    CHECK_EQUAL(during.modules, before.modules + 1);
    CHECK_EQUAL(during.streams, before.streams + 1);
    CHECK_EQUAL(during.events, before.events + 1);
    CHECK_EQUAL(during.registrations, before.registrations + 1);
    CHECK_EQUAL(during.pinned_bytes, prepared.pinned_bytes + registered.base_bytes);
    CHECK_EQUAL(during.device_bytes, prepared.device_bytes + device.base_bytes + 64);
    CU(cuCtxDestroy, context);
    struct emulator_counts after = gpu_counts();
    CHECK_BYTES(&after, &before, offsetof(struct emulator_counts, max_pinned_bytes));
}

static void a_fault_frees_held_streams_and_those_that_await_them(void)
{
    CUcontext doomed = NULL;
    CUevent event = NULL;
    CUstream survivor = gpu_stream();
    CU(cuCtxCreate, &doomed, 0, 0);
    CUstream held = gpu_stream();
    gpu_delay(UINT64_MAX, gpu_stream());
    gate_close(held);
    CU(cuEventCreate, &event, 0);
    CU(cuEventRecord, event, held);
    CU(cuStreamWaitEvent, survivor, event, 0);
    CU_FAILS(NOT_READY, cuStreamQuery, survivor);
    gpu_emulator()->fault(NULL);
    CU_FAILS(ILLEGAL_ADDRESS, cuStreamQuery, held);
    CU(cuStreamSynchronize, survivor);
    CU(cuCtxDestroy, doomed);
}

static void work_on_freed_memory_faults(void)
{
    CUstream late = gpu_stream();
    CUstream early = gpu_stream();
    CUdeviceptr address = 0;
    CU(cuMemAllocAsync, &address, KIB, early);
    struct gate gate = gate_close(late);
    CU(cuMemsetD8Async, address, 0, KIB, late);
    CU(cuMemFreeAsync, address, early);
    CU(cuStreamSynchronize, early);
    gate_open(gate);
    CU_FAILS(ILLEGAL_ADDRESS, cuStreamSynchronize, late);
}

/* Each stream opens the gate of the one made before it. */
static void hundreds_of_held_streams_all_finish(void)
{
    CUstream streams[300];
    struct gate gate = gate_make();
    struct gate last = gate;
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        streams[i] = gpu_stream();
        struct gate next = gate_close(streams[i]);
        CU(cuStreamWriteValue32, streams[i], gate.device_word, 1, 0);
        gate = next;
    }
    CHECK_EQUAL(gpu_counts().busy_streams, COUNT_OF(streams));
    gate_open(gate);
    gpu_synchronize();
    CHECK_EQUAL(*last.word, 1);
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        CU(cuStreamDestroy, streams[i]);
}

static void fill_again_and_again(void *unused)
{
    (void)unused;
    gpu_use(0);
    CUstream stream = gpu_stream();
    CUdeviceptr address = 0;
    CU(cuMemAlloc, &address, KIB);
    for (int turn = 0; turn < 1000; turn++) {
        CU(cuMemsetD8Async, address, 0, KIB, stream);
        if (turn % 3)
            CU(cuStreamSynchronize, stream);
    }
    CU(cuMemFree, address);
}

static void streams_that_keep_falling_idle_lose_no_work(void)
{
    os_thread *threads[8];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = os_thread_start("filler", fill_again_and_again, NULL);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        os_thread_join(threads[i]);
    CHECK_EQUAL(gpu_counts().busy_streams, 0);
}

static void fill_and_leave(void *buffer)
{
    gpu_use(0);
    gpu_delay(1000000, CU_STREAM_PER_THREAD);
    gpu_fill(((struct buffer *)buffer)->data, KIB, 6, CU_STREAM_PER_THREAD);
}

static void a_thread_s_work_outlives_it(void)
{
    struct buffer buffer = buffer_make(BUFFER_DEVICE, KIB, 0);
    os_thread_join(os_thread_start("leaver", fill_and_leave, &buffer));
    CU(cuStreamSynchronize, NULL);
    CHECK_BUFFER(&buffer, 6);
    buffer_free(&buffer);
}

/* A driver may let these pass, so they are no part of the conformance suite. */
static void what_cuda_h_forbids_is_refused(void)
{
    CUcontext context = gpu_use(0);
    struct buffer managed = buffer_make(BUFFER_MANAGED, KIB, 0);
    CU_FAILS(INVALID_VALUE, cuStreamWriteValue32, NULL, cuda_address(managed.data), 1, 0);
    CU_FAILS(INVALID_CONTEXT, cuCtxEnablePeerAccess, context, 0);
    buffer_free(&managed);
}

static const struct test_case cases[] = {
    TEST_WITH(the_nth_call_fails_and_does_nothing, .emulated_only = true),
    TEST_WITH(a_context_takes_what_it_owns_with_it, .emulated_only = true),
    TEST_WITH(a_fault_frees_held_streams_and_those_that_await_them, .emulated_only = true),
    TEST_WITH(hundreds_of_held_streams_all_finish, .emulated_only = true),
    TEST_WITH(streams_that_keep_falling_idle_lose_no_work, .emulated_only = true),
    TEST_WITH(a_thread_s_work_outlives_it, .emulated_only = true),
    TEST_WITH(what_cuda_h_forbids_is_refused, .emulated_only = true),
    TEST_WITH(work_on_freed_memory_faults, .emulated_only = true, .isolated = true),
    TEST_END,
};
TEST_MAIN(cases, machine_cases, peer_cases, platform_cases)
