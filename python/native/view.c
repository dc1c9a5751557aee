/* Makes views, and takes and offers them by the buffer protocol. */
#include "view.h"

#include "memory_pool.h"

#include <limits.h>
#include <structmember.h>

PyTypeObject *view_type;

struct view *view_create(void)
{
    struct view *view = (struct view *)PyType_GenericAlloc(view_type, 0);
    if (view)
        view->gpu = NO_GPU;
    return view;
}

/* The deleter may run Python code, which must not meet an exception that is on its way. */
static void delete_tensor(const struct view *view)
{
    PyObject *raised[3];
    PyErr_Fetch(&raised[0], &raised[1], &raised[2]);
    view->delete_tensor(view->tensor);
    PyErr_Restore(raised[0], raised[1], raised[2]);
}

static void view_free(PyObject *self)
{
    struct view *view = (struct view *)self;
    if (view->delete_tensor)
        delete_tensor(view);
    if (view->block)
        memory_pool_give_back(view->block);
    PyBuffer_Release(&view->buffer);
    Py_XDECREF(view->owner);
    Py_XDECREF(view->exchange);
    Py_XDECREF(view->dtype);
    module_free_object(self);
}

PyObject *view_result(struct view *view, bool good)
{
    if (good)
        return &view->base;
    Py_XDECREF((PyObject *)view);
    return NULL;
}

static bool refuse(PyObject *exception, const char *message)
{
    PyErr_SetString(exception, message);
    return false;
}

bool view_set_dimensions(struct view *view, Py_ssize_t dimensions)
{
    if (dimensions < 0 || dimensions > VIEW_MAX_DIMENSIONS)
        return refuse(PyExc_ValueError, "an array may have at most 32 dimensions");
    view->dimensions = (int)dimensions;
    return true;
}

bool view_look_up_dtype(struct view *view, PyObject *table, PyObject *key)
{
    if (!key)
        return false;
    /* Indexing a subclass of dict is a method call, which only a new key needs. */
    view->dtype = Py_XNewRef(PyDict_GetItemWithError(table, key));
    if (!view->dtype && !PyErr_Occurred())
        view->dtype = PyObject_GetItem(table, key);
    Py_DECREF(key);
    return view->dtype != NULL;
}

/* Adds count * size to `sum`, unless that is more than any memory holds. */
static bool add_product(Py_ssize_t *sum, Py_ssize_t count, size_t size)
{
    if (count && size > (size_t)((PY_SSIZE_T_MAX / 2 - *sum) / count))
        return refuse(PyExc_ValueError, "the array is larger than any memory");
    *sum += count * (Py_ssize_t)size;
    return true;
}

bool view_measure(struct view *view, bool packed)
{
    bool empty = false;
    view->contiguous = true;
    view->above = view->bytes = view->item_bytes;
    for (int i = view->dimensions - 1; i >= 0; i--) {
        Py_ssize_t length = view->shape[i];
        if (length < 0)
            return refuse(PyExc_ValueError, "the shape has a negative length");
        if (packed || length <= 1)
            view->strides[i] = view->bytes;
        empty |= length == 0;
        if (length <= 1)
            continue;
        Py_ssize_t stride = view->strides[i];
        if (stride != view->bytes)
            view->contiguous = false;
        if (!add_product(stride < 0 ? &view->below : &view->above, length - 1,
                         view_step(view, i)) ||
            !add_product(&view->bytes, length - 1, (size_t)view->bytes))
            return false;
    }
    if (empty) {
        view->bytes = view->below = view->above = 0;
        view->contiguous = true;
    }
    return true;
}

int view_moving_axes(const struct view *view, int axes[VIEW_MAX_DIMENSIONS])
{
    int count = 0;
    for (int axis = 0; axis < view->dimensions; axis++) {
        if (view->shape[axis] <= 1 || !view->strides[axis])
            continue;
        int at = count++;
        for (; at > 0 && view_step(view, axes[at - 1]) < view_step(view, axis); at--)
            axes[at] = axes[at - 1];
        axes[at] = axis;
    }
    return count;
}

