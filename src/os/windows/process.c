/* The process and the loader on Windows. */
#include "os/process.h"

#include "os/thread.h"
#include "os/windows/win32.h"

#include <stdio.h>
#include <string.h>

const char os_system_driver[] = "nvcuda.dll";
const char os_emulated_driver[] = "./gpuferry-emulated.dll";
const char os_management_library[] = "nvml.dll";
const char os_aravis_plugin[] = "./gpuferry-aravis.dll";
const char os_vulkan_loader[] = "vulkan-1.dll";
const char os_png_library[] = "./libpng16.dll";
const char os_png_remedy[] =
    "Run vcpkg install libpng, and put libpng16.dll and zlib1.dll beside gpuferry.exe";

/* The most characters in a variable or a path, with the zero. */
#define MAX_CHARACTERS 32768

/* Every value that a variable was seen to have, since a caller may still hold it. */
static struct value {
    struct value *next;
    char *text;
} * values;
static os_mutex values_lock;

bool os_process_is_under_windows(void)
{
    return true;
}

void os_process_before_exit(void (*run)(void))
{
    (void)run;
}

uint64_t os_process_id(void)
{
    return GetCurrentProcessId();
}

/* Takes ownership of `text`, and returns an equal string that is never freed. */
static const char *remember(char *text)
{
    os_mutex_lock(&values_lock);
    struct value *value = values;
    while (value && strcmp(value->text, text) != 0)
        value = value->next;
    if (!value && (value = win32_allocate(sizeof *value))) {
        *value = (struct value){values, text};
        values = value;
    } else {
        win32_free(text);
    }
    os_mutex_unlock(&values_lock);
    return value ? value->text : NULL;
}

/* getenv would read this C library's copy, which misses what the program sets through its own. */
const char *os_process_variable(const char *name)
{
    wchar_t *wide_name = win32_widen(name);
    wchar_t *wide = wide_name ? win32_allocate(MAX_CHARACTERS * sizeof *wide) : NULL;
    DWORD length = wide ? GetEnvironmentVariableW(wide_name, wide, MAX_CHARACTERS) : 0;
    char *text = length && length < MAX_CHARACTERS ? win32_narrow(wide) : NULL;
    win32_free(wide);
    win32_free(wide_name);
    return text ? remember(text) : NULL;
}

bool os_process_own_folder(char folder[OS_PATH_BYTES])
{
    HMODULE own;
    wchar_t path[OS_PATH_BYTES / 3]; /* a character takes up to three bytes */
    if (!GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS |
                                GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                            (const void *)os_system_driver, &own))
        return false;
    DWORD length = GetModuleFileNameW(own, path, ARRAYSIZE(path));
    if (!length || length == ARRAYSIZE(path))
        return false;
    win32_narrow_into(path, folder, OS_PATH_BYTES);
    char *end = strrchr(folder, '\\');
    if (end)
        *end = '\0';
    return end;
}

/* Without a folder, the loader would take any library of that name that is loaded already. */
static void place_in_system_folder(const char *name, char path[OS_PATH_BYTES])
{
    wchar_t folder[MAX_PATH] = {0};
    GetSystemDirectoryW(folder, MAX_PATH);
    win32_narrow_into(folder, path, OS_PATH_BYTES);
    size_t length = strlen(path);
    snprintf(path + length, OS_PATH_BYTES - length, "\\%s", name);
}

static void *load(const char *name, DWORD search, char *problem, size_t problem_bytes)
{
    DWORD mode = 0;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode); /* no dialog for a damaged file */
    wchar_t *path = win32_path(name);
    HMODULE library = path ? LoadLibraryExW(path, NULL, search) : NULL;
    if (!library) {
        char cause[256];
        win32_describe(GetLastError(), cause, sizeof cause);
        snprintf(problem, problem_bytes, "%s: %s", name, cause);
    }
    win32_free(path);
    SetThreadErrorMode(mode, NULL);
    return library;
}

/* A bare name is sought in the system's folder alone: others may be able to write to the current
 * folder, the program's, or those in PATH. */
void *os_library_open(const char *name, char *problem, size_t problem_bytes)
{
    char in_system[OS_PATH_BYTES];
    if (!strpbrk(name, "/\\")) {
        place_in_system_folder(name, in_system);
        name = in_system;
    }
    return load(name, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_SYSTEM32, problem,
                problem_bytes);
}

/* Vendors' installers put the folders of their other libraries into PATH. */
void *os_library_open_foreign(const char *path, char *problem, size_t problem_bytes)
{
    return load(path, LOAD_WITH_ALTERED_SEARCH_PATH, problem, problem_bytes);
}

os_function os_library_find(void *library, const char *symbol)
{
    return (os_function)GetProcAddress(library, symbol);
}
