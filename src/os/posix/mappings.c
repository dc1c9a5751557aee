/* Reads this process's mappings from /proc. */
#include "os/pages.h"

#include "os/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

/* The argument of PROCMAP_QUERY in Linux 6.11, which older headers lack, and then the name. */
struct mapping {
    uint64_t size, flags, address, start, end, access, page_bytes, offset, inode;
    uint32_t major, minor, name_bytes, build_id_bytes;
    uint64_t name_address, build_id_address;
    char name[OS_PATH_BYTES];
};
#define QUERY_BYTES offsetof(struct mapping, name)
#define QUERY_REQUEST _IOC(_IOC_READ | _IOC_WRITE, 'f', 17, QUERY_BYTES)
#define QUERY_READABLE 1
#define QUERY_WRITABLE 2

/* PROCMAP_QUERY takes logarithmic time, while reading /proc/self/maps takes linear time. */
static bool find_by_query(FILE *maps, uintptr_t address, struct mapping *found)
{
    *found = (struct mapping){.size = QUERY_BYTES,
                              .address = address,
                              .name_bytes = sizeof found->name,
                              .name_address = (uintptr_t)found->name};
    return ioctl(fileno(maps), QUERY_REQUEST, found) == 0;
}

/* Reads a number, and steps over the one character that ends it. */
static uint64_t take_number(char **text, int base)
{
    uint64_t number = strtoull(*text, text, base);
    *text += **text != '\0';
    return number;
}

/* A line is "START-END rwxp OFFSET MAJOR:MINOR INODE NAME". */
static bool parse_line(char *text, uintptr_t address, struct mapping *found)
{
    found->start = take_number(&text, 16);
    found->end = take_number(&text, 16);
    if (found->end <= address || strlen(text) < sizeof "rwxp")
        return false;
    found->access = (text[0] == 'r' ? QUERY_READABLE : 0U) | (text[1] == 'w' ? QUERY_WRITABLE : 0U);
    text += sizeof "rwxp";
    take_number(&text, 16);
    found->major = (unsigned)take_number(&text, 16);
    found->minor = (unsigned)take_number(&text, 16);
    found->inode = take_number(&text, 10);
    text += strspn(text, " ");
    snprintf(found->name, sizeof found->name, "%.*s", (int)strcspn(text, "\n"), text);
    return true;
}

/* Continues reading /proc/self/maps from where the last call stopped. */
static bool find_in_text(FILE *maps, uintptr_t address, struct mapping *found)
{
    char *line = NULL;
    size_t capacity = 0;
    bool reached = false;
    while (!reached && getline(&line, &capacity, maps) > 0)
        reached = parse_line(line, address, found);
    free(line);
    return reached && found->start <= address;
}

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
        take_number(&text, 10);
        take_number(&text, 10);
        if (take_number(&text, 10) == mapping->major && take_number(&text, 10) == mapping->minor)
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
        bool found = find_by_query(maps, at, &mapping) || find_in_text(maps, at, &mapping);
        survey->hole = !found || !(mapping.access & QUERY_READABLE);
        if (survey->hole)
            return;
        enum backing backing = backing_of(&mapping);
        survey->read_only |= !(mapping.access & QUERY_WRITABLE);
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
