/* A tensor that no one job can move: between two GPUs that do not reach each other, or with no
 * kernel to permute it. In each round, one job packs a part of it into host memory, and another
 * takes it from there. */
#include "copy/tensor_batch.h"

#include "copy/dispatch.h"
#include "move/host_store.h"

struct detour {
    struct call *call;
    const struct tensor_single *pair;
    struct host_store *buffer;
    struct element element; /* in the buffer */
};

/* The two jobs may run in different contexts, so each waits for all that is queued before it. */
static gfy_status queue_half(const struct detour *detour, const struct layout *part, bool packs)
{
    struct call *call = detour->call;
    struct layout layout = *part;
    struct operand dst = detour->pair->dst;
    struct operand src = detour->pair->src;
    char *start = detour->buffer->start;
    *(packs ? &dst : &src) = (struct operand){
        box_span((struct slot){.host = start}, detour->buffer->bytes), .address = start};
    layout_pack_as(&layout, packs ? &layout.dst : &layout.src, detour->element,
                   cuda_address(start));
    struct route route;
    TRY(dispatch_tensor_route(call, &dst, &src, &layout, true, &route));
    struct helper *helper;
    if (route.runner != call->submission.context)
        TRY(call_fork(call, route.runner, &helper));
    struct tensor_list list = {route.way, route.job.by_kernel,
                               dst.box.store ? dst.box.store : src.box.store,
                               .buffer = &detour->buffer->store};
    gfy_status status = tensor_list_add(&list, &layout);
    if (status == GFY_OK)
        status = dispatch_tensors(call, route.runner, &list);
    tensor_list_clear(&list);
    return status == GFY_OK ? call_join(call) : status;
}

/* Cuts the first dimension whose entries fit in the buffer, so each round is a layout of its own.
 */
static gfy_status queue_rounds(const struct detour *detour, const struct layout *whole)
{
    uint64_t room = detour->buffer->bytes / detour->element.bytes;
    uint64_t entry = layout_elements(whole) / whole->shape[0];
    uint64_t outside = 1;
    unsigned cut = 0;
    struct layout part = *whole;
    for (; entry > room; entry /= whole->shape[++cut]) {
        outside *= whole->shape[cut];
        part.shape[cut] = 1;
    }
    for (uint64_t i = 0; i < outside; i++) {
        for (uint64_t at = 0; at < whole->shape[cut]; at += part.shape[cut]) {
            part.shape[cut] = size_min(room / entry, whole->shape[cut] - at);
            part.dst.address = layout_box_address(whole, &whole->dst, cut, i) +
                               at * (uint64_t)whole->dst.strides[cut];
            part.src.address = layout_box_address(whole, &whole->src, cut, i) +
                               at * (uint64_t)whole->src.strides[cut];
            TRY(queue_half(detour, &part, true));
            TRY(queue_half(detour, &part, false));
        }
    }
    return GFY_OK;
}

gfy_status tensor_copy_by_host(struct call *call, const struct tensor_single *pair)
{
    struct layout layout = pair->layout;
    layout_order_by(&layout, pair->src.box.store ? &layout.src : &layout.dst);
    bool narrows = layout.dst.element.bytes < layout.src.element.bytes;
    struct detour detour = {call, pair,
                            .element = narrows ? layout.dst.element : layout.src.element};
    /* A program that wants little staging memory would not want a large buffer either. */
    size_t most = size_min(HOST_STORE_MAX_BYTES, call->submission.context->cap->bytes / 2);
    TRY(host_store_create(size_min(layout_elements(&layout) * detour.element.bytes, most),
                          &detour.buffer));
    gfy_status status = queue_rounds(&detour, &layout);
    store_release(&detour.buffer->store);
    return status;
}
