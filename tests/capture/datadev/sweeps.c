/* Opening and closing a card, with each driver call and each allocation failing in turn. */
#include "capture/datadev/rig.h"

#include "support/sweep/sweep.h"

/* An open that fails, or falls back, must leave the card as it found it. */
static void open_and_close(void *options)
{
    rig.engine = engine_open();
    rig_plug((struct model_plan){.buffers = 4, .buffer_bytes = 64 * KIB});
    rig.options.slots = 2;
    /* Once the model has dropped this, its thread makes no more calls. */
    rig_offer((struct model_frame){.bytes = 1});
    AWAIT(model_count().dropped);
    if (SWEPT(rig_try_open(options, &rig.capture))) {
        CHECK_OK(gfy_capture_describe(rig.capture, &rig.info));
        rig_pass(KIB, 1);
    }
    rig_close();
    CHECK_OK(gfy_close(rig.engine));
    CHECK_EQUAL(model_count().pins, 0);
    CHECK_EQUAL(model_peek(AT_CONTROL), 0);
    CHECK_EQUAL(model_peek(AT_STEERING), 1);
    rig_unplug();
}

static void sweep_both_routes(enum sweep_kind kind)
{
    char direct[] = ",bytes=4K,send=4K";
    char host[] = ",bytes=4K,send=4K,route=host";
    gpu_prepare();
    rig.stream = gpu_stream();
    CHECK_AT_LEAST(sweep(kind, "the direct route", open_and_close, direct), 1);
    CHECK_AT_LEAST(sweep(kind, "the host route", open_and_close, host), 1);
}

static void any_driver_call_may_fail_as_a_card_opens(void)
{
    sweep_both_routes(SWEEP_DRIVER_CALLS);
}

static void any_allocation_may_fail_as_a_card_opens(void)
{
    sweep_both_routes(SWEEP_ALLOCATIONS);
}

static const struct test_case cases[] = {
    TEST_WITH(any_driver_call_may_fail_as_a_card_opens, .emulated_only = true),
    TEST_WITH(any_allocation_may_fail_as_a_card_opens, .emulated_only = true),
    TEST_END,
};
TEST_MAIN(cases)
