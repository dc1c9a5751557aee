/* Finds the libraries that are installed with ours. */
#include "os/file.h"
#include "os/process.h"

#include <stdio.h>
#include <string.h>

void *os_library_open_own(const char *name, char *problem, size_t problem_bytes)
{
    /* The folders to try, relative to the shared library or program that holds this code. */
    static const char *const places[] = {"", "../", "../lib/", "../lib64/",
                                         (LIBRARIES_FROM_PROGRAMS "/")};
    char folder[OS_PATH_BYTES];
    char path[2 * OS_PATH_BYTES];
    bool has_folder = os_process_own_folder(folder);
    for (size_t i = 0; has_folder && i < sizeof places / sizeof *places; i++) {
        os_file *file;
        snprintf(path, sizeof path, "%s/%s%s", folder, places[i], name);
        if (os_file_open(path, OS_FILE_READ | OS_FILE_CACHED, &file) == 0) {
            os_file_close(file);
            return os_library_open(path, problem, problem_bytes);
        }
    }
    return os_library_open(strrchr(name, '/') + 1, problem, problem_bytes);
}
