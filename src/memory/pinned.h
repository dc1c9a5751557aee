/* Pinned memory that the library maps itself and then registers, so that a device reset unpins it
 * but cannot free it while a thread uses it. */
#ifndef MEMORY_PINNED_H
#define MEMORY_PINNED_H

#include "cuda/driver.h"

struct pinned_block {
    char *host;
    CUdeviceptr device; /* in the context that registered it */
    size_t bytes;
    CUcontext context;
};

/* Zeroed memory on a NUMA node (-1: any), on huge pages where they exist, left out of forks, and
 * registered in the current context for all contexts. */
gfy_status pinned_create(const struct cuda_driver *cuda, size_t bytes, int numa_node,
                         struct pinned_block *block);
/* The same for a call that must not wait for the GPU, as undoing a registration would. The block is
 * zeroed, or as an earlier try left it. After a failure, try again or destroy it. */
gfy_status pinned_complete(const struct cuda_driver *cuda, size_t bytes, int numa_node,
                           struct pinned_block *block);

/* False once the context that registered the block was reset or destroyed. Needs no context, and
 * is the safe way to learn whether that context's handles may still be used. */
bool pinned_is_registered(const struct cuda_driver *cuda, const struct pinned_block *block);

/* Unregisters the block if it still is registered, which may wait for running kernels, and unmaps
 * it. A zeroed block is fine. */
void pinned_destroy(const struct cuda_driver *cuda, struct pinned_block *block);

#endif
