/* The application's Vulkan device: its commands and limits, its buffers, and work on it. */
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

/* block.c: a buffer with memory of its own, which every queue family may use. */

enum vulkan_memory {
    VULKAN_DEVICE_LOCAL,
    VULKAN_HOST_VISIBLE, /* the driver's, coherent and mapped */
    VULKAN_IMPORTED      /* our own pages, coherent too */
};

/* Zeroed is empty. */
struct vulkan_block {
    VkBuffer buffer;
    VkDeviceMemory memory;
    uint8_t *host;            /* aligned to a page. NULL if device-local */
    VkDeviceSize host_offset; /* where `host` lies in the buffer */
    void *pages;              /* if imported */
    size_t pages_bytes;
};

/* Destroy the block even if this fails. */
gfy_status vulkan_block_create(const struct vulkan *vulkan, enum vulkan_memory kind, size_t bytes,
                               VkBufferUsageFlags usage, struct vulkan_block *block);
/* Leaves the block zeroed. */
void vulkan_block_destroy(const struct vulkan *vulkan, struct vulkan_block *block);

/* work.c: command buffers, and the timeline semaphores that order them. */

/* A value of a timeline semaphore. With no semaphore, it counts as reached. */
struct vulkan_point {
    VkSemaphore semaphore;
    uint64_t value;
};

/* These leave the handle as it was if they fail. A timeline begins at 0. */
gfy_status vulkan_create_timeline(const struct vulkan *vulkan, VkSemaphore *semaphore);
gfy_status vulkan_create_pool(const struct vulkan *vulkan, uint32_t family, VkCommandPool *pool);
/* Freed with their pool. */
gfy_status vulkan_allocate_commands(const struct vulkan *vulkan, VkCommandPool pool,
                                    VkCommandBuffer *commands);

/* Begins to record afresh, for one submission. */
gfy_status vulkan_begin(const struct vulkan *vulkan, VkCommandBuffer commands);
/* Makes what the stage has written so far visible to later accesses of one kind. */
void vulkan_barrier(const struct vulkan *vulkan, VkCommandBuffer commands,
                    VkPipelineStageFlags stage, VkAccessFlags written, VkPipelineStageFlags later,
                    VkAccessFlags accessed);
/* Ends the command buffer and submits it, to wait for one point and signal the other. Holds the
 * application's lock if the queue is the application's. */
gfy_status vulkan_submit(const struct vulkan *vulkan, VkQueue queue, VkCommandBuffer commands,
                         struct vulkan_point after, struct vulkan_point done);

/* Reads a timeline semaphore that the library created. Some drivers signal a lost device only by
 * setting every timeline to its maximum, which this reports as VK_ERROR_DEVICE_LOST. */
VkResult vulkan_read_timeline(const struct vulkan *vulkan, VkSemaphore timeline, uint64_t *reached);
gfy_status vulkan_is_past(const struct vulkan *vulkan, struct vulkan_point point, bool *past);
/* May succeed on a lost device. */
gfy_status vulkan_wait(const struct vulkan *vulkan, struct vulkan_point point);
/* Waits until the point is reached or the device is lost, whatever else fails, and leaves
 * gfy_last_error unchanged. Call it before freeing what the submitted work reads. */
void vulkan_wait_until_done(const struct vulkan *vulkan, struct vulkan_point point);

#endif
