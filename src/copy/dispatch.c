/* The router's impure half: it asks the driver, writes the log and queues the work. */
#include "copy/dispatch.h"

#include "base/log.h"
#include "memory/lookup_guard.h"
#include "memory/pin_map.h"
#include "move/dma.h"
#include "move/jobs.h"

#include <stdio.h>

/* One copy on its way through the router. */
struct routing {
    struct call *call;
    struct operand *dst, *src;
    struct route_facts facts;
    struct route route;
    /* Asked for only once, since another thread's gfy_unpin changes the driver's answer at once,
     * though it waits for this call before it ends a registration. */
    struct segment segments[MAX_SEGMENTS];
};

static struct route_facts facts_of(const struct call *call, bool listed)
{
    return (struct route_facts){.context = call->submission.context,
                                .capturing = !call->submission.state,
                                .one_core =
                                    pool_has_one_core(call->submission.context->pools[false]),
                                .listed = listed};
}

/* Prefers the stream's own context as the runner, since any other needs a helper stream. */
static gfy_status learn_peers(struct routing *routing)
{
    struct call *call = routing->call;
    struct route_facts *facts = &routing->facts;
    TRY(peers_judge(&call->guard, routing->src->owner, routing->dst->owner, &facts->peers));
    TRY(call_return(call));
    bool pulls_first = routing->dst->owner == facts->context;
    const struct operand *ends[] = {pulls_first ? routing->dst : routing->src,
                                    pulls_first ? routing->src : routing->dst};
    for (int i = 0; i < 2 && facts->peers.direct && !facts->reaches_both; i++) {
        bool mapped;
        TRY(operand_is_mapped(call, ends[!i], ends[i]->owner, &mapped));
        facts->reaches_both = mapped ? ends[i]->owner : NULL;
        /* Freeing the other operand waits only for its own context, unless it is told of us. */
        if (mapped)
            submission_use(&call->submission, ends[!i]->address, box_reach(&ends[!i]->box));
    }
    return GFY_OK;
}

/* A list's pinned items are staged in other contexts, which saves asking the driver about each. */
static gfy_status learn_view(struct routing *routing, struct operand *operand)
{
    if (!operand->box.host)
        return GFY_OK;
    operand->box.device = 0;
    if (routing->facts.listed)
        return GFY_OK;
    TRY(context_guard_switch(&routing->call->guard, routing->route.runner->handle));
    return operand_locate_again(routing->route.runner, operand);
}

static gfy_status learn_kernels(struct routing *routing)
{
    struct gpu_context *runner = routing->route.runner;
    TRY(context_guard_switch(&routing->call->guard, runner->handle));
    return tensor_kernels_load(runner, &routing->facts.has_kernels);
}

static struct operand *host_operand(const struct routing *routing)
{
    return routing->dst->box.host ? routing->dst : routing->src;
}

static gfy_status learn(struct routing *routing, enum fact fact)
{
    struct submission *submission = &routing->call->submission;
    struct route_facts *facts = &routing->facts;
    facts->known |= fact;
    if (fact == FACT_PEERS)
        return learn_peers(routing);
    if (fact == FACT_KERNELS)
        return learn_kernels(routing);
    if (fact == FACT_VIEW)
        return learn_view(routing, host_operand(routing));
    if (fact == FACT_SEGMENTS)
        return operand_find_segments(submission->cuda, host_operand(routing), routing->segments,
                                     &facts->segment_count);
    facts->known |= FACT_IDLE;
    facts->idle = submission_is_idle(submission);
    /* A GPU that reaches pageable memory would read the source itself, though it may be a file. */
    facts->may_inline = fact == FACT_INLINE && facts->idle && !facts->context->reaches_pageable &&
                        !pin_map_has_lapsed() && submission_stands_alone(submission);
    return GFY_OK;
}

static gfy_status check_route(const struct route *route)
{
    return route->method == METHOD_REFUSE ? error_set(GFY_ERROR_UNSUPPORTED, "%s", route->reason)
                                          : GFY_OK;
}

/* Fills `routing` field by field, since zeroing its segments would slow every small copy. */
static void begin_routing(struct routing *routing, struct call *call, struct operand *dst,
                          struct operand *src, bool listed)
{
    routing->call = call;
    routing->dst = dst;
    routing->src = src;
    routing->facts = facts_of(call, listed);
}

static gfy_status ask_router(struct routing *routing, struct call *call, struct operand *dst,
                             struct operand *src, bool listed)
{
    begin_routing(routing, call, dst, src, listed);
    while ((routing->route = router_choose(dst, src, &routing->facts)).missing)
        TRY(learn(routing, routing->route.missing));
    return check_route(&routing->route);
}

gfy_status dispatch_route(struct call *call, struct operand *dst, struct operand *src, bool listed,
                          struct route *route)
{
    struct routing routing;
    TRY(ask_router(&routing, call, dst, src, listed));
    *route = routing.route;
    return GFY_OK;
}

struct description {
    char text[80];
};

static struct description describe(const struct operand *operand)
{
    static const char *const kinds[] = {"pageable", "pinned", "managed"};
    struct description words;
    if (operand->box.store)
        snprintf(words.text, sizeof words.text, "a file at byte %llu",
                 (unsigned long long)operand->box.position);
    else if (operand->box.array)
        snprintf(words.text, sizeof words.text, "an array on GPU %d", operand->owner->gpu);
    else if (operand->owner)
        snprintf(words.text, sizeof words.text, "GPU %d memory %p", operand->owner->gpu,
                 operand->address);
    else
        snprintf(words.text, sizeof words.text, "%s memory %p", kinds[operand->region.kind],
                 operand->address);
    return words;
}

