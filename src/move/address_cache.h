/* The memory that one batch has met, so that the driver need not be asked about every piece. */
#ifndef MOVE_ADDRESS_CACHE_H
#define MOVE_ADDRESS_CACHE_H

#include "memory/intervals.h"
#include "move/operand.h"

struct cached_region {
    struct interval extent;
    /* A range inside the region is "plain" if it needs no further check, as in writable memory of
     * the stream's own context. This is the extent's length if so, and else 0. */
    size_t plain_bytes;
    enum reach reach;
    uint64_t shift; /* from an address to where the GPU sees it */
    struct address_region region;
    struct gpu_context *owner;
};

/* Stands for every pageable stretch. A range may run on past its own, since it is staged whatever
 * lies there. */
extern const struct cached_region cached_pageable;

/* Zeroed may be destroyed. */
struct address_cache {
    const struct gpu_context *own; /* of the stream */
    bool capturing;
    struct intervals regions; /* none is pageable */
    size_t learned;           /* regions put there so far */
    /* A direct-mapped table of the pageable stretches met, each known by its last byte. */
    uintptr_t *stretches;
    size_t stretch_count; /* a power of two */
};

gfy_status address_cache_create(struct address_cache *cache, const struct submission *submission,
                                size_t pieces);
void address_cache_destroy(struct address_cache *cache);

/* operand_locate for a span, through the cache. It invalidates any cached_region given before. */
gfy_status address_cache_locate(struct address_cache *cache, struct call *call,
                                struct operand *operand, const char *name, const void *address);

static inline uintptr_t *address_cache_stretch_of(const struct address_cache *cache, uintptr_t at)
{
    return &cache->stretches[at / ADDRESS_STRETCH_BYTES & (cache->stretch_count - 1)];
}

static inline bool address_cache_as_pageable(const struct address_cache *cache, uintptr_t at)
{
    return *address_cache_stretch_of(cache, at) == (at | (ADDRESS_STRETCH_BYTES - 1));
}

/* The first `last` for the ranges that follow a located operand. */
const struct cached_region *address_cache_after(const struct operand *operand);
/* The region in which a plain range can begin at `at`, or NULL if address_cache_locate is needed.
 */
const struct cached_region *address_cache_find_plain(struct address_cache *cache,
                                                     const struct cached_region *last,
                                                     uintptr_t at);

/* Whether the range is plain, in `*last` or else in the region that this sets it to. */
static inline bool address_cache_as_plain(struct address_cache *cache,
                                          const struct cached_region **last, const void *address,
                                          size_t bytes)
{
    uintptr_t at = (uintptr_t)address;
    if (at - (*last)->extent.start >= (*last)->plain_bytes) {
        *last = address_cache_as_pageable(cache, at) ? &cached_pageable
                                                     : address_cache_find_plain(cache, *last, at);
        if (!*last)
            return false;
    }
    return bytes <= (*last)->extent.end - at;
}

#endif
