/* Each look-up is listed while it runs, and registering or unregistering waits for those in its
 * range. */
#include "memory/lookup_guard.h"

#include "os/thread.h"

struct lookup {
    uintptr_t address;
    struct lookup *next;
};

static struct {
    os_mutex lock; /* guards the rest; a leaf, never held across a call to the driver */
    os_condition changed;
    struct lookup *lookups;
    uintptr_t start, end; /* of the range that is changing */
    bool registering;
} guard;

static bool is_changing(uintptr_t address)
{
    return address >= guard.start && address < guard.end;
}

static bool is_range_in_use(void)
{
    const struct lookup *lookup = guard.lookups;
    while (lookup && !is_changing(lookup->address))
        lookup = lookup->next;
    return lookup != NULL;
}

static void begin_change(uintptr_t start, uintptr_t end, bool registering)
{
    os_mutex_lock(&guard.lock);
    guard.start = start;
    guard.end = end;
    guard.registering = registering;
    while (is_range_in_use())
        os_condition_wait(&guard.changed, &guard.lock, OS_FOREVER);
    os_mutex_unlock(&guard.lock);
}

static CUresult end_change(CUresult result)
{
    os_mutex_lock(&guard.lock);
    guard.start = guard.end = 0;
    os_condition_broadcast(&guard.changed);
    os_mutex_unlock(&guard.lock);
    return result;
}

/* False if the address is being unregistered. */
static bool enter(struct lookup *lookup)
{
    os_mutex_lock(&guard.lock);
    while (is_changing(lookup->address) && guard.registering)
        os_condition_wait(&guard.changed, &guard.lock, OS_FOREVER);
    bool admitted = !is_changing(lookup->address);
    if (admitted) {
        lookup->next = guard.lookups;
        guard.lookups = lookup;
    }
    os_mutex_unlock(&guard.lock);
    return admitted;
}

static CUresult leave(const struct lookup *lookup, CUresult result)
{
    os_mutex_lock(&guard.lock);
    struct lookup **link = &guard.lookups;
    while (*link != lookup)
        link = &(*link)->next;
    *link = lookup->next;
    if (is_changing(lookup->address))
        os_condition_broadcast(&guard.changed);
    os_mutex_unlock(&guard.lock);
    return result;
}

CUresult lookup_guard_register(const struct cuda_driver *cuda, uintptr_t start, uintptr_t end,
                               unsigned flags)
{
    begin_change(start, end, true);
    return end_change(cuda->cuMemHostRegister(cuda_pointer(start), end - start, flags));
}

CUresult lookup_guard_unregister(const struct cuda_driver *cuda, uintptr_t start, uintptr_t end)
{
    begin_change(start, end, false);
    return end_change(cuda->cuMemHostUnregister(cuda_pointer(start)));
}

CUresult lookup_guard_get_attributes(const struct cuda_driver *cuda, unsigned count,
                                     CUpointer_attribute *asked, void **answers, uintptr_t address)
{
    struct lookup lookup = {.address = address};
    if (!enter(&lookup))
        return CUDA_SUCCESS;
    return leave(&lookup, cuda->cuPointerGetAttributes(count, asked, answers, address));
}

CUresult lookup_guard_upload(const struct cuda_driver *cuda, CUdeviceptr dst, const void *src,
                             size_t bytes, CUstream stream)
{
    struct lookup lookup = {.address = (uintptr_t)src};
    if (!enter(&lookup))
        return CUDA_ERROR_INVALID_VALUE;
    return leave(&lookup, cuda->cuMemcpyHtoDAsync(dst, src, bytes, stream));
}
