/* Worker threads that serve sources of small steps, in turn.
 *
 * Work becomes ready when a GPU writes a word, which cannot wake a sleeping thread. So while any
 * job is queued, one worker polls with back-off, and calls in the others once there is work. With
 * none queued, all sleep.
 */
#ifndef BASE_POOL_H
#define BASE_POOL_H

#include "base/error.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct pool;

/* Must stay valid until the pool is destroyed, even if it was removed. */
struct pool_source {
    /* Runs one step if one can run now. Many threads call it at once. */
    bool (*step)(struct pool_source *source);
    _Atomic(struct pool_source *) next;
};

/* `blocking` says that a step may wait for long, as on a disk. */
gfy_status pool_create(size_t workers, int numa_node, bool blocking, struct pool **created);
/* Starts the threads, unless they run already. Call it before the first job. */
gfy_status pool_start(struct pool *pool);
void pool_destroy(struct pool *pool);
size_t pool_workers(const struct pool *pool);

void pool_add(struct pool *pool, struct pool_source *source);
void pool_remove(struct pool *pool, struct pool_source *source);

/* Counts queued jobs. Adding one wakes nobody: see pool_notify. */
void pool_count_jobs(struct pool *pool, int change);
/* Counts the workers that running jobs could keep busy. */
void pool_count_demand(struct pool *pool, int change);
/* Makes sure that the queued jobs are watched, and that at least `workers` are awake. */
void pool_notify(struct pool *pool, size_t workers);
/* For a source that has just claimed a step: wakes more workers if the demand calls for them. */
void pool_recruit(struct pool *pool);

#endif
