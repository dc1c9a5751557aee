/* The wrapping vkGetInstanceProcAddr. */
#include "capture/vulkan/shim.h"

#include "os/process.h"

#include <string.h>

#define LAYER "VK_LAYER_KHRONOS_validation"
#define ALLOCATOR const VkAllocationCallbacks *allocator

struct shim_faults shim;
_Atomic int shim_alive, shim_imports;
_Atomic int *shim_complaints;

#define WRAPPED(X)                                                                                 \
    X(vkDestroyInstance)                                                                           \
    X(vkEnumeratePhysicalDevices)                                                                  \
    X(vkEnumerateDeviceExtensionProperties)                                                        \
    X(vkGetPhysicalDeviceExternalBufferProperties)                                                 \
    X(vkGetPhysicalDeviceFeatures2)                                                                \
    X(vkGetPhysicalDeviceProperties)                                                               \
    X(vkGetPhysicalDeviceProperties2)                                                              \
    X(vkGetPhysicalDeviceQueueFamilyProperties)                                                    \
    X(vkCreateDevice)                                                                              \
    X(vkDestroyDevice)                                                                             \
    X(vkGetDeviceProcAddr)                                                                         \
    X(vkCreateBuffer)                                                                              \
    X(vkDestroyBuffer)                                                                             \
    X(vkCreateCommandPool)                                                                         \
    X(vkDestroyCommandPool)                                                                        \
    X(vkCreateSemaphore)                                                                           \
    X(vkDestroySemaphore)                                                                          \
    X(vkCreateShaderModule)                                                                        \
    X(vkDestroyShaderModule)                                                                       \
    X(vkCreateDescriptorSetLayout)                                                                 \
    X(vkDestroyDescriptorSetLayout)                                                                \
    X(vkCreateDescriptorPool)                                                                      \
    X(vkDestroyDescriptorPool)                                                                     \
    X(vkCreatePipelineLayout)                                                                      \
    X(vkDestroyPipelineLayout)                                                                     \
    X(vkAllocateMemory)                                                                            \
    X(vkFreeMemory)                                                                                \
    X(vkAllocateCommandBuffers)                                                                    \
    X(vkBindBufferMemory)                                                                          \
    X(vkMapMemory)                                                                                 \
    X(vkBeginCommandBuffer)                                                                        \
    X(vkQueueSubmit)                                                                               \
    X(vkGetSemaphoreCounterValue)                                                                  \
    X(vkWaitSemaphores)

/* The loader's own entries, which serve every instance and device. */
static struct {
    PFN_vkGetInstanceProcAddr find;
#define X(name) PFN_##name name;
    WRAPPED(X)
#undef X
} real;

static VkDebugUtilsMessengerEXT messenger; /* there is one instance at a time */
static VkDevice last_device;

static VkBool32 VKAPI_CALL complain(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                    VkDebugUtilsMessageTypeFlagsEXT type,
                                    const VkDebugUtilsMessengerCallbackDataEXT *data, void *context)
{
    (void)severity, (void)type, (void)context;
    if (!shim_complaints)
        FAIL("%s", data->pMessage);
    ++*shim_complaints;
    return VK_TRUE;
}

bool shim_is_validating(void)
{
    return messenger != VK_NULL_HANDLE;
}

static VkResult create_validated(PFN_vkCreateInstance create, VkInstanceCreateInfo info,
                                 VkInstance *instance)
{
    const char *const extensions[] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                                      VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    VkValidationFeatureEnableEXT hazards =
        VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    VkValidationFeaturesEXT features = {.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                        .enabledValidationFeatureCount = 1,
                                        .pEnabledValidationFeatures = &hazards};
    VkDebugUtilsMessengerCreateInfoEXT listener = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = complain};
    info.pNext = &features;
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &(const char *){LAYER};
    info.enabledExtensionCount = COUNT_OF(extensions);
    info.ppEnabledExtensionNames = extensions;
    VkResult result = create(&info, NULL, instance);
    /* Under Wine the layer cannot be asked for, but under-wine puts it beneath. */
    if (result != VK_SUCCESS && os_process_variable("WINEPREFIX")) {
        info.pNext = NULL;
        info.enabledLayerCount = 0;
        info.enabledExtensionCount = 1;
        result = create(&info, NULL, instance);
    }
    if (result != VK_SUCCESS)
        return result;
    return ((PFN_vkCreateDebugUtilsMessengerEXT)real.find(
        *instance, "vkCreateDebugUtilsMessengerEXT"))(*instance, &listener, NULL, &messenger);
}

