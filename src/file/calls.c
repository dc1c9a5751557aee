/* Checks the pieces of a read or write, and sorts them into ranges and lists before any is queued.
 */
#include "base/number.h"
#include "file/store.h"
#include "gpuferry/copy.h"
#include "move/address_cache.h"
#include "move/file_jobs.h"

#include <stdlib.h>

/* A range needs no multiprocessor, but the disk idles between two of them, and each takes room in
 * the stream's queue. So only a call's one piece, and a few very large ones, go as ranges. */
#define LARGE_PIECE_BYTES (32 * MIB)
#define MAX_RANGES 32

struct piece {
    struct file_range range;
    struct gpu_context *owner; /* NULL for the stream's own */
};

/* The pieces in one context's memory. */
struct group {
    struct group *next;
    struct gpu_context *owner;
    struct list list;
};

/* With no pieces, it is a flush. */
struct request {
    gfy_file *file;
    const gfy_read_piece *reads;
    const gfy_write_piece *writes;
    size_t count;
    bool batch; /* so an error names its piece */

    struct call call;
    struct operand end; /* of the piece in hand */
    struct address_cache cache;
    struct file_reach reach;
    struct group *groups;
    struct piece ranges[MAX_RANGES];
    size_t range_count;
};

static gfy_write_piece piece_at(const struct request *request, size_t index)
{
    if (request->writes)
        return request->writes[index];
    const gfy_read_piece *read = &request->reads[index];
    return (gfy_write_piece){read->dst, read->bytes, read->offset};
}

static gfy_status locate(struct request *request, gfy_write_piece given, struct piece *piece)
{
    struct operand *end = &request->end;
    end->written = !request->writes;
    end->box = box_span((struct slot){0}, given.bytes);
    TRY(address_cache_locate(&request->cache, &request->call, end, end->written ? "dst" : "src",
                             given.src, given.bytes));
    if (given.offset > OS_FILE_MAX_BYTES - given.bytes)
        return error_set(GFY_ERROR_ARGUMENT,
                         "%zu bytes at offset %llu end past the largest possible file. Is the "
                         "offset negative?",
                         given.bytes, (unsigned long long)given.offset);
    struct slot memory = {end->box.host, end->box.host ? 0 : end->box.device};
    *piece = (struct piece){{memory, given.offset, given.bytes},
                            end->owner == request->call.submission.context ? NULL : end->owner};
    return GFY_OK;
}

static struct list_item item_for(struct file_range range, bool writing)
{
    bool on_host = range.memory.host;
    uint64_t address = on_host ? cuda_address(range.memory.host) : range.memory.device;
    if (writing)
        return (struct list_item){range.offset, address, range.bytes,
                                  on_host ? LIST_SAVE : LIST_DOWN};
    return (struct list_item){address, range.offset, range.bytes, on_host ? LIST_LOAD : LIST_UP};
}

static gfy_status add_to_group(struct request *request, const struct piece *piece)
{
    struct group *group = request->groups;
    while (group && group->owner != piece->owner)
        group = group->next;
    if (!group) {
        group = malloc(sizeof *group);
        if (!group)
            return error_no_memory("a batch");
        *group = (struct group){.next = request->groups, .owner = piece->owner};
        request->groups = group;
    }
    return list_add(&group->list, item_for(piece->range, request->writes));
}

static gfy_status sort_piece(struct request *request, gfy_write_piece given)
{
    struct piece piece;
    TRY(locate(request, given, &piece));
    struct file_reach *reach = &request->reach;
    reach->low = reach->bytes ? size_min(reach->low, given.offset) : given.offset;
    reach->high = size_max(reach->high, given.offset + given.bytes);
    reach->bytes = size_min(reach->bytes + given.bytes, OS_FILE_MAX_BYTES);
    bool alone = request->count == 1 || given.bytes >= LARGE_PIECE_BYTES;
    if (!alone || request->range_count == MAX_RANGES)
        return add_to_group(request, &piece);
    request->ranges[request->range_count++] = piece;
    return GFY_OK;
}

