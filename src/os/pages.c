/* The page functions that are the same on every platform. */
#include "os/pages.h"

/* Touches each page, since Linux's MADV_POPULATE_WRITE locks all the process's mappings while a
 * fault locks only its own. On sixteen threads that call was five times as slow. */
void os_pages_touch(void *address, size_t bytes)
{
    size_t page = os_page_bytes();
    for (size_t offset = 0; offset < bytes; offset += page)
        ((volatile char *)address)[offset] = 0;
}
