/* Allocations are few and of any size, so they stand in a tree. Pageable stretches are many and
 * alike, and have a table that grows with the batch. */
#include "move/address_cache.h"

#include <stdlib.h>

/* These take 8 MiB, and cover 64 GiB of neighbouring stretches. */
#define MAX_STRETCHES MIB
/* A batch that copies more allocations than this whole seldom comes back to one. */
#define FEW_REGIONS 64

const struct cached_region cached_pageable = {.extent.end = UINTPTR_MAX, .reach = REACH_CPU};

gfy_status address_cache_create(struct address_cache *cache, const struct submission *submission,
                                size_t pieces)
{
    size_t count = size_floor_power_of_two(size_clamp(pieces, 1, MAX_STRETCHES));
    *cache = (struct address_cache){.own = submission->context,
                                    .capturing = !submission->state,
                                    .stretches = calloc(count, sizeof *cache->stretches),
                                    .stretch_count = count};
    return cache->stretches ? GFY_OK : error_no_memory("a batch");
}

static void forget(struct address_cache *cache, uintptr_t start, uintptr_t end)
{
    for (struct interval *old;
         (old = intervals_from(&cache->regions, start)) && old->start < end;) {
        intervals_remove(&cache->regions, old);
        free(old);
    }
}

void address_cache_destroy(struct address_cache *cache)
{
    forget(cache, 0, UINTPTR_MAX);
    free(cache->stretches);
}

static const struct cached_region *find_region(const struct address_cache *cache, uintptr_t at)
{
    const struct interval *found = intervals_from(&cache->regions, at);
    return found && found->start <= at ? (const struct cached_region *)found : NULL;
}

/* The first stretch holds NULL, which must be refused. */
static bool stretch_can_be_plain(uintptr_t at)
{
    return at >= ADDRESS_STRETCH_BYTES;
}

static void learn_stretch(struct address_cache *cache, uintptr_t at)
{
    *address_cache_stretch_of(cache, at) = at | (ADDRESS_STRETCH_BYTES - 1);
}

static gfy_status learn_region(struct address_cache *cache, const struct operand *operand)
{
    const struct address_region *region = &operand->region;
    bool whole = operand->box.width > (region->end - region->start) / 2;
    if (region->joined || (whole && cache->learned >= FEW_REGIONS))
        return GFY_OK;
    const struct interval *old = intervals_from(&cache->regions, region->start);
    if (old && old->start == region->start && old->end == region->end)
        return GFY_OK;
    struct cached_region *met = malloc(sizeof *met);
    if (!met)
        return error_no_memory("a batch");
    bool plain = !region->read_only && (!operand->owner || operand->owner == cache->own);
    *met = (struct cached_region){.extent = {.start = region->start, .end = region->end},
                                  .plain_bytes = plain ? region->end - region->start : 0,
                                  .reach = address_on_host(region) ? REACH_BOTH : REACH_GPU,
                                  .shift = region->device_start - region->start,
                                  .region = *region,
                                  .owner = operand->owner};
    /* Another thread's gfy_unpin can change a registration's region. */
    if (old && old->start < region->end)
        forget(cache, region->start, region->end);
    intervals_insert(&cache->regions, &met->extent);
    cache->learned++;
    return GFY_OK;
}

static void recall(const struct address_cache *cache, struct operand *operand, uintptr_t at)
{
    const struct cached_region *met = find_region(cache, at);
    operand->owner = met ? met->owner : NULL;
    if (met)
        operand->region = met->region;
    else
        operand->region =
            address_cache_as_pageable(cache, at) ? address_stretch(at) : (struct address_region){0};
}

gfy_status address_cache_locate(struct address_cache *cache, struct call *call,
                                struct operand *operand, const char *name, const void *address)
{
    uintptr_t at = (uintptr_t)address;
    if (!address_described(&operand->region, address))
        recall(cache, operand, at);
    TRY(operand_locate(call, operand, name, address));
    if (operand->region.kind != ADDRESS_PAGEABLE)
        return learn_region(cache, operand);
    if (stretch_can_be_plain(at))
        learn_stretch(cache, at);
    return GFY_OK;
}

const struct cached_region *address_cache_after(const struct operand *operand)
{
    static const struct cached_region nothing = {0};
    return operand->region.kind == ADDRESS_PAGEABLE ? &cached_pageable : &nothing;
}

const struct cached_region *address_cache_find_plain(struct address_cache *cache,
                                                     const struct cached_region *last, uintptr_t at)
{
    const struct cached_region *met = find_region(cache, at);
    if (met)
        return met->plain_bytes ? met : NULL;
    /* address_is_unknown is quick but recognises only pageable memory, so it is tried only after a
     * pageable piece. Under capture it would take a graph's own memory for that. */
    if (last != &cached_pageable || cache->capturing || !stretch_can_be_plain(at) ||
        !address_is_unknown(cache->own->cuda, at))
        return NULL;
    learn_stretch(cache, at);
    return &cached_pageable;
}
