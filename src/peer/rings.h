/* The staging rings in GPU memory that direct copies between two GPUs pass through. */
#ifndef PEER_RINGS_H
#define PEER_RINGS_H

#include "staging/gpu_context.h"

/* Zeroed means empty. */
struct peer_rings {
    os_mutex lock;
    struct peer_ring *first;
};

/* A ring in the memory of GPU `a` or `b` that both can access, laid out like the pinned staging
 * rings of `lender`. Access is granted with cuMemSetAccess, so the application's own peer access is
 * unchanged. Returns 0 if the driver refuses. */
CUdeviceptr peer_rings_obtain(struct peer_rings *rings, const struct cuda_driver *cuda,
                              const struct gpu_context *lender, int a, int b);

void peer_rings_destroy(struct peer_rings *rings, const struct cuda_driver *cuda);

#endif
