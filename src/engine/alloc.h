/* The memory that gfy_alloc has handed out. */
#ifndef ENGINE_ALLOC_H
#define ENGINE_ALLOC_H

#include "gpuferry/engine.h"
#include "os/thread.h"

/* A hash table by address. Zeroed is empty. */
struct allocations {
    os_mutex lock; /* No other lock is taken under it. */
    struct allocation **buckets;
    size_t bucket_count, count;
};

/* Frees what the caller has not. The engine has no transfer queued. */
void allocations_destroy(gfy_engine *engine);

#endif
