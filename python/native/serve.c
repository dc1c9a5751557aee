/* A capture's server. */
#include "native.h"

#include "capture/serve/failure.h"

static gfy_status close_server(const struct section *Py_UNUSED(section),
                               const struct resource *server)
{
    return gfy_server_close(server->pointer, NULL);
}

static PyObject *server_open(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *handle;
    struct resource *capture;
    const char *address;
    gfy_server_options options = GFY_SERVER_OPTIONS_INIT;
    if (!PyArg_ParseTuple(arguments, "Osiiyi", &handle, &address, &options.share, &options.pace,
                          &options.key_file, &options.silence_ms) ||
        !handle_convert(handle, &capture))
        return NULL;
    if (!*options.key_file)
        options.key_file = NULL;
    struct section section;
    gfy_server *server;
    section_enter_host(&section);
    if (!section_leave(&section, gfy_server_open(capture->pointer, address, &options, &server)))
        return NULL;
    gfy_server_address(server, &address);
    PyObject *opened = handle_create(
        (struct resource){.pointer = server, .release = close_server, .on_host = true}, handle);
    return opened ? Py_BuildValue("Ns", opened, address) : NULL;
}

static PyObject *server_write(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct resource *server;
    struct resource *frame;
    if (!PyArg_ParseTuple(arguments, "O&O&", handle_convert, &server, handle_convert, &frame))
        return NULL;
    struct section section;
    gfy_status status = capture_enter(&section, frame, frame->place);
    if (status == GFY_OK)
        status = gfy_serve(server->pointer, frame->pointer, frame->place.stream);
    return section_finish(&section, status);
}

static PyObject *server_await(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct resource *server;
    size_t receivers;
    int timeout_ms;
    if (!PyArg_ParseTuple(arguments, "O&ni", handle_convert, &server, &receivers, &timeout_ms))
        return NULL;
    struct section section;
    section_enter_host(&section);
    return section_finish(&section, gfy_server_await(server->pointer, receivers, timeout_ms));
}

static PyObject *server_flush(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct resource *server;
    int timeout_ms;
    if (!PyArg_ParseTuple(arguments, "O&i", handle_convert, &server, &timeout_ms))
        return NULL;
    struct section section;
    section_enter_host(&section);
    return section_finish(&section, gfy_server_flush(server->pointer, timeout_ms));
}

static PyObject *tuple_of(const gfy_server_counts *counts)
{
    return Py_BuildValue("KKKKKKKKK", counts->served, counts->sent, counts->lost, counts->waiting,
                         counts->deliveries, counts->skipped, counts->receivers, counts->failed,
                         counts->refused);
}

static PyObject *server_count(PyObject *Py_UNUSED(module), PyObject *handle)
{
    struct resource *server;
    gfy_server_counts counts = GFY_SERVER_COUNTS_INIT;
    if (!handle_convert(handle, &server))
        return NULL;
    struct section section;
    section_enter_host(&section);
    return section_leave(&section, gfy_server_count(server->pointer, &counts)) ? tuple_of(&counts)
                                                                               : NULL;
}

static PyObject *server_fail(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct resource *server;
    const char *cause;
    if (!PyArg_ParseTuple(arguments, "O&s", handle_convert, &server, &cause))
        return NULL;
    struct section section;
    section_enter_host(&section);
    server_note_failure(server->pointer, cause);
    return section_finish(&section, GFY_OK);
}

static PyObject *server_close(PyObject *Py_UNUSED(module), PyObject *handle)
{
    struct resource *server;
    gfy_server_counts counts = GFY_SERVER_COUNTS_INIT;
    if (!handle_convert(handle, &server))
        return NULL;
    server->release = NULL;
    struct section section;
    section_enter_host(&section);
    gfy_status status = gfy_server_close(server->pointer, &counts);
    section_leave(&section, GFY_OK);
    return Py_BuildValue("NN", tuple_of(&counts), PyBool_FromLong(status == GFY_ERROR_IO));
}

int serve_add(PyObject *module)
{
    static PyMethodDef functions[] = {{"open_server", server_open, METH_VARARGS, NULL},
                                      {"serve_frame", server_write, METH_VARARGS, NULL},
                                      {"await_receivers", server_await, METH_VARARGS, NULL},
                                      {"flush_server", server_flush, METH_VARARGS, NULL},
                                      {"count_served", server_count, METH_O, NULL},
                                      {"fail_server", server_fail, METH_VARARGS, NULL},
                                      {"close_server", server_close, METH_O, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions);
}
