/* A vkGetInstanceProcAddr that wraps the system's. It turns the validation layer on, counts what is
 * alive, and plays drivers that lack something, refuse a call or lose their device.
 *
 * It shows lavapipe alone, or with GPUFERRY_TEST_GPU=real everything else. */
#ifndef CAPTURE_VULKAN_SHIM_H
#define CAPTURE_VULKAN_SHIM_H

#include "support/harness.h"
#include "vulkan/device.h"

#include <stdatomic.h>

enum shim_loss {
    SHIM_WORKING,
    SHIM_HUNG,       /* accepts work and never runs it */
    SHIM_LOST,       /* says VK_ERROR_DEVICE_LOST */
    SHIM_LOST_MUTELY /* only takes its timelines to their end */
};

/* Zeroed is the driver as it is. */
struct shim_faults {
    const char *hidden;   /* commands that begin with this are not found */
    const char *withheld; /* an extension that is not offered */
    uint32_t version;     /* the device's */
    bool no_driver, no_device, no_timelines, no_transfers, refuses_imports, disowns_imports;
    VkDeviceSize import_alignment, max_allocation_bytes, max_buffer_bytes;

    /* The call that takes this to zero fails with `failure`. A lost device stays lost. */
    _Atomic int countdown;
    VkResult failure;
    _Atomic enum shim_loss loss;

    void (*on_submit)(const VkSubmitInfo *info);
    void (*on_wait)(VkSemaphore semaphore);
};

extern struct shim_faults shim;
/* Instances, devices, allocations, and what a device creates, other than pipelines. */
extern _Atomic int shim_alive;
extern _Atomic int shim_imports;

/* Skips the case if there is no loader. */
PFN_vkVoidFunction VKAPI_CALL shim_loader(VkInstance instance, const char *name);

/* A warning or error from the layer fails the case, unless this is set: then it is counted here. */
extern _Atomic int *shim_complaints;
bool shim_is_validating(void);

#endif
