/* The memory that the driver knows of, and who can reach it. */
#ifndef EMULATOR_REGION_H
#define EMULATOR_REGION_H

#include "emulator/gpu/context.h"

/* The GPU maps its memory in pages of this size. */
#define GPU_PAGE_BYTES (2 * MIB)

enum region_kind {
    REGION_DEVICE,
    REGION_POOL,
    REGION_MAPPING,     /* cuMemMap: a part of a reservation */
    REGION_RESERVATION, /* found only by region_find_reservation */
    REGION_ARRAY,       /* has no address */
    REGION_MANAGED,
    REGION_PINNED,
    REGION_REGISTERED,
    REGION_ALIAS /* a registration as the GPU sees it, where that differs */
};

struct pages {
    char *start;
    size_t bytes;
};

/* Which GPUs may use a pool or a mapping. */
struct access {
    CUmemAccess_flags of_gpu[MAX_GPUS];
};

struct region {
    enum region_kind kind;
    uint64_t start;
    size_t bytes;
    char *contents;          /* contiguous across the mappings of one reservation */
    struct context *context; /* NULL for pools and mappings, which outlive contexts */
    int gpu;
    uint64_t id;
    bool read_only, synchronous;
    bool unmapped; /* registered without CU_MEMHOSTREGISTER_DEVICEMAP */
    bool changing; /* being registered or unregistered */
    bool gone;     /* freed, and kept only for work that still names it */
    bool promised; /* to be freed in stream order */
    bool of_graph; /* allocated in a capture: no look-up knows it until a launch */

    struct access *access;      /* of a pool or a mapping */
    struct region *alias;       /* of a registration; owned */
    struct region *reservation; /* of a mapping; a reference */
    struct physical *physical;  /* of a mapping */

    unsigned references;
    struct pages addresses, storage; /* unmapped with the last reference */
};

static inline bool region_on_host(const struct region *region)
{
    return region->kind >= REGION_PINNED;
}

static inline bool region_holds(const struct region *region, uint64_t address, size_t bytes)
{
    uint64_t offset = address - region->start;
    return offset < region->bytes && bytes <= region->bytes - offset;
}

static inline char *region_contents(const struct region *region, uint64_t address)
{
    return region->contents + (address - region->start);
}

/* With no address or contents yet. The context may be NULL. Returns NULL on failure. */
struct region *region_make(enum region_kind kind, size_t bytes, struct context *context, int gpu);
/* These give it pages, and place it `offset` bytes into them. The CPU cannot touch `addresses`. */
bool region_give_addresses(struct region *region, size_t offset, size_t alignment);
bool region_give_storage(struct region *region, size_t offset);
/* Counts its bytes against their limit and lists it. On failure releases it. */
CUresult region_add(struct region *region);
/* Undoes region_add, and releases it. */
void region_remove(struct region *region);
void region_remove_all(const struct context *context);

/* Both take NULL. */
struct region *region_retain(struct region *region);
void region_release(struct region *region);

/* Device memory is counted for each GPU. */
CUresult region_claim_device_bytes(int gpu, size_t bytes);
void region_return_device_bytes(int gpu, size_t bytes);
size_t region_free_device_bytes(int gpu);

struct region *region_find(uint64_t address);
/* The lowest region with any byte in the range. */
struct region *region_find_overlap(uint64_t address, size_t bytes);
struct region *region_find_reservation(uint64_t address);
/* Whether one copy may cover the range, which starts in the region: only mappings can be joined. */
bool region_spans(const struct region *region, uint64_t address, size_t bytes);

/* How a context's kernels may use the region at its own address. */
CUmemAccess_flags region_access(const struct region *region, const struct context *context);
/* Whether that would cross to another GPU. */
bool region_is_remote(const struct region *region, int gpu);

#endif
