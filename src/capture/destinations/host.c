/* The destination that leaves frames in host memory. */
#include "capture/destinations/destination.h"

#include "base/number.h"
#include "capture/pixels.h"
#include "os/pages.h"
#include "os/usage.h"

#include <stdlib.h>

struct host_destination {
    struct destination base;
    uint8_t *slots;
    size_t bytes;
    uint8_t *converted;
    size_t converted_bytes;
};

static gfy_status map(size_t bytes, uint8_t **memory)
{
    unsigned huge = bytes >= OS_HUGE_PAGE_BYTES ? OS_PAGES_HUGE : 0;
    *memory = os_pages_map(bytes, OS_PAGES_UNFORKED | huge, -1);
    if (!*memory)
        return error_set(GFY_ERROR_NO_MEMORY, "out of host memory");
    /* Page faults would slow the first frames, and lose some. */
    os_pages_touch(*memory, bytes);
    return GFY_OK;
}

static gfy_status provide(struct destination *base, struct ring *ring, gfy_capture_route route,
                          size_t stride)
{
    struct host_destination *host = (struct host_destination *)base;
    if (route == GFY_CAPTURE_DIRECT)
        return error_set(GFY_ERROR_UNSUPPORTED, "%s", base->on_host);
    if (route == GFY_CAPTURE_STAGED)
        return GFY_OK;
    host->bytes = ring->slot_count * stride;
    TRY(map(host->bytes, &host->slots));
    for (size_t i = 0; i < ring->slot_count; i++)
        ring->slots[i].host = host->slots + i * stride;
    return GFY_OK;
}

static void withdraw(struct destination *base)
{
    struct host_destination *host = (struct host_destination *)base;
    os_pages_unmap(host->slots, host->bytes);
    host->slots = NULL;
}

static gfy_status deliver(struct destination *base, struct frame_slot *slot, void *order, bool busy)
{
    (void)base, (void)order, (void)busy;
    slot->frame->address = slot->host + slot->offset;
    return GFY_OK;
}

static gfy_status provide_converted(struct destination *base, size_t bytes, uint8_t **memory)
{
    struct host_destination *host = (struct host_destination *)base;
    size_t available_bytes = os_usage_available_bytes();
    if (bytes > available_bytes)
        return error_set(GFY_ERROR_NO_MEMORY, "%zu bytes of host memory are available",
                         available_bytes);
    host->converted_bytes = size_round_up(bytes, os_page_bytes());
    TRY(map(host->converted_bytes, &host->converted));
    *memory = host->converted;
    return GFY_OK;
}

static gfy_status convert(struct destination *base, struct frame_slot *slot,
                          struct pixels_task *task, void *order)
{
    (void)base, (void)order;
    pixels_convert(task, slot->given->address, slot->frame->address);
    return GFY_OK;
}

static void close_host(struct destination *base)
{
    struct host_destination *host = (struct host_destination *)base;
    os_pages_unmap(host->converted, host->converted_bytes);
    free(base);
}

static const struct destination_kind host_kind = {.provide = provide,
                                                  .withdraw = withdraw,
                                                  .close = close_host,
                                                  .deliver = deliver,
                                                  .provide_converted = provide_converted,
                                                  .convert = convert};

gfy_status destination_open_host(struct destination **destination)
{
    struct host_destination *host = calloc(1, sizeof *host);
    if (!host)
        return error_no_memory("a capture");
    host->base = (struct destination){.kind = &host_kind,
                                      .on_host = "the frames were asked for in host memory"};
    *destination = &host->base;
    return GFY_OK;
}
