/* Waits for frames on the Vulkan device, reads them back, and checks them with a shader. */
#include "state.h"

#include "base/number.h"

#include <string.h>

#define COMPUTE VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
#define STORAGE VK_DESCRIPTOR_TYPE_STORAGE_BUFFER
/* Each of a group's 128 invocations then reads 16 words. */
#define GROUP_BYTES (16 * KIB)
#define MAX_GROUPS 65535

static const uint32_t check_spirv[] = {
#include "check.inc"
};

/* The shader's push constants. */
struct task {
    uint32_t seed[2];
    uint32_t bytes;
};

#define APP_CALL(app, command, ...)                                                                \
    vulkan_check((app)->command((app)->given.device, __VA_ARGS__), #command)

/* A command that fails leaves its result undefined, and that must not be destroyed later. */
#define TRY_CREATE(app, Kind, info, field)                                                         \
    do {                                                                                           \
        Vk##Kind created;                                                                          \
        TRY(APP_CALL(app, vkCreate##Kind, info, NULL, &created));                                  \
        (app)->field = created;                                                                    \
    } while (0)

gfy_status app_prepare_frames(struct vulkan_app *app)
{
    TRY(vulkan_create_timeline(&app->vulkan, &app->done));
    TRY(vulkan_create_pool(&app->vulkan, app->compute_family, &app->pool));
    for (size_t i = 0; i < APP_JOBS; i++)
        TRY(vulkan_allocate_commands(&app->vulkan, app->pool, &app->commands[i]));
    return GFY_OK;
}

static struct vulkan_point last_job(const struct vulkan_app *app)
{
    return (struct vulkan_point){app->done, app->submitted};
}

static void destroy_checker(struct vulkan_app *app)
{
    VkDevice device = app->given.device;
    app->vkDestroyPipeline(device, app->pipeline, NULL);
    app->vkDestroyDescriptorPool(device, app->set_pool, NULL);
    app->vkDestroyPipelineLayout(device, app->layout, NULL);
    app->vkDestroyDescriptorSetLayout(device, app->set_layout, NULL);
    app->vkDestroyShaderModule(device, app->shader, NULL);
    vulkan_block_destroy(&app->vulkan, &app->tally);
}

void app_finish_frames(struct vulkan_app *app)
{
    if (!app->done)
        return;
    vulkan_wait_until_done(&app->vulkan, last_job(app));
    destroy_checker(app);
    app->vulkan.vkDestroyCommandPool(app->given.device, app->pool, NULL);
    app->vulkan.vkDestroySemaphore(app->given.device, app->done, NULL);
}

static gfy_status create_sets(struct vulkan_app *app)
{
    const VkDescriptorSetLayoutBinding bindings[] = {
        {0, STORAGE, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL},
        {1, STORAGE, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL}};
    VkDescriptorSetLayoutCreateInfo layout = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = COUNT_OF(bindings),
        .pBindings = bindings};
    TRY_CREATE(app, DescriptorSetLayout, &layout, set_layout);
    VkDescriptorPoolSize size = {STORAGE, COUNT_OF(bindings) * APP_JOBS};
    VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = APP_JOBS,
                                       .poolSizeCount = 1,
                                       .pPoolSizes = &size};
    TRY_CREATE(app, DescriptorPool, &pool, set_pool);
    VkDescriptorSetAllocateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                       .descriptorPool = app->set_pool,
                                       .descriptorSetCount = 1,
                                       .pSetLayouts = &app->set_layout};
    for (size_t i = 0; i < APP_JOBS; i++)
        TRY(APP_CALL(app, vkAllocateDescriptorSets, &set, &app->sets[i]));
    return GFY_OK;
}

static gfy_status create_checker(struct vulkan_app *app)
{
    VkShaderModuleCreateInfo shader = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                       .codeSize = sizeof check_spirv,
                                       .pCode = check_spirv};
    if (app->shader)
        return error_set(GFY_ERROR_DRIVER, "the shader that checks frames could not be prepared");
    TRY_CREATE(app, ShaderModule, &shader, shader);
    TRY(create_sets(app));
    TRY(vulkan_block_create(&app->vulkan, VULKAN_HOST_VISIBLE, sizeof(struct vulkan_tally),
                            VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, &app->tally));
    memset(app->tally.host - app->tally.host_offset, 0, sizeof(struct vulkan_tally));
    VkPushConstantRange constants = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(struct task)};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1,
                                         .pSetLayouts = &app->set_layout,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &constants};
    TRY_CREATE(app, PipelineLayout, &layout, layout);
    VkComputePipelineCreateInfo pipeline = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = app->shader,
                  .pName = "main"},
        .layout = app->layout};
    return APP_CALL(app, vkCreateComputePipelines, VK_NULL_HANDLE, 1, &pipeline, NULL,
                    &app->pipeline);
}

static gfy_status begin_job(struct vulkan_app *app, size_t *job)
{
    *job = app->submitted % APP_JOBS;
    if (app->submitted >= APP_JOBS)
        TRY(vulkan_wait(&app->vulkan,
                        (struct vulkan_point){app->done, app->submitted - APP_JOBS + 1}));
    return vulkan_begin(&app->vulkan, app->commands[*job]);
}

static gfy_status submit_job(struct vulkan_app *app, size_t job, const gfy_vulkan_place *place)
{
    TRY(vulkan_submit(&app->vulkan, app->compute, app->commands[job],
                      (struct vulkan_point){place->ready, place->ready_value},
                      (struct vulkan_point){app->done, app->submitted + 1}));
    app->submitted++;
    return GFY_OK;
}

