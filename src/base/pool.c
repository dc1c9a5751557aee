/* The workers' loop: take steps, spin a little, then poll or sleep. And the spare thread's. */
#include "base/pool_private.h"

#include "base/number.h"
#include "os/clock.h"

/* Within a running job, work comes a chunk at a time. This outlasts the link's time for one. */
#define SPIN_IN_JOB_NS (500 * OS_MICROSECOND)
/* Otherwise, spin about as long as falling asleep and waking again would take. */
#define SPIN_BETWEEN_JOBS_NS (50 * OS_MICROSECOND)
/* After this a spinning worker naps at each turn, in case cores are short. */
#define SPIN_BEFORE_NAP_NS (10 * OS_MICROSECOND)
/* With more jobs queued, work is sure to come, and a nap would outlast the gap between two. */
#define SPIN_IN_QUEUE_NS (40 * OS_MICROSECOND)
/* The poller sleeps for this fraction of the time waited so far, which bounds the delay it adds. */
#define POLL_FRACTION 8
#define POLL_MIN_NS (10 * OS_MICROSECOND)
/* A wake-up costs up to 20 us of CPU in a virtual machine, so this stays under a tenth of a core.
 */
#define POLL_MAX_NS (400 * OS_MICROSECOND)
/* Waking a thread costs the waker microseconds, so each wakes a few, and they wake the rest. */
#define WAKE_FAN_OUT 6
/* A step that lasts from one of the spare thread's looks to the next has stalled. */
#define SPARE_LOOK_NS (4 * OS_MILLISECOND)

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

/* How many workers may be awake. One that is stalled, or waits for a disk, uses no quota. */
static int max_awake(struct pool *pool)
{
    size_t workers = pool->workers;
    if (!pool->budget)
        return (int)workers;
    int pools = pool->budget->busy_pools + (pool->demand <= 0);
    size_t share = (size_t)(pool->budget->workers / (pools > 1 ? pools : 1));
    size_t least = pool->step_slept ? POOL_DISK_WORKERS : 1;
    return (int)size_min(size_max(share, least) + (size_t)pool->stalled, workers);
}

