/* "Ready" and "released", and the application's ownership of its queue. */
#include "capture/vulkan/rig.h"

#include "os/thread.h"

/* Stands for the application's unfinished work: a timeline that the host takes to 1. */
static VkSemaphore gate;
static _Atomic int gate_waits;

static void close_gate(void)
{
    CHECK_OK(vulkan_create_timeline(rig_vulkan(), &gate));
    gate_waits = 0;
}

static void open_gate(void)
{
    const gfy_vulkan_device *device = &rig_vulkan()->given;
    VkSemaphoreSignalInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, gate, 1};
    CHECK_EQUAL(((PFN_vkSignalSemaphore)shim_loader(device->instance, "vkSignalSemaphore"))(
                    device->device, &info),
                VK_SUCCESS);
}

static void remove_gate(void)
{
    shim = (struct shim_faults){0};
    rig_vulkan()->vkDestroySemaphore(rig_vulkan()->device, gate, NULL);
}

static const gfy_frame *feed_and_take(gfy_capture *capture, uint64_t id)
{
    fixture_feed(capture, id);
    return fixture_next(capture);
}

static void slow_work_on_one_frame_holds_up_no_other(void)
{
    gfy_capture *capture = fixture_open("fed,bytes=5000", 2, GFY_CAPTURE_EVERY);
    close_gate();
    const gfy_frame *frame = feed_and_take(capture, 0);
    size_t busy = rig_locate(capture, frame)->index;
    CHECK_OK(gfy_vulkan_release(capture, frame, gate, 1));
    for (uint64_t id = 1; id < 6; id++) {
        frame = feed_and_take(capture, id);
        CHECK(rig_locate(capture, frame)->index != busy);
        rig_check(capture, frame, id);
        fixture_release(capture, frame);
    }
    open_gate();
    CHECK_OK(gfy_capture_close(capture));
    remove_gate();
}

static void count_gated(const VkSubmitInfo *info)
{
    const VkTimelineSemaphoreSubmitInfo *values = info->pNext;
    gate_waits += info->waitSemaphoreCount && info->pWaitSemaphores[0] == gate &&
                  values->pWaitSemaphoreValues[0] == 1;
}

static void a_place_waits_for_its_release_and_a_slot_for_its_transfer(void)
{
    gfy_capture *capture = fixture_open("fed,bytes=5000", 2, GFY_CAPTURE_EVERY);
    close_gate();
    shim.on_submit = count_gated;
    CHECK_OK(gfy_vulkan_release(capture, feed_and_take(capture, 0), gate, 1));
    const gfy_frame *held = feed_and_take(capture, 1);
    const gfy_frame *frame = feed_and_take(capture, 2);
    const gfy_vulkan_place *place = rig_locate(capture, frame);
    struct vulkan_point ready = {place->ready, place->ready_value};
    CHECK_EQUAL(gate_waits, 1);
    fixture_release(capture, frame);

    /* Long enough for the ring to ask the driver too. */
    void *buffer;
    bool past;
    CHECK_STATUS(gfy_feed_take(capture, &buffer, NULL, 150), GFY_ERROR_TIMEOUT);
    CHECK_OK(vulkan_is_past(rig_vulkan(), ready, &past));
    CHECK(!past);
    open_gate();
    frame = feed_and_take(capture, 3);
    rig_check(capture, frame, 3);
    rig_check(capture, held, 1);
    fixture_release(capture, frame);
    fixture_release(capture, held);
    CHECK_OK(gfy_capture_close(capture));
    remove_gate();
}

static void the_source_gets_its_slots_back_with_no_driver_call(void)
{
    gfy_capture *capture = fixture_open("pattern,bytes=5000,fps=0", 2, GFY_CAPTURE_EVERY);
    const gfy_frame *first = fixture_next(capture);
    const gfy_frame *second = fixture_next(capture);
    shim.countdown = 1000;
    fixture_release(capture, first);
    fixture_release(capture, second);
    AWAIT(fixture_count(capture).waiting == 2);
    CHECK_EQUAL(shim.countdown, 1000);
    shim = (struct shim_faults){0};
    CHECK_OK(gfy_capture_close(capture));
}

static int alive_while_open;

static void open_gate_when_awaited(VkSemaphore semaphore)
{
    if (semaphore != gate || gate_waits++)
        return;
    CHECK_EQUAL(shim_alive, alive_while_open);
    open_gate();
}

