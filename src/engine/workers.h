/* An engine's worker threads. The GPUs and contexts of one NUMA node share them. */
#ifndef ENGINE_WORKERS_H
#define ENGINE_WORKERS_H

#include "base/pool.h"

struct node_workers {
    struct node_workers *next;
    int numa_node;
    struct pool *copying;
    struct pool *blocking; /* for file I/O; its threads start with its first job */
};

/* Not thread-safe. Zeroed may be destroyed. */
struct workers {
    size_t wanted; /* for each node; 0 for the default */
    struct node_workers *first;
};

/* `option` is gfy_options.workers. */
gfy_status workers_init(struct workers *workers, size_t option);
/* Gives a node's pools, and starts its copying threads at the first call. */
gfy_status workers_on_node(struct workers *workers, int numa_node,
                           const struct node_workers **found);
void workers_destroy(struct workers *workers);

#endif
