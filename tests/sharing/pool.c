/* The pool beside stalled steps, under a watch and under a quota. A job left unserved would hang.
 */
#include "os/clock.h"
#include "sharing/cases.h"

static struct pool *start_pool(size_t workers, bool blocking, struct pool_budget *budget)
{
    struct pool *pool = NULL;
    struct os_cpus cpus;
    os_cpus_of_process(&cpus);
    CHECK_OK(pool_create(workers, -1, blocking, &pool));
    pool_place(pool, &cpus, false, budget);
    CHECK_OK(pool_start(pool));
    os_clock_sleep_ns(20 * OS_MILLISECOND); /* so that the workers have to be woken */
    return pool;
}

static void check_served_beside_stall(size_t workers, int stalled_steps, bool blocking)
{
    struct counter stalled = {.held = true};
    struct counter other = {0};
    struct pool *pool = start_pool(workers, blocking, NULL);
    counter_join(&stalled, pool);
    counter_join(&other, pool);
    counter_queue(&stalled, pool, stalled_steps);
    AWAIT(stalled.begun == stalled_steps);
    for (int job = 1; job <= 3; job++) {
        counter_queue(&other, pool, 1);
        AWAIT(other.done == job);
        pool_count_jobs(pool, -1);
    }
    stalled.held = false;
    pool_destroy(pool);
}

static void a_job_is_served_while_every_worker_is_stalled(void)
{
    check_served_beside_stall(1, 1, false);
    check_served_beside_stall(3, 3, false);
    check_served_beside_stall(4, 4, true);
}

static void a_job_is_served_while_the_only_waking_worker_is_stalled(void)
{
    check_served_beside_stall(3, 1, false);
}

static void a_watch_finds_work_that_nothing_announces_even_beside_a_stall(void)
{
    struct counter stalled = {.held = true};
    struct counter unannounced = {0};
    struct pool *pool = start_pool(1, false, NULL);
    counter_join(&stalled, pool);
    counter_join(&unannounced, pool);
    pool_watch(pool, UINT64_MAX);
    pool_watch(pool, 1); /* does not shorten the first */
    os_clock_sleep_ns(20 * OS_MILLISECOND);
    unannounced.ready++;
    AWAIT(unannounced.done == 1);

    counter_queue(&stalled, pool, 1);
    AWAIT(stalled.begun == 1);
    unannounced.ready++;
    AWAIT(unannounced.done == 2);
    stalled.held = false;
    pool_destroy(pool);
}

/* An endless job, whose steps note how many of them run at once. */
struct crowd {
    struct pool_source source;
    struct pool *pool;
    _Atomic int inside, most, steps;
    _Atomic bool running;
};

static bool join_crowd(struct pool_source *source)
{
    struct crowd *crowd = (struct crowd *)source;
    if (!crowd->running)
        return false;
    pool_recruit(crowd->pool);
    int inside = ++crowd->inside;
    if (inside > crowd->most)
        crowd->most = inside;
    os_clock_sleep_ns(200 * OS_MICROSECOND);
    crowd->inside--;
    crowd->steps++;
    return true;
}

static void start_crowd(struct crowd *crowd, bool blocking, struct pool_budget *budget)
{
    crowd->source.step = join_crowd;
    crowd->pool = start_pool(8, blocking, budget);
    pool_add(crowd->pool, &crowd->source);
    pool_count_jobs(crowd->pool, 1);
    pool_count_demand(crowd->pool, 8);
    crowd->running = true;
    pool_notify(crowd->pool, 8);
}

static int most_of_next_steps(struct crowd *crowd)
{
    int steps = crowd->steps;
    crowd->most = 0;
    AWAIT(crowd->steps > steps + 100);
    return crowd->most;
}

static void busy_pools_split_one_quota(void)
{
    struct pool_budget budget = {.workers = 6};
    struct crowd first = {0};
    struct crowd second = {0};
    start_crowd(&first, false, &budget);
    AWAIT(most_of_next_steps(&first) == 6);
    start_crowd(&second, false, &budget);
    AWAIT(most_of_next_steps(&first) == 3 && most_of_next_steps(&second) == 3);
    second.running = false;
    pool_count_demand(second.pool, -8);
    AWAIT(most_of_next_steps(&first) == 6);
    pool_destroy(first.pool);
    pool_destroy(second.pool);
}

static void steps_that_wait_for_a_disk_overlap_under_any_quota(void)
{
    struct pool_budget budget = {.workers = 1};
    struct crowd crowd = {0};
    start_crowd(&crowd, true, &budget);
    AWAIT(most_of_next_steps(&crowd) == POOL_DISK_WORKERS);
    pool_destroy(crowd.pool);
}

const struct test_case pool_cases[] = {
    TEST(a_job_is_served_while_every_worker_is_stalled),
    TEST(a_job_is_served_while_the_only_waking_worker_is_stalled),
    TEST(a_watch_finds_work_that_nothing_announces_even_beside_a_stall),
    TEST(busy_pools_split_one_quota),
    TEST(steps_that_wait_for_a_disk_overlap_under_any_quota),
    TEST_END,
};
