/* Records, submits and waits for Vulkan work. */
#include "vulkan/device.h"

#include "os/clock.h"

gfy_status vulkan_create_timeline(const struct vulkan *vulkan, VkSemaphore *semaphore)
{
    VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                      .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
    VkSemaphore created;
    TRY(VULKAN_CALL(vulkan, vkCreateSemaphore, &info, NULL, &created));
    *semaphore = created;
    return GFY_OK;
}

gfy_status vulkan_create_pool(const struct vulkan *vulkan, uint32_t family, VkCommandPool *pool)
{
    VkCommandPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = family};
    VkCommandPool created;
    TRY(VULKAN_CALL(vulkan, vkCreateCommandPool, &info, NULL, &created));
    *pool = created;
    return GFY_OK;
}

gfy_status vulkan_allocate_commands(const struct vulkan *vulkan, VkCommandPool pool,
                                    VkCommandBuffer *commands)
{
    VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = pool,
                                        .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
                                        .commandBufferCount = 1};
    return VULKAN_CALL(vulkan, vkAllocateCommandBuffers, &info, commands);
}

gfy_status vulkan_begin(const struct vulkan *vulkan, VkCommandBuffer commands)
{
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    return vulkan_check(vulkan->vkBeginCommandBuffer(commands, &info), "vkBeginCommandBuffer");
}

void vulkan_barrier(const struct vulkan *vulkan, VkCommandBuffer commands,
                    VkPipelineStageFlags stage, VkAccessFlags written, VkPipelineStageFlags later,
                    VkAccessFlags accessed)
{
    VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = written,
                               .dstAccessMask = accessed};
    vulkan->vkCmdPipelineBarrier(commands, stage, later, 0, 1, &barrier, 0, NULL, 0, NULL);
}

gfy_status vulkan_submit(const struct vulkan *vulkan, VkQueue queue, VkCommandBuffer commands,
                         struct vulkan_point after, struct vulkan_point done)
{
    const gfy_vulkan_device *given = &vulkan->given;
    VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    uint32_t waits = after.semaphore != VK_NULL_HANDLE;
    VkTimelineSemaphoreSubmitInfo values = {.sType =
                                                VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                            .waitSemaphoreValueCount = waits,
                                            .pWaitSemaphoreValues = &after.value,
                                            .signalSemaphoreValueCount = 1,
                                            .pSignalSemaphoreValues = &done.value};
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .pNext = &values,
                         .waitSemaphoreCount = waits,
                         .pWaitSemaphores = &after.semaphore,
                         .pWaitDstStageMask = &stage,
                         .commandBufferCount = 1,
                         .pCommandBuffers = &commands,
                         .signalSemaphoreCount = 1,
                         .pSignalSemaphores = &done.semaphore};
    TRY(vulkan_check(vulkan->vkEndCommandBuffer(commands), "vkEndCommandBuffer"));
    bool locks = given->lock_queue && queue == given->queue;
    if (locks)
        given->lock_queue(given->context);
    VkResult result = vulkan->vkQueueSubmit(queue, 1, &info, VK_NULL_HANDLE);
    if (locks)
        given->unlock_queue(given->context);
    return vulkan_check(result, "vkQueueSubmit");
}

VkResult vulkan_read_timeline(const struct vulkan *vulkan, VkSemaphore timeline, uint64_t *reached)
{
    VkResult result = vulkan->vkGetSemaphoreCounterValue(vulkan->device, timeline, reached);
    return result == VK_SUCCESS && *reached == UINT64_MAX ? VK_ERROR_DEVICE_LOST : result;
}

gfy_status vulkan_is_past(const struct vulkan *vulkan, struct vulkan_point point, bool *past)
{
    uint64_t reached = point.value;
    if (point.semaphore)
        TRY(VULKAN_CALL(vulkan, vkGetSemaphoreCounterValue, point.semaphore, &reached));
    *past = reached >= point.value;
    return GFY_OK;
}

static VkResult wait_for(const struct vulkan *vulkan, struct vulkan_point point)
{
    VkSemaphoreWaitInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                .semaphoreCount = 1,
                                .pSemaphores = &point.semaphore,
                                .pValues = &point.value};
    VkResult result = point.semaphore ? VK_TIMEOUT : VK_SUCCESS;
    /* Waits with a time-out and repeats, since a driver may report a lost device only on a new
     * call. */
    while (result == VK_TIMEOUT)
        result = vulkan->vkWaitSemaphores(vulkan->device, &info, OS_SECOND);
    return result;
}

gfy_status vulkan_wait(const struct vulkan *vulkan, struct vulkan_point point)
{
    return vulkan_check(wait_for(vulkan, point), "vkWaitSemaphores");
}

void vulkan_wait_until_done(const struct vulkan *vulkan, struct vulkan_point point)
{
    VkResult result;
    while ((result = wait_for(vulkan, point)) == VK_ERROR_OUT_OF_HOST_MEMORY ||
           result == VK_ERROR_OUT_OF_DEVICE_MEMORY)
        os_clock_sleep_ns(OS_MILLISECOND);
}
