/* What the Vulkan destination's files share.
 *
 * A frame goes from a slot, in host memory, to a place, in the device's. There are as many of each,
 * but they are not paired. A slot is free once its transfer has finished, which a source's thread
 * learns with no driver call, from a word that the transfer writes. A place is free once the
 * application's semaphore says so, which only the next transfer needs to know.
 */
#ifndef CAPTURE_DESTINATIONS_VULKAN_STATE_H
#define CAPTURE_DESTINATIONS_VULKAN_STATE_H

#include "capture/destinations/destination.h"
#include "vulkan/device.h"

struct place {
    gfy_vulkan_place shown;
    struct vulkan_point released;
    struct place *next; /* among the idle */
};

/* Unlocked: only the current owner of the ring's slot uses it. */
struct vulkan_slot {
    VkBuffer buffer;
    VkDeviceSize offset;
    uint8_t *host;
    VkCommandBuffer commands;
    uint64_t transfer;   /* the value of `ready` that its last transfer signals */
    struct place *place; /* while the frame is held */
};

struct vulkan_destination {
    struct destination base;
    struct vulkan vulkan;
    char remark[ERROR_MESSAGE_BYTES / 2];

    /* Guards the pool, its command buffers, `submitted` and our use of the queue. The application's
     * lock is taken under it, so a call that may be made under that lock must not take this one. */
    os_mutex transfer_lock;
    VkSemaphore ready;
    uint64_t submitted;
    _Atomic uint64_t finished; /* a value that `ready` is known to have reached */

    os_mutex idle_lock; /* guards the list. Only the driver is called under it */
    struct place *idle; /* in the order of their release */

    /* From `provide` until `withdraw`. */
    bool staged;
    size_t slot_count;
    struct vulkan_slot *slots;
    struct place *places;
    VkCommandPool pool;
    struct vulkan_block marks; /* for each slot, the low half of `transfer` once that is done */
    size_t block_count;
    struct vulkan_block *host_blocks, *device_blocks;
};

/* slots.c */
gfy_status vulkan_slots_provide(struct destination *base, struct ring *ring,
                                gfy_capture_route route, size_t stride);
void vulkan_slots_withdraw(struct destination *base);

/* transfer.c */
gfy_status vulkan_transfer(struct destination *base, struct frame_slot *slot, void *order,
                           bool busy);
bool vulkan_transfer_is_done(void *context, const struct frame_slot *slot);
gfy_status vulkan_transfer_check(struct destination *base);
/* Makes a slot's place idle. It may be overwritten once `released` is reached. */
void vulkan_release_place(struct vulkan_destination *gpu, const struct frame_slot *slot,
                          struct vulkan_point released);
/* Waits until no work, ours or the application's, uses what the capture has made. */
void vulkan_transfer_finish(struct vulkan_destination *gpu);

#endif
