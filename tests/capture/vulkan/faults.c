/* Whatever is missing, refused or lost gives a named error, and leaks nothing. */
#include "capture/vulkan/rig.h"

#include "os/clock.h"
#include "os/process.h"
#include "support/sweep/wrap.h"

#include <stdlib.h>
#include <string.h>

#define SOURCE "fed,bytes=5000"

struct holdings {
    int64_t objects, blocks, mapped_bytes;
};

static struct holdings count_holdings(void)
{
    return (struct holdings){shim_alive, wrap_blocks(), wrap_mapped_bytes()};
}

/* Also puts the driver right again. */
static void check_nothing_leaked(struct holdings before)
{
    struct holdings after = count_holdings();
    CHECK_EQUAL(after.objects, before.objects);
    CHECK_EQUAL(after.blocks, before.blocks);
    CHECK_EQUAL(after.mapped_bytes, before.mapped_bytes);
    shim = (struct shim_faults){0};
}

static void check_app_refused(uint64_t gpu, gfy_status status, const char *words)
{
    struct holdings before = count_holdings();
    struct vulkan_request request = {.gpu = gpu, .loader = shim_loader};
    struct vulkan_app *app;
    CHECK_ERROR(vulkan_app_open(&request, &app), status, words);
    check_nothing_leaked(before);
}

static void the_command_names_what_the_machine_lacks(void)
{
    check_app_refused(99, GFY_ERROR_NO_GPU, "no Vulkan device 99");
    shim.hidden = "vkEnumerateInstanceVersion";
    check_app_refused(0, GFY_ERROR_UNSUPPORTED, "loader is older than Vulkan 1.1");
    shim.no_driver = true;
    check_app_refused(0, GFY_ERROR_NO_GPU, "there is no Vulkan driver");
    shim.no_device = true;
    check_app_refused(0, GFY_ERROR_NO_GPU, "no Vulkan driver has a device");
    shim.version = VK_API_VERSION_1_0;
    check_app_refused(0, GFY_ERROR_UNSUPPORTED, "only Vulkan 1.0");
    shim.version = VK_API_VERSION_1_1;
    shim.withheld = VK_KHR_TIMELINE_SEMAPHORE_EXTENSION_NAME;
    check_app_refused(0, GFY_ERROR_UNSUPPORTED, "extension VK_KHR_timeline_semaphore");
    shim.no_timelines = true;
    check_app_refused(0, GFY_ERROR_UNSUPPORTED, "lacks the feature timelineSemaphore");
    shim.no_transfers = true;
    check_app_refused(0, GFY_ERROR_UNSUPPORTED, "no compute queue");
}

static void check_refused(const gfy_vulkan_device *device, gfy_status status, const char *words)
{
    struct holdings before = count_holdings();
    gfy_capture *capture;
    CHECK_ERROR(rig_open(device, SOURCE, 2, &capture), status, words);
    CHECK(!capture);
    check_nothing_leaked(before);
}

static void a_device_that_lacks_something_is_refused_by_name(void)
{
    const gfy_vulkan_device *device = &rig_vulkan()->given;
    shim.hidden = "vk";
    check_refused(device, GFY_ERROR_UNSUPPORTED, "instance lacks vkGetDeviceProcAddr");
    shim.hidden = "vkGetPhysicalDeviceFeatures2";
    check_refused(device, GFY_ERROR_UNSUPPORTED, "instance lacks vkGetPhysicalDeviceFeatures2");
    shim.hidden = "vkWaitSemaphores";
    check_refused(device, GFY_ERROR_UNSUPPORTED, "extension VK_KHR_timeline_semaphore");
    shim.version = VK_API_VERSION_1_0;
    check_refused(device, GFY_ERROR_UNSUPPORTED, "only Vulkan 1.0");
    shim.no_timelines = true;
    check_refused(device, GFY_ERROR_UNSUPPORTED, "lacks the feature timelineSemaphore");
    shim.no_transfers = true;
    check_refused(device, GFY_ERROR_ARGUMENT, "cannot copy buffers");
    shim.max_allocation_bytes = 4096;
    check_refused(device, GFY_ERROR_NO_MEMORY, "at most 4096 bytes");
    shim.loss = SHIM_LOST;
    check_refused(device, GFY_ERROR_GPU_FAULT, "VK_ERROR_DEVICE_LOST");
}

