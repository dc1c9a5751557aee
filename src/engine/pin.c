/* Counted pins on the caller's memory. A pin registers the parts of its range that are not yet
 * registered, and an unpin waits for the transfers that use the range. */
#include "gpuferry/pin.h"

#include "base/log.h"
#include "engine/context_guard.h"
#include "memory/address.h"
#include "memory/pin_map.h"
#include "os/pages.h"

#include <stdlib.h>

#define PIN_FLAGS ((unsigned)GFY_PIN_READ_ONLY | GFY_PIN_IO_MEMORY)

struct gfy_pinned {
    struct engine_member member; /* first, so that a member is its pin */
    gfy_engine *engine;
    void *address;
    size_t bytes;
};

/* Serialises changes to the pin map. Held across driver calls; taken before every other lock. */
static os_mutex changing;

static gfy_status check_mappings(const struct os_survey *survey, unsigned flags)
{
    if (survey->hole)
        return error_set(GFY_ERROR_ARGUMENT,
                         "cannot pin: %p is not mapped as readable host memory. Is the size right?",
                         cuda_pointer(survey->stopped_at));
    if (survey->disk_file)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "cannot pin: %p is in a mapping of the disk file %s, and the GPU's driver "
                         "can hang on those. gfy_copy from the mapping, or gfy_read from the file, "
                         "runs at full speed without a pin",
                         cuda_pointer(survey->stopped_at), survey->file_name);
    if (survey->read_only && !(flags & GFY_PIN_READ_ONLY))
        return error_set(GFY_ERROR_ARGUMENT,
                         "cannot pin for writing: the range has read-only pages. Pass "
                         "GFY_PIN_READ_ONLY");
    return GFY_OK;
}

/* Writable pages are registered as writable even for a read-only pin, so any later pin can share
 * them. */
static gfy_status plan(struct pin_request *request, void *address, size_t bytes, unsigned flags)
{
    request->writable = !(flags & GFY_PIN_READ_ONLY);
    TRY(registration_check_access(request, request->start));
    struct os_survey survey;
    if (!os_mappings_survey(address, bytes, &survey))
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "cannot pin: the process's mappings cannot be read, so a disk file's "
                         "cannot be ruled out. Is /proc mounted, and a descriptor free?");
    TRY(check_mappings(&survey, flags));
    request->device_memory = survey.device;
    request->driver_flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP |
                            (survey.read_only ? CU_MEMHOSTREGISTER_READ_ONLY : 0U) |
                            (flags & GFY_PIN_IO_MEMORY ? CU_MEMHOSTREGISTER_IOMEMORY : 0U);
    return GFY_OK;
}

/* Registers the gaps between our registrations, forgetting those that a device reset has ended. */
static gfy_status cover(struct pin_request *request)
{
    uintptr_t gap = request->start;
    struct pin_range_state state;
    for (uintptr_t at = gap; at < request->end && pin_map_find(at, &state);) {
        struct registration *found = state.registration;
        at = found ? found->end : state.end;
        if (!found)
            continue;
        if (!registration_is_alive(request->cuda, found)) {
            registration_end(request->cuda, found);
            continue;
        }
        TRY(registration_check_access(request, found->start));
        TRY(registration_cover(request, gap, found->start));
        gap = at;
    }
    return registration_cover(request, gap, request->end);
}

static void release(gfy_engine *engine, uintptr_t start, uintptr_t end, struct error *failure)
{
    for (struct registration *unused = pin_map_release(start, end), *next; unused; unused = next) {
        next = unused->next_unused;
        /* New transfers already treat the range as pageable. */
        error_keep(failure, engine_await_users(engine, cuda_pointer(unused->start),
                                               unused->end - unused->start, true));
        error_keep(failure, registration_end(&engine->cuda, unused));
    }
}

static void log_lapsed_bytes(const struct pin_request *request)
{
    struct pin_range_state state;
    for (uintptr_t at = request->start; at < request->end && pin_map_find(at, &state);
         at = state.end)
        if (state.lapsed)
            LOG(LOG_WARN,
                "the pin at %p falls back to staging for %zu bytes, which were unpinned while an "
                "overlapping pin kept their registration",
                cuda_pointer(request->start), (size_t)(state.end - at));
}

/* Counts a pin, and registers its range in the current context. A failure changes nothing. */
static gfy_status hold(gfy_engine *engine, void *address, size_t bytes, unsigned flags)
{
    uintptr_t start = (uintptr_t)address;
    struct pin_request request = {.cuda = &engine->cuda, .start = start, .end = start + bytes};
    TRY(plan(&request, address, bytes, flags));

    struct error failure = {0};
    os_mutex_lock(&changing);
    if (pin_map_hold(request.start, request.end)) {
        error_keep(&failure, cover(&request));
        if (failure.status != GFY_OK)
            release(engine, request.start, request.end, &failure);
        else if (log_enabled(LOG_WARN))
            log_lapsed_bytes(&request);
    } else {
        error_keep(&failure, error_no_memory("a pin"));
    }
    os_mutex_unlock(&changing);
    return error_raise(&failure);
}

