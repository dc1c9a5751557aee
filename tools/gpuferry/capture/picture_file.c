/* Writes a picture with libpng, which is loaded only when a picture is asked for. */
#include "capture/picture.h"

#include "capture/output.h"
#include "os/file.h"
#include "os/process.h"

#include <stdlib.h>

#ifdef HAVE_LIBPNG
#include <png.h>

/* The type of png_image_write_to_memory. */
typedef int png_writer(png_imagep, void *, png_alloc_size_t *, int, const void *, png_int_32,
                       const void *);

static png_writer *write_png;

static gfy_status load_encoder(void)
{
    char problem[512] = "the installed one is older than 1.6.22";
    void *library = os_library_open_own(os_png_library, problem, sizeof problem);
    write_png =
        library ? (png_writer *)os_library_find(library, "png_image_write_to_memory") : NULL;
    if (write_png)
        return GFY_OK;
    return error_set(GFY_ERROR_UNSUPPORTED, "--png needs libpng (%s). %s", problem, os_png_remedy);
}

/* The caller frees `file`, whatever the result. */
static gfy_status encode(const gfy_image *image, const struct picture *picture, void **file,
                         size_t *file_bytes)
{
    static const png_uint_32 formats[] = {[PICTURE_GREY] = PNG_FORMAT_GRAY,
                                          [PICTURE_DEEP_GREY] = PNG_FORMAT_LINEAR_Y,
                                          [PICTURE_RGB] = PNG_FORMAT_RGB};
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = image->width,
                     .height = image->height,
                     .format = formats[picture->kind]};
    png_alloc_size_t bytes = PNG_IMAGE_PNG_SIZE_MAX(png);
    *file = malloc(bytes);
    if (!*file)
        return error_no_memory("a picture");
    if (!write_png(&png, *file, &bytes, 0, picture->pixels, 0, NULL))
        return error_set(GFY_ERROR_IO, "libpng refuses the picture: %s", png.message);
    *file_bytes = bytes;
    return GFY_OK;
}
#else
static gfy_status load_encoder(void)
{
    return error_set(GFY_ERROR_UNSUPPORTED,
                     "--png needs libpng. Install it (on Debian, libpng-dev) "
                     "and build gpuferry again");
}

static gfy_status encode(const gfy_image *image, const struct picture *picture, void **file,
                         size_t *file_bytes)
{
    (void)image, (void)picture;
    *file = NULL;
    *file_bytes = 0;
    return load_encoder();
}
#endif

static gfy_status check(const char *path, os_error error)
{
    if (!error)
        return GFY_OK;
    return error_set(GFY_ERROR_IO, "cannot write %s: %s", path, os_error_describe(error).text);
}

/* An empty file, as mktemp makes, has nothing to lose. Close `file` whatever the result. */
static gfy_status open_file(const char *path, bool overwrite, os_file **file, bool *created)
{
    unsigned flags = OS_FILE_WRITE | OS_FILE_CREATE | OS_FILE_CACHED;
    os_error error = os_file_open(path, flags | OS_FILE_EXCLUSIVE, file);
    *created = !error;
    if (!os_error_is_existing(error))
        return check(path, error);
    uint64_t bytes;
    TRY(check(path, os_file_open(path, flags, file)));
    TRY(check(path, os_file_size(*file, &bytes)));
    if (bytes && !overwrite)
        return error_set(GFY_ERROR_IO, "%s exists already. Choose another name, or add --force",
                         path);
    return GFY_OK;
}

gfy_status picture_check_path(const char *path, bool overwrite, const char *const *others)
{
    os_file *file = NULL;
    bool created;
    TRY(load_encoder());
    gfy_status status = open_file(path, overwrite, &file, &created);
    os_file_close(file);
    if (status == GFY_OK)
        status = output_check_own("--png", path, others);
    if (created)
        os_file_remove(path);
    return status;
}

static gfy_status write_file(const char *path, bool overwrite, const void *contents, size_t bytes)
{
    os_file *file = NULL;
    bool created;
    size_t done;
    gfy_status status = open_file(path, overwrite, &file, &created);
    if (status == GFY_OK)
        status = check(path, os_file_write(file, contents, bytes, 0, false, &done));
    if (status == GFY_OK)
        status = check(path, os_file_cut(file, bytes));
    os_error closed = os_file_close(file);
    if (status == GFY_OK)
        status = check(path, closed);
    if (status != GFY_OK && created)
        os_file_remove(path);
    return status;
}

gfy_status picture_save(const char *path, bool overwrite, const struct picture_source *source)
{
    struct picture picture;
    void *file;
    size_t file_bytes;
    TRY(load_encoder());
    TRY(picture_convert(source, &picture));
    gfy_status status = encode(&source->frame->image, &picture, &file, &file_bytes);
    if (status == GFY_OK)
        status = write_file(path, overwrite, file, file_bytes);
    free(file);
    free(picture.pixels);
    return status;
}