void view_list_clear(struct view_list *list)
{
    Py_XDECREF(list->held);
    PyMem_Free(list->items);
    *list = (struct view_list){0};
}

static bool gather(struct view_list *list, PyObject *sequence)
{
    *list = (struct view_list){.held = PySequence_Tuple(sequence)};
    if (!list->held)
        return false;
    list->count = (size_t)PyTuple_Size(list->held);
    list->items = PyMem_Calloc(list->count, sizeof(struct view *));
    if (!list->items)
        return refuse(PyExc_MemoryError, "out of host memory for a list of arrays");
    for (size_t i = 0; i < list->count; i++) {
        PyObject *item = PyTuple_GetItem(list->held, (Py_ssize_t)i);
        if (!Py_IS_TYPE(item, view_type))
            return refuse(PyExc_TypeError, "a sequence of Views is needed");
        list->items[i] = (struct view *)item;
    }
    return true;
}

/* Python calls it again with no sequence if a later argument is wrong. */
int view_list_convert(PyObject *sequence, void *list)
{
    if (sequence && gather(list, sequence))
        return Py_CLEANUP_SUPPORTED;
    view_list_clear(list);
    return 0;
}

static bool read_numbers(PyObject *tuple, Py_ssize_t *numbers, int count)
{
    if (!PyTuple_Check(tuple) || PyTuple_Size(tuple) != count)
        return refuse(PyExc_ValueError, "the strides do not match the shape");
    for (int i = 0; i < count && !PyErr_Occurred(); i++)
        numbers[i] = PyNumber_AsSsize_t(PyTuple_GetItem(tuple, i), PyExc_ValueError);
    return !PyErr_Occurred();
}

static bool parse(struct view *view, PyObject *arguments)
{
    PyObject *owner;
    PyObject *dtype;
    PyObject *shape;
    PyObject *strides;
    int read_only;
    if (!PyArg_ParseTuple(arguments, "OO&O!OOnip", &owner, pointer_convert, &view->address,
                          &PyTuple_Type, &shape, &strides, &dtype, &view->item_bytes, &view->gpu,
                          &read_only))
        return false;
    view->owner = Py_NewRef(owner);
    view->dtype = Py_NewRef(dtype);
    view->read_only = (char)read_only;
    return view_set_dimensions(view, PyTuple_Size(shape)) &&
           read_numbers(shape, view->shape, view->dimensions) &&
           (strides == Py_None || read_numbers(strides, view->strides, view->dimensions)) &&
           view_measure(view, strides == Py_None);
}

static PyObject *view_describe(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct view *view = view_create();
    return view_result(view, view && parse(view, arguments));
}

static PyObject *format_key(const Py_buffer *buffer)
{
    PyObject *format = PyUnicode_FromString(buffer->format ? buffer->format : "B");
    PyObject *size = format ? PyLong_FromSsize_t(buffer->itemsize) : NULL;
    PyObject *key = size ? PyTuple_Pack(2, format, size) : NULL;
    Py_XDECREF(format);
    Py_XDECREF(size);
    return key;
}

/* Making a key is a third of the cost of a view, so the types of one letter are remembered. */
static bool look_up_format(struct view *view, PyObject *dtypes)
{
    static struct {
        PyObject *dtype;
        Py_ssize_t item_bytes;
    } known[UCHAR_MAX + 1];
    const char *format = view->buffer.format;
    unsigned char letter = format && format[0] && !format[1] ? (unsigned char)format[0] : 0;
    if (known[letter].dtype && known[letter].item_bytes == view->item_bytes) {
        view->dtype = Py_NewRef(known[letter].dtype);
        return true;
    }
    if (!view_look_up_dtype(view, dtypes, format_key(&view->buffer)))
        return false;
    if (letter && !known[letter].dtype) {
        known[letter].dtype = Py_NewRef(view->dtype);
        known[letter].item_bytes = view->item_bytes;
    }
    return true;
}

