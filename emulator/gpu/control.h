/* What only the emulated GPU offers, for tests. Its machine is chosen by GPUFERRY_EMULATED, which
 * is read once, in the first cuInit: docs/emulator.md lists the keys. */
#ifndef EMULATOR_CONTROL_H
#define EMULATOR_CONTROL_H

#include "cuda/types.h"
#include "os/process.h"

#include <stdbool.h>

/* Which call is to fail. It then does nothing. Calls that only give something back (free, destroy,
 * unload, unregister, release, pop, restore the capture mode) or name an error count only when
 * `only` names them, since their caller has no remedy. */
struct emulator_failure {
    uint64_t nth;     /* 1 is the next call, from any thread. 0 is none */
    const char *only; /* counts this entry point alone, as entries.inc names it. NULL counts all */
    CUresult result;  /* 0 means CUDA_ERROR_OUT_OF_MEMORY */
    bool lasting;     /* every counted call after it fails too */
};

/* Of the whole process. */
struct emulator_counts {
    /* Alive now. Nothing has leaked if these are as they were. */
    uint64_t pinned_bytes; /* registered, or from cuMemHostAlloc */
    uint64_t registrations;
    uint64_t device_bytes; /* of every allocator, arrays and managed memory too */
    uint64_t events;
    uint64_t streams; /* from cuStreamCreate */
    uint64_t modules;
    uint64_t contexts; /* from cuCtxCreate */
    uint64_t primary_retains;
    uint64_t busy_streams; /* with unfinished work, default and destroyed streams too */

    /* So far. */
    uint64_t max_pinned_bytes;
    uint64_t calls;
    uint64_t queue_entries;    /* a batch of stream operations takes one, and events take none */
    uint64_t full_queue_waits; /* calls that blocked on a full stream or copy channel */
    /* Copies given to the driver with a pageable end or two host ends, except asynchronous uploads
     * of one span of up to 64 KiB, which it never waits for. */
    uint64_t blocking_copies;
    uint64_t spoiled_lookups; /* of an address while it was being registered or unregistered */
    uint64_t launches;
    uint64_t peer_bytes; /* reached directly in another GPU's memory, by copies and kernels */
};

struct emulator_control {
    /* Replaces the failure that was planned, and forgets the one that happened. */
    void (*fail)(struct emulator_failure failure);
    /* The name of the call that was made to fail, or NULL if none has been. */
    const char *(*failed_call)(void);
    void (*count)(struct emulator_counts *counts);
    /* How often an entry point has been called. */
    uint64_t (*calls_of)(const char *name);
    /* Faults a context at once, as a kernel's stray access would. NULL is the current one. */
    void (*fault)(CUcontext context);
    /* The same, with another result than CUDA_ERROR_ILLEGAL_ADDRESS. */
    void (*fault_with)(CUcontext context, CUresult result);
    /* From now on cuGetProcAddress does not find this name, which must last. NULL undoes that. */
    void (*withhold)(const char *name);
};

/* NULL if `library` is a real driver. */
static inline const struct emulator_control *emulator_control_find(void *library)
{
    os_function get = os_library_find(library, "emulator_control");
    return get ? ((const struct emulator_control *(*)(void))get)() : NULL;
}

#endif
