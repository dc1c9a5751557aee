/* The direct route: both drivers and cores, its traps, and its teardown. */
#include "capture/datadev/rig.h"

#include "os/clock.h"
#include "os/thread.h"

static const struct model_plan generations[] = {
    {.core = 4, .header_bytes = 64},
    {.core = 4,
     .header_bytes = 16,
     .newer_driver = true,
     .steered_to_host = true,
     .limit_can_be_zero = true},
    {.core = 5, .header_bytes = 32, .newer_driver = true}};

/* The model objects to a write past a pin, which the driver's own limit would allow. */
static void a_frame_that_fills_its_slot_stays_inside_it(void)
{
    for (size_t i = 0; i < COUNT_OF(generations); i++) {
        rig_plug_exactly(generations[i]);
        rig_open(",bytes=65472,send=1K");
        CHECK_EQUAL(rig.info->route, GFY_CAPTURE_DIRECT);
        CHECK_EQUAL(rig.info->slot_bytes, 64 * KIB - 64);
        for (size_t turn = 0; turn < 2 * RIG_SLOTS; turn++) {
            rig_offer((struct model_frame){.bytes = 64 * KIB, .seed = turn});
            const gfy_frame *frame = rig_next();
            CHECK_EQUAL((uintptr_t)frame->address % (64 * KIB), generations[i].header_bytes);
            CHECK_EQUAL(frame->status, GFY_FRAME_INCOMPLETE);
            CHECK(!frame->host);
            rig_check(frame, rig.info->slot_bytes, turn);
            rig_release(frame);
        }
        rig_unplug();
    }
}

static _Atomic bool flooding;

static void flood(void *unused)
{
    (void)unused;
    static const uint8_t zeros[128 * KIB];
    while (flooding)
        if (!model_offer((struct model_frame){.data = zeros, .bytes = sizeof zeros}))
            os_thread_yield();
}

static void marks_from_an_earlier_run_let_nothing_land_during_set_up(void)
{
    rig_plug_exactly((struct model_plan){.marks_left = true});
    flooding = true;
    os_thread *thread = os_thread_start("flood", flood, NULL);
    AWAIT(model_count().dropped);
    rig_open(",bytes=60K");
    const gfy_frame *frame = rig_next();
    CHECK_EQUAL(frame->bytes, 60 * KIB);
    rig_release(frame);
    flooding = false;
    os_thread_join(thread);
    rig_unplug();
}

static void closing_waits_for_a_write_in_flight(void)
{
    for (size_t i = 0; i < COUNT_OF(generations); i++) {
        rig_plug_exactly(generations[i]);
        rig_open("");
        uint64_t lingers_ns = (generations[i].core == 5 ? 80 : 40) * OS_MILLISECOND;
        rig_offer((struct model_frame){.bytes = KIB, .lingers_ns = lingers_ns});
        AWAIT(model_count().begun);
        rig_close();
        CHECK_EQUAL(model_peek(AT_CONTROL), 0);
        CHECK_EQUAL(model_peek(AT_STEERING), !generations[i].steered_to_host);
        rig_unplug();
    }
}

static void open_elsewhere(void *unused)
{
    (void)unused;
    gpu_use(0);
    rig_open(",bytes=4K");
}

/* The newer driver obeys only the thread that pinned. */
static void a_capture_outlives_the_thread_that_opened_it(void)
{
    rig_plug((struct model_plan){0});
    for (uint64_t run = 0; run < 2; run++) {
        os_thread_join(os_thread_start("opener", open_elsewhere, NULL));
        for (uint64_t i = 0; i < RIG_SLOTS + 1; i++)
            rig_pass(KIB, 10 * run + i);
        rig_close();
    }
    CHECK_EQUAL(model_count().unpins, 2);
    rig_unplug();
}

static void the_gpu_rings_doorbells_where_it_can(void)
{
    for (int refused = 0; refused < 2; refused++) {
        rig_plug((struct model_plan){.will_not_register = refused});
        rig_open(",bytes=4K");
        bool can = !refused && !test_machine_has("stream-waits=no");
        CHECK_CONTAINS(rig.info->device, can ? "rung by the GPU" : "rung by the CPU");
        rig_unplug();
    }
}

static void the_ring_is_cut_to_the_cores_slots(void)
{
    rig_plug((struct model_plan){.max_slots = 3});
    rig_open(",bytes=4K");
    CHECK_EQUAL(rig.info->slots, 3);
    for (uint64_t i = 0; i < 7; i++)
        rig_pass(KIB, i);
    rig_unplug();
}

static void the_count_of_frames_is_only_a_hint(void)
{
    rig_plug((struct model_plan){.never_counts = true});
    rig_open(",bytes=4K");
    for (uint64_t i = 0; i < RIG_SLOTS + 1; i++)
        rig_pass(KIB, i);
    model_poke(AT_FRAMES, 1000);
    CHECK_STATUS(rig_try_next(5), GFY_ERROR_TIMEOUT);
    rig_pass(KIB, 9);
    rig_unplug();
}

static void writes_that_never_arrive_are_an_error(void)
{
    rig_plug((struct model_plan){.loses_writes = true});
    rig_open(",bytes=4K");
    for (size_t i = 0; i < RIG_SLOTS; i++)
        rig_offer((struct model_frame){.bytes = KIB});
    CHECK_ERROR(rig_try_next(FOREVER), GFY_ERROR_UNSUPPORTED, "do not arrive");
    rig_unplug();
}

