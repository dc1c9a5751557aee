/* Turns the driver's many descriptions of a copy into boxes. Whatever the driver might refuse is
 * left to it, so that the error is its own. */
#include "calls.h"

#include "cuda/driver.h"
#include "ferry.h"
#include "report.h"

#include <stdlib.h>

/* The driver's limit, CU_DEVICE_ATTRIBUTE_MAX_PITCH. */
#define MAX_PITCH_BYTES ((size_t)INT32_MAX)

/* One end, as the driver's 2D and 3D calls give it. */
struct place {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    CUarray array;
    size_t x_bytes, row, slice;
    size_t pitch, height;
};

static bool pass(struct call call, enum verdict reason, size_t bytes)
{
    report_passed(call.hook, reason, bytes);
    return false;
}

static CUstream stream_meant(struct call call, CUstream stream)
{
    if (stream)
        return stream;
    return call.per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

static bool offer(struct call call, struct request request, CUstream stream)
{
    request.stream = stream_meant(call, stream);
    enum verdict verdict = ferry_carry(&request);
    if (verdict != VERDICT_TAKE)
        return pass(call, verdict, request.bytes);
    report_taken(call.hook, &request);
    return true;
}

/* a * b + c, or SIZE_MAX if that overflows. */
static size_t multiply_add(size_t a, size_t b, size_t c)
{
    size_t result;
    if (__builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result))
        return SIZE_MAX;
    return result;
}

static size_t volume(gfy_extent extent)
{
    return multiply_add(multiply_add(extent.width_bytes, extent.rows, 0), extent.slices, 0);
}

static struct box linear_box(CUmemorytype dst_type, CUdeviceptr dst, CUmemorytype src_type,
                             CUdeviceptr src, size_t bytes)
{
    return (struct box){
        .dst = {.type = dst_type, .address = cuda_pointer(dst), .span_bytes = bytes},
        .src = {.type = src_type, .address = cuda_pointer(src), .span_bytes = bytes},
        .extent = {bytes, 1, 1},
    };
}

static bool offer_span(struct call call, CUmemorytype dst_type, CUdeviceptr dst,
                       CUmemorytype src_type, CUdeviceptr src, size_t bytes, CUstream stream)
{
    if (bytes < MIN_BYTES)
        return pass(call, VERDICT_SMALL, bytes);
    struct box box = linear_box(dst_type, dst, src_type, src, bytes);
    return offer(call, (struct request){.boxes = &box, .count = 1, .bytes = bytes}, stream);
}

bool offer_linear(struct call call, CUdeviceptr dst, CUdeviceptr src, size_t bytes, CUstream stream)
{
    return offer_span(call, CU_MEMORYTYPE_UNIFIED, dst, CU_MEMORYTYPE_UNIFIED, src, bytes, stream);
}

bool offer_upload(struct call call, CUdeviceptr dst, const void *src, size_t bytes, CUstream stream)
{
    return offer_span(call, CU_MEMORYTYPE_DEVICE, dst, CU_MEMORYTYPE_HOST, cuda_address(src), bytes,
                      stream);
}

bool offer_download(struct call call, void *dst, CUdeviceptr src, size_t bytes, CUstream stream)
{
    return offer_span(call, CU_MEMORYTYPE_HOST, cuda_address(dst), CU_MEMORYTYPE_DEVICE, src, bytes,
                      stream);
}

static bool fits(size_t start, size_t length, size_t room)
{
    return length <= room && start <= room - length;
}

static size_t offset_in(const struct place *place, size_t x_bytes, size_t row, size_t slice)
{
    return multiply_add(multiply_add(slice, place->height, row), place->pitch, x_bytes);
}

