/* A Vulkan device as the tests' destination. */
#include "capture/vulkan/rig.h"

#include "os/process.h"

#include <stdlib.h>

static gfy_capture *last_opened;

bool rig_imports(void)
{
    return !os_process_variable("GPUFERRY_TEST_VULKAN");
}

struct vulkan_app *rig_app(void)
{
    static struct vulkan_app *app;
    struct vulkan_request request = {.loader = shim_loader, .no_import = !rig_imports()};
    if (!app)
        CHECK_OK(vulkan_app_open(&request, &app));
    return app;
}

const struct vulkan *rig_vulkan(void)
{
    static struct vulkan vulkan;
    if (!vulkan.device)
        CHECK_OK(vulkan_attach(&vulkan, vulkan_app_device(rig_app())));
    return &vulkan;
}

gfy_status rig_open(const gfy_vulkan_device *device, const char *source, size_t slots,
                    gfy_capture **capture)
{
    gfy_capture_options options = GFY_CAPTURE_OPTIONS_INIT;
    options.slots = slots;
    return gfy_capture_open_vulkan(device, source, &options, capture);
}

const gfy_vulkan_place *rig_locate(gfy_capture *capture, const gfy_frame *frame)
{
    const gfy_vulkan_place *place;
    CHECK_OK(gfy_vulkan_locate(capture, frame, &place));
    return place;
}

void rig_check(gfy_capture *capture, const gfy_frame *frame, uint64_t seed)
{
    void *bytes = malloc(frame->bytes + 1);
    CHECK(bytes && !frame->address);
    CHECK_OK(vulkan_app_read(rig_app(), capture, frame, bytes));
    CHECK_PATTERN(bytes, frame->bytes, seed);
    free(bytes);
}

gfy_status place_open(const char *source, const gfy_capture_options *options, gfy_capture **capture)
{
    TRY(gfy_capture_open_vulkan(vulkan_app_device(rig_app()), source, options, capture));
    last_opened = *capture;
    return GFY_OK;
}

gfy_stream place_stream(void)
{
    return NULL;
}

void place_check(const gfy_frame *frame, uint64_t seed)
{
    rig_check(last_opened, frame, seed);
}

TEST_MAIN(frame_cases, order_cases, fault_cases, ring_cases, feed_cases, record_cases, system_cases)
