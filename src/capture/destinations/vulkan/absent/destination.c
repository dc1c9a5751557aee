/* The Vulkan calls of a library that was built without Vulkan's headers. */
#include "capture/capture.h"
#include "gpuferry/vulkan.h"

static gfy_status refuse(void)
{
    return error_set(GFY_ERROR_UNSUPPORTED,
                     "gpuferry was built without Vulkan. Install its headers "
                     "(libvulkan-dev on Debian), and build again");
}

gfy_status gfy_capture_open_vulkan(const gfy_vulkan_device *device, const char *source,
                                   const gfy_capture_options *options, gfy_capture **capture)
{
    (void)device, (void)options;
    TRY(capture_check_opening(source, capture));
    return refuse();
}

gfy_status gfy_vulkan_locate(gfy_capture *capture, const gfy_frame *frame,
                             const gfy_vulkan_place **place)
{
    (void)capture, (void)frame, (void)place;
    return refuse();
}

gfy_status gfy_vulkan_release(gfy_capture *capture, const gfy_frame *frame,
                              struct VkSemaphore_T *released, uint64_t value)
{
    (void)capture, (void)frame, (void)released, (void)value;
    return refuse();
}
