/* Sees through green contexts. One has only its streams to itself: memory, events and modules are
 * those of its GPU's primary context, which outlives it. So the library works with the primary one.
 * A driver older than CUDA 12.5 does not tell the two apart. */
#ifndef CUDA_GREEN_H
#define CUDA_GREEN_H

#include "cuda/driver.h"

/* cuStreamGetCtx, but with the primary context for a green context's stream. */
CUresult green_stream_context(const struct cuda_driver *cuda, CUstream stream, CUcontext *context);
/* `current` is the current context. Gives it back, or its primary context if it is green. */
CUcontext green_see_through(const struct cuda_driver *cuda, CUcontext current);
/* The same, asking for the current context too. */
gfy_status green_current_context(const struct cuda_driver *cuda, CUcontext *context);
/* A non-blocking stream in the current context, which does not end with a green one. */
gfy_status green_create_lasting_stream(const struct cuda_driver *cuda, CUstream *stream);
/* cuCtxSynchronize, which in a green context would wait only for that one's own streams. */
CUresult green_synchronize(const struct cuda_driver *cuda);

#endif
