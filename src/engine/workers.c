/* Decides how many workers a NUMA node gets and where they run, and starts them. */
#include "engine/workers.h"

#include "base/amount.h"
#include "base/log.h"
#include "base/number.h"
#include "os/process.h"

#include <stdlib.h>

/* Enough for both directions of a PCIe 5 link. More would only spin. */
#define MAX_USEFUL_WORKERS 16
/* The same limit as the option's. */
#define MAX_WORKERS 256

static gfy_status read_count(struct workers *workers, size_t option)
{
    const char *text = option ? NULL : os_process_variable("GPUFERRY_WORKERS");
    uint64_t count = option;
    if (text && (amount_parse_plain(text, "a count", &count) != GFY_OK || count > MAX_WORKERS))
        return error_set(GFY_ERROR_ARGUMENT,
                         "GPUFERRY_WORKERS is '%.100s', but must be a number of threads from 1 to "
                         "%d, or 0 for the default",
                         text, MAX_WORKERS);
    workers->wanted = (size_t)count;
    workers->wanted_from = option ? "as the option asks" : "as GPUFERRY_WORKERS asks";
    return GFY_OK;
}

static gfy_status read_cpu_list(struct workers *workers, const char *text)
{
    struct os_cpus listed;
    if (!os_cpus_parse(text, &listed))
        return error_set(
            GFY_ERROR_ARGUMENT,
            "GPUFERRY_CPUS is '%.100s', but must list processors below %d, as in 0-3,8", text,
            OS_MAX_CPUS);
    workers->cpus = listed;
    workers->cpus_from = "GPUFERRY_CPUS";
    os_cpus_keep_permitted(&workers->cpus);
    if (os_cpus_count(&workers->cpus) == 0)
        return error_set(GFY_ERROR_ARGUMENT,
                         "GPUFERRY_CPUS is '%.100s', but this process may use none of those "
                         "processors. It runs on %s",
                         text, os_cpus_describe(&workers->process_cpus).text);
    if (!os_cpus_equal(&workers->cpus, &listed))
        LOG(LOG_WARN, "GPUFERRY_CPUS is '%.100s', of which this process may use only %s", text,
            os_cpus_describe(&workers->cpus).text);
    return GFY_OK;
}

static gfy_status choose_cpus(struct workers *workers)
{
    const char *text = os_process_variable("GPUFERRY_CPUS");
    os_cpus_of_process(&workers->process_cpus);
    if (text)
        return read_cpu_list(workers, text);
    workers->cpus = workers->process_cpus;
    bool widened = os_cpus_add_openmp_places(&workers->cpus);
    workers->cpus_from = widened ? "OpenMP's places" : "the affinity mask";
    return GFY_OK;
}

gfy_status workers_init(struct workers *workers, size_t option)
{
    TRY(read_count(workers, option));
    TRY(choose_cpus(workers));
    workers->quota = os_cpus_quota();
    return GFY_OK;
}

/* How many threads can run at once, of workers on `cpus` and their callers. */
static size_t cores_with_callers(const struct workers *workers, const struct os_cpus *cpus)
{
    struct os_cpus all = workers->process_cpus;
    os_cpus_unite(&all, cpus);
    return size_min(os_cpus_count(&all), workers->quota);
}

bool workers_have_one_core(const struct workers *workers)
{
    return cores_with_callers(workers, &workers->cpus) <= 1;
}

/* One core is left to the caller, who helps anyway while it waits, unless it runs elsewhere. */
static size_t default_count(const struct workers *workers, const struct os_cpus *cpus)
{
    struct os_cpus shared = workers->process_cpus;
    os_cpus_intersect(&shared, cpus);
    size_t cores = os_cpus_count(cpus) + (os_cpus_count(&shared) == 0);
    return size_clamp(size_min(cores, workers->quota), 2, MAX_USEFUL_WORKERS + 1) - 1;
}

/* NULL where the quota cannot be reached, or where the user has chosen the number of workers. */
static struct pool_budget *shared_budget(struct workers *workers)
{
    if (workers->wanted || workers->quota > os_cpus_count(&workers->cpus))
        return NULL;
    if (!workers->budget.workers) {
        workers->budget.workers = (int)size_max(workers->quota, 2) - 1;
        LOG(LOG_INFO, "the CPU quota is %zu whole cores, so all nodes and files share %d workers",
            workers->quota, workers->budget.workers);
    }
    return &workers->budget;
}

size_t workers_plan(const struct workers *workers, int numa_node, struct os_cpus *cpus)
{
    *cpus = workers->cpus;
    os_cpus_prefer_node(cpus, numa_node);
    return workers->wanted ? workers->wanted : default_count(workers, cpus);
}

static gfy_status create_pools(struct workers *workers, struct node_workers *node)
{
    struct os_cpus cpus;
    size_t count = workers_plan(workers, node->numa_node, &cpus);
    bool one_core = cores_with_callers(workers, &cpus) <= 1;
    TRY(pool_create(count, node->numa_node, false, &node->copying));
    TRY(pool_create(size_max(count, POOL_DISK_WORKERS), node->numa_node, true, &node->blocking));
    pool_place(node->copying, &cpus, one_core, shared_budget(workers));
    pool_place(node->blocking, &cpus, one_core, shared_budget(workers));
    TRY(pool_start(node->copying));
    LOG(LOG_INFO, "NUMA node %d: %zu workers, %s; on processors %s, from %s", node->numa_node,
        pool_workers(node->copying),
        workers->wanted ? workers->wanted_from
                        : "one for each usable core but the caller's, from 1 to 16",
        os_cpus_describe(&cpus).text, workers->cpus_from);
    return GFY_OK;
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
    gfy_status status = create_pools(workers, node);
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
