/* No deadlock: stalled streams, many streams, and an application that frees and loads meanwhile. */
#include "copy/cases.h"
#include "engine/call.h"
#include "kernels/workloads.h"
#include "os/clock.h"
#include "os/thread.h"

#include <stdlib.h>

#define PROMISED_STALLS 7
/* With a channel for every stream, only the library could make one wait for another. */
#define ROOMY "channels=64"

/* A round trip on a stream of its own. */
struct traveller {
    struct rig rig;
    struct mirror up, device, down;
    struct gate gate;
};

static struct traveller *travellers_make(gfy_engine *engine, size_t count, size_t bytes)
{
    struct traveller *all = calloc(count, sizeof *all);
    CHECK(all);
    for (size_t i = 0; i < count; i++)
        all[i] = (struct traveller){rig_with(engine), mirror_make(BUFFER_PAGEABLE, bytes),
                                    mirror_make(BUFFER_DEVICE, bytes),
                                    mirror_make(BUFFER_PAGEABLE, bytes), gate_make()};
    return all;
}

static void set_out(struct traveller *each)
{
    mirror_copy_all(each->rig, &each->device, &each->up);
    mirror_copy_all(each->rig, &each->down, &each->device);
}

static void set_out_stalled(struct traveller *all, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        gate_hold(all[i].gate, all[i].rig.stream);
        set_out(&all[i]);
    }
}

static void see_home(struct traveller *each)
{
    gate_open(each->gate);
    CU(cuStreamSynchronize, each->rig.stream);
    CHECK_MIRROR(&each->down);
}

/* Also closes their engine. */
static void travellers_finish(struct traveller *all, size_t count)
{
    for (size_t i = count; i-- > 0;)
        gate_open(all[i].gate);
    for (size_t i = 0; i < count; i++)
        see_home(&all[i]);
    CHECK_OK(gfy_close(all->rig.engine));
    for (size_t i = 0; i < count; i++) {
        mirror_free(&all[i].up);
        mirror_free(&all[i].device);
        mirror_free(&all[i].down);
        CU(cuStreamDestroy, all[i].rig.stream);
    }
    free(all);
}

/* Each stream, the youngest first, finishes while all the older ones are still stalled. */
static void check_released_in_reverse(size_t count, bool pumped)
{
    gfy_engine *engine = engine_open_with(MIB, 1);
    struct traveller *all = travellers_make(engine, count, 150 * KIB);
    set_out_stalled(all, count);
    CHECK_EQUAL(engine_route_bytes(engine, GFY_ROUTE_PUMP) > 0, pumped);
    for (size_t i = count; i-- > 0;)
        see_home(&all[i]);
    travellers_finish(all, count);
}

static void seven_stalled_streams_hold_up_no_other(void)
{
    check_released_in_reverse(PROMISED_STALLS + 1, false);
}

static void with_the_pump_no_number_of_stalled_streams_holds_up_another(void)
{
    check_released_in_reverse(40, true);
}

/* Two lanes are busy with long copies, and one of those streams stalls afterwards. */
static void a_stream_that_must_queue_does_not_do_so_behind_a_stalled_one(void)
{
    size_t count = PROMISED_STALLS + 2;
    struct traveller *all = travellers_make(engine_open_with(MIB, 1), count, 20 * KIB);
    struct buffer pinned = buffer_make(BUFFER_PINNED, 8, 0);
    struct buffer wide = buffer_make(BUFFER_PAGEABLE, 48 * MIB, 0);
    set_out_stalled(all + 2, PROMISED_STALLS - 1);
    for (size_t i = 0; i < 2; i++)
        CHECK_OK(gfy_copy(all->rig.engine, wide.data + (i + 1) * 16 * MIB, wide.data, 16 * MIB,
                          all[i].rig.stream));
    gate_hold(all->gate, all->rig.stream);
    CHECK_OK(gfy_copy(all->rig.engine, pinned.data, all->device.buffer.data, 8, all->rig.stream));
    set_out(&all[count - 1]);
    see_home(&all[count - 1]);
    travellers_finish(all, count);
    buffer_free(&pinned);
    buffer_free(&wide);
}

