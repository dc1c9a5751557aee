/* Finds and opens V4L2 devices, and agrees on a format, size and rate. */
#include "capture/sources/v4l2/v4l2.h"

#include "base/number.h"
#include "base/word.h"
#include "capture/format.h"
#include "os/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define VIDEO_MAJOR 81
#define MAX_NODES 256
#define LIST_BYTES 700
/* Lets 30 stand for 30000/1001. */
#define RATE_TOLERANCE 0.01

int camera_ioctl(const struct camera *camera, unsigned long request, void *argument)
{
    return TEMP_FAILURE_RETRY(ioctl(camera->descriptor, request, argument)) ? errno : 0;
}

gfy_status camera_check(const struct camera *camera, int error, const char *action)
{
    if (!error)
        return GFY_OK;
    if (error == EBUSY)
        return error_set(GFY_ERROR_BUSY, "%s is busy: another program or capture is using it",
                         camera->path);
    if (error == ENODEV || error == ENXIO)
        return error_set(GFY_ERROR_IO, "%s has been unplugged", camera->path);
    const char *advice = "";
    if (error == EACCES)
        advice = ". Join the group that owns it, which is usually video";
    else if (error == ENOENT)
        advice = ". To see the devices, run gpuferry capture --list";
    else if (error == ENOSPC)
        advice = ". Its USB bus lacks the bandwidth: ask for a smaller size or rate";
    return error_set(GFY_ERROR_IO, "%s: cannot %s: %s%s", camera->path, action,
                     os_error_describe(error).text, advice);
}

/* Checks the node's type first, since merely opening some other devices starts them. */
static gfy_status open_node(struct camera *camera, const char *name)
{
    const char *folder = name[strspn(name, "0123456789")] ? "" : "/dev/video";
    struct stat status;
    if ((size_t)snprintf(camera->path, sizeof camera->path, "%s%s", folder, name) >=
        sizeof camera->path)
        return error_set(GFY_ERROR_ARGUMENT, "a device's path has at most %zu bytes",
                         sizeof camera->path - 1);
    if (stat(camera->path, &status) != 0)
        return camera_check(camera, errno, "open it");
    if (!S_ISCHR(status.st_mode) || major(status.st_rdev) != VIDEO_MAJOR)
        return error_set(GFY_ERROR_IO, "%s is not a V4L2 device, such as /dev/video0",
                         camera->path);
    camera->descriptor = open(camera->path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    camera->open = camera->descriptor >= 0;
    return camera->open ? GFY_OK : camera_check(camera, errno, "open it");
}

gfy_status camera_open(struct camera *camera, const char *name, char *device, size_t device_bytes)
{
    struct v4l2_capability about = {0};
    TRY(open_node(camera, name));
    TRY(camera_check(camera, camera_ioctl(camera, VIDIOC_QUERYCAP, &about), "ask what it is"));
    uint32_t can =
        about.capabilities & V4L2_CAP_DEVICE_CAPS ? about.device_caps : about.capabilities;
    if (!(can & (V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_VIDEO_CAPTURE_MPLANE)) ||
        !(can & V4L2_CAP_STREAMING))
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "%s streams no video: it may be a camera's node for metadata. To see the "
                         "devices, run gpuferry capture --list",
                         camera->path);
    camera->type = can & V4L2_CAP_VIDEO_CAPTURE ? V4L2_BUF_TYPE_VIDEO_CAPTURE
                                                : V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE;
    snprintf(device, device_bytes, "%.32s at %.200s", (const char *)about.card, camera->path);
    return GFY_OK;
}

void camera_close(struct camera *camera)
{
    if (camera->open)
        close(camera->descriptor);
    camera->open = false;
    camera->control_count = 0;
}

/* Returns whether `wanted` is among them. */
static bool list_formats(const struct camera *camera, uint32_t wanted, char list[LIST_BYTES])
{
    bool offered = false;
    struct v4l2_fmtdesc format = {.type = camera->type};
    for (*list = '\0'; camera_ioctl(camera, VIDIOC_ENUM_FMT, &format) == 0; format.index++) {
        word_list_add(list, LIST_BYTES, format_name(format.pixelformat).text);
        offered |= format.pixelformat == wanted;
    }
    return offered;
}

static gfy_status refuse_size(const struct camera *camera, const gfy_image *nearest)
{
    char list[LIST_BYTES] = "";
    char item[96];
    struct v4l2_frmsizeenum size = {.pixel_format = nearest->format};
    for (; camera_ioctl(camera, VIDIOC_ENUM_FRAMESIZES, &size) == 0; size.index++) {
        const struct v4l2_frmsize_stepwise *range = &size.stepwise;
        if (size.type == V4L2_FRMSIZE_TYPE_DISCRETE)
            snprintf(item, sizeof item, "%ux%u", size.discrete.width, size.discrete.height);
        else
            snprintf(item, sizeof item, "%ux%u to %ux%u in steps of %ux%u", range->min_width,
                     range->min_height, range->max_width, range->max_height, range->step_width,
                     range->step_height);
        word_list_add(list, sizeof list, item);
    }
    return error_set(GFY_ERROR_UNSUPPORTED, "%s has no such size in %s. The nearest is %ux%u%s%s",
                     camera->path, format_name(nearest->format).text, nearest->width,
                     nearest->height, *list ? ", and it offers: " : "", list);
}

