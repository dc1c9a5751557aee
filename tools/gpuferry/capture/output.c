/* Writes frames' pixels back to back. */
#include "capture/output.h"

#include "base/number.h"
#include "capture/format.h"
#include "capture/sources/source.h"
#include "os/terminal.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

static gfy_status cannot_write(const struct output *output)
{
    return error_set(GFY_ERROR_IO, "cannot write %s: %s", output->path, strerror(errno));
}

static gfy_status take_standard_output(struct output *output)
{
    output->path = "standard output";
    if (os_terminal_columns(stdout))
        return error_set(GFY_ERROR_ARGUMENT,
                         "--output - would write pixels to the terminal. Pipe them to a program");
    output->stream = os_stream_take_output();
    return output->stream ? GFY_OK : cannot_write(output);
}

static bool is_standard_output(const char *path)
{
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0 ||
           strcmp(path, "/dev/fd/1") == 0 || strcmp(path, "/proc/self/fd/1") == 0;
}

gfy_status output_open(struct output *output, const char *path, bool overwrite)
{
    os_stream_outlive_readers();
    if (is_standard_output(path))
        return take_standard_output(output);
    output->path = path;
    output->stream = os_stream_open(path, "wbx");
    output->created = output->stream != NULL;
    if (!output->stream && errno == EEXIST)
        output->stream = os_stream_open(path, "ab");
    if (!output->stream)
        return cannot_write(output);
    /* A pipe has no end to seek, and an empty file nothing to lose. */
    output->has_old_contents =
        fseek(output->stream, 0, SEEK_END) == 0 && ftell(output->stream) != 0;
    if (output->has_old_contents && !overwrite)
        return error_set(GFY_ERROR_IO, "%s exists already. Choose another name, or add --force",
                         path);
    return GFY_OK;
}

gfy_status output_check_source(const char *path, gfy_capture *capture)
{
    os_file *file;
    if (!capture->kind->reads || os_file_open(path, OS_FILE_READ | OS_FILE_CACHED, &file) != 0)
        return GFY_OK;
    bool is_source = capture->kind->reads(capture, file);
    os_file_close(file);
    if (is_source)
        return error_set(GFY_ERROR_IO, "cannot write over %s, which the frames come from", path);
    return GFY_OK;
}

static bool is_same_file(const char *path, const char *other_path)
{
    os_file *file = NULL, *other = NULL;
    bool is_same = strcmp(path, other_path) == 0 ||
                   (os_file_open(other_path, OS_FILE_READ | OS_FILE_CACHED, &other) == 0 &&
                    os_file_open(path, OS_FILE_READ | OS_FILE_CACHED, &file) == 0 &&
                    os_file_is_same(file, other));
    os_file_close(file);
    os_file_close(other);
    return is_same;
}

gfy_status output_check_own(const char *option, const char *path, const char *const *others)
{
    for (; *others; others++)
        if (is_same_file(path, *others))
            return error_set(GFY_ERROR_ARGUMENT,
                             "%s needs a file of its own, but another option writes %s", option,
                             *others);
    return GFY_OK;
}

gfy_status output_begin(struct output *output)
{
    output->begun = true;
    if (!output->has_old_contents)
        return GFY_OK;
    fclose(output->stream);
    output->stream = os_stream_open(output->path, "wb");
    return output->stream ? GFY_OK : cannot_write(output);
}

static gfy_status put(struct output *output, const uint8_t *bytes, size_t count)
{
    return fwrite(bytes, 1, count, output->stream) == count ? GFY_OK : cannot_write(output);
}

static gfy_status put_plane(struct output *output, const uint8_t *bytes, const gfy_plane *plane,
                            const gfy_plane *tight)
{
    if (plane->pitch == tight->pitch)
        return put(output, bytes + plane->offset, tight->bytes);
    for (size_t row = 0; row < tight->bytes / tight->pitch; row++)
        TRY(put(output, bytes + plane->offset + row * plane->pitch, tight->pitch));
    return GFY_OK;
}

static gfy_status put_frame(struct output *output, const gfy_frame *frame, const uint8_t *bytes)
{
    const gfy_image *image = &frame->image;
    gfy_image tight = *image;
    /* Packed rows that each begin a byte stay so: the shortest pitch is asked for. */
    bool is_known = format_lay_out(&tight, image->planes[0].pitch != 0);
    if (is_known && !format_planes_hold(image, frame->bytes))
        return error_set(GFY_ERROR_IO,
                         "the planes of frame %" PRIu64 " do not hold an image of its size",
                         frame->sequence);
    if (!tight.plane_count)
        return put(output, bytes, frame->bytes);
    for (size_t i = 0; i < tight.plane_count; i++)
        TRY(put_plane(output, bytes, &image->planes[i], &tight.planes[i]));
    return GFY_OK;
}

gfy_status output_write(struct output *output, const gfy_frame *frame, const uint8_t *bytes)
{
    TRY(put_frame(output, frame, bytes));
    if (fflush(output->stream) != 0)
        return cannot_write(output);
    output->frames++;
    return GFY_OK;
}

gfy_status output_close(struct output *output)
{
    bool failed = output->stream && fclose(output->stream) != 0;
    gfy_status status = failed ? cannot_write(output) : GFY_OK;
    if (output->created && !output->begun)
        os_file_remove(output->path);
    output->stream = NULL;
    output->created = false;
    return status;
}
