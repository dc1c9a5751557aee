/* Blocks signals for the length of a dlopen. */
#include "os/quiet_load.h"

#include "os/process.h"

#include <signal.h>

void *os_library_open_quietly(const char *name, char *problem, size_t problem_bytes)
{
    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    void *library = os_library_open_own(name, problem, problem_bytes);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return library;
}
