/* Learns what each end of a copy is, and chooses the route. */
#include "move/operand.h"

#include "base/number.h"
#include "move/dma.h"
#include "move/linear_job.h"
#include "peer/pipeline.h"

/* The driver refuses a copy across two registrations, so each gets its own. Staging is better once
 * they are so small that the pauses between copies add up, or so many as to fill the queue. */
#define LEAST_MEAN_SEGMENT_BYTES MIB
#define FEW_SEGMENTS 4
#define MOST_SEGMENTS 512

static bool allows(const struct address_region *region, bool written)
{
    return !written || !region->read_only;
}

/* Where a station's GPU sees host memory, or 0 if it must be staged. */
static CUdeviceptr host_address_on(const struct station *station,
                                   const struct address_region *region, const struct end *end)
{
    if (address_reachable(region, end->address, box_reach(&end->box)))
        return allows(region, end->written) ? address_on_device(region, end->address) : 0;
    bool unpinned = region->kind == ADDRESS_PAGEABLE;
    return unpinned && station->reaches_pageable ? cuda_address(end->address) : 0;
}

gfy_status end_locate(struct call *call, struct end *end, const char *name, const void *address)
{
    /* A pageable stretch may hide a registration. That is harmless if the range is staged, but the
     * driver refuses one that begins in a registration and leaves it. */
    if (end->region.kind == ADDRESS_PAGEABLE && call->queue.station->reaches_pageable)
        end->region = (struct address_region){0};
    bool known = address_described(&end->region, address);
    TRY(address_check(call->queue.cuda, name, address, box_reach(&end->box), &end->region));
    if (!known)
        TRY(call_find_owner(call, &end->region, &end->owner));
    end->address = address;
    if (address_on_host(&end->region)) {
        end->box.host = (char *)address;
        end->box.device = host_address_on(call->queue.station, &end->region, end);
        queue_use_host(&call->queue, address, box_reach(&end->box));
        return GFY_OK;
    }
    end->box.host = NULL;
    end->box.device = cuda_address(address);
    /* The region has the rule of the stream's GPU if that reaches it, and else of its own GPU. */
    bool rule_holds = !end->owner || end->owner == call->queue.station || !end->region.mapped_here;
    if (rule_holds && !allows(&end->region, end->written))
        return error_set(GFY_ERROR_ARGUMENT, "%s (%p) is mapped read-only on its GPU", name,
                         address);
    return GFY_OK;
}

gfy_status end_check_apart(const struct end *dst, const struct end *src)
{
    if (!dst->address || !src->address ||
        !box_overlaps(&dst->box, (uintptr_t)dst->address, &src->box, (uintptr_t)src->address))
        return GFY_OK;
    return error_set(GFY_ERROR_ARGUMENT,
                     "dst (%p) and src (%p) overlap. Copy by way of a third buffer", dst->address,
                     src->address);
}

static gfy_status find_region_in(struct call *call, const struct station *station,
                                 const void *address, struct address_region *region)
{
    TRY(scope_switch(&call->scope, station->context));
    TRY(address_find(station->cuda, address, region));
    return scope_switch(&call->scope, call->queue.station->context);
}

/* Each mapping of a reserved range has its own rules, so one is trusted only as far as it goes. */
gfy_status end_is_mapped(struct call *call, const struct end *end, const struct station *station,
                         bool *mapped)
{
    *mapped = end->owner == station;
    if (*mapped || end->box.array)
        return GFY_OK;
    struct address_region region;
    TRY(find_region_in(call, station, end->address, &region));
    *mapped = region.mapped_here && allows(&region, end->written) &&
              address_holds(&region, end->address, box_reach(&end->box));
    return GFY_OK;
}

/* The registrations that a span runs through. They are asked for only once, since another thread's
 * gfy_unpin changes the answer at once, though it waits for this call before it ends any. */