static void another_programs_capture_is_left_alone(void)
{
    const struct {
        uint32_t control, limit;
    } states[] = {{0x8003, 65536}, {0x80000000, 1}, {3, 65536}, {0, 65536}};
    const char *options[] = {"", ",route=host", ",route=direct"};
    rig_plug((struct model_plan){0});
    for (size_t i = 0; i < COUNT_OF(states) * COUNT_OF(options); i++) {
        model_poke(AT_CONTROL, states[i / 3].control);
        model_poke(AT_LIMIT, states[i / 3].limit);
        CHECK_ERROR(rig_try_open(options[i % 3], &rig.capture), GFY_ERROR_BUSY, "another program");
        CHECK_EQUAL(model_peek(AT_CONTROL), states[i / 3].control);
        CHECK_EQUAL(model_peek(AT_LIMIT), states[i / 3].limit);
        CHECK_EQUAL(model_peek(AT_STEERING), 1);
    }
    rig_unplug();
}

static void a_second_capture_does_not_disturb_the_first(void)
{
    const char *options[] = {",bytes=4K", ",bytes=4K,dest=0"};
    gfy_capture *second;
    rig_plug((struct model_plan){0});
    for (size_t first = 0; first < COUNT_OF(options); first++) {
        rig_open(options[first]);
        for (size_t i = 0; i < COUNT_OF(options); i++) {
            CHECK_ERROR(rig_try_open(options[i], &second), GFY_ERROR_BUSY, "is busy");
            rig_pass(KIB, i);
        }
        rig_close();
    }
    rig_unplug();
}

static void a_core_that_another_program_stops_is_an_error(void)
{
    const uint32_t registers[] = {AT_CONTROL, AT_STEERING};
    for (size_t i = 0; i < COUNT_OF(registers); i++) {
        rig_plug((struct model_plan){0});
        rig_open(",bytes=4K");
        rig_offer((struct model_frame){.bytes = KIB, .seed = 1});
        AWAIT(model_count().landed);
        model_poke(registers[i], 0);
        os_clock_sleep_ns(i * 150 * OS_MILLISECOND); /* until the library has noticed */
        rig_consume(KIB, 1);
        CHECK_ERROR(rig_try_next(FOREVER), GFY_ERROR_IO, "was stopped");
        rig_unplug();
    }
}

static void closing_spares_a_program_that_took_the_core_over(void)
{
    rig_plug((struct model_plan){0});
    rig_open(",bytes=4K");
    model_poke(AT_FIRST_ADDRESS, model_peek(AT_FIRST_ADDRESS) + 65536);
    CHECK_ERROR(rig_try_next(FOREVER), GFY_ERROR_IO, "another program");
    rig_close();
    CHECK_EQUAL(model_count().unpins, 0);
    CHECK_EQUAL(model_peek(AT_STEERING), 1);
    /* The engine was left on. Its pins are in truth still ours, which the model notices. */
    CHECK_ERROR(model_stop(), GFY_ERROR_IO, "freed while the card could write");
}

static void a_gpu_fault_ends_the_wait(void)
{
    rig_plug((struct model_plan){0});
    rig_open(",bytes=4K,send=1K");
    rig_pass(KIB, 1);
    gpu_fault(rig.stream);
    CHECK_STATUS(rig_try_next(FOREVER), GFY_ERROR_GPU_FAULT);
    rig_close();
    CHECK_EQUAL(model_peek(AT_CONTROL), 0);
}

static void a_device_reset_neither_crashes_nor_hangs(void)
{
    rig_plug((struct model_plan){0});
    rig_open(",bytes=4K,send=1K");
    rig_pass(KIB, 1);
    AWAIT(model_count().landed);
    CU(cuDevicePrimaryCtxReset, 0);
    CHECK_STATUS(rig_try_next(FOREVER), GFY_ERROR_GPU_FAULT);
    rig_unplug();
}

const struct test_case direct_cases[] = {
    TEST(a_frame_that_fills_its_slot_stays_inside_it),
    TEST_WITH(marks_from_an_earlier_run_let_nothing_land_during_set_up, .once = true),
    TEST_WITH(closing_waits_for_a_write_in_flight, .once = true),
    TEST_WITH(a_capture_outlives_the_thread_that_opened_it, .once = true),
    TEST(the_gpu_rings_doorbells_where_it_can),
    TEST_WITH(the_ring_is_cut_to_the_cores_slots, .once = true),
    TEST_WITH(the_count_of_frames_is_only_a_hint, .once = true),
    TEST_WITH(writes_that_never_arrive_are_an_error, .once = true),
    TEST_WITH(another_programs_capture_is_left_alone, .once = true),
    TEST_WITH(a_second_capture_does_not_disturb_the_first, .once = true),
    TEST_WITH(a_core_that_another_program_stops_is_an_error, .once = true),
    TEST_WITH(closing_spares_a_program_that_took_the_core_over, .once = true),
    TEST_WITH(a_gpu_fault_ends_the_wait, .isolated = true, .emulated_only = true),
    TEST_WITH(a_device_reset_neither_crashes_nor_hangs, .isolated = true, .emulated_only = true),
    TEST_END,
};
