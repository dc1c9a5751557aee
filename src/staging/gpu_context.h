/* Everything that staging keeps for one CUDA context. */
#ifndef STAGING_GPU_CONTEXT_H
#define STAGING_GPU_CONTEXT_H

#include "gpuferry/route.h"
#include "memory/pinned.h"
#include "staging/helper_stream.h"
#include "staging/lane.h"

/* A context begins with 8 private lanes and the shared one, and adds private ones as it needs them.
 */
#define CONTEXT_SHARED_LANE 8
#define CONTEXT_FIRST_LANES (CONTEXT_SHARED_LANE + 1)
#define CONTEXT_MAX_LANES 48
#define CONTEXT_SPARE_JOBS 64
#define CONTEXT_ROUTES (GFY_ROUTE_PEER_STAGED + 1)

/* The option staging_bytes, which all of a GPU's contexts share. */
struct staging_cap {
    size_t bytes;
    _Atomic size_t used;
};

struct gpu_context {
    _Atomic(struct gpu_context *) next;
    const struct cuda_driver *cuda;
    CUcontext handle;
    unsigned long long context_id;
    int gpu;

    /* What this GPU and its driver can do. */
    bool has_waits;
    bool is_wddm;
    bool batches; /* the driver may hold queued work back until it is asked about it */
    bool reaches_pageable;
    size_t max_pitch;
    unsigned multiprocessors;
    CUmodule module;
    _Atomic bool module_in_graph; /* the graph may outlive the engine, so no module is unloaded */
    CUfunction move_box, move_slots, pump; /* NULL if our kernels are not loaded */
    bool has_pump;                         /* it may be used: no display watchdog would end it */
    /* The kernels that convert, which are loaded on demand. `tensors_loading` guards the other
     * fields until `tensors_tried` is set, and is held while the driver waits for the GPU. */
    os_mutex tensors_loading;
    _Atomic bool tensors_tried;
    CUmodule tensor_module; /* NULL if the driver would not take it */
    CUfunction move_tiles, convert_pixels;

    struct pool *pools[2]; /* its NUMA node's, indexed by a job's `blocking` */

    struct staging_cap *cap;
    _Atomic size_t pinned_bytes; /* its part of the cap's `used` */
    struct pinned_block counters;
    struct pinned_block rings;
    CUdeviceptr
        pump_states; /* always allocated, since peer/ tests who has this context mapped with it */
    size_t max_fragment_bytes;

    /* Guards who has which lane and overflow stream. Workers never take it, and the only CUDA call
     * made under it is cuEventQuery, which never waits. */
    os_mutex lock;
    os_condition lane_released;
    struct lane *last_taken_over;
    struct lane lanes[CONTEXT_MAX_LANES];
    _Atomic size_t lane_count;
    os_mutex growing; /* held to add a lane */
    struct {
        CUstream stream; /* NULL for CALLERS_QUEUE, and where there are none */
        const struct lane *user;
    } overflow[QUEUES];
    _Atomic unsigned entries[QUEUES];

    os_mutex capturing; /* held by a call from choosing a graph's lane until it ends */
    _Atomic(struct graph_lane *) graph_lanes; /* the list only grows */
    os_thread *graph_sentry;      /* looks for launches that no host function has announced */
    _Atomic uint32_t sentry_news; /* changes when a lane gets a graph, or the sentry is to end */
    _Atomic bool sentry_ends;
    struct graph_lane *next_graph_lane; /* not yet equipped */

    struct stream_states streams;
    struct helper_streams helpers;

    /* Finished linear jobs, so that a steady flow of copies allocates nothing. */
    _Atomic(struct job *) spare_jobs[CONTEXT_SPARE_JOBS];

    _Atomic uint64_t route_bytes[CONTEXT_ROUTES];
    _Atomic bool fault_reported;
    _Atomic bool lost_transfers; /* the context went away with some queued */
    bool closed;                 /* its streams have no rings any more */
    gfy_gpu_info info;
    char name[128];
    char reason[512];
};

struct gpu_context_options {
    CUcontext handle; /* the current one, or the primary context that it stands for */
    struct pool *pools[2];
    int numa_node;
    struct staging_cap *cap;
    size_t staging_bytes; /* of the cap, for its first rings */
    bool no_kernels;
    bool tensor_kernels; /* load them now */
};

/* Prepares the current context. */
gfy_status gpu_context_create(const struct cuda_driver *cuda,
                              const struct gpu_context_options *plan, struct gpu_context **created);
/* Destroy the pools first, since their workers may still be looking at the lanes. */
void gpu_context_destroy(struct gpu_context *context);

/* Loads the tensor kernels into the current context, unless they are there already, and launches
 * each once, so that no later launch waits. This may wait for the context's work. Sets `loaded`,
 * which is false with the option no_kernels, or if the driver will not take them. Thread-safe. */
gfy_status tensor_kernels_load(struct gpu_context *context, bool *loaded);

/* Pinned memory that counts toward the cap. Pinning is as by pinned_complete, so it never waits for
 * the GPU. A zeroed block or ring may be freed. */
size_t gpu_context_unpinned_bytes(const struct gpu_context *context);
gfy_status gpu_context_pin(struct gpu_context *context, size_t bytes, struct pinned_block *block);
void gpu_context_unpin(struct gpu_context *context, struct pinned_block *block);
gfy_status gpu_context_pin_ring(struct gpu_context *context, struct lane *lane, size_t bytes);
void gpu_context_free_ring(struct gpu_context *context, struct lane *lane);

/* Sends what is queued in a stream on its way. Call it where something other than a wait for that
 * stream depends on the work: a lane, a capture's slot, or workers that poll. */
void gpu_context_flush(const struct gpu_context *context, CUstream stream);

/* False once the context was reset or destroyed. Its handles must not be used then. */
bool gpu_context_is_alive(const struct gpu_context *context);
/* Whether a live context has failed. It cannot be asked itself, and may have no stream of ours. */
bool gpu_context_has_faulted(const struct gpu_context *context);
/* If the context is no longer alive, frees its rings. gpu_context_destroy frees the rest. */
void gpu_context_close_if_gone(struct gpu_context *context);
/* Frees all rings but those of graphs. No job may be queued, now or later. */
void gpu_context_close_to_streams(struct gpu_context *context);

/* Waits as stream_states_finish does. If the context has failed or gone, takes the buffers back
 * from the workers instead. Needs no current context. */
gfy_status gpu_context_finish(struct gpu_context *context, uintptr_t low, uintptr_t high);
/* Takes the buffers of all queued transfers back, for a context that has failed. */
void gpu_context_abandon(struct gpu_context *context);
/* The same for one stream's runs from a number on, in a context that is still alive. */
void gpu_context_cancel(struct gpu_context *context, const struct stream_state *state,
                        uint32_t first_number);
/* The first failure that no call has reported, after gpu_context_finish. */
gfy_status gpu_context_report(struct gpu_context *context);

/* Lends the calling thread to a stream's runs. Returns once those queued so far have no step left,
 * or the stream has failed or is empty. It uses next to no CPU while they are stalled. */
void gpu_context_help(struct gpu_context *context, struct stream_state *state, CUstream stream);

/* The name of the route of a job that the workers stage. */
static inline gfy_route gpu_context_staged_route(const struct gpu_context *context, bool by_kernel)
{
    if (by_kernel)
        return GFY_ROUTE_PUMP;
    return context->has_waits ? GFY_ROUTE_CHAIN : GFY_ROUTE_CALLBACK;
}

#endif
