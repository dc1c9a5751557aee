/* Command buffers, and the timeline semaphores that order them. */
#ifndef VULKAN_WORK_H
#define VULKAN_WORK_H

#include "vulkan/device.h"

/* A moment on a timeline. With no semaphore, it is long past. */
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
/* Ends the recording, and submits it to run after one point and signal the other. On the
 * application's queue, it holds the application's lock for that. */
gfy_status vulkan_submit(const struct vulkan *vulkan, VkQueue queue, VkCommandBuffer commands,
                         struct vulkan_point after, struct vulkan_point done);

/* For a timeline of our own. Some drivers tell of a lost device only by taking every timeline to
 * its end, which this reports as the loss. */
VkResult vulkan_read_timeline(const struct vulkan *vulkan, VkSemaphore timeline, uint64_t *reached);
gfy_status vulkan_is_past(const struct vulkan *vulkan, struct vulkan_point point, bool *past);
/* May succeed on a lost device. */
gfy_status vulkan_wait(const struct vulkan *vulkan, struct vulkan_point point);
/* Returns only once the point is past or the device is lost, and keeps this thread's message. For
 * use before freeing what the work reads. */
void vulkan_wait_until_done(const struct vulkan *vulkan, struct vulkan_point point);

#endif