static VkResult VKAPI_CALL shim_vkCreateInstance(const VkInstanceCreateInfo *info, ALLOCATOR,
                                                 VkInstance *instance)
{
    PFN_vkCreateInstance create = (PFN_vkCreateInstance)real.find(NULL, "vkCreateInstance");
    if (shim.no_driver)
        return VK_ERROR_INCOMPATIBLE_DRIVER;
    if (create_validated(create, *info, instance) != VK_SUCCESS &&
        create(info, allocator, instance) != VK_SUCCESS)
        test_skip("no Vulkan driver is installed");
#define X(name) real.name = (PFN_##name)real.find(*instance, #name);
    WRAPPED(X)
#undef X
    shim_alive++;
    return VK_SUCCESS;
}

static void VKAPI_CALL shim_vkDestroyInstance(VkInstance instance, ALLOCATOR)
{
    if (messenger)
        ((PFN_vkDestroyDebugUtilsMessengerEXT)real.find(
            instance, "vkDestroyDebugUtilsMessengerEXT"))(instance, messenger, NULL);
    messenger = VK_NULL_HANDLE;
    real.vkDestroyInstance(instance, allocator);
    shim_alive--;
}

static VkResult VKAPI_CALL shim_vkEnumeratePhysicalDevices(VkInstance instance, uint32_t *count,
                                                           VkPhysicalDevice *devices)
{
    uint32_t kept = 0;
    if (real.vkEnumeratePhysicalDevices(instance, count, devices) < VK_SUCCESS)
        *count = 0;
    for (uint32_t i = 0; i < *count; i++) {
        VkPhysicalDeviceProperties properties;
        real.vkGetPhysicalDeviceProperties(devices[i], &properties);
        if ((properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU) != test_on_real_gpu())
            devices[kept++] = devices[i];
    }
    if (!kept)
        test_skip(test_on_real_gpu() ? "the GPU has no Vulkan driver" : "lavapipe is missing");
    *count = shim.no_device ? 0 : kept;
    return VK_SUCCESS;
}

static VkResult VKAPI_CALL shim_vkEnumerateDeviceExtensionProperties(VkPhysicalDevice device,
                                                                     const char *layer,
                                                                     uint32_t *count,
                                                                     VkExtensionProperties *all)
{
    VkResult result = real.vkEnumerateDeviceExtensionProperties(device, layer, count, all);
    for (uint32_t i = 0; all && shim.withheld && i < *count; i++)
        if (strcmp(all[i].extensionName, shim.withheld) == 0)
            all[i].extensionName[0] = '_';
    return result;
}

/* Wine answers that nothing can be imported, though it passes imports on to lavapipe. */
static void VKAPI_CALL shim_vkGetPhysicalDeviceExternalBufferProperties(
    VkPhysicalDevice device, const VkPhysicalDeviceExternalBufferInfo *info,
    VkExternalBufferProperties *properties)
{
    VkExternalMemoryProperties *memory = &properties->externalMemoryProperties;
    real.vkGetPhysicalDeviceExternalBufferProperties(device, info, properties);
    if (!test_on_real_gpu())
        memory->externalMemoryFeatures |= VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT;
    if (shim.disowns_imports)
        memory->externalMemoryFeatures = 0;
}

static void VKAPI_CALL shim_vkGetPhysicalDeviceFeatures2(VkPhysicalDevice device,
                                                         VkPhysicalDeviceFeatures2 *features)
{
    real.vkGetPhysicalDeviceFeatures2(device, features);
    if (shim.no_timelines)
        ((VkPhysicalDeviceTimelineSemaphoreFeatures *)features->pNext)->timelineSemaphore =
            VK_FALSE;
}

static void VKAPI_CALL shim_vkGetPhysicalDeviceProperties(VkPhysicalDevice device,
                                                          VkPhysicalDeviceProperties *properties)
{
    real.vkGetPhysicalDeviceProperties(device, properties);
    if (shim.version)
        properties->apiVersion = shim.version;
}

