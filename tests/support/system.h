/* What the harness and its fixtures need of the operating system, beyond src/os. */
#ifndef SUPPORT_SYSTEM_H
#define SUPPORT_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef intptr_t system_child;

/* A NULL value unsets the variable. */
void system_set_variable(const char *name, const char *value);

/* Whether system_child_start started this process. Ask before calling system_share. */
bool system_is_child(void);
/* Zeroed memory in the parent, and the same memory in its children. Call it once. */
void *system_share(size_t bytes);
/* Runs this program again. */
system_child system_child_start(char **arguments);
/* Never waits. The status is the exit status, or the negated number of a signal. */
bool system_child_ended(system_child child, int *status);
void system_child_kill(system_child child);

/* A writable, shared mapping of a new file that has no name. Returns NULL on failure. */
void *system_map_file(size_t bytes);
void system_unmap_file(void *address, size_t bytes);

/* What the C library holds of memory that was freed. 0 if unknown. */
size_t system_spare_heap_bytes(void);

#endif
