/* CUDA arrays: tightly packed, and reached only by copies. */
#include "emulator/gpu/handle.h"
#include "emulator/gpu/memory.h"

#include <stdlib.h>

/* An H100's limits, in elements. */
#define MAX_FLAT_WIDTH 131072
#define MAX_FLAT_HEIGHT 65536
#define MAX_SOLID_SIDE 16384
#define LAYERED 1

static void destroy(void *object)
{
    struct array *array = object;
    region_remove(array->region);
    region_release(array->region);
    free(array);
}

static const struct handle_type array_type = {destroy, NULL};

const struct array *array_of(CUarray handle)
{
    return handle_peek(&array_type, handle);
}

static size_t channel_bytes(CUarray_format format)
{
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 4;
    default:
        return 0;
    }
}

static bool is_possible(const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    unsigned channels = shape->NumChannels;
    if (!shape->Width || !channel_bytes(shape->Format) ||
        (channels != 1 && channels != 2 && channels != 4))
        return false;
    if (!shape->Depth)
        return shape->Width <= MAX_FLAT_WIDTH && shape->Height <= MAX_FLAT_HEIGHT;
    return (shape->Height || shape->Flags & LAYERED) &&
           size_max(size_max(shape->Width, shape->Height), shape->Depth) <= MAX_SOLID_SIDE;
}

CUresult emulated_cuArray3DCreate(CUarray *handle, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    REQUIRE_VALID(handle && shape && is_possible(shape));
    struct context *context = context_current();
    size_t element_bytes = channel_bytes(shape->Format) * shape->NumChannels;
    struct array made = {.descriptor = *shape,
                         .row_bytes = shape->Width * element_bytes,
                         .rows = size_max(shape->Height, 1),
                         .slices = size_max(shape->Depth, 1)};
    made.region =
        region_make(REGION_ARRAY, made.row_bytes * made.rows * made.slices, context, context->gpu);
    if (!made.region || !region_give_storage(made.region, 0)) {
        region_release(made.region);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    PASS(region_add(made.region));
    struct array *array = malloc(sizeof *array);
    if (!array) {
        region_remove(made.region);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *array = made;
    region_retain(array->region);
    *handle = handle_open(&array_type, array, context);
    return *handle ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult emulated_cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR *shape, CUarray handle)
{
    REQUIRE_VALID(shape);
    PASS(handle_enter(&array_type, handle));
    *shape = array_of(handle)->descriptor;
    return CUDA_SUCCESS;
}

CUresult emulated_cuArrayDestroy(CUarray handle)
{
    PASS(handle_enter(&array_type, handle));
    PASS(memory_free(array_of(handle)->region));
    handle_close(handle);
    return CUDA_SUCCESS;
}
