/* The contexts that an engine has met, and what they share. */
#ifndef ENGINE_GPU_CONTEXTS_H
#define ENGINE_GPU_CONTEXTS_H

#include "engine/workers.h"
#include "staging/gpu_context.h"

struct gpu_resources {
    CUcontext primary;
    struct staging_cap cap;
    unsigned retains; /* of the primary context; a reset calls for another */
};

struct gpu_contexts {
    const struct cuda_driver *cuda;
    bool no_kernels, tensor_kernels;

    /* The list only grows, so it can be walked without the lock. */
    _Atomic(struct gpu_context *) first;
    struct gpu_context *home; /* the one that gfy_open prepared */

    os_mutex preparing; /* held to add a context, and for `gpus` */
    struct gpu_resources *gpus;
    struct workers workers;
};

gfy_status gpu_contexts_init(struct gpu_contexts *contexts, const struct cuda_driver *cuda,
                             const gfy_options *options);
/* Call gpu_contexts_finish_all first. Zeroed is fine. */
void gpu_contexts_destroy(struct gpu_contexts *contexts);
/* Whether a graph still needs the workers. If so, gives back all pinned memory but the graphs'. */
bool gpu_contexts_keep_for_graphs(struct gpu_contexts *contexts);

/* The record of a live context, or NULL if it has none yet. */
gfy_status gpu_contexts_find(struct gpu_contexts *contexts, CUcontext handle,
                             struct gpu_context **found);
/* The record of the current context, which is prepared if it has none. */
gfy_status gpu_contexts_obtain(struct gpu_contexts *contexts, CUcontext current,
                               struct gpu_context **obtained);
/* The context to use on a GPU when the caller has none there: home, or else the primary one. */
gfy_status gpu_contexts_context_on(struct gpu_contexts *contexts, int gpu, CUcontext *handle);

/* Waits for the transfers, in any context, that may use a range of host memory. After a fault too,
 * no worker uses it any more. Gives the first failure that gfy_wait has not reported. */
gfy_status gpu_contexts_finish(struct gpu_contexts *contexts, const void *address, size_t bytes);
gfy_status gpu_contexts_finish_all(struct gpu_contexts *contexts);
/* The first late failure that no call has reported. */
gfy_status gpu_contexts_report(struct gpu_contexts *contexts);

#endif
