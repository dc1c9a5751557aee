/* Anonymous mappings on Linux. */
#include "os/pages.h"

#include <limits.h>
#include <linux/mempolicy.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* MADV_POPULATE_WRITE, which older headers lack. */
#define ADVICE_POPULATE_WRITE 23
#define MAX_NODES 1024
#define WORD_BITS (CHAR_BIT * sizeof(unsigned long))

size_t os_page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static size_t whole_pages(size_t bytes)
{
    size_t page = os_page_bytes();
    return (bytes + page - 1) / page * page;
}

/* A preference only: containers often forbid the call, and the memory serves anyway. */
static void prefer_node(void *address, size_t bytes, int node)
{
    if (node < 0 || node >= MAX_NODES)
        return;
    unsigned long mask[MAX_NODES / WORD_BITS] = {0};
    mask[(size_t)node / WORD_BITS] = 1UL << ((size_t)node % WORD_BITS);
    syscall(SYS_mbind, address, bytes, MPOL_PREFERRED, mask, MAX_NODES + 1UL, 0U);
}

/* Maps more than asked and trims it, since mmap aligns only to a page. */
static char *map_aligned(size_t bytes, size_t alignment, unsigned flags)
{
    int protection = flags & OS_PAGES_NO_ACCESS ? PROT_NONE : PROT_READ | PROT_WRITE;
    int kind = MAP_PRIVATE | MAP_ANONYMOUS | (flags & OS_PAGES_SPARSE ? MAP_NORESERVE : 0);
    size_t slack = alignment - os_page_bytes();
    char *mapped = mmap(NULL, bytes + slack, protection, kind, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    size_t head = (alignment - (uintptr_t)mapped % alignment) % alignment;
    if (head)
        munmap(mapped, head);
    if (slack > head)
        munmap(mapped + head + bytes, slack - head);
    return mapped + head;
}

void *os_pages_map(size_t bytes, unsigned flags, int numa_node)
{
    if (bytes == 0 || bytes > SIZE_MAX / 2)
        return NULL;
    bytes = whole_pages(bytes);
    size_t alignment = flags & OS_PAGES_HUGE ? OS_HUGE_PAGE_BYTES : os_page_bytes();
    char *address = map_aligned(bytes, alignment, flags);
    if (!address)
        return NULL;
    if (flags & OS_PAGES_HUGE)
        madvise(address, bytes, MADV_HUGEPAGE);
    if (flags & OS_PAGES_SMALL)
        madvise(address, bytes, MADV_NOHUGEPAGE);
    if (flags & OS_PAGES_UNFORKED)
        madvise(address, bytes, MADV_DONTFORK);
    prefer_node(address, bytes, numa_node);
    return address;
}

/* The kernel would round the length itself, but ThreadSanitizer does not. It would remember the
 * last page's accesses, and report a race with the next shmat there, such as UCX's. */
void os_pages_unmap(void *address, size_t bytes)
{
    if (address)
        munmap(address, whole_pages(bytes));
}

bool os_pages_prefault(void *address, size_t bytes)
{
    size_t page = os_page_bytes();
    size_t head = (0 - (uintptr_t)address) % page;
    if (bytes < head + page)
        return false;
    char *start = (char *)address + head;
    size_t whole = (bytes - head) / page * page;
    return os_mappings_lack_page(start + whole - page) &&
           madvise(start, whole, ADVICE_POPULATE_WRITE) == 0;
}
