/* Checks a batch's pieces and sorts them into a few lists, before any is queued. */
#include "gpuferry/copy.h"

#include "base/number.h"
#include "move/address_cache.h"
#include "peer/batch.h"
#include "peer/pipeline.h"

#include <stdlib.h>

/* The copy engine is faster than the pump, and needs no multiprocessor. It gets the pieces of a
 * batch that has only a few, and a limited number of the large ones. */
#define FEW_PIECES 4
#define LARGE_PIECE_BYTES (8 * MIB)
#define MAX_SINGLES 32

/* The pieces that go one way. `from` differs from `runner` if they must pass through the host. */
struct group {
    struct group *next;
    struct gpu_context *runner, *from;
    struct list list;
};

struct batch {
    struct call call;
    size_t count;
    struct operand dst, src; /* of the piece in hand */
    struct address_cache cache;
    struct group *groups;
    struct group *own_group; /* the one that runs in the stream's own context */
    size_t singles[MAX_SINGLES];
    size_t single_count;
};

static gfy_status locate_piece(struct batch *batch, const gfy_piece *piece)
{
    TRY(address_cache_locate(&batch->cache, &batch->call, &batch->dst, "dst", piece->dst,
                             piece->bytes));
    TRY(address_cache_locate(&batch->cache, &batch->call, &batch->src, "src", piece->src,
                             piece->bytes));
    return operand_check_apart(&batch->dst, &batch->src);
}

static gfy_status add_to_group(struct batch *batch, struct group key, struct list_item item)
{
    struct group *group = batch->groups;
    while (group && (group->runner != key.runner || group->from != key.from ||
                     group->list.counted != key.list.counted))
        group = group->next;
    if (!group) {
        group = malloc(sizeof *group);
        if (!group)
            return error_no_memory("a batch");
        *group = key;
        group->next = batch->groups;
        batch->groups = group;
    }
    if (!batch->own_group && key.runner == batch->call.submission.context && !key.list.counted) {
        batch->own_group = group;
        TRY(list_reserve(&group->list, batch->count));
    }
    return list_add(&group->list, item);
}

static gfy_status add_between_contexts(struct batch *batch)
{
    const struct operand *dst = &batch->dst;
    const struct operand *src = &batch->src;
    struct relay_plan plan;
    TRY(relay_plan(&batch->call, dst, src, &plan));
    struct group key = {.runner = plan.runner ? plan.runner : dst->owner,
                        .from = plan.runner ? plan.runner : src->owner,
                        .list.counted = true};
    return add_to_group(
        batch, key,
        (struct list_item){dst->box.device, src->box.device, dst->box.width, LIST_OVER_LINK});
}

/* By who reaches the destination, and then the source. */
static const enum list_way ways[][REACH_CPU + 1] = {{LIST_ON_GPU, LIST_OVER_LINK, LIST_UP},
                                                    {LIST_OVER_LINK, LIST_LOAD, LIST_LOAD},
                                                    {LIST_DOWN, LIST_LOAD, LIST_LOAD}};

/* Pinned memory is staged for other contexts, which may see it at another address. */
static enum reach reach_of(const struct box *end, bool sees_pinned)
{
    if (!end->host)
        return REACH_GPU;
    return end->device && sees_pinned ? REACH_BOTH : REACH_CPU;
}

static struct list_item item_for(const struct box *dst, const struct box *src, bool sees_pinned)
{
    enum list_way way = ways[reach_of(dst, sees_pinned)][reach_of(src, sees_pinned)];
    return (struct list_item){
        way == LIST_DOWN || way == LIST_LOAD ? cuda_address(dst->host) : dst->device,
        way == LIST_UP || way == LIST_LOAD ? cuda_address(src->host) : src->device, dst->width,
        way};
}

/* The hull of the host addresses in a run of pieces. */
struct hull {
    uintptr_t low, high;
};

static inline void widen(struct hull *hull, const struct cached_region *in, uintptr_t at,
                         size_t bytes)
{
    if (in->reach != REACH_GPU)
        *hull = (struct hull){size_min(hull->low, at), size_max(hull->high, at + bytes)};
}

static inline bool is_small_and_apart(const gfy_piece *piece)
{
    uintptr_t distance = (uintptr_t)piece->dst - (uintptr_t)piece->src;
    return piece->bytes && piece->bytes < LARGE_PIECE_BYTES && distance >= piece->bytes &&
           0 - distance >= piece->bytes;
}

/* Adds pieces while they raise no question, and gives the first that does, or `end`. This is the
 * way of most, and is kept short since the GPU cannot start until the last one is checked. */
