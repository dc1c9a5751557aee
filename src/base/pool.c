/* The workers' loop: take steps, spin a little, then poll or sleep. */
#include "base/pool.h"

#include "base/number.h"
#include "os/clock.h"
#include "os/cpus.h"
#include "os/thread.h"

#include <stdlib.h>

/* Within a running job, work comes a chunk at a time. This outlasts the link's time for one. */
#define SPIN_IN_JOB_NS (500 * OS_MICROSECOND)
/* Otherwise, spin about as long as falling asleep and waking again would take. */
#define SPIN_BETWEEN_JOBS_NS (50 * OS_MICROSECOND)
/* After this a spinning worker offers its core at each turn, in case cores are short. */
#define SPIN_BEFORE_YIELD_NS (10 * OS_MICROSECOND)
/* The poller sleeps for this fraction of the time waited so far, which bounds the delay it adds. */
#define POLL_FRACTION 8
#define POLL_MIN_NS (10 * OS_MICROSECOND)
/* A wake-up costs up to 20 us of CPU in a virtual machine, so this stays under a tenth of a core.
 */
#define POLL_MAX_NS (400 * OS_MICROSECOND)
/* Waking a thread costs the waker microseconds, so each wakes a few, and they wake the rest. */
#define WAKE_FAN_OUT 6

struct pool {
    _Atomic(struct pool_source *) sources;
    os_mutex sources_lock; /* held to change the list; workers read it without */
    int numa_node;
    bool blocking;
    size_t workers;
    os_mutex starting;
    _Atomic size_t started;

    _Atomic int jobs;
    _Atomic int demand;
    _Atomic int awake;       /* includes those that have a token to come */
    _Atomic uint32_t tokens; /* each lets one sleeper go */
    _Atomic bool polled;     /* a worker is asleep with a time-out */
    _Atomic bool stopping;
    os_thread *threads[];
};

/* Starts after the source served last, so that no job starves another. */
static bool take_step(struct pool *pool, struct pool_source **last)
{
    struct pool_source *start = *last ? atomic_load(&(*last)->next) : NULL;
    for (int round = 0; round < 2; round++) {
        struct pool_source *source = round ? atomic_load(&pool->sources) : start;
        for (; source && !(round && source == start); source = atomic_load(&source->next)) {
            if (source->step(source)) {
                *last = source;
                return true;
            }
        }
    }
    return false;
}

static void wake_up_to(struct pool *pool, int wanted, int most_at_once)
{
    if (wanted > (int)pool->workers)
        wanted = (int)pool->workers;
    int awake = atomic_load(&pool->awake);
    while (awake < wanted) {
        int more = wanted - awake < most_at_once ? wanted - awake : most_at_once;
        if (atomic_compare_exchange_weak(&pool->awake, &awake, awake + more)) {
            atomic_fetch_add(&pool->tokens, (uint32_t)more);
            os_word_wake(&pool->tokens, (unsigned)more);
            return;
        }
    }
}

static bool take_token(struct pool *pool)
{
    uint32_t tokens = atomic_load(&pool->tokens);
    while (tokens > 0)
        if (atomic_compare_exchange_weak(&pool->tokens, &tokens, tokens - 1))
            return true;
    return false;
}

/* Returns whether another thread woke this one. */
static bool sleep_or_poll(struct pool *pool, uint64_t idle_ns)
{
    /* This lowers `awake` and then reads `jobs`. A caller raises `jobs` and then reads `awake` in
     * pool_notify. So at least one of the two sees the other. */
    atomic_fetch_sub(&pool->awake, 1);
    if (atomic_load(&pool->jobs) == 0 || atomic_exchange(&pool->polled, true)) {
        while (!take_token(pool))
            os_word_wait(&pool->tokens, 0, OS_FOREVER);
        return true;
    }
    os_word_wait(&pool->tokens, 0, size_clamp(idle_ns / POLL_FRACTION, POLL_MIN_NS, POLL_MAX_NS));
    atomic_store(&pool->polled, false);
    if (take_token(pool))
        return true;
    atomic_fetch_add(&pool->awake, 1);
    return false;
}

static uint64_t spin_limit_ns(struct pool *pool)
{
    bool needed = !pool->blocking && atomic_load(&pool->awake) <= atomic_load(&pool->demand);
    return needed ? SPIN_IN_JOB_NS : SPIN_BETWEEN_JOBS_NS;
}

