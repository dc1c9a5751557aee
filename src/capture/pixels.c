/* Plans the conversion of an image, and runs it on the CPU. */
#include "capture/pixels.h"

#include "base/number.h"
#include "base/word.h"
#include "kernels/pixels_patch.h"

#include <inttypes.h>
#include <string.h>

/* So that the kernel counts patches in 32 bits. */
#define MAX_PIXELS ((uint64_t)1 << 32)
#define WEIGHT_ONE (1 << WEIGHT_FRACTION_BITS)

static bool is_target(const struct format *format)
{
    switch (format->family) {
    case FORMAT_GRAY:
        return format->bits == 8 || format->bits == 16;
    case FORMAT_BAYER:
        return format->bits == 16;
    case FORMAT_RGB:
        return format->stored_bits == 24;
    default:
        return format->family == FORMAT_FLOAT;
    }
}

gfy_status pixels_parse_target(const char *text, uint32_t *format)
{
    const struct format *found = format_parse(text, format) == GFY_OK ? format_find(*format) : NULL;
    if (!found || !is_target(found))
        return error_set(GFY_ERROR_ARGUMENT,
                         "frames cannot be converted to '%s'. Choose gray8, gray16, rgb8 or bgr8; "
                         "planes of floats: rgbf16, rgbf32, bgrf16, bgrf32, grayf16 or grayf32; or "
                         "an unpacked mosaic such as BayerRG16",
                         text);
    *format = format_code(found);
    return GFY_OK;
}

gfy_status pixels_parse_yuv(const char *text, unsigned *yuv)
{
    static const char *const names[][2] = {[YUV_BT601] = {"bt601", "bt601-full"},
                                           [YUV_BT709] = {"bt709", "bt709-full"},
                                           [YUV_BT2020] = {"bt2020", "bt2020-full"}};
    for (unsigned standard = 0; standard < COUNT_OF(names); standard++) {
        *yuv = standard | (word_same(text, names[standard][1]) ? YUV_FULL_RANGE : 0);
        if (*yuv != standard || word_same(text, names[standard][0]))
            return GFY_OK;
    }
    return error_set(GFY_ERROR_ARGUMENT,
                     "'%s' is no encoding of YUV. Choose bt601, bt709 or bt2020, and add -full if "
                     "black is 0 rather than 16",
                     text);
}

static gfy_status check_mosaic(const gfy_image *image, const struct format *from,
                               const struct format *to)
{
    if (to->family == FORMAT_BAYER && strcmp(from->order, to->order) != 0)
        return error_set(GFY_ERROR_ARGUMENT, "%s is not a mosaic in the order of %s",
                         format_title(image->format).text, format_title(to->pfnc).text);
    if (from->family == FORMAT_BAYER && to->family != FORMAT_BAYER &&
        (image->width < 2 || image->height < 2))
        return error_set(GFY_ERROR_ARGUMENT,
                         "a mosaic of %" PRIu32 "x%" PRIu32 " lacks a colour: it needs 2x2 pixels",
                         image->width, image->height);
    return GFY_OK;
}

gfy_status pixels_describe(const gfy_image *image, uint32_t format, gfy_image *converted,
                           size_t *bytes)
{
    const struct format *from = format_find(image->format);
    if (!image->format || !image->width || !image->height)
        return error_set(GFY_ERROR_ARGUMENT,
                         "frames with no width, height and format cannot be converted");
    if (!from || from->family == FORMAT_COMPRESSED || from->family == FORMAT_FLOAT)
        return error_set(
            GFY_ERROR_UNSUPPORTED,
            "the format %s cannot be converted. Grey, Bayer, RGB, YUYV, NV12, I420 and "
            "their kin can: choose one with format=",
            format_title(image->format).text);
    TRY(format_check_size(image));
    TRY(check_mosaic(image, from, format_find(format)));
    *converted = (gfy_image){.format = format, .width = image->width, .height = image->height};
    *bytes = format_lay_out(converted, 0);
    if (!*bytes || (uint64_t)image->width * image->height > MAX_PIXELS)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "an image of %" PRIu32 "x%" PRIu32
                         " is too large to convert: the limit is 2^32 pixels",
                         image->width, image->height);
    return GFY_OK;
}

const double *pixels_luma_weights(unsigned yuv)
{
    static const double weights[][3] = {[YUV_BT601] = {0.299, 0.587, 0.114},
                                        [YUV_BT709] = {0.2126, 0.7152, 0.0722},
                                        [YUV_BT2020] = {0.2627, 0.678, 0.0593}};
    return weights[yuv % YUV_FULL_RANGE];
}

static int32_t to_weight(double value)
{
    return (int32_t)(value * WEIGHT_ONE + (value < 0 ? -0.5 : 0.5));
}

