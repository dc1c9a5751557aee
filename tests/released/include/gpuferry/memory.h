/* Memory that the library allocates. */
#ifndef GPUFERRY_MEMORY_H
#define GPUFERRY_MEMORY_H

#include "engine.h"

typedef enum {
    GFY_MEMORY_DEVICE = 0, /* ordinary GPU memory */
    GFY_MEMORY_PINNED = 1, /* host memory that every GPU can reach, on this GPU's NUMA node */
    GFY_MEMORY_RDMA = 2    /* GPU memory that another card can write into */
} gfy_memory;

/* Allocates for the GPU with CUDA's ordinal `gpu`: in the current context if that is the GPU's,
 * else in the engine's own if that is, else in the GPU's primary context. Zero bytes give NULL. */
GFY_API gfy_status gfy_alloc(gfy_engine *engine, gfy_memory kind, int gpu, size_t bytes,
                             void **address);

/* Frees what gfy_alloc returned, after the transfers that use it. Like cudaFree, it may wait for
 * running kernels. NULL is a success. */
GFY_API gfy_status gfy_free(gfy_engine *engine, void *address);

#endif
