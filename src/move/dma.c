/* Describes a box to the driver in as few calls as it will take. */
#include "move/dma.h"

#include "base/number.h"

/* The copy engine leaves the multiprocessors alone, so a few calls are better than one kernel. */
#define MAX_SPLIT_CALLS 4
#define KERNEL_THREADS 256
#define KERNEL_BLOCKS_PER_MULTIPROCESSOR 4
#define KERNEL_THREAD_BYTES 16

static gfy_status copy_span(struct submission *submission, const struct box *dst,
                            const struct box *src)
{
    if (src->host && !dst->host)
        return SUBMIT(submission, cuMemcpyHtoDAsync, dst->device, src->host, dst->width,
                      submission->stream);
    if (dst->host && !src->host)
        return SUBMIT(submission, cuMemcpyDtoHAsync, dst->host, src->device, dst->width,
                      submission->stream);
    return SUBMIT(submission, cuMemcpyAsync, dst->device, src->device, dst->width,
                  submission->stream);
}

static CUmemorytype type_of(const struct box *box)
{
    if (box->array)
        return CU_MEMORYTYPE_ARRAY;
    return box->host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
}

static size_t pitch_of(const struct box *box)
{
    if (box->array)
        return 0;
    if (box->rows > 1)
        return box->row_pitch;
    return box->slices > 1 ? box->slice_pitch : box->width;
}

/* The driver takes a slice's pitch as a number of rows. */
static size_t height_of(const struct box *box)
{
    if (box->array)
        return 0;
    return box->slices > 1 ? box->slice_pitch / pitch_of(box) : box->rows;
}

static bool rows_suit_driver(const struct submission *submission, const struct box *box)
{
    return box->rows == 1 || pitch_of(box) <= submission->context->max_pitch;
}

static bool suits_driver(const struct submission *submission, const struct box *box)
{
    return pitch_of(box) <= submission->context->max_pitch &&
           (box->array || box->slices == 1 || box->slice_pitch % pitch_of(box) == 0);
}

static gfy_status copy_regular(struct submission *submission, const struct box *dst,
                               const struct box *src)
{
    if (box_is_span(dst) && box_is_span(src))
        return copy_span(submission, dst, src);
    CUDA_MEMCPY3D copy = {
        .srcXInBytes = src->x_bytes,
        .srcY = src->row,
        .srcZ = src->slice,
        .srcMemoryType = type_of(src),
        .srcHost = src->host,
        .srcDevice = src->device,
        .srcArray = src->array,
        .srcPitch = pitch_of(src),
        .srcHeight = height_of(src),
        .dstXInBytes = dst->x_bytes,
        .dstY = dst->row,
        .dstZ = dst->slice,
        .dstMemoryType = type_of(dst),
        .dstHost = dst->host,
        .dstDevice = dst->device,
        .dstArray = dst->array,
        .dstPitch = pitch_of(dst),
        .dstHeight = height_of(dst),
        .WidthInBytes = dst->width,
        .Height = dst->rows,
        .Depth = dst->slices,
    };
    return SUBMIT(submission, cuMemcpy3DAsync, &copy, submission->stream);
}

static gfy_status copy_by_kernel(struct submission *submission, const struct box *dst,
                                 const struct box *src)
{
    struct gpu_context *context = submission->context;
    if (!submission->state)
        context->module_in_graph = true;
    struct move_box_task task = {box_for_kernel(dst), box_for_kernel(src), box_bytes(dst)};
    size_t blocks =
        size_min(size_divide_up(task.bytes, (size_t)KERNEL_THREADS * KERNEL_THREAD_BYTES),
                 (size_t)context->multiprocessors * KERNEL_BLOCKS_PER_MULTIPROCESSOR);
    return SUBMIT(submission, cuLaunchKernel, context->move_box, (unsigned)blocks, 1, 1,
                  KERNEL_THREADS, 1, 1, 0, submission->stream, (void *[]){&task}, NULL);
}

gfy_status dma_copy(struct submission *submission, struct box dst, struct box src)
{
    box_collapse(&dst, &src);
    if (suits_driver(submission, &dst) && suits_driver(submission, &src))
        return copy_regular(submission, &dst, &src);
    size_t bytes = box_bytes(&dst);
    bool by_slice = rows_suit_driver(submission, &dst) && rows_suit_driver(submission, &src);
    size_t step = by_slice ? dst.width * dst.rows : dst.width;
    if (bytes / step > MAX_SPLIT_CALLS && submission->context->move_box && dst.device && src.device)
        return copy_by_kernel(submission, &dst, &src);
    for (size_t offset = 0; offset < bytes; offset += step) {
        struct box dst_part = box_part(&dst, offset, step);
        struct box src_part = box_part(&src, offset, step);
        TRY(copy_regular(submission, &dst_part, &src_part));
    }
    return GFY_OK;
}

static gfy_status copy_range(struct submission *submission, const struct box *box, size_t offset,
                             size_t bytes, struct slot start, bool packing)
{
    for (size_t done = 0; done < bytes;) {
        struct box part = box_part(box, offset + done, bytes - done);
        struct box packed = box_packed(slot_after(start, done), &part);
        TRY(packing ? dma_copy(submission, packed, part) : dma_copy(submission, part, packed));
        done += box_bytes(&part);
    }
    return GFY_OK;
}

gfy_status dma_pack(struct submission *submission, struct slot dst, const struct box *src,
                    size_t offset, size_t bytes)
{
    return copy_range(submission, src, offset, bytes, dst, true);
}

gfy_status dma_unpack(struct submission *submission, const struct box *dst, size_t offset,
                      size_t bytes, struct slot src)
{
    return copy_range(submission, dst, offset, bytes, src, false);
}
