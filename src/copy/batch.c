/* Checks, routes and sorts the pieces of a batch, and then queues them. */
#include "copy/batch.h"

#include "base/number.h"
#include "copy/dispatch.h"

gfy_status batch_check_count(const void *items, size_t count, const char *noun)
{
    if (!items)
        return error_set(GFY_ERROR_ARGUMENT, "%ss is NULL", noun);
    if (count > GFY_MOST_PIECES)
        return error_set(GFY_ERROR_ARGUMENT, "count is %zu, but a batch holds at most %zu %ss",
                         count, GFY_MOST_PIECES, noun);
    return GFY_OK;
}

gfy_status batch_begin(struct batch *batch, struct call *call, size_t count, struct store *store,
                       bool writes_store)
{
    struct box span = {.rows = 1, .slices = 1};
    *batch =
        (struct batch){call,
                       store,
                       {span, .written = true},
                       {.box = span},
                       .sorter = {count, .of_file = store, .in_order = store && store->in_order}};
    (writes_store ? &batch->dst : &batch->src)->box.store = store;
    return address_cache_create(&batch->cache, &call->submission, count);
}

void batch_end(struct batch *batch)
{
    sorter_clear(&batch->sorter);
    address_cache_destroy(&batch->cache);
}

gfy_status batch_locate(struct batch *batch, struct operand *operand, uint64_t at, size_t bytes)
{
    operand->box.width = operand->box.row_pitch = operand->box.slice_pitch = bytes;
    operand->box.position = at;
    if (operand->box.store)
        return GFY_OK;
    return address_cache_locate(&batch->cache, batch->call, operand,
                                operand->written ? "dst" : "src", cuda_pointer(at));
}

static gfy_status locate_piece(struct batch *batch, struct list_item piece)
{
    TRY(call_return(batch->call));
    TRY(batch_locate(batch, &batch->dst, piece.dst, piece.bytes));
    TRY(batch_locate(batch, &batch->src, piece.src, piece.bytes));
    return operand_check_apart(&batch->dst, &batch->src);
}

/* `given` has the caller's addresses, which stand wherever the workers do the moving. */
static gfy_status add_to_list(struct batch *batch, const struct route *route,
                              struct list_item given)
{
    struct list_item item = given;
    item.way = route->way;
    if (item.way != WAY_DOWN && !way_is_on_host(item.way))
        item.dst = batch->dst.box.device;
    if (item.way != WAY_UP && !way_is_on_host(item.way))
        item.src = batch->src.box.device;
    bool by_host = route->method == METHOD_PEER_RING;
    struct sorter_group key = {.runner = route->runner,
                               .sender = by_host ? batch->src.owner : NULL,
                               .over_peer_link =
                                   !by_host && route->job.name == GFY_ROUTE_PEER_DIRECT};
    key.large =
        item.bytes >= SORTER_MIN_LARGE_BYTES && item.way != WAY_ON_GPU && !way_is_on_host(item.way);
    /* Pieces that must keep their order go as one list, so their mean size decides. */
    if (batch->sorter.in_order)
        key.large = batch->store->bytes / batch->sorter.count >= SORTER_MIN_LARGE_BYTES;
    struct list *list;
    TRY(sorter_list_for(&batch->sorter, key, &list));
    if (!batch->own_list && key.runner == batch->call->submission.context && !key.sender &&
        !key.over_peer_link && !key.large) {
        TRY(list_reserve(list, batch->sorter.count));
        batch->own_list = list;
    }
    return list_add(list, item);
}

gfy_status batch_add(struct batch *batch, uint64_t dst, uint64_t src, size_t bytes)
{
    struct list_item piece = {dst, src, .bytes = bytes};
    struct route route;
    TRY(locate_piece(batch, piece));
    /* Under capture, what the GPU can copy alone stays a plain node, which needs no lane. */
    if (!batch->call->submission.state) {
        TRY(dispatch_route(batch->call, &batch->dst, &batch->src, false, &route));
        if (route.method != METHOD_JOB)
            return list_add(&batch->sorter.singles, piece);
        batch->captured_bytes += bytes;
    }
    /* Adjacent registrations may spare a single its staging, which only the router finds out. */
    bool staged =
        way_is_staged(router_way(operand_reach(&batch->dst), operand_reach(&batch->src))) &&
        batch->dst.region.kind != ADDRESS_PINNED && batch->src.region.kind != ADDRESS_PINNED;
    if (sorter_wants_single(&batch->sorter, bytes, staged))
        return list_add(&batch->sorter.singles, piece);
    TRY(dispatch_route(batch->call, &batch->dst, &batch->src, true, &route));
    return add_to_list(batch, &route, piece);
}

