/* Opens captures and takes their frames. A frame's handle keeps its capture open. */
#include "native.h"

#include "capture/sources/source.h"
#include "cuda/green.h"
#include "staging/submission.h"

gfy_status capture_enter(struct section *section, const struct resource *held, struct place place)
{
    if (!held->on_host)
        return section_enter(section, place);
    section_enter_host(section);
    return GFY_OK;
}

static gfy_status close_capture(const struct section *Py_UNUSED(section),
                                const struct resource *capture)
{
    return gfy_capture_close(capture->pointer);
}

static PyObject *capture_create(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *source;
    struct resource resource = {.release = close_capture};
    gfy_capture_options options = GFY_CAPTURE_OPTIONS_INIT;
    int newest;
    PyObject *kept;
    if (!PyArg_ParseTuple(arguments, "sO&nppppO(zz(fff)(fff))", &source, place_convert,
                          &resource.place, &options.slots, &newest, &options.require_direct,
                          &options.stopped, &options.reopen, &kept, &options.convert, &options.yuv,
                          &options.mean[0], &options.mean[1], &options.mean[2], &options.scale[0],
                          &options.scale[1], &options.scale[2]))
        return NULL;
    options.policy = newest ? GFY_CAPTURE_NEWEST : GFY_CAPTURE_EVERY;
    resource.on_host = resource.place.gpu == NO_GPU;
    struct section section;
    gfy_capture *capture = NULL;
    gfy_status status = capture_enter(&section, &resource, resource.place);
    if (status == GFY_OK)
        status = resource.on_host ? gfy_capture_open_host(source, &options, &capture)
                                  : gfy_capture_open(section.engine, source, &options, &capture);
    resource.pointer = capture;
    resource.place.stream = NULL;
    return section_leave(&section, status) ? handle_create(resource, kept) : NULL;
}

static PyObject *capture_describe(PyObject *Py_UNUSED(module), PyObject *handle)
{
    struct resource *capture;
    if (!handle_convert(handle, &capture))
        return NULL;
    struct section section;
    const gfy_capture_info *info = NULL;
    section_enter_host(&section);
    if (!section_leave(&section, gfy_capture_describe(capture->pointer, &info)))
        return NULL;
    return Py_BuildValue(
        "NNsnndN", PyUnicode_DecodeFSDefault(info->device), PyUnicode_DecodeFSDefault(info->reason),
        info->route_name, (Py_ssize_t)info->slots, (Py_ssize_t)info->slot_bytes,
        info->frames_per_second,
        info->port_url ? PyUnicode_DecodeFSDefault(info->port_url) : Py_NewRef(Py_None));
}

static PyObject *capture_count(PyObject *Py_UNUSED(module), PyObject *handle)
{
    struct resource *capture;
    if (!handle_convert(handle, &capture))
        return NULL;
    struct section section;
    gfy_capture_counts counts = GFY_CAPTURE_COUNTS_INIT;
    section_enter_host(&section);
    if (!section_leave(&section, gfy_capture_count(capture->pointer, &counts)))
        return NULL;
    PyObject *missed = counts.missed == GFY_COUNT_UNKNOWN
                           ? Py_NewRef(Py_None)
                           : PyLong_FromUnsignedLongLong(counts.missed);
    return Py_BuildValue("KKKKKNKKKK", counts.produced, counts.delivered, counts.lost,
                         counts.overrun, counts.superseded, missed, counts.damaged, counts.waiting,
                         counts.unmatched, counts.reopened);
}

/* An array that shares a frame keeps the capture open. A GenICam camera need not wait for that,
 * since the slots are ours. */
static PyObject *capture_cancel(PyObject *Py_UNUSED(module), PyObject *handle)
{
    struct resource *held;
    if (!handle_convert(handle, &held))
        return NULL;
    gfy_capture *capture = held->pointer;
    struct section section;
    section_enter_host(&section);
    gfy_status status = gfy_capture_cancel(capture);
    if (status == GFY_OK && (capture->kind == &gentl_source || capture->kind == &aravis_source))
        capture_halt(capture);
    return section_finish(&section, status);
}

static gfy_status release_frame(const struct section *Py_UNUSED(section),
                                const struct resource *frame)
{
    return gfy_capture_release(frame->container, frame->pointer, frame->place.stream);
}

