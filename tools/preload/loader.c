/* Answers dlsym for the hooked symbols, and finds what follows the hooks. */
#include "loader.h"

#include "cuda/driver.h"
#include "ferry.h"
#include "hooks.h"

#include <dlfcn.h>
#include <string.h>

os_function loader_function(void *address)
{
    os_function function;
    memcpy(&function, &address, sizeof function);
    return function;
}

void *loader_address(os_function function)
{
    void *address;
    memcpy(&address, &function, sizeof address);
    return address;
}

void *loader_next(const char *symbol)
{
    /* Volatile, since a tail call would search from our caller's library. Another library's
     * dlsym would search from that one, and so skip it. */
    void *volatile address = loader_system_dlsym()(RTLD_NEXT, symbol);
    return address;
}

/* A driver that came in with a plug-in, such as a Python module, is not in the global order. */
static void *find_successor(const char *symbol)
{
    void *address = loader_next(symbol);
    void *driver = address ? NULL : dlopen(os_system_driver, RTLD_LAZY | RTLD_NOLOAD);
    return driver ? loader_next_dlsym()(driver, symbol) : address;
}

void *loader_load_successor(const char *symbol)
{
    struct ferry_visit visit = ferry_enter();
    void *address = find_successor(symbol);
    if (!address) {
        /* The caller was linked to a shim that loads the driver at its first call. */
        struct cuda_driver cuda;
        cuda_driver_find(&cuda);
        address = cuda.library ? loader_next_dlsym()(cuda.library, symbol) : NULL;
    }
    dlerror();
    ferry_leave(visit);
    return address;
}

/* Finding our own export is no proof of a driver, so the search then goes on behind it. */
static void *find_hooked(void *handle, const char *symbol)
{
    struct hook *hook = hooks_find(symbol);
    void *address = loader_next_dlsym()(handle, symbol);
    if (loader_function(address) == hook->exported)
        address = loader_next(symbol);
    return hooks_wrap(hook, address, HOOK_DLSYM);
}

static void *find_unhooked_finder(void *handle, const char *symbol)
{
    (void)symbol;
    return loader_next_dlsym()(handle, "cuGetProcAddress_v2");
}

const char *loader_earlier_dlsym(void)
{
    Dl_info first;
    Dl_info own;
    bool known = dladdr(loader_system_dlsym()(RTLD_DEFAULT, "dlsym"), &first) &&
                 dladdr(os_system_driver, &own);
    return known && first.dli_fbase != own.dli_fbase ? first.dli_fname : NULL;
}

loader_lookup *loader_choose(void *handle, const char *symbol)
{
    if (strcmp(symbol, CUDA_UNHOOKED_FINDER) == 0)
        return find_unhooked_finder;
    if (ferry_inside || !hooks_find(symbol))
        return loader_next_dlsym();
    /* The default search depends on who asks, and ends at our export or before it. Another
     * library's dlsym may give a function of its own instead. */
    if (handle == RTLD_DEFAULT && loader_next_dlsym() == loader_system_dlsym() &&
        find_successor(symbol))
        return loader_next_dlsym();
    return find_hooked;
}