/* Another context's job runs in a helper stream, and so beside the others unless tied to them. */
gfy_status batch_keep_order(struct batch *batch, struct gpu_context *runner)
{
    struct call *call = batch->call;
    struct helper *helper;
    if (!batch->sorter.in_order)
        return GFY_OK;
    TRY(call_join(call));
    return runner == call->submission.context ? GFY_OK : call_fork(call, runner, &helper);
}

gfy_status batch_submit(struct batch *batch)
{
    if (batch->captured_bytes)
        TRY(submission_make_room(&batch->call->submission,
                                 batch->captured_bytes +
                                     (batch->own_list ? batch->own_list->bytes : 0)));
    for (struct sorter_group *group = batch->sorter.groups; group; group = group->next) {
        TRY(batch_keep_order(batch, group->runner));
        TRY(dispatch_group(batch->call, group, batch->store));
    }
    for (size_t i = 0; i < batch->sorter.singles.count; i++) {
        TRY(locate_piece(batch, batch->sorter.singles.items[i]));
        TRY(dispatch_copy(batch->call, &batch->dst, &batch->src));
    }
    return GFY_OK;
}

/* The lowest and highest host addresses in a run of pieces. */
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
    return piece->bytes && piece->bytes < SORTER_MIN_LARGE_BYTES && distance >= piece->bytes &&
           0 - distance >= piece->bytes;
}

/* batch_add for pieces that lie in memory which the cache knows to need no checks. Returns the
 * first that does not, or `end`. Most pieces go this way, and the GPU cannot start until the last
 * has. */
static const gfy_piece *add_plain(struct batch *batch, const gfy_piece *piece, const gfy_piece *end)
{
    struct list *list = batch->own_list;
    struct address_cache *cache = &batch->cache;
    const struct cached_region *to = address_cache_after(&batch->dst);
    const struct cached_region *from = address_cache_after(&batch->src);
    struct hull hull = {UINTPTR_MAX, 0};
    for (; piece < end && is_small_and_apart(piece) &&
           address_cache_as_plain(cache, &to, piece->dst, piece->bytes) &&
           address_cache_as_plain(cache, &from, piece->src, piece->bytes);
         piece++) {
        struct list_item item = {cuda_address(piece->dst), cuda_address(piece->src), piece->bytes,
                                 router_way(to->reach, from->reach)};
        widen(&hull, to, item.dst, item.bytes);
        widen(&hull, from, item.src, item.bytes);
        if (item.way == WAY_OVER_LINK) {
            item.dst += to->shift;
            item.src += from->shift;
        }
        list_put(list, item);
    }
    if (hull.low < hull.high)
        submission_use(&batch->call->submission, cuda_pointer(hull.low), hull.high - hull.low);
    return piece;
}

static gfy_status copy_pieces(struct batch *batch, const gfy_piece *pieces, size_t count)
{
    for (const gfy_piece *piece = pieces, *end = pieces + count; piece < end;) {
        gfy_status status = GFY_OK;
        if (piece->bytes)
            status =
                batch_add(batch, cuda_address(piece->dst), cuda_address(piece->src), piece->bytes);
        if (status != GFY_OK)
            return error_set(status, "piece %zu: %s", (size_t)(piece - pieces), gfy_last_error());
        piece = batch->own_list ? add_plain(batch, piece + 1, end) : piece + 1;
    }
    return batch_submit(batch);
}

gfy_status gfy_copy_batch(gfy_engine *engine, const gfy_piece *pieces, size_t count,
                          gfy_stream stream)
{
    if (!count)
        return engine_check(engine);
    TRY(batch_check_count(pieces, count, "piece"));
    struct call call;
    struct batch batch = {0};
    gfy_status status = call_begin(&call, engine, stream, __func__);
    if (status == GFY_OK)
        status = batch_begin(&batch, &call, count, NULL, false);
    if (status == GFY_OK)
        status = copy_pieces(&batch, pieces, count);
    batch_end(&batch);
    return call_end(&call, status);
}
