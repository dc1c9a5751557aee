/* Makes Vulkan buffers in device-local, host-visible or imported memory. */
#include "vulkan/device.h"

#include "base/number.h"
#include "os/pages.h"

#define HOST_ALLOCATION VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT
#define COHERENT (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)
/* A memory type with any other property needs a feature that the device may not have enabled. */
#define ORDINARY                                                                                   \
    (COHERENT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)

/* Ranks a memory type; negative means unusable. Host memory should be system RAM, and cached, since
 * the recorder reads it. Device memory should not be the small host-visible part. */
static int score(VkMemoryPropertyFlags flags, enum vulkan_memory kind)
{
    bool local = flags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    if (flags & ~(VkMemoryPropertyFlags)ORDINARY)
        return -1;
    if (kind == VULKAN_DEVICE_LOCAL)
        return local ? !(flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) : -1;
    if ((flags & COHERENT) != COHERENT)
        return -1;
    return (flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT ? 2 : 0) + !local;
}

static gfy_status choose_type(const struct vulkan *vulkan, enum vulkan_memory kind,
                              uint32_t allowed, VkMemoryAllocateInfo *info)
{
    const VkPhysicalDeviceMemoryProperties *memory = &vulkan->memory;
    int best = -1;
    for (uint32_t i = 0; i < memory->memoryTypeCount; i++) {
        int found = allowed >> i & 1 ? score(memory->memoryTypes[i].propertyFlags, kind) : -1;
        if (found > best) {
            best = found;
            info->memoryTypeIndex = i;
        }
    }
    if (best < 0)
        return error_set(GFY_ERROR_UNSUPPORTED, "the Vulkan device has no %s memory for the buffer",
                         kind == VULKAN_DEVICE_LOCAL ? "device-local" : "coherent host");
    return GFY_OK;
}

static gfy_status create_buffer(const struct vulkan *vulkan, const void *extension, size_t bytes,
                                VkBufferUsageFlags usage, struct vulkan_block *block,
                                VkMemoryRequirements *needs)
{
    if (bytes > vulkan->max_buffer_bytes)
        return error_set(GFY_ERROR_NO_MEMORY,
                         "the Vulkan device allocates at most %llu bytes of GPU memory at once",
                         (unsigned long long)vulkan->max_buffer_bytes);
    uint32_t families[VULKAN_MAX_FAMILIES];
    for (uint32_t i = 0; i < vulkan->family_count; i++)
        families[i] = i;
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .pNext = extension,
                               .size = bytes,
                               .usage = usage,
                               .sharingMode = vulkan->family_count > 1 ? VK_SHARING_MODE_CONCURRENT
                                                                       : VK_SHARING_MODE_EXCLUSIVE,
                               .queueFamilyIndexCount = vulkan->family_count,
                               .pQueueFamilyIndices = families};
    /* A failed Vulkan command leaves its output undefined, so handles are stored only on
     * success. */
    VkBuffer buffer;
    TRY(VULKAN_CALL(vulkan, vkCreateBuffer, &info, NULL, &buffer));
    block->buffer = buffer;
    vulkan->vkGetBufferMemoryRequirements(vulkan->device, buffer, needs);
    return GFY_OK;
}

static gfy_status give_memory(const struct vulkan *vulkan, enum vulkan_memory kind,
                              const void *extension, const VkMemoryRequirements *needs,
                              struct vulkan_block *block)
{
    VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 .pNext = extension,
                                 .allocationSize = needs->size};
    TRY(choose_type(vulkan, kind, needs->memoryTypeBits, &info));
    uint32_t heap = vulkan->memory.memoryTypes[info.memoryTypeIndex].heapIndex;
    if (kind != VULKAN_IMPORTED && needs->size > vulkan->memory.memoryHeaps[heap].size)
        return error_set(GFY_ERROR_NO_MEMORY, "the Vulkan device's heap holds only %llu bytes",
                         (unsigned long long)vulkan->memory.memoryHeaps[heap].size);
    VkDeviceMemory memory;
    TRY(VULKAN_CALL(vulkan, vkAllocateMemory, &info, NULL, &memory));
    block->memory = memory;
    return VULKAN_CALL(vulkan, vkBindBufferMemory, block->buffer, memory, 0);
}

static size_t gap_to_alignment(const void *address, size_t alignment)
{
    return (alignment - (uintptr_t)address % alignment) % alignment;
}

static gfy_status create_local(const struct vulkan *vulkan, size_t bytes, VkBufferUsageFlags usage,
                               struct vulkan_block *block)
{
    VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    bool addressed = usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    VkMemoryRequirements needs;
    TRY(create_buffer(vulkan, NULL, bytes, usage, block, &needs));
    return give_memory(vulkan, VULKAN_DEVICE_LOCAL, addressed ? &flags : NULL, &needs, block);
}

