/* Tells what kind of memory lies behind addresses. */
#include "os/pages.h"

#include "os/posix/proc_maps.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* MADV_POPULATE_READ, which older headers lack. */
#define ADVICE_POPULATE_READ 22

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
        survey->file |= mapping.inode != 0;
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

/* Bits of an entry in /proc/self/pagemap. */
#define PAGE_PRESENT (UINT64_C(1) << 63)
#define PAGE_OF_FILE (UINT64_C(1) << 61)
#define SAMPLED_PAGES 8

static int open_pagemap(void)
{
    return open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
}

static bool read_entry(int pagemap, uint64_t address, uint64_t *entry)
{
    off_t at = (off_t)(address / os_page_bytes() * sizeof *entry);
    return pread(pagemap, entry, sizeof *entry, at) == sizeof *entry;
}

/* The entries of evenly spaced pages, from the first to the last. It has PAGE_PRESENT if all of
 * them do, and PAGE_OF_FILE if any does. */
static uint64_t sample_pages(uintptr_t start, size_t bytes)
{
    int pagemap = open_pagemap();
    if (pagemap < 0)
        return 0;
    uint64_t all = PAGE_PRESENT;
    uint64_t any = 0;
    for (size_t i = 0; i < SAMPLED_PAGES; i++) {
        uint64_t entry;
        if (!read_entry(pagemap, start + (uint64_t)(bytes - 1) * i / (SAMPLED_PAGES - 1), &entry))
            entry = 0;
        all &= entry;
        any |= entry;
    }
    close(pagemap);
    return all | (any & PAGE_OF_FILE);
}

/* mincore is quicker, but a filter may kill its caller, as systemd's @system-service does. */
bool os_mappings_lack_page(void *page)
{
    unsigned char resident;
    if (prctl(PR_GET_SECCOMP, 0, 0, 0, 0) <= 0)
        return mincore(page, 1, &resident) == 0 && !(resident & 1);
    int pagemap = open_pagemap();
    if (pagemap < 0)
        return false;
    uint64_t entry;
    bool lacking = read_entry(pagemap, (uintptr_t)page, &entry) && !(entry & PAGE_PRESENT);
    close(pagemap);
    return lacking;
}

bool os_mappings_are_anonymous(const void *address, size_t bytes)
{
    uintptr_t start = (uintptr_t)address;
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return false;
    struct mapping first;
    /* Reading the text of a large program's mappings would take longer than most copies. */
    uint64_t sampled =
        proc_maps_query(fileno(maps), start, 0, &first) ? 0 : sample_pages(start, bytes);
    struct os_survey survey = {.file = sampled & PAGE_OF_FILE};
    if (!sampled)
        survey_from(maps, start, start + bytes, &survey);
    fclose(maps);
    return !survey.file && !survey.hole;
}

/* Whether a page that the kernel failed to read is mapped for reading all the same: it lies past a
 * file's end, or is for an unprivileged userfaultfd to fill. For a GPU's address the advice
 * gives another error, which saves the slow survey. Before Linux 5.14 it does for every address. */
static bool is_only_absent(const char *address)
{
    char *page = (char *)address - (uintptr_t)address % os_page_bytes();
    struct os_survey survey;
    return (madvise(page, 1, ADVICE_POPULATE_READ) == 0 || errno == EFAULT) &&
           os_mappings_survey(address, 1, &survey) && !survey.hole && !survey.device;
}

/* Requeueing no waiters makes the kernel read the word, and is allowed in every sandbox. */
bool os_mappings_allow_reading(const void *address)
{
    const char *word = (const char *)address - (uintptr_t)address % sizeof(uint32_t);
    return syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, word, 0) >= 0 ||
           errno != EFAULT || is_only_absent(word);
}
