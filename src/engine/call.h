/* A public call that queues transfers on a stream.
 *
 * Work on another context's memory runs on a helper stream of that context. The helper waits for
 * the caller's stream (a fork), and that stream waits for the helper when the call ends (a join).
 */
#ifndef ENGINE_CALL_H
#define ENGINE_CALL_H

#include "engine/context_guard.h"
#include "memory/address.h"
#include "staging/submission.h"

/* A call's submission on a helper stream. */
struct helper {
    struct helper *next;
    struct helper_stream *stream;
    struct submission submission;
    unsigned joined; /* how many of its entries the caller's stream waits for */
};

struct call {
    struct context_guard guard;
    struct submission submission; /* on the caller's stream */
    struct helper *helpers;
};

/* Leaves the stream's context current. Call call_end whatever the result. `name` is the public
 * function's, for profilers. */
gfy_status call_begin(struct call *call, gfy_engine *engine, CUstream stream, const char *name);
/* Passes on `status`. If that is a failure, no worker touches the call's buffers again. */
gfy_status call_end(struct call *call, gfy_status status);

/* The context that owns a region of device memory, prepared if need be. For any other
 * memory, which every GPU reaches alike, NULL. Leaves the stream's context current. */
gfy_status call_find_owner(struct call *call, const struct address_region *region,
                           struct gpu_context **owner);
/* The same for memory of which only the GPU is known. */
gfy_status call_find_gpu(struct call *call, int gpu, struct gpu_context **owner);

/* Makes the stream's context current again. */
gfy_status call_return(struct call *call);
/* Makes a context current, and gives the call's submission there: on the caller's stream, or on a
 * helper stream. */
gfy_status call_enter(struct call *call, struct gpu_context *context,
                      struct submission **submission);
/* The same with a helper stream, even in the stream's own context, that also waits for what the
 * call has queued on the caller's stream so far. */
gfy_status call_fork(struct call *call, struct gpu_context *context, struct helper **helper);
/* Makes the caller's stream wait for the helper streams so far, and its context current. */
gfy_status call_join(struct call *call);

#endif