static bool describe_end(struct end *end, const struct place *place, gfy_extent extent)
{
    *end = (struct end){.type = place->type};
    if (place->type == CU_MEMORYTYPE_ARRAY) {
        end->array = (gfy_array){place->array, 0, place->x_bytes, place->row, place->slice};
        return place->array != NULL;
    }
    bool needs_height = place->height || place->slice || extent.slices > 1;
    if (place->pitch > MAX_PITCH_BYTES || place->height > INT32_MAX ||
        !fits(place->x_bytes, extent.width_bytes, place->pitch) ||
        (needs_height && !fits(place->row, extent.rows, place->height)))
        return false;
    CUdeviceptr base =
        place->type == CU_MEMORYTYPE_HOST ? cuda_address(place->host) : place->device;
    size_t offset = offset_in(place, place->x_bytes, place->row, place->slice);
    end->address = cuda_pointer(base + offset);
    end->span_bytes = offset_in(place, extent.width_bytes, extent.rows - 1, extent.slices - 1);
    end->pitch = (gfy_pitch){place->pitch, place->pitch * place->height};
    return base && offset < SIZE_MAX - base;
}

static bool describe_box(struct box *box, const struct place *dst, const struct place *src,
                         gfy_extent extent)
{
    box->extent = extent;
    return volume(extent) && describe_end(&box->dst, dst, extent) &&
           describe_end(&box->src, src, extent);
}

static bool offer_box(struct call call, const struct place *dst, const struct place *src,
                      gfy_extent extent, bool is_2d, CUstream stream)
{
    struct box box;
    struct request request = {.boxes = &box, .count = 1, .bytes = volume(extent), .is_2d = is_2d};
    if (request.bytes < MIN_BYTES)
        return pass(call, VERDICT_SMALL, request.bytes);
    if (!describe_box(&box, dst, src, extent))
        return pass(call, VERDICT_DOUBTFUL, request.bytes);
    return offer(call, request, stream);
}

/* The fields that the 2D and 3D descriptions share. */
#define PLACE_FIELDS(copy, end)                                                                    \
    .type = (copy)->end##MemoryType, .host = (copy)->end##Host, .device = (copy)->end##Device,     \
    .array = (copy)->end##Array, .x_bytes = (copy)->end##XInBytes, .row = (copy)->end##Y,          \
    .pitch = (copy)->end##Pitch

bool offer_2d(struct call call, const CUDA_MEMCPY2D *copy, CUstream stream)
{
    if (!copy)
        return pass(call, VERDICT_DOUBTFUL, 0);
    struct place dst = {PLACE_FIELDS(copy, dst)};
    struct place src = {PLACE_FIELDS(copy, src)};
    gfy_extent extent = {copy->WidthInBytes, copy->Height, 1};
    return offer_box(call, &dst, &src, extent, true, stream);
}

bool offer_3d(struct call call, const CUDA_MEMCPY3D *copy, CUstream stream)
{
    if (!copy)
        return pass(call, VERDICT_DOUBTFUL, 0);
    struct place dst = {PLACE_FIELDS(copy, dst), .slice = copy->dstZ, .height = copy->dstHeight};
    struct place src = {PLACE_FIELDS(copy, src), .slice = copy->srcZ, .height = copy->srcHeight};
    gfy_extent extent = {copy->WidthInBytes, copy->Height, copy->Depth};
    if (copy->srcLOD || copy->dstLOD || copy->reserved0 || copy->reserved1)
        return pass(call, VERDICT_DOUBTFUL, volume(extent));
    return offer_box(call, &dst, &src, extent, false, stream);
}

static bool is_known_manner(CUmemcpySrcAccessOrder order, unsigned flags)
{
    return order >= CU_MEMCPY_SRC_ACCESS_ORDER_STREAM && order <= CU_MEMCPY_SRC_ACCESS_ORDER_ANY &&
           flags <= CU_MEMCPY_FLAG_PREFER_OVERLAP_WITH_COMPUTE;
}

static bool has_sound_runs(const struct batch *batch)
{
    if (!batch->runs || !batch->run_starts || !batch->run_count || batch->run_starts[0] != 0)
        return false;
    for (size_t i = 0; i < batch->run_count; i++)
        if (batch->run_starts[i] >= batch->count ||
            (i && batch->run_starts[i] <= batch->run_starts[i - 1]) ||
            !is_known_manner(batch->runs[i].srcAccessOrder, batch->runs[i].flags))
            return false;
    return true;
}

