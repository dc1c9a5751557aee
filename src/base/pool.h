/* Worker threads that serve sources of small steps, in turn.
 *
 * Work becomes ready when a GPU writes a word, which cannot wake a sleeping thread. So while any
 * job is queued, one worker polls with back-off, and calls in the others once there is work. With
 * none queued, all sleep.
 *
 * A step can stall, as on a page of a slow mapping. While several jobs are queued, a spare thread
 * looks for that, and takes steps itself if every worker is stalled. So a source must never let the
 * pool's threads run more than pool_workers steps of one job at once.
 */
#ifndef BASE_POOL_H
#define BASE_POOL_H

#include "base/error.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct os_cpus;
struct pool;

/* A CPU quota that several pools share. Those with running jobs split it evenly. */
struct pool_budget {
    int workers; /* that may be awake in all the pools together */
    _Atomic int busy_pools;
};

/* A disk needs several requests in flight, however few cores there are. */
#define POOL_DISK_WORKERS 4

/* Must stay valid until the pool is destroyed, even if it was removed. */
struct pool_source {
    /* Runs one step if one can run now. Many threads call it at once. */
    bool (*step)(struct pool_source *source);
    _Atomic(struct pool_source *) next;
};

/* `blocking` says that a step may wait for long, as on a disk. */
gfy_status pool_create(size_t workers, int numa_node, bool blocking, struct pool **created);
/* Before pool_start, replaces the default: the affinity mask's processors on the NUMA node, and no
 * budget. `budget` may be NULL, and must outlive the pool. */
void pool_place(struct pool *pool, const struct os_cpus *cpus, bool one_core,
                struct pool_budget *budget);
/* Starts the threads, unless they run already. Call it before the first job. Short of threads, it
 * starts fewer, and fails only if there is none. */
gfy_status pool_start(struct pool *pool);
void pool_destroy(struct pool *pool);
/* Final once pool_start has succeeded. The spare thread is not counted. */
size_t pool_workers(const struct pool *pool);
/* Whether the workers and the calling threads have only one core between them. */
bool pool_has_one_core(const struct pool *pool);
/* After pool_notify: whether this thread would starve the workers if it spun, since it has a
 * real-time priority that they may not exceed. It should then run its job's steps itself. */
bool pool_is_starved_by_caller(const struct pool *pool);

void pool_add(struct pool *pool, struct pool_source *source);
void pool_remove(struct pool *pool, struct pool_source *source);

/* Counts queued jobs. Adding one wakes nobody: see pool_notify. */
void pool_count_jobs(struct pool *pool, int change);
/* Counts the workers that running jobs could keep busy. */
void pool_count_demand(struct pool *pool, int change);
/* Makes sure that the queued jobs are watched, and that at least `workers` are awake. Where
 * real-time callers could leave the workers no core, raises the workers' priority for good. */
void pool_notify(struct pool *pool, size_t workers);
/* Keeps one worker polling the sources for that long, even with no job counted. Any thread may call
 * it, within a step too. */
void pool_watch(struct pool *pool, uint64_t duration_ns);
/* For a source that has just claimed a step: wakes more workers if the demand calls for them. */
void pool_recruit(struct pool *pool);

#endif
