/* The destination in the application's Vulkan device, and its public calls. */
#include "base/trace.h"
#include "capture/capture.h"
#include "capture/destinations/vulkan/state.h"
#include "engine/options.h"

#include <stdlib.h>

static gfy_status admit(struct destination *base, void *order)
{
    (void)base;
    if (!order)
        return GFY_OK;
    return error_set(GFY_ERROR_ARGUMENT,
                     "a CUDA stream cannot order frames that go to Vulkan. Pass "
                     "NULL, and use the semaphores of gpuferry/vulkan.h");
}

static gfy_status release(struct destination *base, struct frame_slot *slot, void *order)
{
    (void)order;
    vulkan_release_place((struct vulkan_destination *)base, slot, (struct vulkan_point){0});
    return GFY_OK;
}

static void close_vulkan(struct destination *base)
{
    struct vulkan_destination *gpu = (struct vulkan_destination *)base;
    if (gpu->ready)
        gpu->vulkan.vkDestroySemaphore(gpu->vulkan.device, gpu->ready, NULL);
    free(gpu);
}

static const struct destination_kind vulkan_kind = {.provide = vulkan_slots_provide,
                                                    .withdraw = vulkan_slots_withdraw,
                                                    .close = close_vulkan,
                                                    .vanishes_at_exit = true,
                                                    .deliver = vulkan_transfer,
                                                    .admit = admit,
                                                    .release = release,
                                                    .check = vulkan_transfer_check};

static gfy_status attach(struct vulkan_destination *gpu, const gfy_vulkan_device *device)
{
    if (!device)
        return error_set(GFY_ERROR_ARGUMENT, "the description of the Vulkan device is NULL");
    gfy_vulkan_device known;
    TRY(options_copy(&known, sizeof known, device, BYTES_THROUGH(gfy_vulkan_device, context),
                     "GFY_VULKAN_DEVICE_INIT"));
    TRY(vulkan_attach(&gpu->vulkan, &known));
    TRY(vulkan_create_timeline(&gpu->vulkan, &gpu->ready));
    return vulkan_transfer_check(&gpu->base);
}

gfy_status gfy_capture_open_vulkan(const gfy_vulkan_device *device, const char *source,
                                   const gfy_capture_options *options, gfy_capture **capture)
{
    TRY(capture_check_opening(source, capture));
    struct vulkan_destination *gpu = calloc(1, sizeof *gpu);
    if (!gpu)
        return error_no_memory("a capture");
    gpu->base = (struct destination){.kind = &vulkan_kind, .remark = gpu->remark};
    int cancel_state = os_thread_defer_cancel();
    gfy_status status = attach(gpu, device);
    if (status == GFY_OK)
        status = capture_open(&gpu->base, source, options, capture);
    else
        close_vulkan(&gpu->base);
    os_thread_restore_cancel(cancel_state);
    return status;
}

static gfy_status find_destination(gfy_capture *capture, struct vulkan_destination **gpu)
{
    TRY(capture_check(capture));
    if (capture->destination->kind != &vulkan_kind)
        return error_set(GFY_ERROR_ARGUMENT,
                         "the capture was not opened with gfy_capture_open_vulkan");
    *gpu = (struct vulkan_destination *)capture->destination;
    return GFY_OK;
}

gfy_status gfy_vulkan_locate(gfy_capture *capture, const gfy_frame *frame,
                             const gfy_vulkan_place **place)
{
    struct vulkan_destination *gpu;
    struct frame_slot *slot;
    if (!place)
        return error_set(GFY_ERROR_ARGUMENT, "the pointer for the frame's place is NULL");
    *place = NULL;
    TRY(find_destination(capture, &gpu));
    TRY(ring_find(&capture->ring, frame, &slot));
    *place = &gpu->slots[slot->index].place->shown;
    return GFY_OK;
}

gfy_status gfy_vulkan_release(gfy_capture *capture, const gfy_frame *frame, VkSemaphore released,
                              uint64_t value)
{
    struct vulkan_destination *gpu;
    struct frame_slot *slot;
    TRY(find_destination(capture, &gpu));
    if (released == gpu->ready)
        return error_set(GFY_ERROR_ARGUMENT, "`ready` cannot say that a frame is released. Pass a "
                                             "timeline semaphore that your own work signals");
    TRY(ring_begin_release(&capture->ring, frame, &slot));
    int cancel_state = os_thread_defer_cancel();
    trace_begin("gfy_vulkan_release");
    vulkan_release_place(gpu, slot, (struct vulkan_point){released, value});
    ring_finish_release(&capture->ring, slot, true);
    trace_end();
    os_thread_restore_cancel(cancel_state);
    return GFY_OK;
}
