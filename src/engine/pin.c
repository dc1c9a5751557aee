/* The public pin calls. An unpin waits for the transfers that use the range. */
#include "gpuferry/pin.h"

#include "engine/context_guard.h"
#include "memory/pins.h"

#include <stdlib.h>

#define PIN_FLAGS ((unsigned)GFY_PIN_READ_ONLY | GFY_PIN_IO_MEMORY)

struct gfy_pinned {
    struct engine_member member; /* first, so that a member is its pin */
    gfy_engine *engine;
    void *address;
    size_t bytes;
};

static gfy_status finish_users(void *engine, const void *address, size_t bytes)
{
    return engine_await_users(engine, address, bytes, true);
}

static struct pins_owner owner_of(gfy_engine *engine)
{
    return (struct pins_owner){&engine->cuda, finish_users, engine};
}

static gfy_status close_member(struct engine_member *member)
{
    gfy_pinned *pinned = (gfy_pinned *)member;
    gfy_engine *engine = pinned->engine;
    struct error first = {0};
    engine_detach(engine, member);
    error_keep(&first, engine_await_users(engine, pinned->address, pinned->bytes, false));
    error_keep(&first, pins_remove(owner_of(engine), pinned->address, pinned->bytes));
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
    gfy_status status = pins_add(owner_of(engine), address, bytes, flags);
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
        status = pins_locate(guard.cuda, pinned->address, pinned->bytes, &found);
    context_guard_leave(&guard);
    *device_address = cuda_pointer(found);
    return status;
}
