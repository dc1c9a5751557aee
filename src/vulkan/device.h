/* The application's Vulkan device: its commands, its limits, and its results as our errors. */
#ifndef VULKAN_DEVICE_H
#define VULKAN_DEVICE_H

#include "base/error.h"
#include "gpuferry/vulkan.h"

#include <stdbool.h>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#define VULKAN_MAX_FAMILIES 32

/* Never changes once attached, and owns nothing. */
struct vulkan {
    gfy_vulkan_device given;
    VkDevice device;
    VkPhysicalDeviceMemoryProperties memory;
    bool is_software;
    uint32_t family_count;
    VkDeviceSize max_buffer_bytes; /* in one buffer, and in one allocation */
    VkDeviceSize import_alignment; /* if host memory can be imported */

#define OF_INSTANCE(name) PFN_##name name;
#define OF_DEVICE OF_INSTANCE
#define OF_TIMELINE OF_INSTANCE
#define OF_EXTENSION OF_INSTANCE
#include "vulkan/entries.inc"
};

/* Finds the commands, and refuses a device that lacks what a capture needs. */
gfy_status vulkan_attach(struct vulkan *vulkan, const gfy_vulkan_device *given);

/* Returns `found`. If that is NULL, records the command's name as the first that is missing. */
PFN_vkVoidFunction vulkan_need(PFN_vkVoidFunction found, const char *name, const char **missing);

/* Refuses a device of Vulkan 1.0. */
gfy_status vulkan_check_version(const VkPhysicalDeviceProperties *properties);
/* Whether a device has an extension, enabled or not. False if that cannot be learnt. */
bool vulkan_offers(PFN_vkEnumerateDeviceExtensionProperties enumerate, VkPhysicalDevice device,
                   const char *extension);

gfy_status vulkan_check(VkResult result, const char *command);
/* Calls a command whose first argument is the device. */
#define VULKAN_CALL(vulkan, command, ...)                                                          \
    vulkan_check((vulkan)->command((vulkan)->device, __VA_ARGS__), #command)

#endif
