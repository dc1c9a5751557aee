/* The GPU memory that direct routes between GPUs pass through. */
#ifndef PEER_RINGS_H
#define PEER_RINGS_H

#include "staging/gpu_context.h"

/* Zeroed means empty. */
struct peer_rings {
    os_mutex lock;
    struct peer_ring *first;
};

/* A copy of `lender`'s rings in the memory of one GPU of a direct pair, which both reach. Access is
 * granted to it alone, so the application's own peer settings stay as they are. 0 if the driver
 * will not give one. */
CUdeviceptr peer_rings_obtain(struct peer_rings *rings, const struct cuda_driver *cuda,
                              const struct gpu_context *lender, int a, int b);

void peer_rings_destroy(struct peer_rings *rings, const struct cuda_driver *cuda);

#endif
