/* Contexts: their life, their lock and their faults. */
#ifndef EMULATOR_CONTEXT_H
#define EMULATOR_CONTEXT_H

#include "emulator/gpu/call.h"
#include "emulator/gpu/machine.h"

#define MAX_PEER_CONTEXTS 64

/* The entries of unfinished work in a stream, or in a copy channel. */
struct queue {
    uint64_t entries;
    bool awaited; /* a caller is waiting for room */
};

/* Each has its own channels. A copy between two GPUs goes out. */
enum direction {
    DIRECTION_NONE,
    DIRECTION_IN,
    DIRECTION_OUT
};

struct channel {
    struct queue queue;
    struct work *last_copy; /* a reference */
};

/* Never freed, since any thread may still have it current. */
struct context {
    struct context *next;
    int gpu;
    bool primary;
    uint64_t retains;
    /* A green context has only these, `alive` and `id`. Its parent does its work. */
    struct context *parent;
    CUstream default_stream;

    /* The rest starts afresh when a primary context comes back to life. */
    bool alive;
    uint64_t id;
    bool spins; /* synchronising with it keeps the caller's core busy */
    bool locked;
    CUresult failing; /* work is being dropped */
    CUresult fault;   /* the same, once no copy or kernel runs any more: calls return this */
    unsigned running; /* copies and kernels */
    struct stream *streams, *legacy;
    uint64_t streams_made;
    struct channel channels_in[MAX_CHANNELS], channels_out[MAX_CHANNELS];
    size_t staged_bytes; /* of pageable uploads that have yet to run */
    const struct context *peers[MAX_PEER_CONTEXTS];
};

/* All may return NULL, or a context that has been destroyed. The first two give a live green
 * context's parent in its place. */
struct context *context_current(void);
struct context *context_of(CUcontext handle);
struct context *context_find(CUcontext handle);
/* NULL unless the current context is a green one. */
struct context *context_current_green(void);
/* NULL if memory runs out. */
struct context *context_make_green(struct context *parent);

/* Waits for the context's lock, and says whether the context, which may be NULL, can be used. */
CUresult context_enter(struct context *context);
/* Its fault, if it has one. */
CUresult context_health(struct context *context);
/* Waits for all of its work while holding its lock, as a free does. */
CUresult context_drain(struct context *context);

/* Drops its work, now and from now on. */
void context_fail(struct context *context, CUresult fault);
/* Call it when `running` has fallen. */
void context_settle(struct context *context);

/* Whether it has enabled access to the other's memory. */
bool context_has_peer(const struct context *context, const struct context *peer);

#endif
