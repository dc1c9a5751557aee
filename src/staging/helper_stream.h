/* A side stream: one of our own, which works in its context for a stream of another context. Each
 * serves one stream at a time, so that a stalled stream holds up no other. */
#ifndef STAGING_HELPER_STREAM_H
#define STAGING_HELPER_STREAM_H

#include "staging/stream_state.h"

#define SIDE_EVENTS 4

struct side {
    _Atomic(struct side *) next;
    CUstream stream;
    unsigned long long stream_id;
    CUevent events[SIDE_EVENTS];
    _Atomic(const struct track *) owner; /* of the stream that it worked for last */
    _Atomic bool held;                   /* by a call; set under the list's lock */
};

/* One context's side streams. The list only grows, so it can be walked without the lock. */
struct sides {
    _Atomic(struct side *) first;
    os_mutex lock;
};

/* The owner's own side stream, an idle one, or a new one. Their context is current. */
gfy_status sides_obtain(struct sides *sides, const struct cuda_driver *cuda,
                        const struct track *owner, struct side **obtained);
void side_release(struct side *side);
/* `cuda` is NULL if the context is gone, and its streams with it. */
void sides_destroy(struct sides *sides, const struct cuda_driver *cuda);

#endif
