/* Handles. They are no addresses, so a stale one is caught. Like the driver's, they are reused. */
#ifndef EMULATOR_HANDLE_H
#define EMULATOR_HANDLE_H

#include "emulator/gpu/context.h"

struct handle_type {
    void (*destroy)(void *object);
    uint64_t *alive; /* one of `counts`, or NULL */
};

/* The object goes when its context does, if it has one. On failure, destroys the object and
 * returns NULL. It does the same for a NULL object, so an allocation needs no check of its own. */
void *handle_open(const struct handle_type *type, void *object, struct context *context);
/* NULL unless the handle is open and of that type. */
void *handle_peek(const struct handle_type *type, const void *handle);
/* Checks the handle, and enters its context. After that, handle_peek succeeds. */
CUresult handle_enter(const struct handle_type *type, const void *handle);
void handle_close(const void *handle);
void handle_close_all(const struct context *context);

#endif
