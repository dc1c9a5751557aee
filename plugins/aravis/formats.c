/* GenICam's pixel formats, and the V4L2 codes of those that have one. */
#include "camera.h"

/* clang-format off */
static const struct {
    ArvPixelFormat format;
    char code[5];
} codes[] = {
    {ARV_PIXEL_FORMAT_MONO_8, "GREY"},         {ARV_PIXEL_FORMAT_MONO_10, "Y10 "},
    {ARV_PIXEL_FORMAT_MONO_12, "Y12 "},        {ARV_PIXEL_FORMAT_MONO_14, "Y14 "},
    {ARV_PIXEL_FORMAT_MONO_16, "Y16 "},
    {ARV_PIXEL_FORMAT_RGB_8_PACKED, "RGB3"},   {ARV_PIXEL_FORMAT_BGR_8_PACKED, "BGR3"},
    {ARV_PIXEL_FORMAT_RGBA_8_PACKED, "AB24"},  {ARV_PIXEL_FORMAT_BGRA_8_PACKED, "AR24"},
    {ARV_PIXEL_FORMAT_YUV_422_PACKED, "UYVY"}, {ARV_PIXEL_FORMAT_YUV_422_YUYV_PACKED, "YUYV"},
    {ARV_PIXEL_FORMAT_BAYER_BG_8, "BA81"},     {ARV_PIXEL_FORMAT_BAYER_GB_8, "GBRG"},
    {ARV_PIXEL_FORMAT_BAYER_GR_8, "GRBG"},     {ARV_PIXEL_FORMAT_BAYER_RG_8, "RGGB"},
    {ARV_PIXEL_FORMAT_BAYER_BG_10, "BG10"},    {ARV_PIXEL_FORMAT_BAYER_GB_10, "GB10"},
    {ARV_PIXEL_FORMAT_BAYER_GR_10, "BA10"},    {ARV_PIXEL_FORMAT_BAYER_RG_10, "RG10"},
    {ARV_PIXEL_FORMAT_BAYER_BG_12, "BG12"},    {ARV_PIXEL_FORMAT_BAYER_GB_12, "GB12"},
    {ARV_PIXEL_FORMAT_BAYER_GR_12, "BA12"},    {ARV_PIXEL_FORMAT_BAYER_RG_12, "RG12"},
    {ARV_PIXEL_FORMAT_BAYER_BG_16, "BYR2"},    {ARV_PIXEL_FORMAT_BAYER_GB_16, "GB16"},
    {ARV_PIXEL_FORMAT_BAYER_GR_16, "GR16"},    {ARV_PIXEL_FORMAT_BAYER_RG_16, "RG16"},
};
/* clang-format on */

static uint32_t code_of(ArvPixelFormat format)
{
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++)
        if (codes[i].format == format)
            return GFY_FOURCC(codes[i].code[0], codes[i].code[1], codes[i].code[2],
                              codes[i].code[3]);
    return format;
}

static uint32_t count_planes(ArvPixelFormat format)
{
    switch (format) {
    case ARV_PIXEL_FORMAT_RGB_8_PLANAR:
    case ARV_PIXEL_FORMAT_RGB_10_PLANAR:
    case ARV_PIXEL_FORMAT_RGB_12_PLANAR:
    case ARV_PIXEL_FORMAT_RGB_16_PLANAR:
    case ARV_PIXEL_FORMAT_COORD3D_ABC_8_PLANAR:
    case ARV_PIXEL_FORMAT_COORD3D_ABC_10P_PLANAR:
    case ARV_PIXEL_FORMAT_COORD3D_ABC_12P_PLANAR:
    case ARV_PIXEL_FORMAT_COORD3D_ABC_16_PLANAR:
    case ARV_PIXEL_FORMAT_COORD3D_ABC_32F_PLANAR:
        return 3;
    case ARV_PIXEL_FORMAT_COORD3D_AC_8_PLANAR:
    case ARV_PIXEL_FORMAT_COORD3D_AC_10P_PLANAR:
    case ARV_PIXEL_FORMAT_COORD3D_AC_12P_PLANAR:
    case ARV_PIXEL_FORMAT_COORD3D_AC_16_PLANAR:
    case ARV_PIXEL_FORMAT_COORD3D_AC_32F_PLANAR:
        return 2;
    default:
        return 1;
    }
}

gfy_image format_describe(ArvPixelFormat format, int width, int height, int row_padding)
{
    if (!format || width <= 0 || height <= 0 || row_padding < 0)
        return (gfy_image){0};
    gfy_image image = {.format = code_of(format),
                       .width = (uint32_t)width,
                       .height = (uint32_t)height,
                       .plane_count = count_planes(format)};
    size_t row_bits = (size_t)width * ARV_PIXEL_FORMAT_BIT_PER_PIXEL(format) / image.plane_count;
    size_t pitch = (row_bits + 7) / 8 + (size_t)row_padding;
    bool rows_are_whole = row_bits % 8 == 0 || row_padding;
    size_t bytes = rows_are_whole ? pitch * image.height : (row_bits * image.height + 7) / 8;
    for (size_t i = 0; i < image.plane_count; i++)
        image.planes[i] = (gfy_plane){i * bytes, rows_are_whole ? pitch : 0, bytes};
    return image;
}

gfy_status format_set(struct aravis_camera *camera, const char *name, uint32_t code)
{
    guint count = 0;
    guint name_count = 0;
    g_autofree gint64 *offered =
        arv_camera_dup_available_pixel_formats(camera->camera, &count, NULL);
    g_autofree const char **names =
        arv_camera_dup_available_pixel_formats_as_strings(camera->camera, &name_count, NULL);
    for (guint i = 0; i < MIN(count, name_count); i++) {
        ArvPixelFormat format = (ArvPixelFormat)offered[i];
        if (code_of(format) != code && format != code && g_ascii_strcasecmp(names[i], name) != 0)
            continue;
        GError *error = NULL;
        arv_camera_set_pixel_format(camera->camera, format, &error);
        return camera_check(error, "set the camera's format");
    }
    g_autofree char *choices = camera_list_choices(camera, "PixelFormat");
    return camera_fail(GFY_ERROR_UNSUPPORTED, "%s has no format %s. It offers: %s",
                       camera->description.device, name, choices);
}
