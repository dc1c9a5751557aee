/* Each stretch of addresses has one place in a table, which holds the last region met there. */
#include "transfer/known.h"

#include <stdlib.h>

#define MOST_KNOWN_REGIONS 1024

gfy_status known_create(struct known *known, size_t pieces)
{
    known->count = size_floor_power_of_two(size_min(pieces, MOST_KNOWN_REGIONS));
    known->regions = calloc(known->count, sizeof *known->regions);
    return known->regions ? GFY_OK : error_no_memory("a batch");
}

void known_destroy(struct known *known)
{
    free(known->regions);
}

/* A pageable range may run on past its stretch, since it is staged whatever lies there. */
static struct known_region describe(const struct station *own, const struct end *end)
{
    const struct address_region *region = &end->region;
    bool pageable = region->kind == ADDRESS_PAGEABLE;
    bool plain = pageable ? region->start && region->end && !own->reaches_pageable
                          : !region->read_only && (!end->owner || end->owner == own);
    return (struct known_region){.plain_bytes = plain ? region->end - region->start : 0,
                                 .plain_end = pageable ? UINTPTR_MAX : region->end,
                                 .reach = pageable                  ? KNOWN_TO_CPU
                                          : address_on_host(region) ? KNOWN_TO_BOTH
                                                                    : KNOWN_TO_GPU,
                                 .shift = region->device_start - region->start,
                                 .region = *region,
                                 .owner = end->owner};
}

gfy_status known_locate(struct known *known, struct call *call, struct end *end, const char *name,
                        const void *address, size_t bytes)
{
    struct known_region *place = known_place(known, address);
    end->box.width = end->box.row_pitch = end->box.slice_pitch = bytes;
    if (!address_holds(&end->region, address, 1)) {
        end->region = place->region;
        end->owner = place->owner;
    }
    TRY(end_locate(call, end, name, address));
    *place = describe(call->queue.station, end);
    return GFY_OK;
}
