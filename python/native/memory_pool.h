/* Pools of the memory that results are made of: one for the host, and one for each context.
 *
 * A block is one whole allocation, so that its address serves for IPC and peer access as any from
 * cudaMalloc does, and so that it can be freed alone. The GIL guards every pool. */
#ifndef PYTHON_MEMORY_POOL_H
#define PYTHON_MEMORY_POOL_H

#include "fences.h"
#include "memory/intervals.h"

/* Sizes are multiples of this, which is also the driver's own unit. */
#define MEMORY_POOL_UNIT_BYTES 512

struct block {
    struct interval key; /* first, so that a key is its block */
    struct block *older, *newer;
    struct memory_pool
        *pool; /* NULL if the memory follows this record, in one allocation from malloc */
    void *address;
    size_t bytes;
    bool lent;      /* Its address has left the package, so work on any stream may use it. */
    uint64_t fence; /* the number of the fence that must pass before it is used again */
};

struct block_list {
    struct block *oldest, *newest;
    size_t count;
};

struct memory_pool {
    struct memory_pool *next;
    int gpu; /* NO_GPU for the host's */
    unsigned long long context_id;
    size_t idle_bytes, max_idle_bytes;
    struct block_list waiting; /* idle, but perhaps still used by queued work */
    struct block_list ready;
    struct intervals by_size; /* the ready blocks */
    uint64_t serial;
    struct fences fences;
};

/* NULL if there is none yet. */
struct memory_pool *memory_pool_find(int gpu, unsigned long long context_id);
/* `all_bytes` is the size of the GPU's or the host's memory. NULL if memory runs out. */
struct memory_pool *memory_pool_create(int gpu, unsigned long long context_id, size_t all_bytes);

/* Makes ready the blocks whose fences have passed. */
void memory_pool_promote(struct memory_pool *pool);
/* A ready block that fits, or NULL. */
struct block *memory_pool_take(struct memory_pool *pool, size_t bytes);
/* Past the pool's bound this frees blocks, which releases the GIL and waits for the GPU. */
void memory_pool_give_back(struct block *block);
/* Frees the idle blocks of every pool, and returns their bytes. */
size_t memory_pool_trim_all(void);

#endif
