/* Chooses what a PNG holds of a frame, and has the library convert it. */
#include "capture/picture.h"

#include "base/number.h"
#include "capture/pixels.h"

#include <stdlib.h>

gfy_status picture_check_format(uint32_t format)
{
    const struct format *known = format_find(format);
    if (known && known->family != FORMAT_COMPRESSED && known->family != FORMAT_FLOAT)
        return GFY_OK;
    return error_set(
        GFY_ERROR_UNSUPPORTED,
        "--png cannot show the format %s. It takes grey, RGB, YUYV, UYVY, NV12 and its "
        "kin, and Bayer: choose one with format=, or keep the bytes with --record",
        format_title(format).text);
}

/* A viewer takes 65535 for white. */
static void stretch(uint16_t *samples, size_t count, unsigned bits)
{
    size_t most = ((size_t)1 << bits) - 1;
    for (size_t i = 0; i < count; i++)
        samples[i] = (uint16_t)(size_min(samples[i], most) * UINT16_MAX / most);
}

gfy_status picture_convert(const struct picture_source *source, struct picture *picture)
{
    static const uint32_t formats_of_kinds[] = {[PICTURE_GREY] = GFY_FOURCC('G', 'R', 'E', 'Y'),
                                                [PICTURE_DEEP_GREY] =
                                                    GFY_FOURCC('Y', '1', '6', ' '),
                                                [PICTURE_RGB] = GFY_FOURCC('R', 'G', 'B', '3')};
    const gfy_frame *frame = source->frame;
    TRY(picture_check_format(frame->image.format));
    const struct format *format = format_find(frame->image.format);
    picture->kind = PICTURE_RGB;
    if (format->family == FORMAT_GRAY)
        picture->kind = format->bits == 8 ? PICTURE_GREY : PICTURE_DEEP_GREY;
    struct pixels_request request = {formats_of_kinds[picture->kind], .yuv = source->yuv};
    gfy_image converted;
    struct pixels_task task;
    TRY(pixels_plan(&request, &frame->image, frame->bytes, &converted, &task));
    picture->pixels = malloc(task.dst_bytes);
    if (!picture->pixels)
        return error_no_memory("a picture");
    pixels_convert(&task, picture->pixels, source->bytes);
    if (picture->kind == PICTURE_DEEP_GREY)
        stretch(picture->pixels, task.dst_bytes / 2, format->bits);
    return GFY_OK;
}
