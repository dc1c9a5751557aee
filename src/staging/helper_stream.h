/* A helper stream: one of our own, which works in its context for a stream of another context. Each
 * serves one stream at a time, so that a stalled stream holds up no other. */
#ifndef STAGING_HELPER_STREAM_H
#define STAGING_HELPER_STREAM_H

#include "staging/stream_state.h"

#define HELPER_EVENTS 4

struct helper_stream {
    _Atomic(struct helper_stream *) next;
    CUstream stream;
    unsigned long long stream_id;
    CUevent events[HELPER_EVENTS];
    _Atomic(const struct stream_state *) owner; /* of the stream that it worked for last */
    _Atomic bool held;                          /* by a call; set under the list's lock */
};

/* One context's helper streams. The list only grows, so it can be walked without the lock. */
struct helper_streams {
    _Atomic(struct helper_stream *) first;
    os_mutex lock;
};

/* The owner's own helper stream, an idle one, or a new one. Their context is current. */
gfy_status helper_streams_obtain(struct helper_streams *helpers, const struct cuda_driver *cuda,
                                 const struct stream_state *owner, struct helper_stream **obtained);
void helper_stream_release(struct helper_stream *helper);
/* `cuda` is NULL if the context is gone, and its streams with it. */
void helper_streams_destroy(struct helper_streams *helpers, const struct cuda_driver *cuda);

#endif