static void closing_frees_nothing_before_the_last_release(void)
{
    gfy_capture *capture = fixture_open("fed,bytes=5000", 2, GFY_CAPTURE_EVERY);
    close_gate();
    CHECK_OK(gfy_vulkan_release(capture, feed_and_take(capture, 0), gate, 1));
    alive_while_open = shim_alive;
    shim.on_wait = open_gate_when_awaited;
    CHECK_OK(gfy_capture_close(capture));
    CHECK_AT_LEAST(gate_waits, 1);
    remove_gate();
}

static struct {
    os_mutex mutex;
    _Atomic int wanted, submits;
    _Atomic bool held;
} queue;

static void lock_queue(void *context)
{
    CHECK(context == &queue);
    queue.wanted++;
    os_mutex_lock(&queue.mutex);
    queue.held = true;
}

static void unlock_queue(void *context)
{
    CHECK(context == &queue);
    queue.held = false;
    os_mutex_unlock(&queue.mutex);
}

static void check_locked(const VkSubmitInfo *info)
{
    (void)info;
    CHECK(queue.held);
    queue.submits++;
}

static void take_one(void *capture)
{
    fixture_release(capture, fixture_next(capture));
}

static void the_queue_is_used_only_inside_calls_and_under_its_lock(void)
{
    gfy_vulkan_device device = rig_vulkan()->given;
    device.lock_queue = lock_queue;
    device.unlock_queue = unlock_queue;
    device.context = &queue;
    shim.on_submit = check_locked;
    gfy_capture *capture;
    CHECK_OK(rig_open(&device, "pattern,bytes=64,fps=0", 3, &capture));
    AWAIT(fixture_count(capture).waiting == 3);
    CHECK_EQUAL(queue.wanted, 0);
    const gfy_frame *frame = fixture_next(capture);

    /* The application releases under its lock, for which another thread's transfer is waiting. */
    os_mutex_lock(&queue.mutex);
    os_thread *thread = os_thread_start("taker", take_one, capture);
    CHECK(thread);
    AWAIT(queue.wanted == 2);
    rig_locate(capture, frame);
    CHECK_OK(gfy_vulkan_release(capture, frame, NULL, 0));
    CHECK_EQUAL(queue.submits, 1);
    os_mutex_unlock(&queue.mutex);
    os_thread_join(thread);

    CHECK_EQUAL(queue.submits, 2);

    /* Without a last batch, lavapipe now and then writes to a destroyed semaphore. */
    CHECK_OK(gfy_capture_close(capture));
    CHECK_EQUAL(queue.submits, test_on_real_gpu() ? 2 : 3);
    CHECK_EQUAL(queue.wanted, queue.submits);
    shim = (struct shim_faults){0};
}

static void check_to_the_end(void *capture)
{
    const gfy_frame *frames[2];
    size_t count;
    gfy_status status;
    while ((status = gfy_capture_next_batch(capture, frames, 2, &count, FOREVER, NULL)) == GFY_OK)
        while (count--)
            CHECK_OK(vulkan_app_check(rig_app(), capture, frames[count], frames[count]->sequence));
    CHECK_STATUS(status, GFY_END);
}

static void threads_and_captures_share_one_queue(void)
{
    gfy_capture *captures[2];
    os_thread *threads[4];
    for (size_t i = 0; i < COUNT_OF(captures); i++)
        captures[i] = fixture_open("pattern,bytes=20001,fps=0,frames=200", 4, GFY_CAPTURE_EVERY);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        CHECK((threads[i] = os_thread_start("checker", check_to_the_end, captures[i % 2])));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        os_thread_join(threads[i]);
    for (size_t i = 0; i < COUNT_OF(captures); i++)
        CHECK_OK(gfy_capture_close(captures[i]));
    struct vulkan_tally tally;
    CHECK_OK(vulkan_app_tally(rig_app(), &tally));
    CHECK_EQUAL(tally.frames, 400);
    CHECK_EQUAL(tally.wrong_bytes, 0);
}

const struct test_case order_cases[] = {
    TEST(slow_work_on_one_frame_holds_up_no_other),
    TEST(a_place_waits_for_its_release_and_a_slot_for_its_transfer),
    TEST(the_source_gets_its_slots_back_with_no_driver_call),
    TEST(closing_frees_nothing_before_the_last_release),
    TEST(the_queue_is_used_only_inside_calls_and_under_its_lock),
    TEST(threads_and_captures_share_one_queue),
    TEST_END,
};
