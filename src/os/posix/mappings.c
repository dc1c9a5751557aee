/* Tells what kind of memory lies behind addresses. */
#include "os/pages.h"

#include "os/posix/proc_maps.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum backing {
    BACKING_MEMORY,
    BACKING_DEVICE,
    BACKING_DISK
};

struct known_backing {
    const char *prefix;
    enum backing backing;
};

static const struct known_backing file_systems[] = {
    {" - tmpfs ", BACKING_MEMORY},     {" - devtmpfs ", BACKING_MEMORY},
    {" - hugetlbfs ", BACKING_MEMORY}, {" - ramfs ", BACKING_MEMORY},
    {" - sysfs ", BACKING_DEVICE},     {NULL, BACKING_DISK}};

/* The files of the kernel's own mounts, which mountinfo does not list. */
static const struct known_backing kernel_files[] = {
    {"/memfd:", BACKING_MEMORY},        {"/SYSV", BACKING_MEMORY},
    {"/dev/zero", BACKING_MEMORY},      {"[anon", BACKING_MEMORY},
    {"/anon_hugepage", BACKING_MEMORY}, {"/dmabuf", BACKING_DEVICE},
    {"anon_inode:", BACKING_DEVICE},    {NULL, BACKING_DISK}};

static enum backing look_up(const struct known_backing *known, const char *text)
{
    while (known->prefix && strncmp(text, known->prefix, strlen(known->prefix)) != 0)
        known++;
    return known->backing;
}

/* A line is "ID PARENT MAJOR:MINOR ... - TYPE ...", with the spaces in paths escaped. */
static bool find_mount(const struct mapping *mapping, enum backing *backing)
{
    FILE *mounts = fopen("/proc/self/mountinfo", "re");
    if (!mounts)
        return false;
    char *line = NULL;
    size_t capacity = 0;
    const char *type = NULL;
    while (!type && getline(&line, &capacity, mounts) > 0) {
        char *text = line;
        proc_take_number(&text, 10);
        proc_take_number(&text, 10);
        if (proc_take_number(&text, 10) == mapping->major &&
            proc_take_number(&text, 10) == mapping->minor)
            type = strstr(text, " - ");
    }
    bool found = type != NULL;
    if (found)
        *backing = look_up(file_systems, type);
    free(line);
    fclose(mounts);
    return found;
}

/* An unrecognised mapping counts as a disk file: refusing a pin is safer than hanging the
 * driver. */
static enum backing backing_of(const struct mapping *mapping)
{
    if (!mapping->inode && !mapping->major && !mapping->minor)
        return BACKING_MEMORY;
    struct stat status;
    if (stat(mapping->name, &status) == 0 && status.st_ino == mapping->inode &&
        !S_ISREG(status.st_mode))
        return S_ISCHR(status.st_mode) ? BACKING_DEVICE : BACKING_DISK;
    enum backing backing = BACKING_DISK;
    if (mapping->major || find_mount(mapping, &backing))
        return backing;
    return look_up(kernel_files, mapping->name);
}

static void survey_from(FILE *maps, uintptr_t at, uintptr_t end, struct os_survey *survey)
{
    for (struct mapping mapping; at < end; at = mapping.end) {
        survey->stopped_at = at;
        bool found = proc_maps_query(fileno(maps), at, 0, &mapping) ||
                     (proc_maps_read(maps, at, &mapping) && mapping.start <= at);
        survey->hole = !found || !(mapping.access & MAPPING_READABLE);
        if (survey->hole)
            return;
        enum backing backing = backing_of(&mapping);
        survey->read_only |= !(mapping.access & MAPPING_WRITABLE);
        survey->device |= backing == BACKING_DEVICE;
        survey->disk_file = backing == BACKING_DISK;
        if (survey->disk_file) {
            snprintf(survey->file_name, sizeof survey->file_name, "%.*s",
                     (int)sizeof survey->file_name - 1, mapping.name);
            return;
        }
    }
}

bool os_mappings_survey(const void *address, size_t bytes, struct os_survey *survey)
{
    *survey = (struct os_survey){0};
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return false;
    survey_from(maps, (uintptr_t)address, (uintptr_t)address + bytes, survey);
    fclose(maps);
    return true;
}
