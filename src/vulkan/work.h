/* Command buffers, and the timeline semaphores that order them. */
#ifndef VULKAN_WORK_H
#define VULKAN_WORK_H

#include "vulkan/device.h"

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
