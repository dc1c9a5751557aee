/* Finds and prepares contexts, and shares workers and pinned memory among them. */
#include "engine/gpu_contexts.h"

#include "base/number.h"
#include "os/device.h"
#include "staging/graph.h"

#include <stdlib.h>

/* Enough for the smallest rings and their counters, whatever the size of a page. */
#define SMALLEST_SHARE_BYTES (352 * KIB)

gfy_status gpu_contexts_init(struct gpu_contexts *contexts, const struct cuda_driver *cuda,
                             const gfy_options *options)
{
    contexts->cuda = cuda;
    TRY(workers_init(&contexts->workers, options->workers));
    contexts->no_kernels = options->no_kernels;
    contexts->tensor_kernels = options->flags & GFY_OPEN_TENSOR_KERNELS;
    contexts->gpus = calloc((size_t)cuda->gpus, sizeof *contexts->gpus);
    for (int i = 0; contexts->gpus && i < cuda->gpus; i++)
        contexts->gpus[i].cap.bytes = options->staging_bytes;
    return contexts->gpus ? GFY_OK : error_no_memory("the list of GPUs");
}

void gpu_contexts_destroy(struct gpu_contexts *contexts)
{
    if (!contexts->gpus)
        return;
    for (struct gpu_context *context = contexts->first; context; context = context->next) {
        graphs_stop_sentry(context);
        gpu_context_abandon(context);
    }
    workers_destroy(&contexts->workers);
    for (struct gpu_context *context = contexts->first, *next; context; context = next) {
        next = context->next;
        gpu_context_destroy(context);
    }
    for (int i = 0; i < contexts->cuda->gpus; i++)
        for (; contexts->gpus[i].retains; contexts->gpus[i].retains--)
            contexts->cuda->cuDevicePrimaryCtxRelease(i);
    free(contexts->gpus);
}

bool gpu_contexts_keep_for_graphs(struct gpu_contexts *contexts)
{
    bool needed = false;
    for (struct gpu_context *context = contexts->first; context; context = context->next)
        needed |= graphs_are_alive(context);
    for (struct gpu_context *context = contexts->first; needed && context; context = context->next)
        gpu_context_close_to_streams(context);
    return needed;
}

/* A handle is no identity: a reset keeps it, and a new context may get an old one's. */
gfy_status gpu_contexts_find(struct gpu_contexts *contexts, CUcontext handle,
                             struct gpu_context **found)
{
    unsigned long long id;
    TRY(CUDA_CALL(contexts->cuda, cuCtxGetId, handle, &id));
    struct gpu_context *context = contexts->first;
    while (context && context->context_id != id)
        context = context->next;
    *found = context;
    return GFY_OK;
}

static gfy_status find_workers(struct gpu_contexts *contexts, int gpu,
                               const struct node_workers **found)
{
    char pci_address[32];
    TRY(CUDA_CALL(contexts->cuda, cuDeviceGetPCIBusId, pci_address, sizeof pci_address, gpu));
    int numa_node = contexts->cuda->emulated ? -1 : os_pci_numa_node(pci_address);
    return workers_on_node(&contexts->workers, numa_node, found);
}

/* The cap is for a GPU, so each of its contexts leaves some for those that may follow. */
static size_t share_of_staging(struct gpu_contexts *contexts, int gpu)
{
    for (struct gpu_context *context = contexts->first; context; context = context->next)
        gpu_context_close_if_gone(context);
    const struct staging_cap *cap = &contexts->gpus[gpu].cap;
    size_t used = size_min(cap->used, cap->bytes);
    size_t third = (cap->bytes - used) / 3;
    return used ? size_max(third, size_min(cap->bytes - used, SMALLEST_SHARE_BYTES)) : 2 * third;
}

static gfy_status add_context(struct gpu_contexts *contexts, CUcontext handle,
                              struct gpu_context **added)
{
    CUdevice gpu;
    TRY(CUDA_CALL(contexts->cuda, cuCtxGetDevice, &gpu));
    const struct node_workers *workers;
    TRY(find_workers(contexts, gpu, &workers));
    struct gpu_context_options plan = {.handle = handle,
                                       .pools = {workers->copying, workers->blocking},
                                       .numa_node = workers->numa_node,
                                       .cap = &contexts->gpus[gpu].cap,
                                       .staging_bytes = share_of_staging(contexts, gpu),
                                       .no_kernels = contexts->no_kernels,
                                       .tensor_kernels = contexts->tensor_kernels};
    TRY(gpu_context_create(contexts->cuda, &plan, added));
    (*added)->next = contexts->first;
    contexts->first = *added;
    return GFY_OK;
}

gfy_status gpu_contexts_obtain(struct gpu_contexts *contexts, CUcontext current,
                               struct gpu_context **obtained)
{
    TRY(gpu_contexts_find(contexts, current, obtained));
    if (*obtained)
        return GFY_OK;
    os_mutex_lock(&contexts->preparing);
    gfy_status status = gpu_contexts_find(contexts, current, obtained);
    if (status == GFY_OK && !*obtained)
        status = add_context(contexts, current, obtained);
    os_mutex_unlock(&contexts->preparing);
    return status;
}

static gfy_status retain_primary(struct gpu_contexts *contexts, int gpu, CUcontext *handle)
{
    struct gpu_resources *own = &contexts->gpus[gpu];
    unsigned flags;
    int active = 0;
    if (own->retains)
        TRY(CUDA_CALL(contexts->cuda, cuDevicePrimaryCtxGetState, gpu, &flags, &active));
    if (!active) {
        TRY(CUDA_CALL(contexts->cuda, cuDevicePrimaryCtxRetain, &own->primary, gpu));
        own->retains++;
    }
    *handle = own->primary;
    return GFY_OK;
}

gfy_status gpu_contexts_context_on(struct gpu_contexts *contexts, int gpu, CUcontext *handle)
{
    struct gpu_context *home = contexts->home;
    if (home && home->gpu == gpu && gpu_context_is_alive(home)) {
        *handle = home->handle;
        return GFY_OK;
    }
    os_mutex_lock(&contexts->preparing);
    gfy_status status = retain_primary(contexts, gpu, handle);
    os_mutex_unlock(&contexts->preparing);
    return status;
}

static gfy_status finish_between(struct gpu_contexts *contexts, uintptr_t low, uintptr_t high)
{
    struct error first = {0};
    for (struct gpu_context *context = contexts->first; context; context = context->next) {
        gfy_status status = gpu_context_finish(context, low, high);
        if (status != GFY_ERROR_GPU_FAULT || !context->fault_reported)
            error_keep(&first, status);
    }
    return error_raise(&first);
}

gfy_status gpu_contexts_finish(struct gpu_contexts *contexts, const void *address, size_t bytes)
{
    return finish_between(contexts, (uintptr_t)address, (uintptr_t)address + bytes);
}

gfy_status gpu_contexts_finish_all(struct gpu_contexts *contexts)
{
    return finish_between(contexts, 0, UINTPTR_MAX);
}

gfy_status gpu_contexts_report(struct gpu_contexts *contexts)
{
    for (struct gpu_context *context = contexts->first; context; context = context->next)
        TRY(gpu_context_report(context));
    return GFY_OK;
}
