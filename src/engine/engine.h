/* The engine, as the library's own code sees it. */
#ifndef ENGINE_ENGINE_H
#define ENGINE_ENGINE_H

#include "engine/gpu_contexts.h"
#include "engine/peer_policy.h"
#include "gpuferry/engine.h"
#include "memory/intervals.h"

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
    os_mutex allocations_lock;    /* a leaf */
    struct intervals allocations; /* from gfy_alloc */

    enum peer_policy peer_policy;
    bool *peers_listed;            /* indexed by peer_pair_index */
    _Atomic(struct peers *) peers; /* a member, which peer/ adds when it is first needed */

    os_thread *watchdog; /* only while the log is on */
    _Atomic uint32_t closing;

    os_mutex members_lock; /* a leaf */
    struct engine_member *members;

    /* Under the lock of the list of open engines. */
    gfy_engine *next_open;
    unsigned visitors;
};

/* Refuses NULL, and an engine inherited across fork. */
gfy_status engine_check(const gfy_engine *engine);
gfy_status engine_check_gpu(const gfy_engine *engine, const char *name, int gpu);

/* Frees what the caller has not. The engine has no transfer queued. */
void allocations_destroy(gfy_engine *engine);

/* Members are closed newest first. */
void engine_attach(gfy_engine *engine, struct engine_member *member);
void engine_detach(gfy_engine *engine, struct engine_member *member);

/* Waits for the transfers, of every engine in the process, that may use a range of memory. Call it
 * before freeing or unregistering the range. Gives `engine`'s first unreported fault.
 * With `await_calls` it first lets other threads' calls return, since one may have found the range
 * pinned and not have queued its copy yet. */
gfy_status engine_await_users(gfy_engine *engine, const void *address, size_t bytes,
                              bool await_calls);

void watchdog_start(gfy_engine *engine);
void watchdog_stop(gfy_engine *engine);
/* One look at every lane, as the watchdog's thread takes twice a second. */
void watchdog_look(gfy_engine *engine, uint64_t now_ns);

#endif
