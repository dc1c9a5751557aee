/* Where neither context reaches both ends, one packs chunks into a ring and the other unpacks them,
 * ordered by events. The ring is in GPU memory for a direct pair, and else in pinned memory. */
#include "peer/peers.h"

#include "base/log.h"
#include "base/number.h"
#include "move/dma.h"

/* The second GPU starts one chunk late, so a copy needs many, but each costs six calls. */
#define AIM_OF_CHUNKS 16
#define MIN_CHUNK_BYTES (512 * KIB)

struct party {
    const struct operand *operand;
    struct box box;
    struct helper *helper;
    struct slot ring; /* as its context sees it */
};

struct peer_pipeline {
    struct call *call;
    struct party sender, receiver;
    size_t bytes, chunk_bytes;
};

static gfy_status join_party(struct call *call, struct party *party, struct slot ring)
{
    party->box = party->operand->box;
    box_collapse(&party->box, &party->box);
    TRY(call_fork(call, party->operand->owner, &party->helper));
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
                   other->helper->stream->events[index], 0));
    TRY(sends ? dma_pack(submission, slot, &party->box, offset, bytes)
              : dma_unpack(submission, &party->box, offset, bytes, slot));
    return SUBMIT(submission, cuEventRecord, party->helper->stream->events[index],
                  submission->stream);
}

static gfy_status pass_through(struct peer_pipeline *pipeline, struct slot ring, size_t ring_bytes)
{
    size_t aim =
        size_floor_power_of_two(size_max(pipeline->bytes / AIM_OF_CHUNKS, MIN_CHUNK_BYTES));
    pipeline->chunk_bytes = size_min(aim, ring_bytes / HELPER_EVENTS);
    TRY(join_party(pipeline->call, &pipeline->sender, ring));
    TRY(join_party(pipeline->call, &pipeline->receiver, ring));
    for (size_t chunk = 0; chunk * pipeline->chunk_bytes < pipeline->bytes; chunk++) {
        TRY(step(pipeline, &pipeline->sender, chunk));
        TRY(step(pipeline, &pipeline->receiver, chunk));
    }
    return GFY_OK;
}

gfy_status peer_pipeline_copy(struct call *call, const struct operand *dst,
                              const struct operand *src, gfy_route route)
{
    struct gpu_context *lender = call->submission.context;
    struct peer_pipeline pipeline = {
        call, {.operand = src}, {.operand = dst}, .bytes = box_bytes(&dst->box)};
    CUdeviceptr on_gpu = 0;
    if (route == GFY_ROUTE_PEER_DIRECT)
        on_gpu = peers_ring(call->guard.engine, lender, src->owner->gpu, dst->owner->gpu);
    if (route == GFY_ROUTE_PEER_DIRECT && !on_gpu)
        LOG(LOG_WARN,
            "a copy between GPUs is staged, since the driver gave no GPU memory for its ring");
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
