/* Checks a box against its array. */
#include "move/operand.h"

#include "base/number.h"

/* 0 for formats whose elements are blocks or planes. */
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

static gfy_status check_axis(const char *name, const char *origin_field, size_t origin,
                             const char *extent_field, size_t extent, size_t size)
{
    if (origin <= size && extent <= size - origin)
        return GFY_OK;
    return error_set(GFY_ERROR_ARGUMENT,
                     "%s.%s (%zu) plus extent.%s (%zu) leaves the array, which has %zu", name,
                     origin_field, origin, extent_field, extent, size);
}

static gfy_status check_box(const char *name, const struct box *box,
                            const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    size_t element = channel_bytes(shape->Format) * shape->NumChannels;
    if (!element)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "%s has the array format 0x%x. Only arrays of plain integers and floats "
                         "are served",
                         name, (unsigned)shape->Format);
    if (box->x_bytes % element || box->width % element)
        return error_set(GFY_ERROR_ARGUMENT,
                         "%s.x_bytes (%zu) and extent.width_bytes (%zu) must be multiples of the "
                         "array's element, which has %zu bytes",
                         name, box->x_bytes, box->width, element);
    TRY(check_axis(name, "x_bytes", box->x_bytes, "width_bytes", box->width,
                   shape->Width * element));
    TRY(check_axis(name, "row", box->row, "rows", box->rows, size_max(shape->Height, 1)));
    return check_axis(name, "slice", box->slice, "slices", box->slices, size_max(shape->Depth, 1));
}

gfy_status array_locate(struct call *call, struct operand *operand, const char *name,
                        const gfy_array *array)
{
    if (!array->handle)
        return error_set(GFY_ERROR_ARGUMENT, "%s.handle is NULL", name);
    TRY(engine_check_gpu(call->guard.engine, operand->written ? "dst.gpu" : "src.gpu", array->gpu));
    TRY(call_find_gpu(call, array->gpu, &operand->owner));
    operand->box.array = array->handle;
    operand->box.x_bytes = array->x_bytes;
    operand->box.row = array->row;
    operand->box.slice = array->slice;

    CUDA_ARRAY3D_DESCRIPTOR shape;
    TRY(context_guard_switch(&call->guard, operand->owner->handle));
    CUresult result = call->submission.cuda->cuArray3DGetDescriptor(&shape, array->handle);
    if (result == CUDA_ERROR_INVALID_HANDLE || result == CUDA_ERROR_INVALID_VALUE)
        return error_set(GFY_ERROR_ARGUMENT, "%s.handle (%p) is no live array of GPU %d", name,
                         array->handle, array->gpu);
    TRY(cuda_check(call->submission.cuda, result, "cuArray3DGetDescriptor"));
    TRY(call_return(call));
    return check_box(name, &operand->box, &shape);
}
