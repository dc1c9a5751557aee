/* The driver behind one table, loaded at run time. */
#ifndef CUDA_DRIVER_H
#define CUDA_DRIVER_H

#include "base/error.h"
#include "cuda/types.h"

#include <stdbool.h>

/* Under `gpuferry run`, looking this name up in the driver gives its cuGetProcAddress_v2 without
 * the drop-in's hooks, so that the library's own calls are not taken for the program's. */
#define CUDA_UNHOOKED_FINDER "gpuferry_unhooked_finder"

struct cuda_driver {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator and a parameter list */
#define X(name, parameters) CUresult(*name) parameters;
#include "cuda/entries.inc"
#undef X
    CUresult (*cuGetProcAddress)(const char *, void **, int, uint64_t,
                                 CUdriverProcAddressQueryResult *);
    CUresult (*cuStreamGetCtx_v2)(CUstream, CUcontext *, CUgreenCtx *); /* NULL before CUDA 12.5 */
    void *library;
    int gpus;
    bool emulated;
};

/* Loads and starts the driver that GPUFERRY_DRIVER names, or the system's. There is nothing to
 * undo: a driver stays loaded for the life of the process. */
gfy_status cuda_driver_load(struct cuda_driver *cuda);
/* The same without starting it, which leaves `gpus` at 0. */
gfy_status cuda_driver_find(struct cuda_driver *cuda);

/* Sets this thread's message from the result of the call named, unless that succeeded. */
gfy_status cuda_check(const struct cuda_driver *cuda, CUresult result, const char *call);
/* Whether a result means that the context has failed for good. */
bool cuda_is_fault(CUresult result);
const char *cuda_result_name(const struct cuda_driver *cuda, CUresult result);

/* Calls an entry point and yields a gfy_status. */
#define CUDA_CALL(cuda, name, ...) cuda_check((cuda), (cuda)->name(__VA_ARGS__), #name)

static inline CUdeviceptr cuda_address(const void *pointer)
{
    return (CUdeviceptr)(uintptr_t)pointer;
}

static inline void *cuda_pointer(CUdeviceptr address)
{
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

#endif
