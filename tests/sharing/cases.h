/* The lists of cases, and what they share. */
#ifndef SHARING_CASES_H
#define SHARING_CASES_H

#include "base/pool.h"
#include "os/cpus.h"
#include "support/engine.h"

/* A source whose steps only count. While it is `held`, each step stalls. */
struct counter {
    struct pool_source source;
    _Atomic int ready, begun, done;
    _Atomic bool held;
};

void counter_join(struct counter *counter, struct pool *pool);
/* Counts a job, makes its steps ready and notifies the pool. */
void counter_queue(struct counter *counter, struct pool *pool, int steps);

size_t workers_of(gfy_engine *engine);
/* The process's nth processor. Skips the case if it has too few. */
size_t nth_cpu(size_t n);
struct os_cpus only_cpu(size_t cpu);

extern const struct test_case pool_cases[], variable_cases[];

#endif
