/* What the allocators share with each other and with copies. */
#ifndef EMULATOR_MEMORY_H
#define EMULATOR_MEMORY_H

#include "emulator/gpu/region.h"

struct array {
    CUDA_ARRAY3D_DESCRIPTOR descriptor;
    size_t row_bytes, rows, slices;
    struct region *region;
};

/* NULL unless the handle is an array's. */
const struct array *array_of(CUarray handle);

/* Drains the contexts that may be using a region, holding their locks, and then removes it. */
CUresult memory_free(struct region *region);
/* Checks and applies the descriptions to memory that lies on GPU `owner`. */
CUresult memory_set_access(struct access *access, int owner, const CUmemAccessDesc *descriptions,
                           size_t count);

static inline bool memory_location_is_gpu(const CUmemLocation *location)
{
    return location && location->type == CU_MEM_LOCATION_TYPE_DEVICE &&
           machine_has_gpu(location->id);
}

#endif