static void work(void *argument)
{
    struct pool *pool = argument;
    struct pool_source *last = NULL;
    uint64_t idle_since = 0;
    os_cpus_stay_on(pool->numa_node);
    while (!atomic_load(&pool->stopping)) {
        if (take_step(pool, &last)) {
            idle_since = 0;
            continue;
        }
        uint64_t now = os_clock_ns();
        if (!idle_since)
            idle_since = now;
        uint64_t idle_ns = now - idle_since;
        if (idle_ns < SPIN_BEFORE_YIELD_NS)
            os_thread_relax();
        else if (idle_ns < spin_limit_ns(pool))
            os_thread_yield();
        else if (sleep_or_poll(pool, idle_ns))
            idle_since = 0;
    }
}

gfy_status pool_create(size_t workers, int numa_node, bool blocking, struct pool **created)
{
    struct pool *pool = calloc(1, sizeof *pool + workers * sizeof(os_thread *));
    if (!pool)
        return error_no_memory("the workers");
    pool->numa_node = numa_node;
    pool->blocking = blocking;
    pool->workers = workers;
    *created = pool;
    return GFY_OK;
}

static gfy_status start_next(struct pool *pool)
{
    atomic_fetch_add(&pool->awake, 1);
    os_thread *thread =
        os_thread_start(pool->blocking ? "gpuferry-file" : "gpuferry-copy", work, pool);
    if (thread) {
        pool->threads[pool->started++] = thread;
        return GFY_OK;
    }
    atomic_fetch_sub(&pool->awake, 1);
    return error_set(GFY_ERROR_NO_MEMORY,
                     "cannot start worker %zu of %zu: out of memory or threads. Raise the "
                     "limit (ulimit -u), or ask for fewer workers",
                     pool->started + 1, pool->workers);
}

gfy_status pool_start(struct pool *pool)
{
    gfy_status status = GFY_OK;
    if (pool->started == pool->workers)
        return status;
    os_mutex_lock(&pool->starting);
    while (status == GFY_OK && pool->started < pool->workers)
        status = start_next(pool);
    os_mutex_unlock(&pool->starting);
    return status;
}

void pool_destroy(struct pool *pool)
{
    if (!pool)
        return;
    atomic_store(&pool->stopping, true);
    atomic_fetch_add(&pool->tokens, (uint32_t)pool->workers);
    os_word_wake_all(&pool->tokens);
    for (size_t i = 0; i < pool->started; i++)
        os_thread_join(pool->threads[i]);
    free(pool);
}

size_t pool_workers(const struct pool *pool)
{
    return pool->workers;
}

void pool_add(struct pool *pool, struct pool_source *source)
{
    os_mutex_lock(&pool->sources_lock);
    atomic_store(&source->next, atomic_load(&pool->sources));
    atomic_store(&pool->sources, source);
    os_mutex_unlock(&pool->sources_lock);
}

/* The source keeps its `next`, so a worker that stands on it finds its way on. */
void pool_remove(struct pool *pool, struct pool_source *source)
{
    os_mutex_lock(&pool->sources_lock);
    _Atomic(struct pool_source *) *link = &pool->sources;
    while (atomic_load(link) != source)
        link = &atomic_load(link)->next;
    atomic_store(link, atomic_load(&source->next));
    os_mutex_unlock(&pool->sources_lock);
}

void pool_count_jobs(struct pool *pool, int change)
{
    atomic_fetch_add(&pool->jobs, change);
}

void pool_count_demand(struct pool *pool, int change)
{
    atomic_fetch_add(&pool->demand, change);
}

/* Workers that are awake may all be stuck on a disk. Then one more is needed, to watch. */
static int min_awake(struct pool *pool)
{
    return pool->blocking && !atomic_load(&pool->polled) ? atomic_load(&pool->awake) + 1 : 1;
}

void pool_notify(struct pool *pool, size_t workers)
{
    wake_up_to(pool, (int)size_max(workers, (size_t)min_awake(pool)), WAKE_FAN_OUT);
}

void pool_recruit(struct pool *pool)
{
    int wanted = atomic_load(&pool->demand);
    if (atomic_load(&pool->jobs) > 1 && wanted < min_awake(pool))
        wanted = min_awake(pool);
    wake_up_to(pool, wanted, WAKE_FAN_OUT);
}
