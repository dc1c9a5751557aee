/* Checking two of the caller's tensors, and making their layout. */
#include "move/element_type.h"
#include "move/layout_private.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const roles[SIDES] = {"destination", "source"};

/* Two fit in one message. */
struct shape_text {
    char text[256];
};

static struct shape_text format_shape(const gfy_tensor *tensor)
{
    const size_t reserve = sizeof ", 9223372036854775807, ...)";
    struct shape_text shape = {"("};
    size_t used = 1;
    int i = 0;
    for (; i < tensor->dimensions && used + reserve <= sizeof shape.text; i++)
        used += (size_t)snprintf(shape.text + used, sizeof shape.text - used, "%s%" PRId64,
                                 i ? ", " : "", tensor->shape[i]);
    snprintf(shape.text + used, sizeof shape.text - used, "%s)",
             i < tensor->dimensions ? ", ..." : "");
    return shape;
}

static gfy_status check_fields(const gfy_tensor *tensor, const char *role)
{
    if (!tensor)
        return error_set(GFY_ERROR_ARGUMENT, "the %s tensor is NULL", role);
    if (tensor->dimensions < 0 || tensor->dimensions > GFY_MOST_DIMENSIONS)
        return error_set(GFY_ERROR_ARGUMENT, "the %s has %d dimensions, but a tensor has 0 to %d",
                         role, tensor->dimensions, GFY_MOST_DIMENSIONS);
    if (tensor->dimensions && !tensor->shape)
        return error_set(GFY_ERROR_ARGUMENT, "the %s's shape is NULL", role);
    for (int i = 0; i < tensor->dimensions; i++)
        if (tensor->shape[i] < 0)
            return error_set(GFY_ERROR_ARGUMENT, "the %s's shape[%d] is negative (%" PRId64 ")",
                             role, i, tensor->shape[i]);
    return GFY_OK;
}

static gfy_status check_shapes(const gfy_tensor *dst, const gfy_tensor *src, bool *empty)
{
    bool equal = dst->dimensions == src->dimensions;
    *empty = false;
    for (int i = 0; equal && i < dst->dimensions; i++) {
        equal = dst->shape[i] == src->shape[i];
        *empty |= dst->shape[i] == 0;
    }
    if (equal)
        return GFY_OK;
    struct shape_text to = format_shape(dst), from = format_shape(src);
    return error_set(GFY_ERROR_ARGUMENT,
                     "the shapes differ: the destination is %s and the source is %s", to.text,
                     from.text);
}

/* The product, or just over LAYOUT_MAX_BYTES if it is greater. Small factors need no division. */
static uint64_t capped_product(uint64_t a, uint64_t b)
{
    bool fits = (a | b) >> 31 == 0 || b == 0 || a <= LAYOUT_MAX_BYTES / b;
    return fits ? a * b : LAYOUT_MAX_BYTES + 1;
}

static gfy_status refuse_size(const gfy_tensor *tensor, uint64_t element_bytes, const char *role)
{
    struct shape_text shape = format_shape(tensor);
    return error_set(GFY_ERROR_ARGUMENT,
                     "the %s's size overflows: its shape is %s, with elements of %" PRIu64 " bytes",
                     role, shape.text, element_bytes);
}

static gfy_status check_wrap(uint64_t address, uint64_t below, uint64_t reach, const char *role)
{
    if (below > address || reach > UINTPTR_MAX - (address - below))
        return error_set(GFY_ERROR_ARGUMENT,
                         "the %s wraps around the address space: it reaches %" PRIu64
                         " bytes below 0x%" PRIx64 " and %" PRIu64 " above",
                         role, below, address, reach - below);
    return GFY_OK;
}

/* Sets one side's address and its strides in bytes, in axes that already have their extents. */
static gfy_status set_side(struct axes *axes, enum side side, const gfy_tensor *tensor,
                           uint64_t element_bytes)
{
    uint64_t unit = tensor->strides_in_bytes ? 1 : element_bytes;
    uint64_t size = element_bytes, reach = element_bytes, below = 0;
    struct axis *axis = axes->list + axes->count;
    for (int i = tensor->dimensions; i-- > 0;) {
        if (tensor->shape[i] == 1)
            continue;
        axis--;
        int64_t given = tensor->strides ? tensor->strides[i] : 0;
        uint64_t stride = tensor->strides ? capped_product(stride_magnitude(given), unit) : size;
        uint64_t distance = capped_product(stride, axis->extent - 1);
        size = capped_product(size, axis->extent);
        if (size > LAYOUT_MAX_BYTES)
            return refuse_size(tensor, element_bytes, roles[side]);
        reach += distance;
        if (reach > LAYOUT_MAX_BYTES)
            return error_set(GFY_ERROR_ARGUMENT,
                             "the %s's strides overflow: strides[%d] is %" PRId64
                             " %s, and shape[%d] is %" PRIu64,
                             roles[side], i, given, tensor->strides_in_bytes ? "bytes" : "elements",
                             i, axis->extent);
        below += given < 0 ? distance : 0;
        axis->strides[side] = given < 0 ? -(int64_t)stride : (int64_t)stride;
    }
    axes->addresses[side] = (uintptr_t)tensor->data;
    return check_wrap(axes->addresses[side], below, reach, roles[side]);
}

static gfy_status axes_from_tensors(struct axes *axes, const gfy_tensor *dst, const gfy_tensor *src,
                                    const struct element_pair *pair)
{
    axes->count = 0;
    for (int i = 0; i < dst->dimensions; i++)
        if (dst->shape[i] != 1)
            axes->list[axes->count++].extent = (uint64_t)dst->shape[i];
    TRY(set_side(axes, SIDE_DST, dst, (uint64_t)pair->dst.bytes * pair->parts));
    TRY(set_side(axes, SIDE_SRC, src, (uint64_t)pair->src.bytes * pair->parts));
    if (pair->parts > 1)
        axes->list[axes->count++] = (struct axis){pair->parts, {pair->dst.bytes, pair->src.bytes}};
    return GFY_OK;
}

gfy_status layout_from_tensors(struct layout *layout, const gfy_tensor *dst, const gfy_tensor *src,
                               unsigned flags, bool *empty)
{
    if (flags & ~(unsigned)GFY_CONVERT)
        return error_set(GFY_ERROR_ARGUMENT, "flags has unknown bits (0x%x)",
                         flags & ~(unsigned)GFY_CONVERT);
    TRY(check_fields(dst, roles[SIDE_DST]));
    TRY(check_fields(src, roles[SIDE_SRC]));
    TRY(check_shapes(dst, src, empty));
    struct element_pair pair;
    TRY(element_pair_from_types(&pair, dst->type, src->type, flags & GFY_CONVERT));
    if (*empty)
        return GFY_OK;

    struct axes axes;
    TRY(axes_from_tensors(&axes, dst, src, &pair));
    axes_order_by(&axes, SIDE_DST);
    if (axes.count > LAYOUT_MAX_DIMENSIONS)
        return error_set(GFY_ERROR_ARGUMENT,
                         "%" PRIu32 " dimensions remain after merging those that are contiguous in "
                         "both tensors, but at most %d may",
                         axes.count, LAYOUT_MAX_DIMENSIONS);
    layout->dst.element = pair.dst;
    layout->src.element = pair.src;
    axes_store(&axes, layout);
    return layout_check_distinct(layout);
}
