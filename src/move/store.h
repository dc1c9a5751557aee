/* A store: bytes that the workers reach by position and not by address, such as a file's. */
#ifndef MOVE_STORE_H
#define MOVE_STORE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct store {
    /* These run on many threads at once, make no CUDA call, and report their own failures. `room`
     * is NULL, or scratch space in the slot that holds `bytes` and is aligned as `position` is. It
     * may be `from`, or overlap `to`. */
    void (*load)(struct store *store, void *to, uint64_t position, size_t bytes, void *room);
    void (*save)(struct store *store, uint64_t position, const void *from, size_t bytes,
                 void *room);
    /* Runs on any thread, once the last reference has gone. Each job holds one. */
    void (*destroy)(struct store *store);
    _Atomic unsigned references;
    bool blocking;  /* as a job's */
    bool in_order;  /* `save` is to be called by one thread at a time, in the order of the pieces */
    uint64_t bytes; /* of all the pieces */
    /* If not 0, large transfers are given `room`, and are cut only at multiples of this. */
    size_t alignment;
};

/* Both accept NULL. */
static inline struct store *store_retain(struct store *store)
{
    if (store)
        store->references++;
    return store;
}

static inline void store_release(struct store *store)
{
    if (store && atomic_fetch_sub(&store->references, 1) == 1)
        store->destroy(store);
}

#endif
