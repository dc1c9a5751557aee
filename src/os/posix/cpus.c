/* Affinity masks, NUMA nodes and cgroup quotas on Linux. */
#include "os/cpus.h"

#include "os/posix/affinity.h"
#include "os/posix/cgroup.h"
#include "os/process.h"
#include "os/thread.h"

#include <sched.h>
#include <stdio.h>
#include <unistd.h>

void affinity_read(pid_t thread, struct os_cpus *cpus)
{
    *cpus = (struct os_cpus){0};
    sched_getaffinity(thread, sizeof *cpus, (cpu_set_t *)cpus);
}

void os_cpus_of_process(struct os_cpus *cpus)
{
    struct os_cpus own;
    affinity_read(getpid(), cpus);
    affinity_read(0, &own);
    os_cpus_unite(cpus, &own);
}

void os_cpus_prefer_node(struct os_cpus *cpus, int numa_node)
{
    char path[OS_PATH_BYTES];
    char list[4096];
    struct os_cpus near;
    snprintf(path, sizeof path, "/sys/devices/system/node/node%d/cpulist", numa_node);
    if (numa_node < 0 || !sysfs_read_line(path, list, sizeof list) || !os_cpus_parse(list, &near))
        return;
    os_cpus_intersect(&near, cpus);
    if (os_cpus_count(&near) > 0)
        *cpus = near;
}

static void try_mask(void *argument)
{
    struct os_cpus *cpus = argument;
    if (sched_setaffinity(0, sizeof *cpus, (cpu_set_t *)cpus) == 0)
        affinity_read(0, cpus);
    else
        *cpus = (struct os_cpus){0};
}

/* The kernel trims a mask as it sets it. A thread of our own asks, so the caller's stays as it is.
 */
void os_cpus_keep_permitted(struct os_cpus *cpus)
{
    os_thread *thread = os_thread_start("gpuferry-cpus", try_mask, cpus);
    if (thread)
        os_thread_join(thread);
}

size_t os_cpus_quota(void)
{
    return cgroup_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup");
}

size_t os_cpus_current(void)
{
    return (size_t)sched_getcpu();
}