static void streams_past_the_last_lane_queue_and_finish(void)
{
    size_t count = 40;
    struct traveller *all = travellers_make(engine_open_with(MIB, 2), count, 150 * KIB);
    set_out_stalled(all, count);
    for (size_t i = 0; i < count; i++)
        mirror_random_span(all[i].rig, &all[i].down, &all[i].up);
    travellers_finish(all, count);
}

/* Another thread may take the lane over before the call ends, and waits only for this event. */
static void a_streams_event_covers_a_lane_as_soon_as_it_is_given_back(void)
{
    struct rig rig = rig_open();
    struct gate gate = gate_close(rig.stream);
    struct call call;
    struct lane *lane;
    CHECK_OK(call_begin(&call, rig.engine, rig.stream, __func__));
    CHECK_OK(submission_borrow_ring(&call.submission, &lane));
    CHECK_OK(submission_return_ring(&call.submission, lane));
    CHECK_CUDA(gpu_driver()->cuEventQuery(call.submission.state->event), CUDA_ERROR_NOT_READY);
    CHECK_OK(call_end(&call, GFY_OK));
    gate_open(gate);
    rig_close(rig);
}

/* Each stream waits for the one before it and then, the other way round, for the one after. */
static void hundreds_of_streams_chained_by_events_finish(void)
{
    size_t count = test_scale(200, 200, 70);
    struct traveller *all = travellers_make(engine_open(), count, 9 * KIB);
    CUevent event = NULL;
    CU(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    gate_hold(all->gate, all->rig.stream);
    for (size_t turn = 0; turn < 2 * count; turn++) {
        struct traveller *each = &all[turn < count ? turn : 2 * count - 1 - turn];
        CU(cuStreamWaitEvent, each->rig.stream, event, 0);
        if (turn < count)
            mirror_copy_all(each->rig, &each->device, turn ? &each[-1].down : &each->up);
        mirror_random_span(each->rig, &each->down, &each->device);
        CU(cuEventRecord, event, each->rig.stream);
        /* The real driver's streams share a few queues, which this would overfill. */
        if (turn == 40 && test_on_real_gpu())
            gate_open(all->gate);
    }
    CU(cuEventDestroy, event);
    travellers_finish(all, count);
}

static void make_and_free_memory(void)
{
    static const enum buffer_kind kinds[] = {BUFFER_DEVICE, BUFFER_PINNED, BUFFER_REGISTERED};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct buffer buffer = buffer_make(kinds[i], 4 * KIB, 0);
        buffer_free(&buffer);
    }
}

static void launch_a_new_kernel(void)
{
    CUmodule module = NULL;
    CUfunction kernel = NULL;
    if (!gpu_has_kernels())
        return;
    CU(cuModuleLoadData, &module, workloads_ptx);
    CU(cuModuleGetFunction, &kernel, module, "workload_delay");
    CU(cuLaunchKernel, kernel, 1, 1, 1, 1, 1, 1, 0, gpu_fixture_stream(),
       (void *[]){&(struct workload_delay_task){0}}, NULL);
    gpu_synchronize();
    CU(cuModuleUnload, module);
}

struct meddler {
    void (*meddle)(void);
    atomic_bool started, stop;
};

static void meddle_until_stopped(void *argument)
{
    struct meddler *meddler = argument;
    gpu_use(0);
    meddler->started = true;
    do {
        meddler->meddle();
        os_clock_sleep_ns(OS_MILLISECOND);
    } while (!meddler->stop);
}

static void check_beside(void (*meddle)(void))
{
    size_t count = 64;
    struct traveller *all = travellers_make(engine_open_with(MIB, 1), count, 70 * KIB);
    struct meddler meddler = {.meddle = meddle};
    set_out_stalled(all, 4);
    os_thread *thread = os_thread_start("meddler", meddle_until_stopped, &meddler);
    AWAIT(meddler.started);
    os_clock_sleep_ns(5 * OS_MILLISECOND);
    for (size_t i = 0; i < 4; i++)
        gate_open(all[i].gate);
    for (size_t i = 4; i < count; i++)
        set_out(&all[i]);
    meddler.stop = true;
    os_thread_join(thread);
    travellers_finish(all, count);
}

