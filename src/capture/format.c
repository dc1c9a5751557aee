/* The table of pixel formats, under their V4L2 codes. */
#include "capture/format.h"

#include "base/number.h"
#include "base/word.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* More than any address space, and short enough for the index of a recording. */
#define MAX_PLANE_BYTES (UINT64_C(1) << 49)

static const struct format {
    const char *name;
    const char *alias;
    uint8_t planes;      /* 0 if compressed. With two, the second interleaves both chroma samples */
    uint8_t pixel_bytes; /* in the first plane */
    uint8_t chroma_rows; /* rows of the image for each one of a chroma plane */
} formats[] = {
    {"GREY", "GRAY", 1, 1, 0},  {"GREY", "Mono8", 1, 1, 0},   {"Y10", "Mono10", 1, 2, 0},
    {"Y12", "Mono12", 1, 2, 0}, {"Y14", "Mono14", 1, 2, 0},   {"Y16", "Mono16", 1, 2, 0},
    {"RGB3", "RGB", 1, 3, 0},   {"RGB3", "RGB24", 1, 3, 0},   {"RGB3", "RGB8", 1, 3, 0},
    {"BGR3", "BGR", 1, 3, 0},   {"BGR3", "BGR24", 1, 3, 0},   {"BGR3", "BGR8", 1, 3, 0},
    {"AB24", "RGBA", 1, 4, 0},  {"XB24", "RGBX", 1, 4, 0},    {"AR24", "BGRA", 1, 4, 0},
    {"XR24", "BGRX", 1, 4, 0},  {"YUYV", "YUY2", 1, 2, 0},    {"UYVY", "", 1, 2, 0},
    {"NV12", "", 2, 1, 2},      {"NV21", "", 2, 1, 2},        {"NV16", "", 2, 1, 1},
    {"NV61", "", 2, 1, 1},      {"NM12", "NV12M", 2, 1, 2},   {"NM21", "NV21M", 2, 1, 2},
    {"NM16", "NV16M", 2, 1, 1}, {"NM61", "NV61M", 2, 1, 1},   {"YU12", "I420", 3, 1, 2},
    {"YV12", "", 3, 1, 2},      {"YM12", "YUV420M", 3, 1, 2}, {"422P", "YUV422P", 3, 1, 1},
    {"BA81", "BGGR", 1, 1, 0},  {"GBRG", "", 1, 1, 0},        {"GRBG", "", 1, 1, 0},
    {"RGGB", "", 1, 1, 0},      {"BG10", "", 1, 2, 0},        {"GB10", "", 1, 2, 0},
    {"BA10", "", 1, 2, 0},      {"RG10", "", 1, 2, 0},        {"BG12", "", 1, 2, 0},
    {"GB12", "", 1, 2, 0},      {"BA12", "", 1, 2, 0},        {"RG12", "", 1, 2, 0},
    {"BYR2", "", 1, 2, 0},      {"GB16", "", 1, 2, 0},        {"GR16", "", 1, 2, 0},
    {"RG16", "", 1, 2, 0},      {"MJPG", "MJPEG", 0, 0, 0},   {"JPEG", "", 0, 0, 0},
    {"H264", "", 0, 0, 0},      {"HEVC", "", 0, 0, 0},
};

/* A short name is padded with spaces. */
static uint32_t code_of(const char *name)
{
    uint32_t code = 0;
    for (unsigned shift = 0; shift < 32; shift += 8)
        code |= (uint32_t)(uint8_t)(*name ? *name++ : ' ') << shift;
    return code;
}

static bool is_code_name(const char *text)
{
    size_t length = strlen(text);
    return length >= 1 && length <= 4 &&
           strspn(text, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz") == length;
}

static const struct format *find(uint32_t code)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (code_of(formats[i].name) == code)
            return &formats[i];
    return NULL;
}

bool format_is_known(uint32_t format)
{
    return find(format) != NULL;
}

/* Above UINT32_MAX if the text names no format. */
static uint64_t read_code(const char *text)
{
    for (size_t i = 0; *text && i < COUNT_OF(formats); i++)
        if (word_same(text, formats[i].name) || word_same(text, formats[i].alias))
            return code_of(formats[i].name);
    if (word_same(text, "none"))
        return 0;
    if (text[0] != '0' || (text[1] != 'x' && text[1] != 'X'))
        return is_code_name(text) ? code_of(text) : UINT64_MAX;
    uint64_t number;
    text += 2;
    return word_take_digits(&text, 16, &number) && !*text ? number : UINT64_MAX;
}

struct format_name format_name(uint32_t format)
{
    struct format_name name = {"none"};
    for (unsigned i = 0; format && i < 4; i++)
        name.text[i] = (char)(format >> 8 * i);
    name.text[strcspn(name.text, " ")] = '\0';
    /* A spreadsheet would take a name such as 1E10 for a number. */
    bool numeric = word_is_digit(name.text[0]) && !find(format);
    if (numeric || read_code(name.text) != format)
        snprintf(name.text, sizeof name.text, "0x%08" PRIx32, format);
    return name;
}

gfy_status format_parse(const char *text, uint32_t *format)
{
    uint64_t code = read_code(text);
    if (code > UINT32_MAX)
        return error_set(GFY_ERROR_ARGUMENT,
                         "'%s' is not a pixel format such as GREY, RGB3, YUYV, NV12 or 0x01080001",
                         text);
    *format = (uint32_t)code;
    return GFY_OK;
}

size_t format_lay_out(gfy_image *image, size_t pitch)
{
    const struct format *format = find(image->format);
    if (!format || !format->planes || !image->width || !image->height ||
        image->width > FORMAT_LONGEST_SIDE || image->height > FORMAT_LONGEST_SIDE)
        return 0;
    pitch = size_max(pitch, (size_t)image->width * format->pixel_bytes);
    image->plane_count = format->planes;
    image->planes[0] = (gfy_plane){.pitch = pitch, .bytes = pitch * image->height};
    size_t end = image->planes[0].bytes;
    for (size_t i = 1; i < format->planes; i++) {
        size_t chroma_pitch = format->planes == 2 ? size_max(pitch, size_round_up(image->width, 2))
                                                  : size_divide_up(pitch, 2);
        size_t bytes = chroma_pitch * size_divide_up(image->height, format->chroma_rows);
        image->planes[i] = (gfy_plane){.offset = end, .pitch = chroma_pitch, .bytes = bytes};
        end += bytes;
    }
    return end;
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
