/* Starts and ends a pool's threads, and gives them their processors and priority. */
#include "base/pool_private.h"

#include "base/log.h"
#include "base/number.h"

#include <stdlib.h>

gfy_status pool_create(size_t workers, int numa_node, bool blocking, struct pool **created)
{
    struct pool *pool = calloc(1, sizeof *pool + (workers + 1) * sizeof *pool->threads);
    if (!pool)
        return error_no_memory("the workers");
    struct os_cpus cpus;
    os_cpus_of_process(&cpus);
    bool one_core = os_cpus_count(&cpus) <= 1;
    os_cpus_prefer_node(&cpus, numa_node);
    pool_place(pool, &cpus, one_core, NULL);
    pool->blocking = blocking;
    pool->workers = workers;
    *created = pool;
    return GFY_OK;
}

void pool_place(struct pool *pool, const struct os_cpus *cpus, bool one_core,
                struct pool_budget *budget)
{
    pool->cpus = *cpus;
    pool->one_core = one_core;
    pool->budget = budget;
    pool->cpu_bits = 0;
    for (size_t i = 0; i < COUNT_OF(cpus->words); i++)
        pool->cpu_bits |= cpus->words[i];
}

static void run_thread(void *argument)
{
    struct pool_thread *thread = argument;
    struct pool *pool = thread->pool;
    size_t index = (size_t)(thread - pool->threads);
    while (!pool->thread_count)
        os_word_wait(&pool->thread_count, 0, OS_FOREVER);
    if (index >= pool->thread_count)
        return;
    os_thread_become_worker();
    if (index == POOL_SPARE)
        pool_run_spare(pool);
    else
        pool_run_worker(thread);
}

static bool start_thread(struct pool *pool, size_t index)
{
    struct pool_thread *thread = &pool->threads[index];
    const char *name = pool->blocking ? "gpuferry-file" : "gpuferry-copy";
    thread->pool = pool;
    thread->handle =
        os_thread_start(index == POOL_SPARE ? "gpuferry-spare" : name, run_thread, thread);
    if (thread->handle)
        os_thread_place(thread->handle, &pool->cpus);
    return thread->handle != NULL;
}

/* At the limit of threads, half go back, since the driver, files and the program need some too. */
static gfy_status start_threads(struct pool *pool)
{
    size_t wanted = pool->workers;
    size_t started = 0;
    while (started <= wanted && start_thread(pool, started))
        started++;
    if (!started)
        return error_set(GFY_ERROR_NO_MEMORY,
                         "cannot start a worker: out of memory or threads. Raise the limit "
                         "(ulimit -u, or the cgroup's pids.max)");
    size_t kept = started > wanted ? started : size_divide_up(started, 2);
    pool->workers = kept - (kept > POOL_SPARE);
    pool->thread_count = (uint32_t)kept;
    os_word_wake_all(&pool->thread_count);
    for (size_t i = kept; i < started; i++)
        os_thread_join(pool->threads[i].handle);
    if (started <= wanted)
        LOG(LOG_WARN,
            "short of threads: running %zu of %zu %s workers%s. Raise the limit (ulimit -u, or the "
            "cgroup's pids.max)",
            pool_workers(pool), wanted, pool->blocking ? "file" : "copying",
            kept > POOL_SPARE ? "" : " and no spare thread");
    return GFY_OK;
}

gfy_status pool_start(struct pool *pool)
{
    if (pool->thread_count)
        return GFY_OK;
    os_mutex_lock(&pool->threads_lock);
    gfy_status status = pool->thread_count ? GFY_OK : start_threads(pool);
    os_mutex_unlock(&pool->threads_lock);
    return status;
}

void pool_destroy(struct pool *pool)
{
    if (!pool)
        return;
    pool_stop(pool);
    for (size_t i = 0; i < pool->thread_count; i++)
        os_thread_join(pool->threads[i].handle);
    free(pool);
}

size_t pool_workers(const struct pool *pool)
{
    return pool->workers;
}

bool pool_has_one_core(const struct pool *pool)
{
    return pool->one_core;
}

static bool is_out_of_reach(const struct pool *pool, int priority)
{
    return pool->out_of_reach && priority >= pool->out_of_reach;
}

/* Under threads_lock. */
static void outrank(struct pool *pool, int priority)
{
    if (priority <= pool->outranked || !pool->thread_count)
        return;
    for (size_t i = 0; i < pool->thread_count; i++) {
        if (!os_thread_outrank(pool->threads[i].handle, priority)) {
            pool->out_of_reach = priority;
            LOG(LOG_WARN,
                "the workers share their cores with a caller of real-time priority %d, and may not "
                "run above it. Lower that priority, or give them a core with GPUFERRY_CPUS",
                priority);
            return;
        }
    }
    pool->outranked = priority;
    LOG(LOG_INFO, "the workers now run above a real-time caller of priority %d on their cores",
        priority);
}

static bool callers_hold_every_core(const struct pool *pool)
{
    return (pool->caller_bits & pool->cpu_bits) == pool->cpu_bits;
}

/* With no other job queued, earlier callers are forgotten. One may come meanwhile. */
static void note_callers_core(struct pool *pool)
{
    uint64_t own = UINT64_C(1) << os_cpus_current() % 64;
    if (pool->caller_bits == own)
        return;
    uint64_t others = pool->jobs > 1 ? 0 : atomic_exchange(&pool->caller_bits, own);
    if (pool->jobs > 1)
        atomic_fetch_or(&pool->caller_bits, own | others);
}

/* A real-time thread that spins takes only its own core, and the scheduler moves the workers off
 * it. So the system call that asks for the priority is made only where no core may be left. */
void pool_note_caller(struct pool *pool)
{
    note_callers_core(pool);
    int priority = callers_hold_every_core(pool) ? os_thread_real_time_priority() : 0;
    if (priority <= pool->outranked || is_out_of_reach(pool, priority))
        return;
    os_mutex_lock(&pool->threads_lock);
    outrank(pool, priority);
    os_mutex_unlock(&pool->threads_lock);
}

bool pool_is_starved_by_caller(const struct pool *pool)
{
    return pool->out_of_reach && callers_hold_every_core(pool) &&
           is_out_of_reach(pool, os_thread_real_time_priority());
}
