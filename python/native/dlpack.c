/* Takes and offers views by DLPack. */
#include "view.h"

#include "dlpack_types.h"

/* A capsule under one of these names owns its tensor. Its consumer renames it. */
#define LEGACY "dltensor"
#define VERSIONED "dltensor_versioned"
#define USED "used_"

static void let_go_legacy(void *owned)
{
    struct dl_legacy *tensor = owned;
    if (tensor->deleter)
        tensor->deleter(tensor);
}

static void let_go_versioned(void *owned)
{
    struct dl_versioned *tensor = owned;
    if (tensor->deleter)
        tensor->deleter(tensor);
}

static void delete_unconsumed(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, VERSIONED))
        let_go_versioned(PyCapsule_GetPointer(capsule, VERSIONED));
    else if (PyCapsule_IsValid(capsule, LEGACY))
        let_go_legacy(PyCapsule_GetPointer(capsule, LEGACY));
}

static bool read_device(struct view *view, struct dl_device device)
{
    if (device.device_type == DL_CUDA || device.device_type == DL_CUDA_MANAGED) {
        view->gpu = device.device_id;
        view->managed = (char)(device.device_type == DL_CUDA_MANAGED);
    } else if (device.device_type != DL_CPU && device.device_type != DL_CUDA_HOST) {
        PyErr_Format(PyExc_BufferError,
                     "the array is on a device of DLPack's type %d, which is neither the host nor "
                     "a CUDA GPU",
                     (int)device.device_type);
        return false;
    }
    return true;
}

static bool read_tensor(struct view *view, const struct dl_tensor *tensor, PyObject *dtypes)
{
    struct dl_type type = tensor->dtype;
    unsigned long key = type.code | (unsigned long)type.bits << 8 | (unsigned long)type.lanes << 16;
    if (!read_device(view, tensor->device) || !view_set_dimensions(view, tensor->ndim) ||
        !view_look_up_dtype(view, dtypes, PyLong_FromUnsignedLong(key)))
        return false;
    view->address = cuda_pointer(cuda_address(tensor->data) + tensor->byte_offset);
    view->item_bytes = type.bits * type.lanes / 8;
    for (int i = 0; i < tensor->ndim; i++) {
        view->shape[i] = tensor->shape[i];
        if (tensor->strides)
            view->strides[i] = (Py_ssize_t)((size_t)tensor->strides[i] * (size_t)view->item_bytes);
    }
    return view_measure(view, !tensor->strides);
}

/* These two give the tensor to the view, even if they fail. */
static bool take_legacy(struct view *view, struct dl_legacy *tensor, PyObject *dtypes)
{
    view->tensor = tensor;
    view->delete_tensor = let_go_legacy;
    return read_tensor(view, &tensor->dl_tensor, dtypes);
}

static bool take_versioned(struct view *view, struct dl_versioned *tensor, PyObject *dtypes)
{
    view->tensor = tensor;
    view->delete_tensor = let_go_versioned;
    if (tensor->version.major != DL_MAJOR) {
        PyErr_Format(PyExc_BufferError, "the array gave a tensor of DLPack %u, not of DLPack 1",
                     (unsigned)tensor->version.major);
        return false;
    }
    if (tensor->flags & DL_IS_PADDED && tensor->dl_tensor.dtype.bits % 8) {
        PyErr_SetString(PyExc_TypeError,
                        "elements that are padded to bytes are not supported. View them as uint8");
        return false;
    }
    /* What is written to a copy would never reach the array. */
    view->read_only = (char)((tensor->flags & (DL_READ_ONLY | DL_IS_COPIED)) != 0);
    return read_tensor(view, &tensor->dl_tensor, dtypes);
}

/* NULL unless the capsule has that name. */
static void *consume(PyObject *capsule, const char *name, const char *used_name)
{
    if (!PyCapsule_IsValid(capsule, name))
        return NULL;
    void *tensor = PyCapsule_GetPointer(capsule, name);
    PyCapsule_SetName(capsule, used_name);
    return tensor;
}

static bool take_capsule(struct view *view, PyObject *capsule, PyObject *dtypes)
{
    struct dl_versioned *versioned = consume(capsule, VERSIONED, USED VERSIONED);
    if (versioned)
        return take_versioned(view, versioned, dtypes);
    struct dl_legacy *legacy = consume(capsule, LEGACY, USED LEGACY);
    if (legacy)
        return take_legacy(view, legacy, dtypes);
    PyErr_SetString(PyExc_BufferError, "the array gave no fresh capsule of DLPack 0 or 1");
    return false;
}

static PyObject *dlpack_from_capsule(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                                     Py_ssize_t count)
{
    if (!module_check_count(count, 2))
        return NULL;
    struct view *view = view_create();
    return view_result(view, view && take_capsule(view, arguments[0], arguments[1]));
}

