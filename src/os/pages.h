/* Memory by the page. */
#ifndef OS_PAGES_H
#define OS_PAGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OS_HUGE_PAGE_BYTES ((size_t)2 << 20)

enum os_pages_flags {
    OS_PAGES_HUGE = 1,      /* aligned to, and backed by, huge pages where they exist */
    OS_PAGES_UNFORKED = 2,  /* left out of child processes, as memory under DMA must be */
    OS_PAGES_NO_ACCESS = 4, /* addresses only: any access faults */
    OS_PAGES_SPARSE = 8,    /* may exceed RAM, since few of the pages will be touched */
    OS_PAGES_SMALL = 16     /* never backed by huge pages, whatever the system's default */
};

size_t os_page_bytes(void);
/* Zeroed, untouched pages, preferring a NUMA node unless that is -1. Returns NULL on failure. */
void *os_pages_map(size_t bytes, unsigned flags, int numa_node);
void os_pages_unmap(void *address, size_t bytes);
/* Faults in every page of a range from os_pages_map. The contents stay zero. */
void os_pages_touch(void *address, size_t bytes);
/* If a range of writable memory looks untouched, faults its whole pages in with one call, and
 * leaves its contents alone. Returns whether it did, which is never on Windows, or before
 * Linux 5.14. */
bool os_pages_prefault(void *address, size_t bytes);

/* What kind of memory is mapped at a range of this process's addresses. */

/* Each flag is set if it is true of any part of the range. The scan stops at the first hole or disk
 * file, whose address is `stopped_at`. */
struct os_survey {
    bool hole; /* unmapped, or closed to reading */
    bool read_only;
    bool device;    /* mapped by a driver, or from a PCI resource */
    bool file;      /* backed by any file, as shared memory is too */
    bool disk_file; /* of any file system that is not plain memory */
    uintptr_t stopped_at;
    char file_name[400]; /* of the disk file, perhaps cut short */
};

/* False if the process's mappings cannot be read. The range must not be empty or wrap. */
bool os_mappings_survey(const void *address, size_t bytes, struct os_survey *survey);
/* Whether the byte is mapped for the CPU to read. It mostly takes one or two system calls. */
bool os_mappings_allow_reading(const void *address);
/* Linux only: whether a page is not in memory yet. False if unknown. */
bool os_mappings_lack_page(void *page);
/* Whether a range is private memory with no file behind it, as from malloc. False if unknown. It
 * takes microseconds once the pages have been touched, since before Linux 6.11 it then goes by a
 * sample of them. */
bool os_mappings_are_anonymous(const void *address, size_t bytes);

#endif
