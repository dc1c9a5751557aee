/* An engine's worker threads. The GPUs and contexts of one NUMA node share them. */
#ifndef ENGINE_WORKERS_H
#define ENGINE_WORKERS_H

#include "base/pool.h"
#include "os/cpus.h"

struct node_workers {
    struct node_workers *next;
    int numa_node;
    struct pool *copying;
    struct pool *blocking; /* for file I/O; its threads start with its first job */
};

/* Not thread-safe. Zeroed may be destroyed. */
struct workers {
    size_t wanted;           /* for each node; 0 for the default */
    const char *wanted_from; /* for the log, as is cpus_from */
    struct os_cpus cpus;     /* the workers', on all nodes */
    const char *cpus_from;
    struct os_cpus process_cpus; /* the calling threads' */
    size_t quota;                /* in whole cores; SIZE_MAX if there is none */
    struct pool_budget budget;
    struct node_workers *first;
};

/* Reads GPUFERRY_WORKERS, GPUFERRY_CPUS, the affinity mask and the quota, and starts no worker.
 * `option` is gfy_options.workers. */
gfy_status workers_init(struct workers *workers, size_t option);
/* Whether the workers and the calling threads have only one core between them. */
bool workers_have_one_core(const struct workers *workers);
/* How many copying threads a NUMA node (-1: any) would get, and on which processors. */
size_t workers_plan(const struct workers *workers, int numa_node, struct os_cpus *cpus);
/* Gives a node's pools, and starts its copying threads at the first call. */
gfy_status workers_on_node(struct workers *workers, int numa_node,
                           const struct node_workers **found);
void workers_destroy(struct workers *workers);

#endif
