/* Looks at this process's threads. */
#ifndef SHARING_POSIX_THREADS_H
#define SHARING_POSIX_THREADS_H

#include "sharing/cases.h"

#include <sys/types.h>

/* Counts the threads whose names begin so, and gives the id of one. */
size_t threads_named(const char *name, pid_t *one);
/* Waits for a thread of that name, since each names itself as it starts. */
pid_t thread_named(const char *name);
/* Sets the calling thread's affinity mask. */
void run_only_on(size_t cpu);

extern const struct test_case core_cases[], priority_cases[], cancel_cases[], stall_cases[];

#endif