/* A wait may succeed on a lost device, whose memory then holds anything. */
static gfy_status await_result(const struct vulkan_app *app, struct vulkan_point point)
{
    uint64_t reached;
    TRY(vulkan_wait(&app->vulkan, point));
    return vulkan_check(vulkan_read_timeline(&app->vulkan, point.semaphore, &reached),
                        "vkGetSemaphoreCounterValue");
}

gfy_status vulkan_app_await(struct vulkan_app *app, gfy_capture *capture, const gfy_frame *frame)
{
    const gfy_vulkan_place *place;
    TRY(gfy_vulkan_locate(capture, frame, &place));
    return await_result(app, (struct vulkan_point){place->ready, place->ready_value});
}

static gfy_status read_back(struct vulkan_app *app, const gfy_vulkan_place *place, size_t bytes,
                            struct vulkan_block *copy)
{
    size_t job;
    TRY(vulkan_block_create(&app->vulkan, VULKAN_HOST_VISIBLE, bytes,
                            VK_BUFFER_USAGE_TRANSFER_DST_BIT, copy));
    TRY(begin_job(app, &job));
    VkBufferCopy region = {place->offset, copy->host_offset, bytes};
    app->vulkan.vkCmdCopyBuffer(app->commands[job], place->buffer, copy->buffer, 1, &region);
    vulkan_barrier(&app->vulkan, app->commands[job], VK_PIPELINE_STAGE_TRANSFER_BIT,
                   VK_ACCESS_TRANSFER_WRITE_BIT, VK_PIPELINE_STAGE_HOST_BIT,
                   VK_ACCESS_HOST_READ_BIT);
    TRY(submit_job(app, job, place));
    vulkan_wait_until_done(&app->vulkan, last_job(app));
    return await_result(app, last_job(app));
}

gfy_status vulkan_app_read(struct vulkan_app *app, gfy_capture *capture, const gfy_frame *frame,
                           void *dst)
{
    const gfy_vulkan_place *place;
    struct vulkan_block copy = {0};
    TRY(gfy_vulkan_locate(capture, frame, &place));
    if (!frame->bytes)
        return GFY_OK;
    os_mutex_lock(&app->lock);
    gfy_status status = read_back(app, place, frame->bytes, &copy);
    os_mutex_unlock(&app->lock);
    if (status == GFY_OK)
        memcpy(dst, copy.host, frame->bytes);
    vulkan_block_destroy(&app->vulkan, &copy);
    return status;
}

static gfy_status queue_check(struct vulkan_app *app, const gfy_vulkan_place *place, size_t bytes,
                              uint64_t seed)
{
    size_t job;
    if (place->range > app->properties.limits.maxStorageBufferRange)
        return error_set(GFY_ERROR_UNSUPPORTED, "the frames are too long for a shader's buffer");
    if (!app->pipeline)
        TRY(create_checker(app));
    TRY(begin_job(app, &job));
    VkDescriptorBufferInfo buffers[] = {{place->buffer, place->offset, place->range},
                                        {app->tally.buffer, 0, sizeof(struct vulkan_tally)}};
    VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  .dstSet = app->sets[job],
                                  .descriptorCount = COUNT_OF(buffers),
                                  .descriptorType = STORAGE,
                                  .pBufferInfo = buffers};
    app->vkUpdateDescriptorSets(app->given.device, 1, &write, 0, NULL);
    VkCommandBuffer commands = app->commands[job];
    struct task task = {{(uint32_t)seed, (uint32_t)(seed >> 32)}, (uint32_t)bytes};
    app->vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, app->pipeline);
    app->vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, app->layout, 0, 1,
                                 &app->sets[job], 0, NULL);
    app->vkCmdPushConstants(commands, app->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof task,
                            &task);
    app->vkCmdDispatch(commands, (uint32_t)size_clamp(bytes / GROUP_BYTES, 1, MAX_GROUPS), 1, 1);
    vulkan_barrier(&app->vulkan, commands, COMPUTE, VK_ACCESS_SHADER_WRITE_BIT,
                   COMPUTE | VK_PIPELINE_STAGE_HOST_BIT,
                   VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT |
                       VK_ACCESS_HOST_READ_BIT);
    return submit_job(app, job, place);
}

gfy_status vulkan_app_check(struct vulkan_app *app, gfy_capture *capture, const gfy_frame *frame,
                            uint64_t seed)
{
    const gfy_vulkan_place *place;
    TRY(gfy_vulkan_locate(capture, frame, &place));
    os_mutex_lock(&app->lock);
    gfy_status status = queue_check(app, place, frame->bytes, seed);
    struct vulkan_point done = last_job(app);
    os_mutex_unlock(&app->lock);
    TRY(gfy_vulkan_release(capture, frame, done.semaphore, done.value));
    return status;
}

gfy_status vulkan_app_tally(struct vulkan_app *app, struct vulkan_tally *tally)
{
    *tally = (struct vulkan_tally){0};
    os_mutex_lock(&app->lock);
    gfy_status status = await_result(app, last_job(app));
    if (status == GFY_OK && app->pipeline) {
        uint8_t *counts = app->tally.host - app->tally.host_offset;
        memcpy(tally, counts, sizeof *tally);
        memset(counts, 0, sizeof *tally);
    }
    os_mutex_unlock(&app->lock);
    return status;
}
