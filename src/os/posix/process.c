/* The process and the dynamic loader on Linux. */
#include "os/process.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char os_system_driver[] = "libcuda.so.1";
const char os_emulated_driver[] = "gpuferry/libgpuferry-emulated.so";
const char os_management_library[] = "libnvidia-ml.so.1";
const char os_aravis_plugin[] = "gpuferry/libgpuferry-aravis.so";
const char os_vulkan_loader[] = "libvulkan.so.1";
const char os_png_library[] = "gpuferry/libpng16.so.16";
const char os_png_remedy[] = "On Debian or Ubuntu: sudo apt install libpng16-16";

bool os_process_is_under_windows(void)
{
    return access("/dev/dxg", F_OK) == 0;
}

uint64_t os_process_id(void)
{
    return (uint64_t)getpid();
}

void os_process_before_exit(void (*run)(void))
{
    atexit(run);
}

const char *os_process_variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

bool os_process_own_folder(char folder[OS_PATH_BYTES])
{
    Dl_info info;
    struct link_map *object = NULL;
    /* The loader has no name for the program itself. */
    bool in_library =
        dladdr1(os_system_driver, &info, (void **)&object, RTLD_DL_LINKMAP) && object->l_name[0];
    if (!realpath(in_library ? object->l_name : "/proc/self/exe", folder))
        return false;
    *strrchr(folder, '/') = '\0';
    return true;
}

void *os_library_open(const char *name, char *problem, size_t problem_bytes)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        snprintf(problem, problem_bytes, "%s", dlerror());
    return library;
}

void *os_library_open_foreign(const char *path, char *problem, size_t problem_bytes)
{
    char located[OS_PATH_BYTES + 2];
    snprintf(located, sizeof located, "%s%s", strchr(path, '/') ? "" : "./", path);
    void *library = os_library_open(located, problem, problem_bytes);
    /* The loader passes over a library for another processor, and then says that there is none. */
    if (!library && access(located, R_OK) == 0 && strncmp(problem, located, strlen(located)) == 0 &&
        strstr(problem, ": cannot open shared object file"))
        snprintf(problem, problem_bytes, "it is built for another processor");
    return library;
}

os_function os_library_find(void *library, const char *symbol)
{
    void *address = dlsym(library, symbol);
    os_function function;
    memcpy(&function, &address, sizeof function);
    return function;
}
