/* Streams and events: making them, ordering one after another, and waiting. */
#include "native.h"

#include "cuda/green.h"

gfy_status stream_refuse_capture(const struct section *section, CUstream stream)
{
    CUstreamCaptureStatus capture;
    TRY(CUDA_CALL(section->cuda, cuStreamIsCapturing, stream, &capture));
    if (capture == CU_STREAM_CAPTURE_STATUS_NONE)
        return GFY_OK;
    return error_set(GFY_ERROR_UNSUPPORTED,
                     "the stream is capturing a graph, whose replays could outlive the arrays. "
                     "Transfer outside the capture");
}

static gfy_status identify(const struct section *section, CUstream stream, unsigned long long *id,
                           CUdevice *gpu)
{
    TRY(stream_refuse_capture(section, stream));
    TRY(CUDA_CALL(section->cuda, cuStreamGetId, stream, id));
    return CUDA_CALL(section->cuda, cuCtxGetDevice, gpu);
}

static PyObject *stream_identify(PyObject *Py_UNUSED(module), PyObject *argument)
{
    struct place place;
    if (!place_convert(argument, &place))
        return NULL;
    struct section section;
    unsigned long long id = 0;
    CUdevice gpu = NO_GPU;
    gfy_status status = section_enter(&section, place);
    if (status == GFY_OK)
        status = identify(&section, place.stream, &id, &gpu);
    return section_leave(&section, status) ? Py_BuildValue("Ki", id, gpu) : NULL;
}

static PyObject *stream_current_gpu(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    struct section section;
    CUdevice gpu = NO_GPU;
    gfy_status status = section_enter(&section, (struct place){.gpu = NO_GPU});
    if (status == GFY_OK)
        status = CUDA_CALL(section.cuda, cuCtxGetDevice, &gpu);
    return section_leave(&section, status) ? PyLong_FromLong(gpu) : NULL;
}

static PyObject *stream_create(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct place place = {0};
    if (!PyArg_ParseTuple(arguments, "i", &place.gpu))
        return NULL;
    struct section section;
    gfy_status status = section_enter(&section, place);
    if (status == GFY_OK)
        status = green_create_lasting_stream(section.cuda, &place.stream);
    return section_leave(&section, status) ? PyLong_FromVoidPtr(place.stream) : NULL;
}

static gfy_status destroy_stream(const struct section *section, const struct resource *stream)
{
    return CUDA_CALL(section->cuda, cuStreamDestroy, stream->pointer);
}

static PyObject *stream_own(PyObject *Py_UNUSED(module), PyObject *argument)
{
    struct place place;
    if (!place_convert(argument, &place))
        return NULL;
    return handle_create(
        (struct resource){.pointer = place.stream, .release = destroy_stream, .place = place},
        NULL);
}

void stream_finish_after(gfy_status failure, struct place place)
{
    if (failure != GFY_ERROR_NO_MEMORY && failure != GFY_ERROR_DRIVER)
        return;
    PyObject *raised[3];
    PyErr_Fetch(&raised[0], &raised[1], &raised[2]);
    struct section section;
    if (section_enter(&section, place) == GFY_OK &&
        stream_refuse_capture(&section, place.stream) == GFY_OK &&
        cuda_is_fault(section.cuda->cuStreamSynchronize(place.stream)))
        gfy_wait(section.engine, place.stream);
    section_leave(&section, GFY_OK);
    PyErr_Restore(raised[0], raised[1], raised[2]);
}

static PyObject *stream_wait(PyObject *Py_UNUSED(module), PyObject *argument)
{
    struct place place;
    if (!place_convert(argument, &place))
        return NULL;
    struct section section;
    gfy_status status = section_enter(&section, place);
    if (status == GFY_OK)
        status = gfy_wait(section.engine, place.stream);
    PyObject *result = section_finish(&section, status);
    stream_finish_after(status, place);
    return result;
}

static PyObject *stream_check(PyObject *Py_UNUSED(module), PyObject *argument)
{
    struct place place;
    if (!place_convert(argument, &place))
        return NULL;
    struct section section;
    gfy_status status = section_enter(&section, place);
    if (status == GFY_OK)
        status = gfy_query(section.engine, place.stream);
    return section_finish(&section, status == GFY_PENDING ? GFY_OK : status);
}

static gfy_status destroy_event(const struct section *section, const struct resource *event)
{
    return CUDA_CALL(section->cuda, cuEventDestroy, event->pointer);
}

