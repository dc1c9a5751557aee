/* Decides how many workers a NUMA node gets, and starts them. */
#include "engine/workers.h"

#include "base/log.h"
#include "base/number.h"
#include "os/cpus.h"

#include <stdlib.h>

/* Enough for both directions of a PCIe 5 link. More would only spin. */
#define MAX_USEFUL_WORKERS 16
/* A disk needs several requests in flight, however few cores there are. */
#define MIN_BLOCKING_WORKERS 4

gfy_status workers_init(struct workers *workers, size_t option)
{
    workers->wanted = option;
    return GFY_OK;
}

/* By default one core is left to the caller, who helps anyway while it waits. */
static gfy_status create_pools(struct node_workers *node, size_t wanted)
{
    size_t cores = os_cpus_usable(node->numa_node);
    size_t count = wanted ? wanted : size_clamp(cores - 1, 1, MAX_USEFUL_WORKERS);
    LOG(LOG_INFO, "NUMA node %d: %zu workers, %s; %zu cores are usable", node->numa_node, count,
        wanted ? "as the option asks" : "one for each core but the caller's, from 1 to 16", cores);
    TRY(pool_create(count, node->numa_node, false, &node->copying));
    TRY(pool_create(size_max(count, MIN_BLOCKING_WORKERS), node->numa_node, true, &node->blocking));
    return pool_start(node->copying);
}

static void destroy_node(struct node_workers *node)
{
    pool_destroy(node->copying);
    pool_destroy(node->blocking);
    free(node);
}

gfy_status workers_on_node(struct workers *workers, int numa_node,
                           const struct node_workers **found)
{
    for (*found = workers->first; *found; *found = (*found)->next)
        if ((*found)->numa_node == numa_node)
            return GFY_OK;
    struct node_workers *node = malloc(sizeof *node);
    if (!node)
        return error_no_memory("the workers");
    *node = (struct node_workers){.next = workers->first, .numa_node = numa_node};
    gfy_status status = create_pools(node, workers->wanted);
    if (status == GFY_OK)
        *found = workers->first = node;
    else
        destroy_node(node);
    return status;
}

void workers_destroy(struct workers *workers)
{
    for (struct node_workers *node; (node = workers->first);) {
        workers->first = node->next;
        destroy_node(node);
    }
}
