/* Finds a Vulkan device's commands, checks what it can do, and names its failures. */
#include "vulkan/device.h"

#include <stdlib.h>
#include <string.h>

#define CAN_TRANSFER (VK_QUEUE_TRANSFER_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT)

#define FAILURE(result, status, meaning)                                                           \
    {                                                                                              \
        result, status, #result, meaning                                                           \
    }

static const struct {
    VkResult result;
    gfy_status status;
    const char *name, *meaning;
} failures[] = {
    FAILURE(VK_ERROR_DEVICE_LOST, GFY_ERROR_GPU_FAULT,
            "the Vulkan device is lost. Close the capture, and open another on a new device"),
    FAILURE(VK_ERROR_OUT_OF_HOST_MEMORY, GFY_ERROR_NO_MEMORY, "out of host memory"),
    FAILURE(VK_ERROR_OUT_OF_DEVICE_MEMORY, GFY_ERROR_NO_MEMORY, "out of GPU memory"),
    FAILURE(VK_ERROR_TOO_MANY_OBJECTS, GFY_ERROR_NO_MEMORY, "the device has too many allocations"),
    FAILURE(VK_ERROR_MEMORY_MAP_FAILED, GFY_ERROR_NO_MEMORY, "out of addresses for host memory"),
    FAILURE(VK_ERROR_INVALID_EXTERNAL_HANDLE, GFY_ERROR_UNSUPPORTED,
            "the driver will not import this memory"),
    FAILURE(VK_ERROR_INCOMPATIBLE_DRIVER, GFY_ERROR_NO_GPU,
            "there is no Vulkan driver. Install the GPU vendor's (mesa-vulkan-drivers for AMD and "
            "Intel on Debian)"),
    FAILURE(VK_ERROR_INITIALIZATION_FAILED, GFY_ERROR_NO_GPU, "the Vulkan driver cannot start"),
    FAILURE(VK_ERROR_LAYER_NOT_PRESENT, GFY_ERROR_UNSUPPORTED, "a layer is missing"),
    FAILURE(VK_ERROR_EXTENSION_NOT_PRESENT, GFY_ERROR_UNSUPPORTED, "an extension is missing"),
    FAILURE(VK_ERROR_FEATURE_NOT_PRESENT, GFY_ERROR_UNSUPPORTED, "a feature is missing")};

gfy_status vulkan_check(VkResult result, const char *command)
{
    if (result == VK_SUCCESS)
        return GFY_OK;
    for (size_t i = 0; i < sizeof failures / sizeof *failures; i++)
        if (failures[i].result == result)
            return error_set(failures[i].status, "%s gave %s: %s", command, failures[i].name,
                             failures[i].meaning);
    return error_set(GFY_ERROR_DRIVER, "%s gave the VkResult %d", command, (int)result);
}

static gfy_status check_given(const gfy_vulkan_device *given)
{
    if (!given->get_instance_proc_addr)
        return error_set(GFY_ERROR_ARGUMENT, "get_instance_proc_addr is NULL: pass the Vulkan "
                                             "loader's vkGetInstanceProcAddr");
    if (!given->instance || !given->physical_device || !given->device || !given->queue)
        return error_set(GFY_ERROR_ARGUMENT,
                         "one of the Vulkan instance, physical_device, device and queue is NULL");
    if (!given->lock_queue != !given->unlock_queue)
        return error_set(GFY_ERROR_ARGUMENT, "give both lock_queue and unlock_queue, or neither");
    return GFY_OK;
}

PFN_vkVoidFunction vulkan_need(PFN_vkVoidFunction found, const char *name, const char **missing)
{
    if (!found && !*missing)
        *missing = name;
    return found;
}

/* Tries a command's extension name before its core name, since a driver may return core commands
 * that must not be called. */
static PFN_vkVoidFunction find_either(const struct vulkan *vulkan, const char *extension_name,
                                      const char *core_name)
{
    PFN_vkVoidFunction found = vulkan->vkGetDeviceProcAddr(vulkan->device, extension_name);
    return found ? found : vulkan->vkGetDeviceProcAddr(vulkan->device, core_name);
}

