/* Carries each frame from its slot to a place on the Vulkan device. */
#include "capture/destinations/vulkan/state.h"

#include "os/clock.h"

#include <string.h>

#define TRANSFER VK_PIPELINE_STAGE_TRANSFER_BIT
#define WRITE VK_ACCESS_TRANSFER_WRITE_BIT
/* Closing retries while memory is short, but only this often, so that it cannot hang. */
#define CLOSING_TRIES 100

/* Prefers a place that nothing reads any more, so that slow work on one frame holds up no other.
 * Failing that, the transfer will wait on the GPU for the one that was released first. */
static gfy_status find_idle(struct vulkan_destination *gpu, struct place ***found)
{
    *found = &gpu->idle;
    /* Not reached while each busy place belongs to a held frame, and this frame has none yet. */
    if (!gpu->idle)
        return error_set(GFY_ERROR_BUSY, "every place on the Vulkan device is in use");
    for (struct place **link = &gpu->idle; *link; link = &(*link)->next) {
        bool past;
        TRY(vulkan_is_past(&gpu->vulkan, (*link)->released, &past));
        if (past) {
            (*link)->released.semaphore = VK_NULL_HANDLE;
            *found = link;
            break;
        }
    }
    return GFY_OK;
}

static gfy_status acquire_place(struct vulkan_destination *gpu, struct vulkan_slot *own)
{
    struct place **link;
    os_mutex_lock(&gpu->idle_lock);
    gfy_status status = find_idle(gpu, &link);
    if (status == GFY_OK) {
        own->place = *link;
        *link = own->place->next;
    }
    os_mutex_unlock(&gpu->idle_lock);
    return status;
}

void vulkan_release_place(struct vulkan_destination *gpu, const struct frame_slot *slot,
                          struct vulkan_point released)
{
    struct place *place = gpu->slots[slot->index].place;
    place->released = released;
    place->next = NULL;
    os_mutex_lock(&gpu->idle_lock);
    struct place **link = &gpu->idle;
    while (*link)
        link = &(*link)->next;
    *link = place;
    os_mutex_unlock(&gpu->idle_lock);
}

static gfy_status submit(struct vulkan_destination *gpu, const struct frame_slot *slot)
{
    const struct vulkan *vulkan = &gpu->vulkan;
    struct vulkan_slot *own = &gpu->slots[slot->index];
    gfy_vulkan_place *shown = &own->place->shown;
    struct vulkan_point done = {gpu->ready, gpu->submitted + 1};
    VkBufferCopy region = {own->offset + (gpu->staged ? 0 : slot->offset), shown->offset,
                           slot->frame->bytes};
    TRY(vulkan_begin(vulkan, own->commands));
    if (region.size)
        vulkan->vkCmdCopyBuffer(own->commands, own->buffer, shown->buffer, 1, &region);
    /* Orders the copy before the mark, and before a later copy to the same place. On a shared queue
     * the signal follows all of the application's earlier work, so the mark must as well. */
    vulkan_barrier(vulkan, own->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, WRITE, TRANSFER,
                   WRITE);
    vulkan->vkCmdFillBuffer(own->commands, gpu->marks.buffer,
                            gpu->marks.host_offset + slot->index * sizeof(uint32_t),
                            sizeof(uint32_t), (uint32_t)done.value);
    vulkan_barrier(vulkan, own->commands, TRANSFER, WRITE, VK_PIPELINE_STAGE_HOST_BIT,
                   VK_ACCESS_HOST_READ_BIT);
    TRY(vulkan_submit(vulkan, vulkan->given.queue, own->commands, own->place->released, done));
    shown->ready_value = own->transfer = gpu->submitted = done.value;
    return GFY_OK;
}

gfy_status vulkan_transfer(struct destination *base, struct frame_slot *slot, void *order,
                           bool busy)
{
    (void)order, (void)busy;
    struct vulkan_destination *gpu = (struct vulkan_destination *)base;
    struct vulkan_slot *own = &gpu->slots[slot->index];
    /* The slot's last transfer has written its mark, so at most its signal is still to come. Until
     * then its commands may not be recorded again. */
    TRY(vulkan_wait(&gpu->vulkan, (struct vulkan_point){gpu->ready, own->transfer}));
    if (gpu->staged && slot->frame->bytes)
        memcpy(own->host, slot->frame->host, slot->frame->bytes);
    TRY(acquire_place(gpu, own));
    os_mutex_lock(&gpu->transfer_lock);
    gfy_status status = submit(gpu, slot);
    os_mutex_unlock(&gpu->transfer_lock);
    if (status != GFY_OK)
        vulkan_release_place(gpu, slot, own->place->released);
    return status;
}

bool vulkan_transfer_is_done(void *context, const struct frame_slot *slot)
{
    struct vulkan_destination *gpu = context;
    uint64_t transfer = gpu->slots[slot->index].transfer;
    _Atomic uint32_t *marks = (_Atomic uint32_t *)(void *)gpu->marks.host;
    return atomic_load_explicit(&marks[slot->index], memory_order_acquire) == (uint32_t)transfer ||
           atomic_load(&gpu->finished) >= transfer;
}

gfy_status vulkan_transfer_check(struct destination *base)
{
    struct vulkan_destination *gpu = (struct vulkan_destination *)base;
    uint64_t reached;
    VkResult result = vulkan_read_timeline(&gpu->vulkan, gpu->ready, &reached);
    if (result == VK_ERROR_DEVICE_LOST)
        return vulkan_check(result, "vkGetSemaphoreCounterValue");
    /* Vulkan promises that the host sees the semaphore, but not how soon it sees a mark. If two
     * threads race here the older value may stay, which is still true. */
    if (result == VK_SUCCESS)
        atomic_store(&gpu->finished, reached);
    return GFY_OK;
}

static gfy_status submit_nothing(struct vulkan_destination *gpu)
{
    const struct vulkan *vulkan = &gpu->vulkan;
    struct vulkan_point done = {gpu->ready, gpu->submitted + 1};
    TRY(vulkan_begin(vulkan, gpu->slots[0].commands));
    TRY(vulkan_submit(vulkan, vulkan->given.queue, gpu->slots[0].commands, (struct vulkan_point){0},
                      done));
    gpu->submitted = done.value;
    vulkan_wait_until_done(vulkan, done);
    return GFY_OK;
}

void vulkan_transfer_finish(struct vulkan_destination *gpu)
{
    if (!gpu->submitted)
        return;
    vulkan_wait_until_done(&gpu->vulkan, (struct vulkan_point){gpu->ready, gpu->submitted});
    for (size_t i = 0; i < gpu->slot_count; i++)
        vulkan_wait_until_done(&gpu->vulkan, gpu->places[i].released);
    /* Mesa's lavapipe writes to the semaphores that a batch waited for after it signals the batch's
     * end, and crashes if they are destroyed. It has one queue, so waiting for one more batch is
     * safe. */
    for (int i = 0; gpu->vulkan.is_software && i < CLOSING_TRIES; i++) {
        if (submit_nothing(gpu) != GFY_ERROR_NO_MEMORY)
            break;
        os_clock_sleep_ns(OS_MILLISECOND);
    }
}
