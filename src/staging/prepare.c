/* Builds a station: pins its lanes, and learns by trying what the driver can do. */
#include "base/number.h"
#include "os/pages.h"
#include "os/process.h"
#include "staging/gpu_context.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A ring of four units takes four chunks of one, which fills the link. Three such rings serve both
 * directions and one stream more. The rest trade some speed for not waiting on each other. */
static const size_t lane_units[STATION_LANES] = {4, 4, 4, 1, 1, 1, 1, 1, 1};
#define ALL_UNITS 18
#define MOST_UNIT_BYTES (8 * MIB)
/* Every ring holds at least this many pieces, and a piece is at least a page. */
#define LEAST_PIECES_IN_UNIT 4
#define LEAST_UNIT_BYTES (LEAST_PIECES_IN_UNIT * 4 * KIB)
#define STATE_BYTES (STATION_LANES * sizeof(struct pump_state))

static void add_reason(struct station *station, const char *text)
{
    size_t used = strlen(station->reason);
    snprintf(station->reason + used, sizeof station->reason - used, "%s%s", used ? "; " : "", text);
}

static gfy_status read_attributes(struct station *station, bool *has_watchdog)
{
    const struct cuda_driver *cuda = station->cuda;
    static const CUdevice_attribute asked[] = {
        CU_DEVICE_ATTRIBUTE_MAX_PITCH, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
        CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT,
        /* PAGEABLE_MEMORY_ACCESS alone may mean page faults, which are slower than staging. */
        CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES,
        CU_DEVICE_ATTRIBUTE_TCC_DRIVER};
    int values[COUNT_OF(asked)];
    TRY(CUDA_CALL(cuda, cuCtxGetId, station->context, &station->context_id));
    TRY(CUDA_CALL(cuda, cuCtxGetDevice, &station->gpu));
    TRY(CUDA_CALL(cuda, cuDeviceGetName, station->name, sizeof station->name, station->gpu));
    for (size_t i = 0; i < COUNT_OF(asked); i++)
        TRY(CUDA_CALL(cuda, cuDeviceGetAttribute, &values[i], asked[i], station->gpu));
    station->most_pitch = (size_t)values[0];
    station->multiprocessors = (unsigned)values[1];
    *has_watchdog = values[2];
    station->reaches_pageable = values[3];
    station->is_wddm = os_process_is_under_windows() && !values[4];
    /* A Windows that was not recognised still has its watchdog, and a needless flush is cheap. */
    station->batches = station->is_wddm || *has_watchdog;
    *has_watchdog |= station->is_wddm;
    return GFY_OK;
}

static void lay_out_lanes(struct station *station, size_t unit_bytes)
{
    size_t offset = 0;
    for (size_t i = 0; i < STATION_LANES; i++) {
        struct lane *lane = &station->lanes[i];
        lane_init(lane);
        lane->ring = (struct slot){station->rings.host + offset, station->rings.device + offset};
        lane->ring_bytes = lane_units[i] * unit_bytes;
        lane->counters = (struct pump_counters *)station->counters.host + i;
        lane->device_counters = station->counters.device + i * sizeof(struct pump_counters);
        lane->shared = i >= STATION_PRIVATE_LANES;
        offset += lane->ring_bytes;
    }
    station->most_piece_bytes = unit_bytes / LEAST_PIECES_IN_UNIT;
}

/* Where the driver rations pinned memory, takes much less, to leave some for the application. */
static gfy_status pin_lanes(struct station *station, size_t staging_bytes, bool *cut_back)
{
    int node = station->info.numa_node;
    size_t counter_bytes =
        size_round_up(STATION_LANES * sizeof(struct pump_counters), os_page_bytes());
    if (staging_bytes < counter_bytes + ALL_UNITS * LEAST_UNIT_BYTES)
        return error_set(GFY_ERROR_NO_MEMORY,
                         "other contexts of GPU %d have used up its pinned staging memory. Raise "
                         "the option staging_bytes",
                         station->gpu);
    TRY(pinned_create(station->cuda, counter_bytes, node, &station->counters));
    size_t unit_bytes = size_floor_power_of_two(
        size_min((staging_bytes - counter_bytes) / ALL_UNITS, MOST_UNIT_BYTES));
    gfy_status status;
    for (;; unit_bytes /= 4, *cut_back = true) {
        status = pinned_create(station->cuda, ALL_UNITS * unit_bytes, node, &station->rings);
        if (status != GFY_ERROR_NO_MEMORY || unit_bytes / 4 < LEAST_UNIT_BYTES)
            break;
    }
    if (status == GFY_OK)
        lay_out_lanes(station, unit_bytes);
    return status;
}

/* The attributes that told of stream waits are deprecated, so this tries one that is satisfied. */
static gfy_status try_waits(struct station *station, CUstream stream)
{
    CUstreamBatchMemOpParams wait = {.waitValue = {.operation = CU_STREAM_MEM_OP_WAIT_VALUE_32,
                                                   .address = station->counters.device,
                                                   .flags = CU_STREAM_WAIT_VALUE_GEQ}};
    CUresult result = station->cuda->cuStreamBatchMemOp(stream, 1, &wait, 0);
    station->has_waits = result == CUDA_SUCCESS;
    if (result == CUDA_ERROR_NOT_SUPPORTED || result == CUDA_ERROR_NOT_PERMITTED)
        return GFY_OK;
    return cuda_check(station->cuda, result, "cuStreamBatchMemOp");
}

