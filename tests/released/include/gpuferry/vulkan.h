/* Capture into the application's Vulkan device: any vendor's GPU, with no CUDA and no engine.
 *
 *     gfy_capture_open_vulkan(&device, "v4l2:/dev/video0", NULL, &capture);
 *     while (gfy_capture_next(capture, &frame, 1000, NULL) == GFY_OK) {
 *         gfy_vulkan_locate(capture, frame, &place);
 *         ...submit work that waits for place->ready, reads place->buffer and signals `done`...
 *         gfy_vulkan_release(capture, frame, done, ++value);
 *     }
 *
 * gpuferry.h does not include this header. It needs none of Vulkan's, and in a 64-bit program takes
 * Vulkan's handles without a cast. Every other call of capture.h, feed.h and record.h applies, with
 * NULL for the stream.
 */
#ifndef GPUFERRY_VULKAN_H
#define GPUFERRY_VULKAN_H

#include "capture.h"

struct VkInstance_T;

/* Begin with GFY_VULKAN_DEVICE_INIT. The handles must outlive the capture; the struct need not. */
typedef struct {
    size_t size;
    /* The application's vkGetInstanceProcAddr, through which every Vulkan call is found. */
    void (*(*get_instance_proc_addr)(struct VkInstance_T *, const char *))(void);
    struct VkInstance_T *instance; /* of Vulkan 1.1 or later */
    struct VkPhysicalDevice_T *physical_device;
    /* Enable VK_EXT_external_memory_host where it is offered, so that slots can be imported. */
    struct VkDevice_T *device;
    /* Set this if the device has the feature timelineSemaphore enabled, as it must. Vulkan has no
     * call that tells. */
    int timeline_semaphore;
    /* VkBufferUsageFlags for the frames, besides STORAGE_BUFFER, TRANSFER_SRC and TRANSFER_DST. */
    uint32_t buffer_usage;

    /* Carries the transfers. It is used only inside gfy_capture_next, gfy_capture_next_batch and
     * gfy_capture_close, on the caller's thread. One of a family that only transfers lets them
     * overlap other work. */
    struct VkQueue_T *queue;
    uint32_t queue_family;
    /* Both or neither. Needed if another thread, or another capture's, may use the queue during
     * those calls: they surround each vkQueueSubmit, and must not call the library. Do not hold the
     * lock yourself during those calls. */
    void (*lock_queue)(void *context);
    void (*unlock_queue)(void *context);
    void *context;
} gfy_vulkan_device;

/* clang-format off */
#define GFY_VULKAN_DEVICE_INIT \
    {sizeof(gfy_vulkan_device), NULL, NULL, NULL, NULL, 0, 0, NULL, 0, NULL, NULL, NULL}
/* clang-format on */

/* As gfy_capture_open, for delivery to device-local buffers. A frame's `address` is NULL. Close the
 * capture before its device. A lost device gives GFY_ERROR_GPU_FAULT, and a library that was built
 * without Vulkan's headers GFY_ERROR_UNSUPPORTED. */
GFY_API gfy_status gfy_capture_open_vulkan(const gfy_vulkan_device *device, const char *source,
                                           const gfy_capture_options *options,
                                           gfy_capture **capture);

/* Where a frame lies. Owned by the capture, and valid until the frame is released. Later releases
 * may add fields at the end. */
typedef struct {
    struct VkBuffer_T *buffer; /* shared by all queue families, so it needs no ownership transfer */
    uint64_t offset;           /* a multiple of 4096 */
    uint64_t range;            /* the room there: a multiple of 4096, and at least `slot_bytes` */
    /* Below `slots`. An index keeps its buffer and offset, so it can choose a descriptor set. */
    size_t index;
    /* Work that uses the frame waits for this timeline semaphore to reach this value. Its signal
     * has been submitted already. Never signal it yourself. */
    struct VkSemaphore_T *ready;
    uint64_t ready_value;
} gfy_vulkan_place;

GFY_API gfy_status gfy_vulkan_locate(gfy_capture *capture, const gfy_frame *frame,
                                     const gfy_vulkan_place **place);

/* Gives a frame back. Its place is not overwritten or freed until `released`, a timeline semaphore
 * of the application's, has reached `value`. Submit the work that signals it first, and keep the
 * semaphore until the capture has closed. Never waits, and uses no queue.
 *
 * Closing destroys the buffers and `ready`, so the signal must follow all work that refers to them.
 * With vkQueueSubmit2, give it the stage ALL_COMMANDS.
 *
 * For a frame that no unfinished work uses, pass NULL, or call gfy_capture_release. */
GFY_API gfy_status gfy_vulkan_release(gfy_capture *capture, const gfy_frame *frame,
                                      struct VkSemaphore_T *released, uint64_t value);

#endif