static gfy_status record(const struct section *section, CUstream stream, unsigned flags,
                         CUevent *event)
{
    TRY(stream_refuse_capture(section, stream));
    TRY(CUDA_CALL(section->cuda, cuEventCreate, event, CU_EVENT_DISABLE_TIMING | flags));
    gfy_status status = CUDA_CALL(section->cuda, cuEventRecord, *event, stream);
    if (status != GFY_OK)
        section->cuda->cuEventDestroy(*event);
    return status;
}

static PyObject *record_at(PyObject *argument, unsigned flags)
{
    struct place place;
    if (!place_convert(argument, &place))
        return NULL;
    struct section section;
    CUevent event = NULL;
    gfy_status status = section_enter(&section, place);
    if (status == GFY_OK)
        status = record(&section, place.stream, flags, &event);
    if (!section_leave(&section, status))
        return NULL;
    /* The stream may be destroyed before the event is. */
    return handle_create(
        (struct resource){.pointer = event, .release = destroy_event, .place.gpu = place.gpu},
        NULL);
}

static PyObject *event_record(PyObject *Py_UNUSED(module), PyObject *place)
{
    return record_at(place, 0);
}

static PyObject *event_record_blocking(PyObject *Py_UNUSED(module), PyObject *place)
{
    return record_at(place, CU_EVENT_BLOCKING_SYNC);
}

/* One call does it all, so that Ctrl-C cannot leave a queued transfer without its event. */
static PyObject *event_seal(PyObject *module, PyObject *arguments)
{
    PyObject *entry;
    PyObject *place;
    if (!PyArg_ParseTuple(arguments, "OO", &entry, &place))
        return NULL;
    PyObject *raised[3];
    PyObject *event = event_record(module, place);
    PyErr_Fetch(&raised[0], &raised[1], &raised[2]);
    if (!event) {
        Py_XDECREF(stream_wait(module, place));
        PyErr_Clear();
    }
    int failed =
        PyObject_SetAttrString(entry, event ? "event" : "finished", event ? event : Py_True);
    Py_XDECREF(event);
    if (raised[0])
        PyErr_Restore(raised[0], raised[1], raised[2]);
    return failed || raised[0] ? NULL : Py_NewRef(Py_None);
}

/* To wait for an event from outside its graph would invalidate a capture. A consumer that shares an
 * array in the middle of one is handed finished data instead. */
static gfy_status precede(const struct section *section, CUevent event, CUstream stream)
{
    CUstreamCaptureStatus capture;
    TRY(CUDA_CALL(section->cuda, cuStreamIsCapturing, stream, &capture));
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return CUDA_CALL(section->cuda, cuEventSynchronize, event);
    return CUDA_CALL(section->cuda, cuStreamWaitEvent, stream, event, 0);
}

static PyObject *event_precede(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct resource *event;
    struct place place;
    if (!PyArg_ParseTuple(arguments, "O&O&", handle_convert, &event, place_convert, &place))
        return NULL;
    struct section section;
    gfy_status status = section_enter(&section, place);
    if (status == GFY_OK)
        status = precede(&section, event->pointer, place.stream);
    return section_finish(&section, status);
}

static PyObject *event_is_done(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct resource *event;
    int wait;
    if (!PyArg_ParseTuple(arguments, "O&p", handle_convert, &event, &wait))
        return NULL;
    struct section section;
    CUresult result = CUDA_ERROR_NOT_READY;
    gfy_status status = section_enter(&section, event->place);
    if (status == GFY_OK)
        result =
            (wait ? section.cuda->cuEventSynchronize : section.cuda->cuEventQuery)(event->pointer);
    /* After a fault the workers keep the buffers until a wait has returned. */
    if (cuda_is_fault(result))
        gfy_wait(section.engine, NULL);
    if (result != CUDA_ERROR_NOT_READY)
        status = cuda_check(section.cuda, result, "a transfer");
    return section_leave(&section, status) ? PyBool_FromLong(result == CUDA_SUCCESS) : NULL;
}

int stream_add(PyObject *module)
{
    static PyMethodDef functions[] = {{"identify", stream_identify, METH_O, NULL},
                                      {"current_gpu", stream_current_gpu, METH_NOARGS, NULL},
                                      {"create_stream", stream_create, METH_VARARGS, NULL},
                                      {"own_stream", stream_own, METH_O, NULL},
                                      {"seal", event_seal, METH_VARARGS, NULL},
                                      {"wait", stream_wait, METH_O, NULL},
                                      {"check", stream_check, METH_O, NULL},
                                      {"record", event_record, METH_O, NULL},
                                      {"record_blocking", event_record_blocking, METH_O, NULL},
                                      {"precede", event_precede, METH_VARARGS, NULL},
                                      {"is_done", event_is_done, METH_VARARGS, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions);
}
