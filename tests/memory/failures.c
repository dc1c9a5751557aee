/* A pin that cannot be made says why, and leaves all as it was. */
#include "memory/cases.h"
#include "support/sweep/sweep.h"

#define BYTES (5 * MIB)

static void bad_arguments_are_refused(void)
{
    gfy_engine *engine = engine_open();
    char byte = 0;
    gfy_pinned *pinned = (gfy_pinned *)engine;
    void *address = engine;
    const gfy_status refused = GFY_ERROR_ARGUMENT;
    CHECK_ERROR(gfy_pin(NULL, &byte, 1, 0, &pinned), refused, "engine is NULL");
    CHECK(!pinned);
    CHECK_ERROR(gfy_pin(engine, NULL, 1, 0, &pinned), refused, "address is NULL");
    CHECK_ERROR(gfy_pin(engine, &byte, 1, 0, NULL), refused, "pinned is NULL");
    CHECK_ERROR(gfy_pin(engine, &byte, SIZE_MAX, 0, &pinned), refused, "negative");
    CHECK_ERROR(gfy_pin(engine, &byte, 1, 64, &pinned), refused, "0x40");
    for (enum buffer_kind kind = BUFFER_MANAGED; kind <= BUFFER_DEVICE; kind++) {
        struct buffer buffer = buffer_make(kind, KIB, 0);
        CHECK_ERROR(gfy_pin(engine, buffer.data, KIB, 0, &pinned), refused, "without a pin");
        buffer_free(&buffer);
    }
    CHECK_OK(gfy_pin(engine, NULL, 0, 0, &pinned));
    CHECK_OK(gfy_pinned_address(pinned, &address));
    CHECK(!pinned && !address);
    CHECK_OK(gfy_unpin(pinned));
    CHECK_OK(gfy_close(engine));
}

static void check_upload(struct rig rig, const struct buffer *host, uint64_t seed)
{
    struct buffer device = buffer_make(BUFFER_DEVICE, host->bytes, 0);
    CHECK_OK(gfy_copy(rig.engine, device.data, host->data, host->bytes, rig.stream));
    rig_wait(rig);
    CHECK_BUFFER(&device, seed);
    buffer_free(&device);
}

static void a_range_too_large_for_the_driver_is_pinned_in_pieces(void)
{
    struct rig rig = rig_with(engine_open_with(MIB, 1));
    struct buffer host = buffer_filled(BUFFER_PAGEABLE, BYTES, 1);
    struct emulator_counts before = gpu_counts();
    gfy_pinned *pinned = pin_part(rig.engine, host.data, 0, BYTES);
    CHECK_EQUAL(gpu_counts().pinned_bytes, before.pinned_bytes + BYTES);
    check_upload(rig, &host, 1);
    CHECK_EQUAL(engine_route_bytes(rig.engine, GFY_ROUTE_DIRECT), BYTES);
    CHECK_OK(gfy_unpin(pinned));

    gpu_emulator()->fail((struct emulator_failure){
        .nth = 4, .only = "cuMemHostRegister", .result = CUDA_ERROR_NOT_PERMITTED});
    CHECK_ERROR(gfy_pin(rig.engine, host.data, BYTES, 0, &pinned), GFY_ERROR_DRIVER,
                "NOT_PERMITTED");
    CHECK_EQUAL(gpu_counts().registrations, before.registrations);
    buffer_free(&host);
    rig_close(rig);
}

static void a_spent_budget_is_named_and_rolled_back(void)
{
    struct rig rig = rig_with(engine_open_with(MIB, 1));
    struct buffer host = buffer_filled(BUFFER_PAGEABLE, 2 * BYTES, 1);
    gfy_pinned *kept = pin_part(rig.engine, host.data, MIB, 2 * MIB);
    uint64_t before = gpu_counts().pinned_bytes;
    gfy_pinned *pinned;
    void *address;
    CHECK_ERROR(gfy_pin(rig.engine, host.data, host.bytes, 0, &pinned), GFY_ERROR_NO_MEMORY,
                "pinned host memory");
    CHECK_ERROR(gfy_alloc(rig.engine, GFY_MEMORY_PINNED, 0, host.bytes, &address),
                GFY_ERROR_NO_MEMORY, "pinned host memory");
    CHECK_EQUAL(gpu_counts().pinned_bytes, before);
    CHECK_OK(gfy_pinned_address(kept, &address));
    check_upload(rig, &host, 1);
    rig_close(rig);
    buffer_free(&host);
}

static void a_refused_window_names_the_flag(void)
{
    gfy_engine *engine = engine_open();
    char byte = 0;
    gfy_pinned *pinned;
    CHECK_ERROR(gfy_pin(engine, &byte, 1, GFY_PIN_IO_MEMORY, &pinned), GFY_ERROR_DRIVER,
                "GFY_PIN_IO_MEMORY");
    CHECK_OK(gfy_close(engine));
}

