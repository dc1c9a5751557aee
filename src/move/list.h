/* A list: many spans that are copied as one job, in any order. */
#ifndef MOVE_LIST_H
#define MOVE_LIST_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Who moves a span. "The store" is the list's, or host memory if it has none. */
enum way {
    WAY_UP,        /* from the store to the GPU, through a slot */
    WAY_DOWN,      /* from the GPU to the store, through a slot */
    WAY_LOAD,      /* by the workers alone, from the store to host memory */
    WAY_SAVE,      /* by the workers alone, from host memory to the store */
    WAY_OVER_LINK, /* by the GPU alone, with an end in pinned memory or on another GPU */
    WAY_ON_GPU     /* by the GPU alone, in its own memory */
};

static inline bool way_is_staged(enum way way)
{
    return way == WAY_UP || way == WAY_DOWN;
}

static inline bool way_is_on_host(enum way way)
{
    return way == WAY_LOAD || way == WAY_SAVE;
}

static inline bool way_is_gpus_alone(enum way way)
{
    return way == WAY_OVER_LINK || way == WAY_ON_GPU;
}

struct list_item {
    uint64_t dst, src; /* each a position in the store, a host address or a device address */
    uint64_t bytes;    /* not 0 */
    enum way way;
};

/* Zeroed is empty. */
struct list {
    struct list_item *items;
    size_t count, room;
    size_t bytes, bytes_by_way[WAY_ON_GPU + 1];
};

/* Saves a list of known length from growing. `room` is at least its count, and not 0. */
gfy_status list_reserve(struct list *list, size_t room);
gfy_status list_add(struct list *list, struct list_item item);
void list_clear(struct list *list);

/* list_add for a list that has room, and an item under a GiB, so that no sum can overflow. */
static inline void list_put(struct list *list, struct list_item item)
{
    list->items[list->count++] = item;
    list->bytes += item.bytes;
    list->bytes_by_way[item.way] += item.bytes;
}

static inline size_t list_host_bytes(const struct list *list)
{
    return list->bytes_by_way[WAY_LOAD] + list->bytes_by_way[WAY_SAVE];
}

/* The bytes that the workers copy. */
static inline size_t list_cpu_bytes(const struct list *list)
{
    return list_host_bytes(list) + list->bytes_by_way[WAY_UP] + list->bytes_by_way[WAY_DOWN];
}

#endif
