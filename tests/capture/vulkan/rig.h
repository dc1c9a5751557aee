/* The Vulkan device that a process's cases share. With GPUFERRY_TEST_VULKAN=host-visible, it lacks
 * VK_EXT_external_memory_host. */
#ifndef CAPTURE_VULKAN_RIG_H
#define CAPTURE_VULKAN_RIG_H

#include "capture/fixture.h"
#include "capture/vulkan/shim.h"
#include "vulkan/device.h"
#include "vulkan_app.h"

struct vulkan_app *rig_app(void);
const struct vulkan *rig_vulkan(void);
bool rig_imports(void);
gfy_status rig_open(const gfy_vulkan_device *device, const char *source, size_t slots,
                    gfy_capture **capture);
const gfy_vulkan_place *rig_locate(gfy_capture *capture, const gfy_frame *frame);
/* Reads a frame back from the device, and compares it with the pattern. */
void rig_check(gfy_capture *capture, const gfy_frame *frame, uint64_t seed);

extern const struct test_case frame_cases[], order_cases[], fault_cases[];

#endif