static void copies_finish_while_the_application_frees_and_unregisters(void)
{
    check_beside(make_and_free_memory);
}

static void copies_finish_while_the_application_launches_new_kernels(void)
{
    check_beside(launch_a_new_kernel);
}

static void copies_finish_on_one_connection_with_lazy_loading(void)
{
    check_beside(make_and_free_memory);
    check_beside(launch_a_new_kernel);
}

static void launch_some_kernels(void *stream)
{
    gpu_use(0);
    for (int i = 0; i < 20; i++)
        gpu_delay(0, stream);
}

/* Only the launches are awaited, since on a real GPU the kernels may stick behind the gate. */
static void a_stalled_copy_keeps_no_other_thread_from_launching(void)
{
    struct traveller *one = travellers_make(engine_open(), 1, WRAPPING_BYTES);
    CUstream other = gpu_stream();
    set_out_stalled(one, 1);
    os_thread_join(os_thread_start("launcher", launch_some_kernels, other));
    CHECK_STATUS(gfy_query(one->rig.engine, one->rig.stream), GFY_PENDING);
    travellers_finish(one, 1);
    CU(cuStreamSynchronize, other);
    CU(cuStreamDestroy, other);
}

static void short_lived_streams_leave_no_growing_trail(void)
{
    struct traveller *one = travellers_make(engine_open(), 1, 100);
    uint64_t events = gpu_counts().events;
    for (int turn = 0; turn < 400; turn++) {
        CU(cuStreamDestroy, one->rig.stream);
        one->rig.stream = gpu_stream();
        set_out(one);
        see_home(one);
    }
    CHECK_AT_MOST(gpu_counts().events - events, 100);
    travellers_finish(one, 1);
}

static void two_engines_share_a_stream(void)
{
    struct traveller *one = travellers_make(engine_open(), 1, WRAPPING_BYTES);
    struct rig second = {engine_open(), one->rig.stream};
    gate_hold(one->gate, second.stream);
    mirror_copy_all(second, &one->device, &one->up);
    mirror_copy_all(one->rig, &one->down, &one->device);
    mirror_random_span(second, &one->down, &one->up);
    see_home(one);
    CHECK_OK(gfy_close(second.engine));
    travellers_finish(one, 1);
}

const struct test_case stall_cases[] = {
    TEST_WITH(seven_stalled_streams_hold_up_no_other, .needs_waits = true,
              .machine = ROOMY ",kernels=no"),
    TEST_WITH(seven_stalled_streams_hold_up_no_other, .needs_waits = true,
              .machine = ROOMY ",stream-waits=no"),
    TEST_WITH(with_the_pump_no_number_of_stalled_streams_holds_up_another, .needs_waits = true,
              .machine = ROOMY),
    TEST_WITH(a_stream_that_must_queue_does_not_do_so_behind_a_stalled_one, .needs_waits = true,
              .machine = ROOMY ",kernels=no"),
    TEST(streams_past_the_last_lane_queue_and_finish),
    TEST_WITH(a_streams_event_covers_a_lane_as_soon_as_it_is_given_back, .once = true),
    TEST(hundreds_of_streams_chained_by_events_finish),
    TEST(copies_finish_while_the_application_frees_and_unregisters),
    TEST(copies_finish_while_the_application_launches_new_kernels),
    TEST_WITH(copies_finish_on_one_connection_with_lazy_loading, .real_only = true,
              .environment = "CUDA_DEVICE_MAX_CONNECTIONS=1 CUDA_MODULE_LOADING=LAZY"),
    TEST_WITH(a_stalled_copy_keeps_no_other_thread_from_launching, .once = true),
    TEST_WITH(short_lived_streams_leave_no_growing_trail, .emulated_only = true, .once = true),
    TEST(two_engines_share_a_stream),
    TEST_END,
};