static void wake_up_to(struct pool *pool, int wanted)
{
    int most = max_awake(pool);
    if (wanted > most)
        wanted = most;
    int awake = atomic_load(&pool->awake);
    while (awake < wanted) {
        int more = wanted - awake < WAKE_FAN_OUT ? wanted - awake : WAKE_FAN_OUT;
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

static void await_token(struct pool *pool)
{
    while (!take_token(pool))
        os_word_wait(&pool->tokens, 0, OS_FOREVER);
}

static bool is_watched(struct pool *pool)
{
    return os_clock_ns() < atomic_load(&pool->watched_until_ns);
}

static uint64_t poll_period_ns(uint64_t idle_ns)
{
    return size_clamp(idle_ns / POLL_FRACTION, POLL_MIN_NS, POLL_MAX_NS);
}

/* Returns whether another thread woke this one. */
static bool sleep_or_poll(struct pool *pool, uint64_t idle_ns)
{
    /* This lowers `awake` and then reads `jobs` and the watch. A caller raises one of those and
     * then reads `awake`. So at least one of the two sees the other. */
    atomic_fetch_sub(&pool->awake, 1);
    bool expects_work = atomic_load(&pool->jobs) > 0 || is_watched(pool);
    if (!expects_work || atomic_exchange(&pool->polled, true)) {
        await_token(pool);
        return true;
    }
    os_word_wait(&pool->tokens, 0, poll_period_ns(idle_ns));
    atomic_store(&pool->polled, false);
    if (take_token(pool))
        return true;
    atomic_fetch_add(&pool->awake, 1);
    return false;
}

/* Leaves at least one worker awake, so the jobs stay watched. */
static void sleep_if_over_budget(struct pool *pool)
{
    int awake = atomic_load(&pool->awake);
    if (awake > max_awake(pool) && atomic_compare_exchange_strong(&pool->awake, &awake, awake - 1))
        await_token(pool);
}

static uint64_t spin_limit_ns(struct pool *pool)
{
    bool needed = !pool->blocking && atomic_load(&pool->awake) <= atomic_load(&pool->demand);
    return needed ? SPIN_IN_JOB_NS : SPIN_BETWEEN_JOBS_NS;
}

/* On one core, or at a real-time priority, spinning holds up the thread that would bring work. */
static bool may_spin(struct pool *pool, uint64_t idle_ns)
{
    if (pool->one_core || pool->outranked)
        return false;
    return idle_ns < SPIN_BEFORE_NAP_NS || (idle_ns < SPIN_IN_QUEUE_NS && pool->jobs > 1);
}

static void advance_turn(struct pool_thread *thread)
{
    uint32_t turn = atomic_load_explicit(&thread->turn, memory_order_relaxed);
    atomic_store_explicit(&thread->turn, turn + 1, memory_order_relaxed);
}

static bool take_turn(struct pool_thread *thread, struct pool_source **last)
{
    struct pool *pool = thread->pool;
    bool counts_sleeps = pool->budget && pool->blocking;
    uint64_t sleeps = counts_sleeps ? os_thread_count_sleeps() : 0;
    advance_turn(thread);
    bool stepped = take_step(pool, last);
    advance_turn(thread);
    if (stepped && counts_sleeps)
        pool->step_slept = os_thread_count_sleeps() != sleeps;
    if (stepped && pool->budget)
        sleep_if_over_budget(pool);
    return stepped;
}

void pool_run_worker(struct pool_thread *thread)
{
    struct pool *pool = thread->pool;
    struct pool_source *last = NULL;
    uint64_t idle_since = 0;
    atomic_fetch_add(&pool->awake, 1);
    while (!atomic_load(&pool->stopping)) {
        if (take_turn(thread, &last)) {
            idle_since = 0;
            continue;
        }
        uint64_t now = os_clock_ns();
        if (!idle_since)
            idle_since = now;
        uint64_t idle_ns = now - idle_since;
        if (may_spin(pool, idle_ns))
            os_thread_relax();
        else if (idle_ns < spin_limit_ns(pool))
            os_thread_nap();
        else if (sleep_or_poll(pool, idle_ns))
            idle_since = 0;
    }
}

/* A watch stands for a job that no worker has found yet. */
static bool needs_spare(struct pool *pool)
{
    int jobs = atomic_load(&pool->jobs);
    return jobs > 1 || (jobs == 1 && pool->watched_until_ns && is_watched(pool));
}

static void wake_spare(struct pool *pool)
{
    if (!atomic_load(&pool->spare_awake) && !atomic_exchange(&pool->spare_awake, true))
        os_word_wake(&pool->spare_awake, 1);
}

/* Counts the workers that are in the step in which the last call saw them. */
static size_t count_stalled(struct pool *pool)
{
    size_t stalled = 0;
    for (size_t i = 0; i < pool->thread_count; i++) {
        struct pool_thread *thread = &pool->threads[i];
        uint32_t turn = atomic_load_explicit(&thread->turn, memory_order_relaxed);
        stalled += turn % 2 && turn == thread->turn_seen;
        thread->turn_seen = turn;
    }
    return stalled;
}

static void stand_in_for_workers(struct pool *pool)
{
    struct pool_source *last = NULL;
    uint64_t idle_since = os_clock_ns();
    while (!pool->stopping && needs_spare(pool) && count_stalled(pool) == pool->workers) {
        if (take_step(pool, &last))
            idle_since = os_clock_ns();
        else
            os_word_wait(&pool->spare_awake, true, poll_period_ns(os_clock_ns() - idle_since));
    }
}

/* This clears `spare_awake` and then reads its reasons to run. Others write a reason and then read
 * `spare_awake`. So at least one of the two sees the other. */
static void sleep_until_needed(struct pool *pool)
{
    pool->stalled = 0;
    atomic_store(&pool->spare_awake, false);
    if (pool->stopping || needs_spare(pool))
        atomic_store(&pool->spare_awake, true);
    while (!atomic_load(&pool->spare_awake))
        os_word_wait(&pool->spare_awake, false, OS_FOREVER);
}

/* Once woken it stays for a whole look, so callers pay for at most one wake-up in that time. */
void pool_run_spare(struct pool *pool)
{
    while (!pool->stopping) {
        if (!needs_spare(pool))
            sleep_until_needed(pool);
        count_stalled(pool);
        if (!pool->stopping)
            os_word_wait(&pool->spare_awake, true, SPARE_LOOK_NS);
        size_t stalled = count_stalled(pool);
        pool->stalled = (int)stalled;
        if (stalled == pool->workers)
            stand_in_for_workers(pool);
        else if (stalled && !pool->polled)
            wake_up_to(pool, (int)stalled + 1);
    }
}

void pool_stop(struct pool *pool)
{
    atomic_store(&pool->stopping, true);
    atomic_fetch_add(&pool->tokens, (uint32_t)pool->workers);
    os_word_wake_all(&pool->tokens);
    atomic_store(&pool->spare_awake, true);
    os_word_wake_all(&pool->spare_awake);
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
    if (change > 0 && !atomic_load(&pool->spare_awake) && needs_spare(pool))
        wake_spare(pool);
}

void pool_count_demand(struct pool *pool, int change)
{
    int before = atomic_fetch_add(&pool->demand, change);
    int became_busy = (before + change > 0) - (before > 0);
    if (pool->budget && became_busy)
        atomic_fetch_add(&pool->budget->busy_pools, became_busy);
}

/* Workers that are awake may all be stuck on a disk. Then one more is needed, to watch. */
static int min_awake(struct pool *pool)
{
    return pool->blocking && !atomic_load(&pool->polled) ? atomic_load(&pool->awake) + 1 : 1;
}

void pool_notify(struct pool *pool, size_t workers)
{
    pool_note_caller(pool);
    wake_up_to(pool, (int)size_max(workers, (size_t)min_awake(pool)));
}

void pool_watch(struct pool *pool, uint64_t duration_ns)
{
    uint64_t now_ns = os_clock_ns();
    uint64_t until_ns = duration_ns < OS_FOREVER - now_ns ? now_ns + duration_ns : OS_FOREVER;
    uint64_t known_ns = atomic_load(&pool->watched_until_ns);
    while (known_ns < until_ns &&
           !atomic_compare_exchange_weak(&pool->watched_until_ns, &known_ns, until_ns))
        continue;
    wake_up_to(pool, 1);
    if (atomic_load(&pool->jobs) > 0)
        wake_spare(pool);
}

void pool_recruit(struct pool *pool)
{
    int wanted = atomic_load(&pool->demand);
    if (atomic_load(&pool->jobs) > 1 && wanted < min_awake(pool))
        wanted = min_awake(pool);
    wake_up_to(pool, wanted);
}
