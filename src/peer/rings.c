/* Maps each ring at its first use, and grants access to the GPUs that need it. */
#include "peer/rings.h"

#include "base/number.h"

#include <stdlib.h>

/* Mapped GPU memory comes in pages of this size, or of a fraction of it. */
#define GPU_PAGE_BYTES (2 * MIB)

struct peer_ring {
    struct peer_ring *next;
    const struct gpu_context *lender;
    int gpu;
    CUdeviceptr address;
    size_t bytes;
    bool granted[]; /* for each GPU */
};

static bool map_ring(const struct cuda_driver *cuda, struct peer_ring *ring)
{
    CUmemAllocationProp where = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {CU_MEM_LOCATION_TYPE_DEVICE, ring->gpu}};
    CUmemGenericAllocationHandle memory;
    if (cuda->cuMemCreate(&memory, ring->bytes, &where, 0) != CUDA_SUCCESS)
        return false;
    bool reserved = cuda->cuMemAddressReserve(&ring->address, ring->bytes, 0, 0, 0) == CUDA_SUCCESS;
    bool mapped =
        reserved && cuda->cuMemMap(ring->address, ring->bytes, 0, memory, 0) == CUDA_SUCCESS;
    cuda->cuMemRelease(memory);
    if (reserved && !mapped)
        cuda->cuMemAddressFree(ring->address, ring->bytes);
    return mapped;
}

static struct peer_ring *obtain_ring(struct peer_rings *rings, const struct cuda_driver *cuda,
                                     const struct gpu_context *lender, int gpu)
{
    for (struct peer_ring *ring = rings->first; ring; ring = ring->next)
        if (ring->lender == lender && ring->gpu == gpu)
            return ring;
    struct peer_ring *ring = calloc(1, sizeof *ring + (size_t)cuda->gpus * sizeof(bool));
    if (!ring)
        return NULL;
    ring->lender = lender;
    ring->gpu = gpu;
    ring->bytes = size_round_up(lender->rings.bytes, GPU_PAGE_BYTES);
    if (!map_ring(cuda, ring)) {
        free(ring);
        return NULL;
    }
    ring->next = rings->first;
    return rings->first = ring;
}

static bool grant(const struct cuda_driver *cuda, struct peer_ring *ring, int gpu)
{
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, gpu},
                              CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    if (!ring->granted[gpu])
        ring->granted[gpu] =
            cuda->cuMemSetAccess(ring->address, ring->bytes, &access, 1) == CUDA_SUCCESS;
    return ring->granted[gpu];
}

CUdeviceptr peer_rings_obtain(struct peer_rings *rings, const struct cuda_driver *cuda,
                              const struct gpu_context *lender, int a, int b)
{
    os_mutex_lock(&rings->lock);
    struct peer_ring *ring = obtain_ring(rings, cuda, lender, lender->gpu == a ? a : b);
    bool usable = ring && grant(cuda, ring, a) && grant(cuda, ring, b);
    os_mutex_unlock(&rings->lock);
    return usable ? ring->address : 0;
}

void peer_rings_destroy(struct peer_rings *rings, const struct cuda_driver *cuda)
{
    for (struct peer_ring *ring = rings->first, *next; ring; ring = next) {
        next = ring->next;
        cuda->cuMemUnmap(ring->address, ring->bytes);
        cuda->cuMemAddressFree(ring->address, ring->bytes);
        free(ring);
    }
}