static const gfy_piece *add_plain(struct batch *batch, const gfy_piece *piece, const gfy_piece *end)
{
    struct list *list = &batch->own_group->list;
    struct address_cache *cache = &batch->cache;
    const struct cached_region *to = address_cache_after(&batch->dst);
    const struct cached_region *from = address_cache_after(&batch->src);
    struct hull hull = {UINTPTR_MAX, 0};
    for (; piece < end && is_small_and_apart(piece) &&
           address_cache_as_plain(cache, &to, piece->dst, piece->bytes) &&
           address_cache_as_plain(cache, &from, piece->src, piece->bytes);
         piece++) {
        struct list_item item = {cuda_address(piece->dst), cuda_address(piece->src), piece->bytes,
                                 ways[to->reach][from->reach]};
        widen(&hull, to, item.dst, item.bytes);
        widen(&hull, from, item.src, item.bytes);
        if (item.way == LIST_OVER_LINK) {
            item.dst += to->shift;
            item.src += from->shift;
        }
        list_put(list, item);
    }
    if (hull.low < hull.high)
        submission_use_host(&batch->call.submission, cuda_pointer(hull.low), hull.high - hull.low);
    return piece;
}

static gfy_status add_to_list(struct batch *batch)
{
    struct gpu_context *own = batch->call.submission.context;
    struct gpu_context *runner = batch->dst.owner ? batch->dst.owner : batch->src.owner;
    if (batch->src.owner && batch->src.owner != runner)
        return add_between_contexts(batch);
    runner = runner ? runner : own;
    return add_to_group(batch, (struct group){.runner = runner, .from = runner},
                        item_for(&batch->dst.box, &batch->src.box, runner == own));
}

/* A graph can replay only what the stream's own GPU does alone. */
static gfy_status check_replayable(const struct batch *batch)
{
    const struct operand *ends[] = {&batch->dst, &batch->src};
    bool direct = !batch->dst.box.host || !batch->src.box.host;
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        direct &= ends[i]->box.device &&
                  (!ends[i]->owner || ends[i]->owner == batch->call.submission.context);
    return direct ? GFY_OK : submission_check_staging(&batch->call.submission);
}

static gfy_status sort_piece(struct batch *batch, const gfy_piece *piece, size_t index)
{
    TRY(locate_piece(batch, piece));
    if (!batch->call.submission.state)
        return check_replayable(batch);
    bool single = batch->count <= FEW_PIECES || piece->bytes >= LARGE_PIECE_BYTES;
    if (!single || batch->single_count == MAX_SINGLES)
        return add_to_list(batch);
    batch->singles[batch->single_count++] = index;
    return GFY_OK;
}

static gfy_status queue_single(struct batch *batch, const gfy_piece *piece)
{
    struct submission *submission;
    if (!piece->bytes)
        return GFY_OK;
    TRY(call_enter(&batch->call, NULL, &submission));
    TRY(locate_piece(batch, piece));
    return operand_copy(&batch->call, &batch->dst, &batch->src);
}

static gfy_status queue_group(struct call *call, struct group *group)
{
    if (group->from != group->runner)
        return peer_batch_copy(call, group->runner, group->from, &group->list);
    struct submission *submission;
    size_t peer_bytes = group->list.counted ? group->list.bytes : 0;
    TRY(call_enter(call, group->runner, &submission));
    TRY(list_queue(submission, &group->list, NULL));
    submission_count(submission, GFY_ROUTE_PEER_DIRECT, peer_bytes);
    return GFY_OK;
}

static gfy_status sort_pieces(struct batch *batch, const gfy_piece *pieces)
{
    for (const gfy_piece *piece = pieces, *end = pieces + batch->count; piece < end;) {
        size_t index = (size_t)(piece - pieces);
        gfy_status status = piece->bytes ? sort_piece(batch, piece, index) : GFY_OK;
        if (status != GFY_OK)
            return error_set(status, "piece %zu: %s", index, gfy_last_error());
        piece = batch->own_group ? add_plain(batch, piece + 1, end) : piece + 1;
    }
    return GFY_OK;
}

static gfy_status copy_pieces(struct batch *batch, const gfy_piece *pieces)
{
    TRY(address_cache_create(&batch->cache, batch->call.submission.context, batch->count));
    TRY(sort_pieces(batch, pieces));
    for (size_t i = 0; !batch->call.submission.state && i < batch->count; i++)
        TRY(queue_single(batch, &pieces[i]));
    for (struct group *group = batch->groups; group; group = group->next)
        TRY(queue_group(&batch->call, group));
    for (size_t i = 0; i < batch->single_count; i++)
        TRY(queue_single(batch, &pieces[batch->singles[i]]));
    return GFY_OK;
}

gfy_status gfy_copy_batch(gfy_engine *engine, const gfy_piece *pieces, size_t count,
                          gfy_stream stream)
{
    if (!count)
        return engine_check(engine);
    if (!pieces)
        return error_set(GFY_ERROR_ARGUMENT, "pieces is NULL");
    if (count > GFY_MOST_PIECES)
        return error_set(GFY_ERROR_ARGUMENT, "count is %zu, but a batch holds at most %zu pieces",
                         count, GFY_MOST_PIECES);
    struct box span = {.rows = 1, .slices = 1};
    struct batch batch = {.count = count, .dst = {span, .written = true}, .src = {.box = span}};
    gfy_status status = call_begin(&batch.call, engine, stream);
    if (status == GFY_OK)
        status = copy_pieces(&batch, pieces);
    for (struct group *group; (group = batch.groups);) {
        batch.groups = group->next;
        list_clear(&group->list);
        free(group);
    }
    address_cache_destroy(&batch.cache);
    return call_end(&batch.call, status);
}
