/* Where the planes and samples of an image lie. */
#include "capture/format.h"

#include "base/number.h"

#include <inttypes.h>
#include <string.h>

/* More than any address space, and short enough for the index of a recording. */
#define MAX_PLANE_BYTES (UINT64_C(1) << 49)

static size_t rows_of(const struct format *format, const gfy_image *image, size_t plane)
{
    return size_divide_up(image->height, plane && format->chroma_rows ? format->chroma_rows : 1);
}

static size_t pitch_of(const struct format *format, const gfy_image *image, size_t plane,
                       size_t first_pitch)
{
    if (!plane || !format->chroma_planes)
        return first_pitch;
    return format->chroma_planes == 1 ? size_max(first_pitch, size_round_up(image->width, 2))
                                      : size_divide_up(first_pitch, 2);
}

size_t format_lay_out(gfy_image *image, size_t pitch)
{
    const struct format *format = format_find(image->format);
    if (!format || format->family == FORMAT_COMPRESSED || !image->width || !image->height ||
        image->width > FORMAT_LONGEST_SIDE || image->height > FORMAT_LONGEST_SIDE)
        return 0;
    image->plane_count = format->family == FORMAT_FLOAT ? (uint32_t)strlen(format->order)
                                                        : 1U + format->chroma_planes;
    size_t row_bits = (size_t)image->width * format->stored_bits;
    if (row_bits % 8 && !pitch) {
        /* With no padding, a packed row begins in the byte where the one before ended. */
        image->planes[0] = (gfy_plane){.bytes = size_divide_up(row_bits * image->height, 8)};
        return image->planes[0].bytes;
    }
    pitch = size_max(pitch, size_divide_up(row_bits, 8));
    size_t end = 0;
    for (size_t i = 0; i < image->plane_count; i++) {
        size_t own_pitch = pitch_of(format, image, i, pitch);
        image->planes[i] = (gfy_plane){end, own_pitch, own_pitch * rows_of(format, image, i)};
        end += image->planes[i].bytes;
    }
    return end;
}

gfy_status format_check_size(const gfy_image *image)
{
    const struct format *format = format_find(image->format);
    if (format && format->family == FORMAT_YUV_PAIRS && image->width % 2)
        return error_set(GFY_ERROR_ARGUMENT,
                         "%s holds pixels in pairs, so its width cannot be %" PRIu32,
                         format_title(image->format).text, image->width);
    return GFY_OK;
}

gfy_status format_settle(gfy_image *image, size_t *bytes)
{
    image->format = format_prefer_v4l2(image->format);
    *bytes = format_lay_out(image, 0);
    return format_check_size(image);
}

gfy_status format_check(const gfy_image *image)
{
    if (image->plane_count > GFY_MOST_PLANES)
        return error_set(GFY_ERROR_ARGUMENT, "an image has at most %d planes, not %" PRIu32,
                         GFY_MOST_PLANES, image->plane_count);
    for (uint32_t i = 0; i < image->plane_count; i++) {
        const gfy_plane *plane = &image->planes[i];
        if (size_max(plane->offset, size_max(plane->pitch, plane->bytes)) > MAX_PLANE_BYTES)
            return error_set(GFY_ERROR_ARGUMENT,
                             "plane %" PRIu32 " is impossible: offset %zu, pitch %zu, %zu bytes", i,
                             plane->offset, plane->pitch, plane->bytes);
    }
    return GFY_OK;
}

bool format_planes_hold(const gfy_image *image, size_t bytes)
{
    gfy_image tight = *image;
    if (!format_lay_out(&tight, 0) || image->plane_count < tight.plane_count)
        return false;
    const struct format *format = format_find(image->format);
    size_t first_row_bytes = size_divide_up((size_t)image->width * format->stored_bits, 8);
    for (size_t i = 0; i < tight.plane_count; i++) {
        const gfy_plane *plane = &image->planes[i];
        size_t row_bytes = pitch_of(format, image, i, first_row_bytes);
        if (plane->offset > bytes || plane->bytes > bytes - plane->offset)
            return false;
        if (!plane->pitch && !tight.planes[i].pitch)
            return plane->bytes >= tight.planes[i].bytes;
        if (!plane->pitch || plane->pitch < row_bytes || plane->bytes < row_bytes ||
            (plane->bytes - row_bytes) / plane->pitch < rows_of(format, image, i) - 1)
            return false;
    }
    return true;
}

static uint32_t place_of(const struct format *format, char letter)
{
    return (uint32_t)(strchr(format->order, letter) - format->order);
}

static struct pixel_channel find_channel(const struct format *format, const gfy_image *image,
                                         size_t index)
{
    const gfy_plane *plane = image->planes;
    uint32_t is_chroma = index > 0;
    if (format->family == FORMAT_RGB)
        return (struct pixel_channel){plane->offset + place_of(format, "RGB"[index]), plane->pitch,
                                      .step = format->stored_bits / 8};
    if (format->family == FORMAT_YUV_PAIRS)
        return (struct pixel_channel){plane->offset + place_of(format, "YUV"[index]), plane->pitch,
                                      .step = is_chroma ? 4 : 2, .x_shift = is_chroma};
    if (!is_chroma)
        return (struct pixel_channel){plane->offset, plane->pitch, .step = 1};
    uint32_t place = place_of(format, "YUV"[index]);
    bool interleaved = format->chroma_planes == 1;
    plane += interleaved ? 1 : 1 + place;
    return (struct pixel_channel){plane->offset + (interleaved ? place : 0), plane->pitch,
                                  interleaved ? 2 : 1, 1, format->chroma_rows - 1U};
}

struct pixel_map format_map(const gfy_image *image)
{
    const struct format *format = format_find(image->format);
    struct pixel_map map = {
        .packing = PACKING_CHANNELS, .bits = format->bits, .stored_bits = format->stored_bits};
    if (format->family != FORMAT_GRAY && format->family != FORMAT_BAYER) {
        for (size_t i = 0; i < COUNT_OF(map.channels); i++)
            map.channels[i] = find_channel(format, image, i);
        return map;
    }
    const gfy_plane *plane = image->planes;
    map.packing = format->bits == 8 ? PACKING_BYTES : PACKING_BITS;
    if (format->in_pairs)
        map.packing = PACKING_PAIRS;
    map.channels[0].offset = plane->offset;
    map.row_bits = plane->pitch ? 8 * plane->pitch : (uint64_t)image->width * format->stored_bits;
    map.is_mosaic = format->family == FORMAT_BAYER;
    if (map.is_mosaic) {
        map.red_x = place_of(format, 'R') % 2;
        map.red_y = place_of(format, 'R') / 2;
    }
    return map;
}
