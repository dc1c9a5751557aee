/* The one place where a route is chosen. It calls no driver and changes nothing. */
#include "copy/router.h"

#include "move/tuning.h"

/* Staging beats one copy for each registration once the pauses between those copies add up. */
#define MIN_MEAN_SEGMENT_BYTES MIB
#define FEW_SEGMENTS 4
/* The driver puts an upload this small into the stream's queue itself, and so never waits. */
#define MAX_INLINE_BYTES (16 * KIB)

/* On one core no worker could run beside the caller, but a longer call would hold it up. */
#define MAX_ONE_CORE_BYTES (64 * MIB)

#define OTHER_CONTEXT_IN_GRAPH                                                                     \
    "the stream is capturing a graph, which cannot replay a transfer in another context's "        \
    "memory. Transfer outside the capture"

/* Returns from the calling function, to ask for a fact that is not known yet. */
#define NEED(fact)                                                                                 \
    do {                                                                                           \
        if (!(facts->known & (fact)))                                                              \
            return (struct route){.missing = (fact), .runner = route.runner};                      \
    } while (0)

static struct route answer(struct route route, enum method method, gfy_route name,
                           const char *reason)
{
    route.method = method;
    route.job.name = name;
    route.reason = reason;
    return route;
}

static struct route refuse(const char *reason)
{
    return (struct route){.method = METHOD_REFUSE, .reason = reason};
}

static bool has_two_owners(const struct operand *dst, const struct operand *src)
{
    return dst->owner && src->owner && dst->owner != src->owner;
}

static struct route between_contexts(const struct operand *dst, const struct route_facts *facts)
{
    struct route route = {.way = WAY_OVER_LINK, .runner = facts->context};
    NEED(FACT_PEERS);
    if (facts->capturing && facts->reaches_both != facts->context)
        return refuse(OTHER_CONTEXT_IN_GRAPH);
    route.runner = facts->reaches_both ? facts->reaches_both : dst->owner;
    return answer(route, facts->reaches_both ? METHOD_DMA : METHOD_PEER_RING,
                  facts->peers.direct ? GFY_ROUTE_PEER_DIRECT : GFY_ROUTE_PEER_STAGED,
                  facts->peers.reason);
}

/* Whether the calling thread had better do the CPU's half itself, if the stream is idle. */
static bool suits_caller(size_t bytes, size_t cost, const struct route_facts *facts)
{
    return tuning_is_brief(cost) || (facts->one_core && bytes <= MAX_ONE_CORE_BYTES);
}

/* The route of a job. `kernel_reason` says why the copy engine would be slow for it, or is NULL. */
static struct route through_workers(struct route route, bool for_caller, const char *kernel_reason,
                                    const struct route_facts *facts)
{
    if (for_caller && !facts->capturing && route.runner == facts->context) {
        NEED(FACT_IDLE);
        route.job.in_call = facts->idle;
    }
    if (way_is_on_host(route.way))
        return answer(route, METHOD_JOB, GFY_ROUTE_HOST, "the GPU has no part in it");
    route.job.by_kernel = kernel_reason && route.runner->move_slots;
    if (route.job.in_call)
        return answer(route, METHOD_JOB, GFY_ROUTE_SHORTCUT,
                      "the stream is idle, and the caller stages it sooner than a worker would");
    gfy_route name = gpu_context_staged_route(route.runner, route.job.by_kernel);
    if (route.job.by_kernel)
        return answer(route, METHOD_JOB, name, kernel_reason);
    return answer(route, METHOD_JOB, name,
                  name == GFY_ROUTE_CHAIN
                      ? "the GPU cannot reach one end"
                      : "the GPU cannot reach one end, and the driver has no stream waits");
}

/* At least one operand is out of the GPU's reach, or both are on the host. */
static struct route beyond_dma(struct route route, const struct operand *dst,
                               const struct operand *src, const struct route_facts *facts)
{
    struct box to = dst->box;
    struct box from = src->box;
    box_collapse_for_job(&to, &from);
    const struct box *host = route.way == WAY_DOWN ? &to : &from;
    const struct box *gpu = route.way == WAY_DOWN ? &from : &to;
    enum address_kind kind = (route.way == WAY_DOWN ? dst : src)->region.kind;
    /* An array is left out, since a seam could fall inside one of its elements. */
    if (way_is_staged(route.way) && kind == ADDRESS_PINNED && box_is_span(host) && !gpu->array) {
        NEED(FACT_SEGMENTS);
        size_t count = facts->segment_count;
        if (count && (count <= FEW_SEGMENTS || facts->capturing ||
                      host->width / count >= MIN_MEAN_SEGMENT_BYTES))
            return answer(route, METHOD_SEGMENTS, GFY_ROUTE_DIRECT,
                          "adjacent registrations cover the host's end");
    }
    if (route.way == WAY_UP && from.host && box_is_span(&dst->box) &&
        to.width <= MAX_INLINE_BYTES && !facts->capturing && route.runner == facts->context) {
        NEED(FACT_INLINE);
        route.job.in_call = facts->may_inline;
        if (facts->may_inline)
            return answer(route, METHOD_INLINE, GFY_ROUTE_SHORTCUT,
                          "the stream is idle, and the driver takes so small an upload at once");
    }
    bool for_caller =
        !to.store && !from.store && suits_caller(box_bytes(host), tuning_box_cost(host), facts);
    return through_workers(
        route, for_caller,
        tuning_has_narrow_rows(gpu) ? "its rows are too narrow for the copy engine" : NULL, facts);
}

