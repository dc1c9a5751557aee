/* Chooses what a PNG holds of a frame, and has the library convert it. */
#include "capture/picture.h"

#include "base/number.h"
#include "capture/pixels.h"

#include <stdlib.h>
#include <string.h>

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

static gfy_status convert(const struct picture_source *source, struct picture *picture)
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

/* Copies rows of YUYV or its kin that end in half a pair, and gives that the chroma of the last
 * whole one. */
static void complete_pairs(const gfy_image *image, const uint8_t *src, uint8_t *dst)
{
    const char *order = format_find(image->format)->order;
    size_t row_bytes = 2 * (size_t)image->width;
    for (size_t y = 0; y < image->height; y++, dst += row_bytes + 2) {
        memcpy(dst, src + image->planes[0].offset + y * image->planes[0].pitch, row_bytes);
        uint8_t *pair = dst + row_bytes - 2;
        for (int i = 0; i < 4; i++)
            if (order[i] != 'Y' || i >= 2)
                pair[i] = image->width > 1 ? pair[i - 4] : 128;
    }
}

static gfy_status convert_odd_width(const struct picture_source *source, struct picture *picture)
{
    const gfy_image *image = &source->frame->image;
    gfy_frame wide = {.image = {image->format, image->width + 1, image->height}};
    wide.bytes = format_lay_out(&wide.image, 0);
    uint8_t *bytes = malloc(wide.bytes);
    if (!bytes)
        return error_no_memory("a picture");
    complete_pairs(image, source->bytes, bytes);
    gfy_status status = convert(&(struct picture_source){&wide, bytes, source->yuv}, picture);
    free(bytes);
    TRY(status);
    uint8_t *pixels = picture->pixels;
    size_t row_bytes = 3 * (size_t)image->width;
    for (size_t y = 1; y < image->height; y++)
        memmove(pixels + y * row_bytes, pixels + y * (row_bytes + 3), row_bytes);
    return GFY_OK;
}

gfy_status picture_convert(const struct picture_source *source, struct picture *picture)
{
    const gfy_frame *frame = source->frame;
    if (format_check_size(&frame->image) != GFY_OK &&
        format_planes_hold(&frame->image, frame->bytes))
        return convert_odd_width(source, picture);
    return convert(source, picture);
}
