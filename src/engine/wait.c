/* Waits for a stream or asks about it, and reports what went wrong after its calls had returned. */
#include "base/log.h"
#include "base/trace.h"
#include "engine/context_guard.h"
#include "staging/submission.h"

/* `context` and `state` are NULL where the stream has had no transfer. */
struct watch {
    struct context_guard guard;
    CUstream stream;
    struct gpu_context *context;
    struct stream_state *state;
};

static gfy_status watch_begin(struct watch *watch, gfy_engine *engine, CUstream stream)
{
    *watch = (struct watch){.stream = stream};
    TRY(context_guard_enter(&watch->guard, engine));
    TRY(context_guard_switch_to_stream(&watch->guard, stream));
    TRY(gpu_contexts_find(&engine->contexts, watch->guard.current, &watch->context));
    bool capturing;
    TRY(stream_is_capturing(&engine->cuda, stream, &capturing));
    if (capturing)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "the stream is capturing a graph, so it can be neither waited for nor "
                         "queried. End the capture first");
    unsigned long long stream_id;
    TRY(CUDA_CALL(&engine->cuda, cuStreamGetId, stream, &stream_id));
    if (watch->context)
        watch->state = stream_states_find(&watch->context->streams, stream_id);
    return GFY_OK;
}

static void watch_end(struct watch *watch)
{
    stream_state_release(watch->state);
    context_guard_leave(&watch->guard);
}

static void take_back_after_fault(struct gpu_context *context)
{
    LOG(LOG_WARN, "a context of GPU %d has faulted, and its queued transfers are dropped",
        context->gpu);
    gpu_context_abandon(context);
    context->fault_reported = true;
}

static void disown_helper(struct gpu_context *context, const struct helper_stream *helper)
{
    struct stream_state *state = stream_states_find(&context->streams, helper->stream_id);
    if (state)
        gpu_context_cancel(context, state, state->runs - INT32_MAX);
    stream_state_release(state);
}

/* Visits the helper streams that have worked for this stream, and gives their fault. With
 * `take_back`, a fault in either context keeps the workers off the caller's buffers from then on.
 */
static gfy_status check_helpers(const struct watch *watch, bool faulted, bool take_back)
{
    gfy_status status = GFY_OK;
    const struct gpu_contexts *contexts = &watch->guard.engine->contexts;
    for (struct gpu_context *context = contexts->first; context; context = context->next) {
        for (struct helper_stream *helper = context->helpers.first; helper; helper = helper->next) {
            if (helper->owner != watch->state || !gpu_context_is_alive(context))
                continue;
            CUresult result = context->cuda->cuStreamQuery(helper->stream);
            if (cuda_is_fault(result) && !faulted)
                status = cuda_check(context->cuda, result, "another GPU's part of a transfer");
            if (cuda_is_fault(result) && take_back) {
                take_back_after_fault(context);
                helper->owner = NULL;
            } else if (faulted && take_back) {
                disown_helper(context, helper);
            }
        }
    }
    return status;
}

static bool has_helpers(const struct watch *watch)
{
    return watch->state && watch->state->has_helpers;
}

static gfy_status wait_for(struct watch *watch)
{
    struct stream_state *state = watch->state;
    uint32_t calls = state ? state->calls : 0;
    if (state)
        gpu_context_help(watch->context, state, watch->stream);
    TRY(CUDA_CALL(watch->guard.cuda, cuStreamSynchronize, watch->stream));
    if (!state)
        return GFY_OK;
    state->calls_finished = calls;
    if (has_helpers(watch))
        TRY(check_helpers(watch, false, true));
    return stream_state_report(state, true);
}

/* A failed context names neither itself nor its streams, so every one is asked. */
static void take_back_all(const struct watch *watch)
{
    const struct gpu_contexts *contexts = &watch->guard.engine->contexts;
    struct watch each = *watch;
    for (struct gpu_context *context = contexts->first; context; context = context->next) {
        if (!gpu_context_is_alive(context) || !gpu_context_has_faulted(context))
            continue;
        take_back_after_fault(context);
        for (each.state = context->streams.first; each.state; each.state = each.state->next)
            if (has_helpers(&each))
                check_helpers(&each, true, true);
    }
}

gfy_status gfy_wait(gfy_engine *engine, gfy_stream stream)
{
    trace_begin(__func__);
    struct watch watch;
    gfy_status status = watch_begin(&watch, engine, stream);
    if (status == GFY_OK)
        status = wait_for(&watch);
    if (status == GFY_ERROR_GPU_FAULT)
        take_back_all(&watch);
    watch_end(&watch);
    trace_end();
    return status;
}

/* The driver is asked first: a stream that has finished has recorded all its failures. */
static gfy_status query(struct watch *watch)
{
    CUresult result = watch->guard.cuda->cuStreamQuery(watch->stream);
    if (result != CUDA_ERROR_NOT_READY)
        TRY(cuda_check(watch->guard.cuda, result, "cuStreamQuery"));
    if (has_helpers(watch))
        TRY(check_helpers(watch, false, false));
    TRY(stream_state_report(watch->state, false));
    return result == CUDA_SUCCESS ? GFY_OK : GFY_PENDING;
}

gfy_status gfy_query(gfy_engine *engine, gfy_stream stream)
{
    struct watch watch;
    gfy_status status = watch_begin(&watch, engine, stream);
    if (status == GFY_OK)
        status = query(&watch);
    watch_end(&watch);
    return status;
}