struct route router_choose(const struct operand *dst, const struct operand *src,
                           const struct route_facts *facts)
{
    if (has_two_owners(dst, src))
        return between_contexts(dst, facts);
    struct gpu_context *owner = dst->owner ? dst->owner : src->owner;
    struct route route = {.runner = owner ? owner : facts->context};
    if (route.runner != facts->context) {
        if (facts->capturing)
            return refuse(OTHER_CONTEXT_IN_GRAPH);
        NEED(FACT_VIEW);
    }
    route.way = router_way(operand_reach(dst), operand_reach(src));
    if (way_is_gpus_alone(route.way))
        return answer(route, METHOD_DMA, GFY_ROUTE_DIRECT, "the GPU reaches both ends");
    if (facts->listed)
        return answer(route, METHOD_JOB, GFY_ROUTE_PUMP, "it is an item of a list");
    return beyond_dma(route, dst, src, facts);
}

struct route router_choose_for_group(const struct sorter_group *group, bool of_file,
                                     const struct route_facts *facts)
{
    const struct list *list = &group->list;
    struct route route = {.way = list_host_bytes(list) == list->bytes ? WAY_LOAD : WAY_UP,
                          .runner = group->runner};
    bool peers = group->sender || group->over_peer_link;
    bool for_caller =
        !of_file && !peers && suits_caller(list->bytes, tuning_list_cost(list), facts);
    route = through_workers(route, for_caller,
                            group->large ? NULL : "its pieces are too small for the copy engine",
                            facts);
    if (route.method != METHOD_JOB || !peers)
        return route;
    return group->sender ? answer(route, METHOD_PEER_RING, GFY_ROUTE_PEER_STAGED,
                                  "neither GPU reaches the other's pieces")
                         : answer(route, METHOD_JOB, GFY_ROUTE_PEER_DIRECT,
                                  "one GPU reaches both ends of each piece");
}

/* Narrow rows are left to the route of boxes only where that has a quick way with them. */
static bool goes_as_box(const struct layout *layout, enum way way, const struct route_facts *facts)
{
    struct box dst;
    struct box src;
    bool by_workers = !way_is_gpus_alone(way);
    if (layout->dst.element.kind != ELEMENT_RAW || layout_inner_boxes(layout, &dst, &src) ||
        (facts->listed && by_workers))
        return false;
    return !tuning_has_narrow_rows(&dst) || (by_workers && dst.width > layout->dst.element.bytes);
}

/* A box gets its route only as it is queued, which would be too late to refuse it. */
static struct route tensor_as_box(struct route route, const struct operand *dst,
                                  const struct operand *src, const struct route_facts *facts)
{
    if (facts->capturing && has_two_owners(dst, src)) {
        struct route between = between_contexts(dst, facts);
        if (between.missing || between.method == METHOD_REFUSE)
            return between;
    }
    return answer(route, METHOD_BOX, GFY_ROUTE_DIRECT, "it is a box");
}

static struct route by_host(struct route route, const char *reason)
{
    return answer(route, METHOD_BY_HOST, GFY_ROUTE_PEER_STAGED, reason);
}

static struct route tensor_on_gpus(struct route route, const struct operand *dst,
                                   const struct operand *src, const struct route_facts *facts)
{
    route.job.name = GFY_ROUTE_DIRECT;
    if (has_two_owners(dst, src))
        route = between_contexts(dst, facts);
    else
        route.method = METHOD_DMA;
    if (route.missing || route.method == METHOD_REFUSE)
        return route;
    if (route.method == METHOD_PEER_RING)
        return by_host(route, "neither GPU reaches the other's tensor");
    NEED(FACT_KERNELS);
    if (!facts->has_kernels && facts->capturing && has_two_owners(dst, src))
        return refuse(OTHER_CONTEXT_IN_GRAPH);
    return facts->has_kernels
               ? answer(route, METHOD_KERNEL, route.job.name, "the GPU reaches both ends")
               : by_host(route, "there are no kernels, so the workers permute and convert");
}

/* The workers convert a tensor in pinned memory just as one in pageable memory. */
static enum reach reach_for_tensor(const struct operand *operand)
{
    return operand->box.host ? REACH_CPU : operand_reach(operand);
}

struct route router_choose_for_tensor(const struct operand *dst, const struct operand *src,
                                      const struct layout *layout, const struct route_facts *facts)
{
    struct gpu_context *owner = dst->owner ? dst->owner : src->owner;
    struct route route = {.way = router_way(operand_reach(dst), operand_reach(src)),
                          .runner = owner ? owner : facts->context};
    bool of_file = dst->box.store || src->box.store;
    if (facts->capturing && route.runner != facts->context && !has_two_owners(dst, src))
        return refuse(OTHER_CONTEXT_IN_GRAPH);
    if (!of_file && goes_as_box(layout, route.way, facts))
        return tensor_as_box(route, dst, src, facts);
    route.way = router_way(reach_for_tensor(dst), reach_for_tensor(src));
    if (route.way == WAY_ON_GPU)
        return tensor_on_gpus(route, dst, src, facts);
    if (way_is_staged(route.way) && tensor_wants_kernel(layout, route.way)) {
        NEED(FACT_KERNELS);
        route.job.by_kernel = facts->has_kernels;
        if (!facts->has_kernels && of_file && !tensor_suits_dma(layout, route.way))
            return by_host(route, "there are no kernels, so the workers permute");
    }
    return answer(route, METHOD_JOB, GFY_ROUTE_PUMP, "it is an item of a list");
}

struct route router_choose_for_tensors(const struct tensor_list *list, struct gpu_context *runner,
                                       const struct route_facts *facts)
{
    return through_workers((struct route){.way = list->way, .runner = runner},
                           !list->store && suits_caller(list->bytes, list->cost, facts),
                           list->by_kernel ? "the GPU permutes it, or has the wider type" : NULL,
                           facts);
}