static gfy_status release_frame_when_idle(const struct section *section,
                                          const struct resource *frame)
{
    /* The wait would spoil the graph of a stream that refuses the release anyway. */
    bool capturing;
    if (stream_is_capturing(section->cuda, frame->place.stream, &capturing) == GFY_OK &&
        !capturing && green_synchronize(section->cuda) == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
        return error_set(GFY_ERROR_UNSUPPORTED, "another stream is capturing a graph");
    return release_frame(section, frame);
}

static PyObject *capture_widen_release(PyObject *Py_UNUSED(module), PyObject *handle)
{
    struct resource *frame;
    if (!handle_convert(handle, &frame))
        return NULL;
    if (!frame->on_host)
        frame->release = release_frame_when_idle;
    return Py_NewRef(Py_None);
}

/* Any other failure comes with the context's, which every other call reports. */
static PyObject *capture_try_release(PyObject *Py_UNUSED(module), PyObject *handle)
{
    struct resource *frame;
    if (!handle_convert(handle, &frame))
        return NULL;
    struct section section;
    gfy_status status = capture_enter(&section, frame, frame->place);
    if (status == GFY_OK)
        status = frame->release(&section, frame);
    section_leave(&section, GFY_OK);
    if (status == GFY_ERROR_UNSUPPORTED)
        return Py_NewRef(Py_False);
    frame->release = NULL;
    return Py_NewRef(Py_True);
}

static PyObject *describe_planes(const gfy_image *image)
{
    PyObject *planes = PyTuple_New(image->plane_count);
    for (uint32_t i = 0; planes && i < image->plane_count; i++) {
        const gfy_plane *plane = &image->planes[i];
        PyObject *fields = Py_BuildValue("nnn", plane->offset, plane->pitch, plane->bytes);
        if (!fields || PyTuple_SetItem(planes, i, fields) < 0)
            Py_CLEAR(planes);
    }
    return planes;
}

/* Takes over the reference to `handle`. */
static PyObject *describe_frame(PyObject *handle, const gfy_frame *frame)
{
    const gfy_image *image = &frame->image;
    const uint32_t *tags = frame->tags;
    return Py_BuildValue("NKn(KKiiKIIIN(IIII))", handle, cuda_address(frame->address), frame->bytes,
                         frame->sequence, frame->timestamp_ns, (int)frame->clock,
                         (int)frame->status, frame->arrival_ns, image->format, image->width,
                         image->height, describe_planes(image), tags[0], tags[1], tags[2], tags[3]);
}

/* What a frame is taken for. It borrows its references. */
struct request {
    PyObject *handle, *kept;
    struct resource *capture;
    struct place ready_on, release_on;
};

/* A converter for "O&", from a tuple of the capture, the two places and what to keep. */
static int request_convert(PyObject *tuple, void *result)
{
    struct request *request = result;
    return PyArg_ParseTuple(tuple, "OO&O&O", &request->handle, place_convert, &request->ready_on,
                            place_convert, &request->release_on, &request->kept) &&
           handle_convert(request->handle, &request->capture);
}

/* On failure the frame is released. */
static PyObject *lease_frame(const struct request *request, const gfy_frame *frame)
{
    struct resource lease = {.pointer = (void *)frame,
                             .release = release_frame,
                             .place = request->release_on,
                             .on_host = request->capture->on_host,
                             .container = request->capture->pointer};
    PyObject *parents = PyTuple_Pack(2, request->handle, request->kept);
    PyObject *owner = handle_create(lease, parents);
    if (!parents)
        Py_CLEAR(owner);
    Py_XDECREF(parents);
    return owner ? describe_frame(owner, frame) : NULL;
}

static bool has_ended(gfy_status status)
{
    return status == GFY_END || status == GFY_ERROR_CANCELLED;
}

static PyObject *capture_next(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct request request;
    int timeout_ms;
    if (!PyArg_ParseTuple(arguments, "O&i", request_convert, &request, &timeout_ms))
        return NULL;
    struct section section;
    const gfy_frame *frame = NULL;
    gfy_status status = capture_enter(&section, request.capture, request.ready_on);
    if (status == GFY_OK)
        status =
            gfy_capture_next(request.capture->pointer, &frame, timeout_ms, request.ready_on.stream);
    if (!section_leave(&section, has_ended(status) ? GFY_OK : status))
        return NULL;
    return has_ended(status) ? Py_NewRef(Py_None) : lease_frame(&request, frame);
}

/* Leases every frame even after a failure, so that each is released. */
static PyObject *lease_set(const struct request *requests, const gfy_frame **frames, size_t count)
{
    PyObject *set = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; i < count; i++) {
        PyObject *taken = lease_frame(&requests[i], frames[i]);
        if (!set)
            Py_XDECREF(taken);
        else if (!taken || PyTuple_SetItem(set, (Py_ssize_t)i, taken) < 0)
            Py_CLEAR(set);
    }
    return set;
}

static PyObject *capture_next_set(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *tuples;
    gfy_match match;
    uint64_t tolerance;
    int timeout_ms;
    if (!PyArg_ParseTuple(arguments, "O!iKi", &PyTuple_Type, &tuples, &match, &tolerance,
                          &timeout_ms))
        return NULL;
    size_t count = (size_t)PyTuple_Size(tuples);
    if (!count || count > GFY_MOST_CAMERAS)
        return PyErr_Format(PyExc_ValueError, "a group has 1 to %d captures", GFY_MOST_CAMERAS);
    struct request requests[GFY_MOST_CAMERAS];
    gfy_capture *captures[GFY_MOST_CAMERAS];
    gfy_stream streams[GFY_MOST_CAMERAS];
    const gfy_frame *frames[GFY_MOST_CAMERAS] = {0};
    const struct request *first_on_gpu = requests;
    for (size_t i = 0; i < count; i++) {
        if (!request_convert(PyTuple_GetItem(tuples, (Py_ssize_t)i), &requests[i]))
            return NULL;
        captures[i] = requests[i].capture->pointer;
        streams[i] = requests[i].ready_on.stream;
        if (first_on_gpu->capture->on_host)
            first_on_gpu = &requests[i];
    }
    struct section section;
    gfy_status status = capture_enter(&section, first_on_gpu->capture, first_on_gpu->ready_on);
    if (status == GFY_OK)
        status =
            gfy_capture_next_set(captures, count, frames, match, tolerance, timeout_ms, streams);
    if (!section_leave(&section, has_ended(status) ? GFY_OK : status))
        return NULL;
    return has_ended(status) ? Py_NewRef(Py_None) : lease_set(requests, frames, count);
}

int capture_add(PyObject *module)
{
    static PyMethodDef functions[] = {{"open_capture", capture_create, METH_VARARGS, NULL},
                                      {"describe_capture", capture_describe, METH_O, NULL},
                                      {"count_frames", capture_count, METH_O, NULL},
                                      {"cancel_capture", capture_cancel, METH_O, NULL},
                                      {"next_frame", capture_next, METH_VARARGS, NULL},
                                      {"next_set", capture_next_set, METH_VARARGS, NULL},
                                      {"widen_release", capture_widen_release, METH_O, NULL},
                                      {"try_release", capture_try_release, METH_O, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions);
}
