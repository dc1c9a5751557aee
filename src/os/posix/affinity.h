/* The affinity masks of Linux's threads. */
#ifndef OS_POSIX_AFFINITY_H
#define OS_POSIX_AFFINITY_H

#include "os/cpus.h"

#include <sys/types.h>

/* Thread 0 is the caller, and the process's id names its main thread. Empty on failure. */
void affinity_read(pid_t thread, struct os_cpus *cpus);

#endif
