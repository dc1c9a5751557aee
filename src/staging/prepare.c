/* Prepares a context: pins its lanes, and learns by trying what the driver can do. */
#include "base/log.h"
#include "base/number.h"
#include "cuda/module.h"
#include "memory/pageable.h"
#include "os/pages.h"
#include "os/process.h"
#include "staging/launch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A ring of four units takes four chunks of one, which fills the link. Three such rings serve both
 * directions and one stream more. The rest trade some speed for not waiting on each other. */
static const size_t lane_units[CONTEXT_FIRST_LANES] = {4, 4, 4, 1, 1, 1, 1, 1, 1};
#define ALL_UNITS 18
#define MAX_UNIT_BYTES (8 * MIB)
/* Every ring holds at least this many fragments, and a fragment is at least a page. */
#define MIN_FRAGMENTS_IN_UNIT 4
/* No job gains from larger fragments, and an added lane must hold two. */
#define MAX_FRAGMENT_BYTES MIB
#define MIN_UNIT_BYTES (MIN_FRAGMENTS_IN_UNIT * 4 * KIB)
#define STATE_BYTES (CONTEXT_MAX_LANES * sizeof(struct pump_state))

static void add_reason(struct gpu_context *context, const char *text)
{
    size_t used = strlen(context->reason);
    snprintf(context->reason + used, sizeof context->reason - used, "%s%s", used ? "; " : "", text);
}

static gfy_status read_attributes(struct gpu_context *context, bool *has_watchdog)
{
    const struct cuda_driver *cuda = context->cuda;
    static const CUdevice_attribute asked[] = {
        CU_DEVICE_ATTRIBUTE_MAX_PITCH, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
        CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, CU_DEVICE_ATTRIBUTE_TCC_DRIVER};
    int values[COUNT_OF(asked)];
    TRY(CUDA_CALL(cuda, cuCtxGetId, context->handle, &context->context_id));
    TRY(CUDA_CALL(cuda, cuCtxGetDevice, &context->gpu));
    TRY(CUDA_CALL(cuda, cuDeviceGetName, context->name, sizeof context->name, context->gpu));
    for (size_t i = 0; i < COUNT_OF(asked); i++)
        TRY(CUDA_CALL(cuda, cuDeviceGetAttribute, &values[i], asked[i], context->gpu));
    context->max_pitch = (size_t)values[0];
    context->multiprocessors = (unsigned)values[1];
    *has_watchdog = values[2];
    TRY(pageable_is_reached(cuda, context->gpu, &context->reaches_pageable));
    context->is_wddm = os_process_is_under_windows() && !values[3];
    /* A Windows that was not recognised still has its watchdog, and a needless flush is cheap. */
    context->batches = context->is_wddm || *has_watchdog;
    *has_watchdog |= context->is_wddm;
    return GFY_OK;
}

static void lay_out_lanes(struct gpu_context *context, size_t unit_bytes)
{
    struct slot ring = {context->rings.host, context->rings.device};
    struct slot counters = {context->counters.host, context->counters.device};
    for (size_t i = 0; i < CONTEXT_MAX_LANES; i++) {
        struct lane *lane = &context->lanes[i];
        lane_init(lane, i == CONTEXT_SHARED_LANE ? LANE_SHARED : LANE_PRIVATE,
                  slot_after(counters, i * sizeof(struct pump_counters)));
        lane->context_entries = context->entries;
        if (i < CONTEXT_FIRST_LANES) {
            lane->ring = ring;
            lane->ring_bytes = lane_units[i] * unit_bytes;
            ring = slot_after(ring, lane->ring_bytes);
        }
    }
    context->lane_count = CONTEXT_FIRST_LANES;
    context->max_fragment_bytes = size_min(unit_bytes / MIN_FRAGMENTS_IN_UNIT, MAX_FRAGMENT_BYTES);
}