static const struct dl_exchange *find_exchange(PyObject *capsule)
{
    const struct dl_exchange_header *header = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
    while (header && header->version.major != DL_MAJOR)
        header = header->prev_api;
    if (!header && !PyErr_Occurred())
        PyErr_SetString(PyExc_BufferError, "the array's type does not offer DLPack 1");
    return (const struct dl_exchange *)header;
}

static bool find_stream(const struct dl_exchange *exchange, int gpu, unsigned long long *stream)
{
    void *current = NULL;
    if (exchange->current_work_stream(DL_CUDA, gpu, &current) != 0)
        return false;
    *stream = (uintptr_t)(current ? current : CU_STREAM_LEGACY);
    return true;
}

static bool take_by_exchange(struct view *view, PyObject *array, PyObject *table, PyObject *dtypes)
{
    const struct dl_exchange *exchange = find_exchange(table);
    struct dl_versioned *tensor;
    view->exchange = Py_NewRef(table);
    return exchange && exchange->managed_tensor_from_py_object_no_sync(array, &tensor) == 0 &&
           take_versioned(view, tensor, dtypes) &&
           (view->gpu == NO_GPU || find_stream(exchange, view->gpu, &view->stream));
}

static PyObject *dlpack_from_exchange(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                                      Py_ssize_t count)
{
    if (!module_check_count(count, 3))
        return NULL;
    struct view *view = view_create();
    return view_result(view,
                       view && take_by_exchange(view, arguments[0], arguments[1], arguments[2]));
}

static PyObject *dlpack_exchange_stream(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *table;
    int gpu;
    if (!PyArg_ParseTuple(arguments, "Oi", &table, &gpu))
        return NULL;
    const struct dl_exchange *exchange = find_exchange(table);
    unsigned long long stream;
    return exchange && find_stream(exchange, gpu, &stream) ? PyLong_FromUnsignedLongLong(stream)
                                                           : NULL;
}

/* What a consumer is handed. */
struct loan {
    union {
        struct dl_legacy legacy;
        struct dl_versioned versioned;
    } tensor;
    PyObject *view;
    int64_t shape[VIEW_MAX_DIMENSIONS];
    int64_t strides[VIEW_MAX_DIMENSIONS];
};

/* Runs on any thread, and perhaps after the interpreter has gone. */
static void end_loan(struct loan *loan)
{
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(loan->view);
        PyGILState_Release(state);
    }
    free(loan);
}

static void delete_legacy(struct dl_legacy *tensor)
{
    end_loan(tensor->manager_ctx);
}

static void delete_versioned(struct dl_versioned *tensor)
{
    end_loan(tensor->manager_ctx);
}

static struct dl_tensor write_tensor(struct loan *loan, const struct view *view,
                                     struct dl_type type)
{
    for (int i = 0; i < view->dimensions; i++) {
        loan->shape[i] = view->shape[i];
        loan->strides[i] = view->strides[i] / view->item_bytes;
    }
    bool on_host = view->gpu == NO_GPU;
    return (struct dl_tensor){.data = view->bytes ? view->address : NULL,
                              .device = {on_host ? DL_CPU : DL_CUDA, on_host ? 0 : view->gpu},
                              .ndim = view->dimensions,
                              .dtype = type,
                              .shape = loan->shape,
                              .strides = loan->strides};
}

static PyObject *dlpack_to_capsule(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct view *view;
    struct dl_type type;
    int versioned;
    int copied;
    if (!PyArg_ParseTuple(arguments, "O!(BBH)pp", view_type, &view, &type.code, &type.bits,
                          &type.lanes, &versioned, &copied))
        return NULL;
    struct loan *loan = malloc(sizeof *loan);
    if (!loan)
        return PyErr_NoMemory();
    loan->view = Py_NewRef(&view->base);
    struct dl_tensor tensor = write_tensor(loan, view, type);
    uint64_t flags = (view->read_only ? DL_READ_ONLY : 0U) | (copied ? DL_IS_COPIED : 0U);
    if (versioned)
        loan->tensor.versioned =
            (struct dl_versioned){{DL_MAJOR, DL_MINOR}, loan, delete_versioned, flags, tensor};
    else
        loan->tensor.legacy = (struct dl_legacy){tensor, loan, delete_legacy};
    PyObject *capsule = PyCapsule_New(loan, versioned ? VERSIONED : LEGACY, delete_unconsumed);
    if (!capsule)
        end_loan(loan);
    return capsule;
}

int dlpack_add(PyObject *module)
{
    static PyMethodDef functions[] = {
        FAST_FUNCTION("from_capsule", dlpack_from_capsule),
        FAST_FUNCTION("from_exchange", dlpack_from_exchange),
        {"exchange_stream", dlpack_exchange_stream, METH_VARARGS, NULL},
        {"to_capsule", dlpack_to_capsule, METH_VARARGS, NULL},
        {0}};
    return PyModule_AddFunctions(module, functions);
}
