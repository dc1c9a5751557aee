/* The table of handles. */
#include "emulator/gpu/handle.h"

#include <stdlib.h>

/* Low enough that nothing is mapped there, and above the special stream handles. */
#define FIRST_HANDLE 0x1000
#define HANDLE_STEP 16

static struct slot {
    const struct handle_type *type; /* NULL when free */
    void *object;
    struct context *context;
    size_t next_free;
} * slots;
static size_t slot_count;
static size_t first_free; /* slot_count if there is none */

static bool grow(void)
{
    size_t count = size_max(2 * slot_count, 64);
    struct slot *grown = realloc(slots, count * sizeof *grown);
    if (!grown)
        return false;
    for (slots = grown; slot_count < count; slot_count++)
        slots[slot_count] = (struct slot){.next_free = slot_count + 1};
    return true;
}

void *handle_open(const struct handle_type *type, void *object, struct context *context)
{
    if (!object)
        return NULL;
    if (first_free == slot_count && !grow()) {
        type->destroy(object);
        return NULL;
    }
    size_t index = first_free;
    first_free = slots[index].next_free;
    slots[index] = (struct slot){type, object, context, 0};
    if (type->alive)
        ++*type->alive;
    return pointer_to(FIRST_HANDLE + index * HANDLE_STEP);
}

static size_t index_of(const void *handle)
{
    uintptr_t offset = (uintptr_t)handle - FIRST_HANDLE;
    return offset % HANDLE_STEP ? SIZE_MAX : offset / HANDLE_STEP;
}

void *handle_peek(const struct handle_type *type, const void *handle)
{
    size_t index = index_of(handle);
    return index < slot_count && slots[index].type == type ? slots[index].object : NULL;
}

CUresult handle_enter(const struct handle_type *type, const void *handle)
{
    REQUIRE(handle_peek(type, handle), CUDA_ERROR_INVALID_HANDLE);
    struct context *context = slots[index_of(handle)].context;
    if (context)
        PASS(context_enter(context));
    return handle_peek(type, handle) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

static void close_slot(size_t index)
{
    if (!slots[index].type)
        return;
    struct slot slot = slots[index];
    slots[index] = (struct slot){.next_free = first_free};
    first_free = index;
    if (slot.type->alive)
        --*slot.type->alive;
    slot.type->destroy(slot.object);
}

void handle_close(const void *handle)
{
    close_slot(index_of(handle));
}

void handle_close_all(const struct context *context)
{
    for (size_t i = 0; i < slot_count; i++)
        if (slots[i].context == context)
            close_slot(i);
}
