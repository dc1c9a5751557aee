/* Many small pieces between two contexts that cannot reach each other's memory. In each round, one
 * gathers a bufferful of them into host memory, and the other scatters them. */
#include "peer/peers.h"

#include "base/number.h"
#include "move/host_store.h"
#include "move/jobs.h"

struct round {
    struct list down, up;
    bool by_kernel;
};

static gfy_status queue_half(struct call *call, struct gpu_context *context, struct list *list,
                             struct host_store *buffer, bool by_kernel)
{
    struct helper *helper;
    TRY(call_fork(call, context, &helper));
    struct job_route route = {GFY_ROUTE_PEER_STAGED, .by_kernel = by_kernel && context->move_slots,
                              .uncounted = list->bytes_by_way[WAY_DOWN]};
    TRY(list_job_submit(&helper->submission, list, &buffer->store, route));
    return call_join(call);
}

static gfy_status queue_rounds(struct call *call, struct gpu_context *to, struct gpu_context *from,
                               const struct list *list, struct host_store *buffer,
                               struct round *round)
{
    uint64_t done = 0;
    for (size_t i = 0; i < list->count;) {
        const struct list_item *item = &list->items[i];
        size_t used = round->down.bytes;
        size_t bytes = size_min(item->bytes - done, buffer->bytes - used);
        TRY(list_add(&round->down, (struct list_item){used, item->src + done, bytes, WAY_DOWN}));
        TRY(list_add(&round->up, (struct list_item){item->dst + done, used, bytes, WAY_UP}));
        done = (done + bytes) % item->bytes;
        i += !done;
        if (used + bytes < buffer->bytes && i < list->count)
            continue;
        TRY(queue_half(call, from, &round->down, buffer, round->by_kernel));
        TRY(queue_half(call, to, &round->up, buffer, round->by_kernel));
    }
    return GFY_OK;
}

gfy_status peer_batch_copy(struct call *call, struct gpu_context *to, struct gpu_context *from,
                           const struct list *list, bool by_kernel)
{
    struct host_store *buffer;
    struct round round = {.by_kernel = by_kernel};
    TRY(host_store_create(size_min(list->bytes, HOST_STORE_MAX_BYTES), &buffer));
    gfy_status status = queue_rounds(call, to, from, list, buffer, &round);
    list_clear(&round.down);
    list_clear(&round.up);
    store_release(&buffer->store);
    return status;
}