static bool borrow(struct view *view, PyObject *exporter, PyObject *dtypes)
{
    Py_buffer *buffer = &view->buffer;
    if (PyObject_GetBuffer(exporter, buffer, PyBUF_RECORDS_RO) < 0 ||
        !view_set_dimensions(view, buffer->ndim))
        return false;
    view->address = buffer->buf;
    view->item_bytes = buffer->itemsize;
    view->read_only = (char)(buffer->readonly != 0);
    for (int i = 0; i < buffer->ndim; i++) {
        view->shape[i] = buffer->shape[i];
        view->strides[i] = buffer->strides ? buffer->strides[i] : 0;
    }
    return look_up_format(view, dtypes) && view_measure(view, !buffer->strides);
}

static PyObject *view_from_buffer(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                                  Py_ssize_t count)
{
    if (!module_check_count(count, 2))
        return NULL;
    struct view *view = view_create();
    return view_result(view, view && borrow(view, arguments[0], arguments[1]));
}

static PyObject *tuple_of(const Py_ssize_t *numbers, int count)
{
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromSsize_t(numbers[i]);
        if (!number || PyTuple_SetItem(tuple, i, number) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *view_shape(PyObject *self, void *Py_UNUSED(closure))
{
    return tuple_of(((struct view *)self)->shape, ((struct view *)self)->dimensions);
}

static PyObject *view_strides(PyObject *self, void *Py_UNUSED(closure))
{
    return tuple_of(((struct view *)self)->strides, ((struct view *)self)->dimensions);
}

static PyObject *view_span(PyObject *self, void *Py_UNUSED(closure))
{
    const struct view *view = (struct view *)self;
    unsigned long long address = (uintptr_t)view->address;
    return Py_BuildValue("KK", address - (size_t)view->below, address + (size_t)view->above);
}

static PyObject *view_lend(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    PyObject *result = Py_NewRef(self);
    for (PyObject *at = self; at && Py_IS_TYPE(at, view_type); at = ((struct view *)at)->owner)
        if (((struct view *)at)->block)
            ((struct view *)at)->block->lent = true;
    return result;
}

/* A tensor with no storage gives its offset from NULL as its address. */
static PyObject *view_lies_within(PyObject *self, PyObject *const *arguments, Py_ssize_t count)
{
    const struct view *view = (struct view *)self;
    if (!module_check_count(count, 2))
        return NULL;
    size_t offset = PyLong_AsSize_t(arguments[0]) * (size_t)view->item_bytes;
    size_t storage_bytes = PyLong_AsSize_t(arguments[1]);
    if (PyErr_Occurred())
        return NULL;
    return PyBool_FromLong(!view->bytes || ((uintptr_t)view->address > offset &&
                                            offset + (size_t)view->above <= storage_bytes));
}

static bool asks(int flags, int request)
{
    return (flags & request) == request;
}

static bool has_order_asked(const Py_buffer *buffer, int flags)
{
    if (asks(flags, PyBUF_F_CONTIGUOUS))
        return PyBuffer_IsContiguous(buffer, 'F');
    if (asks(flags, PyBUF_ANY_CONTIGUOUS))
        return PyBuffer_IsContiguous(buffer, 'A');
    if (asks(flags, PyBUF_C_CONTIGUOUS) || !asks(flags, PyBUF_STRIDES))
        return PyBuffer_IsContiguous(buffer, 'C');
    return true;
}

static bool offer(struct view *view, const char *format, Py_buffer *buffer, int flags)
{
    *buffer = (Py_buffer){.buf = view->address,
                          .len = view->bytes,
                          .itemsize = view->item_bytes,
                          .readonly = view->read_only,
                          .ndim = view->dimensions,
                          .shape = view->shape,
                          .strides = view->strides};
    if (view->read_only && asks(flags, PyBUF_WRITABLE))
        return refuse(PyExc_BufferError, "the array is read-only");
    if (!has_order_asked(buffer, flags))
        return refuse(PyExc_BufferError, "the array is not contiguous in the order asked for");
    if (asks(flags, PyBUF_FORMAT) && !format)
        return refuse(PyExc_BufferError, "the buffer protocol has no name for the array's type. "
                                         "Use DLPack, or view() it as uint8");
    if (asks(flags, PyBUF_FORMAT))
        buffer->format = (char *)format;
    if (!asks(flags, PyBUF_STRIDES))
        buffer->strides = NULL;
    if (!asks(flags, PyBUF_ND)) {
        buffer->shape = NULL;
        buffer->ndim = 1;
    }
    return true;
}

/* The subclass's _buffer() gives a view, and a format that lives as long as the view's dtype. */
static int exporter_get_buffer(PyObject *self, Py_buffer *buffer, int flags)
{
    struct view *view;
    const char *format;
    buffer->obj = NULL;
    PyObject *answer = PyObject_CallMethod(self, "_buffer", NULL);
    if (answer && PyArg_ParseTuple(answer, "O!z", view_type, &view, &format) &&
        offer(view, format, buffer, flags))
        buffer->obj = Py_NewRef(&view->base);
    Py_XDECREF(answer);
    return buffer->obj ? 0 : -1;
}

/* Before Python 3.12 a class written in Python cannot offer a buffer. */
static int add_exporter(PyObject *module)
{
    PyType_Slot slots[] = {{Py_bf_getbuffer, SLOT_FUNCTION(exporter_get_buffer)}, {0}};
    PyType_Spec spec = {"gpuferry._native.Exporter", sizeof(PyObject), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    return module_add_type(module, &spec) ? 0 : -1;
}

int view_add(PyObject *module)
{
    static PyMemberDef members[] = {
        {"address", T_ULONGLONG, offsetof(struct view, address), READONLY, NULL},
        {"nbytes", T_PYSSIZET, offsetof(struct view, bytes), READONLY, NULL},
        {"dtype", T_OBJECT, offsetof(struct view, dtype), READONLY, NULL},
        {"exchange", T_OBJECT, offsetof(struct view, exchange), READONLY, NULL},
        {"gpu", T_INT, offsetof(struct view, gpu), 0, NULL},
        {"managed", T_BOOL, offsetof(struct view, managed), READONLY, NULL},
        {"contiguous", T_BOOL, offsetof(struct view, contiguous), READONLY, NULL},
        {"read_only", T_BOOL, offsetof(struct view, read_only), 0, NULL},
        {"stream", T_ULONGLONG, offsetof(struct view, stream), 0, NULL},
        {"stream_must_wait", T_BOOL, offsetof(struct view, stream_must_wait), 0, NULL},
        {0}};
    static PyGetSetDef properties[] = {{.name = "shape", .get = view_shape},
                                       {.name = "strides", .get = view_strides},
                                       {.name = "span", .get = view_span},
                                       {0}};
    static PyMethodDef methods[] = {{"lend", view_lend, METH_NOARGS, NULL},
                                    FAST_FUNCTION("lies_within", view_lies_within),
                                    {0}};
    static PyMethodDef functions[] = {{"describe", view_describe, METH_VARARGS, NULL},
                                      FAST_FUNCTION("from_buffer", view_from_buffer),
                                      {0}};
    PyType_Slot slots[] = {{Py_tp_dealloc, SLOT_FUNCTION(view_free)},
                           {Py_tp_members, members},
                           {Py_tp_methods, methods},
                           {Py_tp_getset, properties},
                           {0}};
    PyType_Spec spec = {"gpuferry._native.View", sizeof(struct view), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    view_type = module_add_type(module, &spec);
    return !view_type || add_exporter(module) ? -1 : PyModule_AddFunctions(module, functions);
}
