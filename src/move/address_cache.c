/* Allocations are few and of any size, so they stand in a tree. Pageable stretches are many and
 * alike, and have a table that grows with the batch. */
#include "move/address_cache.h"

#include <stdlib.h>

/* These take 8 MiB, and cover 64 GiB of neighbouring stretches. */
#define MOST_STRETCHES MIB
/* A batch that copies more allocations than this whole seldom comes back to one. */
#define FEW_REGIONS 64

const struct known_region known_pageable = {.extent.end = UINTPTR_MAX, .reach = KNOWN_TO_CPU};

gfy_status known_create(struct known *known, const struct station *own, size_t pieces)
{
    size_t count = size_floor_power_of_two(size_clamp(pieces, 1, MOST_STRETCHES));
    *known = (struct known){
        .own = own, .stretches = calloc(count, sizeof *known->stretches), .stretch_count = count};
    return known->stretches ? GFY_OK : error_no_memory("a batch");
}

static void forget(struct known *known, uintptr_t start, uintptr_t end)
{
    for (struct interval *old;
         (old = intervals_from(&known->regions, start)) && old->start < end;) {
        intervals_remove(&known->regions, old);
        free(old);
    }
}

void known_destroy(struct known *known)
{
    forget(known, 0, UINTPTR_MAX);
    free(known->stretches);
}

static const struct known_region *find_region(const struct known *known, uintptr_t at)
{
    const struct interval *found = intervals_from(&known->regions, at);
    return found && found->start <= at ? (const struct known_region *)found : NULL;
}

/* NULL, in the first stretch, is to be refused. Where the GPU reaches pageable memory it is not
 * staged, and a registration hidden in the stretch would matter. */
static bool stretch_can_be_plain(const struct known *known, uintptr_t at)
{
    return at >= ADDRESS_STRETCH_BYTES && !known->own->reaches_pageable;
}

static void learn_stretch(struct known *known, uintptr_t at)
{
    *known_stretch_of(known, at) = at | (ADDRESS_STRETCH_BYTES - 1);
}

static gfy_status learn_region(struct known *known, const struct end *end)
{
    const struct address_region *region = &end->region;
    bool whole = end->box.width > (region->end - region->start) / 2;
    if (region->joined || (whole && known->learned >= FEW_REGIONS))
        return GFY_OK;
    const struct interval *old = intervals_from(&known->regions, region->start);
    if (old && old->start == region->start && old->end == region->end)
        return GFY_OK;
    struct known_region *met = malloc(sizeof *met);
    if (!met)
        return error_no_memory("a batch");
    bool plain = !region->read_only && (!end->owner || end->owner == known->own);
    *met = (struct known_region){.extent = {.start = region->start, .end = region->end},
                                 .plain_bytes = plain ? region->end - region->start : 0,
                                 .reach = address_on_host(region) ? KNOWN_TO_BOTH : KNOWN_TO_GPU,
                                 .shift = region->device_start - region->start,
                                 .region = *region,
                                 .owner = end->owner};
    /* Another thread's gfy_unpin can change a registration's region. */
    if (old && old->start < region->end)
        forget(known, region->start, region->end);
    intervals_insert(&known->regions, &met->extent);
    known->learned++;
    return GFY_OK;
}

static void recall(const struct known *known, struct end *end, uintptr_t at)
{
    const struct known_region *met = find_region(known, at);
    end->owner = met ? met->owner : NULL;
    if (met)
        end->region = met->region;
    else
        end->region =
            known_as_pageable(known, at) ? address_stretch(at) : (struct address_region){0};
}

gfy_status known_locate(struct known *known, struct call *call, struct end *end, const char *name,
                        const void *address, size_t bytes)
{
    uintptr_t at = (uintptr_t)address;
    end->box.width = end->box.row_pitch = end->box.slice_pitch = bytes;
    if (!address_described(&end->region, address))
        recall(known, end, at);
    TRY(end_locate(call, end, name, address));
    if (end->region.kind != ADDRESS_PAGEABLE)
        return learn_region(known, end);
    if (stretch_can_be_plain(known, at))
        learn_stretch(known, at);
    return GFY_OK;
}

const struct known_region *known_after(const struct end *end)
{
    static const struct known_region nothing = {0};
    return end->region.kind == ADDRESS_PAGEABLE ? &known_pageable : &nothing;
}

const struct known_region *known_find_plain(struct known *known, const struct known_region *last,
                                            uintptr_t at)
{
    const struct known_region *met = find_region(known, at);
    if (met)
        return met->plain_bytes ? met : NULL;
    /* The short question is wasted on other memory, and pageable pieces seldom come alone. */
    if (last != &known_pageable || !stretch_can_be_plain(known, at) ||
        !address_is_unknown(known->own->cuda, at))
        return NULL;
    learn_stretch(known, at);
    return &known_pageable;
}
