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
/* For the command. The library is handed the application's. */
extern const char os_vulkan_loader[];
/* libpng, for os_library_open_own, and a sentence on how to install it. */
extern const char os_png_library[], os_png_remedy[];

/* Whether Windows drives the GPUs, as it does under WSL 2 too. */
bool os_process_is_under_windows(void);
uint64_t os_process_id(void);
/* Has exit call `run` while other threads still go on and libraries are being torn down. Does
 * nothing on a system that ends those threads first. */
void os_process_before_exit(void (*run)(void));
/* NULL if the variable is unset or empty, or if the program is set-uid. */
const char *os_process_variable(const char *name);
/* The folder of the library or program that this code is linked into. */
bool os_process_own_folder(char folder[OS_PATH_BYTES]);

/* Loads a library for the life of the process. On failure returns NULL and the system's words. */
void *os_library_open(const char *name, char *problem, size_t problem_bytes);
/* The same for one of ours, named relative to the folder that holds libraries. */
void *os_library_open_own(const char *name, char *problem, size_t problem_bytes);
os_function os_library_find(void *library, const char *symbol);

#endif