static void a_refusal_to_unregister_is_reported(void)
{
    static uint8_t memory[100];
    gfy_engine *engine = engine_open();
    gfy_pinned *pinned = pin_part(engine, memory, 0, sizeof memory);
    gpu_emulator()->fail((struct emulator_failure){
        .nth = 1, .only = "cuMemHostUnregister", .result = CUDA_ERROR_NOT_PERMITTED});
    CHECK_ERROR(gfy_unpin(pinned), GFY_ERROR_DRIVER, "cuMemHostUnregister");
    CU(cuMemHostUnregister, memory);
    CHECK_OK(gfy_close(engine));
}

static void pin_over_others(void *argument)
{
    const struct buffer *host = argument;
    gfy_engine *engine = engine_open_with(MIB, 1);
    gfy_pinned *inner = pin_part(engine, host->data, 100, 5000);
    uint64_t before = gpu_counts().pinned_bytes;
    gfy_pinned *outer = NULL;
    if (!SWEPT(gfy_pin(engine, host->data, host->bytes, 0, &outer))) {
        CHECK_EQUAL(gpu_counts().pinned_bytes, before);
        outer = pin_part(engine, host->data, 0, host->bytes);
    }
    CHECK_OK(gfy_unpin(inner));
    for (size_t i = 0; i < host->bytes; i += 99)
        CHECK(is_registered(host->data + i));
    CHECK_OK(gfy_close(engine));
}

static void any_request_in_a_pin_may_fail(void)
{
    gpu_prepare();
    struct buffer host = buffer_make(BUFFER_REGISTERED_MIDDLE, 30 * KIB, 0);
    CHECK_AT_LEAST(sweep(SWEEP_DRIVER_CALLS, "a pin", pin_over_others, &host),
                   test_scale(10, 10, 1));
    CHECK_AT_LEAST(sweep(SWEEP_ALLOCATIONS, "a pin", pin_over_others, &host), test_scale(5, 5, 1));
    buffer_free(&host);
}

static void a_range_can_be_pinned_again_after_a_reset(void)
{
    static uint8_t memory[20000];
    gfy_engine *engine = engine_open();
    gfy_pinned *old = pin_part(engine, memory, 0, sizeof memory);
    CUcontext context;
    void *address;
    CU(cuDevicePrimaryCtxReset, 0);
    CU(cuDevicePrimaryCtxRetain, &context, 0);
    CU(cuCtxSetCurrent, context);
    CHECK_ERROR(gfy_pinned_address(old, &address), GFY_ERROR_UNSUPPORTED, "reset");
    gfy_pinned *fresh = pin_part(engine, memory, 10, 100);
    CHECK_OK(gfy_unpin(old));
    CHECK_OK(gfy_pinned_address(fresh, &address));
    CHECK_OK(gfy_close(engine));
    check_all_unregistered(memory, sizeof memory);
}

static void a_reported_fault_does_not_fail_the_unpin(void)
{
    static uint8_t memory[100];
    struct rig rig = rig_open();
    gfy_pinned *pinned = pin_part(rig.engine, memory, 0, sizeof memory);
    gpu_fault(rig.stream);
    CHECK_STATUS(gfy_wait(rig.engine, rig.stream), GFY_ERROR_GPU_FAULT);
    CHECK_OK(gfy_unpin(pinned));
    CHECK_OK(gfy_close(rig.engine));
}

static void a_pin_outlives_the_context_that_it_was_made_from(void)
{
    static uint8_t memory[100];
    gfy_engine *engine = engine_open();
    CUcontext brief;
    CU(cuCtxCreate, &brief, 0, 0);
    pin_part(engine, memory, 0, sizeof memory);
    CU(cuCtxDestroy, brief);
    gpu_use(0);
    CHECK(is_registered(memory));
    CHECK_OK(gfy_close(engine));
}

const struct test_case failure_cases[] = {
    TEST_WITH(bad_arguments_are_refused, .once = true),
    TEST_WITH(a_range_too_large_for_the_driver_is_pinned_in_pieces,
              .machine = "register-limit=2MiB"),
    TEST_WITH(a_spent_budget_is_named_and_rolled_back, .machine = "pin-budget=8MiB"),
    TEST_WITH(a_refused_window_names_the_flag, .machine = "register=fail"),
    TEST_WITH(a_refusal_to_unregister_is_reported, .machine = "gpus=1"),
    TEST_WITH(any_request_in_a_pin_may_fail, .emulated_only = true, .once = true),
    TEST_WITH(a_range_can_be_pinned_again_after_a_reset, .isolated = true),
    TEST_WITH(a_reported_fault_does_not_fail_the_unpin, .isolated = true),
    TEST_WITH(a_pin_outlives_the_context_that_it_was_made_from, .once = true),
    TEST_END,
};