/* A kernel's first launch waits for the whole GPU, so each has it now, with nothing to do. */
static gfy_status warm_up_kernels(struct station *station, CUstream stream)
{
    const struct cuda_driver *cuda = station->cuda;
    const struct lane *lane = &station->lanes[0];
    struct pump_task nothing = {.counters = lane->device_counters, .state = lane->pump_state};
    struct pump_box byte = {.address = lane->ring.device, .width = 1, .rows = 1};
    struct move_box_task one_byte = {.dst = byte, .src = byte, .bytes = 1};
    TRY(CUDA_CALL(cuda, cuLaunchKernel, station->mover, 1, 1, 1, 1, 1, 1, 0, stream,
                  (void *[]){&nothing}, NULL));
    return CUDA_CALL(cuda, cuLaunchKernel, station->move_box, 1, 1, 1, 1, 1, 1, 0, stream,
                     (void *[]){&one_byte}, NULL);
}

static gfy_status load_kernels(struct station *station, CUstream stream)
{
    const struct cuda_driver *cuda = station->cuda;
    CUresult result = cuda->cuModuleLoadData(&station->module, pump_ptx);
    if (result != CUDA_SUCCESS) {
        station->module = NULL;
        bool grave = result == CUDA_ERROR_OUT_OF_MEMORY || cuda_is_fault(result);
        return grave ? cuda_check(cuda, result, "cuModuleLoadData") : GFY_OK;
    }
    TRY(CUDA_CALL(cuda, cuModuleGetFunction, &station->mover, station->module, "pump"));
    TRY(CUDA_CALL(cuda, cuModuleGetFunction, &station->move_box, station->module, "move_box"));
    TRY(CUDA_CALL(cuda, cuMemsetD8Async, station->pump_states, 0, STATE_BYTES, stream));
    for (size_t i = 0; i < STATION_LANES; i++)
        station->lanes[i].pump_state = station->pump_states + i * sizeof(struct pump_state);
    return warm_up_kernels(station, stream);
}

static gfy_status try_driver(struct station *station, bool no_kernels)
{
    const struct cuda_driver *cuda = station->cuda;
    CUstream stream;
    TRY(CUDA_CALL(cuda, cuMemAlloc, &station->pump_states, STATE_BYTES));
    TRY(CUDA_CALL(cuda, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    struct error first = {0};
    /* Windows may reset a GPU whose work stands still for two seconds, as behind a slow disk. */
    if (!station->is_wddm)
        error_keep(&first, try_waits(station, stream));
    if (first.status == GFY_OK && !no_kernels) {
        error_keep(&first, load_kernels(station, stream));
        error_keep(&first, CUDA_CALL(cuda, cuStreamSynchronize, stream));
    }
    cuda->cuStreamDestroy(stream);
    return error_raise(&first);
}

static void describe(struct station *station, bool no_kernels, bool cut_back)
{
    gfy_gpu_info *info = &station->info;
    info->name = station->name;
    info->emulated = station->cuda->emulated;
    info->workers = pool_workers(station->pool);
    info->staging_bytes = station->rings.bytes + station->counters.bytes;
    info->reason = station->reason;
    if (station->reaches_pageable) {
        info->route = GFY_ROUTE_DIRECT;
        add_reason(station, "the GPU reaches pageable memory through the host's page tables");
    } else if (station->has_waits) {
        info->route = GFY_ROUTE_CHAIN;
        add_reason(station, "the driver has stream waits");
    } else {
        info->route = GFY_ROUTE_CALLBACK;
        add_reason(station,
                   station->is_wddm
                       ? "under WDDM no stream waits are used, so host functions keep the order"
                       : "the driver has no stream waits, so host functions keep the order");
    }
    if (no_kernels)
        add_reason(station, "no pump, as the option no_kernels asks");
    else if (!station->module)
        add_reason(station, "no pump, since the driver would not load its kernel");
    else if (!station->has_pump)
        add_reason(station, "no pump, since a watchdog ends long kernels");
    if (cut_back)
        add_reason(station, "staging is cut back, since the driver is short of pinned host memory");
}

static gfy_status prepare(struct station *station, const struct station_plan *plan)
{
    bool has_watchdog = false;
    bool cut_back = false;
    TRY(read_attributes(station, &has_watchdog));
    TRY(pin_lanes(station, plan->staging_bytes, &cut_back));
    TRY(try_driver(station, plan->no_kernels));
    station->has_pump = station->mover && !has_watchdog;
    describe(station, plan->no_kernels, cut_back);
    for (size_t i = 0; i < STATION_LANES; i++)
        pool_add(station->pool, &station->lanes[i].sources[false].source);
    return GFY_OK;
}

gfy_status station_create(const struct cuda_driver *cuda, const struct station_plan *plan,
                          struct station **created)
{
    struct station *station = calloc(1, sizeof *station);
    if (!station)
        return error_no_memory("a GPU's record");
    station->cuda = cuda;
    station->context = plan->context;
    station->pool = plan->pool;
    station->info.numa_node = plan->numa_node;
    gfy_status status = prepare(station, plan);
    if (status == GFY_OK)
        *created = station;
    else
        station_destroy(station);
    return status;
}
