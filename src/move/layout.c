/* Measuring a layout, and reordering and merging its dimensions. */
#include "move/layout_private.h"

#include "base/log.h"

uint64_t layout_elements(const struct layout *layout)
{
    uint64_t elements = 1;
    for (uint32_t i = 0; i < layout->dimensions; i++)
        elements *= layout->shape[i];
    return elements;
}

void layout_reach(const struct layout *layout, const struct view *view, uint64_t *lowest,
                  uint64_t *bytes)
{
    uint64_t below = 0, reach = view->element.bytes;
    for (uint32_t i = 0; i < layout->dimensions; i++) {
        uint64_t distance = stride_magnitude(view->strides[i]) * (layout->shape[i] - 1);
        reach += distance;
        if (view->strides[i] < 0)
            below += distance;
    }
    *lowest = view->address - below;
    *bytes = reach;
}

static void axes_load(struct axes *axes, const struct layout *layout)
{
    axes->count = 0;
    axes->addresses[SIDE_DST] = layout->dst.address;
    axes->addresses[SIDE_SRC] = layout->src.address;
    for (uint32_t i = 0; i < layout->dimensions; i++)
        if (layout->shape[i] > 1)
            axes->list[axes->count++] =
                (struct axis){layout->shape[i], {layout->dst.strides[i], layout->src.strides[i]}};
}

static void store_axis(struct layout *layout, uint32_t index, const struct axis *axis)
{
    layout->shape[index] = axis->extent;
    layout->dst.strides[index] = axis->strides[SIDE_DST];
    layout->src.strides[index] = axis->strides[SIDE_SRC];
}

void axes_store(const struct axes *axes, struct layout *layout)
{
    ASSERT(axes->count <= LAYOUT_MAX_DIMENSIONS);
    layout->dst.address = axes->addresses[SIDE_DST];
    layout->src.address = axes->addresses[SIDE_SRC];
    layout->dimensions = axes->count;
    for (uint32_t i = 0; i < axes->count; i++)
        store_axis(layout, i, &axes->list[i]);
    if (axes->count == 0) {
        /* A lone element gets packed strides, so that it looks like any other span. */
        struct axis lone = {1, {layout->dst.element.bytes, layout->src.element.bytes}};
        store_axis(layout, layout->dimensions++, &lone);
    }
}

static void reverse(struct axis *axis, uint64_t addresses[SIDES])
{
    for (int side = 0; side < SIDES; side++) {
        addresses[side] += (uint64_t)axis->strides[side] * (axis->extent - 1);
        axis->strides[side] = -axis->strides[side];
    }
}

/* The greater goes outside. A stride of 0 wraps around, to be the greatest. */
static uint64_t sort_key(const struct axis *axis, enum side side)
{
    return (uint64_t)axis->strides[side] - 1;
}

static bool continues(const struct axis *outer, const struct axis *inner, enum side side)
{
    return outer->strides[side] == inner->strides[side] * (int64_t)inner->extent;
}

static void merge(struct axes *axes)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < axes->count; i++) {
        struct axis axis = axes->list[i];
        if (kept && continues(&axes->list[kept - 1], &axis, SIDE_DST) &&
            continues(&axes->list[kept - 1], &axis, SIDE_SRC))
            axis.extent *= axes->list[--kept].extent;
        axes->list[kept++] = axis;
    }
    axes->count = kept;
}

/* An insertion sort, since it is stable and the axes are usually in order already. */
void axes_order_by(struct axes *axes, enum side side)
{
    for (uint32_t i = 0; i < axes->count; i++) {
        struct axis axis = axes->list[i];
        if (axis.strides[side] < 0)
            reverse(&axis, axes->addresses);
        uint32_t place = i;
        for (; place && sort_key(&axes->list[place - 1], side) < sort_key(&axis, side); place--)
            axes->list[place] = axes->list[place - 1];
        axes->list[place] = axis;
    }
    merge(axes);
}

void layout_order_by(struct layout *layout, const struct view *view)
{
    ASSERT(view == &layout->dst || view == &layout->src);
    struct axes axes;
    axes_load(&axes, layout);
    axes_order_by(&axes, view == &layout->dst ? SIDE_DST : SIDE_SRC);
    axes_store(&axes, layout);
}

void layout_pack(struct layout *layout, struct view *view, struct element element, uint64_t address)
{
    ASSERT(view == &layout->dst || view == &layout->src);
    view->address = address;
    view->element = element;
    uint64_t stride = element.bytes;
    for (uint32_t i = layout->dimensions; i-- > 0;) {
        view->strides[i] = (int64_t)stride;
        stride *= layout->shape[i];
    }
    struct axes axes;
    axes_load(&axes, layout);
    merge(&axes);
    axes_store(&axes, layout);
}
