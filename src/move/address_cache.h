/* The memory that one batch has met, so that the driver need not be asked about every piece. */
#ifndef MOVE_ADDRESS_CACHE_H
#define MOVE_ADDRESS_CACHE_H

#include "memory/intervals.h"
#include "move/operand.h"

/* Who is to touch an end. */
enum known_reach {
    KNOWN_TO_GPU,
    KNOWN_TO_BOTH,
    KNOWN_TO_CPU
};

struct known_region {
    struct interval extent;
    /* A range leaves nothing to check or to ask if it begins in the region's first `plain_bytes`
     * and ends by the end of its extent. */
    size_t plain_bytes;
    enum known_reach reach;
    uint64_t shift; /* from an address to where the GPU sees it */
    struct address_region region;
    struct station *owner;
};

/* Stands for every pageable stretch. A range may run on past its own, since it is staged whatever
 * lies there. */
extern const struct known_region known_pageable;

/* Zeroed may be destroyed. */
struct known {
    const struct station *own; /* of the stream */
    struct intervals regions;  /* none is pageable */
    size_t learned;            /* regions put there so far */
    /* The last byte of each pageable stretch, in the one place that it can have. */
    uintptr_t *stretches;
    size_t stretch_count; /* a power of two */
};

gfy_status known_create(struct known *known, const struct station *own, size_t pieces);
void known_destroy(struct known *known);

/* end_locate for a span, with what is known. It ends the life of any known_region given before. */
gfy_status known_locate(struct known *known, struct call *call, struct end *end, const char *name,
                        const void *address, size_t bytes);

static inline uintptr_t *known_stretch_of(const struct known *known, uintptr_t at)
{
    return &known->stretches[at / ADDRESS_STRETCH_BYTES & (known->stretch_count - 1)];
}

static inline bool known_as_pageable(const struct known *known, uintptr_t at)
{
    return *known_stretch_of(known, at) == (at | (ADDRESS_STRETCH_BYTES - 1));
}

/* The first `last` for the ranges that follow a located end. */
const struct known_region *known_after(const struct end *end);
/* The region in which a plain range can begin at `at`, or NULL if known_locate must be asked. */
const struct known_region *known_find_plain(struct known *known, const struct known_region *last,
                                            uintptr_t at);

/* Whether the range is plain, in `*last` or else in the region that this sets it to. */
static inline bool known_as_plain(struct known *known, const struct known_region **last,
                                  const void *address, size_t bytes)
{
    uintptr_t at = (uintptr_t)address;
    if (at - (*last)->extent.start >= (*last)->plain_bytes) {
        *last = known_as_pageable(known, at) ? &known_pageable : known_find_plain(known, *last, at);
        if (!*last)
            return false;
    }
    return bytes <= (*last)->extent.end - at;
}

#endif
