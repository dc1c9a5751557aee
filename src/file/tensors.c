/* The calls that read and write tensors. */
#include "file/request.h"

static gfy_status layout_of(const struct file_request *request, size_t index, struct layout *layout,
                            bool *empty)
{
    const gfy_stored_tensor *item = (const gfy_stored_tensor *)request->items + index;
    const gfy_tensor *memory = &item->tensor;
    gfy_tensor stored = {NULL, item->stored_type, memory->dimensions, .shape = memory->shape};
    bool writing = request->writing;
    TRY(layout_from_tensors(layout, writing ? &stored : memory, writing ? memory : &stored,
                            request->flags, empty));
    if (*empty)
        return GFY_OK;
    struct view *view = writing ? &layout->dst : &layout->src;
    view->address += item->offset;
    return file_check_range(item->offset, layout_elements(layout) * view->element.bytes);
}

static struct file_span span_at(const void *any, size_t index)
{
    const struct file_request *request = any;
    struct layout layout;
    bool empty;
    if (layout_of(request, index, &layout, &empty) != GFY_OK || empty)
        return (struct file_span){0};
    struct file_span span = {.verbatim = layout_is_span(&layout)};
    uint64_t lowest;
    uint64_t reach;
    layout_reach(&layout, request->writing ? &layout.dst : &layout.src, &span.offset, &span.bytes);
    layout_reach(&layout, request->writing ? &layout.src : &layout.dst, &lowest, &reach);
    span.start = lowest;
    span.end = lowest + reach;
    return span;
}

static gfy_status add(struct tensor_batch *batch, const struct file_request *request, size_t index)
{
    const void *data = ((const gfy_stored_tensor *)request->items)[index].tensor.data;
    struct layout layout;
    bool empty;
    TRY(layout_of(request, index, &layout, &empty));
    return empty ? GFY_OK : tensor_batch_add(batch, &layout, data, data);
}

static const struct file_item_type tensor_type = {"tensor", span_at, add};

gfy_status gfy_read_tensors(gfy_file *file, const gfy_stored_tensor *tensors, size_t count,
                            unsigned flags, gfy_stream stream)
{
    return file_request_run(
        &(struct file_request){__func__, file, &tensor_type, tensors, count, false, true, flags},
        stream);
}

gfy_status gfy_write_tensors(gfy_file *file, const gfy_stored_tensor *tensors, size_t count,
                             unsigned flags, gfy_stream stream)
{
    return file_request_run(
        &(struct file_request){__func__, file, &tensor_type, tensors, count, true, true, flags},
        stream);
}
