/* Learns from the driver what an operand is, and who can reach it. */
#include "move/operand.h"

#include "memory/pageable.h"
#include "os/pages.h"

static bool allows(const struct address_region *region, bool written)
{
    return !written || !region->read_only;
}

/* Where a context's GPU sees host memory, or 0 if it must be staged. */
static CUdeviceptr host_address_on(const struct gpu_context *context,
                                   const struct address_region *region,
                                   const struct operand *operand)
{
    if (address_reachable(region, operand->address, box_reach(&operand->box)))
        return allows(region, operand->written) ? address_on_device(region, operand->address) : 0;
    bool direct = region->kind == ADDRESS_PAGEABLE && context->reaches_pageable &&
                  pageable_suits_gpu(operand->address, box_reach(&operand->box));
    return direct ? cuda_address(operand->address) : 0;
}

/* Memory that a graph allocates has only an address until the graph runs. The driver does not know
 * it, as it does not know pageable memory, but the CPU cannot read it. Its size is unknown. */
static void recognise_graph_memory(const struct call *call, struct operand *operand,
                                   const void *address)
{
    struct gpu_context *context = call->submission.context;
    if (call->submission.state || operand->region.kind != ADDRESS_PAGEABLE ||
        os_mappings_allow_reading(address))
        return;
    uintptr_t start = (uintptr_t)address;
    operand->owner = context;
    operand->region = (struct address_region){ADDRESS_DEVICE,
                                              start,
                                              start + box_reach(&operand->box),
                                              start,
                                              context->handle,
                                              context->gpu,
                                              .joined = true,
                                              .mapped_here = true,
                                              .of_graph = true};
}

gfy_status operand_locate(struct call *call, struct operand *operand, const char *name,
                          const void *address)
{
    /* A pageable stretch may hide a registration. That is harmless if the range is staged, but the
     * driver refuses one that begins in a registration and leaves it. */
    if (operand->region.kind == ADDRESS_PAGEABLE && call->submission.context->reaches_pageable)
        operand->region = (struct address_region){0};
    bool known = address_described(&operand->region, address);
    TRY(address_check(call->submission.cuda, name, address, box_reach(&operand->box),
                      &operand->region));
    if (!known)
        TRY(call_find_owner(call, &operand->region, &operand->owner));
    recognise_graph_memory(call, operand, address);
    operand->address = address;
    if (address_on_host(&operand->region)) {
        operand->box.host = (char *)address;
        operand->box.device = host_address_on(call->submission.context, &operand->region, operand);
        submission_use(&call->submission, address, box_reach(&operand->box));
        return GFY_OK;
    }
    operand->box.host = NULL;
    operand->box.device = cuda_address(address);
    /* The region has the rule of the stream's GPU if that reaches it, and else of its own GPU. */
    bool rule_holds = !operand->owner || operand->owner == call->submission.context ||
                      !operand->region.mapped_here;
    if (rule_holds && !allows(&operand->region, operand->written))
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
    return call_return(call);
}

/* Each mapping of a reserved range has its own rules, so one is trusted only as far as it goes. */
gfy_status operand_is_mapped(struct call *call, const struct operand *operand,
                             const struct gpu_context *context, bool *mapped)
{
    *mapped = operand->owner == context;
    if (*mapped || operand->box.array)
        return GFY_OK;
    struct address_region region;
    TRY(find_region_in(call, context, operand->address, &region));
    *mapped = region.mapped_here && allows(&region, operand->written) &&
              address_holds(&region, operand->address, box_reach(&operand->box));
    return GFY_OK;
}

gfy_status operand_locate_again(const struct gpu_context *context, struct operand *operand)
{
    TRY(address_find(context->cuda, operand->address, &operand->region));
    operand->box.device = host_address_on(context, &operand->region, operand);
    return GFY_OK;
}

gfy_status operand_find_segments(const struct cuda_driver *cuda, const struct operand *host,
                                 struct segment segments[MAX_SEGMENTS], size_t *count)
{
    size_t found = *count = 0;
    size_t bytes = box_bytes(&host->box);
    for (size_t done = 0; done < bytes; done += segments[found++].bytes) {
        const char *at = host->box.host + done;
        struct address_region region;
        TRY(address_find(cuda, at, &region));
        if (region.kind != ADDRESS_PINNED || !allows(&region, host->written) ||
            found == MAX_SEGMENTS)
            return GFY_OK;
        segments[found] = (struct segment){address_on_device(&region, at),
                                           size_min(region.end - (uintptr_t)at, bytes - done)};
    }
    *count = found;
    return GFY_OK;
}
