/* The calls that read, write and flush a file. Each is a batch whose one end is the file's store.
 */
#include "base/log.h"
#include "copy/batch.h"
#include "file/aliases.h"

/* With no pieces, it is a flush. */
struct request {
    const char *name; /* of the public call */
    gfy_file *file;
    const gfy_read_piece *reads;
    const gfy_write_piece *writes;
    size_t count;
    bool is_batch; /* so an error names its piece */
};

static gfy_write_piece piece_at(const struct request *request, size_t index)
{
    if (request->writes)
        return request->writes[index];
    ASSERT(request->reads);
    const gfy_read_piece *read = &request->reads[index];
    return (gfy_write_piece){read->dst, read->bytes, read->offset};
}

/* The pieces are not checked yet, but if one is bad the result is never used. */
static struct file_extent extent_of(const struct request *request)
{
    struct file_extent extent = {0};
    for (size_t i = 0; i < request->count; i++) {
        gfy_write_piece piece = piece_at(request, i);
        if (!piece.bytes)
            continue;
        extent.low = extent.bytes ? size_min(extent.low, piece.offset) : piece.offset;
        extent.high = size_max(extent.high, piece.offset + piece.bytes);
        extent.bytes = size_min(extent.bytes + piece.bytes, OS_FILE_MAX_BYTES);
    }
    return extent;
}

static struct file_span span_at(const void *request, size_t index)
{
    gfy_write_piece piece = piece_at(request, index);
    uintptr_t start = (uintptr_t)piece.src;
    return (struct file_span){start, start + piece.bytes, piece.offset, piece.bytes, true};
}

static gfy_status add_piece(struct batch *batch, gfy_write_piece piece, bool writing)
{
    uint64_t memory = cuda_address(piece.src);
    TRY(batch_add(batch, writing ? piece.offset : memory, writing ? memory : piece.offset,
                  piece.bytes));
    if (piece.offset <= OS_FILE_MAX_BYTES - piece.bytes)
        return GFY_OK;
    return error_set(GFY_ERROR_ARGUMENT,
                     "%zu bytes at offset %llu end past the largest possible file. Is the "
                     "offset negative?",
                     piece.bytes, (unsigned long long)piece.offset);
}

static gfy_status submit_pieces(const struct request *request, struct call *call,
                                struct store *store)
{
    struct batch batch;
    struct alias_check aliases = {request->file, request->writes, request, request->count,
                                  .span_at = span_at};
    gfy_status status = batch_begin(&batch, call, request->count, store, request->writes);
    for (size_t i = 0; i < request->count && status == GFY_OK; i++) {
        gfy_write_piece piece = piece_at(request, i);
        if (!piece.bytes)
            continue;
        status = add_piece(&batch, piece, request->writes);
        if (status == GFY_OK)
            aliases_note(&aliases, request->writes ? &batch.src : &batch.dst, span_at(request, i));
        else if (request->is_batch)
            error_format("piece %zu: %s", i, gfy_last_error());
    }
    if (status == GFY_OK)
        status = aliases_refuse(&aliases);
    if (status == GFY_OK)
        status = batch_submit(&batch);
    batch_end(&batch);
    return status;
}

static gfy_status submit_request(const struct request *request, struct call *call)
{
    if (!call->submission.state)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "the stream is capturing a graph, which cannot replay work on a file. "
                         "Read or write outside the capture");
    struct file_use *use;
    struct store *store;
    TRY(file_use_begin(request->file, call, &use));
    TRY(file_store_create(request->file, use, extent_of(request), &store));
    gfy_status status = request->count ? submit_pieces(request, call, store)
                                       : file_store_submit_sync(store, &call->submission);
    store_release(store);
    return file_use_end(use, call, status);
}

static gfy_status run(const struct request *request, gfy_stream stream)
{
    struct call call;
    gfy_status status = call_begin(&call, request->file->engine, stream, request->name);
    return call_end(&call, status == GFY_OK ? submit_request(request, &call) : status);
}

static gfy_status transfer(const struct request *request, unsigned access, gfy_stream stream)
{
    TRY(file_check(request->file));
    if (!(request->file->flags & access)) {
        if (access == GFY_FILE_READ)
            file_fail(request->file, "read", "it was opened without GFY_FILE_READ");
        else
            file_fail(request->file, "write", "it was opened without GFY_FILE_WRITE");
        return GFY_ERROR_ARGUMENT;
    }
    if (!request->count)
        return GFY_OK;
    TRY(batch_check_count(request->reads ? (const void *)request->reads : request->writes,
                          request->count));
    return run(request, stream);
}

gfy_status gfy_read(gfy_file *file, void *dst, size_t bytes, uint64_t offset, gfy_stream stream)
{
    gfy_read_piece piece = {dst, bytes, offset};
    return transfer(&(struct request){__func__, file, .reads = &piece, .count = bytes != 0},
                    GFY_FILE_READ, stream);
}

gfy_status gfy_write(gfy_file *file, const void *src, size_t bytes, uint64_t offset,
                     gfy_stream stream)
{
    gfy_write_piece piece = {src, bytes, offset};
    return transfer(&(struct request){__func__, file, .writes = &piece, .count = bytes != 0},
                    GFY_FILE_WRITE, stream);
}

gfy_status gfy_read_batch(gfy_file *file, const gfy_read_piece *pieces, size_t count,
                          gfy_stream stream)
{
    return transfer(&(struct request){__func__, file, pieces, NULL, count, true}, GFY_FILE_READ,
                    stream);
}

gfy_status gfy_write_batch(gfy_file *file, const gfy_write_piece *pieces, size_t count,
                           gfy_stream stream)
{
    return transfer(&(struct request){__func__, file, NULL, pieces, count, true}, GFY_FILE_WRITE,
                    stream);
}

gfy_status gfy_file_sync(gfy_file *file, gfy_stream stream)
{
    TRY(file_check(file));
    return run(&(struct request){__func__, .file = file}, stream);
}
