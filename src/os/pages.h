/* Memory by the page. */
#ifndef OS_PAGES_H
#define OS_PAGES_H

#include <stdbool.h>
#include <stddef.h>

#define OS_HUGE_PAGE_BYTES ((size_t)2 << 20)

enum os_pages_flags {
    OS_PAGES_HUGE = 1,      /* aligned to, and backed by, huge pages where they exist */
    OS_PAGES_UNFORKED = 2,  /* left out of child processes, as memory under DMA must be */
    OS_PAGES_NO_ACCESS = 4, /* addresses only: any access faults */
    OS_PAGES_SPARSE = 8     /* may exceed RAM, since few of the pages will be touched */
};

size_t os_page_bytes(void);
/* Zeroed, untouched pages, preferring a NUMA node unless that is -1. Returns NULL on failure. */
void *os_pages_map(size_t bytes, unsigned flags, int numa_node);
void os_pages_unmap(void *address, size_t bytes);
/* Faults in every page of a range from os_pages_map. The contents stay zero. */
void os_pages_touch(void *address, size_t bytes);

#endif
