/* Copies between the device memories of two contexts, and which route each pair of GPUs has. */
#ifndef PEER_PEERS_H
#define PEER_PEERS_H

#include "move/list.h"
#include "move/operand.h"

struct peer_verdict {
    bool direct;
    const char *reason; /* valid until the engine closes */
};

/* Tests the pair if it is allowed and untested. May leave either context current. */
gfy_status peers_judge(struct context_guard *guard, const struct gpu_context *a,
                       const struct gpu_context *b, struct peer_verdict *verdict);

/* For a pair that peers_judge has found direct: a ring in the memory of GPU `a` or `b` that both
 * can access, laid out like the pinned staging rings of `lender`. Access is granted with
 * cuMemSetAccess, so the application's own peer access is unchanged. 0 if the driver refuses. */
CUdeviceptr peers_ring(gfy_engine *engine, const struct gpu_context *lender, int a, int b);

/* Where neither context reaches both operands: through a ring in GPU memory on the route
 * GFY_ROUTE_PEER_DIRECT, and else in pinned memory. */
gfy_status peer_pipeline_copy(struct call *call, const struct operand *dst,
                              const struct operand *src, gfy_route route);
/* The same for a list of device addresses, through a buffer on the host. Leaves the list as it is.
 */
gfy_status peer_batch_copy(struct call *call, struct gpu_context *to, struct gpu_context *from,
                           const struct list *list, bool by_kernel);

#endif