/* Both interfaces begin their formats with the width, the height, the code and the field.  */
static gfy_image image_of(const struct v4l2_format *format)
{
    const struct v4l2_pix_format *pixels = &format->fmt.pix;
    return (gfy_image){
        .format = pixels->pixelformat, .width = pixels->width, .height = pixels->height};
}

static gfy_status check_granted(const struct camera *camera, const struct camera_settings *settings,
                                const struct v4l2_format *format)
{
    gfy_image image = image_of(format);
    if (settings->format && image.format != settings->format)
        return error_set(GFY_ERROR_UNSUPPORTED, "%s lists %s, but gives %s in its place",
                         camera->path, format_name(settings->format).text,
                         format_name(image.format).text);
    if ((settings->width && image.width != settings->width) ||
        (settings->height && image.height != settings->height))
        return refuse_size(camera, &image);
    return GFY_OK;
}

static gfy_status set_format(const struct camera *camera, const struct camera_settings *settings,
                             struct v4l2_format *format)
{
    char list[LIST_BYTES];
    if (settings->format && !list_formats(camera, settings->format, list))
        return error_set(GFY_ERROR_UNSUPPORTED, "%s has no format %s. It offers: %s", camera->path,
                         format_name(settings->format).text, list);
    gfy_image present = image_of(format);
    /* If interlaced fields arrive one at a time, the height is that of a field. */
    uint32_t field = format->fmt.pix.field;
    *format = (struct v4l2_format){.type = camera->type};
    format->fmt.pix.field = field;
    format->fmt.pix.pixelformat = settings->format ? settings->format : present.format;
    format->fmt.pix.width = settings->width ? settings->width : present.width;
    format->fmt.pix.height = settings->height ? settings->height : present.height;
    /* Uses VIDIOC_TRY_FMT first where it exists, so that a refusal leaves the device unchanged. */
    struct v4l2_format trial = *format;
    if (camera_ioctl(camera, VIDIOC_TRY_FMT, &trial) == 0)
        TRY(check_granted(camera, settings, &trial));
    TRY(camera_check(camera, camera_ioctl(camera, VIDIOC_S_FMT, format), "set the format"));
    return check_granted(camera, settings, format);
}

static gfy_status find_parts(struct camera *camera, const struct v4l2_format *format)
{
    bool several = camera_is_multiplanar(camera);
    camera->part_count = several ? format->fmt.pix_mp.num_planes : 1;
    if (!camera->part_count || camera->part_count > GFY_MOST_PLANES)
        return error_set(GFY_ERROR_UNSUPPORTED, "%s gives %zu planes, and a frame has 1 to %d",
                         camera->path, camera->part_count, GFY_MOST_PLANES);
    size_t start = 0;
    for (size_t i = 0; i < camera->part_count; i++) {
        const struct v4l2_plane_pix_format plane = format->fmt.pix_mp.plane_fmt[i];
        camera->parts[i] =
            (struct camera_part){start, several ? plane.sizeimage : format->fmt.pix.sizeimage,
                                 several ? plane.bytesperline : format->fmt.pix.bytesperline};
        if (!camera->parts[i].bytes)
            return error_set(GFY_ERROR_IO, "%s says that its frames have no bytes", camera->path);
        start += size_round_up(camera->parts[i].bytes, os_page_bytes());
    }
    return GFY_OK;
}

static void lay_out(const struct camera *camera, gfy_image *image)
{
    const struct camera_part *first = camera->parts;
    size_t bytes = format_lay_out(image, first->pitch);
    if (camera->part_count == 1 && (bytes || format_find(image->format)))
        return;
    if (camera->part_count == 1) {
        /* For an unknown format, only the first plane's layout is known, and only if it has a
         * pitch. */
        bytes = first->pitch * image->height;
        image->plane_count = bytes && bytes <= first->bytes;
        image->planes[0] =
            image->plane_count ? (gfy_plane){0, first->pitch, bytes} : (gfy_plane){0};
        return;
    }
    for (size_t i = 0; i < camera->part_count; i++) {
        /* An unknown format's planes are as long as each frame says. */
        size_t rows = i < image->plane_count ? image->planes[i].bytes / image->planes[i].pitch : 0;
        image->planes[i] = (gfy_plane){first[i].start, first[i].pitch, first[i].pitch * rows};
    }
    image->plane_count = (uint32_t)camera->part_count;
}

static double rate_of(struct v4l2_fract interval)
{
    return source_rate_value((struct source_rate){interval.denominator, interval.numerator});
}

