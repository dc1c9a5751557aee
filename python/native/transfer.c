/* Copies one pair and waits, in a single call; and queues lists of pieces. */
#include "view.h"

#include <string.h>

static bool is_number(const struct view *view)
{
    return PyTuple_GetItem(view->dtype, DTYPE_NUMBER) != Py_None;
}

/* False leaves the verdict to Python, which also knows equal types that are not one object. */
static bool are_alike(const struct view *dst, const struct view *src, bool convert)
{
    return !dst->read_only && dst->dimensions == src->dimensions &&
           memcmp(dst->shape, src->shape, (size_t)dst->dimensions * sizeof *dst->shape) == 0 &&
           (dst->dtype == src->dtype || (convert && is_number(dst) && is_number(src)));
}

static PyObject *transfer_find_unlike(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct view_list dsts;
    struct view_list srcs;
    int convert;
    if (!PyArg_ParseTuple(arguments, "O&O&p", view_list_convert, &dsts, view_list_convert, &srcs,
                          &convert))
        return NULL;
    PyObject *result = PyList_New(0);
    for (size_t i = 0; result && i < dsts.count && i < srcs.count; i++) {
        if (are_alike(dsts.items[i], srcs.items[i], convert))
            continue;
        PyObject *index = PyLong_FromSize_t(i);
        if (!index || PyList_Append(result, index) < 0)
            Py_CLEAR(result);
        Py_XDECREF(index);
    }
    view_list_clear(&dsts);
    view_list_clear(&srcs);
    return result;
}

static bool share_stream(const struct view *dst, const struct view *src)
{
    return (dst->gpu == NO_GPU || src->gpu == NO_GPU || dst->gpu == src->gpu) &&
           (!dst->stream || !src->stream || dst->stream == src->stream);
}

/* A framework's pinned array may have work pending on that framework's current stream, which the
 * copy runs on only if the other end is the same framework's GPU array. */
static bool needs_order(const struct section *section, const struct view *view,
                        const struct view *other)
{
    int gpu;
    bool pinned;
    return view->exchange && view->gpu == NO_GPU &&
           (other->exchange != view->exchange || other->gpu == NO_GPU) &&
           (memory_find(section, view->address, &gpu, &pinned) != GFY_OK || pinned);
}

/* `tensors` is NULL for a span, which the library takes a little faster as one. */
static gfy_status copy_and_wait(const struct section *section, const struct view *dst,
                                const struct view *src, const gfy_tensor *tensors, CUstream stream)
{
    gfy_engine *engine = section->engine;
    TRY(stream_refuse_capture(section, stream));
    TRY(tensors ? gfy_copy_tensor(engine, &tensors[0], &tensors[1], GFY_CONVERT, stream)
                : gfy_copy(engine, dst->address, src->address, (size_t)dst->bytes, stream));
    return gfy_wait(engine, stream);
}

/* On the arrays' own stream no event is needed, and the library sees that the stream is idle. */
static PyObject *transfer_copy_if_simple(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                                         Py_ssize_t count)
{
    if (!module_check_count(count, 3))
        return NULL;
    if (!Py_IS_TYPE(arguments[0], view_type) || !Py_IS_TYPE(arguments[1], view_type))
        return PyErr_Format(PyExc_TypeError, "two Views are needed");
    struct view *dst = (struct view *)arguments[0];
    struct view *src = (struct view *)arguments[1];
    if (!are_alike(dst, src, arguments[2] == Py_True) || !share_stream(dst, src))
        return Py_NewRef(Py_False);
    gfy_tensor tensors[2];
    bool is_span = dst->contiguous && src->contiguous && dst->dtype == src->dtype;
    if (!is_span && !(tensor_describe(dst, &tensors[0]) && tensor_describe(src, &tensors[1])))
        return NULL;
    struct place place = {cuda_pointer(dst->stream | src->stream),
                          dst->gpu == NO_GPU ? src->gpu : dst->gpu};
    struct section section;
    gfy_status status = section_enter(&section, place);
    bool simple =
        status == GFY_OK && !needs_order(&section, dst, src) && !needs_order(&section, src, dst);
    if (simple)
        status = copy_and_wait(&section, dst, src, is_span ? NULL : tensors, place.stream);
    if (section_leave(&section, status))
        return PyBool_FromLong(simple);
    if (simple)
        stream_finish_after(status, place);
    return NULL;
}

static PyObject *transfer_copy_pieces(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct place place;
    Py_buffer pieces;
    if (!PyArg_ParseTuple(arguments, "O&y*", place_convert, &place, &pieces))
        return NULL;
    struct section section;
    gfy_status status = section_enter(&section, place);
    if (status == GFY_OK)
        status = gfy_copy_batch(section.engine, pieces.buf, (size_t)pieces.len / sizeof(gfy_piece),
                                place.stream);
    PyObject *result = section_finish(&section, status);
    PyBuffer_Release(&pieces);
    return result;
}

int transfer_add(PyObject *module)
{
    static PyMethodDef functions[] = {FAST_FUNCTION("copy_if_simple", transfer_copy_if_simple),
                                      {"find_unlike", transfer_find_unlike, METH_VARARGS, NULL},
                                      {"copy_pieces", transfer_copy_pieces, METH_VARARGS, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions);
}
