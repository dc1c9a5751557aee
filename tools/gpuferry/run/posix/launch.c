/* Sets the loader's variables, and becomes the program. */
#include "run/launch.h"

#include "base/number.h"
#include "command.h"
#include "engine/workers.h"
#include "run/posix/program.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LIBRARY_NAME "libgpuferry-preload.so"

static gfy_status find_library(char library[OS_PATH_BYTES])
{
    static const char *const places[] = {INSTALLED_LIBRARIES, "../lib"};
    char folder[OS_PATH_BYTES];
    char path[2 * OS_PATH_BYTES];
    if (!os_process_own_folder(folder))
        return error_set(GFY_ERROR_IO,
                         "cannot tell where gpuferry is installed. Is /proc mounted?");
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        snprintf(path, sizeof path, "%s/%s/gpuferry/" LIBRARY_NAME, folder, places[i]);
        if (realpath(path, library))
            return GFY_OK;
    }
    return error_set(GFY_ERROR_IO,
                     "cannot find the library to preload, %s. It is built and installed with "
                     "gpuferry on x86-64 and AArch64 with glibc",
                     path);
}

static gfy_status set_variable(const char *name, const char *value)
{
    return setenv(name, value, 1) == 0 ? GFY_OK : error_no_memory(name);
}

static bool is_listed(const char *list, const char *item)
{
    size_t length = strlen(item);
    for (const char *at = list; (at = strstr(at, item)) != NULL; at++)
        if ((at == list || strchr(": ", at[-1])) && strchr(": ", at[length]))
            return true;
    return false;
}

/* Adds to the end of a list, so that what the user put there keeps its place. */
static gfy_status append_to(const char *name, const char *item)
{
    const char *list = os_process_variable(name);
    if (!list)
        return set_variable(name, item);
    if (is_listed(list, item))
        return GFY_OK;
    char *joined = NULL;
    if (asprintf(&joined, "%s:%s", list, item) < 0)
        return error_no_memory(name);
    gfy_status status = set_variable(name, joined);
    free(joined);
    return status;
}

static const char *file_name_of(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

/* The entry of LD_PRELOAD that wraps dlsym, or NULL. This process runs under that library too. */
static const char *find_dlsym_wrapper(const char *list)
{
    Dl_info first;
    if (!list || !dladdr(dlsym(RTLD_DEFAULT, "dlsym"), &first))
        return NULL;
    const char *name = file_name_of(first.dli_fname);
    for (size_t length; *(list += strspn(list, ": ")); list += length) {
        char entry[OS_PATH_BYTES];
        length = strcspn(list, ": ");
        snprintf(entry, sizeof entry, "%.*s", (int)length, list);
        if (strcmp(file_name_of(entry), name) == 0)
            return strcmp(name, LIBRARY_NAME) == 0 ? NULL : list;
    }
    return NULL;
}

/* A library that wraps dlsym, as HAMi's does, may answer for the driver without asking the next in
 * line. So ours goes before such a one, and else last. */
static gfy_status add_to_preloads(const char *library)
{
    const char *list = os_process_variable("LD_PRELOAD");
    const char *wrapper = find_dlsym_wrapper(list);
    if (!wrapper)
        return append_to("LD_PRELOAD", library);
    char *joined = NULL;
    if (asprintf(&joined, "%.*s%s:%s", (int)(wrapper - list), list, library, wrapper) < 0)
        return error_no_memory("LD_PRELOAD");
    gfy_status status = set_variable("LD_PRELOAD", joined);
    free(joined);
    return status;
}

/* LD_PRELOAD has no way to quote a space, but the search path may hold one. */
static gfy_status preload(char *library)
{
    if (!strpbrk(library, " :"))
        return add_to_preloads(library);
    if (strpbrk(library, ":;"))
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "cannot preload %s, since the loader splits paths at ':' and ';'. Move "
                         "gpuferry to a folder without them",
                         library);
    *strrchr(library, '/') = '\0';
    TRY(append_to("LD_LIBRARY_PATH", library));
    return add_to_preloads(LIBRARY_NAME);
}

static gfy_status prepare_environment(bool report)
{
    char library[OS_PATH_BYTES];
    TRY(find_library(library));
    TRY(preload(library));
    /* Otherwise a program built with AddressSanitizer refuses to start behind any library. */
    TRY(append_to("ASAN_OPTIONS", "verify_asan_link_order=0"));
    if (!report)
        return GFY_OK;
    char process[32];
    snprintf(process, sizeof process, "%d", getpid());
    TRY(set_variable("GPUFERRY_REPORT", "1"));
    return set_variable("GPUFERRY_REPORT_PROCESS", process);
}

/* The preloaded library prints nothing, so a slip would otherwise only show as lost speed. */
static void check_worker_variables(void)
{
    struct workers workers = {0};
    if (workers_init(&workers, 0) != GFY_OK)
        command_note("%s. No copy will be sped up", gfy_last_error());
}

static bool is_text(const char *path)
{
    char start[128];
    FILE *file = fopen(path, "rb");
    size_t bytes = file ? fread(start, 1, sizeof start, file) : 0;
    if (file)
        fclose(file);
    return file && !memchr(start, '\0', bytes);
}

gfy_status launch_program(char **arguments, bool report)
{
    char path[OS_PATH_BYTES];
    struct obstacle obstacle;
    TRY(program_find(arguments[0], path));
    program_inspect(path, &obstacle);
    if (obstacle.words)
        command_note("'%s' %s. Running it all the same", obstacle.path, obstacle.words);
    check_worker_variables();
    if (!obstacle.refuses_library)
        TRY(prepare_environment(report));
    /* execvp gives whatever the kernel refuses to the shell, which suits only a script. */
    (is_text(path) ? execvp : execv)(path, arguments);
    if (errno != ENOENT)
        return error_set(GFY_ERROR_IO, "cannot run '%s': %s", path, strerror(errno));
    if (strcmp(path, obstacle.path) == 0)
        return error_set(GFY_ERROR_IO, "cannot run '%s': its dynamic loader is missing", path);
    return error_set(GFY_ERROR_IO, "cannot run '%s': its interpreter '%s' is missing%s", path,
                     obstacle.path,
                     strchr(obstacle.path, '\r') ? ". Save the script with Unix line endings" : "");
}
