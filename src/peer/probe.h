/* The test of a direct path between two GPUs. */
#ifndef PEER_PROBE_H
#define PEER_PROBE_H

#include "cuda/driver.h"

#define PEER_REASON_BYTES 320

struct peer_finding {
    bool passed;
    char reason[PEER_REASON_BYTES];
};

/* Copies random bytes in both directions, from each GPU's context, and checks them on the host. It
 * uses a thread and two contexts of its own, and abandons them if they are not done within
 * seconds. */
void peer_probe(const struct cuda_driver *cuda, int a, int b, struct peer_finding *finding);

#endif
