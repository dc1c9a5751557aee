/* Loads Vulkan, chooses a device and its queues, and opens it. */
#include "state.h"

#include "base/word.h"
#include "os/process.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_DEVICES 64

static gfy_status find_loader(const struct vulkan_request *request, gfy_vulkan_device *given)
{
    char problem[512] = "it has no vkGetInstanceProcAddr";
    given->get_instance_proc_addr = request->loader;
    void *library =
        request->loader ? NULL : os_library_open(os_vulkan_loader, problem, sizeof problem);
    if (library)
        given->get_instance_proc_addr =
            (PFN_vkGetInstanceProcAddr)os_library_find(library, "vkGetInstanceProcAddr");
    if (given->get_instance_proc_addr)
        return GFY_OK;
    return error_set(GFY_ERROR_NO_GPU,
                     "cannot load the Vulkan loader, %s: %s. Install it (libvulkan1 on Debian; on "
                     "Windows it comes with the GPU's driver)",
                     os_vulkan_loader, problem);
}

static gfy_status create_instance(struct vulkan_app *app)
{
    gfy_vulkan_device *given = &app->given;
    PFN_vkCreateInstance create =
        (PFN_vkCreateInstance)given->get_instance_proc_addr(NULL, "vkCreateInstance");
    if (!create || !given->get_instance_proc_addr(NULL, "vkEnumerateInstanceVersion"))
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "the Vulkan loader is older than Vulkan 1.1. Install a newer one");
    VkApplicationInfo about = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                               .pApplicationName = "gpuferry",
                               .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &about};
    VkInstance instance;
    TRY(vulkan_check(create(&info, NULL, &instance), "vkCreateInstance"));
    given->instance = instance;
    const char *missing = NULL;
#define X(name)                                                                                    \
    app->name =                                                                                    \
        (PFN_##name)vulkan_need(given->get_instance_proc_addr(instance, #name), #name, &missing);
    APP_COMMANDS(X)
#undef X
    return missing ? error_set(GFY_ERROR_UNSUPPORTED, "the Vulkan loader lacks %s", missing)
                   : GFY_OK;
}

static bool offers(const struct vulkan_app *app, VkPhysicalDevice device, const char *extension)
{
    return vulkan_offers(app->vkEnumerateDeviceExtensionProperties, device, extension);
}

static bool is_at(const struct vulkan_app *app, VkPhysicalDevice device, const char *pci_address)
{
    VkPhysicalDevicePCIBusInfoPropertiesEXT pci = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT};
    VkPhysicalDeviceProperties2 properties = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &pci};
    char address[64];
    if (!offers(app, device, VK_EXT_PCI_BUS_INFO_EXTENSION_NAME))
        return false;
    app->vkGetPhysicalDeviceProperties2(device, &properties);
    snprintf(address, sizeof address, "%04" PRIx32 ":%02" PRIx32 ":%02" PRIx32 ".%" PRIx32,
             pci.pciDomain, pci.pciBus, pci.pciDevice, pci.pciFunction);
    return word_same(address, pci_address);
}

static gfy_status choose_device(struct vulkan_app *app, const struct vulkan_request *request)
{
    VkPhysicalDevice devices[MAX_DEVICES];
    uint32_t count = MAX_DEVICES;
    VkResult result = app->vkEnumeratePhysicalDevices(app->given.instance, &count, devices);
    /* Loaders give that failure when none of their drivers has a device. */
    if (result == VK_ERROR_INITIALIZATION_FAILED || (result == VK_SUCCESS && !count))
        return error_set(GFY_ERROR_NO_GPU,
                         "no Vulkan driver has a device here. Install the GPU vendor's driver");
    TRY(vulkan_check(result == VK_INCOMPLETE ? VK_SUCCESS : result, "vkEnumeratePhysicalDevices"));
    uint64_t index = request->pci_address ? 0 : request->gpu;
    while (request->pci_address && index < count &&
           !is_at(app, devices[index], request->pci_address))
        index++;
    if (index >= count && request->pci_address)
        return error_set(GFY_ERROR_NO_GPU, "no Vulkan driver has the GPU at %s",
                         request->pci_address);
    if (index >= count)
        return error_set(GFY_ERROR_NO_GPU,
                         "there is no Vulkan device %" PRIu64 ": the last is device %" PRIu32,
                         index, count - 1);
    app->given.physical_device = devices[index];
    app->vkGetPhysicalDeviceProperties(devices[index], &app->properties);
    return vulkan_check_version(&app->properties);
}