static void mix_yuv(struct pixels_task *task, unsigned yuv, bool to_gray, bool to_bgr)
{
    const double *luma = pixels_luma_weights(yuv);
    bool full = yuv & YUV_FULL_RANGE;
    double chroma_gain = full ? 1 : 255.0 / 224;
    double red = 2 * (1 - luma[0]) * chroma_gain, blue = 2 * (1 - luma[2]) * chroma_gain;
    const double chroma[3][2] = {
        {0, red}, {-blue * luma[2] / luma[1], -red * luma[0] / luma[1]}, {blue, 0}};
    for (size_t c = 0; c < 3; c++) {
        int32_t *weights = task->weights[to_bgr ? 2 - c : c];
        weights[0] = to_weight(full ? 1 : 255.0 / 219);
        weights[1] = to_gray ? 0 : to_weight(chroma[c][0]);
        weights[2] = to_gray ? 0 : to_weight(chroma[c][1]);
        weights[3] = -(weights[0] * (full ? 0 : 16) + (weights[1] + weights[2]) * 128) *
                     (1 << COLOUR_FRACTION_BITS);
    }
    task->top = UINT8_MAX << (COLOUR_FRACTION_BITS + WEIGHT_FRACTION_BITS);
    task->mixes = true;
}

/* The weights add up to exactly one, so that a grey stays as it is. */
static void mix_to_gray(struct pixels_task *task)
{
    const double *luma = pixels_luma_weights(YUV_BT601);
    int32_t *weights = task->weights[0];
    weights[0] = to_weight(luma[0]);
    weights[2] = to_weight(luma[2]);
    weights[1] = WEIGHT_ONE - weights[0] - weights[2];
    task->top = INT32_MAX;
    task->mixes = true;
}

static void swap_red_and_blue(struct pixel_map *map)
{
    struct pixel_channel red = map->channels[0];
    if (map->packing == PACKING_CHANNELS) {
        map->channels[0] = map->channels[2];
        map->channels[2] = red;
    }
    map->red_x ^= 1;
    map->red_y ^= 1;
}

static void plan_colours(struct pixels_task *task, const struct format *from,
                         const struct format *to, unsigned yuv)
{
    bool to_gray = strlen(to->order) <= 1, to_bgr = to->order[0] == 'B';
    if (to->family == FORMAT_BAYER)
        task->map.is_mosaic = false;
    else if (from->family == FORMAT_YUV_PAIRS || from->family == FORMAT_YUV_PLANES)
        mix_yuv(task, yuv, to_gray, to_bgr);
    else if (to_gray && from->family != FORMAT_GRAY)
        mix_to_gray(task);
    else if (to_bgr)
        swap_red_and_blue(&task->map);
    task->fraction_bits = COLOUR_FRACTION_BITS + (task->mixes ? WEIGHT_FRACTION_BITS : 0);
    task->unit = 1 / (float)(1 << task->fraction_bits);
}

static enum pixel_output output_of(const struct format *format)
{
    if (format->family == FORMAT_FLOAT)
        return format->bits == 16 ? OUTPUT_FLOAT16 : OUTPUT_FLOAT32;
    if (format->family == FORMAT_RGB)
        return OUTPUT_RGB8;
    return format->bits == 16 ? OUTPUT_GRAY16 : OUTPUT_GRAY8;
}

gfy_status pixels_plan(const struct pixels_request *request, const gfy_image *image, size_t bytes,
                       gfy_image *converted, struct pixels_task *task)
{
    size_t converted_bytes;
    TRY(pixels_describe(image, request->format, converted, &converted_bytes));
    if (!format_planes_hold(image, bytes))
        return error_set(GFY_ERROR_IO, "the frame's planes do not hold an image of its size");
    const struct format *from = format_find(image->format), *to = format_find(request->format);
    size_t across = size_divide_up(image->width, PATCH_WIDTH);
    *task = (struct pixels_task){
        .dst_bytes = converted_bytes,
        .src_bytes = bytes,
        .width = image->width,
        .height = image->height,
        .patches = (uint32_t)(across * size_divide_up(image->height, PATCH_HEIGHT)),
        .patches_across = (uint32_t)across,
        .map = format_map(image),
        .output = output_of(to),
        .dropped_bits = to->bits == 8 ? from->bits - 8U : 0,
        .planes = converted->plane_count};
    memcpy(task->mean, request->mean, sizeof task->mean);
    memcpy(task->scale, request->scale, sizeof task->scale);
    plan_colours(task, from, to, request->yuv);
    return GFY_OK;
}

void pixels_convert(const struct pixels_task *task, void *dst, const void *src)
{
    const struct pixels_task own = *task; /* which the compiler knows that no store changes */
    for (uint32_t patch = 0; patch < own.patches; patch++)
        convert_patch(&own, dst, src, patch);
}
