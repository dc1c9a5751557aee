/* Many small copies as one job, which one pump scatters and gathers. */
#ifndef MOVE_LIST_JOB_H
#define MOVE_LIST_JOB_H

#include "staging/submission.h"

/* Where the workers find and put the bytes that the GPU cannot reach, by position. */
struct list_store {
    /* These run on many threads at once, and make no CUDA call. `room` is NULL, or a place in the
     * slot that holds as many bytes and is aligned as the position is. It may be `from`, or overlap
     * `to`. */
    gfy_status (*load)(struct list_store *store, void *to, uint64_t position, size_t bytes,
                       void *room);
    gfy_status (*save)(struct list_store *store, uint64_t position, const void *from, size_t bytes,
                       void *room);
    /* Each job holds a reference. This runs on any thread once there is none. */
    void (*destroy)(struct list_store *store);
    _Atomic unsigned references;
    bool blocking; /* as a job's */
    /* If not 0, large items are given `room`, and are cut only at multiples of this. */
    size_t alignment;
};

void list_store_release(struct list_store *store);

enum list_way {
    LIST_UP,        /* from the store to the GPU */
    LIST_DOWN,      /* from the GPU to the store */
    LIST_LOAD,      /* from the store to host memory */
    LIST_SAVE,      /* from host memory to the store */
    LIST_OVER_LINK, /* by the GPU alone, with an end in pinned memory or on another GPU */
    LIST_ON_GPU     /* by the GPU alone, in its own memory */
};

static inline bool list_is_staged(enum list_way way)
{
    return way == LIST_UP || way == LIST_DOWN;
}

struct list_item {
    uint64_t dst, src; /* each a position, a host address or a device address */
    uint64_t bytes;    /* not 0 */
    enum list_way way;
};

/* Zeroed is empty. */
struct list {
    struct list_item *items;
    size_t count, room;
    size_t bytes, bytes_by_way[LIST_ON_GPU + 1];
    bool counted; /* its user counts its bytes under a route of its own */
};

/* Spares a list of known length its growing. `room` is at least its count, and not 0. */
gfy_status list_reserve(struct list *list, size_t room);
gfy_status list_add(struct list *list, struct list_item item);
void list_clear(struct list *list);

/* list_add, where the list has room. No count of items under a GiB can overflow the sums. */
static inline void list_put(struct list *list, struct list_item item)
{
    list->items[list->count++] = item;
    list->bytes += item.bytes;
    list->bytes_by_way[item.way] += item.bytes;
}

/* Queues the items, to run in any order, and leaves the list empty whatever the result. With no
 * store, positions are host addresses. */
gfy_status list_queue(struct submission *submission, struct list *list, struct list_store *store);

#endif
