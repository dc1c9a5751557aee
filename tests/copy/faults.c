/* A context that faults, is reset or is destroyed under the engine. */
#include "copy/cases.h"
#include "os/clock.h"

#include <stdlib.h>

#define STREAMS 12

/* The mirrors outlive the context, so their host parts are freed by the end of the process. */
static struct mirror device, hosts[STREAMS];
static struct rig rigs[STREAMS];

/* More streams than lanes, so that every route has copies queued. They all wait for the first. */
static struct gate queue_behind_a_gate(bool faulty)
{
    gfy_engine *engine = engine_open();
    CUevent event = NULL;
    CU(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    device = mirror_make(BUFFER_DEVICE, WRAPPING_BYTES);
    for (size_t i = 0; i < STREAMS; i++) {
        rigs[i] = rig_with(engine);
        hosts[i] = mirror_make(BUFFER_PAGEABLE, WRAPPING_BYTES);
    }
    struct gate gate = gate_close(rigs->stream);
    if (faulty)
        gpu_fault(rigs->stream);
    CU(cuEventRecord, event, rigs->stream);
    for (size_t i = 0; i < STREAMS; i++) {
        CU(cuStreamWaitEvent, rigs[i].stream, event, 0);
        CHECK_OK(gfy_copy(engine, hosts[i].buffer.data, device.buffer.data, WRAPPING_BYTES,
                          rigs[i].stream));
    }
    return gate;
}

/* Unmaps them, so that a worker that still used one would crash. */
static void check_undelivered_and_free(void)
{
    for (size_t i = 0; i < STREAMS; i++) {
        CHECK_BUFFER_BYTES(&hosts[i].buffer, hosts[i].model);
        buffer_free(&hosts[i].buffer);
    }
    os_clock_sleep_ns(2 * OS_MILLISECOND);
}

static void a_fault_is_reported_by_query_and_wait_and_close_returns(void)
{
    gate_open(queue_behind_a_gate(true));
    struct rig rig = rigs[STREAMS - 1];
    AWAIT(gfy_query(rig.engine, rig.stream) == GFY_ERROR_GPU_FAULT);
    CHECK_ERROR(gfy_wait(rig.engine, rig.stream), GFY_ERROR_GPU_FAULT, "faulted");
    CHECK_STATUS(gfy_copy(rig.engine, device.buffer.data, hosts->buffer.data, 8, rig.stream),
                 GFY_ERROR_GPU_FAULT);
    check_undelivered_and_free();
    CHECK_OK(gfy_close(rig.engine));
}

static void a_fault_wakes_a_thread_that_is_waiting(void)
{
    gate_open(queue_behind_a_gate(true));
    CHECK_STATUS(gfy_wait(rigs->engine, rigs->stream), GFY_ERROR_GPU_FAULT);
    check_undelivered_and_free();
    CHECK_OK(gfy_close(rigs->engine));
}

static void a_fault_that_nobody_asked_about_is_reported_by_close(void)
{
    gate_open(queue_behind_a_gate(true));
    CHECK_ERROR(gfy_close(rigs->engine), GFY_ERROR_GPU_FAULT, "faulted");
    check_undelivered_and_free();
}

/* cuda.h says of each that the context cannot be used again, though no access went astray. */
static void every_lasting_error_is_a_fault_and_close_returns(void)
{
    static const CUresult results[] = {CUDA_ERROR_CONTAINED, CUDA_ERROR_TENSOR_MEMORY_LEAK,
                                       CUDA_ERROR_MPS_CLIENT_TERMINATED,
                                       CUDA_ERROR_EXTERNAL_DEVICE};
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        test_note("error %d", (int)results[i]);
        gpu_use(0);
        struct gate gate = queue_behind_a_gate(false);
        gpu_emulator()->fault_with(NULL, results[i]);
        gate_open(gate);
        CHECK_ERROR(gfy_close(rigs->engine), GFY_ERROR_GPU_FAULT, "faulted");
        check_undelivered_and_free();
        CU(cuDevicePrimaryCtxReset, 0);
        free(device.model);
        for (size_t stream = 0; stream < STREAMS; stream++)
            free(hosts[stream].model);
    }
}

/* What has arrived by then is right, and the rest is untouched. */
static void check_fault_in_mid_copy(size_t staging_bytes)
{
    size_t bytes = test_scale(16, 16, 2) * MIB;
    struct rig rig = rig_with(engine_open_with(staging_bytes, 4));
    device = mirror_make(BUFFER_DEVICE, bytes);
    hosts[0] = mirror_make(BUFFER_PAGEABLE, bytes);
    uint8_t *found = hosts->buffer.data;
    CHECK_OK(gfy_copy(rig.engine, found, device.buffer.data, bytes, rig.stream));
    gpu_emulator()->fault(NULL);
    CHECK_STATUS(gfy_wait(rig.engine, rig.stream), GFY_ERROR_GPU_FAULT);
    for (size_t i = 0; i < bytes; i++)
        CHECK(found[i] == device.model[i] || found[i] == hosts->model[i]);
    buffer_free(&hosts->buffer);
    CHECK_OK(gfy_close(rig.engine));
}

