/* Which processors this process may use, and where they are. */
#ifndef OS_CPUS_H
#define OS_CPUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The most that Linux supports. */
#define OS_MAX_CPUS 8192

/* A set of processors. Zeroed is empty. On Windows, group g begins at number 64 * g. */
struct os_cpus {
    uint64_t words[OS_MAX_CPUS / 64];
};

/* Ignores a number that is out of range. */
void os_cpus_add(struct os_cpus *cpus, size_t cpu);
size_t os_cpus_count(const struct os_cpus *cpus);
bool os_cpus_equal(const struct os_cpus *a, const struct os_cpus *b);
void os_cpus_unite(struct os_cpus *cpus, const struct os_cpus *other);
void os_cpus_intersect(struct os_cpus *cpus, const struct os_cpus *other);

/* Reads a list such as "0-3,8", "0 1 2" or "0-15:2". False if it is malformed or empty. */
bool os_cpus_parse(const char *text, struct os_cpus *cpus);

struct os_cpus_text {
    char text[256];
};

/* A list such as "0-3,8", cut short if it does not fit. */
struct os_cpus_text os_cpus_describe(const struct os_cpus *cpus);

/* The affinity mask: on Linux the main thread's and the caller's together, since the caller may
 * have tied itself to one processor. */
void os_cpus_of_process(struct os_cpus *cpus);
/* Adds the places of each loaded OpenMP runtime that has bound the main thread or the caller.
 * Returns whether the set grew. */
bool os_cpus_add_openmp_places(struct os_cpus *cpus);
/* Keeps the processors of a NUMA node, unless that is -1 or would leave none. */
void os_cpus_prefer_node(struct os_cpus *cpus, int numa_node);
/* Drops the processors that no thread may be given: absent, offline or outside the cpuset. */
void os_cpus_keep_permitted(struct os_cpus *cpus);

/* The CPU quota of the cgroup or job, in whole processors. SIZE_MAX if there is none. */
size_t os_cpus_quota(void);
/* How many threads can run at once on a node (-1: anywhere), within the affinity mask and the
 * quota. A node that the mask excludes counts as anywhere. At least 1. */
size_t os_cpus_usable(int numa_node);
/* The processor that runs the calling thread. Makes no system call. */
size_t os_cpus_current(void);

#endif
