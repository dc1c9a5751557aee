/* Learns what each end of a copy is, and chooses the route. */
#include "move/operand.h"

#include "base/number.h"
#include "move/dma.h"
#include "move/linear_job.h"
#include "peer/pipeline.h"

/* The driver refuses a copy across two registrations, so each gets its own. Staging is better once
 * they are so small that the pauses between copies add up, or so many as to fill the queue. */
#define MIN_MEAN_SEGMENT_BYTES MIB
#define FEW_SEGMENTS 4
#define MAX_SEGMENTS 512

static bool allows(const struct address_region *region, bool written)
{
    return !written || !region->read_only;
}

/* Where a station's GPU sees host memory, or 0 if it must be staged. */
static CUdeviceptr host_address_on(const struct gpu_context *context,
                                   const struct address_region *region, const struct operand *end)
{
    if (address_reachable(region, end->address, box_reach(&end->box)))
        return allows(region, end->written) ? address_on_device(region, end->address) : 0;
    bool unpinned = region->kind == ADDRESS_PAGEABLE;
    return unpinned && context->reaches_pageable ? cuda_address(end->address) : 0;
}

gfy_status operand_locate(struct call *call, struct operand *end, const char *name,
                          const void *address)
{
    /* A pageable stretch may hide a registration. That is harmless if the range is staged, but the
     * driver refuses one that begins in a registration and leaves it. */
    if (end->region.kind == ADDRESS_PAGEABLE && call->submission.context->reaches_pageable)
        end->region = (struct address_region){0};
    bool cache = address_described(&end->region, address);
    TRY(address_check(call->submission.cuda, name, address, box_reach(&end->box), &end->region));
    if (!cache)
        TRY(call_find_owner(call, &end->region, &end->owner));
    end->address = address;
    if (address_on_host(&end->region)) {
        end->box.host = (char *)address;
        end->box.device = host_address_on(call->submission.context, &end->region, end);
        submission_use_host(&call->submission, address, box_reach(&end->box));
        return GFY_OK;
    }
    end->box.host = NULL;
    end->box.device = cuda_address(address);
    /* The region has the rule of the stream's GPU if that reaches it, and else of its own GPU. */
    bool rule_holds =
        !end->owner || end->owner == call->submission.context || !end->region.mapped_here;
    if (rule_holds && !allows(&end->region, end->written))
        return error_set(GFY_ERROR_ARGUMENT, "%s (%p) is mapped read-only on its GPU", name,
                         address);
    return GFY_OK;
}

gfy_status operand_check_apart(const struct operand *dst, const struct operand *src)
{
    if (!dst->address || !src->address ||
        !box_overlaps(&dst->box, (uintptr_t)dst->address, &src->box, (uintptr_t)src->address))
        return GFY_OK;
    return error_set(GFY_ERROR_ARGUMENT,
                     "dst (%p) and src (%p) overlap. Copy by way of a third buffer", dst->address,
                     src->address);
}

static gfy_status find_region_in(struct call *call, const struct gpu_context *context,
                                 const void *address, struct address_region *region)
{
    TRY(context_guard_switch(&call->guard, context->handle));
    TRY(address_find(context->cuda, address, region));
    return context_guard_switch(&call->guard, call->submission.context->handle);
}

/* Each mapping of a reserved range has its own rules, so one is trusted only as far as it goes. */
gfy_status operand_is_mapped(struct call *call, const struct operand *end,
                             const struct gpu_context *context, bool *mapped)
{
    *mapped = end->owner == context;
    if (*mapped || end->box.array)
        return GFY_OK;
    struct address_region region;
    TRY(find_region_in(call, context, end->address, &region));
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
    } each[MAX_SEGMENTS];
};

static gfy_status find_segments(const struct submission *submission, const struct operand *host,
                                struct segments *found)
{
    size_t count = 0;
    for (size_t done = 0; done < host->box.width; done += found->each[count++].bytes) {
        const char *at = host->box.host + done;
        struct address_region region;
        TRY(address_find(submission->cuda, at, &region));
        if (region.kind != ADDRESS_PINNED || !allows(&region, host->written) ||
            count == MAX_SEGMENTS)
            return GFY_OK;
        found->each[count] =
            (struct segment){address_on_device(&region, at),
                             size_min(region.end - (uintptr_t)at, host->box.width - done)};
    }
    found->count = count;
    return GFY_OK;
}

static gfy_status copy_segments(struct submission *submission, const struct operand *host,
                                struct box gpu, const struct segments *segments)
{
    box_collapse(&gpu, &gpu);
    for (size_t i = 0, done = 0; i < segments->count; done += segments->each[i++].bytes) {
        struct slot start = {host->box.host + done, segments->each[i].device};
        size_t bytes = segments->each[i].bytes;
        TRY(host->written ? dma_pack(submission, start, &gpu, done, bytes)
                          : dma_unpack(submission, &gpu, done, bytes, start));
    }
    submission_count(submission, GFY_ROUTE_DIRECT, host->box.width);
    return GFY_OK;
}

static gfy_status copy_unreached(struct submission *submission, const struct operand *dst,
                                 const struct operand *src)
{
    struct operand host = dst->box.host ? *dst : *src;
    const struct box *gpu = dst->box.host ? &src->box : &dst->box;
    struct segments segments;
    segments.count = 0;
    box_collapse(&host.box, &host.box);
    /* A seam could fall inside one of an array's elements. */
    if (host.region.kind == ADDRESS_PINNED && box_is_span(&host.box) && !gpu->array)
        TRY(find_segments(submission, &host, &segments));
    size_t count = segments.count;
    if (count && (count <= FEW_SEGMENTS || !submission->state ||
                  host.box.width / count >= MIN_MEAN_SEGMENT_BYTES))
        return copy_segments(submission, &host, *gpu, &segments);
    return linear_job_submit(submission, &dst->box, &src->box);
}

/* The queue's context reaches whichever end is not on the host. */
static gfy_status copy_within(struct submission *submission, const struct operand *dst,
                              const struct operand *src)
{
    /* Between two host ends the driver would make its caller wait, even if both are pinned. */
    if (dst->box.host && src->box.host)
        return linear_job_submit(submission, &dst->box, &src->box);
    if (!box_on_gpu(&dst->box) || !box_on_gpu(&src->box))
        return copy_unreached(submission, dst, src);
    TRY(dma_copy(submission, dst->box, src->box));
    submission_count(submission, GFY_ROUTE_DIRECT, box_bytes(&dst->box));
    return GFY_OK;
}

/* Pinned memory may have another address in another context, or none. */
static gfy_status locate_again(const struct submission *submission, struct operand *end)
{
    if (!end->box.host)
        return GFY_OK;
    TRY(address_find(submission->cuda, end->address, &end->region));
    end->box.device = host_address_on(submission->context, &end->region, end);
    return GFY_OK;
}

gfy_status operand_copy(struct call *call, const struct operand *dst, const struct operand *src)
{
    if (dst->owner && src->owner && dst->owner != src->owner)
        return peer_pipeline_copy(call, dst, src);
    struct submission *submission;
    TRY(call_enter(call, dst->owner ? dst->owner : src->owner, &submission));
    if (submission == &call->submission)
        return copy_within(submission, dst, src);
    struct operand ends[2] = {*dst, *src};
    TRY(locate_again(submission, &ends[0]));
    TRY(locate_again(submission, &ends[1]));
    return copy_within(submission, &ends[0], &ends[1]);
}
