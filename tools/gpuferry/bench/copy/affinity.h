/* The processors that this whole process may run on. */
#ifndef BENCH_COPY_AFFINITY_H
#define BENCH_COPY_AFFINITY_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

/* The most that Linux supports. */
#define AFFINITY_MAX_PROCESSORS 8192

struct affinity {
    bool allowed[AFFINITY_MAX_PROCESSORS];
};

/* Allows none where the system has no mask for the process. */
void affinity_of_process(struct affinity *affinity);
/* Binds every thread that is running, the driver's too, and so those that they start later. */
gfy_status affinity_apply(const struct affinity *affinity);

/* Keeps the first `count` processors, and returns whether there were that many. */
static inline bool affinity_narrow(struct affinity *affinity, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < AFFINITY_MAX_PROCESSORS; i++) {
        affinity->allowed[i] = affinity->allowed[i] && kept < count;
        kept += affinity->allowed[i];
    }
    return kept == count;
}

#endif
