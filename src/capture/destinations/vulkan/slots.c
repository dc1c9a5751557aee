/* The Vulkan destination's memory: allocating and freeing its slots and places. */
#include "capture/destinations/vulkan/state.h"

#include "base/log.h"
#include "base/number.h"
#include "os/usage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Slots share allocations of this size, since Vulkan promises only 4096 of them, of 1 GiB each. */
#define BLOCK_BYTES (256 * MIB)
#define FRAME_USAGE                                                                                \
    (VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |                       \
     VK_BUFFER_USAGE_TRANSFER_DST_BIT)

static size_t slots_per_block(size_t stride)
{
    return size_max(BLOCK_BYTES / stride, 1);
}

static gfy_status create_blocks(struct vulkan_destination *gpu, struct vulkan_block *blocks,
                                enum vulkan_memory kind, VkBufferUsageFlags usage, size_t stride)
{
    size_t each = slots_per_block(stride);
    for (size_t i = 0; i < gpu->block_count; i++) {
        size_t slots = size_min(each, gpu->slot_count - i * each);
        TRY(vulkan_block_create(&gpu->vulkan, kind, slots * stride, usage, &blocks[i]));
    }
    return GFY_OK;
}

static void destroy_blocks(struct vulkan_destination *gpu, struct vulkan_block *blocks)
{
    for (size_t i = 0; blocks && i < gpu->block_count; i++)
        vulkan_block_destroy(&gpu->vulkan, &blocks[i]);
}

static gfy_status create_host_blocks(struct vulkan_destination *gpu, size_t stride)
{
    const char *lead = gpu->staged ? "for Vulkan the CPU copies every frame to" : "the slots are";
    VkBufferUsageFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
    gfy_status status = create_blocks(gpu, gpu->host_blocks, VULKAN_IMPORTED, usage, stride);
    if (status == GFY_OK)
        snprintf(gpu->remark, sizeof gpu->remark, "%s imported host memory", lead);
    if (status == GFY_OK || status == GFY_ERROR_GPU_FAULT)
        return status;
    snprintf(gpu->remark, sizeof gpu->remark, "%s host-visible Vulkan memory, not imported: %s",
             lead, gfy_last_error());
    LOG(LOG_WARN, "a capture falls back: %s", gpu->remark);
    destroy_blocks(gpu, gpu->host_blocks);
    return create_blocks(gpu, gpu->host_blocks, VULKAN_HOST_VISIBLE, usage, stride);
}

static gfy_status allocate(struct vulkan_destination *gpu, size_t stride)
{
    const struct vulkan *vulkan = &gpu->vulkan;
    gpu->block_count = size_divide_up(gpu->slot_count, slots_per_block(stride));
    gpu->slots = calloc(gpu->slot_count, sizeof *gpu->slots);
    gpu->places = calloc(gpu->slot_count, sizeof *gpu->places);
    gpu->host_blocks = calloc(gpu->block_count, sizeof *gpu->host_blocks);
    gpu->device_blocks = calloc(gpu->block_count, sizeof *gpu->device_blocks);
    if (!gpu->slots || !gpu->places || !gpu->host_blocks || !gpu->device_blocks)
        return error_no_memory("a capture's slots");
    TRY(create_blocks(gpu, gpu->device_blocks, VULKAN_DEVICE_LOCAL,
                      FRAME_USAGE | vulkan->given.buffer_usage, stride));
    TRY(create_host_blocks(gpu, stride));
    size_t mark_bytes = gpu->slot_count * sizeof(uint32_t);
    TRY(vulkan_block_create(vulkan, VULKAN_HOST_VISIBLE, mark_bytes,
                            VK_BUFFER_USAGE_TRANSFER_DST_BIT, &gpu->marks));
    memset(gpu->marks.host, 0, mark_bytes);
    return vulkan_create_pool(vulkan, vulkan->given.queue_family, &gpu->pool);
}

static gfy_status set_up_slots(struct vulkan_destination *gpu, struct ring *ring, size_t stride)
{
    TRY(allocate(gpu, stride));
    for (size_t i = gpu->slot_count; i--;) {
        size_t block = i / slots_per_block(stride);
        size_t offset = i % slots_per_block(stride) * stride;
        const struct vulkan_block *host = &gpu->host_blocks[block];
        struct vulkan_slot *own = &gpu->slots[i];
        *own = (struct vulkan_slot){.buffer = host->buffer,
                                    .offset = host->host_offset + offset,
                                    .host = host->host + offset};
        TRY(vulkan_allocate_commands(&gpu->vulkan, gpu->pool, &own->commands));
        if (!gpu->staged)
            ring->slots[i].host = own->host;
        gpu->places[i] = (struct place){
            .shown = {gpu->device_blocks[block].buffer, offset, stride, i, gpu->ready, 0},
            .next = gpu->idle};
        gpu->idle = &gpu->places[i];
    }
    ring->drained = vulkan_transfer_is_done;
    ring->drained_context = gpu;
    return GFY_OK;
}

gfy_status vulkan_slots_provide(struct destination *base, struct ring *ring,
                                gfy_capture_route route, size_t stride)
{
    struct vulkan_destination *gpu = (struct vulkan_destination *)base;
    if (route == GFY_CAPTURE_DIRECT)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "frames reach a Vulkan device through host memory only");
    /* On the pinned route, source_provide has already checked the available memory. */
    if (route == GFY_CAPTURE_STAGED && ring->slot_count * stride > os_usage_available_bytes())
        return error_no_memory("a copy of the source's buffers");
    gpu->staged = route == GFY_CAPTURE_STAGED;
    gpu->slot_count = ring->slot_count;
    gfy_status status = set_up_slots(gpu, ring, stride);
    if (status != GFY_OK)
        vulkan_slots_withdraw(base);
    return status;
}

void vulkan_slots_withdraw(struct destination *base)
{
    struct vulkan_destination *gpu = (struct vulkan_destination *)base;
    const struct vulkan *vulkan = &gpu->vulkan;
    vulkan_transfer_finish(gpu);
    if (gpu->pool)
        vulkan->vkDestroyCommandPool(vulkan->device, gpu->pool, NULL);
    vulkan_block_destroy(vulkan, &gpu->marks);
    destroy_blocks(gpu, gpu->host_blocks);
    destroy_blocks(gpu, gpu->device_blocks);
    free(gpu->host_blocks);
    free(gpu->device_blocks);
    free(gpu->places);
    free(gpu->slots);
    gpu->pool = VK_NULL_HANDLE;
    gpu->host_blocks = gpu->device_blocks = NULL;
    gpu->places = gpu->idle = NULL;
    gpu->slots = NULL;
}
