/* Fences: numbered events, each of which passes once all the work that a context had queued before
 * it, on any stream, has finished.
 *
 * The GIL guards the fields. Both calls release it, and do nothing while another thread is in one.
 * Neither fails: a fence that cannot be recorded or asked about merely has not passed. */
#ifndef PYTHON_FENCES_H
#define PYTHON_FENCES_H

#include "native.h"

/* More than a loop runs ahead of its GPU in practice. Past this, blocks share a later fence. */
#define FENCES_IN_FLIGHT 16

/* Zeroed is ready. The events last as long as their context. */
struct fences {
    uint64_t claimed; /* the last fence that has been recorded, or is being */
    uint64_t passed;
    bool busy;
    bool unusable; /* The driver is older than CUDA 12.5, or a fence has met a graph capture. */
    CUevent events[FENCES_IN_FLIGHT];
};

/* Records the next fence in the GPU's context, unless the legacy stream or one of `streams` shows
 * that a graph is being captured there, which it would invalidate. */
void fences_record(struct fences *fences, int gpu, const CUstream *streams, size_t count);
/* Brings `passed` up to date, and polls for up to `patience_ns` until all have passed. */
void fences_poll(struct fences *fences, int gpu, uint64_t patience_ns);

#endif
