/* This process: its identity, its environment and its shared libraries. */
#ifndef OS_PROCESS_H
#define OS_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OS_PATH_BYTES 4096

typedef void (*os_function)(void);

/* The system's CUDA driver, and the emulated GPU relative to the folder that holds libraries. */
extern const char os_system_driver[];
extern const char os_emulated_driver[];
/* NVML, which comes with the system's driver. */
extern const char os_management_library[];
extern const char os_aravis_plugin[];
/* Only the command loads this. The library uses the application's Vulkan loader. */
extern const char os_vulkan_loader[];
/* libpng, for os_library_open_own, and a sentence on how to install it. */
extern const char os_png_library[], os_png_remedy[];

/* Whether Windows drives the GPUs, as it does under WSL 2 too. */
bool os_process_is_under_windows(void);
uint64_t os_process_id(void);
/* Registers `run` with atexit, where other threads still run during the exit. Does nothing on
 * Windows, which ends those threads first. */
void os_process_before_exit(void (*run)(void));
/* NULL if the variable is unset or empty, or if the program is set-uid. */
const char *os_process_variable(const char *name);
/* The folder of the library or program that this code is linked into. */
bool os_process_own_folder(char folder[OS_PATH_BYTES]);

/* Loads a library for the life of the process. On failure returns NULL, with the loader's message
 * in `problem`. */
void *os_library_open(const char *name, char *problem, size_t problem_bytes);
/* os_library_open for a library installed with gpuferry, named relative to the library folder. If
 * it is not there, the system's loader searches for its file name. */
void *os_library_open_own(const char *name, char *problem, size_t problem_bytes);
/* os_library_open for a vendor's library at a path, which may need others from the vendor's
 * folders.
 */
void *os_library_open_foreign(const char *path, char *problem, size_t problem_bytes);
os_function os_library_find(void *library, const char *symbol);

#endif