static void no_buffer_is_longer_than_the_device_allows(void)
{
#ifdef VK_KHR_maintenance4
    const struct vulkan *vulkan = rig_vulkan();
    shim.max_buffer_bytes = 4096;
    check_refused(&vulkan->given, GFY_ERROR_NO_MEMORY, "at most 4096 bytes");
#else
    test_skip("Vulkan's headers are older than that limit");
#endif
}

#define CHECK_FIELD_REFUSED(field, value, status, words)                                           \
    do {                                                                                           \
        gfy_vulkan_device device = rig_vulkan()->given;                                            \
        device.field = (value);                                                                    \
        check_refused(&device, status, words);                                                     \
    } while (0)

static void a_bad_description_is_refused(void)
{
    check_refused(NULL, GFY_ERROR_ARGUMENT, "is NULL");
    CHECK_FIELD_REFUSED(size, 0, GFY_ERROR_ARGUMENT, "GFY_VULKAN_DEVICE_INIT");
    CHECK_FIELD_REFUSED(get_instance_proc_addr, NULL, GFY_ERROR_ARGUMENT, "Vulkan loader");
    CHECK_FIELD_REFUSED(instance, NULL, GFY_ERROR_ARGUMENT, "is NULL");
    CHECK_FIELD_REFUSED(physical_device, NULL, GFY_ERROR_ARGUMENT, "is NULL");
    CHECK_FIELD_REFUSED(device, NULL, GFY_ERROR_ARGUMENT, "is NULL");
    CHECK_FIELD_REFUSED(queue, NULL, GFY_ERROR_ARGUMENT, "is NULL");
    CHECK_FIELD_REFUSED(queue_family, 77, GFY_ERROR_ARGUMENT, "no queue family 77");
    CHECK_FIELD_REFUSED(unlock_queue, NULL, GFY_ERROR_ARGUMENT, "or neither");
    CHECK_FIELD_REFUSED(timeline_semaphore, 0, GFY_ERROR_UNSUPPORTED, "feature timelineSemaphore");
}

static void misused_frames_are_refused_and_stay_held(void)
{
    gfy_capture *host, *capture = fixture_open(SOURCE, 2, GFY_CAPTURE_EVERY);
    gfy_stream stream = (gfy_stream)(void *)&host;
    const gfy_vulkan_place *place;
    const gfy_frame *frame;
    CHECK_OK(gfy_capture_open_host(SOURCE, NULL, &host));
    fixture_feed(capture, 4);
    CHECK_ERROR(gfy_capture_next(capture, &frame, 0, stream), GFY_ERROR_ARGUMENT, "CUDA stream");
    frame = fixture_next(capture);
    gfy_frame copy = *frame;
    CHECK_ERROR(gfy_capture_release(capture, frame, stream), GFY_ERROR_ARGUMENT, "CUDA stream");
    CHECK_ERROR(gfy_vulkan_locate(host, frame, &place), GFY_ERROR_ARGUMENT, "not opened with");
    CHECK_ERROR(gfy_vulkan_release(host, frame, NULL, 0), GFY_ERROR_ARGUMENT, "not opened with");
    CHECK_ERROR(gfy_vulkan_locate(NULL, frame, &place), GFY_ERROR_ARGUMENT, "capture is NULL");
    CHECK_ERROR(gfy_vulkan_locate(capture, frame, NULL), GFY_ERROR_ARGUMENT, "is NULL");
    CHECK_ERROR(gfy_vulkan_locate(capture, &copy, &place), GFY_ERROR_ARGUMENT, "not a copy");
    CHECK_ERROR(gfy_vulkan_release(capture, frame, rig_locate(capture, frame)->ready, 9),
                GFY_ERROR_ARGUMENT, "your own work");
    rig_check(capture, frame, 4);
    CHECK_OK(gfy_vulkan_release(capture, frame, NULL, 0));
    CHECK_ERROR(gfy_vulkan_release(capture, frame, NULL, 0), GFY_ERROR_ARGUMENT, "already");
    CHECK_ERROR(gfy_vulkan_locate(capture, frame, &place), GFY_ERROR_ARGUMENT, "already");
    CHECK_OK(gfy_capture_close(capture));
    CHECK_OK(gfy_capture_close(host));
}

