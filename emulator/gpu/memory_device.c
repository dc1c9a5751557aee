/* Device memory, managed memory and the stream-ordered pools. */
#include "emulator/gpu/capture.h"
#include "emulator/gpu/memory.h"

#include <string.h>

#define ALIGNMENT_BYTES 512
/* The driver packs small allocations into one page, so they are aligned to little. */
#define MAX_PACKED_BYTES MIB
#define PACKED_PLACES 61
/* Fresh memory holds whatever was there. Spoiling only its start keeps the rest uncommitted. */
#define SPOILED_BYTES (16 * KIB)

/* A pool's handle is the address of its access rules. */
static struct access pools[MAX_GPUS];

static CUresult allocate(enum region_kind kind, size_t bytes, struct context *context,
                         CUdeviceptr *address)
{
    int gpu = context->gpu;
    REQUIRE(bytes <= region_free_device_bytes(gpu), CUDA_ERROR_OUT_OF_MEMORY);
    struct region *region = region_make(kind, bytes, kind == REGION_POOL ? NULL : context, gpu);
    REQUIRE(region, CUDA_ERROR_OUT_OF_MEMORY);
    bool managed = kind == REGION_MANAGED;
    bool packed = !managed && bytes <= MAX_PACKED_BYTES;
    size_t offset = packed ? region->id % PACKED_PLACES * ALIGNMENT_BYTES : 0;
    if (!region_give_storage(region, offset) ||
        (!managed && !region_give_addresses(region, offset, 0))) {
        region_release(region);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    if (managed)
        region->start = (uintptr_t)region->contents;
    else
        memset(region->contents, 0xcd, size_min(bytes, SPOILED_BYTES));
    if (kind == REGION_POOL) {
        pools[gpu].of_gpu[gpu] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        region->access = &pools[gpu];
    }
    PASS(region_add(region));
    *address = region->start;
    return CUDA_SUCCESS;
}

CUresult emulated_cuMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
    if (free_bytes)
        *free_bytes = region_free_device_bytes(context_current()->gpu);
    if (total_bytes)
        *total_bytes = machine.memory_bytes;
    return CUDA_SUCCESS;
}

CUresult emulated_cuMemAlloc(CUdeviceptr *address, size_t bytes)
{
    REQUIRE_VALID(address && bytes);
    return allocate(REGION_DEVICE, bytes, context_current(), address);
}

CUresult emulated_cuMemAllocPitch(CUdeviceptr *address, size_t *pitch, size_t width_bytes,
                                  size_t rows, unsigned element_bytes)
{
    REQUIRE_VALID(pitch && width_bytes && rows);
    REQUIRE_VALID(element_bytes == 4 || element_bytes == 8 || element_bytes == 16);
    REQUIRE(width_bytes <= machine.memory_bytes / rows, CUDA_ERROR_OUT_OF_MEMORY);
    *pitch = size_round_up(width_bytes, ALIGNMENT_BYTES);
    return emulated_cuMemAlloc(address, *pitch * rows);
}

CUresult emulated_cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags)
{
    REQUIRE_VALID(address && bytes && (flags == 1 || flags == 2));
    return allocate(REGION_MANAGED, bytes, context_current(), address);
}

CUresult memory_free(struct region *region)
{
    struct context *current = context_current();
    region_retain(region);
    CUresult result = region->context ? context_drain(region->context) : CUDA_SUCCESS;
    if (result == CUDA_SUCCESS && current && current->alive && current != region->context &&
        region_on_host(region))
        result = context_drain(current);
    if (result == CUDA_SUCCESS)
        region_remove(region);
    region_release(region);
    return result;
}

static struct region *find_allocation(CUdeviceptr address)
{
    struct region *region = region_find(address);
    bool found = region && region->start == address && !region->promised &&
                 !region_on_host(region) && region->kind != REGION_MAPPING;
    return found ? region : NULL;
}

CUresult emulated_cuMemFree(CUdeviceptr address)
{
    if (!address)
        return CUDA_SUCCESS;
    struct region *region = find_allocation(address);
    REQUIRE_VALID(region);
    return memory_free(region);
}

/* Graphs here have no memory nodes. */
static CUresult find_ordering_stream(CUstream handle, struct stream **stream)
{
    PASS(stream_find(handle, stream));
    return (*stream)->capture ? CUDA_SUCCESS : capture_check_unsafe_call();
}

CUresult emulated_cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream handle)
{
    struct stream *stream;
    REQUIRE_VALID(address);
    PASS(find_ordering_stream(handle, &stream));
    *address = 0;
    if (!bytes)
        return CUDA_SUCCESS;
    PASS(allocate(REGION_POOL, bytes, stream->context, address));
    find_allocation(*address)->of_graph = stream->capture;
    return CUDA_SUCCESS;
}

CUresult emulated_cuMemFreeAsync(CUdeviceptr address, CUstream handle)
{
    struct stream *stream;
    PASS(find_ordering_stream(handle, &stream));
    if (!address)
        return CUDA_SUCCESS;
    struct region *region = find_allocation(address);
    REQUIRE_VALID(region);
    if (stream->capture)
        return region->of_graph ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    region->promised = true;
    return stream_submit(stream, &(struct task){.kind = TASK_FREE, .dst.region = region}, NULL);
}

CUresult emulated_cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice gpu)
{
    REQUIRE_VALID(pool);
    REQUIRE(machine_has_gpu(gpu), CUDA_ERROR_INVALID_DEVICE);
    pools[gpu].of_gpu[gpu] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    *pool = (CUmemoryPool)&pools[gpu];
    return CUDA_SUCCESS;
}

CUresult memory_set_access(struct access *access, int owner, const CUmemAccessDesc *descriptions,
                           size_t count)
{
    REQUIRE_VALID(descriptions);
    struct access changed = *access;
    for (const CUmemAccessDesc *wanted = descriptions; wanted < descriptions + count; wanted++) {
        REQUIRE_VALID(memory_location_is_gpu(&wanted->location));
        int user = wanted->location.id;
        if (wanted->flags && user != owner) {
            REQUIRE(machine_claims_peers(user, owner), CUDA_ERROR_INVALID_DEVICE);
            machine_connect(user, owner);
        }
        changed.of_gpu[user] = wanted->flags;
    }
    *access = changed;
    return CUDA_SUCCESS;
}

static int gpu_of_pool(CUmemoryPool pool)
{
    int gpu = MAX_GPUS - 1;
    while (gpu >= 0 && pool != (CUmemoryPool)&pools[gpu])
        gpu--;
    return gpu;
}

CUresult emulated_cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc *descriptions,
                                     size_t count)
{
    int gpu = gpu_of_pool(pool);
    REQUIRE_VALID(gpu >= 0);
    return memory_set_access(&pools[gpu], gpu, descriptions, count);
}

CUresult emulated_cuMemPoolGetAccess(CUmemAccess_flags *flags, CUmemoryPool pool,
                                     CUmemLocation *location)
{
    int gpu = gpu_of_pool(pool);
    REQUIRE_VALID(flags && gpu >= 0 && memory_location_is_gpu(location));
    *flags = pools[gpu].of_gpu[location->id];
    return CUDA_SUCCESS;
}
