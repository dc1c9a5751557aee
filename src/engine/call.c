/* Begins and ends a call, and forks and joins its branches. */
#include "engine/call.h"

#include <stdlib.h>

#define JOIN_TRIES 2

gfy_status call_begin(struct call *call, gfy_engine *engine, CUstream stream)
{
    call->queue = (struct queue){0};
    call->branches = NULL;
    TRY(scope_enter(&call->scope, engine));
    TRY(scope_use_stream(&call->scope, stream));
    return queue_begin(&call->queue, call->scope.station, stream);
}

static gfy_status come_back(struct call *call)
{
    return scope_switch(&call->scope, call->queue.station->context);
}

gfy_status call_find_gpu(struct call *call, int gpu, struct station **owner)
{
    *owner = call->queue.station;
    if (gpu == (*owner)->gpu)
        return GFY_OK;
    TRY(scope_use_gpu(&call->scope, gpu));
    *owner = call->scope.station;
    return come_back(call);
}

/* Another GPU's memory may be mapped for the stream's GPU and not for its own. */
static bool is_mapped_only_here(const struct call *call, const struct address_region *region)
{
    unsigned long long access;
    CUmemLocation gpu = {CU_MEM_LOCATION_TYPE_DEVICE, region->gpu};
    return region->is_mapping && region->mapped_here && region->gpu != call->queue.station->gpu &&
           call->queue.cuda->cuMemGetAccess(&access, &gpu, region->start) == CUDA_SUCCESS &&
           access == CU_MEM_ACCESS_FLAGS_PROT_NONE;
}

gfy_status call_find_owner(struct call *call, const struct address_region *region,
                           struct station **owner)
{
    *owner = region->kind == ADDRESS_DEVICE ? call->queue.station : NULL;
    if (!*owner || region->context == (*owner)->context || is_mapped_only_here(call, region))
        return GFY_OK;
    if (!region->context)
        return call_find_gpu(call, region->gpu, owner);
    TRY(scope_use_context(&call->scope, region->context));
    *owner = call->scope.station;
    return come_back(call);
}

static struct branch *find_branch(const struct call *call, const struct station *station)
{
    struct branch *branch = call->branches;
    while (branch && branch->queue.station != station)
        branch = branch->next;
    return branch;
}

static gfy_status add_branch(struct call *call, struct station *station, struct branch **added)
{
    struct branch *branch = *added = calloc(1, sizeof *branch);
    if (!branch)
        return error_no_memory("a transfer");
    branch->next = call->branches;
    call->branches = branch;
    TRY(sides_obtain(&station->sides, station->cuda, call->queue.track, &branch->side));
    call->queue.track->has_sides = true;
    TRY(queue_begin(&branch->queue, station, branch->side->stream));
    branch->queue.reports_to = call->queue.track;
    return GFY_OK;
}

gfy_status call_fork(struct call *call, struct station *station, struct branch **branch)
{
    struct track *track = call->queue.track;
    if (!track)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "the stream is capturing a graph, which cannot replay a transfer in "
                         "another context's memory. Transfer outside the capture");
    TRY(come_back(call));
    TRY(CUDA_CALL(station->cuda, cuEventRecord, track->event, call->queue.stream));
    TRY(scope_switch(&call->scope, station->context));
    *branch = find_branch(call, station);
    if (!*branch)
        TRY(add_branch(call, station, branch));
    struct queue *queue = &(*branch)->queue;
    return QUEUE_CALL(queue, cuStreamWaitEvent, queue->stream, track->event, 0);
}

gfy_status call_enter(struct call *call, struct station *station, struct queue **queue)
{
    *queue = &call->queue;
    if (!station || station == call->queue.station)
        return come_back(call);
    struct branch *branch = find_branch(call, station);
    TRY(branch ? scope_switch(&call->scope, station->context) : call_fork(call, station, &branch));
    *queue = &branch->queue;
    return GFY_OK;
}

static gfy_status wait_for_branch(struct call *call, struct queue *branch)
{
    TRY(scope_switch(&call->scope, branch->station->context));
    queue_seal(branch);
    if (branch->track->unsealed)
        TRY(CUDA_CALL(branch->cuda, cuEventRecord, branch->track->event, branch->stream));
    TRY(come_back(call));
    return QUEUE_CALL(&call->queue, cuStreamWaitEvent, call->queue.stream, branch->track->event, 0);
}

/* A branch that runs on unordered could spoil a ring, so the last resort is to wait for it here. */
static gfy_status join(struct call *call, struct queue *branch)
{
    gfy_status status = GFY_OK;
    for (int tries = 0; tries < JOIN_TRIES; tries++) {
        status = wait_for_branch(call, branch);
        if (status == GFY_OK)
            break;
    }
    if (status != GFY_OK) {
        queue_cancel(branch);
        branch->cuda->cuStreamSynchronize(branch->stream);
    }
    return status;
}

gfy_status call_join(struct call *call)
{
    struct error first = {0};
    for (struct branch *branch = call->branches; branch; branch = branch->next) {
        if (branch->joined != branch->queue.entries)
            error_keep(&first, join(call, &branch->queue));
        branch->joined = branch->queue.entries;
    }
    error_keep(&first, come_back(call));
    return error_raise(&first);
}

static void cancel(struct call *call)
{
    queue_cancel(&call->queue);
    for (struct branch *branch = call->branches; branch; branch = branch->next)
        queue_cancel(&branch->queue);
}

static gfy_status end_branches(struct call *call, gfy_status status)
{
    struct error first = {0};
    error_keep(&first, status);
    error_keep(&first, call_join(call));
    if (first.status != GFY_OK)
        cancel(call);
    for (struct branch *branch; (branch = call->branches);) {
        call->branches = branch->next;
        queue_end(&branch->queue);
        if (branch->side)
            side_release(branch->side);
        free(branch);
    }
    return error_raise(&first);
}

gfy_status call_end(struct call *call, gfy_status status)
{
    if (status != GFY_OK)
        cancel(call);
    if (call->branches)
        status = end_branches(call, status);
    queue_end(&call->queue);
    scope_leave(&call->scope);
    return status;
}
