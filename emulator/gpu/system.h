/* What the emulator needs of the operating system, beyond src/os. */
#ifndef EMULATOR_SYSTEM_H
#define EMULATOR_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
#define SYSTEM_EXPORT __declspec(dllexport)
#else
#define SYSTEM_EXPORT __attribute__((visibility("default")))
#endif

/* Whether the real driver has GPUDirect RDMA and dma-buf on this system. */
extern const bool system_has_rdma;

/* Call it once. `at_thread_end` runs on the threads that have called system_watch_thread. */
bool system_watch(void (*in_forked_child)(void), void (*at_thread_end)(void));
void system_watch_thread(void);
/* The calling thread's stack, and the thread-local variables of libraries loaded at the start. */
void system_own_memory(void **start, size_t *bytes);
/* Its copy of this library's thread-local variables. Only for ThreadSanitizer, so not on Windows.
 */
void system_own_variables(void **start, size_t *bytes);

/* Whether all of a range is mapped and readable, and writable too if that is asked. */
bool system_can_access(const void *address, size_t bytes, bool write);

/* Memory that can be mapped in several places, held by a descriptor. Returns -1 on failure. */
intptr_t system_shared_create(size_t bytes);
void system_shared_close(intptr_t shared);
/* Closes the descriptor, and returns a true dma-buf of the same memory, or -1. */
intptr_t system_shared_to_dma_buf(intptr_t shared, size_t bytes);
/* Copies pages into shared memory that is still all zero. Pages of zeros take no room. */
bool system_shared_fill(intptr_t shared, const void *pages, size_t bytes);
/* Puts the shared memory in place of some pages from os_pages_map. */
bool system_shared_map(intptr_t shared, void *pages, size_t bytes);
/* Puts fresh pages back. */
void system_shared_unmap(void *pages, size_t bytes);

#endif
