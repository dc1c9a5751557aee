/* Somebody else's preloaded library, in the manner of HAMi's. It wraps dlsym, answers for the
 * driver with a function of its own, and goes straight to the C library for the rest. */
#include "cuda/types.h"
#include "gpuferry/status.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

GFY_VISIBLE CUresult cuMemcpyHtoD_v2(CUdeviceptr dst, const void *src, size_t bytes);

union symbol {
    void *address;
    void *(*lookup)(void *, const char *);
    CUresult (*upload)(CUdeviceptr, const void *, size_t);
};

static void *system_dlsym(void *handle, const char *name)
{
    union symbol system = {dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5")};
    if (!system.address)
        system.address = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.17");
    /* Volatile, so that this is no tail call and RTLD_NEXT counts from here. */
    void *volatile address = system.lookup(handle, name);
    return address;
}

static CUresult upload(CUdeviceptr dst, const void *src, size_t bytes)
{
    printf("gatekeeper saw %zu bytes\n", bytes);
    fflush(stdout);
    void *driver = dlopen(getenv("GATEKEEPER_DRIVER"), RTLD_NOW);
    return (union symbol){system_dlsym(driver, "cuMemcpyHtoD_v2")}.upload(dst, src, bytes);
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr dst, const void *src, size_t bytes)
{
    return upload(dst, src, bytes);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the system's are reserved */
GFY_VISIBLE void *dlsym(void *handle, const char *name)
{
    if (handle != RTLD_NEXT && strcmp(name, "cuMemcpyHtoD_v2") == 0)
        return (union symbol){.upload = upload}.address;
    return system_dlsym(handle, name);
}