static gfy_status pass_frame(gfy_capture *capture, uint64_t id)
{
    void *buffer;
    const gfy_frame *frame;
    TRY(gfy_feed_take(capture, &buffer, NULL, FOREVER));
    gfy_commit commit = fixture_fill(buffer, 5000, id);
    TRY(gfy_feed_commit(capture, &commit));
    TRY(gfy_capture_next(capture, &frame, FOREVER, NULL));
    return vulkan_app_check(rig_app(), capture, frame, id);
}

/* A capture's whole life, which may fail only in one way. Returns whether it did. */
static bool live(gfy_status allowed, const char *words)
{
    gfy_capture *capture;
    gfy_status status = rig_open(&rig_vulkan()->given, SOURCE, 2, &capture);
    for (uint64_t id = 0; id < 3 && status == GFY_OK; id++)
        status = pass_frame(capture, id);
    if (status != GFY_OK)
        CHECK_ERROR(status, allowed, words);
    CHECK_OK(gfy_capture_close(capture));
    return status != GFY_OK;
}

static void check_no_wrong_byte(void)
{
    struct vulkan_tally tally;
    CHECK_OK(vulkan_app_tally(rig_app(), &tally));
    CHECK_EQUAL(tally.wrong_bytes, 0);
}

static void fail_each_call(VkResult failure, gfy_status status, const char *words)
{
    int failures = live(GFY_OK, NULL);
    struct holdings before = count_holdings();
    for (int nth = 1, left = 0; !left; nth++) {
        test_note("%s at call %d", words, nth);
        shim.failure = failure;
        shim.countdown = nth;
        failures += live(status, words);
        left = shim.countdown;
        check_nothing_leaked(before);
        check_no_wrong_byte();
    }
    CHECK_AT_LEAST(failures, 20);
}

static void any_call_may_run_out_of_memory(void)
{
    fail_each_call(VK_ERROR_OUT_OF_DEVICE_MEMORY, GFY_ERROR_NO_MEMORY, "out of GPU memory");
}

static void the_device_may_be_lost_at_any_call(void)
{
    fail_each_call(VK_ERROR_DEVICE_LOST, GFY_ERROR_GPU_FAULT, "device is lost");
}

static void any_allocation_may_fail(void)
{
    int failures = live(GFY_OK, NULL);
    struct holdings before = count_holdings();
    bool refused = true;
    for (uint64_t nth = 1; refused; nth++) {
        wrap_refuse(nth, false);
        failures += live(GFY_ERROR_NO_MEMORY, "memory");
        refused = wrap_refused() != NULL;
        wrap_refuse(0, false);
        check_nothing_leaked(before);
        check_no_wrong_byte();
    }
    CHECK_AT_LEAST(failures, 8);
}

static void a_device_lost_with_every_slot_busy_wakes_the_consumer(void)
{
    rig_app();
    struct holdings before = count_holdings();
    for (enum shim_loss loss = SHIM_LOST; loss <= SHIM_LOST_MUTELY; loss++) {
        gfy_capture *capture = fixture_open("pattern,bytes=64,fps=0", 3, GFY_CAPTURE_EVERY);
        shim.loss = SHIM_HUNG;
        const gfy_frame *held = fixture_next(capture);
        for (int i = 0; i < 2; i++)
            fixture_release(capture, fixture_next(capture));
        shim.loss = loss;
        for (int i = 0; i < 2; i++)
            CHECK_ERROR(fixture_try_next(capture, FOREVER), GFY_ERROR_GPU_FAULT, "device is lost");
        CHECK_OK(gfy_vulkan_release(capture, held, NULL, 0));
        CHECK_OK(gfy_capture_close(capture));
        check_nothing_leaked(before);
    }
}

