/* The regions that one batch has met, so that the driver is asked about each only once. */
#ifndef TRANSFER_KNOWN_H
#define TRANSFER_KNOWN_H

#include "transfer/end.h"

/* The driver describes pageable memory only in stretches, of which a batch may visit many. */
#define KNOWN_STRETCH_BYTES (64 * KIB)

/* Who is to touch an end. */
enum known_reach {
    KNOWN_TO_GPU,
    KNOWN_TO_BOTH,
    KNOWN_TO_CPU
};

struct known_region {
    /* A range leaves nothing to check or to ask if it begins in the region's first `plain_bytes`
     * and ends by `plain_end`. */
    size_t plain_bytes;
    uintptr_t plain_end;
    enum known_reach reach;
    uint64_t shift; /* from an address to where the GPU sees it */
    struct address_region region;
    struct station *owner;
};

struct known {
    struct known_region *regions;
    size_t count; /* a power of two */
};

gfy_status known_create(struct known *known, size_t pieces);
void known_destroy(struct known *known);

/* end_locate for a span, with what is known. */
gfy_status known_locate(struct known *known, struct call *call, struct end *end, const char *name,
                        const void *address, size_t bytes);

static inline struct known_region *known_place(const struct known *known, const void *address)
{
    return &known->regions[(uintptr_t)address / KNOWN_STRETCH_BYTES & (known->count - 1)];
}

/* Whether the range is plain, in `*last` or else in the region that this sets it to. */
static inline bool known_as_plain(const struct known *known, const struct known_region **last,
                                  const void *address, size_t bytes)
{
    uintptr_t at = (uintptr_t)address;
    if (at - (*last)->region.start >= (*last)->plain_bytes) {
        *last = known_place(known, address);
        if (at - (*last)->region.start >= (*last)->plain_bytes)
            return false;
    }
    return bytes <= (*last)->plain_end - at;
}

#endif