/* Vulkan aligns a mapping to 64 bytes only, and a card that writes there wants whole pages. */
static gfy_status create_visible(const struct vulkan *vulkan, size_t bytes,
                                 VkBufferUsageFlags usage, struct vulkan_block *block)
{
    VkMemoryRequirements needs;
    void *mapped;
    TRY(create_buffer(vulkan, NULL, bytes + os_page_bytes(), usage, block, &needs));
    TRY(give_memory(vulkan, VULKAN_HOST_VISIBLE, NULL, &needs, block));
    TRY(VULKAN_CALL(vulkan, vkMapMemory, block->memory, 0, VK_WHOLE_SIZE, 0, &mapped));
    block->host_offset = gap_to_alignment(mapped, os_page_bytes());
    block->host = (uint8_t *)mapped + block->host_offset;
    return GFY_OK;
}

static gfy_status check_importable(const struct vulkan *vulkan, VkBufferUsageFlags usage)
{
    if (!vulkan->import_alignment)
        return error_set(GFY_ERROR_UNSUPPORTED, "VK_EXT_external_memory_host is not enabled");
    VkPhysicalDeviceExternalBufferInfo info = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO,
        .usage = usage,
        .handleType = HOST_ALLOCATION};
    VkExternalBufferProperties found = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
    vulkan->vkGetPhysicalDeviceExternalBufferProperties(vulkan->given.physical_device, &info,
                                                        &found);
    VkExternalMemoryFeatureFlags features = found.externalMemoryProperties.externalMemoryFeatures;
    if (!(features & VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT) ||
        features & VK_EXTERNAL_MEMORY_FEATURE_DEDICATED_ONLY_BIT)
        return error_set(GFY_ERROR_UNSUPPORTED, "the driver imports no host memory for buffers");
    return GFY_OK;
}

static gfy_status map_pages(size_t bytes, size_t alignment, struct vulkan_block *block)
{
    size_t pages_bytes = bytes + alignment - os_page_bytes();
    unsigned huge = bytes >= OS_HUGE_PAGE_BYTES ? OS_PAGES_HUGE : 0;
    block->pages = os_pages_map(pages_bytes, OS_PAGES_UNFORKED | huge, -1);
    if (!block->pages)
        return error_no_memory("a capture's slots");
    block->pages_bytes = pages_bytes;
    os_pages_touch(block->pages, pages_bytes);
    block->host = (uint8_t *)block->pages + gap_to_alignment(block->pages, alignment);
    return GFY_OK;
}

static gfy_status create_imported(const struct vulkan *vulkan, size_t bytes,
                                  VkBufferUsageFlags usage, struct vulkan_block *block)
{
    VkExternalMemoryBufferCreateInfo external = {
        .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
        .handleTypes = HOST_ALLOCATION};
    VkMemoryHostPointerPropertiesEXT pointer = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
    VkMemoryRequirements needs;
    size_t alignment = size_max(vulkan->import_alignment, os_page_bytes());
    TRY(check_importable(vulkan, usage));
    TRY(create_buffer(vulkan, &external, bytes, usage, block, &needs));
    needs.size = size_round_up(needs.size, alignment);
    TRY(map_pages(needs.size, alignment, block));
    TRY(VULKAN_CALL(vulkan, vkGetMemoryHostPointerPropertiesEXT, HOST_ALLOCATION, block->host,
                    &pointer));
    needs.memoryTypeBits &= pointer.memoryTypeBits;
    VkImportMemoryHostPointerInfoEXT import = {
        .sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
        .handleType = HOST_ALLOCATION,
        .pHostPointer = block->host};
    return give_memory(vulkan, VULKAN_IMPORTED, &import, &needs, block);
}

gfy_status vulkan_block_create(const struct vulkan *vulkan, enum vulkan_memory kind, size_t bytes,
                               VkBufferUsageFlags usage, struct vulkan_block *block)
{
    if (kind == VULKAN_DEVICE_LOCAL)
        return create_local(vulkan, bytes, usage, block);
    return kind == VULKAN_IMPORTED ? create_imported(vulkan, bytes, usage, block)
                                   : create_visible(vulkan, bytes, usage, block);
}

void vulkan_block_destroy(const struct vulkan *vulkan, struct vulkan_block *block)
{
    if (block->buffer)
        vulkan->vkDestroyBuffer(vulkan->device, block->buffer, NULL);
    if (block->memory)
        vulkan->vkFreeMemory(vulkan->device, block->memory, NULL);
    os_pages_unmap(block->pages, block->pages_bytes);
    *block = (struct vulkan_block){0};
}
