/* An engine's stations, one for each context that it has met, and what they share. */
#ifndef ENGINE_GPU_CONTEXTS_H
#define ENGINE_GPU_CONTEXTS_H

#include "staging/gpu_context.h"

struct stations_gpu {
    CUcontext primary;
    unsigned retains; /* of the primary context; a reset calls for another */
    int numa_node;
    struct pool *pool; /* shared by the GPUs of a node */
};

struct stations {
    const struct cuda_driver *cuda;
    size_t staging_bytes, workers;
    bool no_kernels;

    /* The list only grows, so it can be walked without the lock. */
    _Atomic(struct station *) first;
    struct station *home; /* the one that gfy_open prepared */

    os_mutex preparing; /* held to add a station, and for `gpus` */
    struct stations_gpu *gpus;
};

gfy_status stations_init(struct stations *stations, const struct cuda_driver *cuda,
                         const gfy_options *options);
/* Call stations_finish_all first. Zeroed stations are fine. */
void stations_destroy(struct stations *stations);

/* The station of a live context, or NULL if it has none yet. */
gfy_status stations_find(struct stations *stations, CUcontext context, struct station **found);
/* The station of the current context, which is prepared if it has none. */
gfy_status stations_obtain(struct stations *stations, CUcontext current, struct station **obtained);
/* The context to use on a GPU when the caller has none there: home, or else the primary one. */
gfy_status stations_context_on(struct stations *stations, int gpu, CUcontext *context);

/* Waits for the transfers, in any context, that may use a range of host memory. After a fault too,
 * no worker uses it any more. Gives the first failure that gfy_wait has not reported. */
gfy_status stations_finish(struct stations *stations, const void *address, size_t bytes);
gfy_status stations_finish_all(struct stations *stations);
/* The first late failure that no call has reported. */
gfy_status stations_report(struct stations *stations);

#endif
