/* The engine, which owns the worker threads and the pinned staging memory. */
#ifndef GPUFERRY_ENGINE_H
#define GPUFERRY_ENGINE_H

#include "status.h"

#include <stddef.h>

typedef struct gfy_engine gfy_engine;

/* A cudaStream_t or CUstream, without a cast. NULL is the current context's legacy stream. */
typedef struct CUstream_st *gfy_stream;

/* Begin with GFY_OPTIONS_INIT. Zero is the default of every field after `size`. */
typedef struct {
    size_t size;
    /* The most pinned staging memory for each GPU in use: at least 1 MiB. Default: 256 MiB. */
    size_t staging_bytes;
    /* Copying threads for each NUMA node in use: at most 256. Default: as many as help, within
     * the affinity mask and the cgroup's CPU quota. */
    size_t workers;
    /* Which pairs of GPUs may be tested and used directly: "auto", "all", "staged" or a list such
     * as "0-1+2-3". Default: the variable GPUFERRY_PEER, else "auto". */
    const char *peers;
    /* Non-zero: load no kernels, so that preparing a GPU does not wait for running ones. Batches
     * and copies of several GiB then fill the stream's queue, where their calls wait for room. */
    int no_kernels;
} gfy_options;

/* clang-format off */
#define GFY_OPTIONS_INIT {sizeof(gfy_options), 0, 0, NULL, 0}
/* clang-format on */

/* Loads the driver and prepares the current context's GPU, or with no context GPU 0's primary
 * context. Threads without a context use that one too. Other GPUs are prepared at their first use.
 * Preparing a GPU may wait for its running kernels. `options` may be NULL. */
GFY_API gfy_status gfy_open(const gfy_options *options, gfy_engine **engine);

/* Finishes what is queued, frees the engine and what it allocated, and returns the first failure
 * not yet reported. Like cudaFree, it may wait for running kernels. NULL is a success. */
GFY_API gfy_status gfy_close(gfy_engine *engine);

/* Waits for all work in the stream, lending this thread to its copies meanwhile. Returns and
 * clears the first failure that a transfer on the stream met after its call had returned. After a
 * GPU fault, the buffers of queued transfers stay lent to the library until this returns. */
GFY_API gfy_status gfy_wait(gfy_engine *engine, gfy_stream stream);

/* Never waits. Returns the stream's failure so far, without clearing it, or else GFY_PENDING while
 * the stream has work and GFY_OK when it has none. */
GFY_API gfy_status gfy_query(gfy_engine *engine, gfy_stream stream);

#endif
