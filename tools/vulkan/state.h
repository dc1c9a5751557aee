/* What the application's two files share. */
#ifndef VULKAN_APP_STATE_H
#define VULKAN_APP_STATE_H

#include "os/thread.h"
#include "vulkan/device.h"
#include "vulkan_app.h"

/* How many pieces of work may be unfinished at once. */
#define APP_JOBS 64

/* The commands that it needs besides the library's. */
#define APP_COMMANDS(X)                                                                            \
    X(vkDestroyInstance)                                                                           \
    X(vkDestroyDevice)                                                                             \
    X(vkEnumeratePhysicalDevices)                                                                  \
    X(vkEnumerateDeviceExtensionProperties)                                                        \
    X(vkGetPhysicalDeviceProperties)                                                               \
    X(vkGetPhysicalDeviceProperties2)                                                              \
    X(vkGetPhysicalDeviceQueueFamilyProperties)                                                    \
    X(vkCreateDevice)                                                                              \
    X(vkGetDeviceQueue)                                                                            \
    X(vkAllocateDescriptorSets)                                                                    \
    X(vkCmdBindDescriptorSets)                                                                     \
    X(vkCmdBindPipeline)                                                                           \
    X(vkCmdDispatch)                                                                               \
    X(vkCmdPushConstants)                                                                          \
    X(vkCreateComputePipelines)                                                                    \
    X(vkCreateDescriptorPool)                                                                      \
    X(vkCreateDescriptorSetLayout)                                                                 \
    X(vkCreatePipelineLayout)                                                                      \
    X(vkCreateShaderModule)                                                                        \
    X(vkDestroyDescriptorPool)                                                                     \
    X(vkDestroyDescriptorSetLayout)                                                                \
    X(vkDestroyPipeline)                                                                           \
    X(vkDestroyPipelineLayout)                                                                     \
    X(vkDestroyShaderModule)                                                                       \
    X(vkUpdateDescriptorSets)

struct vulkan_app {
#define X(name) PFN_##name name;
    APP_COMMANDS(X)
#undef X
    gfy_vulkan_device given;
    struct vulkan vulkan;
    VkPhysicalDeviceProperties properties;
    os_mutex queue_lock; /* guards the captures' queue, which may be `compute` too */
    VkQueue compute;
    uint32_t compute_family;

    os_mutex lock; /* guards the rest. Taken before queue_lock */
    VkSemaphore done;
    uint64_t submitted;
    VkCommandPool pool;
    VkCommandBuffer commands[APP_JOBS];

    /* Made for the first check. */
    VkShaderModule shader;
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkDescriptorPool set_pool;
    VkDescriptorSet sets[APP_JOBS];
    struct vulkan_block tally;
    VkPipeline pipeline;
};

/* Undo a failed app_prepare_frames too. */
gfy_status app_prepare_frames(struct vulkan_app *app);
void app_finish_frames(struct vulkan_app *app);

#endif