/* Where the driver rations pinned memory, takes much less, to leave some for the application. */
static gfy_status pin_lanes(struct gpu_context *context, size_t staging_bytes, bool *cut_back)
{
    size_t counter_bytes =
        size_round_up(CONTEXT_MAX_LANES * sizeof(struct pump_counters), os_page_bytes());
    if (staging_bytes < counter_bytes + ALL_UNITS * MIN_UNIT_BYTES)
        return error_set(
            GFY_ERROR_NO_MEMORY,
            "graphs and other contexts of GPU %d have used up its pinned staging memory. Raise "
            "the option staging_bytes",
            context->gpu);
    TRY(gpu_context_pin(context, counter_bytes, &context->counters));
    size_t unit_bytes = size_floor_power_of_two(
        size_min((staging_bytes - counter_bytes) / ALL_UNITS, MAX_UNIT_BYTES));
    gfy_status status;
    for (;; unit_bytes /= 4, *cut_back = true) {
        status = gpu_context_pin(context, ALL_UNITS * unit_bytes, &context->rings);
        if (status != GFY_ERROR_NO_MEMORY || context->rings.host || unit_bytes / 4 < MIN_UNIT_BYTES)
            break;
    }
    if (status == GFY_OK)
        lay_out_lanes(context, unit_bytes);
    return status;
}

/* The attributes that told of stream waits are deprecated, so this tries one that is satisfied. */
static gfy_status try_waits(struct gpu_context *context, CUstream stream)
{
    CUstreamBatchMemOpParams wait = {.waitValue = {.operation = CU_STREAM_MEM_OP_WAIT_VALUE_32,
                                                   .address = context->counters.device,
                                                   .flags = CU_STREAM_WAIT_VALUE_GEQ}};
    CUresult result = context->cuda->cuStreamBatchMemOp(stream, 1, &wait, 0);
    context->has_waits = result == CUDA_SUCCESS;
    if (result == CUDA_ERROR_NOT_SUPPORTED || result == CUDA_ERROR_NOT_PERMITTED)
        return GFY_OK;
    return cuda_check(context->cuda, result, "cuStreamBatchMemOp");
}

/* A kernel's first launch waits for the whole GPU, so each has it now, with nothing to do. */
static gfy_status warm_up_kernels(struct gpu_context *context, CUstream stream)
{
    const struct cuda_driver *cuda = context->cuda;
    const struct lane *lane = &context->lanes[0];
    struct pump_task nothing = {.counters = lane->device_counters, .state = lane->pump_state};
    struct pump_box byte = {.address = lane->ring.device, .width = 1, .rows = 1};
    struct move_box_task one_byte = {.dst = byte, .src = byte, .bytes = 1};
    TRY(CUDA_CALL(cuda, cuLaunchKernel, context->pump, 1, 1, 1, 1, 1, 1, 0, stream,
                  (void *[]){&nothing}, NULL));
    TRY(CUDA_CALL(cuda, cuLaunchKernel, context->move_slots, 1, 1, 1, 1, 1, 1, 0, stream,
                  (void *[]){&nothing.slots}, NULL));
    return CUDA_CALL(cuda, cuLaunchKernel, context->move_box, 1, 1, 1, 1, 1, 1, 0, stream,
                     (void *[]){&one_byte}, NULL);
}

static gfy_status load_kernels(struct gpu_context *context, CUstream stream)
{
    const struct cuda_driver *cuda = context->cuda;
    CUresult result = module_load(cuda, &pump_image, &context->module);
    if (result != CUDA_SUCCESS) {
        context->module = NULL;
        bool grave = result == CUDA_ERROR_OUT_OF_MEMORY || cuda_is_fault(result);
        return grave ? cuda_check(cuda, result, "cuModuleLoadData") : GFY_OK;
    }
    TRY(CUDA_CALL(cuda, cuModuleGetFunction, &context->pump, context->module, "pump"));
    TRY(CUDA_CALL(cuda, cuModuleGetFunction, &context->move_slots, context->module, "move_slots"));
    TRY(CUDA_CALL(cuda, cuModuleGetFunction, &context->move_box, context->module, "move_box"));
    TRY(CUDA_CALL(cuda, cuMemsetD8Async, context->pump_states, 0, STATE_BYTES, stream));
    for (size_t i = 0; i < CONTEXT_MAX_LANES; i++)
        context->lanes[i].pump_state = context->pump_states + i * sizeof(struct pump_state);
    return warm_up_kernels(context, stream);
}