/* The first family that computes, and for the frames the first that only transfers, if any does. */
static gfy_status choose_families(struct vulkan_app *app)
{
    const VkQueueFlags others = ~(VkQueueFlags)VK_QUEUE_SPARSE_BINDING_BIT;
    VkQueueFamilyProperties families[VULKAN_MAX_FAMILIES];
    uint32_t count = VULKAN_MAX_FAMILIES;
    app->vkGetPhysicalDeviceQueueFamilyProperties(app->given.physical_device, &count, families);
    uint32_t compute = count, transfer = count;
    for (uint32_t i = count; i--;) {
        if (families[i].queueFlags & VK_QUEUE_COMPUTE_BIT)
            compute = i;
        if ((families[i].queueFlags & others) == VK_QUEUE_TRANSFER_BIT)
            transfer = i;
    }
    if (compute == count)
        return error_set(GFY_ERROR_UNSUPPORTED, "%s has no compute queue",
                         app->properties.deviceName);
    app->compute_family = compute;
    app->given.queue_family = transfer < count ? transfer : compute;
    return GFY_OK;
}

static gfy_status choose_extensions(const struct vulkan_app *app, bool import, const char **names,
                                    uint32_t *count)
{
    VkPhysicalDevice device = app->given.physical_device;
    if (import && offers(app, device, VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME))
        names[(*count)++] = VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME;
    if (app->properties.apiVersion >= VK_API_VERSION_1_2)
        return GFY_OK;
    names[(*count)++] = VK_KHR_TIMELINE_SEMAPHORE_EXTENSION_NAME;
    if (offers(app, device, VK_KHR_TIMELINE_SEMAPHORE_EXTENSION_NAME))
        return GFY_OK;
    return error_set(GFY_ERROR_UNSUPPORTED,
                     "the driver of %s has neither Vulkan 1.2 nor the extension "
                     "VK_KHR_timeline_semaphore. Install a newer one",
                     app->properties.deviceName);
}

static gfy_status create_device(struct vulkan_app *app, bool import)
{
    gfy_vulkan_device *given = &app->given;
    const float priority = 1;
    const char *extensions[2];
    VkDeviceQueueCreateInfo queues[2] = {{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                          .queueFamilyIndex = app->compute_family,
                                          .queueCount = 1,
                                          .pQueuePriorities = &priority}};
    queues[1] = queues[0];
    queues[1].queueFamilyIndex = given->queue_family;
    VkPhysicalDeviceTimelineSemaphoreFeatures timeline = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES,
        .timelineSemaphore = VK_TRUE};
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = &timeline,
                               .queueCreateInfoCount =
                                   given->queue_family == app->compute_family ? 1 : 2,
                               .pQueueCreateInfos = queues,
                               .ppEnabledExtensionNames = extensions};
    TRY(choose_extensions(app, import, extensions, &info.enabledExtensionCount));
    VkDevice device;
    VkResult result = app->vkCreateDevice(given->physical_device, &info, NULL, &device);
    if (result == VK_ERROR_FEATURE_NOT_PRESENT)
        return error_set(GFY_ERROR_UNSUPPORTED, "%s lacks the feature timelineSemaphore",
                         app->properties.deviceName);
    TRY(vulkan_check(result, "vkCreateDevice"));
    given->device = device;
    given->timeline_semaphore = 1;
    app->vkGetDeviceQueue(device, app->compute_family, 0, &app->compute);
    app->vkGetDeviceQueue(device, given->queue_family, 0, &given->queue);
    return GFY_OK;
}

static void lock_queue(void *lock)
{
    os_mutex_lock(lock);
}

static void unlock_queue(void *lock)
{
    os_mutex_unlock(lock);
}

static gfy_status start(struct vulkan_app *app, const struct vulkan_request *request)
{
    app->given = (gfy_vulkan_device){.size = sizeof app->given,
                                     .lock_queue = lock_queue,
                                     .unlock_queue = unlock_queue,
                                     .context = &app->queue_lock};
    TRY(find_loader(request, &app->given));
    TRY(create_instance(app));
    TRY(choose_device(app, request));
    TRY(choose_families(app));
    TRY(create_device(app, !request->no_import));
    TRY(vulkan_attach(&app->vulkan, &app->given));
    return app_prepare_frames(app);
}

gfy_status vulkan_app_open(const struct vulkan_request *request, struct vulkan_app **opened)
{
    struct vulkan_app *app = calloc(1, sizeof *app);
    if (!app)
        return error_no_memory("a Vulkan device");
    gfy_status status = start(app, request);
    if (status == GFY_OK)
        *opened = app;
    else
        vulkan_app_close(app);
    return status;
}

void vulkan_app_close(struct vulkan_app *app)
{
    if (!app)
        return;
    app_finish_frames(app);
    if (app->given.device)
        app->vkDestroyDevice(app->given.device, NULL);
    if (app->vkDestroyInstance)
        app->vkDestroyInstance(app->given.instance, NULL);
    free(app);
}

const gfy_vulkan_device *vulkan_app_device(const struct vulkan_app *app)
{
    return &app->given;
}

const char *vulkan_app_name(const struct vulkan_app *app)
{
    return app->properties.deviceName;
}