static gfy_status find_commands(struct vulkan *vulkan)
{
    const gfy_vulkan_device *given = &vulkan->given;
    const char *missing = NULL;
#define OF_INSTANCE(name)                                                                          \
    vulkan->name = (PFN_##name)vulkan_need(given->get_instance_proc_addr(given->instance, #name),  \
                                           #name, &missing);
#define OF_DEVICE(name)
#define OF_TIMELINE(name)
#define OF_EXTENSION(name)
#include "vulkan/entries.inc"
    if (missing)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "the Vulkan instance lacks %s. Create it for Vulkan 1.2", missing);
#define OF_INSTANCE(name)
#define OF_DEVICE(name)                                                                            \
    vulkan->name = (PFN_##name)vulkan_need(vulkan->vkGetDeviceProcAddr(given->device, #name),      \
                                           #name, &missing);
#define OF_TIMELINE(name)                                                                          \
    vulkan->name =                                                                                 \
        (PFN_##name)vulkan_need(find_either(vulkan, #name "KHR", #name), #name, &missing);
#define OF_EXTENSION(name)                                                                         \
    vulkan->name = (PFN_##name)vulkan->vkGetDeviceProcAddr(given->device, #name);
#include "vulkan/entries.inc"
    if (missing)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "the Vulkan device lacks %s. It needs Vulkan 1.2, or 1.1 with the "
                         "extension VK_KHR_timeline_semaphore enabled",
                         missing);
    return GFY_OK;
}

gfy_status vulkan_check_version(const VkPhysicalDeviceProperties *properties)
{
    if (properties->apiVersion >= VK_API_VERSION_1_1)
        return GFY_OK;
    return error_set(GFY_ERROR_UNSUPPORTED,
                     "the driver of %s offers only Vulkan 1.0. Install a newer one",
                     properties->deviceName);
}

bool vulkan_offers(PFN_vkEnumerateDeviceExtensionProperties enumerate, VkPhysicalDevice device,
                   const char *extension)
{
    uint32_t count = 0;
    if (enumerate(device, NULL, &count, NULL) != VK_SUCCESS)
        return false;
    VkExtensionProperties *all = calloc(count + 1, sizeof *all);
    bool found = false;
    if (all && enumerate(device, NULL, &count, all) >= VK_SUCCESS)
        for (uint32_t i = 0; i < count; i++)
            found |= strcmp(all[i].extensionName, extension) == 0;
    free(all);
    return found;
}

static gfy_status check_features(const struct vulkan *vulkan)
{
    VkPhysicalDeviceProperties properties;
    vulkan->vkGetPhysicalDeviceProperties(vulkan->given.physical_device, &properties);
    TRY(vulkan_check_version(&properties));
    VkPhysicalDeviceTimelineSemaphoreFeatures timeline = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES};
    VkPhysicalDeviceFeatures2 features = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                          .pNext = &timeline};
    vulkan->vkGetPhysicalDeviceFeatures2(vulkan->given.physical_device, &features);
    if (!timeline.timelineSemaphore)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "%s lacks the feature timelineSemaphore. A newer driver may have it",
                         properties.deviceName);
    if (!vulkan->given.timeline_semaphore)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "a capture needs the feature timelineSemaphore. Enable it when creating "
                         "the Vulkan device, and say so by setting timeline_semaphore");
    return GFY_OK;
}

static gfy_status check_queue(struct vulkan *vulkan)
{
    VkQueueFamilyProperties families[VULKAN_MAX_FAMILIES];
    uint32_t family = vulkan->given.queue_family;
    vulkan->family_count = VULKAN_MAX_FAMILIES;
    vulkan->vkGetPhysicalDeviceQueueFamilyProperties(vulkan->given.physical_device,
                                                     &vulkan->family_count, families);
    if (family >= vulkan->family_count)
        return error_set(GFY_ERROR_ARGUMENT, "there is no queue family %u: the device has %u",
                         (unsigned)family, (unsigned)vulkan->family_count);
    if (!(families[family].queueFlags & CAN_TRANSFER))
        return error_set(GFY_ERROR_ARGUMENT,
                         "the queue family %u cannot copy buffers. Give a transfer, compute or "
                         "graphics queue",
                         (unsigned)family);
    return GFY_OK;
}

/* maxBufferSize applies whether or not its extension is enabled. It is queried through the
 * extension, since the application's instance may be older than Vulkan 1.3. */
static void read_buffer_limit(struct vulkan *vulkan)
{
#ifdef VK_KHR_maintenance4
    VkPhysicalDeviceMaintenance4PropertiesKHR limits = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES_KHR};
    VkPhysicalDeviceProperties2 properties = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &limits};
    if (!vulkan_offers(vulkan->vkEnumerateDeviceExtensionProperties, vulkan->given.physical_device,
                       VK_KHR_MAINTENANCE_4_EXTENSION_NAME))
        return;
    vulkan->vkGetPhysicalDeviceProperties2(vulkan->given.physical_device, &properties);
    if (limits.maxBufferSize && limits.maxBufferSize < vulkan->max_buffer_bytes)
        vulkan->max_buffer_bytes = limits.maxBufferSize;
#else
    (void)vulkan;
#endif
}

static void read_limits(struct vulkan *vulkan)
{
    VkPhysicalDeviceExternalMemoryHostPropertiesEXT host = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT};
    VkPhysicalDeviceMaintenance3Properties limits = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES,
        .pNext = vulkan->vkGetMemoryHostPointerPropertiesEXT ? &host : NULL};
    VkPhysicalDeviceProperties2 properties = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &limits};
    vulkan->vkGetPhysicalDeviceProperties2(vulkan->given.physical_device, &properties);
    vulkan->is_software = properties.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    vulkan->max_buffer_bytes = limits.maxMemoryAllocationSize;
    read_buffer_limit(vulkan);
    vulkan->import_alignment = host.minImportedHostPointerAlignment;
    vulkan->vkGetPhysicalDeviceMemoryProperties(vulkan->given.physical_device, &vulkan->memory);
}

gfy_status vulkan_attach(struct vulkan *vulkan, const gfy_vulkan_device *given)
{
    TRY(check_given(given));
    vulkan->given = *given;
    vulkan->device = given->device;
    TRY(find_commands(vulkan));
    TRY(check_features(vulkan));
    TRY(check_queue(vulkan));
    read_limits(vulkan);
    return GFY_OK;
}
