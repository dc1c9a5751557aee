/* The harness's processes and files on Linux. */
#include "support/system.h"

#include "os/pages.h"

#include <malloc.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Holds the descriptor of the shared memory. */
#define MAX_CHILD_WORDS 256
#define SHARE_VARIABLE "GPUFERRY_TEST_SHARE"

static _Noreturn void give_up(const char *what)
{
    perror(what);
    _Exit(EXIT_FAILURE);
}

void system_set_variable(const char *name, const char *value)
{
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}

bool system_is_child(void)
{
    return getenv(SHARE_VARIABLE) != NULL;
}

static void *map_shared(int file, size_t bytes)
{
    if (file < 0 || ftruncate(file, (off_t)bytes) != 0)
        return NULL;
    void *address = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    return address == MAP_FAILED ? NULL : address;
}

static int shared_file = -1;

void *system_share(size_t bytes)
{
    const char *inherited = getenv(SHARE_VARIABLE);
    shared_file = inherited ? (int)strtol(inherited, NULL, 10) : memfd_create("progress", 0);
    void *address = map_shared(shared_file, bytes);
    if (!address)
        give_up("cannot share memory with a child");
    if (inherited) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        unsetenv(SHARE_VARIABLE);
        close(shared_file);
    }
    return address;
}

system_child system_child_start(char **arguments)
{
    char number[16];
    snprintf(number, sizeof number, "%d", shared_file);
    setenv(SHARE_VARIABLE, number, 1);
    pid_t child = 0;
    /* A program under QEMU cannot start another for its own processor but through QEMU. */
    char *words[MAX_CHILD_WORDS] = {getenv("GPUFERRY_TEST_LAUNCHER")};
    for (size_t i = 0; words[0] && arguments[i] && i + 2 < MAX_CHILD_WORDS; i++)
        words[i + 1] = arguments[i];
    if (words[0])
        arguments = words;
    if (posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ) != 0)
        give_up(arguments[0]);
    return child;
}

bool system_child_ended(system_child child, int *status)
{
    int ending = 0;
    if (waitpid((pid_t)child, &ending, WNOHANG) != (pid_t)child)
        return false;
    *status = WIFEXITED(ending) ? WEXITSTATUS(ending) : -WTERMSIG(ending);
    return true;
}

void system_child_kill(system_child child)
{
    kill((pid_t)child, SIGKILL);
    waitpid((pid_t)child, NULL, 0);
}

void *system_map_file(size_t bytes)
{
    FILE *file = tmpfile();
    if (!file)
        return NULL;
    void *address = map_shared(fileno(file), bytes);
    fclose(file);
    return address;
}

void system_unmap_file(void *address, size_t bytes)
{
    os_pages_unmap(address, bytes);
}

size_t system_spare_heap_bytes(void)
{
#if __GLIBC__ * 100 + __GLIBC_MINOR__ >= 233
    return mallinfo2().fordblks;
#else
    return 0;
#endif
}
