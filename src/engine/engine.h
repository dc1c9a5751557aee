/* The engine, as the library's own code sees it. */
#ifndef ENGINE_ENGINE_H
#define ENGINE_ENGINE_H

#include "engine/alloc.h"
#include "engine/gpu_contexts.h"
#include "gpuferry/engine.h"

/* Something that gfy_close closes if its user has not. */
struct engine_member {
    /* Runs once no transfer is queued, and must call engine_detach. */
    gfy_status (*close)(struct engine_member *member);
    struct engine_member *next, **link;
};

struct gfy_engine {
    struct cuda_driver cuda;
    uint64_t process;
    struct gpu_contexts contexts;
    struct allocations allocations;
    struct peers *peers;

    os_mutex members_lock; /* a leaf */
    struct engine_member *members;

    /* Under the lock of the list of open engines. */
    gfy_engine *next_open;
    unsigned visitors;
};

/* Refuses NULL, and an engine inherited across fork. */
gfy_status engine_check(const gfy_engine *engine);
gfy_status engine_check_gpu(const gfy_engine *engine, const char *name, int gpu);

/* Members are closed newest first. */
void engine_attach(gfy_engine *engine, struct engine_member *member);
void engine_detach(gfy_engine *engine, struct engine_member *member);

/* Calls `visit` for each open engine of the process. Its gfy_close waits meanwhile. */
void engine_visit_all(void (*visit)(gfy_engine *engine, void *state), void *state);

#endif