/* Returns whether the first check made that many calls. */
static bool fail_first_check_at(int nth)
{
    struct vulkan_request request = {.loader = shim_loader};
    struct vulkan_app *app;
    gfy_capture *capture;
    CHECK_OK(vulkan_app_open(&request, &app));
    CHECK_OK(rig_open(vulkan_app_device(app), SOURCE, 2, &capture));
    fixture_feed(capture, 0);
    const gfy_frame *frame = fixture_next(capture);
    shim.failure = VK_ERROR_OUT_OF_HOST_MEMORY;
    shim.countdown = nth;
    gfy_status status = vulkan_app_check(app, capture, frame, 0);
    bool failed = atomic_exchange(&shim.countdown, 0) == 0;
    CHECK_STATUS(status, failed ? GFY_ERROR_NO_MEMORY : GFY_OK);
    CHECK_OK(gfy_capture_close(capture));
    vulkan_app_close(app);
    return failed;
}

static void the_command_destroys_only_what_it_made(void)
{
    int nth = 1;
    while (fail_first_check_at(nth))
        nth++;
    CHECK_AT_LEAST(nth, 9);
    CHECK_EQUAL(shim_alive, 0);
}

static void the_command_takes_no_results_from_a_lost_device(void)
{
    static uint8_t bytes[5000];
    struct vulkan_tally tally;
    gfy_capture *capture = fixture_open(SOURCE, 2, GFY_CAPTURE_EVERY);
    fixture_feed(capture, 0);
    const gfy_frame *frame = fixture_next(capture);
    CHECK_OK(vulkan_app_await(rig_app(), capture, frame));
    shim.loss = SHIM_LOST_MUTELY;
    CHECK_ERROR(vulkan_app_await(rig_app(), capture, frame), GFY_ERROR_GPU_FAULT, "is lost");
    CHECK_ERROR(vulkan_app_read(rig_app(), capture, frame, bytes), GFY_ERROR_GPU_FAULT, "is lost");
    CHECK_ERROR(vulkan_app_tally(rig_app(), &tally), GFY_ERROR_GPU_FAULT, "is lost");
    CHECK_OK(gfy_vulkan_release(capture, frame, NULL, 0));
    CHECK_OK(gfy_capture_close(capture));
}

static gfy_capture *left_open;

/* Runs where a driver's own handler would, which may unmap the slots and the marks. */
static void check_source_is_still(void)
{
    gfy_capture_counts counts[2] = {GFY_CAPTURE_COUNTS_INIT, GFY_CAPTURE_COUNTS_INIT};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        os_clock_sleep_ns(20 * OS_MILLISECOND);
        gfy_capture_count(left_open, &counts[i]);
    }
    if (memcmp(&counts[0], &counts[1], sizeof *counts) != 0)
        _Exit(EXIT_FAILURE);
}

static void the_process_may_exit_with_a_capture_open(void)
{
    rig_app();
    os_process_before_exit(check_source_is_still);
    gfy_capture *capture = left_open =
        fixture_open("pattern,bytes=4096,fps=5000", 4, GFY_CAPTURE_NEWEST);
    for (int i = 0; i < 10; i++) {
        const gfy_frame *frame = fixture_next(capture);
        CHECK_OK(vulkan_app_check(rig_app(), capture, frame, frame->sequence));
    }
    check_no_wrong_byte();
}

const struct test_case fault_cases[] = {
    TEST_WITH(the_process_may_exit_with_a_capture_open, .isolated = true),
    TEST_WITH(the_command_names_what_the_machine_lacks, .isolated = true),
    TEST_WITH(the_command_destroys_only_what_it_made, .isolated = true),
    TEST_WITH(the_command_takes_no_results_from_a_lost_device, .isolated = true),
    TEST(a_device_that_lacks_something_is_refused_by_name),
    TEST(no_buffer_is_longer_than_the_device_allows),
    TEST(a_bad_description_is_refused),
    TEST(misused_frames_are_refused_and_stay_held),
    TEST(any_call_may_run_out_of_memory),
    TEST(the_device_may_be_lost_at_any_call),
    TEST(any_allocation_may_fail),
    TEST(a_device_lost_with_every_slot_busy_wakes_the_consumer),
    TEST_END,
};
