/* GPU memory that another card can write into. All of these work in the current context. */
#ifndef MEMORY_RDMA_H
#define MEMORY_RDMA_H

#include "base/number.h"
#include "cuda/driver.h"

/* The GPU's page size, which is the unit in which a card's driver pins GPU memory. */
#define RDMA_ALIGNMENT (64 * KIB)

/* Refuses a GPU without GPUDirect RDMA, and more bytes than its BAR1 window has free. */
gfy_status rdma_check_room(const struct cuda_driver *cuda, size_t bytes);
/* Exports GPU memory as a dma-buf. The range must be whole host pages. */
gfy_status rdma_export(const struct cuda_driver *cuda, CUdeviceptr address, size_t bytes,
                       int *descriptor);

/* Fails on a GPU that needs a flush and has none. */
gfy_status rdma_needs_flush(const struct cuda_driver *cuda, bool *needed);
gfy_status rdma_flush(const struct cuda_driver *cuda);

#endif
