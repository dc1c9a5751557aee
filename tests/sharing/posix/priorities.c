/* The workers' scheduling policy beside callers that have an unusual one. */
#include "os/clock.h"
#include "os/thread.h"
#include "sharing/posix/threads.h"

#include <sched.h>
#include <sys/resource.h>

#define PRIORITY 10

static bool set_policy(int policy, int priority)
{
    return sched_setscheduler(0, policy, &(struct sched_param){.sched_priority = priority}) == 0;
}

static void need_privilege(void)
{
    if (!set_policy(SCHED_FIFO, sched_get_priority_max(SCHED_FIFO)))
        test_skip("real-time priorities are not permitted");
    CHECK(set_policy(SCHED_OTHER, 0));
}

static int priority_of(const char *name)
{
    struct sched_param parameters = {0};
    CHECK_EQUAL(sched_getparam(thread_named(name), &parameters), 0);
    return parameters.sched_priority;
}

static struct pool *start_pool(struct counter *counter)
{
    struct pool *pool = NULL;
    CHECK_OK(pool_create(2, -1, false, &pool));
    CHECK_OK(pool_start(pool));
    counter_join(counter, pool);
    return pool;
}

/* Spins as cuStreamSynchronize does. The kernel lends a starved thread some time after most of a
 * second, so the limit is below that. No ordinary neighbour can slow either side. */
static void queue_and_spin(struct counter *counter, struct pool *pool)
{
    counter_queue(counter, pool, 1);
    uint64_t start_ns = os_clock_ns();
    while (counter->done < counter->ready)
        CHECK_AT_MOST(os_clock_ns() - start_ns, 500 * OS_MILLISECOND);
    pool_count_jobs(pool, -1);
}

static void check_real_time_caller(bool from_the_start)
{
    struct counter counter = {0};
    need_privilege();
    run_only_on(nth_cpu(0));
    CHECK(!from_the_start || set_policy(SCHED_FIFO, PRIORITY));
    struct pool *pool = start_pool(&counter);
    for (int priority = PRIORITY; priority <= PRIORITY + 2; priority++) {
        CHECK(set_policy(priority % 2 ? SCHED_RR : SCHED_FIFO, priority));
        queue_and_spin(&counter, pool);
        CHECK_EQUAL(priority_of("gpuferry-copy"), priority + 1);
        CHECK(!pool_is_starved_by_caller(pool));
    }
    pool_destroy(pool);
}

static void a_real_time_opener_does_not_starve_its_job_on_one_core(void)
{
    check_real_time_caller(true);
}

static void nor_does_a_caller_that_becomes_real_time_later(void)
{
    check_real_time_caller(false);
}

static void a_caller_that_cannot_be_outranked_is_told(void)
{
    struct counter counter = {0};
    need_privilege();
    run_only_on(nth_cpu(0));
    struct pool *pool = start_pool(&counter);
    CHECK(set_policy(SCHED_FIFO, sched_get_priority_max(SCHED_FIFO)));
    counter_queue(&counter, pool, 1);
    CHECK(pool_is_starved_by_caller(pool));
    CHECK(set_policy(SCHED_OTHER, 0));
    CHECK(!pool_is_starved_by_caller(pool));
    pool_destroy(pool);
}

static void workers_turn_real_time_only_when_callers_hold_all_their_cores(void)
{
    struct counter counter = {0};
    struct pool *pool = NULL;
    size_t cpus[] = {nth_cpu(0), nth_cpu(1)};
    struct os_cpus both = only_cpu(cpus[0]);
    os_cpus_add(&both, cpus[1]);
    need_privilege();
    CHECK(set_policy(SCHED_FIFO, PRIORITY));
    CHECK_OK(pool_create(1, -1, false, &pool));
    pool_place(pool, &both, false, NULL);
    CHECK_OK(pool_start(pool));
    for (size_t job = 0; job < 3; job++) {
        run_only_on(cpus[job % 2]);
        counter_queue(&counter, pool, 1);
        CHECK_EQUAL(priority_of("gpuferry-copy"), job < 2 ? 0 : PRIORITY + 1);
        if (job == 0)
            pool_count_jobs(pool, -1);
    }
    pool_destroy(pool);
}

static void open_in_the_background(void *engine)
{
    CHECK_EQUAL(setpriority(PRIO_PROCESS, 0, 19), 0);
    run_only_on(nth_cpu(0));
    CHECK(set_policy(SCHED_IDLE, 0));
    gfy_options options = GFY_OPTIONS_INIT;
    options.staging_bytes = MIB;
    CHECK_OK(gfy_open(&options, engine));
}

static void workers_take_after_the_main_thread_and_not_their_opener(void)
{
    gfy_engine *engine = NULL;
    need_privilege();
    gpu_prepare();
    CHECK_EQUAL(setpriority(PRIO_PROCESS, 0, 3), 0);
    os_thread_join(os_thread_start("opener", open_in_the_background, &engine));
    pid_t worker = thread_named("gpuferry-copy");
    CHECK_EQUAL(sched_getscheduler(worker), SCHED_OTHER);
    AWAIT(getpriority(PRIO_PROCESS, (id_t)worker) == 3);
    CHECK_OK(gfy_close(engine));
}

#define ISOLATED(function) TEST_WITH(function, .isolated = true)

const struct test_case priority_cases[] = {
    ISOLATED(a_real_time_opener_does_not_starve_its_job_on_one_core),
    ISOLATED(nor_does_a_caller_that_becomes_real_time_later),
    ISOLATED(a_caller_that_cannot_be_outranked_is_told),
    ISOLATED(workers_turn_real_time_only_when_callers_hold_all_their_cores),
    ISOLATED(workers_take_after_the_main_thread_and_not_their_opener),
    TEST_END,
};
