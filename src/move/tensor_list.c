/* Chooses each tensor's wire type and order. */
#include "move/tensor_list.h"

#include "move/tuning.h"

#include <stdlib.h>

bool tensor_suits_dma(const struct layout *layout, enum way way)
{
    struct layout wire = *layout;
    struct view *host = tensor_host_view(&wire, way);
    struct box dst;
    struct box src;
    layout_order_by(&wire, host);
    layout_pack_as(&wire, host, tensor_gpu_view(&wire, way)->element, 0);
    return !layout_inner_boxes(&wire, &dst, &src) && !tuning_has_narrow_rows(&dst);
}

bool tensor_wants_kernel(const struct layout *layout, enum way way)
{
    uint32_t dst_bytes = layout->dst.element.bytes;
    uint32_t src_bytes = layout->src.element.bytes;
    return (way == WAY_UP ? dst_bytes > src_bytes : src_bytes > dst_bytes) ||
           !tensor_suits_dma(layout, way);
}

static void choose_wire(const struct tensor_list *list, struct tensor_item *item)
{
    struct layout *layout = &item->layout;
    struct view *host = tensor_host_view(layout, list->way);
    struct view *gpu = tensor_gpu_view(layout, list->way);
    if (way_is_on_host(list->way)) {
        struct view *first = list->store ? host : &layout->dst;
        layout_order_by(layout, first);
        item->wire = first->element;
        return;
    }
    bool hosts_order = list->by_kernel || tensor_suits_dma(layout, list->way);
    layout_order_by(layout, hosts_order ? host : gpu);
    bool hosts_type = list->by_kernel && host->element.bytes < gpu->element.bytes;
    item->wire = hosts_type ? host->element : gpu->element;
}

/* The workers' cost for one view: its bytes, and the runs of adjacent elements that they are in. */
static size_t view_cost(const struct layout *whole, const struct view *view)
{
    struct layout layout = *whole;
    layout.src = *view;
    layout_pack(&layout, &layout.dst, view->element, 0);
    unsigned last = layout.dimensions - 1;
    size_t run = layout.src.strides[last] == view->element.bytes ? layout.shape[last] : 1;
    return tuning_box_cost(&(struct box){
        .width = run * view->element.bytes, .rows = layout_elements(&layout) / run, .slices = 1});
}

static size_t item_cost(struct tensor_item *item, enum way way)
{
    struct layout *layout = &item->layout;
    if (way_is_on_host(way))
        return size_max(view_cost(layout, &layout->dst), view_cost(layout, &layout->src));
    return view_cost(layout, tensor_host_view(layout, way));
}

gfy_status tensor_list_add(struct tensor_list *list, const struct layout *layout)
{
    if (list->count == list->room) {
        size_t room = 2 * list->room + 1;
        struct tensor_item *items = realloc(list->items, room * sizeof *items);
        if (!items)
            return error_no_memory("a list of tensors");
        list->items = items;
        list->room = room;
    }
    struct tensor_item *item = &list->items[list->count];
    item->layout = *layout;
    choose_wire(list, item);
    item->start = size_round_up(list->bytes, LAYOUT_MAX_ELEMENT_BYTES);
    size_t bytes = layout_elements(layout) * item->wire.bytes;
    if (item->start > PTRDIFF_MAX || bytes > PTRDIFF_MAX - item->start)
        return error_set(GFY_ERROR_ARGUMENT,
                         "the sum of the tensors' bytes overflows. Is the shape right?");
    list->bytes = item->start + bytes;
    size_t cost = list->cost + size_min(item_cost(item, list->way), PTRDIFF_MAX);
    list->cost = size_clamp(cost, list->bytes, PTRDIFF_MAX);
    list->count++;
    return GFY_OK;
}

void tensor_list_clear(struct tensor_list *list)
{
    free(list->items);
    *list = (struct tensor_list){0};
}
