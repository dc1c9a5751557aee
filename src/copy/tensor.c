/* The public calls that copy tensors between memories. */
#include "gpuferry/tensor.h"

#include "copy/tensor_batch.h"

struct request {
    const char *name; /* of the public call */
    const gfy_tensor *dsts, *srcs;
    size_t count;
    unsigned flags;
    bool is_batch; /* so an error names its pair */
};

static gfy_status add_pair(struct tensor_batch *batch, const struct request *request, size_t index)
{
    struct layout layout;
    bool empty;
    const gfy_tensor *dst = &request->dsts[index];
    const gfy_tensor *src = &request->srcs[index];
    TRY(layout_from_tensors(&layout, dst, src, request->flags, &empty));
    return empty ? GFY_OK : tensor_batch_add(batch, &layout, dst->data, src->data);
}

static gfy_status copy_pairs(struct tensor_batch *batch, const struct request *request)
{
    for (size_t i = 0; i < request->count; i++) {
        gfy_status status = add_pair(batch, request, i);
        if (status != GFY_OK)
            return request->is_batch ? error_set(status, "tensor %zu: %s", i, gfy_last_error())
                                     : status;
    }
    return tensor_batch_submit(batch);
}

static gfy_status run(gfy_engine *engine, const struct request *request, gfy_stream stream)
{
    if (!request->dsts || !request->srcs)
        return error_set(GFY_ERROR_ARGUMENT, "%s%s is NULL", request->dsts ? "src" : "dst",
                         request->is_batch ? "s" : "");
    TRY(batch_check_count(request->dsts, request->count, "tensor"));
    struct call call;
    struct tensor_batch batch = {0};
    gfy_status status = call_begin(&call, engine, stream, request->name);
    if (status == GFY_OK)
        status = batch_begin(&batch.spans, &call, request->count, NULL, false);
    if (status == GFY_OK)
        status = copy_pairs(&batch, request);
    tensor_batch_end(&batch);
    return call_end(&call, status);
}

gfy_status gfy_copy_tensor(gfy_engine *engine, const gfy_tensor *dst, const gfy_tensor *src,
                           unsigned flags, gfy_stream stream)
{
    return run(engine, &(struct request){__func__, dst, src, 1, flags, false}, stream);
}

gfy_status gfy_copy_tensors(gfy_engine *engine, const gfy_tensor *dsts, const gfy_tensor *srcs,
                            size_t count, unsigned flags, gfy_stream stream)
{
    if (!count)
        return engine_check(engine);
    return run(engine, &(struct request){__func__, dsts, srcs, count, flags, true}, stream);
}
