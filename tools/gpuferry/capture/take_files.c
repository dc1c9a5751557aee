/* Reads frames back for --output and --png. */
#include "capture/take.h"

#include "capture/capture.h"
#include "capture/picture.h"

#include <stdlib.h>

static gfy_status read_back(struct take *take, const gfy_frame *frame, const uint8_t **bytes)
{
    *bytes = frame->host;
    if (take->request.to == TAKE_TO_HOST)
        return GFY_OK;
    if (frame->bytes >= take->returned_bytes) {
        free(take->returned);
        take->returned = malloc(frame->bytes + 1);
        take->returned_bytes = take->returned ? frame->bytes + 1 : 0;
    }
    if (!take->returned)
        return error_no_memory("a frame");
    *bytes = take->returned;
    if (take->vulkan)
        return vulkan_app_read(take->vulkan, take->capture, frame, take->returned);
    TRY(gfy_copy(take->engine, take->returned, frame->address, frame->bytes, NULL));
    return gfy_wait(take->engine, NULL);
}

const gfy_frame *take_as_arrived(struct take *take, const gfy_frame *frame)
{
    struct frame_slot *slot;
    return ring_find(&take->capture->ring, frame, &slot) == GFY_OK ? slot->frame : frame;
}

gfy_status take_write_output(struct take *take, const gfy_frame *frame)
{
    const uint8_t *bytes;
    if (!take->output.stream || frame->status != GFY_FRAME_GOOD)
        return GFY_OK;
    TRY(read_back(take, frame, &bytes));
    return output_write(&take->output, frame, bytes);
}

gfy_status take_save_png(struct take *take)
{
    struct picture_source source = {.frame = take->kept};
    if (!source.frame)
        return error_set(GFY_ERROR_IO, "no good frame came, so %s was not written",
                         take->request.png_path);
    const struct format *converted = format_find(take->info->converted.format);
    if (converted && (converted->family == FORMAT_FLOAT || converted->family == FORMAT_BAYER))
        source.frame = take_as_arrived(take, source.frame);
    source.yuv = conversion_yuv(take->capture, &source.frame->image);
    TRY(read_back(take, source.frame, &source.bytes));
    return picture_save(take->request.png_path, take->request.force, &source);
}
