/* Checks, routes and sorts pairs of tensors, and then queues them. */
#include "copy/tensor_batch.h"

#include "copy/dispatch.h"
#include "move/tensor_kernel.h"

#include <stdlib.h>

/* An operand is the span from a view's lowest byte to its highest. Negative strides can take that
 * out of a GPU's allocation, to an address that would pass for pageable memory or a graph's own. */
static gfy_status locate(struct batch *spans, struct operand *operand, const struct layout *layout,
                         const void *data)
{
    uint64_t lowest;
    uint64_t bytes;
    layout_reach(layout, operand->written ? &layout->dst : &layout->src, &lowest, &bytes);
    bool starts_below = !operand->box.store && lowest != cuda_address(data);
    if (starts_below)
        TRY(batch_locate(spans, operand, cuda_address(data), 1));
    bool on_gpu = starts_below && !operand->box.host;
    bool of_graph = operand->region.of_graph;
    TRY(batch_locate(spans, operand, lowest, bytes));
    if (!on_gpu || (!operand->box.host && operand->region.of_graph == of_graph))
        return GFY_OK;
    return error_set(GFY_ERROR_ARGUMENT,
                     "the negative strides of %s (%p) reach %llu bytes back, before the start of "
                     "its allocation",
                     operand->written ? "dst" : "src", data,
                     (unsigned long long)(cuda_address(data) - lowest));
}

static struct tensor_group *add_group(struct tensor_batch *batch, const struct route *route)
{
    struct tensor_group *group = malloc(sizeof *group);
    if (!group)
        return NULL;
    struct tensor_group **link = batch->last ? &batch->last->next : &batch->groups;
    *group = (struct tensor_group){
        *link, route->runner,
        .list = {route->way, route->job.by_kernel, .store = batch->spans.store}};
    *link = group;
    batch->last = batch->spans.sorter.in_order ? group : NULL;
    return group;
}

static gfy_status add_single(struct tensor_batch *batch, const struct layout *layout,
                             const struct route *route)
{
    if (batch->spans.sorter.in_order && !add_group(batch, route))
        return error_no_memory("a list of tensors");
    struct tensor_single **link = batch->last ? &batch->last->single : &batch->singles;
    struct tensor_single *single = malloc(sizeof *single);
    if (!single)
        return error_no_memory("a list of tensors");
    *single = (struct tensor_single){*link, batch->spans.dst, batch->spans.src, *layout, *route};
    *link = single;
    return GFY_OK;
}

static gfy_status add_to_group(struct tensor_batch *batch, const struct layout *layout,
                               const struct route *route)
{
    struct tensor_group *group = batch->last ? batch->last : batch->groups;
    while (group &&
           (group->single || group->runner != route->runner || group->list.way != route->way ||
            group->list.by_kernel != route->job.by_kernel))
        group = group->next;
    if (!group)
        group = add_group(batch, route);
    if (!group)
        return error_no_memory("a list of tensors");
    return tensor_list_add(&group->list, layout);
}

gfy_status tensor_batch_add(struct tensor_batch *batch, struct layout *layout, const void *dst_data,
                            const void *src_data)
{
    struct batch *spans = &batch->spans;
    uint64_t bytes = layout_elements(layout) * layout->dst.element.bytes;
    TRY(call_return(spans->call));
    TRY(locate(spans, &spans->dst, layout, dst_data));
    TRY(locate(spans, &spans->src, layout, src_data));
    /* Spans are queued first, so they would overtake the others. */
    if (layout_is_span(layout) && (!spans->sorter.in_order || spans->sorter.count == 1))
        return batch_add(spans, layout->dst.address, layout->src.address, bytes);
    if (!spans->store)
        TRY(layout_check_apart(layout));
    TRY(layout_split_elements(layout));
    struct route route;
    TRY(dispatch_tensor_route(spans->call, &spans->dst, &spans->src, layout,
                              sorter_is_long(&spans->sorter), &route));
    bool by_gpu_alone = route.method == METHOD_KERNEL ||
                        (route.method == METHOD_BOX && way_is_gpus_alone(route.way));
    if (!spans->call->submission.state && !by_gpu_alone)
        spans->captured_bytes += bytes;
    return route.method == METHOD_JOB ? add_to_group(batch, layout, &route)
                                      : add_single(batch, layout, &route);
}

static void take_extent(struct box *box, const struct box *extent)
{
    box->width = extent->width;
    box->rows = extent->rows;
    box->slices = extent->slices;
    box->row_pitch = extent->row_pitch;
    box->slice_pitch = extent->slice_pitch;
}

static gfy_status submit_single(struct call *call, struct tensor_single *single)
{
    TRY(call_return(call));
    if (single->route.method == METHOD_BY_HOST)
        return tensor_copy_by_host(call, single);
    if (single->route.method == METHOD_BOX) {
        struct box dst;
        struct box src;
        layout_inner_boxes(&single->layout, &dst, &src);
        take_extent(&single->dst.box, &dst);
        take_extent(&single->src.box, &src);
        return dispatch_copy(call, &single->dst, &single->src);
    }
    struct submission *submission;
    uint64_t elements = layout_elements(&single->layout);
    TRY(call_enter(call, single->route.runner, &submission));
    TRY(tensor_kernel_move(submission, &single->layout, 0, elements));
    submission_count(submission, single->route.job.name,
                     elements * single->layout.dst.element.bytes);
    return GFY_OK;
}

gfy_status tensor_batch_submit(struct tensor_batch *batch)
{
    struct call *call = batch->spans.call;
    TRY(batch_submit(&batch->spans));
    for (struct tensor_group *group = batch->groups; group; group = group->next) {
        TRY(batch_keep_order(&batch->spans, group->runner));
        TRY(group->single ? submit_single(call, group->single)
                          : dispatch_tensors(call, group->runner, &group->list));
    }
    for (struct tensor_single *single = batch->singles; single; single = single->next)
        TRY(submit_single(call, single));
    return GFY_OK;
}

void tensor_batch_end(struct tensor_batch *batch)
{
    for (struct tensor_group *group; (group = batch->groups);) {
        batch->groups = group->next;
        tensor_list_clear(&group->list);
        free(group->single);
        free(group);
    }
    for (struct tensor_single *single; (single = batch->singles);) {
        batch->singles = single->next;
        free(single);
    }
    batch_end(&batch->spans);
}