static gfy_status try_driver(struct gpu_context *context, bool no_kernels)
{
    const struct cuda_driver *cuda = context->cuda;
    CUstream stream;
    TRY(CUDA_CALL(cuda, cuMemAlloc, &context->pump_states, STATE_BYTES));
    TRY(CUDA_CALL(cuda, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    struct error first = {0};
    /* Windows may reset a GPU whose work stands still for two seconds, as behind a slow disk. */
    if (!context->is_wddm)
        error_keep(&first, try_waits(context, stream));
    if (first.status == GFY_OK && !no_kernels) {
        error_keep(&first, load_kernels(context, stream));
        error_keep(&first, CUDA_CALL(cuda, cuStreamSynchronize, stream));
    }
    cuda->cuStreamDestroy(stream);
    return error_raise(&first);
}

static void describe(struct gpu_context *context, bool no_kernels, bool cut_back)
{
    gfy_gpu_info *info = &context->info;
    info->name = context->name;
    info->emulated = context->cuda->emulated;
    info->workers = pool_workers(context->pools[false]);
    info->staging_bytes = context->rings.bytes + context->counters.bytes;
    info->reason = context->reason;
    if (context->reaches_pageable) {
        info->route = GFY_ROUTE_DIRECT;
        add_reason(context, "the GPU reaches pageable memory through the host's page tables, "
                            "though mapped files and small ranges are staged");
    } else if (context->has_waits) {
        info->route = GFY_ROUTE_CHAIN;
        add_reason(context, "the driver has stream waits");
    } else {
        info->route = GFY_ROUTE_CALLBACK;
        add_reason(context,
                   context->is_wddm
                       ? "under WDDM no stream waits are used, so host functions keep the order"
                       : "the driver has no stream waits, so host functions keep the order");
    }
    if (no_kernels)
        add_reason(context, "no pump, as the option no_kernels asks");
    else if (!context->module)
        add_reason(context, "no pump, since the driver would not load its kernel");
    else if (!context->has_pump)
        add_reason(context, "no pump, since a watchdog ends long kernels");
    if (cut_back)
        add_reason(context, "staging is cut back, since the driver is short of pinned host memory");
}

static gfy_status prepare(struct gpu_context *context, const struct gpu_context_options *plan)
{
    bool has_watchdog = false;
    bool cut_back = false;
    TRY(read_attributes(context, &has_watchdog));
    TRY(pin_lanes(context, plan->staging_bytes, &cut_back));
    TRY(try_driver(context, plan->no_kernels));
    for (size_t i = 0; i < CONTEXT_SHARED_LANE; i++)
        TRY(CUDA_CALL(context->cuda, cuEventCreate, &context->lanes[i].event,
                      CU_EVENT_DISABLE_TIMING));
    TRY(overflow_create(context));
    if (plan->tensor_kernels)
        TRY(tensor_kernels_load(context, &(bool){false}));
    context->has_pump = context->pump && !has_watchdog;
    describe(context, plan->no_kernels, cut_back);
    bool fell_back = cut_back || !context->has_waits || (!context->module && !plan->no_kernels);
    LOG(fell_back ? LOG_WARN : LOG_INFO,
        "GPU %d (%s), context %llu: large copies take the route %s: %s", context->gpu,
        context->name, context->context_id, gfy_route_name(context->info.route), context->reason);
    LOG(LOG_INFO,
        "GPU %d: %zu bytes are pinned, of this context's share of %zu; the largest of %d rings has "
        "%zu",
        context->gpu, context->info.staging_bytes, plan->staging_bytes, CONTEXT_FIRST_LANES,
        context->lanes[0].ring_bytes);
    for (size_t i = 0; i < CONTEXT_FIRST_LANES; i++)
        lane_join_pools(&context->lanes[i], context->pools);
    return GFY_OK;
}

gfy_status gpu_context_create(const struct cuda_driver *cuda,
                              const struct gpu_context_options *plan, struct gpu_context **created)
{
    struct gpu_context *context = calloc(1, sizeof *context);
    if (!context)
        return error_no_memory("a GPU's record");
    context->cuda = cuda;
    context->handle = plan->handle;
    context->cap = plan->cap;
    memcpy(context->pools, plan->pools, sizeof context->pools);
    context->info.numa_node = plan->numa_node;
    gfy_status status = prepare(context, plan);
    if (status == GFY_OK)
        *created = context;
    else
        gpu_context_destroy(context);
    return status;
}
