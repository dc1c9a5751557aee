/* Where the planes of any of GenICam's pixel formats lie, known to the library or not. */
#include "capture/sources/pfnc.h"

#include "base/number.h"
#include "capture/format.h"

/* RGB8 to RGB16, and Coord3D_ABC8 to Coord3D_ABC32f. */
static const uint32_t in_three_planes[] = {0x02180021, 0x02300022, 0x02300023,
                                           0x02300024, 0x021800b3, 0x021e00dc,
                                           0x022400df, 0x023000ba, 0x026000c1};
/* Coord3D_AC8 to Coord3D_AC32f. */
static const uint32_t in_two_planes[] = {0x021000b5, 0x021400f1, 0x021800f3, 0x022000bc,
                                         0x024000c3};

static bool is_among(uint32_t format, const uint32_t *formats, size_t count)
{
    while (count && formats[count - 1] != format)
        count--;
    return count;
}

static uint32_t count_planes(uint32_t format)
{
    if (is_among(format, in_three_planes, COUNT_OF(in_three_planes)))
        return 3;
    return is_among(format, in_two_planes, COUNT_OF(in_two_planes)) ? 2 : 1;
}

gfy_image pfnc_describe(uint64_t format, uint64_t width, uint64_t height, uint64_t row_padding)
{
    if (!format || format > UINT32_MAX || !width || width > FORMAT_LONGEST_SIDE || !height ||
        height > FORMAT_LONGEST_SIDE || row_padding > FORMAT_LONGEST_SIDE)
        return (gfy_image){0};
    gfy_image image = {.format = format_prefer_v4l2((uint32_t)format),
                       .width = (uint32_t)width,
                       .height = (uint32_t)height,
                       .plane_count = count_planes((uint32_t)format)};
    size_t pixel_bits = format >> 16 & 0xff;
    size_t row_bits = width * pixel_bits / image.plane_count;
    size_t pitch = size_divide_up(row_bits, 8) + row_padding;
    bool rows_are_whole = row_bits % 8 == 0 || row_padding;
    size_t bytes = rows_are_whole ? pitch * height : size_divide_up(row_bits * height, 8);
    for (size_t i = 0; i < image.plane_count; i++)
        image.planes[i] = (gfy_plane){i * bytes, rows_are_whole ? pitch : 0, bytes};
    return image;
}
