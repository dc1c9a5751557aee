/* Loads a library whose constructors would otherwise act on the whole process. Linux only. */
#ifndef OS_QUIET_LOAD_H
#define OS_QUIET_LOAD_H

#include <stddef.h>

/* os_library_open_own, with `settings` such as "NAME=value" in the environment while it loads,
 * where those variables are unset. The list ends with NULL. Threads that the library starts
 * meanwhile take no signals. */
void *os_library_open_quietly(const char *name, const char *const *settings, char *problem,
                              size_t problem_bytes);

#endif