static void VKAPI_CALL shim_vkGetPhysicalDeviceProperties2(VkPhysicalDevice device,
                                                           VkPhysicalDeviceProperties2 *properties)
{
    real.vkGetPhysicalDeviceProperties2(device, properties);
    for (VkBaseOutStructure *part = properties->pNext; part; part = part->pNext) {
        if (shim.import_alignment &&
            part->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT)
            ((VkPhysicalDeviceExternalMemoryHostPropertiesEXT *)part)
                ->minImportedHostPointerAlignment = shim.import_alignment;
        if (shim.max_allocation_bytes &&
            part->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES)
            ((VkPhysicalDeviceMaintenance3Properties *)part)->maxMemoryAllocationSize =
                shim.max_allocation_bytes;
#ifdef VK_KHR_maintenance4
        if (shim.max_buffer_bytes &&
            part->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES_KHR)
            ((VkPhysicalDeviceMaintenance4PropertiesKHR *)part)->maxBufferSize =
                shim.max_buffer_bytes;
#endif
    }
}

static void VKAPI_CALL shim_vkGetPhysicalDeviceQueueFamilyProperties(
    VkPhysicalDevice device, uint32_t *count, VkQueueFamilyProperties *families)
{
    real.vkGetPhysicalDeviceQueueFamilyProperties(device, count, families);
    for (uint32_t i = 0; shim.no_transfers && i < *count; i++)
        families[i].queueFlags = VK_QUEUE_SPARSE_BINDING_BIT;
}

/* Only commands that wait or submit may tell of a lost device. The real one finishes its work
 * first, since ours then frees what that work uses. */
static VkResult inject(bool tells_of_loss)
{
    if (shim.countdown > 0 && --shim.countdown == 0) {
        if (shim.failure != VK_ERROR_DEVICE_LOST)
            return shim.failure;
        shim.loss = SHIM_LOST;
    }
    if (!tells_of_loss || shim.loss != SHIM_LOST)
        return VK_SUCCESS;
    ((PFN_vkDeviceWaitIdle)real.vkGetDeviceProcAddr(last_device, "vkDeviceWaitIdle"))(last_device);
    return VK_ERROR_DEVICE_LOST;
}

#define INJECT(tells_of_loss)                                                                      \
    do {                                                                                           \
        VkResult injected = inject(tells_of_loss);                                                 \
        if (injected != VK_SUCCESS)                                                                \
            return injected;                                                                       \
    } while (0)

static VkResult count_made(VkResult result)
{
    shim_alive += result == VK_SUCCESS;
    return result;
}

static VkResult VKAPI_CALL shim_vkCreateDevice(VkPhysicalDevice physical,
                                               const VkDeviceCreateInfo *info, ALLOCATOR,
                                               VkDevice *device)
{
    /* Our extensions depend on Vulkan 1.1. */
    CHECK(shim.version != VK_API_VERSION_1_0);
    if (shim.no_timelines)
        return VK_ERROR_FEATURE_NOT_PRESENT;
    VkResult result = count_made(real.vkCreateDevice(physical, info, allocator, device));
    last_device = *device;
    return result;
}

static void VKAPI_CALL shim_vkDestroyDevice(VkDevice device, ALLOCATOR)
{
    real.vkDestroyDevice(device, allocator);
    shim_alive--;
}

