/* A Vulkan buffer with memory of its own, which every queue family may use. */
#ifndef VULKAN_BLOCK_H
#define VULKAN_BLOCK_H

#include "vulkan/device.h"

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

#endif
