/* Converts a capture's frames as they are delivered. */
#include "capture/conversion.h"

#include "base/log.h"
#include "base/number.h"
#include "capture/capture.h"

#include <inttypes.h>
#include <math.h>

/* As cudaMalloc aligns. */
#define FRAME_ALIGNMENT 256

static gfy_status read_numbers(const gfy_capture_options *options, struct pixels_request *request)
{
    const struct format *format = format_find(request->format);
    for (size_t c = 0; c < COUNT_OF(request->mean); c++) {
        if (!isfinite(options->mean[c]) || !isfinite(options->scale[c]))
            return error_set(GFY_ERROR_ARGUMENT, "a mean or scale is not a finite number");
        if ((options->mean[c] != 0 || options->scale[c] != 0) &&
            (!format || format->family != FORMAT_FLOAT))
            return error_set(GFY_ERROR_ARGUMENT,
                             "a mean or scale needs a conversion to floats, such as rgbf32");
        request->mean[c] = options->mean[c];
        request->scale[c] = options->scale[c] != 0 ? options->scale[c] : 1;
    }
    return GFY_OK;
}

gfy_status conversion_begin(gfy_capture *capture)
{
    const gfy_capture_options *options = &capture->options;
    struct conversion *conversion = &capture->conversion;
    struct destination *destination = capture->destination;
    if (options->convert)
        TRY(pixels_parse_target(options->convert, &conversion->request.format));
    if (options->yuv)
        TRY(pixels_parse_yuv(options->yuv, &conversion->request.yuv));
    conversion->yuv_is_set = options->yuv != NULL;
    TRY(read_numbers(options, &conversion->request));
    if (!options->convert)
        return GFY_OK;
    if (!destination->kind->convert)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "frames for Vulkan cannot be converted. Convert them in a shader, or "
                         "capture to CUDA or the host");
    return destination->kind->load_converter ? destination->kind->load_converter(destination)
                                             : GFY_OK;
}

void conversion_suggest_yuv(gfy_capture *capture, unsigned yuv)
{
    if (capture->conversion.yuv_is_set)
        return;
    capture->conversion.request.yuv = yuv;
    capture->conversion.yuv_is_set = true;
}

unsigned conversion_yuv(const gfy_capture *capture, const gfy_image *image)
{
    const struct format *format = format_find(image->format);
    return format && !capture->conversion.yuv_is_set ? format->yuv
                                                     : capture->conversion.request.yuv;
}

gfy_status conversion_provide(gfy_capture *capture)
{
    struct conversion *conversion = &capture->conversion;
    gfy_capture_info *info = &capture->info;
    size_t bytes;
    if (!conversion->request.format)
        return GFY_OK;
    TRY(pixels_describe(&info->image, conversion->request.format, &info->converted, &bytes));
    /* A later frame may be larger, so there is room for as many pixels as a slot can hold. */
    gfy_image tight = info->image;
    double growth = (double)info->slot_bytes / (double)size_max(format_lay_out(&tight, 0), 1);
    conversion->stride = size_round_up((size_t)((double)bytes * growth) + 1, FRAME_ALIGNMENT);
    struct destination *destination = capture->destination;
    gfy_status status = destination->kind->provide_converted(
        destination, info->slots * conversion->stride, &conversion->memory);
    if (status == GFY_ERROR_NO_MEMORY)
        return error_set(status,
                         "%zu converted frames of %zu bytes are too many, so ask for fewer slots "
                         "or smaller frames: %s",
                         info->slots, conversion->stride, gfy_last_error());
    return status;
}

static gfy_status plan(const gfy_capture *capture, const gfy_frame *frame, gfy_image *image,
                       struct pixels_task *task)
{
    struct pixels_request request = capture->conversion.request;
    request.yuv = conversion_yuv(capture, &frame->image);
    TRY(pixels_plan(&request, &frame->image, frame->bytes, image, task));
    if (task->dst_bytes > capture->conversion.stride)
        return error_set(GFY_ERROR_IO, "it has more pixels than the capture was opened for");
    return GFY_OK;
}

gfy_status conversion_deliver(gfy_capture *capture, struct frame_slot *slot, void *order)
{
    const struct conversion *conversion = &capture->conversion;
    const gfy_frame *frame = slot->frame;
    if (!conversion->request.format)
        return GFY_OK;
    gfy_image image;
    struct pixels_task task;
    bool planned = plan(capture, frame, &image, &task) == GFY_OK;
    if (!planned) {
        LOG(LOG_DEBUG, "capture %p: frame %" PRIu64 " is not converted: %s", (void *)capture,
            frame->sequence, gfy_last_error());
        ring_note_damage(&capture->ring, slot);
    }
    gfy_frame *twin = &slot->twins[frame - slot->records];
    *twin = *frame;
    twin->address = conversion->memory + slot->index * conversion->stride;
    twin->host = capture->destination->on_host ? twin->address : NULL;
    twin->bytes = planned ? task.dst_bytes : 0;
    twin->image = planned ? image : (gfy_image){0};
    slot->given = twin;
    if (!planned)
        return GFY_OK;
    task.dst = (uintptr_t)twin->address;
    task.src = (uintptr_t)frame->address;
    return capture->destination->kind->convert(capture->destination, slot, &task, order);
}
