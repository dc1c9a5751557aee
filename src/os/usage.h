/* How much memory this process has, and could have. */
#ifndef OS_USAGE_H
#define OS_USAGE_H

#include <stddef.h>

/* The process's resident memory, pinned memory included. 0 if unknown. */
size_t os_usage_resident_bytes(void);
/* How much more memory the process can use without swapping or exceeding its container's limit.
 * SIZE_MAX if unknown. */
size_t os_usage_available_bytes(void);

#endif
