/* What the pool's two halves share: pool.c runs the threads, and pool_threads.c starts them. */
#ifndef BASE_POOL_PRIVATE_H
#define BASE_POOL_PRIVATE_H

#include "base/pool.h"
#include "os/cpus.h"
#include "os/thread.h"

/* Threads start in this order, so that a pool that is short of them keeps the most useful. */
enum {
    POOL_FIRST_WORKER,
    POOL_SPARE
};

struct pool_thread {
    char padding[OS_CACHE_LINE]; /* keeps `turn` apart from what other threads write */
    _Atomic uint32_t turn;       /* odd while the worker looks for a step or runs one */
    uint32_t turn_seen;          /* the spare thread's, from its last look */
    struct pool *pool;
    os_thread *handle;
};

struct pool {
    _Atomic(struct pool_source *) sources;
    os_mutex sources_lock; /* guards changes to the list, which workers read without it. A leaf */
    bool blocking;
    bool one_core;
    struct pool_budget *budget;
    struct os_cpus cpus;
    uint64_t cpu_bits; /* `cpus`, with their numbers modulo 64 */

    os_mutex threads_lock; /* guards starting the threads and changing their priority. A leaf */
    _Atomic size_t workers;
    _Atomic uint32_t thread_count; /* 0 until the pool has started; new threads wait for it */
    _Atomic int outranked;         /* the highest real-time priority that the threads run above */
    _Atomic int out_of_reach;      /* the lowest that they may not run above, or 0 */
    _Atomic uint64_t caller_bits;  /* the processors from which the queued jobs came, modulo 64 */

    _Atomic int jobs;
    _Atomic int demand;
    _Atomic int awake;       /* includes those that have a token to come */
    _Atomic uint32_t tokens; /* each lets one sleeper go */
    _Atomic bool polled;     /* a worker is asleep with a time-out */
    _Atomic uint64_t watched_until_ns;
    _Atomic uint32_t spare_awake;
    _Atomic int stalled;     /* workers, at the spare thread's last look */
    _Atomic bool step_slept; /* the last step waited for a disk. Kept only under a budget */
    _Atomic bool stopping;
    struct pool_thread threads[];
};

/* These run until pool_stop. */
void pool_run_worker(struct pool_thread *thread);
void pool_run_spare(struct pool *pool);
void pool_stop(struct pool *pool);

/* Keeps real-time callers from starving the workers. Call it with the caller's job counted. */
void pool_note_caller(struct pool *pool);

#endif
