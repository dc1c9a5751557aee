/* Letting another card write into GPU memory from gfy_alloc(GFY_MEMORY_RDMA).
 *
 * That memory is aligned to 64 KiB, has the driver's SYNC_MEMOPS attribute, and fitted the free
 * part of the GPU's BAR1 window when it was allocated. Linux only.
 */
#ifndef GPUFERRY_RDMA_H
#define GPUFERRY_RDMA_H

#include "engine.h"

/* Exports a range as a dma-buf. The range begins on a host page, and is rounded up to whole ones.
 * The descriptor is the caller's, to close before the memory is freed.
 *
 * Success does not prove that a card's writes will arrive: an IOMMU or a PCIe bridge can lose
 * them silently. Check the first transfer. */
GFY_API gfy_status gfy_rdma_export(gfy_engine *engine, void *address, size_t bytes,
                                   int *descriptor);

/* Makes the finished writes of other cards visible to work queued later on the GPU that owns
 * `address`. Call it once the card has reported completion. Does not wait for kernels. */
GFY_API gfy_status gfy_rdma_flush(gfy_engine *engine, const void *address);

#endif