static gfy_status explain_unpinned(const char *address)
{
    struct pin_range_state state;
    if (pin_map_find((uintptr_t)address, &state) && state.lapsed)
        return error_set(GFY_ERROR_BUSY,
                         "%p was unpinned while an overlapping pin kept its registration, so the "
                         "GPU may see pages that have since been replaced. Release all the "
                         "overlapping pins, then pin it again",
                         (const void *)address);
    return error_set(GFY_ERROR_UNSUPPORTED,
                     "%p is not registered for this context: a device reset or the registration's "
                     "other owner has ended it, or made it for another context alone. Pin it again",
                     (const void *)address);
}

/* The device address of a pinned range in the current context. Fails unless it is contiguous. */
static gfy_status locate(const struct cuda_driver *cuda, const char *address, size_t bytes,
                         CUdeviceptr *device_address)
{
    CUdeviceptr first = 0;
    struct address_region region;
    for (size_t done = 0; done < bytes; done = region.end - (uintptr_t)address) {
        TRY(address_find(cuda, address + done, &region));
        if (region.kind != ADDRESS_PINNED)
            return explain_unpinned(address + done);
        if (done == 0)
            first = address_on_device(&region, address);
        if (address_on_device(&region, address + done) != first + done)
            return error_set(GFY_ERROR_UNSUPPORTED,
                             "the GPU sees this pin in several pieces, the second from byte %zu. "
                             "Pin the whole range before any part of it",
                             done);
    }
    *device_address = first;
    return GFY_OK;
}

static gfy_status close_member(struct engine_member *member)
{
    gfy_pinned *pinned = (gfy_pinned *)member;
    gfy_engine *engine = pinned->engine;
    uintptr_t start = (uintptr_t)pinned->address;
    struct error first = {0};
    engine_detach(engine, member);
    error_keep(&first, engine_await_users(engine, pinned->address, pinned->bytes, false));
    os_mutex_lock(&changing);
    release(engine, start, start + pinned->bytes, &first);
    os_mutex_unlock(&changing);
    free(pinned);
    return error_raise(&first);
}

static gfy_status check_range(const void *address, size_t bytes)
{
    if (!address)
        return error_set(GFY_ERROR_ARGUMENT, "address is NULL");
    if (bytes >= UINTPTR_MAX - (uintptr_t)address || bytes > PTRDIFF_MAX)
        return error_set(GFY_ERROR_ARGUMENT,
                         "%zu bytes from %p wrap around the address space. Is the size negative?",
                         bytes, address);
    return GFY_OK;
}

/* Registers in the engine's context, not the caller's, since a registration ends with its
 * context. */
static gfy_status pin(struct context_guard *guard, void *address, size_t bytes, unsigned flags,
                      gfy_pinned **made)
{
    gfy_engine *engine = guard->engine;
    if (flags & ~PIN_FLAGS)
        return error_set(GFY_ERROR_ARGUMENT, "flags is %#x, of which %#x has no meaning here",
                         flags, flags & ~PIN_FLAGS);
    if (!bytes)
        return GFY_OK;
    TRY(check_range(address, bytes));
    CUcontext handle;
    TRY(gpu_contexts_context_on(&engine->contexts, engine->contexts.home->gpu, &handle));
    TRY(context_guard_switch(guard, handle));
    gfy_pinned *pinned = malloc(sizeof *pinned);
    if (!pinned)
        return error_no_memory("a pin");
    gfy_status status = hold(engine, address, bytes, flags);
    if (status != GFY_OK) {
        free(pinned);
        return status;
    }
    *pinned = (gfy_pinned){{.close = close_member}, engine, address, bytes};
    engine_attach(engine, &pinned->member);
    *made = pinned;
    return GFY_OK;
}

gfy_status gfy_pin(gfy_engine *engine, void *address, size_t bytes, unsigned flags,
                   gfy_pinned **pinned)
{
    if (!pinned)
        return error_set(GFY_ERROR_ARGUMENT, "pinned is NULL");
    *pinned = NULL;
    struct context_guard guard;
    gfy_status status = context_guard_enter(&guard, engine);
    if (status == GFY_OK)
        status = pin(&guard, address, bytes, flags, pinned);
    context_guard_leave(&guard);
    return status;
}

gfy_status gfy_unpin(gfy_pinned *pinned)
{
    if (!pinned)
        return GFY_OK;
    TRY(engine_check(pinned->engine));
    struct context_guard guard;
    /* Whatever the driver says to this, the pin can be released. */
    context_guard_enter(&guard, pinned->engine);
    gfy_status status = close_member(&pinned->member);
    context_guard_leave(&guard);
    return status;
}

gfy_status gfy_pinned_address(gfy_pinned *pinned, void **device_address)
{
    if (!device_address)
        return error_set(GFY_ERROR_ARGUMENT, "device_address is NULL");
    *device_address = NULL;
    if (!pinned)
        return GFY_OK;
    struct context_guard guard;
    CUdeviceptr found = 0;
    gfy_status status = context_guard_enter(&guard, pinned->engine);
    if (status == GFY_OK)
        status = context_guard_switch_to_stream(&guard, NULL);
    if (status == GFY_OK)
        status = locate(guard.cuda, pinned->address, pinned->bytes, &found);
    context_guard_leave(&guard);
    *device_address = cuda_pointer(found);
    return status;
}
