/* Keeps idle blocks within a bound, and finds one that fits. */
#include "memory_pool.h"

#include "base/number.h"
#include "os/pages.h"

/* A block serves a request that is up to a fifth smaller. */
#define MAX_WASTE_SHARE 4
/* A key is a size in units, and below it a serial number, since equal keys would make the tree a
 * list. That also puts the newest block of a size first. */
#define SERIAL_BITS 24
#define SERIAL_MASK (((uintptr_t)1 << SERIAL_BITS) - 1)
#define MAX_KEYED_BYTES ((UINTPTR_MAX >> SERIAL_BITS) / 2 * MEMORY_POOL_UNIT_BYTES)
/* Every process on a host has a pool of its own. */
#define MAX_IDLE_HOST_BYTES (8 * GIB)

static struct memory_pool *pools;

struct memory_pool *memory_pool_find(int gpu, unsigned long long context_id)
{
    struct memory_pool *pool = pools;
    while (pool && (pool->gpu != gpu || pool->context_id != context_id))
        pool = pool->next;
    return pool;
}

/* Other allocators cannot make the pool give memory back, so it keeps only a small share. */
struct memory_pool *memory_pool_create(int gpu, unsigned long long context_id, size_t all_bytes)
{
    struct memory_pool *pool = malloc(sizeof *pool);
    if (!pool)
        return NULL;
    size_t bound = size_max(all_bytes / 16, size_min(all_bytes / 4, GIB));
    if (gpu == NO_GPU)
        bound = size_min(bound, MAX_IDLE_HOST_BYTES);
    *pool = (struct memory_pool){pools, gpu, context_id, .max_idle_bytes = bound};
    pools = pool;
    return pool;
}

static void append(struct block_list *list, struct block *block)
{
    block->older = list->newest;
    block->newer = NULL;
    *(list->newest ? &list->newest->newer : &list->oldest) = block;
    list->newest = block;
    list->count++;
}

static void unlist(struct block_list *list, const struct block *block)
{
    *(block->older ? &block->older->newer : &list->oldest) = block->newer;
    *(block->newer ? &block->newer->older : &list->newest) = block->older;
    list->count--;
}

static uintptr_t lowest_key(size_t bytes)
{
    return size_divide_up(bytes, MEMORY_POOL_UNIT_BYTES) << SERIAL_BITS;
}

static void make_ready(struct memory_pool *pool, struct block *block)
{
    uintptr_t key = lowest_key(block->bytes) | (--pool->serial & SERIAL_MASK);
    block->key = (struct interval){.start = key, .end = key + 1};
    block->lent = false;
    intervals_insert(&pool->by_size, &block->key);
    append(&pool->ready, block);
}

void memory_pool_promote(struct memory_pool *pool)
{
    for (struct block *block;
         (block = pool->waiting.oldest) && block->fence <= pool->fences.passed;) {
        unlist(&pool->waiting, block);
        make_ready(pool, block);
    }
}

static struct block *remove_ready(struct memory_pool *pool, struct block *block)
{
    intervals_remove(&pool->by_size, &block->key);
    unlist(&pool->ready, block);
    pool->idle_bytes -= block->bytes;
    return block;
}

struct block *memory_pool_take(struct memory_pool *pool, size_t bytes)
{
    if (bytes > MAX_KEYED_BYTES)
        return NULL;
    bytes = size_round_up(bytes, MEMORY_POOL_UNIT_BYTES);
    struct block *block = (struct block *)intervals_from(&pool->by_size, lowest_key(bytes));
    return block && block->bytes <= bytes + bytes / MAX_WASTE_SHARE ? remove_ready(pool, block)
                                                                    : NULL;
}

/* NULL if none is idle. */
static struct block *remove_oldest(struct memory_pool *pool)
{
    if (pool->ready.oldest)
        return remove_ready(pool, pool->ready.oldest);
    struct block *block = pool->waiting.oldest;
    if (!block)
        return NULL;
    unlist(&pool->waiting, block);
    pool->idle_bytes -= block->bytes;
    return block;
}

/* Frees a chain of blocks, linked by `older`. The driver's free waits for the work that may use
 * them. It fails only with its context or in a forked child, which every other call reports. */
static void free_blocks(const struct memory_pool *pool, struct block *chain)
{
    PyObject *raised[3];
    PyErr_Fetch(&raised[0], &raised[1], &raised[2]);
    struct section section;
    gfy_status status = GFY_OK;
    if (pool->gpu == NO_GPU)
        section_enter_host(&section);
    else
        status = section_enter(&section, (struct place){.gpu = pool->gpu});
    for (struct block *block; (block = chain); free(block)) {
        chain = block->older;
        if (pool->gpu == NO_GPU)
            os_pages_unmap(block->address, block->bytes);
        else if (status == GFY_OK)
            gfy_free(section.engine, block->address);
    }
    section_leave(&section, GFY_OK);
    PyErr_Restore(raised[0], raised[1], raised[2]);
}

static void shrink(struct memory_pool *pool, size_t idle_bytes)
{
    struct block *chain = NULL;
    for (struct block *block; pool->idle_bytes > idle_bytes && (block = remove_oldest(pool));
         chain = block)
        block->older = chain;
    if (chain)
        free_blocks(pool, chain);
}

/* The fence is recorded later, when memory is next wanted. Recording one would spoil a graph
 * capture, and the garbage collector may drop an array in the middle of one. */
void memory_pool_give_back(struct block *block)
{
    struct memory_pool *pool = block->pool;
    if (!pool) {
        free(block);
        return;
    }
    bool must_wait = block->lent && pool->gpu != NO_GPU;
    if (block->bytes > pool->max_idle_bytes || (must_wait && pool->fences.unusable)) {
        block->older = NULL;
        free_blocks(pool, block);
        return;
    }
    block->fence = pool->fences.claimed + 1;
    if (must_wait)
        append(&pool->waiting, block);
    else
        make_ready(pool, block);
    pool->idle_bytes += block->bytes;
    shrink(pool, pool->max_idle_bytes);
}

size_t memory_pool_trim_all(void)
{
    size_t bytes = 0;
    for (struct memory_pool *pool = pools; pool; pool = pool->next) {
        bytes += pool->idle_bytes;
        shrink(pool, 0);
    }
    return bytes;
}
