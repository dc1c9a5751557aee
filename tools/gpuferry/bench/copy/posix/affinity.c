/* The process's affinity on Linux, where each thread has a mask of its own. */
#include "bench/copy/affinity.h"

#include <dirent.h>
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

struct mask {
    cpu_set_t sets[AFFINITY_MAX_PROCESSORS / CPU_SETSIZE];
};

void affinity_of_process(struct affinity *affinity)
{
    struct mask mask = {0};
    sched_getaffinity(0, sizeof mask, mask.sets);
    for (size_t i = 0; i < AFFINITY_MAX_PROCESSORS; i++)
        affinity->allowed[i] = CPU_ISSET_S(i, sizeof mask, mask.sets);
}

/* Returns an errno. A thread that has ended meanwhile is no failure. */
static int bind_threads(const struct mask *mask)
{
    DIR *threads = opendir("/proc/self/task");
    if (!threads)
        return errno;
    int error = 0;
    for (const struct dirent *entry = readdir(threads); entry; entry = readdir(threads)) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        if (thread > 0 && sched_setaffinity(thread, sizeof *mask, mask->sets) != 0 &&
            errno != ESRCH)
            error = errno;
    }
    closedir(threads);
    return error;
}

gfy_status affinity_apply(const struct affinity *affinity)
{
    struct mask mask = {0};
    for (size_t i = 0; i < AFFINITY_MAX_PROCESSORS; i++)
        if (affinity->allowed[i])
            CPU_SET_S(i, sizeof mask, mask.sets);
    int error = bind_threads(&mask);
    if (error)
        return error_set(GFY_ERROR_IO, "cannot set the process's affinity: %s", strerror(error));
    return GFY_OK;
}