static gfy_status copy_segments(struct submission *submission, const struct routing *routing)
{
    const struct operand *host = host_operand(routing);
    struct box gpu = host->written ? routing->src->box : routing->dst->box;
    box_collapse(&gpu, &gpu);
    for (size_t i = 0, done = 0; i < routing->facts.segment_count;
         done += routing->segments[i++].bytes) {
        struct slot start = {host->box.host + done, routing->segments[i].device};
        size_t bytes = routing->segments[i].bytes;
        TRY(host->written ? dma_pack(submission, start, &gpu, done, bytes)
                          : dma_unpack(submission, &gpu, done, bytes, start));
    }
    return GFY_OK;
}

/* The driver may refuse a source that is registered in part. */
static bool upload_inline(struct submission *submission, const struct box *dst,
                          const struct box *src)
{
    CUresult result = lookup_guard_upload(submission->cuda, dst->device, src->host, dst->width,
                                          submission->stream);
    if (result != CUDA_SUCCESS)
        LOG(LOG_WARN, "the driver refused a small upload (%s), so it is staged",
            cuda_result_name(submission->cuda, result));
    submission->entries += result == CUDA_SUCCESS;
    return result == CUDA_SUCCESS;
}

gfy_status dispatch_copy(struct call *call, struct operand *dst, struct operand *src)
{
    struct routing routing;
    const struct route *route = &routing.route;
    TRY(ask_router(&routing, call, dst, src, false));
    LOG(LOG_DEBUG, "stream %p: %zu bytes from %s to %s take the route %s: %s",
        (void *)call->submission.stream, box_bytes(&dst->box), describe(src).text,
        describe(dst).text, gfy_route_name(route->job.name), route->reason);
    if (route->method == METHOD_PEER_RING)
        return peer_pipeline_copy(call, dst, src, route->job.name);
    struct submission *submission;
    TRY(call_enter(call, route->runner, &submission));
    if (route->method == METHOD_DMA)
        TRY(dma_copy(submission, dst->box, src->box));
    else if (route->method == METHOD_SEGMENTS)
        TRY(copy_segments(submission, &routing));
    else if (route->method == METHOD_JOB || !upload_inline(submission, &dst->box, &src->box))
        return linear_job_submit(submission, &dst->box, &src->box, route->job);
    submission_count(submission, route->job.name, box_bytes(&dst->box));
    return GFY_OK;
}

/* The only fact that the route of a list can need. */
static gfy_status learn_idle(struct call *call, struct route_facts *facts)
{
    TRY(call_return(call));
    facts->known = FACT_IDLE;
    facts->idle = submission_is_idle(&call->submission);
    return GFY_OK;
}

gfy_status dispatch_group(struct call *call, struct sorter_group *group, struct store *store)
{
    struct route_facts facts = facts_of(call, false);
    struct route route = router_choose_for_group(group, store, &facts);
    if (route.missing) {
        TRY(learn_idle(call, &facts));
        route = router_choose_for_group(group, store, &facts);
    }
    TRY(check_route(&route));
    const size_t *bytes = group->list.bytes_by_way;
    LOG(LOG_DEBUG,
        "stream %p: %zu pieces%s on GPU %d (%zu bytes up, %zu down, %zu on the host, %zu by the "
        "GPU alone) take the route %s: %s",
        (void *)call->submission.stream, group->list.count, store ? " of a file" : "",
        route.runner->gpu, bytes[WAY_UP], bytes[WAY_DOWN], list_host_bytes(&group->list),
        bytes[WAY_OVER_LINK] + bytes[WAY_ON_GPU], gfy_route_name(route.job.name), route.reason);
    if (route.method == METHOD_PEER_RING)
        return peer_batch_copy(call, group->runner, group->sender, &group->list,
                               route.job.by_kernel);
    struct submission *submission;
    TRY(call_enter(call, route.runner, &submission));
    return list_job_submit(submission, &group->list, store, route.job);
}

gfy_status dispatch_tensor_route(struct call *call, struct operand *dst, struct operand *src,
                                 const struct layout *layout, bool listed, struct route *route)
{
    struct routing routing;
    begin_routing(&routing, call, dst, src, listed);
    while ((routing.route = router_choose_for_tensor(dst, src, layout, &routing.facts)).missing)
        TRY(learn(&routing, routing.route.missing));
    *route = routing.route;
    if (route->method == METHOD_KERNEL || route->method == METHOD_BY_HOST)
        LOG(route->method == METHOD_KERNEL ? LOG_DEBUG : LOG_WARN,
            "stream %p: a tensor of %llu elements from %s to %s goes by %s: %s",
            (void *)call->submission.stream, (unsigned long long)layout_elements(layout),
            describe(src).text, describe(dst).text,
            route->method == METHOD_KERNEL ? "a kernel" : "way of the host", route->reason);
    return check_route(route);
}

gfy_status dispatch_tensors(struct call *call, struct gpu_context *runner, struct tensor_list *list)
{
    static const char *const ways[] = {"up", "down", "on the host", "on the host"};
    struct route_facts facts = facts_of(call, false);
    struct route route = router_choose_for_tensors(list, runner, &facts);
    if (route.missing) {
        TRY(learn_idle(call, &facts));
        route = router_choose_for_tensors(list, runner, &facts);
    }
    LOG(LOG_DEBUG, "stream %p: %zu tensors%s on GPU %d (%zu bytes %s) take the route %s: %s",
        (void *)call->submission.stream, list->count, list->store ? " of a file" : "", runner->gpu,
        list->bytes, ways[list->way], gfy_route_name(route.job.name), route.reason);
    struct submission *submission;
    TRY(call_enter(call, runner, &submission));
    return tensor_job_submit(submission, list, route.job);
}
