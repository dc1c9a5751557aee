/* Reads /proc/self/task. */
#include "sharing/posix/threads.h"

#include "os/posix/cgroup.h"

#include <dirent.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t threads_named(const char *name, pid_t *one)
{
    size_t count = 0;
    DIR *tasks = opendir("/proc/self/task");
    CHECK(tasks);
    for (struct dirent *task; (task = readdir(tasks));) {
        char path[512];
        char found[32];
        snprintf(path, sizeof path, "/proc/self/task/%s/comm", task->d_name);
        if (task->d_name[0] != '.' && sysfs_read_line(path, found, sizeof found) &&
            strncmp(found, name, strlen(name)) == 0) {
            *one = (pid_t)strtol(task->d_name, NULL, 10);
            count++;
        }
    }
    closedir(tasks);
    return count;
}

pid_t thread_named(const char *name)
{
    pid_t thread = 0;
    AWAIT(threads_named(name, &thread) > 0);
    return thread;
}

void run_only_on(size_t cpu)
{
    struct os_cpus cpus = only_cpu(cpu);
    CHECK_EQUAL(sched_setaffinity(0, sizeof cpus, (cpu_set_t *)&cpus), 0);
}
