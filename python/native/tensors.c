/* Hands views to the library as tensors: to copy, to read into, and to write. */
#include "view.h"

_Static_assert(sizeof(Py_ssize_t) == sizeof(int64_t), "a view's shape serves as a tensor's");

/* A type that cannot be converted is only so many bytes. */
static bool describe_type(PyObject *dtype, gfy_type *type)
{
    PyObject *itemsize = PyTuple_GetItem(dtype, DTYPE_ITEMSIZE);
    PyObject *number = itemsize ? PyTuple_GetItem(dtype, DTYPE_NUMBER) : NULL;
    if (!number)
        return false;
    Py_ssize_t bytes = PyLong_AsSsize_t(itemsize);
    if (number == Py_None) {
        *type =
            (gfy_type){GFY_TYPE_OPAQUE, 8, bytes && bytes <= UINT16_MAX ? (uint16_t)bytes : 1, 0};
        return true;
    }
    *type = (gfy_type){.code = (uint8_t)PyLong_AsLong(PyTuple_GetItem(number, 0)),
                       .bits = (uint8_t)(8 * bytes),
                       .lanes = 1,
                       .swapped = PyTuple_GetItem(number, 1) == Py_True};
    return true;
}

/* An element of a size that no gfy_type has becomes one more axis, of bytes. */
bool tensor_describe(struct view *view, gfy_tensor *tensor)
{
    *tensor = (gfy_tensor){.data = view->address,
                           .dimensions = view->dimensions,
                           .shape = view->shape,
                           .strides = view->strides,
                           .strides_in_bytes = 1};
    if (!view->item_bytes || view->item_bytes > UINT16_MAX) {
        view->shape[tensor->dimensions] = view->item_bytes;
        view->strides[tensor->dimensions++] = 1;
    }
    return describe_type(view->dtype, &tensor->type);
}

/* `tensors` has room for both lists. */
static PyObject *copy_pairs(struct place place, const struct view_list *dsts,
                            const struct view_list *srcs, gfy_tensor *tensors)
{
    size_t count = dsts->count;
    if (srcs->count != count)
        return PyErr_Format(PyExc_ValueError, "the two lists of arrays differ in length");
    for (size_t i = 0; i < count; i++)
        if (!tensor_describe(dsts->items[i], &tensors[i]) ||
            !tensor_describe(srcs->items[i], &tensors[count + i]))
            return NULL;
    struct section section;
    gfy_status status = section_enter(&section, place);
    if (status == GFY_OK && count == 1)
        status = gfy_copy_tensor(section.engine, tensors, tensors + 1, GFY_CONVERT, place.stream);
    else if (status == GFY_OK)
        status = gfy_copy_tensors(section.engine, tensors, tensors + count, count, GFY_CONVERT,
                                  place.stream);
    return section_finish(&section, status);
}

static PyObject *tensors_copy(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct place place;
    struct view_list dsts;
    struct view_list srcs;
    if (!PyArg_ParseTuple(arguments, "O&O&O&", place_convert, &place, view_list_convert, &dsts,
                          view_list_convert, &srcs))
        return NULL;
    gfy_tensor *tensors = PyMem_Calloc(2 * dsts.count, sizeof *tensors);
    PyObject *result = tensors ? copy_pairs(place, &dsts, &srcs, tensors) : PyErr_NoMemory();
    PyMem_Free(tensors);
    view_list_clear(&dsts);
    view_list_clear(&srcs);
    return result;
}

static bool describe_stored(const struct view_list *views, PyObject *offsets, PyObject *dtypes,
                            gfy_stored_tensor *tensors)
{
    for (Py_ssize_t i = 0; i < (Py_ssize_t)views->count; i++) {
        PyObject *offset = PyList_GetItem(offsets, i);
        PyObject *dtype = offset ? PyList_GetItem(dtypes, i) : NULL;
        if (!dtype || !tensor_describe(views->items[i], &tensors[i].tensor) ||
            !describe_type(dtype, &tensors[i].stored_type))
            return false;
        tensors[i].offset = PyLong_AsUnsignedLongLong(offset);
    }
    return !PyErr_Occurred();
}

static PyObject *tensors_file(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct place place;
    struct resource *file;
    int writing;
    struct view_list views;
    PyObject *offsets;
    PyObject *dtypes;
    if (!PyArg_ParseTuple(arguments, "O&O&pO&OO", place_convert, &place, handle_convert, &file,
                          &writing, view_list_convert, &views, &offsets, &dtypes))
        return NULL;
    gfy_stored_tensor *tensors = PyMem_Calloc(views.count, sizeof *tensors);
    PyObject *result = tensors ? NULL : PyErr_NoMemory();
    if (tensors && describe_stored(&views, offsets, dtypes, tensors)) {
        struct section section;
        gfy_status status = section_enter(&section, place);
        if (status == GFY_OK)
            status = (writing ? gfy_write_tensors : gfy_read_tensors)(
                file->pointer, tensors, views.count, GFY_CONVERT, place.stream);
        result = section_finish(&section, status);
    }
    PyMem_Free(tensors);
    view_list_clear(&views);
    return result;
}

int tensors_add(PyObject *module)
{
    static PyMethodDef functions[] = {{"copy_tensors", tensors_copy, METH_VARARGS, NULL},
                                      {"file_tensors", tensors_file, METH_VARARGS, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions);
}
