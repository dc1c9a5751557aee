/* Checks a copy, decides whether its caller waits, and moves its bytes. */
#include "emulator/gpu/copy.h"

#include "emulator/gpu/memory.h"
#include "emulator/gpu/runner.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A pageable upload returns at once if the driver's own staging has room for it. */
#define MAX_STAGED_COPY_BYTES MIB
#define MAX_STAGED_BYTES (4 * MIB)
/* A smaller one travels in the stream's queue, and needs no room. */
#define MAX_INLINE_BYTES (64 * KIB)

/* One half of a CUDA_MEMCPY3D. */
struct side {
    CUmemorytype type;
    uint64_t address;
    CUarray array;
    size_t x_bytes, y, z, pitch, height;
};

#define SIDE(copy, end)                                                                            \
    ((struct side){(copy)->end##MemoryType,                                                        \
                   (copy)->end##MemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)(copy)->end##Host    \
                                                                 : (copy)->end##Device,            \
                   (copy)->end##Array, (copy)->end##XInBytes, (copy)->end##Y, (copy)->end##Z,      \
                   (copy)->end##Pitch, (copy)->end##Height})

static bool fits(size_t offset, size_t length, size_t limit)
{
    return offset <= limit && length <= limit - offset;
}

static CUresult find_array(struct side side, const struct task *task, struct end *end)
{
    const struct array *array = array_of(side.array);
    REQUIRE(array, CUDA_ERROR_INVALID_HANDLE);
    REQUIRE_VALID(fits(side.x_bytes, task->width_bytes, array->row_bytes));
    REQUIRE_VALID(fits(side.y, task->rows, array->rows) &&
                  fits(side.z, task->slices, array->slices));
    *end = (struct end){array->region, NULL, array->row_bytes, array->row_bytes * array->rows};
    end->contents = array->region->contents + side.z * end->slice_pitch + side.y * end->row_pitch +
                    side.x_bytes;
    return CUDA_SUCCESS;
}

static CUresult check_pitches(struct side side, const struct task *task)
{
    if (task->rows > 1 || task->slices > 1)
        REQUIRE_VALID(side.pitch <= INT_MAX && fits(side.x_bytes, task->width_bytes, side.pitch));
    if (task->slices > 1)
        REQUIRE_VALID(side.height <= UINT_MAX && fits(side.y, task->rows, side.height));
    /* No memory is this large, and below it nothing overflows. */
    double bytes = (double)side.pitch *
                   ((double)side.height * (double)(task->slices - 1) + (double)(task->rows - 1));
    REQUIRE_VALID(bytes + (double)task->width_bytes < 0x1p56);
    return CUDA_SUCCESS;
}

static bool is_mapped_for_some_gpu(const struct region *region)
{
    for (size_t gpu = 0; gpu < MAX_GPUS; gpu++)
        if (region->access->of_gpu[gpu])
            return true;
    return false;
}

/* The driver judges an end by its first byte. */
static CUresult find_end(struct side side, const struct task *task, struct end *end)
{
    REQUIRE_VALID(side.type >= CU_MEMORYTYPE_HOST && side.type <= CU_MEMORYTYPE_UNIFIED);
    if (side.type == CU_MEMORYTYPE_ARRAY)
        return find_array(side, task, end);
    REQUIRE_VALID(side.address);
    PASS(check_pitches(side, task));
    *end = (struct end){.row_pitch = side.pitch, .slice_pitch = side.pitch * side.height};
    uint64_t address =
        side.address + side.z * end->slice_pitch + side.y * side.pitch + side.x_bytes;
    size_t bytes =
        (task->slices - 1) * end->slice_pitch + (task->rows - 1) * side.pitch + task->width_bytes;
    end->region = region_find(address);
    if (!end->region) {
        REQUIRE_VALID(side.type != CU_MEMORYTYPE_DEVICE || machine.reaches_pageable);
        REQUIRE_VALID(!region_find_reservation(address));
        end->contents = pointer_to(address);
        REQUIRE(machine_reaches_pages(end->contents, bytes), CUDA_ERROR_ILLEGAL_ADDRESS);
        return CUDA_SUCCESS;
    }
    REQUIRE_VALID(region_spans(end->region, address, bytes));
    REQUIRE_VALID(!end->region->access || is_mapped_for_some_gpu(end->region));
    end->contents = region_contents(end->region, address);
    return CUDA_SUCCESS;
}

static bool on_host(const struct end *end)
{
    return !end->region || region_on_host(end->region);
}

/* Whether the GPU that holds `near` has been given access to `far`. */
static bool is_connected(const struct region *near, const struct region *far,
                         const struct context *queueing)
{
    if (far->access)
        return far->access->of_gpu[near->gpu];
    return context_has_peer(near->context, far->context) ||
           (queueing->gpu == near->gpu && context_has_peer(queueing, far->context));
}

/* Between GPUs the driver goes straight where it may. Otherwise it stages, but not a box. */
static CUresult choose_path(struct task *task, const struct context *context, unsigned flags)
{
    const struct region *dst = task->dst.region;
    const struct region *src = task->src.region;
    if (on_host(&task->dst) != on_host(&task->src))
        task->direction = on_host(&task->src) ? DIRECTION_IN : DIRECTION_OUT;
    if (!dst || !src || !region_is_remote(dst, src->gpu) || !region_is_remote(src, dst->gpu))
        return CUDA_SUCCESS;
    task->direction = DIRECTION_OUT;
    task->crosses = is_connected(dst, src, context) || is_connected(src, dst, context);
    REQUIRE_VALID(task->crosses || !(flags & COPY_PITCHED));
    return CUDA_SUCCESS;
}

/* In memory that is shared with another card, an aligned 8-byte word is one transaction on the bus,
 * which may be polled, and follows the writes before it. */
static bool is_one_transaction(const struct task *task, const char *to, const char *from)
{
    const struct region *dst = task->dst.region;
    const struct region *src = task->src.region;
    return task->width_bytes == sizeof(uint64_t) &&
           ((uintptr_t)to | (uintptr_t)from) % sizeof(uint64_t) == 0 &&
           ((dst && dst->synchronous) || (src && src->synchronous));
}

static void move_row(const struct task *task, char *to, char *from)
{
    if (is_one_transaction(task, to, from))
        atomic_store((_Atomic uint64_t *)(void *)to, atomic_load((_Atomic uint64_t *)(void *)from));
    else
        memmove(to, from, task->width_bytes);
}

static void move_box(const struct task *task, struct end dst, struct end src)
{
    for (size_t slice = 0; slice < task->slices; slice++)
        for (size_t row = 0; row < task->rows; row++)
            move_row(task, dst.contents + slice * dst.slice_pitch + row * dst.row_pitch,
                     src.contents + slice * src.slice_pitch + row * src.row_pitch);
}

static struct end staged_end(const struct task *task)
{
    return (struct end){NULL, task->payload, task->width_bytes, task->width_bytes * task->rows};
}

void copy_run(const struct task *task)
{
    move_box(task, task->dst, task->payload ? staged_end(task) : task->src);
}

/* Reads the source now, whatever the stream has yet to do to it. */
static CUresult submit_staged(struct stream *stream, struct task *task, size_t bytes)
{
    task->payload = malloc(bytes);
    task->payload_bytes = bytes;
    REQUIRE(task->payload, CUDA_ERROR_OUT_OF_MEMORY);
    struct task seen = *task;
    race_show();
    move_box(&seen, staged_end(&seen), seen.src);
    race_hide();
    CUresult result = stream_submit(stream, task, NULL);
    free(task->payload);
    return result;
}

static CUresult submit_and_wait(struct stream *stream, const struct task *task)
{
    struct context *context = stream->context;
    struct work *work = NULL;
    PASS(stream_submit(stream, task, &work));
    CUresult result = work_synchronize(work, context);
    work_replace(&work, NULL);
    return result;
}

static bool is_synchronous(const struct end *end)
{
    return end->region && end->region->synchronous;
}

static CUresult submit(struct stream *stream, struct task *task, unsigned flags)
{
    bool synchronous = flags & COPY_SYNCHRONOUS;
    bool pageable = !task->dst.region || !task->src.region;
    bool all_on_host = on_host(&task->dst) && on_host(&task->src);
    size_t bytes = task->width_bytes * task->rows * task->slices;
    bool is_inline = !flags && !task->src.region && !all_on_host && bytes <= MAX_INLINE_BYTES;
    counts.blocking_copies += (pageable || all_on_host) && !is_inline;
    if (stream->capture)
        return stream_submit(stream, task, NULL);
    if (all_on_host)
        return submit_and_wait(stream, task);
    if (!pageable || machine.reaches_pageable) {
        bool waits = on_host(&task->dst) || on_host(&task->src) || is_synchronous(&task->dst) ||
                     is_synchronous(&task->src);
        return synchronous && waits ? submit_and_wait(stream, task)
                                    : stream_submit(stream, task, NULL);
    }
    bool has_room = is_inline || (bytes <= MAX_STAGED_COPY_BYTES &&
                                  stream->context->staged_bytes + bytes <= MAX_STAGED_BYTES);
    bool may_stage = !synchronous || (!stream->first && !is_synchronous(&task->dst) &&
                                      !stream_any_busy(stream->context, true));
    if (!task->src.region && has_room && may_stage)
        return submit_staged(stream, task, bytes);
    return submit_and_wait(stream, task);
}

CUresult copy_submit(const CUDA_MEMCPY3D *copy, CUstream handle, unsigned flags)
{
    struct stream *stream;
    PASS(stream_enter(handle, &stream));
    struct task task = {.kind = TASK_COPY,
                        .width_bytes = copy->WidthInBytes,
                        .rows = copy->Height,
                        .slices = copy->Depth};
    if (!task.width_bytes || !task.rows || !task.slices)
        return CUDA_SUCCESS;
    PASS(find_end(SIDE(copy, dst), &task, &task.dst));
    PASS(find_end(SIDE(copy, src), &task, &task.src));
    REQUIRE_VALID(!task.dst.region || !task.dst.region->read_only);
    PASS(choose_path(&task, stream->context, flags));
    return submit(stream, &task, flags);
}

CUresult emulated_cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t bytes,
                                  CUstream handle)
{
    struct stream *stream;
    PASS(stream_enter(handle, &stream));
    if (!bytes)
        return CUDA_SUCCESS;
    struct task task = {
        .kind = TASK_FILL, .width_bytes = bytes, .rows = 1, .slices = 1, .value = value};
    PASS(find_end((struct side){.type = CU_MEMORYTYPE_DEVICE, .address = address}, &task,
                  &task.dst));
    REQUIRE_VALID(!task.dst.region || !task.dst.region->read_only);
    return stream_submit(stream, &task, NULL);
}

CUresult emulated_cuMemsetD8(CUdeviceptr address, unsigned char value, size_t bytes)
{
    PASS(emulated_cuMemsetD8Async(address, value, bytes, NULL));
    const struct region *region = region_find(address);
    bool waits = !region || region_on_host(region) || region->synchronous;
    return waits ? emulated_cuStreamSynchronize(NULL) : CUDA_SUCCESS;
}
