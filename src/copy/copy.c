/* Checks the arguments of copies of a span, a box or an array. */
#include "gpuferry/copy.h"

#include "base/number.h"
#include "copy/dispatch.h"

/* A source or destination as the caller described it. */
struct argument {
    const void *address;
    gfy_pitch pitch;
    const gfy_array *array;
};

/* Sets `result` to count * size + extra, unless that is more than any memory holds. */
static bool fits(size_t count, size_t size, size_t extra, size_t *result)
{
    size_t most = PTRDIFF_MAX;
    *result = count * size + extra;
    return extra <= most && (!count || size <= (most - extra) / count);
}

static gfy_status check_extent(gfy_extent extent)
{
    size_t bytes;
    if (!extent.slices)
        return error_set(GFY_ERROR_ARGUMENT, "extent.slices is 0. A 2D copy has 1 slice");
    if (!fits(extent.rows, extent.width_bytes, 0, &bytes) || !fits(extent.slices, bytes, 0, &bytes))
        return error_set(GFY_ERROR_ARGUMENT,
                         "the extent of %zu bytes by %zu rows by %zu slices overflows. Is one of "
                         "them negative?",
                         extent.width_bytes, extent.rows, extent.slices);
    return GFY_OK;
}

static gfy_status set_pitches(struct box *box, const char *name, gfy_pitch pitch)
{
    size_t slice_reach;
    size_t reach;
    box->row_pitch = pitch.row ? pitch.row : box->width;
    if (box->row_pitch < box->width)
        return error_set(GFY_ERROR_ARGUMENT,
                         "%s_pitch.row is %zu, less than extent.width_bytes (%zu). Pitches are in "
                         "bytes",
                         name, pitch.row, box->width);
    if (!fits(box->rows - 1, box->row_pitch, box->width, &slice_reach))
        return error_set(GFY_ERROR_ARGUMENT, "%s_pitch.row (%zu) times %zu rows overflows", name,
                         pitch.row, box->rows);
    if (box->slices > 1 && pitch.row && !pitch.slice)
        return error_set(GFY_ERROR_ARGUMENT,
                         "%s_pitch.slice is 0, but with several slices a row pitch needs a slice "
                         "pitch, in bytes",
                         name);
    box->slice_pitch = box->slices > 1 && pitch.slice ? pitch.slice : slice_reach;
    if (box->slice_pitch < slice_reach)
        return error_set(GFY_ERROR_ARGUMENT,
                         "%s_pitch.slice is %zu, less than the %zu bytes that %zu rows take. "
                         "Pitches are in bytes",
                         name, pitch.slice, slice_reach, box->rows);
    if (!fits(box->slices - 1, box->slice_pitch, slice_reach, &reach))
        return error_set(GFY_ERROR_ARGUMENT, "%s_pitch.slice (%zu) times %zu slices overflows",
                         name, pitch.slice, box->slices);
    if (box->rows == 1)
        box->row_pitch = box->slice_pitch;
    return GFY_OK;
}

static gfy_status locate(struct call *call, struct operand *operand, const char *name,
                         const struct argument *argument, gfy_extent extent)
{
    operand->box =
        (struct box){.width = extent.width_bytes, .rows = extent.rows, .slices = extent.slices};
    if (argument->array)
        return array_locate(call, operand, name, argument->array);
    TRY(set_pitches(&operand->box, name, argument->pitch));
    return operand_locate(call, operand, name, argument->address);
}

static gfy_status copy_box(const char *name, gfy_engine *engine, const struct argument *to,
                           const struct argument *from, gfy_extent extent, gfy_stream stream)
{
    if (!extent.width_bytes || !extent.rows)
        return engine_check(engine);
    TRY(check_extent(extent));
    struct call call;
    struct operand dst = {.written = true};
    struct operand src = {0};
    gfy_status status = call_begin(&call, engine, stream, name);
    if (status == GFY_OK)
        status = locate(&call, &dst, "dst", to, extent);
    if (status == GFY_OK)
        status = locate(&call, &src, "src", from, extent);
    if (status == GFY_OK)
        status = operand_check_apart(&dst, &src);
    if (status == GFY_OK)
        status = dispatch_copy(&call, &dst, &src);
    return call_end(&call, status);
}

gfy_status gfy_copy(gfy_engine *engine, void *dst, const void *src, size_t bytes, gfy_stream stream)
{
    if (bytes > PTRDIFF_MAX)
        return error_set(GFY_ERROR_ARGUMENT,
                         "%zu bytes wrap around the address space. Is the size negative?", bytes);
    return copy_box(__func__, engine, &(struct argument){.address = dst},
                    &(struct argument){.address = src}, (gfy_extent){bytes, 1, 1}, stream);
}

gfy_status gfy_copy_3d(gfy_engine *engine, void *dst, gfy_pitch dst_pitch, const void *src,
                       gfy_pitch src_pitch, gfy_extent extent, gfy_stream stream)
{
    return copy_box(__func__, engine, &(struct argument){.address = dst, .pitch = dst_pitch},
                    &(struct argument){.address = src, .pitch = src_pitch}, extent, stream);
}

gfy_status gfy_copy_to_array(gfy_engine *engine, gfy_array dst, const void *src,
                             gfy_pitch src_pitch, gfy_extent extent, gfy_stream stream)
{
    return copy_box(__func__, engine, &(struct argument){.array = &dst},
                    &(struct argument){.address = src, .pitch = src_pitch}, extent, stream);
}

gfy_status gfy_copy_from_array(gfy_engine *engine, void *dst, gfy_pitch dst_pitch, gfy_array src,
                               gfy_extent extent, gfy_stream stream)
{
    return copy_box(__func__, engine, &(struct argument){.address = dst, .pitch = dst_pitch},
                    &(struct argument){.array = &src}, extent, stream);
}
