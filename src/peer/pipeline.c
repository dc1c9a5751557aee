/* Where neither context reaches both ends, one packs chunks into a ring and the other unpacks them,
 * ordered by events. The ring is in GPU memory for a direct pair, and else in pinned memory. */
#include "peer/pipeline.h"

#include "base/number.h"
#include "move/dma.h"
#include "peer/peers.h"

/* The second GPU starts one chunk late, so a copy needs many, but each costs six calls. */
#define AIM_OF_CHUNKS 16
#define MIN_CHUNK_BYTES (512 * KIB)

struct party {
    const struct operand *end;
    struct box box;
    struct helper *helper;
    struct slot ring; /* as its context sees it */
};

struct peer_pipeline {
    struct call *call;
    struct party sender, receiver;
    size_t bytes, chunk_bytes;
};

static gfy_status find_runner(struct call *call, const struct operand *dst,
                              const struct operand *src, struct gpu_context **runner)
{
    bool pulls_first = dst->owner == call->submission.context;
    const struct operand *ends[2] = {pulls_first ? dst : src, pulls_first ? src : dst};
    bool mapped = false;
    for (int i = 0; i < 2 && !mapped; i++) {
        TRY(operand_is_mapped(call, ends[!i], ends[i]->owner, &mapped));
        *runner = mapped ? ends[i]->owner : NULL;
    }
    return GFY_OK;
}

gfy_status relay_plan(struct call *call, const struct operand *dst, const struct operand *src,
                      struct relay_plan *plan)
{
    struct peer_verdict verdict;
    struct submission *submission;
    TRY(peers_judge(&call->guard, src->owner, dst->owner, &verdict));
    TRY(call_enter(call, NULL, &submission));
    *plan = (struct relay_plan){.direct = verdict.direct};
    return verdict.direct ? find_runner(call, dst, src, &plan->runner) : GFY_OK;
}

static gfy_status enlist(struct call *call, struct party *party, struct slot ring)
{
    party->box = party->end->box;
    box_collapse(&party->box, &party->box);
    TRY(call_fork(call, party->end->owner, &party->helper));
    party->ring = ring;
    if (!ring.host)
        return GFY_OK;
    struct address_region region;
    TRY(address_find(call->submission.cuda, ring.host, &region));
    party->ring.device = address_on_device(&region, ring.host);
    return GFY_OK;
}

/* A party's step for one chunk: wait for the other's use of the slot, copy, and tell it. */
static gfy_status step(const struct peer_pipeline *pipeline, const struct party *party,
                       size_t chunk)
{
    bool sends = party == &pipeline->sender;
    const struct party *other = sends ? &pipeline->receiver : &pipeline->sender;
    struct submission *submission = &party->helper->submission;
    size_t index = chunk % HELPER_EVENTS;
    size_t offset = chunk * pipeline->chunk_bytes;
    size_t bytes = size_min(pipeline->chunk_bytes, pipeline->bytes - offset);
    struct slot slot = slot_after(party->ring, index * pipeline->chunk_bytes);

    TRY(context_guard_switch(&pipeline->call->guard, submission->context->handle));
    if (!sends || chunk >= HELPER_EVENTS)
        TRY(SUBMIT(submission, cuStreamWaitEvent, submission->stream,
                   other->helper->helper->events[index], 0));
    TRY(sends ? dma_pack(submission, slot, &party->box, offset, bytes)
              : dma_unpack(submission, &party->box, offset, bytes, slot));
    return SUBMIT(submission, cuEventRecord, party->helper->helper->events[index],
                  submission->stream);
}

static gfy_status pass_through(struct peer_pipeline *pipeline, struct slot ring, size_t ring_bytes)
{
    size_t aim =
        size_floor_power_of_two(size_max(pipeline->bytes / AIM_OF_CHUNKS, MIN_CHUNK_BYTES));
    pipeline->chunk_bytes = size_min(aim, ring_bytes / HELPER_EVENTS);
    TRY(enlist(pipeline->call, &pipeline->sender, ring));
    TRY(enlist(pipeline->call, &pipeline->receiver, ring));
    for (size_t chunk = 0; chunk * pipeline->chunk_bytes < pipeline->bytes; chunk++) {
        TRY(step(pipeline, &pipeline->sender, chunk));
        TRY(step(pipeline, &pipeline->receiver, chunk));
    }
    return GFY_OK;
}

static gfy_status copy_by_ring(struct call *call, const struct operand *dst,
                               const struct operand *src, CUdeviceptr on_gpu)
{
    struct gpu_context *lender = call->submission.context;
    struct peer_pipeline pipeline = {
        call, {.end = src}, {.end = dst}, .bytes = box_bytes(&dst->box)};
    struct lane *lane;
    TRY(submission_borrow_ring(&call->submission, &lane));
    struct slot ring = lane->ring;
    if (on_gpu)
        ring = (struct slot){.device = on_gpu + (ring.device - lender->rings.device)};

    struct error first = {0};
    error_keep(&first, pass_through(&pipeline, ring, lane->ring_bytes));
    error_keep(&first, call_join(call));
    error_keep(&first, submission_return_ring(&call->submission, lane));
    if (first.status == GFY_OK)
        submission_count(&call->submission, on_gpu ? GFY_ROUTE_PEER_DIRECT : GFY_ROUTE_PEER_STAGED,
                         pipeline.bytes);
    return error_raise(&first);
}

gfy_status peer_pipeline_copy(struct call *call, const struct operand *dst,
                              const struct operand *src)
{
    int from_gpu = src->owner->gpu;
    int to_gpu = dst->owner->gpu;
    struct relay_plan plan;
    TRY(relay_plan(call, dst, src, &plan));
    if (!plan.runner) {
        TRY(submission_check_staging(&call->submission));
        struct peers *peers = call->guard.engine->peers;
        return copy_by_ring(
            call, dst, src,
            plan.direct ? peers_ring(peers, call->submission.context, from_gpu, to_gpu) : 0);
    }
    struct submission *submission;
    TRY(call_enter(call, plan.runner, &submission));
    TRY(dma_copy(submission, dst->box, src->box));
    submission_count(submission, GFY_ROUTE_PEER_DIRECT, box_bytes(&dst->box));
    return GFY_OK;
}
