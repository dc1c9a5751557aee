/* The calls that read, write and flush a file. Each is a batch whose one end is the file's store.
 */
#include "file/request.h"

static struct file_span span_at(const void *any, size_t index)
{
    const struct file_request *request = any;
    gfy_write_piece piece;
    if (request->writing) {
        piece = ((const gfy_write_piece *)request->items)[index];
    } else {
        const gfy_read_piece *read = (const gfy_read_piece *)request->items + index;
        piece = (gfy_write_piece){read->dst, read->bytes, read->offset};
    }
    uintptr_t start = (uintptr_t)piece.src;
    return (struct file_span){start, start + piece.bytes, piece.offset, piece.bytes, true};
}

gfy_status file_check_range(uint64_t offset, uint64_t bytes)
{
    if (offset <= OS_FILE_MAX_BYTES - bytes)
        return GFY_OK;
    return error_set(GFY_ERROR_ARGUMENT,
                     "%llu bytes at offset %llu end past the largest possible file. Is the "
                     "offset negative?",
                     (unsigned long long)bytes, (unsigned long long)offset);
}

static gfy_status add_piece(struct tensor_batch *batch, const struct file_request *request,
                            size_t index)
{
    struct file_span span = span_at(request, index);
    if (!span.bytes)
        return GFY_OK;
    TRY(batch_add(&batch->spans, request->writing ? span.offset : span.start,
                  request->writing ? span.start : span.offset, span.bytes));
    return file_check_range(span.offset, span.bytes);
}

static const struct file_item_type piece_type = {"piece", span_at, add_piece};

/* The items are not checked yet, but if one is bad the result is never used. */
static struct file_extent extent_of(const struct file_request *request)
{
    struct file_extent extent = {.scattered = !request->writing};
    for (size_t i = 0; i < request->count; i++) {
        struct file_span span = request->type->span_at(request, i);
        if (!span.bytes)
            continue;
        extent.scattered |= extent.bytes && span.offset != extent.high;
        extent.low = extent.bytes ? size_min(extent.low, span.offset) : span.offset;
        extent.high = size_max(extent.high, span.offset + span.bytes);
        extent.bytes = size_min(extent.bytes + span.bytes, OS_FILE_MAX_BYTES);
    }
    return extent;
}

static gfy_status submit_items(const struct file_request *request, struct tensor_batch *batch)
{
    const struct file_item_type *type = request->type;
    struct alias_check aliases = {request->file, request->writing, request, request->count,
                                  .span_at = type->span_at};
    for (size_t i = 0; i < request->count; i++) {
        gfy_status status = type->add(batch, request, i);
        if (status != GFY_OK)
            return request->is_batch
                       ? error_set(status, "%s %zu: %s", type->noun, i, gfy_last_error())
                       : status;
        struct file_span span = type->span_at(request, i);
        if (span.bytes)
            aliases_note(&aliases, request->writing ? &batch->spans.src : &batch->spans.dst, span);
    }
    TRY(aliases_refuse(&aliases));
    return tensor_batch_submit(batch);
}

static gfy_status submit_on_store(const struct file_request *request, struct call *call,
                                  struct store *store)
{
    if (!request->count)
        return file_store_submit_sync(store, &call->submission);
    struct tensor_batch batch = {0};
    gfy_status status = batch_begin(&batch.spans, call, request->count, store, request->writing);
    if (status == GFY_OK)
        status = submit_items(request, &batch);
    tensor_batch_end(&batch);
    return status;
}

static gfy_status submit_request(const struct file_request *request, struct call *call)
{
    if (!call->submission.state)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "the stream is capturing a graph, which cannot replay work on a file. "
                         "Read or write outside the capture");
    struct file_use *use;
    struct store *store;
    TRY(file_use_begin(request->file, call, &use));
    TRY(file_store_create(request->file, use, extent_of(request), &store));
    gfy_status status = submit_on_store(request, call, store);
    store_release(store);
    return file_use_end(use, call, status);
}

static gfy_status run(const struct file_request *request, gfy_stream stream)
{
    struct call call;
    gfy_status status = call_begin(&call, request->file->engine, stream, request->name);
    return call_end(&call, status == GFY_OK ? submit_request(request, &call) : status);
}

gfy_status file_request_run(const struct file_request *request, gfy_stream stream)
{
    TRY(file_check(request->file));
    if (!(request->file->flags & (request->writing ? GFY_FILE_WRITE : GFY_FILE_READ))) {
        if (request->writing)
            file_fail(request->file, "write", "it was opened without GFY_FILE_WRITE");
        else
            file_fail(request->file, "read", "it was opened without GFY_FILE_READ");
        return GFY_ERROR_ARGUMENT;
    }
    if (!request->count)
        return GFY_OK;
    TRY(batch_check_count(request->items, request->count, request->type->noun));
    return run(request, stream);
}

gfy_status gfy_read(gfy_file *file, void *dst, size_t bytes, uint64_t offset, gfy_stream stream)
{
    gfy_read_piece piece = {dst, bytes, offset};
    return file_request_run(
        &(struct file_request){__func__, file, &piece_type, &piece, .count = bytes != 0}, stream);
}

gfy_status gfy_write(gfy_file *file, const void *src, size_t bytes, uint64_t offset,
                     gfy_stream stream)
{
    gfy_write_piece piece = {src, bytes, offset};
    return file_request_run(
        &(struct file_request){__func__, file, &piece_type, &piece, bytes != 0, .writing = true},
        stream);
}

gfy_status gfy_read_batch(gfy_file *file, const gfy_read_piece *pieces, size_t count,
                          gfy_stream stream)
{
    return file_request_run(
        &(struct file_request){__func__, file, &piece_type, pieces, count, .is_batch = true},
        stream);
}

gfy_status gfy_write_batch(gfy_file *file, const gfy_write_piece *pieces, size_t count,
                           gfy_stream stream)
{
    return file_request_run(&(struct file_request){__func__, file, &piece_type, pieces, count,
                                                   .writing = true, .is_batch = true},
                            stream);
}

gfy_status gfy_file_sync(gfy_file *file, gfy_stream stream)
{
    TRY(file_check(file));
    return run(&(struct file_request){__func__, .file = file}, stream);
}