static gfy_status refuse_rate(const struct camera *camera, const gfy_capture_info *info)
{
    char list[LIST_BYTES] = "";
    char item[64];
    struct v4l2_frmivalenum interval = {.pixel_format = info->image.format,
                                        .width = info->image.width,
                                        .height = info->image.height};
    for (; camera_ioctl(camera, VIDIOC_ENUM_FRAMEINTERVALS, &interval) == 0; interval.index++) {
        if (interval.type == V4L2_FRMIVAL_TYPE_DISCRETE)
            snprintf(item, sizeof item, "%.5g", rate_of(interval.discrete));
        else
            snprintf(item, sizeof item, "%.5g to %.5g", rate_of(interval.stepwise.max),
                     rate_of(interval.stepwise.min));
        word_list_add(list, sizeof list, item);
    }
    return error_set(GFY_ERROR_UNSUPPORTED,
                     "%s has no such rate at %ux%u. The nearest is %.5g frames a second%s%s",
                     camera->path, interval.width, interval.height, info->frames_per_second,
                     *list ? ", and it offers: " : "", list);
}

static gfy_status agree_on_rate(const struct camera *camera, struct source_rate rate,
                                gfy_capture_info *info)
{
    struct v4l2_streamparm stream = {.type = camera->type};
    struct v4l2_captureparm *timing = &stream.parm.capture;
    if (camera_ioctl(camera, VIDIOC_G_PARM, &stream) == 0)
        info->frames_per_second = rate_of(timing->timeperframe);
    if (!rate.frames)
        return GFY_OK;
    if (timing->capability & V4L2_CAP_TIMEPERFRAME) {
        timing->timeperframe = (struct v4l2_fract){rate.seconds, rate.frames};
        TRY(camera_check(camera, camera_ioctl(camera, VIDIOC_S_PARM, &stream), "set the rate"));
        info->frames_per_second = rate_of(timing->timeperframe);
    }
    if (info->frames_per_second <= 0)
        return error_set(GFY_ERROR_UNSUPPORTED, "%s has no rate to set: leave out fps",
                         camera->path);
    double ratio = info->frames_per_second / source_rate_value(rate);
    return ratio > 1 - RATE_TOLERANCE && ratio < 1 + RATE_TOLERANCE ? GFY_OK
                                                                    : refuse_rate(camera, info);
}

static unsigned yuv_of(const struct camera *camera, const struct v4l2_format *format)
{
    const struct v4l2_pix_format *one = &format->fmt.pix;
    const struct v4l2_pix_format_mplane *many = &format->fmt.pix_mp;
    bool several = camera_is_multiplanar(camera);
    uint32_t space = several ? many->colorspace : one->colorspace;
    uint32_t encoding = several ? many->ycbcr_enc : one->ycbcr_enc;
    uint32_t range = several ? many->quantization : one->quantization;
    encoding = encoding ? encoding : V4L2_MAP_YCBCR_ENC_DEFAULT(space);
    range = range ? range : V4L2_MAP_QUANTIZATION_DEFAULT(false, space, encoding);
    unsigned yuv = range == V4L2_QUANTIZATION_FULL_RANGE ? YUV_FULL_RANGE : 0;
    if (encoding == V4L2_YCBCR_ENC_709 || encoding == V4L2_YCBCR_ENC_XV709)
        return yuv | YUV_BT709;
    return yuv | (encoding == V4L2_YCBCR_ENC_BT2020 ? YUV_BT2020 : YUV_BT601);
}

gfy_status camera_negotiate(struct camera *camera, const struct camera_settings *settings,
                            gfy_capture_info *info)
{
    struct v4l2_format format = {.type = camera->type};
    TRY(camera_check(camera, camera_ioctl(camera, VIDIOC_G_FMT, &format), "read the format"));
    if (settings->format || settings->width || settings->height)
        TRY(set_format(camera, settings, &format));
    TRY(find_parts(camera, &format));
    info->image = image_of(&format);
    camera->yuv = yuv_of(camera, &format);
    lay_out(camera, &info->image);
    return agree_on_rate(camera, settings->rate, info);
}

void camera_list(capture_visitor *visit, void *context)
{
    struct camera camera = {0};
    for (int node = 0; node < MAX_NODES; node++) {
        char source[32];
        char device[256];
        char formats[LIST_BYTES];
        char description[ERROR_MESSAGE_BYTES];
        snprintf(source, sizeof source, "v4l2:/dev/video%d", node);
        const char *path = strchr(source, '/');
        gfy_status status = camera_open(&camera, path, device, sizeof device);
        if (status == GFY_OK) {
            list_formats(&camera, 0, formats);
            snprintf(description, sizeof description, "%s: %s", device, formats);
            visit(context, source, description);
        } else if (status != GFY_ERROR_UNSUPPORTED && access(path, F_OK) == 0) {
            visit(context, source, gfy_last_error());
        }
        camera_close(&camera);
    }
}