struct segments {
    size_t count; /* 0 unless they cover the span */
    struct segment {
        CUdeviceptr device;
        size_t bytes;
    } each[MOST_SEGMENTS];
};

static gfy_status find_segments(const struct queue *queue, const struct end *host,
                                struct segments *found)
{
    size_t count = 0;
    for (size_t done = 0; done < host->box.width; done += found->each[count++].bytes) {
        const char *at = host->box.host + done;
        struct address_region region;
        TRY(address_find(queue->cuda, at, &region));
        if (region.kind != ADDRESS_PINNED || !allows(&region, host->written) ||
            count == MOST_SEGMENTS)
            return GFY_OK;
        found->each[count] =
            (struct segment){address_on_device(&region, at),
                             size_min(region.end - (uintptr_t)at, host->box.width - done)};
    }
    found->count = count;
    return GFY_OK;
}

static gfy_status copy_segments(struct queue *queue, const struct end *host, struct box gpu,
                                const struct segments *segments)
{
    box_collapse(&gpu, &gpu);
    for (size_t i = 0, done = 0; i < segments->count; done += segments->each[i++].bytes) {
        struct slot start = {host->box.host + done, segments->each[i].device};
        size_t bytes = segments->each[i].bytes;
        TRY(host->written ? dma_pack(queue, start, &gpu, done, bytes)
                          : dma_unpack(queue, &gpu, done, bytes, start));
    }
    queue_count(queue, GFY_ROUTE_DIRECT, host->box.width);
    return GFY_OK;
}

static gfy_status copy_unreached(struct queue *queue, const struct end *dst, const struct end *src)
{
    struct end host = dst->box.host ? *dst : *src;
    const struct box *gpu = dst->box.host ? &src->box : &dst->box;
    struct segments segments;
    segments.count = 0;
    box_collapse(&host.box, &host.box);
    /* A seam could fall inside one of an array's elements. */
    if (host.region.kind == ADDRESS_PINNED && box_is_span(&host.box) && !gpu->array)
        TRY(find_segments(queue, &host, &segments));
    size_t count = segments.count;
    if (count && (count <= FEW_SEGMENTS || !queue->track ||
                  host.box.width / count >= LEAST_MEAN_SEGMENT_BYTES))
        return copy_segments(queue, &host, *gpu, &segments);
    return staged_copy(queue, &dst->box, &src->box);
}

/* The queue's context reaches whichever end is not on the host. */
static gfy_status copy_within(struct queue *queue, const struct end *dst, const struct end *src)
{
    /* Between two host ends the driver would make its caller wait, even if both are pinned. */
    if (dst->box.host && src->box.host)
        return staged_copy(queue, &dst->box, &src->box);
    if (!box_on_gpu(&dst->box) || !box_on_gpu(&src->box))
        return copy_unreached(queue, dst, src);
    TRY(dma_copy(queue, dst->box, src->box));
    queue_count(queue, GFY_ROUTE_DIRECT, box_bytes(&dst->box));
    return GFY_OK;
}

/* Pinned memory may have another address in another context, or none. */
static gfy_status locate_again(const struct queue *queue, struct end *end)
{
    if (!end->box.host)
        return GFY_OK;
    TRY(address_find(queue->cuda, end->address, &end->region));
    end->box.device = host_address_on(queue->station, &end->region, end);
    return GFY_OK;
}

gfy_status end_copy(struct call *call, const struct end *dst, const struct end *src)
{
    if (dst->owner && src->owner && dst->owner != src->owner)
        return relay_copy(call, dst, src);
    struct queue *queue;
    TRY(call_enter(call, dst->owner ? dst->owner : src->owner, &queue));
    if (queue == &call->queue)
        return copy_within(queue, dst, src);
    struct end ends[2] = {*dst, *src};
    TRY(locate_again(queue, &ends[0]));
    TRY(locate_again(queue, &ends[1]));
    return copy_within(queue, &ends[0], &ends[1]);
}
