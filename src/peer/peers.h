/* Which route each pair of GPUs has. */
#ifndef PEER_PEERS_H
#define PEER_PEERS_H

#include "engine/context_guard.h"

struct peer_verdict {
    bool direct;
    const char *reason; /* valid until the engine closes */
};

gfy_status peers_create(const struct cuda_driver *cuda, const char *option, struct peers **created);
void peers_destroy(struct peers *peers);

/* Tests the pair if it is allowed and untested. May leave either context current. */
gfy_status peers_judge(struct context_guard *guard, const struct gpu_context *a,
                       const struct gpu_context *b, struct peer_verdict *verdict);

/* peer_rings_obtain, on the engine's rings. */
CUdeviceptr peers_ring(struct peers *peers, const struct gpu_context *lender, int a, int b);

#endif
