/* Makes, switches, drains and destroys contexts. */
#include "emulator/gpu/capture.h"
#include "emulator/gpu/handle.h"
#include "emulator/gpu/runner.h"

#include <stdlib.h>

static struct context *contexts;
static struct context *primaries[MAX_GPUS];
static uint64_t last_id;

static struct context *top_of_stack(void)
{
    return caller.depth ? caller.contexts[caller.depth - 1] : NULL;
}

static struct context *working(struct context *context)
{
    return context && context->parent && context->alive ? context->parent : context;
}

struct context *context_current(void)
{
    return working(top_of_stack());
}

struct context *context_current_green(void)
{
    struct context *context = top_of_stack();
    return context && context->parent ? context : NULL;
}

struct context *context_of(CUcontext handle)
{
    return working(context_find(handle));
}

struct context *context_find(CUcontext handle)
{
    struct context *context = contexts;
    while (context && (CUcontext)context != handle)
        context = context->next;
    return context;
}

static CUresult check_alive(const struct context *context)
{
    REQUIRE(context, CUDA_ERROR_INVALID_CONTEXT);
    return context->alive ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult context_health(struct context *context)
{
    PASS(check_alive(context));
    if (context->fault)
        race_acquire(context);
    return context->fault;
}

CUresult context_enter(struct context *context)
{
    while (context && context->locked)
        state_await();
    return context_health(context);
}

CUresult context_drain(struct context *context)
{
    while (context->locked)
        state_await();
    context->locked = true;
    stream_await_all(context, false);
    context->locked = false;
    state_announce();
    return context_health(context);
}

void context_fail(struct context *context, CUresult fault)
{
    if (!context->failing)
        context->failing = fault;
    context_settle(context);
    runner_wake();
}

void context_settle(struct context *context)
{
    if (context->running || context->fault == context->failing)
        return;
    context->fault = context->failing;
    state_announce();
}

static struct context *make(int gpu, bool primary)
{
    struct context *context = calloc(1, sizeof *context);
    if (context) {
        *context = (struct context){.next = contexts, .gpu = gpu, .primary = primary};
        contexts = context;
    }
    return context;
}

struct context *context_make_green(struct context *parent)
{
    struct context *green = make(parent->gpu, false);
    if (green) {
        green->parent = parent;
        green->alive = true;
        green->id = ++last_id;
    }
    return green;
}

static CUresult bring_to_life(struct context *context)
{
    REQUIRE(context, CUDA_ERROR_OUT_OF_MEMORY);
    if (context->alive)
        return CUDA_SUCCESS;
    *context = (struct context){.next = context->next,
                                .gpu = context->gpu,
                                .primary = context->primary,
                                .retains = context->retains,
                                .id = ++last_id,
                                .spins = machine.synchronize_spins};
    context->legacy = stream_make(context, true);
    REQUIRE(context->legacy, CUDA_ERROR_OUT_OF_MEMORY);
    context->alive = true;
    return CUDA_SUCCESS;
}

/* The position of a peer, or with NULL of a free place. MAX_PEER_CONTEXTS if there is none. */
static size_t find_peer(const struct context *context, const struct context *peer)
{
    size_t i = 0;
    while (i < MAX_PEER_CONTEXTS && context->peers[i] != peer)
        i++;
    return i;
}

bool context_has_peer(const struct context *context, const struct context *peer)
{
    return context && peer && find_peer(context, peer) < MAX_PEER_CONTEXTS;
}

static void forget_peer(struct context *context, const struct context *peer)
{
    if (context_has_peer(context, peer))
        context->peers[find_peer(context, peer)] = NULL;
}

static void forget_everywhere(const struct context *peer)
{
    for (struct context *context = contexts; context; context = context->next) {
        forget_peer(context, peer);
        context->alive &= context->parent != peer;
    }
}

static void destroy(struct context *context)
{
    do
        context_drain(context);
    while (stream_any_busy(context, false));
    if (!context->alive)
        return;
    context->alive = false;
    handle_close_all(context);
    stream_abandon_all(context);
    region_remove_all(context);
    for (size_t i = 0; i < MAX_CHANNELS; i++) {
        work_replace(&context->channels_in[i].last_copy, NULL);
        work_replace(&context->channels_out[i].last_copy, NULL);
    }
    forget_everywhere(context);
}

CUresult emulated_cuDevicePrimaryCtxRetain(CUcontext *handle, CUdevice gpu)
{
    REQUIRE_VALID(handle);
    REQUIRE(machine_has_gpu(gpu), CUDA_ERROR_INVALID_DEVICE);
    if (!primaries[gpu])
        primaries[gpu] = make(gpu, true);
    PASS(bring_to_life(primaries[gpu]));
    primaries[gpu]->retains++;
    counts.primary_retains++;
    *handle = (CUcontext)primaries[gpu];
    return CUDA_SUCCESS;
}

CUresult emulated_cuDevicePrimaryCtxRelease(CUdevice gpu)
{
    REQUIRE(machine_has_gpu(gpu), CUDA_ERROR_INVALID_DEVICE);
    REQUIRE(primaries[gpu] && primaries[gpu]->retains, CUDA_ERROR_INVALID_CONTEXT);
    counts.primary_retains--;
    if (--primaries[gpu]->retains == 0)
        destroy(primaries[gpu]);
    return CUDA_SUCCESS;
}

CUresult emulated_cuDevicePrimaryCtxReset(CUdevice gpu)
{
    REQUIRE(machine_has_gpu(gpu), CUDA_ERROR_INVALID_DEVICE);
    if (primaries[gpu])
        destroy(primaries[gpu]);
    return CUDA_SUCCESS;
}

CUresult emulated_cuDevicePrimaryCtxGetState(CUdevice gpu, unsigned *flags, int *active)
{
    REQUIRE_VALID(flags && active);
    REQUIRE(machine_has_gpu(gpu), CUDA_ERROR_INVALID_DEVICE);
    *flags = 0;
    *active = primaries[gpu] && primaries[gpu]->alive;
    return CUDA_SUCCESS;
}

static bool has_live_context(int gpu)
{
    const struct context *context = contexts;
    while (context && !(context->alive && context->gpu == gpu))
        context = context->next;
    return context != NULL;
}

CUresult emulated_cuCtxCreate(CUcontext *handle, unsigned flags, CUdevice gpu)
{
    REQUIRE_VALID(handle && flags <= 0xff);
    REQUIRE(machine_has_gpu(gpu), CUDA_ERROR_INVALID_DEVICE);
    REQUIRE(caller.depth < MAX_PUSHED_CONTEXTS, CUDA_ERROR_OUT_OF_MEMORY);
    REQUIRE(!machine.has_one_context || !has_live_context(gpu), CUDA_ERROR_DEVICE_UNAVAILABLE);
    struct context *context = make(gpu, false);
    PASS(bring_to_life(context));
    context->spins &= !(flags & CU_CTX_SCHED_BLOCKING_SYNC);
    counts.contexts++;
    caller.contexts[caller.depth++] = context;
    *handle = (CUcontext)context;
    return CUDA_SUCCESS;
}

CUresult emulated_cuCtxCreate_v3(CUcontext *handle, void *affinities, int count, unsigned flags,
                                 CUdevice gpu)
{
    REQUIRE(!affinities || !count, CUDA_ERROR_NOT_SUPPORTED);
    return emulated_cuCtxCreate(handle, flags, gpu);
}

CUresult emulated_cuCtxCreate_v4(CUcontext *handle, void *parameters, unsigned flags, CUdevice gpu)
{
    (void)parameters;
    return emulated_cuCtxCreate(handle, flags, gpu);
}

CUresult emulated_cuCtxDestroy(CUcontext handle)
{
    struct context *context = context_of(handle);
    REQUIRE_VALID(handle);
    PASS(check_alive(context));
    REQUIRE(!context->primary, CUDA_ERROR_INVALID_CONTEXT);
    destroy(context);
    counts.contexts--;
    if (context_current() == context)
        caller.depth--;
    return CUDA_SUCCESS;
}

CUresult emulated_cuCtxGetCurrent(CUcontext *handle)
{
    REQUIRE_VALID(handle);
    *handle = (CUcontext)top_of_stack();
    return CUDA_SUCCESS;
}

CUresult emulated_cuCtxPushCurrent(CUcontext handle)
{
    struct context *context = context_find(handle);
    REQUIRE_VALID(handle);
    REQUIRE(context && (context->alive || context->primary), CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE(caller.depth < MAX_PUSHED_CONTEXTS, CUDA_ERROR_OUT_OF_MEMORY);
    caller.contexts[caller.depth++] = context;
    return CUDA_SUCCESS;
}

CUresult emulated_cuCtxPopCurrent(CUcontext *handle)
{
    REQUIRE(caller.depth, CUDA_ERROR_INVALID_CONTEXT);
    if (handle)
        *handle = (CUcontext)top_of_stack();
    caller.depth--;
    return CUDA_SUCCESS;
}

CUresult emulated_cuCtxSetCurrent(CUcontext handle)
{
    unsigned depth = caller.depth;
    caller.depth -= depth > 0;
    CUresult result = handle ? emulated_cuCtxPushCurrent(handle) : CUDA_SUCCESS;
    if (result != CUDA_SUCCESS)
        caller.depth = depth;
    return result;
}

static struct context *named_or_current(CUcontext handle)
{
    return handle ? context_of(handle) : context_current();
}

CUresult emulated_cuCtxGetDevice_v2(CUdevice *gpu, CUcontext handle)
{
    const struct context *context = named_or_current(handle);
    REQUIRE_VALID(gpu);
    PASS(check_alive(context));
    *gpu = context->gpu;
    return CUDA_SUCCESS;
}

CUresult emulated_cuCtxGetDevice(CUdevice *gpu)
{
    return emulated_cuCtxGetDevice_v2(gpu, NULL);
}

CUresult emulated_cuCtxGetId(CUcontext handle, unsigned long long *id)
{
    REQUIRE_VALID(id);
    PASS(context_health(named_or_current(handle)));
    *id = (handle ? context_find(handle) : top_of_stack())->id;
    return CUDA_SUCCESS;
}

CUresult emulated_cuCtxSynchronize_v2(CUcontext handle)
{
    struct context *context = named_or_current(handle);
    PASS(context_enter(context));
    REQUIRE(!capture_spoil_all(context, false), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    const struct context *named = handle ? context_find(handle) : top_of_stack();
    caller.spins = context->spins;
    if (named->parent)
        stream_await_green(named);
    else
        stream_await_all(context, false);
    return context_health(context);
}

CUresult emulated_cuCtxSynchronize(void)
{
    return emulated_cuCtxSynchronize_v2(NULL);
}

CUresult emulated_cuCtxEnablePeerAccess(CUcontext handle, unsigned flags)
{
    struct context *context = context_current();
    const struct context *peer = context_of(handle);
    REQUIRE_VALID(flags == 0);
    PASS(check_alive(peer));
    REQUIRE(peer != context, CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE(machine_claims_peers(context->gpu, peer->gpu), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    REQUIRE(!context_has_peer(context, peer), CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
    size_t place = find_peer(context, NULL);
    REQUIRE(place < MAX_PEER_CONTEXTS, CUDA_ERROR_TOO_MANY_PEERS);
    machine_connect(context->gpu, peer->gpu);
    context->peers[place] = peer;
    return CUDA_SUCCESS;
}

CUresult emulated_cuCtxDisablePeerAccess(CUcontext handle)
{
    struct context *context = context_current();
    const struct context *peer = context_of(handle);
    PASS(check_alive(peer));
    REQUIRE(context_has_peer(context, peer), CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
    PASS(context_drain(context));
    forget_peer(context, peer);
    return CUDA_SUCCESS;
}
