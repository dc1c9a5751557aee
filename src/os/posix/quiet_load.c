/* Sets variables for the length of a dlopen. */
#include "os/quiet_load.h"

#include "os/process.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct variable_name {
    char text[64];
};

static struct variable_name name_of(const char *setting)
{
    struct variable_name name;
    snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(setting, "="), setting);
    return name;
}

static size_t length_of(const char *const *list)
{
    size_t length = 0;
    while (list && list[length])
        length++;
    return length;
}

/* setenv may free the array that another thread's getenv is reading. So the environment moves to a
 * longer array, and neither is ever freed. */
static bool add_settings(const char *const *settings)
{
    static char **lasting;
    size_t count = length_of((const char *const *)environ);
    if (!(lasting = calloc(count + length_of(settings) + 1, sizeof *lasting)))
        return false;
    for (size_t i = 0; i < count; i++)
        lasting[i] = environ[i];
    for (; *settings; settings++)
        if (!getenv(name_of(*settings).text))
            lasting[count++] = (char *)*settings;
    environ = lasting;
    return true;
}

/* unsetenv frees nothing. */
static void remove_settings(const char *const *settings)
{
    for (; *settings; settings++)
        if (getenv(name_of(*settings).text) == strchr(*settings, '=') + 1)
            unsetenv(name_of(*settings).text);
}

void *os_library_open_quietly(const char *name, const char *const *settings, char *problem,
                              size_t problem_bytes)
{
    sigset_t all, mask;
    if (!add_settings(settings)) {
        snprintf(problem, problem_bytes, "out of host memory");
        return NULL;
    }
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    void *library = os_library_open_own(name, problem, problem_bytes);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    remove_settings(settings);
    return library;
}
