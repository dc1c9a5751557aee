/* Where neither context reaches both ends, one packs chunks into a ring and the other unpacks them,
 * ordered by events. The ring is in GPU memory for a direct pair, and else in pinned memory. */
#include "peer/pipeline.h"

#include "base/number.h"
#include "move/dma.h"
#include "peer/peers.h"

/* The second GPU starts one chunk late, so a copy needs many, but each costs six calls. */
#define AIM_OF_CHUNKS 16
#define LEAST_CHUNK_BYTES (512 * KIB)

struct party {
    const struct end *end;
    struct box box;
    struct branch *branch;
    struct slot ring; /* as its context sees it */
};

struct relay {
    struct call *call;
    struct party sender, receiver;
    size_t bytes, chunk_bytes;
};

static gfy_status find_runner(struct call *call, const struct end *dst, const struct end *src,
                              struct station **runner)
{
    bool pulls_first = dst->owner == call->queue.station;
    const struct end *ends[2] = {pulls_first ? dst : src, pulls_first ? src : dst};
    bool mapped = false;
    for (int i = 0; i < 2 && !mapped; i++) {
        TRY(end_is_mapped(call, ends[!i], ends[i]->owner, &mapped));
        *runner = mapped ? ends[i]->owner : NULL;
    }
    return GFY_OK;
}

gfy_status relay_plan(struct call *call, const struct end *dst, const struct end *src,
                      struct relay_plan *plan)
{
    struct peer_verdict verdict;
    struct queue *queue;
    TRY(peers_judge(&call->scope, src->owner, dst->owner, &verdict));
    TRY(call_enter(call, NULL, &queue));
    *plan = (struct relay_plan){.direct = verdict.direct};
    return verdict.direct ? find_runner(call, dst, src, &plan->runner) : GFY_OK;
}

static gfy_status enlist(struct call *call, struct party *party, struct slot ring)
{
    party->box = party->end->box;
    box_collapse(&party->box, &party->box);
    TRY(call_fork(call, party->end->owner, &party->branch));
    party->ring = ring;
    if (!ring.host)
        return GFY_OK;
    struct address_region region;
    TRY(address_find(call->queue.cuda, ring.host, &region));
    party->ring.device = address_on_device(&region, ring.host);
    return GFY_OK;
}

/* A party's step for one chunk: wait for the other's use of the slot, copy, and tell it. */
static gfy_status step(const struct relay *relay, const struct party *party, size_t chunk)
{
    bool sends = party == &relay->sender;
    const struct party *other = sends ? &relay->receiver : &relay->sender;
    struct queue *queue = &party->branch->queue;
    size_t index = chunk % SIDE_EVENTS;
    size_t offset = chunk * relay->chunk_bytes;
    size_t bytes = size_min(relay->chunk_bytes, relay->bytes - offset);
    struct slot slot = slot_after(party->ring, index * relay->chunk_bytes);

    TRY(scope_switch(&relay->call->scope, queue->station->context));
    if (!sends || chunk >= SIDE_EVENTS)
        TRY(QUEUE_CALL(queue, cuStreamWaitEvent, queue->stream, other->branch->side->events[index],
                       0));
    TRY(sends ? dma_pack(queue, slot, &party->box, offset, bytes)
              : dma_unpack(queue, &party->box, offset, bytes, slot));
    return QUEUE_CALL(queue, cuEventRecord, party->branch->side->events[index], queue->stream);
}

static gfy_status pass_through(struct relay *relay, struct slot ring, size_t ring_bytes)
{
    size_t aim = size_floor_power_of_two(size_max(relay->bytes / AIM_OF_CHUNKS, LEAST_CHUNK_BYTES));
    relay->chunk_bytes = size_min(aim, ring_bytes / SIDE_EVENTS);
    TRY(enlist(relay->call, &relay->sender, ring));
    TRY(enlist(relay->call, &relay->receiver, ring));
    for (size_t chunk = 0; chunk * relay->chunk_bytes < relay->bytes; chunk++) {
        TRY(step(relay, &relay->sender, chunk));
        TRY(step(relay, &relay->receiver, chunk));
    }
    return GFY_OK;
}

static gfy_status copy_by_ring(struct call *call, const struct end *dst, const struct end *src,
                               CUdeviceptr on_gpu)
{
    struct station *lender = call->queue.station;
    struct relay relay = {call, {.end = src}, {.end = dst}, .bytes = box_bytes(&dst->box)};
    struct lane *lane;
    TRY(queue_borrow_ring(&call->queue, &lane));
    struct slot ring = lane->ring;
    if (on_gpu)
        ring = (struct slot){.device = on_gpu + (ring.device - lender->rings.device)};

    struct error first = {0};
    error_keep(&first, pass_through(&relay, ring, lane->ring_bytes));
    error_keep(&first, call_join(call));
    error_keep(&first, queue_return_ring(&call->queue, lane));
    if (first.status == GFY_OK)
        queue_count(&call->queue, on_gpu ? GFY_ROUTE_PEER_DIRECT : GFY_ROUTE_PEER_STAGED,
                    relay.bytes);
    return error_raise(&first);
}

gfy_status relay_copy(struct call *call, const struct end *dst, const struct end *src)
{
    int from_gpu = src->owner->gpu;
    int to_gpu = dst->owner->gpu;
    struct relay_plan plan;
    TRY(relay_plan(call, dst, src, &plan));
    if (!plan.runner) {
        TRY(queue_check_staging(&call->queue));
        struct peers *peers = call->scope.engine->peers;
        return copy_by_ring(call, dst, src,
                            plan.direct ? peers_ring(peers, call->queue.station, from_gpu, to_gpu)
                                        : 0);
    }
    struct queue *queue;
    TRY(call_enter(call, plan.runner, &queue));
    TRY(dma_copy(queue, dst->box, src->box));
    queue_count(queue, GFY_ROUTE_PEER_DIRECT, box_bytes(&dst->box));
    return GFY_OK;
}
