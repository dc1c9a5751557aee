/* The workers, on sources that only count. A lost wake-up would hang. */
#include "base/pool.h"
#include "os/clock.h"
#include "os/thread.h"
#include "unit/cases.h"

struct tally {
    struct pool_source source;
    _Atomic int64_t ready, done;
};

static bool count_one(struct pool_source *source)
{
    struct tally *tally = (struct tally *)source;
    int64_t done = tally->done;
    return done < tally->ready && atomic_compare_exchange_strong(&tally->done, &done, done + 1);
}

static void an_endless_source_starves_no_other(void)
{
    struct tally tallies[3] = {{{.step = count_one}, .ready = INT64_MAX},
                               {{.step = count_one}, .ready = 1000},
                               {{.step = count_one}, .ready = INT64_MAX}};
    struct pool *pool = NULL;
    CHECK_OK(pool_create(1, -1, false, &pool));
    CHECK_OK(pool_start(pool));
    for (size_t i = 0; i < COUNT_OF(tallies); i++)
        pool_add(pool, &tallies[i].source);
    pool_count_jobs(pool, 1);
    pool_notify(pool, 1);
    AWAIT(tallies[1].done == 1000);
    pool_destroy(pool);
}

/* Around the times at which a worker stops spinning. */
static void pause_at_random(void)
{
    uint64_t end_ns = os_clock_ns() + test_random_below(120) * OS_MICROSECOND;
    while (os_clock_ns() < end_ns)
        os_thread_relax();
}

/* As with a GPU's mark, nothing announces that the work has become ready. */
static void a_queued_job_is_noticed_whenever_its_turn_comes(void)
{
    for (size_t turn = 0; turn < 4; turn++) {
        struct tally tally = {.source.step = count_one};
        struct pool *pool = NULL;
        CHECK_OK(pool_create(turn % 2 ? 3 : 1, -1, turn / 2, &pool));
        CHECK_OK(pool_start(pool));
        pool_add(pool, &tally.source);
        for (int job = 0; job < 200; job++) {
            pause_at_random();
            pool_count_jobs(pool, 1);
            pool_notify(pool, 1 + test_random_below(3));
            pause_at_random();
            tally.ready++;
            AWAIT(tally.done == tally.ready);
            pool_count_jobs(pool, -1);
        }
        pool_destroy(pool);
    }
}

const struct test_case pool_cases[] = {
    TEST(an_endless_source_starves_no_other),
    TEST(a_queued_job_is_noticed_whenever_its_turn_comes),
    TEST_END,
};