/* A command that fails may leave anything in its result. */
#define COUNTED(Kind)                                                                              \
    static VkResult VKAPI_CALL shim_vkCreate##Kind(                                                \
        VkDevice device, const Vk##Kind##CreateInfo *info, ALLOCATOR, Vk##Kind *made)              \
    {                                                                                              \
        *made = (Vk##Kind)(void *)&shim;                                                           \
        INJECT(false);                                                                             \
        return count_made(real.vkCreate##Kind(device, info, allocator, made));                     \
    }                                                                                              \
    static void VKAPI_CALL shim_vkDestroy##Kind(VkDevice device, Vk##Kind made, ALLOCATOR)         \
    {                                                                                              \
        real.vkDestroy##Kind(device, made, allocator);                                             \
        shim_alive -= made != VK_NULL_HANDLE;                                                      \
    }
COUNTED(Buffer)
COUNTED(CommandPool)
COUNTED(Semaphore)
COUNTED(ShaderModule)
COUNTED(DescriptorSetLayout)
COUNTED(DescriptorPool)
COUNTED(PipelineLayout)

static VkResult VKAPI_CALL shim_vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
                                                 ALLOCATOR, VkDeviceMemory *memory)
{
    const VkImportMemoryHostPointerInfoEXT *import = info->pNext;
    INJECT(false);
    if (import && import->sType == VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT) {
        if (shim.refuses_imports)
            return VK_ERROR_INVALID_EXTERNAL_HANDLE;
        if (shim.import_alignment)
            CHECK_EQUAL(((uintptr_t)import->pHostPointer | info->allocationSize) %
                            shim.import_alignment,
                        0);
        shim_imports++;
    }
    return count_made(real.vkAllocateMemory(device, info, allocator, memory));
}

static void VKAPI_CALL shim_vkFreeMemory(VkDevice device, VkDeviceMemory memory, ALLOCATOR)
{
    real.vkFreeMemory(device, memory, allocator);
    shim_alive -= memory != VK_NULL_HANDLE;
}

static VkResult VKAPI_CALL shim_vkAllocateCommandBuffers(VkDevice device,
                                                         const VkCommandBufferAllocateInfo *info,
                                                         VkCommandBuffer *commands)
{
    INJECT(false);
    return real.vkAllocateCommandBuffers(device, info, commands);
}

static VkResult VKAPI_CALL shim_vkBindBufferMemory(VkDevice device, VkBuffer buffer,
                                                   VkDeviceMemory memory, VkDeviceSize offset)
{
    INJECT(false);
    return real.vkBindBufferMemory(device, buffer, memory, offset);
}

static VkResult VKAPI_CALL shim_vkMapMemory(VkDevice device, VkDeviceMemory memory,
                                            VkDeviceSize offset, VkDeviceSize size,
                                            VkMemoryMapFlags flags, void **mapped)
{
    INJECT(false);
    return real.vkMapMemory(device, memory, offset, size, flags, mapped);
}

static VkResult VKAPI_CALL shim_vkBeginCommandBuffer(VkCommandBuffer commands,
                                                     const VkCommandBufferBeginInfo *info)
{
    INJECT(false);
    return real.vkBeginCommandBuffer(commands, info);
}

static VkResult VKAPI_CALL shim_vkQueueSubmit(VkQueue queue, uint32_t count,
                                              const VkSubmitInfo *info, VkFence fence)
{
    INJECT(true);
    if (shim.on_submit)
        shim.on_submit(info);
    return shim.loss ? VK_SUCCESS : real.vkQueueSubmit(queue, count, info, fence);
}

static VkResult VKAPI_CALL shim_vkGetSemaphoreCounterValue(VkDevice device, VkSemaphore semaphore,
                                                           uint64_t *value)
{
    INJECT(true);
    *value = UINT64_MAX;
    return shim.loss == SHIM_LOST_MUTELY
               ? VK_SUCCESS
               : real.vkGetSemaphoreCounterValue(device, semaphore, value);
}

static VkResult VKAPI_CALL shim_vkWaitSemaphores(VkDevice device, const VkSemaphoreWaitInfo *info,
                                                 uint64_t timeout_ns)
{
    INJECT(true);
    if (shim.on_wait)
        shim.on_wait(info->pSemaphores[0]);
    return shim.loss == SHIM_LOST_MUTELY ? VK_SUCCESS
                                         : real.vkWaitSemaphores(device, info, timeout_ns);
}

static PFN_vkVoidFunction wrap(const char *name, PFN_vkVoidFunction found);

static PFN_vkVoidFunction VKAPI_CALL shim_vkGetDeviceProcAddr(VkDevice device, const char *name)
{
    /* They would wait for the application's work, and need all of its queues. */
    CHECK(!strstr(name, "WaitIdle"));
    return wrap(name, real.vkGetDeviceProcAddr(device, name));
}

static PFN_vkVoidFunction wrap(const char *name, PFN_vkVoidFunction found)
{
    static const struct {
        const char *name;
        PFN_vkVoidFunction function;
    } wrappers[] = {
#define X(wrapped) {#wrapped, (PFN_vkVoidFunction)shim_##wrapped},
        X(vkCreateInstance) WRAPPED(X)
#undef X
    };
    if (!found || (shim.hidden && strncmp(name, shim.hidden, strlen(shim.hidden)) == 0))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        if (strcmp(name, wrappers[i].name) == 0)
            return wrappers[i].function;
    return found;
}

PFN_vkVoidFunction VKAPI_CALL shim_loader(VkInstance instance, const char *name)
{
    if (!real.find) {
        char problem[256];
        void *library = os_library_open(os_vulkan_loader, problem, sizeof problem);
        if (!library)
            test_skip("%s", problem);
        real.find = (PFN_vkGetInstanceProcAddr)os_library_find(library, "vkGetInstanceProcAddr");
    }
    return wrap(name, real.find(instance, name));
}
