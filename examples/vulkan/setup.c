/* Opens the first Vulkan device. Only open_device has anything to do with gpuferry. */
#include "setup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STORAGE VK_DESCRIPTOR_TYPE_STORAGE_BUFFER

static const uint32_t check_spirv[] = {
#include "check.inc"
};

void gpu_require(VkResult result, const char *call)
{
    if (result < VK_SUCCESS) {
        fprintf(stderr, "%s gave the VkResult %d\n", call, (int)result);
        exit(1);
    }
}

static void choose_device(struct gpu *gpu)
{
    VkApplicationInfo about = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                               .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &about};
    uint32_t count = 1;
    VK(vkCreateInstance(&info, NULL, &gpu->instance));
    VK(vkEnumeratePhysicalDevices(gpu->instance, &count, &gpu->physical_device));
    if (!count)
        gpu_require(VK_ERROR_INCOMPATIBLE_DRIVER, "Looking for a device");
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(gpu->physical_device, &properties);
    if (properties.apiVersion < about.apiVersion)
        gpu_require(VK_ERROR_INCOMPATIBLE_DRIVER, "Looking for Vulkan 1.2");
    VkQueueFamilyProperties families[16];
    count = 16;
    vkGetPhysicalDeviceQueueFamilyProperties(gpu->physical_device, &count, families);
    while (gpu->family + 1 < count && !(families[gpu->family].queueFlags & VK_QUEUE_COMPUTE_BIT))
        gpu->family++;
}

static uint32_t offers(const struct gpu *gpu, const char *extension)
{
    static VkExtensionProperties all[1024];
    uint32_t count = 1024;
    VK(vkEnumerateDeviceExtensionProperties(gpu->physical_device, NULL, &count, all));
    while (count && strcmp(all[count - 1].extensionName, extension) != 0)
        count--;
    return count != 0;
}

/* A capture needs the feature, and uses the extension if it is there. */
static void open_device(struct gpu *gpu)
{
    const char *extension = VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME;
    VkPhysicalDeviceVulkan12Features features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        .timelineSemaphore = VK_TRUE};
    const float priority = 1;
    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueFamilyIndex = gpu->family,
                                     .queueCount = 1,
                                     .pQueuePriorities = &priority};
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = &features,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue,
                               .enabledExtensionCount = offers(gpu, extension),
                               .ppEnabledExtensionNames = &extension};
    VK(vkCreateDevice(gpu->physical_device, &info, NULL, &gpu->device));
    vkGetDeviceQueue(gpu->device, gpu->family, 0, &gpu->queue);
}

static void create_commands(struct gpu *gpu)
{
    VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                      .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphoreCreateInfo semaphore = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type, 0};
    VK(vkCreateSemaphore(gpu->device, &semaphore, NULL, &gpu->done));
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = gpu->family};
    VK(vkCreateCommandPool(gpu->device, &pool, NULL, &gpu->pool));
    VkCommandBufferAllocateInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                            .commandPool = gpu->pool,
                                            .commandBufferCount = SLOTS};
    VK(vkAllocateCommandBuffers(gpu->device, &commands, gpu->commands));
}

static void create_sets(struct gpu *gpu)
{
    const VkDescriptorSetLayoutBinding bindings[] = {
        {0, STORAGE, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL},
        {1, STORAGE, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL}};
    VkDescriptorSetLayoutCreateInfo layout = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = 2,
        .pBindings = bindings};
    VK(vkCreateDescriptorSetLayout(gpu->device, &layout, NULL, &gpu->set_layout));
    VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = SLOTS,
                                       .poolSizeCount = 1,
                                       .pPoolSizes = &(VkDescriptorPoolSize){STORAGE, 2 * SLOTS}};
    VK(vkCreateDescriptorPool(gpu->device, &pool, NULL, &gpu->set_pool));
    VkDescriptorSetAllocateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                       .descriptorPool = gpu->set_pool,
                                       .descriptorSetCount = 1,
                                       .pSetLayouts = &gpu->set_layout};
    for (int i = 0; i < SLOTS; i++)
        VK(vkAllocateDescriptorSets(gpu->device, &set, &gpu->sets[i]));
}

static void create_pipeline(struct gpu *gpu)
{
    VkPushConstantRange constants = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(struct task)};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1,
                                         .pSetLayouts = &gpu->set_layout,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &constants};
    VK(vkCreatePipelineLayout(gpu->device, &layout, NULL, &gpu->layout));
    VkShaderModuleCreateInfo shader = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                       .codeSize = sizeof check_spirv,
                                       .pCode = check_spirv};
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .pName = "main"},
        .layout = gpu->layout};
    VK(vkCreateShaderModule(gpu->device, &shader, NULL, &info.stage.module));
    VK(vkCreateComputePipelines(gpu->device, VK_NULL_HANDLE, 1, &info, NULL, &gpu->pipeline));
    vkDestroyShaderModule(gpu->device, info.stage.module, NULL);
}

static void create_tally(struct gpu *gpu)
{
    VkBufferCreateInfo buffer = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                 .size = sizeof *gpu->tally,
                                 .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    VkMemoryRequirements needs;
    VkPhysicalDeviceMemoryProperties memory;
    VK(vkCreateBuffer(gpu->device, &buffer, NULL, &gpu->tally_buffer));
    vkGetBufferMemoryRequirements(gpu->device, gpu->tally_buffer, &needs);
    vkGetPhysicalDeviceMemoryProperties(gpu->physical_device, &memory);
    /* Vulkan promises every buffer such a type. */
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) ||
           !(memory.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT))
        type++;
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size, type};
    VK(vkAllocateMemory(gpu->device, &info, NULL, &gpu->tally_memory));
    VK(vkBindBufferMemory(gpu->device, gpu->tally_buffer, gpu->tally_memory, 0));
    VK(vkMapMemory(gpu->device, gpu->tally_memory, 0, VK_WHOLE_SIZE, 0, (void **)&gpu->tally));
    *gpu->tally = (struct tally){0, 0};
}

void gpu_open(struct gpu *gpu)
{
    *gpu = (struct gpu){0};
    choose_device(gpu);
    open_device(gpu);
    create_commands(gpu);
    create_sets(gpu);
    create_pipeline(gpu);
    create_tally(gpu);
}

void gpu_close(struct gpu *gpu)
{
    vkDestroyBuffer(gpu->device, gpu->tally_buffer, NULL);
    vkFreeMemory(gpu->device, gpu->tally_memory, NULL);
    vkDestroyPipeline(gpu->device, gpu->pipeline, NULL);
    vkDestroyPipelineLayout(gpu->device, gpu->layout, NULL);
    vkDestroyDescriptorPool(gpu->device, gpu->set_pool, NULL);
    vkDestroyDescriptorSetLayout(gpu->device, gpu->set_layout, NULL);
    vkDestroyCommandPool(gpu->device, gpu->pool, NULL);
    vkDestroySemaphore(gpu->device, gpu->done, NULL);
    vkDestroyDevice(gpu->device, NULL);
    vkDestroyInstance(gpu->instance, NULL);
}
