/* The frames that go the other way: into a feed, out to a card, or into a recording. */
#include "native.h"

#include "capture/format.h"
#include "capture/sources/source.h"

#include <string.h>

static PyObject *feed_borrows(PyObject *Py_UNUSED(module), PyObject *handle)
{
    struct resource *capture;
    if (!handle_convert(handle, &capture))
        return NULL;
    return PyBool_FromLong(feed_borrows_buffers(capture->pointer));
}

static PyObject *feed_take(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct resource *capture;
    int timeout_ms;
    if (!PyArg_ParseTuple(arguments, "O&i", handle_convert, &capture, &timeout_ms))
        return NULL;
    struct section section;
    void *buffer;
    section_enter_host(&section);
    if (!section_leave(&section, gfy_feed_take(capture->pointer, &buffer, NULL, timeout_ms)))
        return NULL;
    return PyLong_FromVoidPtr(buffer);
}

/* What the caller leaves out of the frame's geometry is the source's. */
static gfy_status commit_as(gfy_capture *capture, gfy_commit commit, gfy_image image,
                            const char *format, size_t pitch)
{
    const gfy_image *usual = &capture->info.image;
    if (!image.width && !image.height && !format && !pitch)
        return gfy_feed_commit(capture, &commit);
    image.width = image.width ? image.width : usual->width;
    image.height = image.height ? image.height : usual->height;
    image.format = usual->format;
    if (format)
        TRY(format_parse(format, &image.format));
    format_lay_out(&image, pitch);
    if (pitch && image.planes[0].pitch != pitch)
        return error_set(GFY_ERROR_ARGUMENT, "rows of %u pixels of %s cannot lie %zu bytes apart",
                         (unsigned)image.width, format_name(image.format).text, pitch);
    commit.image = &image;
    return gfy_feed_commit(capture, &commit);
}

static PyObject *feed_commit(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct resource *capture;
    gfy_commit commit = GFY_COMMIT_INIT;
    gfy_image image = {0};
    uint32_t *tags = commit.tags;
    const char *format;
    size_t pitch;
    if (!PyArg_ParseTuple(arguments, "O&O&nnKKii(IIII)IInz", handle_convert, &capture,
                          pointer_convert, &commit.buffer, &commit.offset, &commit.bytes,
                          &commit.sequence, &commit.timestamp_ns, &commit.clock, &commit.status,
                          &tags[0], &tags[1], &tags[2], &tags[3], &image.width, &image.height,
                          &pitch, &format))
        return NULL;
    struct section section;
    section_enter_host(&section);
    return section_finish(&section, commit_as(capture->pointer, commit, image, format, pitch));
}

static PyObject *feed_end(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct resource *capture;
    const char *failure;
    if (!PyArg_ParseTuple(arguments, "O&z", handle_convert, &capture, &failure))
        return NULL;
    struct section section;
    section_enter_host(&section);
    return section_finish(&section, gfy_feed_end(capture->pointer, failure));
}

static PyObject *feed_copy(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    void *dst;
    void *src;
    size_t bytes;
    if (!PyArg_ParseTuple(arguments, "O&O&n", pointer_convert, &dst, pointer_convert, &src, &bytes))
        return NULL;
    struct section section;
    section_enter_host(&section);
    if (bytes)
        memmove(dst, src, bytes);
    return section_finish(&section, GFY_OK);
}

static PyObject *send_frame(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct resource *capture;
    void *src;
    size_t bytes;
    PyObject *words;
    uint32_t tags[GFY_FRAME_TAGS];
    int timeout_ms;
    struct place place;
    if (!PyArg_ParseTuple(arguments, "O&O&nOiO&", handle_convert, &capture, pointer_convert, &src,
                          &bytes, &words, &timeout_ms, place_convert, &place) ||
        (words != Py_None &&
         !PyArg_ParseTuple(words, "IIII", &tags[0], &tags[1], &tags[2], &tags[3])))
        return NULL;
    struct section section;
    gfy_status status = capture_enter(&section, capture, place);
    if (status == GFY_OK)
        status = gfy_capture_send(capture->pointer, src, bytes, words == Py_None ? NULL : tags,
                                  timeout_ms, place.stream);
    return section_finish(&section, status);
}

static PyObject *flush_frames(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct resource *capture;
    int timeout_ms;
    if (!PyArg_ParseTuple(arguments, "O&i", handle_convert, &capture, &timeout_ms))
        return NULL;
    struct section section;
    section_enter_host(&section);
    return section_finish(&section, gfy_capture_flush(capture->pointer, timeout_ms));
}

/* Python cancels a capture before it closes, after which the close would not flush. */
static PyObject *finish_sending(PyObject *Py_UNUSED(module), PyObject *handle)
{
    struct resource *held;
    if (!handle_convert(handle, &held))
        return NULL;
    gfy_capture *capture = held->pointer;
    struct section section;
    section_enter_host(&section);
    bool sends = capture_check(capture) == GFY_OK && capture->max_sent_bytes;
    gfy_status status = sends ? capture->kind->finish(capture) : GFY_OK;
    section_leave(&section, GFY_OK);
    return PyBool_FromLong(status == GFY_OK);
}

static gfy_status close_recorder(const struct section *Py_UNUSED(section),
                                 const struct resource *recorder)
{
    return gfy_recorder_close(recorder->pointer);
}

static PyObject *recorder_open(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *handle;
    struct resource *capture;
    const char *name;
    int overwrite;
    if (!PyArg_ParseTuple(arguments, "Oyp", &handle, &name, &overwrite) ||
        !handle_convert(handle, &capture))
        return NULL;
    struct section section;
    gfy_recorder *recorder;
    section_enter_host(&section);
    unsigned flags = overwrite ? GFY_RECORD_OVERWRITE : 0;
    if (!section_leave(&section, gfy_recorder_open(capture->pointer, name, flags, &recorder)))
        return NULL;
    return handle_create(
        (struct resource){.pointer = recorder, .release = close_recorder, .on_host = true}, handle);
}

static PyObject *recorder_write(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct resource *recorder;
    struct resource *frame;
    if (!PyArg_ParseTuple(arguments, "O&O&", handle_convert, &recorder, handle_convert, &frame))
        return NULL;
    struct section section;
    gfy_status status = capture_enter(&section, frame, frame->place);
    if (status == GFY_OK)
        status = gfy_record(recorder->pointer, frame->pointer, frame->place.stream);
    return section_finish(&section, status);
}

int feed_add(PyObject *module)
{
    static PyMethodDef functions[] = {{"borrows_buffers", feed_borrows, METH_O, NULL},
                                      {"take_buffer", feed_take, METH_VARARGS, NULL},
                                      {"commit_buffer", feed_commit, METH_VARARGS, NULL},
                                      {"end_feed", feed_end, METH_VARARGS, NULL},
                                      {"copy_on_host", feed_copy, METH_VARARGS, NULL},
                                      {"send_frame", send_frame, METH_VARARGS, NULL},
                                      {"flush_frames", flush_frames, METH_VARARGS, NULL},
                                      {"finish_sending", finish_sending, METH_O, NULL},
                                      {"open_recorder", recorder_open, METH_VARARGS, NULL},
                                      {"record_frame", recorder_write, METH_VARARGS, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions);
}
