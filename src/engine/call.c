/* Begins and ends a call, and forks and joins its helper streams. */
#include "engine/call.h"

#include "base/log.h"
#include "base/trace.h"

#include <stdlib.h>

#define JOIN_TRIES 2

gfy_status call_begin(struct call *call, gfy_engine *engine, CUstream stream, const char *name)
{
    trace_begin(name);
    call->submission = (struct submission){0};
    call->helpers = NULL;
    TRY(context_guard_enter(&call->guard, engine));
    TRY(context_guard_use_stream(&call->guard, stream));
    return submission_begin(&call->submission, call->guard.context, stream);
}

gfy_status call_return(struct call *call)
{
    return context_guard_switch(&call->guard, call->submission.context->handle);
}

gfy_status call_find_gpu(struct call *call, int gpu, struct gpu_context **owner)
{
    *owner = call->submission.context;
    if (gpu == (*owner)->gpu)
        return GFY_OK;
    TRY(context_guard_use_gpu(&call->guard, gpu));
    *owner = call->guard.context;
    return call_return(call);
}

/* Another GPU's memory may be mapped for the stream's GPU and not for its own. */
static bool is_mapped_only_here(const struct call *call, const struct address_region *region)
{
    unsigned long long access;
    CUmemLocation gpu = {CU_MEM_LOCATION_TYPE_DEVICE, region->gpu};
    return region->is_mapping && region->mapped_here &&
           region->gpu != call->submission.context->gpu &&
           call->submission.cuda->cuMemGetAccess(&access, &gpu, region->start) == CUDA_SUCCESS &&
           access == CU_MEM_ACCESS_FLAGS_PROT_NONE;
}

gfy_status call_find_owner(struct call *call, const struct address_region *region,
                           struct gpu_context **owner)
{
    *owner = region->kind == ADDRESS_DEVICE ? call->submission.context : NULL;
    if (!*owner || region->context == (*owner)->handle || is_mapped_only_here(call, region))
        return GFY_OK;
    if (!region->context)
        return call_find_gpu(call, region->gpu, owner);
    TRY(context_guard_use_context(&call->guard, region->context));
    *owner = call->guard.context;
    return call_return(call);
}

static struct helper *find_helper(const struct call *call, const struct gpu_context *context)
{
    struct helper *helper = call->helpers;
    while (helper && helper->submission.context != context)
        helper = helper->next;
    return helper;
}

static gfy_status add_helper(struct call *call, struct gpu_context *context, struct helper **added)
{
    struct helper *helper = *added = calloc(1, sizeof *helper);
    if (!helper)
        return error_no_memory("a transfer");
    helper->next = call->helpers;
    call->helpers = helper;
    TRY(helper_streams_obtain(&context->helpers, context->cuda, call->submission.state,
                              &helper->stream));
    call->submission.state->has_helpers = true;
    TRY(submission_begin(&helper->submission, context, helper->stream->stream));
    return GFY_OK;
}

gfy_status call_fork(struct call *call, struct gpu_context *context, struct helper **helper)
{
    struct stream_state *state = call->submission.state;
    ASSERT(state); /* the router refuses other contexts during a graph capture */
    TRY(call_return(call));
    TRY(CUDA_CALL(context->cuda, cuEventRecord, state->event, call->submission.stream));
    TRY(context_guard_switch(&call->guard, context->handle));
    *helper = find_helper(call, context);
    if (!*helper)
        TRY(add_helper(call, context, helper));
    struct submission *submission = &(*helper)->submission;
    return SUBMIT(submission, cuStreamWaitEvent, submission->stream, state->event, 0);
}

gfy_status call_enter(struct call *call, struct gpu_context *context,
                      struct submission **submission)
{
    *submission = &call->submission;
    if (context == call->submission.context)
        return call_return(call);
    struct helper *helper = find_helper(call, context);
    TRY(helper ? context_guard_switch(&call->guard, context->handle)
               : call_fork(call, context, &helper));
    *submission = &helper->submission;
    return GFY_OK;
}

static gfy_status wait_for_helper(struct call *call, struct submission *helper)
{
    TRY(context_guard_switch(&call->guard, helper->context->handle));
    submission_record(helper);
    if (helper->state->event_stale)
        TRY(CUDA_CALL(helper->cuda, cuEventRecord, helper->state->event, helper->stream));
    TRY(call_return(call));
    return SUBMIT(&call->submission, cuStreamWaitEvent, call->submission.stream,
                  helper->state->event, 0);
}

/* A helper stream that runs on unordered could spoil a ring, so the last resort is to wait for it
 * here. */
static gfy_status join(struct call *call, struct submission *helper)
{
    gfy_status status = GFY_OK;
    for (int tries = 0; tries < JOIN_TRIES; tries++) {
        status = wait_for_helper(call, helper);
        if (status == GFY_OK)
            break;
    }
    if (status != GFY_OK) {
        submission_cancel(helper);
        helper->cuda->cuStreamSynchronize(helper->stream);
    }
    return status;
}

gfy_status call_join(struct call *call)
{
    struct error first = {0};
    for (struct helper *helper = call->helpers; helper; helper = helper->next) {
        if (helper->joined != helper->submission.entries)
            error_keep(&first, join(call, &helper->submission));
        helper->joined = helper->submission.entries;
    }
    error_keep(&first, call_return(call));
    return error_raise(&first);
}

static void cancel(struct call *call)
{
    submission_cancel(&call->submission);
    for (struct helper *helper = call->helpers; helper; helper = helper->next)
        submission_cancel(&helper->submission);
}

static gfy_status end_helpers(struct call *call, gfy_status status)
{
    struct error first = {0};
    error_keep(&first, status);
    error_keep(&first, call_join(call));
    if (first.status != GFY_OK)
        cancel(call);
    for (struct helper *helper; (helper = call->helpers);) {
        call->helpers = helper->next;
        submission_end(&helper->submission);
        if (helper->stream)
            helper_stream_release(helper->stream);
        free(helper);
    }
    return error_raise(&first);
}

gfy_status call_end(struct call *call, gfy_status status)
{
    if (status != GFY_OK)
        cancel(call);
    if (call->helpers)
        status = end_helpers(call, status);
    submission_end(&call->submission);
    context_guard_leave(&call->guard);
    trace_end();
    return status;
}
