/* Finds and prepares stations, and shares workers and pinned memory among them. */
#include "engine/gpu_contexts.h"

#include "base/number.h"
#include "os/cpus.h"
#include "os/pci.h"

#include <stdlib.h>

/* Enough for both directions of a PCIe 5 link. More would only spin. */
#define MOST_USEFUL_WORKERS 16

gfy_status stations_init(struct stations *stations, const struct cuda_driver *cuda,
                         const gfy_options *options)
{
    stations->cuda = cuda;
    stations->staging_bytes = options->staging_bytes;
    stations->workers = options->workers;
    stations->no_kernels = options->no_kernels;
    stations->gpus = calloc((size_t)cuda->gpus, sizeof *stations->gpus);
    return stations->gpus ? GFY_OK : error_no_memory("the list of GPUs");
}

static struct pool *pool_on_node(const struct stations *stations, int numa_node)
{
    for (int i = 0; i < stations->cuda->gpus; i++)
        if (stations->gpus[i].pool && stations->gpus[i].numa_node == numa_node)
            return stations->gpus[i].pool;
    return NULL;
}

void stations_destroy(struct stations *stations)
{
    if (!stations->gpus)
        return;
    for (struct station *station = stations->first; station; station = station->next)
        station_abandon(station);
    for (int i = 0; i < stations->cuda->gpus; i++) {
        struct pool *pool = stations->gpus[i].pool;
        stations->gpus[i].pool = NULL;
        if (!pool_on_node(stations, stations->gpus[i].numa_node))
            pool_destroy(pool);
    }
    for (struct station *station = stations->first, *next; station; station = next) {
        next = station->next;
        station_destroy(station);
    }
    for (int i = 0; i < stations->cuda->gpus; i++)
        for (; stations->gpus[i].retains; stations->gpus[i].retains--)
            stations->cuda->cuDevicePrimaryCtxRelease(i);
    free(stations->gpus);
}

/* A handle is no identity: a reset keeps it, and a new context may get an old one's. */
gfy_status stations_find(struct stations *stations, CUcontext context, struct station **found)
{
    unsigned long long id;
    TRY(CUDA_CALL(stations->cuda, cuCtxGetId, context, &id));
    struct station *station = stations->first;
    while (station && station->context_id != id)
        station = station->next;
    *found = station;
    return GFY_OK;
}

/* One core is left to the caller, who helps anyway while it waits. */
static size_t default_workers(int numa_node)
{
    return size_clamp(os_cpus_usable(numa_node) - 1, 1, MOST_USEFUL_WORKERS);
}

static gfy_status start_workers(struct stations *stations, int gpu)
{
    struct stations_gpu *own = &stations->gpus[gpu];
    if (own->pool)
        return GFY_OK;
    char pci_address[32];
    TRY(CUDA_CALL(stations->cuda, cuDeviceGetPCIBusId, pci_address, sizeof pci_address, gpu));
    own->numa_node = stations->cuda->emulated ? -1 : os_pci_numa_node(pci_address);
    own->pool = pool_on_node(stations, own->numa_node);
    if (own->pool)
        return GFY_OK;
    size_t workers = stations->workers ? stations->workers : default_workers(own->numa_node);
    return pool_create(workers, own->numa_node, false, &own->pool);
}

/* The cap is for a GPU, so each of its contexts leaves some for those that may follow. */
static size_t share_of_staging(struct stations *stations, int gpu)
{
    size_t used = 0;
    for (struct station *station = stations->first; station; station = station->next) {
        station_close_if_gone(station);
        if (station->gpu == gpu && !station->closed)
            used += station->info.staging_bytes;
    }
    size_t third = (stations->staging_bytes - used) / 3;
    return used ? third : 2 * third;
}

static gfy_status add_station(struct stations *stations, CUcontext context, struct station **added)
{
    CUdevice gpu;
    TRY(CUDA_CALL(stations->cuda, cuCtxGetDevice, &gpu));
    TRY(start_workers(stations, gpu));
    struct station_plan plan = {.context = context,
                                .pool = stations->gpus[gpu].pool,
                                .numa_node = stations->gpus[gpu].numa_node,
                                .staging_bytes = share_of_staging(stations, gpu),
                                .no_kernels = stations->no_kernels};
    TRY(station_create(stations->cuda, &plan, added));
    (*added)->next = stations->first;
    stations->first = *added;
    return GFY_OK;
}

gfy_status stations_obtain(struct stations *stations, CUcontext current, struct station **obtained)
{
    TRY(stations_find(stations, current, obtained));
    if (*obtained)
        return GFY_OK;
    os_mutex_lock(&stations->preparing);
    gfy_status status = stations_find(stations, current, obtained);
    if (status == GFY_OK && !*obtained)
        status = add_station(stations, current, obtained);
    os_mutex_unlock(&stations->preparing);
    return status;
}

static gfy_status retain_primary(struct stations *stations, int gpu, CUcontext *context)
{
    struct stations_gpu *own = &stations->gpus[gpu];
    unsigned flags;
    int active = 0;
    if (own->retains)
        TRY(CUDA_CALL(stations->cuda, cuDevicePrimaryCtxGetState, gpu, &flags, &active));
    if (!active) {
        TRY(CUDA_CALL(stations->cuda, cuDevicePrimaryCtxRetain, &own->primary, gpu));
        own->retains++;
    }
    *context = own->primary;
    return GFY_OK;
}

gfy_status stations_context_on(struct stations *stations, int gpu, CUcontext *context)
{
    struct station *home = stations->home;
    if (home && home->gpu == gpu && station_is_alive(home)) {
        *context = home->context;
        return GFY_OK;
    }
    os_mutex_lock(&stations->preparing);
    gfy_status status = retain_primary(stations, gpu, context);
    os_mutex_unlock(&stations->preparing);
    return status;
}

static gfy_status finish_between(struct stations *stations, uintptr_t low, uintptr_t high)
{
    struct error first = {0};
    for (struct station *station = stations->first; station; station = station->next) {
        gfy_status status = station_finish(station, low, high);
        if (status != GFY_ERROR_GPU_FAULT || !station->fault_reported)
            error_keep(&first, status);
    }
    return error_raise(&first);
}

gfy_status stations_finish(struct stations *stations, const void *address, size_t bytes)
{
    return finish_between(stations, (uintptr_t)address, (uintptr_t)address + bytes);
}

gfy_status stations_finish_all(struct stations *stations)
{
    return finish_between(stations, 0, UINTPTR_MAX);
}

gfy_status stations_report(struct stations *stations)
{
    for (struct station *station = stations->first; station; station = station->next)
        TRY(station_report(station));
    return GFY_OK;
}