static void a_fault_in_mid_copy_delivers_no_wrong_byte(void)
{
    check_fault_in_mid_copy(MIB);
}

static void a_fault_in_a_woven_copy_delivers_no_wrong_byte(void)
{
    check_fault_in_mid_copy(32 * MIB);
}

static void check_round_trip(gfy_engine *engine)
{
    struct rig rig = rig_with(engine);
    struct mirror there = mirror_make(BUFFER_DEVICE, WRAPPING_BYTES);
    struct mirror here = mirror_make(BUFFER_PAGEABLE, WRAPPING_BYTES);
    mirror_copy_all(rig, &there, &here);
    mirror_random_span(rig, &here, &there);
    rig_wait(rig);
    CHECK_MIRROR(&here);
    mirror_free(&here);
    mirror_free(&there);
}

static void the_engine_goes_on_after_a_device_reset(void)
{
    gfy_engine *engine = engine_open();
    void *lost[2];
    for (size_t turn = 0; turn < test_scale(1, 12, 2); turn++) {
        CHECK_OK(gfy_alloc(engine, GFY_MEMORY_DEVICE, 0, MIB, &lost[0]));
        CHECK_OK(gfy_alloc(engine, GFY_MEMORY_PINNED, 0, MIB, &lost[1]));
        check_round_trip(engine);
        CU(cuDevicePrimaryCtxReset, 0);
        gpu_use(0);
        /* It may well get the lost allocation's address. */
        struct buffer newer = buffer_filled(BUFFER_DEVICE, MIB - 512, 1);
        CHECK_OK(gfy_free(engine, lost[turn % 2]));
        CHECK_BUFFER(&newer, 1);
    }
    check_round_trip(engine);
    CHECK_OK(gfy_close(engine));
}

static void a_reset_with_copies_queued_neither_crashes_nor_hangs(void)
{
    gate_open(queue_behind_a_gate(false));
    CU(cuDevicePrimaryCtxReset, 0);
    gfy_status status = gfy_close(rigs->engine);
    if (status != GFY_OK)
        CHECK_ERROR(status, GFY_ERROR_DRIVER, "reset");
    for (size_t i = 0; status == GFY_OK && i < STREAMS; i++)
        CHECK_BUFFER_BYTES(&hosts[i].buffer, device.model);
}

static void a_reset_after_a_fault_gives_a_working_engine_again(void)
{
    gate_open(queue_behind_a_gate(true));
    CHECK_STATUS(gfy_wait(rigs->engine, rigs->stream), GFY_ERROR_GPU_FAULT);
    CU(cuDevicePrimaryCtxReset, 0);
    gpu_use(0);
    check_round_trip(rigs->engine);
    check_undelivered_and_free();
    CHECK_OK(gfy_close(rigs->engine));
}

static void the_engine_outlives_the_context_that_it_was_opened_in(void)
{
    CUcontext context = NULL;
    CU(cuCtxCreate, &context, 0, 0);
    gfy_engine *engine = engine_open();
    check_round_trip(engine);
    CU(cuCtxDestroy, context);
    check_round_trip(engine);
    CHECK_OK(gfy_close(engine));
}

/* The harness fails a case whose process does not end well. */
static void exit_with_copies_queued_and_no_close_is_clean(void)
{
    gate_open(queue_behind_a_gate(false));
}

const struct test_case fault_cases[] = {
    TEST_WITH(a_fault_is_reported_by_query_and_wait_and_close_returns, .isolated = true),
    TEST_WITH(a_fault_wakes_a_thread_that_is_waiting, .isolated = true),
    TEST_WITH(a_fault_wakes_a_thread_that_is_waiting, .machine = "stream-waits=no"),
    TEST_WITH(a_fault_that_nobody_asked_about_is_reported_by_close, .isolated = true),
    TEST_WITH(every_lasting_error_is_a_fault_and_close_returns, .machine = "gpus=1"),
    TEST_WITH(a_fault_in_mid_copy_delivers_no_wrong_byte, .machine = "gpus=1"),
    TEST_WITH(a_fault_in_mid_copy_delivers_no_wrong_byte, .machine = "stream-waits=no"),
    TEST_WITH(a_fault_in_a_woven_copy_delivers_no_wrong_byte, .machine = "gpus=1"),
    TEST_WITH(the_engine_goes_on_after_a_device_reset, .isolated = true),
    TEST_WITH(a_reset_with_copies_queued_neither_crashes_nor_hangs, .isolated = true),
    TEST_WITH(a_reset_after_a_fault_gives_a_working_engine_again, .machine = "gpus=1"),
    TEST_WITH(the_engine_outlives_the_context_that_it_was_opened_in, .isolated = true),
    TEST_WITH(exit_with_copies_queued_and_no_close_is_clean, .isolated = true),
    TEST_END,
};
