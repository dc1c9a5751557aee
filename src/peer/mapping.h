/* GPU memory that other GPUs are let into with cuMemSetAccess, which leaves the application's own
 * peer access as it is. None of these calls waits for the GPU. */
#ifndef PEER_MAPPING_H
#define PEER_MAPPING_H

#include "cuda/driver.h"

struct peer_mapping {
    CUdeviceptr address;
    size_t bytes;
};

/* No GPU may access it yet, not even its own. After a failure it is zeroed. */
gfy_status peer_mapping_create(const struct cuda_driver *cuda, int gpu, size_t bytes,
                               struct peer_mapping *mapping);
gfy_status peer_mapping_grant(const struct cuda_driver *cuda, struct peer_mapping mapping, int gpu);
/* A zeroed mapping is fine. */
void peer_mapping_destroy(const struct cuda_driver *cuda, struct peer_mapping mapping);

#endif
