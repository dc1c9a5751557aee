/* Loads a library whose constructors may start threads. Linux only. */
#ifndef OS_QUIET_LOAD_H
#define OS_QUIET_LOAD_H

#include <stddef.h>

/* os_library_open_own, but threads that the library starts as it loads take no signals. */
void *os_library_open_quietly(const char *name, char *problem, size_t problem_bytes);

#endif
