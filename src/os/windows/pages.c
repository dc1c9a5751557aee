/* Virtual memory on Windows. Huge pages need a privilege there, so only their alignment is kept. */
#include "os/pages.h"

#include "os/windows/win32.h"

#include <stdint.h>

/* On every processor that Windows runs on. */
#define PAGE_BYTES 4096

size_t os_page_bytes(void)
{
    return PAGE_BYTES;
}

/* A reservation cannot be trimmed, so what aligning skips stays reserved, and costs no memory. */
void *os_pages_map(size_t bytes, unsigned flags, int numa_node)
{
    (void)numa_node;
    if (bytes == 0 || bytes > SIZE_MAX / 2)
        return NULL;
    size_t alignment = flags & OS_PAGES_HUGE ? OS_HUGE_PAGE_BYTES : 1;
    char *reserved = VirtualAlloc(NULL, bytes + alignment - 1, MEM_RESERVE, PAGE_NOACCESS);
    if (!reserved)
        return NULL;
    char *address = reserved + (0 - (uintptr_t)reserved) % alignment;
    if (flags & OS_PAGES_NO_ACCESS || VirtualAlloc(address, bytes, MEM_COMMIT, PAGE_READWRITE))
        return address;
    VirtualFree(reserved, 0, MEM_RELEASE);
    return NULL;
}

void os_pages_unmap(void *address, size_t bytes)
{
    (void)bytes;
    MEMORY_BASIC_INFORMATION region;
    if (!address || !VirtualQuery(address, &region, sizeof region))
        return;
    if (region.Type == MEM_MAPPED)
        UnmapViewOfFile(region.AllocationBase);
    else
        VirtualFree(region.AllocationBase, 0, MEM_RELEASE);
}

bool os_pages_prefault(void *address, size_t bytes)
{
    (void)address, (void)bytes;
    return false;
}
