/* Memory in use and to spare, from /proc and the cgroup file system. */
#include "os/usage.h"

#include "os/process.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CGROUP_ROOT "/sys/fs/cgroup"

/* The number after `key` on the first line that begins with it. */
static size_t read_number(const char *folder, const char *name, const char *key, size_t unit,
                          size_t otherwise)
{
    char text[2 * OS_PATH_BYTES];
    snprintf(text, sizeof text, "%s/%s", folder, name);
    FILE *file = fopen(text, "re");
    if (!file)
        return otherwise;
    size_t length = strlen(key);
    bool found = false;
    while (!found && fgets(text, sizeof text, file))
        found = strncmp(text, key, length) == 0;
    fclose(file);
    char *end = text + length;
    size_t number = found ? strtoull(text + length, &end, 10) : 0;
    return end == text + length ? otherwise : number * unit;
}

/* The file names of one cgroup version. The page cache counts as used, but can be reclaimed. */
struct controller {
    const char *root, *mark, *limit, *used, *active_cache, *inactive_cache;
};

static const struct controller controllers[] = {
    {CGROUP_ROOT, "0::", "memory.max", "memory.current", "active_file ", "inactive_file "},
    {CGROUP_ROOT "/memory", ":memory:", "memory.limit_in_bytes", "memory.usage_in_bytes",
     "total_active_file ", "total_inactive_file "}};

static size_t room_in_group(const struct controller *controller, const char *group)
{
    char folder[OS_PATH_BYTES + 32];
    snprintf(folder, sizeof folder, "%s%s", controller->root, group);
    size_t limit = read_number(folder, controller->limit, "", 1, SIZE_MAX);
    if (limit == SIZE_MAX)
        return limit;
    size_t used = read_number(folder, controller->used, "", 1, 0);
    size_t cached = read_number(folder, "memory.stat", controller->active_cache, 1, 0) +
                    read_number(folder, "memory.stat", controller->inactive_cache, 1, 0);
    used = used > cached ? used - cached : 0;
    return limit > used ? limit - used : 0;
}

/* Checking each ancestor also covers a container that sees its own cgroup as the root. */
static size_t room_with_ancestors(const struct controller *controller, char *group, size_t least)
{
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = '\0';
        size_t room = room_in_group(controller, group);
        if (room < least)
            least = room;
    }
    return least;
}

size_t os_usage_available_bytes(void)
{
    size_t least = read_number("/proc", "meminfo", "MemAvailable:", 1024, SIZE_MAX);
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file)
        return least;
    char line[OS_PATH_BYTES];
    while (fgets(line, sizeof line, file)) {
        const struct controller *controller = &controllers[line[0] != '0'];
        char *mark = strstr(line, controller->mark);
        if (mark)
            least = room_with_ancestors(controller, mark + strlen(controller->mark), least);
    }
    fclose(file);
    return least;
}

size_t os_usage_resident_bytes(void)
{
    return read_number("/proc/self", "status", "VmRSS:", 1024, 0);
}