static gfy_status sort_pieces(struct request *request)
{
    TRY(address_cache_create(&request->cache, request->call.submission.context, request->count));
    for (size_t i = 0; i < request->count; i++) {
        gfy_write_piece given = piece_at(request, i);
        gfy_status status = given.bytes ? sort_piece(request, given) : GFY_OK;
        if (status != GFY_OK)
            return request->batch ? error_set(status, "piece %zu: %s", i, gfy_last_error())
                                  : status;
    }
    return GFY_OK;
}

static gfy_status queue_pieces(struct request *request, struct list_store *store)
{
    struct submission *submission = &request->call.submission;
    if (!request->count)
        return file_queue_sync(submission, store);
    for (struct group *group = request->groups; group; group = group->next) {
        TRY(call_enter(&request->call, group->owner, &submission));
        TRY(list_queue(submission, &group->list, store));
    }
    for (size_t i = 0; i < request->range_count; i++) {
        TRY(call_enter(&request->call, request->ranges[i].owner, &submission));
        TRY(file_queue_range(submission, store, request->ranges[i].range, request->writes));
    }
    return GFY_OK;
}

static gfy_status queue_request(struct request *request)
{
    if (!request->call.submission.state)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "the stream is capturing a graph, which cannot replay work on a file. "
                         "Read or write outside the capture");
    TRY(sort_pieces(request));
    struct file_use *use;
    struct list_store *store;
    TRY(file_use_begin(request->file, &request->call, &use));
    TRY(file_store_create(request->file, use, request->reach, &store));
    gfy_status status = queue_pieces(request, store);
    list_store_release(store);
    return file_use_end(use, &request->call, status);
}

static gfy_status run(struct request *request, gfy_stream stream)
{
    gfy_status status = call_begin(&request->call, request->file->engine, stream);
    if (status == GFY_OK)
        status = queue_request(request);
    for (struct group *group; (group = request->groups);) {
        request->groups = group->next;
        list_clear(&group->list);
        free(group);
    }
    address_cache_destroy(&request->cache);
    return call_end(&request->call, status);
}

static gfy_status check_access(const gfy_file *file, unsigned access)
{
    TRY(file_check(file));
    if (file->flags & access)
        return GFY_OK;
    if (access == GFY_FILE_READ)
        file_fail(file, "read", "it was opened without GFY_FILE_READ");
    else
        file_fail(file, "write", "it was opened without GFY_FILE_WRITE");
    return GFY_ERROR_ARGUMENT;
}

static gfy_status transfer(struct request *request, unsigned access, gfy_stream stream)
{
    TRY(check_access(request->file, access));
    if (!request->count)
        return GFY_OK;
    if (!request->reads && !request->writes)
        return error_set(GFY_ERROR_ARGUMENT, "pieces is NULL");
    if (request->count > GFY_MOST_PIECES)
        return error_set(GFY_ERROR_ARGUMENT, "count is %zu, but a batch holds at most %zu pieces",
                         request->count, GFY_MOST_PIECES);
    return run(request, stream);
}

gfy_status gfy_read(gfy_file *file, void *dst, size_t bytes, uint64_t offset, gfy_stream stream)
{
    gfy_read_piece piece = {dst, bytes, offset};
    struct request request = {.file = file, .reads = &piece, .count = bytes != 0};
    return transfer(&request, GFY_FILE_READ, stream);
}

gfy_status gfy_write(gfy_file *file, const void *src, size_t bytes, uint64_t offset,
                     gfy_stream stream)
{
    gfy_write_piece piece = {src, bytes, offset};
    struct request request = {.file = file, .writes = &piece, .count = bytes != 0};
    return transfer(&request, GFY_FILE_WRITE, stream);
}

gfy_status gfy_read_batch(gfy_file *file, const gfy_read_piece *pieces, size_t count,
                          gfy_stream stream)
{
    struct request request = {.file = file, .reads = pieces, .count = count, .batch = true};
    return transfer(&request, GFY_FILE_READ, stream);
}

gfy_status gfy_write_batch(gfy_file *file, const gfy_write_piece *pieces, size_t count,
                           gfy_stream stream)
{
    struct request request = {.file = file, .writes = pieces, .count = count, .batch = true};
    return transfer(&request, GFY_FILE_WRITE, stream);
}

gfy_status gfy_file_sync(gfy_file *file, gfy_stream stream)
{
    TRY(file_check(file));
    return run(&(struct request){.file = file}, stream);
}