typedef bool describe_piece(struct box *box, const void *pieces, size_t index);

static bool describe_span(struct box *box, const void *pieces, size_t index)
{
    const struct batch *batch = pieces;
    *box = linear_box(CU_MEMORYTYPE_UNIFIED, batch->dsts[index], CU_MEMORYTYPE_UNIFIED,
                      batch->srcs[index], batch->sizes[index]);
    return batch->sizes[index] != 0;
}

static gfy_extent extent_of(const CUDA_MEMCPY3D_BATCH_OP *copy)
{
    return (gfy_extent){copy->extent.width, copy->extent.height, copy->extent.depth};
}

static struct place place_of(const CUmemcpy3DOperand *operand, gfy_extent extent)
{
    return (struct place){
        .type = CU_MEMORYTYPE_UNIFIED,
        .device = operand->op.ptr.ptr,
        .pitch = operand->op.ptr.rowLength ? operand->op.ptr.rowLength : extent.width_bytes,
        .height = operand->op.ptr.layerHeight ? operand->op.ptr.layerHeight : extent.rows,
    };
}

static bool describe_operation(struct box *box, const void *pieces, size_t index)
{
    const CUDA_MEMCPY3D_BATCH_OP *copy = (const CUDA_MEMCPY3D_BATCH_OP *)pieces + index;
    struct place dst = place_of(&copy->dst, extent_of(copy));
    struct place src = place_of(&copy->src, extent_of(copy));
    return copy->dst.type == CU_MEMCPY_OPERAND_TYPE_POINTER &&
           copy->src.type == CU_MEMCPY_OPERAND_TYPE_POINTER &&
           is_known_manner(copy->srcAccessOrder, copy->flags) &&
           describe_box(box, &dst, &src, extent_of(copy));
}

static bool offer_pieces(struct call call, describe_piece *describe, const void *pieces,
                         size_t count, size_t bytes, size_t *failed, CUstream stream)
{
    if (bytes < MIN_BYTES)
        return pass(call, VERDICT_SMALL, bytes);
    if (bytes / count < MIN_PIECE_BYTES)
        return pass(call, VERDICT_SMALL_PIECES, bytes);
    /* The batch calls refuse the legacy stream, and one header says NULL in any sense. */
    if (!stream || stream == CU_STREAM_LEGACY)
        return pass(call, VERDICT_DOUBTFUL, bytes);
    struct request request = {
        .boxes = calloc(count, sizeof(struct box)), .bytes = bytes, .is_batch = true};
    while (request.boxes && request.count < count &&
           describe(&request.boxes[request.count], pieces, request.count))
        request.count++;
    bool done =
        request.count == count ? offer(call, request, stream) : pass(call, VERDICT_DOUBTFUL, bytes);
    free(request.boxes);
    if (done && failed)
        *failed = SIZE_MAX;
    return done;
}

bool offer_batch(struct call call, const struct batch *batch, size_t *failed, CUstream stream)
{
    if (!batch->dsts || !batch->srcs || !batch->sizes || batch->count > GFY_MOST_PIECES)
        return pass(call, VERDICT_DOUBTFUL, 0);
    size_t bytes = 0;
    for (size_t i = 0; i < batch->count; i++)
        bytes = multiply_add(batch->sizes[i], 1, bytes);
    if (!has_sound_runs(batch))
        return pass(call, VERDICT_DOUBTFUL, bytes);
    return offer_pieces(call, describe_span, batch, batch->count, bytes, failed, stream);
}

bool offer_3d_batch(struct call call, const CUDA_MEMCPY3D_BATCH_OP *copies, size_t count,
                    unsigned long long flags, size_t *failed, CUstream stream)
{
    if (!copies || flags || count > GFY_MOST_PIECES)
        return pass(call, VERDICT_DOUBTFUL, 0);
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes = multiply_add(volume(extent_of(&copies[i])), 1, bytes);
    return offer_pieces(call, describe_operation, copies, count, bytes, failed, stream);
}
