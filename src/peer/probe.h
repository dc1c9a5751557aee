/* The test of a direct path between two GPUs. */
#ifndef PEER_PROBE_H
#define PEER_PROBE_H

#include "cuda/driver.h"

enum peer_outcome {
    PEER_UNTESTED, /* the test could not run, which says nothing of the path */
    PEER_PASSED,
    PEER_FAILED
};

/* The start of the reason for PEER_UNTESTED. */
#define PEER_UNTESTED_WORDS "the direct path could not be tested yet: "

struct peer_finding {
    enum peer_outcome outcome;
    char reason[320];
};

struct peer_subject {
    int gpus[2];
    /* Contexts on the two that the test may use if it can make none of its own, or NULL. Give them
     * only for a path that is not expected to hang. */
    CUcontext contexts[2];
};

/* Copies random bytes in both directions, from each GPU's side, and checks them on the host. It
 * uses a thread and two contexts of its own, and abandons them if they are not done within seconds.
 */
void peer_probe(const struct cuda_driver *cuda, struct peer_subject subject,
                struct peer_finding *finding);

#endif
