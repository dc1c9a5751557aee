/* What the cases share. */
#include "os/clock.h"
#include "sharing/cases.h"

static bool count_one(struct pool_source *source)
{
    struct counter *counter = (struct counter *)source;
    int begun = counter->begun;
    if (begun >= counter->ready ||
        !atomic_compare_exchange_strong(&counter->begun, &begun, begun + 1))
        return false;
    while (counter->held)
        os_clock_sleep_ns(OS_MILLISECOND);
    counter->done++;
    return true;
}

void counter_join(struct counter *counter, struct pool *pool)
{
    counter->source.step = count_one;
    pool_add(pool, &counter->source);
}

void counter_queue(struct counter *counter, struct pool *pool, int steps)
{
    pool_count_jobs(pool, 1);
    counter->ready += steps;
    pool_notify(pool, (size_t)steps);
}

size_t workers_of(gfy_engine *engine)
{
    const gfy_gpu_info *info = NULL;
    CHECK_OK(gfy_describe_gpu(engine, 0, &info));
    return info->workers;
}

size_t nth_cpu(size_t n)
{
    struct os_cpus cpus;
    os_cpus_of_process(&cpus);
    for (size_t cpu = 0, seen = 0; cpu < OS_MAX_CPUS; cpu++)
        if (cpus.words[cpu / 64] >> cpu % 64 & 1 && seen++ == n)
            return cpu;
    test_skip("it needs %zu processors", n + 1);
}

struct os_cpus only_cpu(size_t cpu)
{
    struct os_cpus cpus = {0};
    os_cpus_add(&cpus, cpu);
    return cpus;
}
