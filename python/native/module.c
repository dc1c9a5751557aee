/* The module gpuferry._native. */
#include "native.h"

#include "base/number.h"

int pointer_convert(PyObject *number, void *pointer)
{
    *(void **)pointer = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

int place_convert(PyObject *tuple, void *place)
{
    struct place *result = place;
    void *stream = NULL;
    int parsed = PyArg_ParseTuple(tuple, "O&i", pointer_convert, &stream, &result->gpu);
    result->stream = stream;
    return parsed;
}

bool module_check_count(Py_ssize_t given, Py_ssize_t needed)
{
    if (given != needed)
        PyErr_Format(PyExc_TypeError, "%zd arguments are needed, not %zd", needed, given);
    return given == needed;
}

PyTypeObject *module_add_type(PyObject *module, PyType_Spec *spec)
{
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    if (type && PyModule_AddType(module, type) < 0)
        Py_CLEAR(type);
    return type;
}

void module_free_object(PyObject *object)
{
    PyObject *type = (PyObject *)Py_TYPE(object);
    PyObject_Free(object);
    Py_DECREF(type);
}

PyMODINIT_FUNC PyInit__native(void); /* NOLINT(bugprone-reserved-identifier): Python's name */

PyMODINIT_FUNC PyInit__native(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "gpuferry._native",
                                     .m_size = -1};
    static int (*const parts[])(PyObject *) = {
        section_add, handle_add,  view_add,     dlpack_add,  stream_add, memory_add,
        results_add, ranges_add,  transfer_add, tensors_add, blocks_add, files_add,
        capture_add, control_add, feed_add,     serve_add,
    };
    PyObject *module = PyModule_Create(&definition);
    for (size_t i = 0; module && i < COUNT_OF(parts); i++)
        if (parts[i](module) < 0)
            Py_CLEAR(module);
    if (module && PyModule_AddStringConstant(module, "version", gfy_version()) < 0)
        Py_CLEAR(module);
    return module;
}
