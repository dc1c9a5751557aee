/* A capture's features and port, starting and stopping, and the list of cameras. */
#include "native.h"

#include "capture/capture.h"

#include <stdio.h>
#include <string.h>

#define LIST_BYTES ((size_t)1 << 20)

static PyObject *decode(const char *text)
{
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

static PyObject *describe_feature(const gfy_feature *feature)
{
    return Py_BuildValue("NiNNdddNNN", decode(feature->name), (int)feature->type,
                         feature->readable ? decode(feature->value) : Py_NewRef(Py_None),
                         PyBool_FromLong(feature->writable), feature->minimum, feature->maximum,
                         feature->step, decode(feature->unit), decode(feature->choices),
                         decode(feature->description));
}

static PyObject *feature_get(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct resource *capture;
    const char *name;
    size_t index;
    if (!PyArg_ParseTuple(arguments, "O&zn", handle_convert, &capture, &name, &index))
        return NULL;
    struct section section;
    gfy_feature feature = GFY_FEATURE_INIT;
    section_enter_host(&section);
    gfy_status status = name ? gfy_feature_get(capture->pointer, name, &feature)
                             : gfy_feature_at(capture->pointer, index, &feature);
    if (!section_leave(&section, status == GFY_END ? GFY_OK : status))
        return NULL;
    return status == GFY_END ? Py_NewRef(Py_None) : describe_feature(&feature);
}

/* A value that the camera refuses is a ValueError. */
static PyObject *feature_set(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct resource *capture;
    const char *name;
    const char *value;
    if (!PyArg_ParseTuple(arguments, "O&sz", handle_convert, &capture, &name, &value))
        return NULL;
    struct section section;
    section_enter_host(&section);
    gfy_status status = gfy_feature_set(capture->pointer, name, value);
    return section_finish(&section, status == GFY_ERROR_UNSUPPORTED ? GFY_ERROR_ARGUMENT : status);
}

static PyObject *port_transfer(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct resource *capture;
    uint64_t address;
    Py_buffer data;
    int writing;
    if (!PyArg_ParseTuple(arguments, "O&Kpw*", handle_convert, &capture, &address, &writing, &data))
        return NULL;
    struct section section;
    section_enter_host(&section);
    gfy_status status = writing
                            ? gfy_port_write(capture->pointer, address, data.buf, (size_t)data.len)
                            : gfy_port_read(capture->pointer, address, data.buf, (size_t)data.len);
    PyObject *result = section_finish(&section, status);
    PyBuffer_Release(&data);
    return result;
}

static PyObject *set_running(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *handles;
    int running;
    gfy_capture *captures[GFY_MOST_CAMERAS];
    if (!PyArg_ParseTuple(arguments, "O!p", &PyTuple_Type, &handles, &running))
        return NULL;
    size_t count = (size_t)PyTuple_Size(handles);
    for (size_t i = 0; i < count && i < GFY_MOST_CAMERAS; i++) {
        struct resource *capture;
        if (!handle_convert(PyTuple_GetItem(handles, (Py_ssize_t)i), &capture))
            return NULL;
        captures[i] = capture->pointer;
    }
    struct section section;
    section_enter_host(&section);
    return section_finish(&section,
                          (running ? gfy_capture_start : gfy_capture_stop)(captures, count));
}

struct camera_list {
    size_t bytes;
    char text[LIST_BYTES];
};

static void note_camera(void *context, const char *source, const char *description)
{
    struct camera_list *list = context;
    source = source ? source : "";
    if (list->bytes + strlen(source) + strlen(description) + 2 < LIST_BYTES)
        list->bytes += (size_t)snprintf(list->text + list->bytes, LIST_BYTES - list->bytes,
                                        "%s%c%s%c", source, 0, description, 0);
}

static PyObject *list_cameras(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *source;
    if (!PyArg_ParseTuple(arguments, "z", &source))
        return NULL;
    struct camera_list *list = calloc(1, sizeof *list);
    if (!list)
        return PyErr_NoMemory();
    struct section section;
    section_enter_host(&section);
    PyObject *text = section_leave(&section, capture_list(source, note_camera, list))
                         ? PyUnicode_DecodeUTF8(list->text, (Py_ssize_t)list->bytes, "replace")
                         : NULL;
    free(list);
    return text;
}

int control_add(PyObject *module)
{
    static PyMethodDef functions[] = {{"get_feature", feature_get, METH_VARARGS, NULL},
                                      {"set_feature", feature_set, METH_VARARGS, NULL},
                                      {"transfer_port", port_transfer, METH_VARARGS, NULL},
                                      {"set_running", set_running, METH_VARARGS, NULL},
                                      {"list_cameras", list_cameras, METH_VARARGS, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions);
}
