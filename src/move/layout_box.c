/* A box has rising pitches and no overlap, so other dimensions stay outside it. */
#include "move/layout_box.h"

gfy_status layout_split_elements(struct layout *layout)
{
    uint32_t bytes = layout->dst.element.bytes;
    uint32_t unit = (uint32_t)size_min(bytes & (0 - bytes), LAYOUT_MAX_ELEMENT_BYTES);
    if (unit == bytes)
        return GFY_OK;
    if (layout->dimensions == LAYOUT_MAX_DIMENSIONS)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "a tensor of %u-byte elements may have only %d dimensions that cannot be "
                         "merged",
                         bytes, LAYOUT_MAX_DIMENSIONS - 1);
    unsigned last = layout->dimensions++;
    layout->shape[last] = bytes / unit;
    layout->dst.strides[last] = layout->src.strides[last] = unit;
    layout->dst.element.bytes = layout->src.element.bytes = unit;
    layout_order_by(layout, &layout->dst);
    return GFY_OK;
}

void layout_pack_as(struct layout *layout, struct view *view, struct element element,
                    uint64_t address)
{
    layout_pack(layout, view, element, address);
    struct element *dst = &layout->dst.element;
    struct element *src = &layout->src.element;
    if (dst->kind == src->kind && dst->swapped == src->swapped)
        *dst = *src = (struct element){ELEMENT_RAW, 0, element.bytes};
}

static bool is_contiguous(const struct layout *layout, unsigned dimension)
{
    int64_t bytes = layout->dst.element.bytes;
    return layout->shape[dimension] == 1 ||
           (layout->dst.strides[dimension] == bytes && layout->src.strides[dimension] == bytes);
}

bool layout_is_span(const struct layout *layout)
{
    return layout->dst.element.kind == ELEMENT_RAW && layout->dimensions == 1 &&
           is_contiguous(layout, 0);
}

static bool can_repeat(const struct box *box, int64_t stride)
{
    return stride > 0 && (size_t)stride >= box_reach(box);
}

static void repeat(struct box *box, size_t count, int64_t stride)
{
    if (box->rows == 1) {
        box->rows = count;
        box->row_pitch = (size_t)stride;
        box->slice_pitch = box_reach(box);
    } else {
        box->slices = count;
        box->slice_pitch = (size_t)stride;
    }
}

unsigned layout_inner_boxes(const struct layout *layout, struct box *dst, struct box *src)
{
    unsigned outer = layout->dimensions;
    size_t width = layout->dst.element.bytes;
    if (is_contiguous(layout, outer - 1))
        width *= layout->shape[--outer];
    *dst = *src = box_span((struct slot){0}, width);
    while (outer && dst->slices == 1 && can_repeat(dst, layout->dst.strides[outer - 1]) &&
           can_repeat(src, layout->src.strides[outer - 1])) {
        outer--;
        repeat(dst, layout->shape[outer], layout->dst.strides[outer]);
        repeat(src, layout->shape[outer], layout->src.strides[outer]);
    }
    return outer;
}

uint64_t layout_box_address(const struct layout *layout, const struct view *view, unsigned outer,
                            uint64_t index)
{
    uint64_t address = view->address;
    for (; outer--; index /= layout->shape[outer])
        address += index % layout->shape[outer] * (uint64_t)view->strides[outer];
    return address;
}
