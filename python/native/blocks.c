/* Turns the indices of blocks, along the first axis of two arrays, into pieces or views. */
#include "view.h"

#include <limits.h>
#include <string.h>

/* A block that is not contiguous goes as pieces if it has few runs, or long ones. */
#define MAX_RUNS 256
#define MIN_RUN_BYTES 256

/* Reads one of the integers of a view with one axis. One too large for the result saturates. */
static int64_t integer_at(const struct view *index, bool is_signed, Py_ssize_t at)
{
    union {
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } bits = {0};
    memcpy(&bits, index->address + at * index->strides[0], (size_t)index->item_bytes);
    switch (index->item_bytes) {
    case 1:
        return is_signed ? (int64_t)(int8_t)bits.u8 : (int64_t)bits.u8;
    case 2:
        return is_signed ? (int64_t)(int16_t)bits.u16 : (int64_t)bits.u16;
    case 4:
        return is_signed ? (int64_t)(int32_t)bits.u32 : (int64_t)bits.u32;
    default:
        return is_signed || bits.u64 <= INT64_MAX ? (int64_t)bits.u64 : INT64_MAX;
    }
}

/* Checked numbers of blocks, from 0. */
struct selection {
    size_t *blocks;
    size_t count;
};

/* `seen` has a bit for each block, or is NULL if blocks may repeat. */
static bool check_index(struct selection *chosen, const struct view *index, bool is_signed,
                        Py_ssize_t length, unsigned char *seen)
{
    const char *end = seen ? "dst" : "src";
    for (size_t i = 0; i < chosen->count; i++) {
        long long given = integer_at(index, is_signed, (Py_ssize_t)i);
        if (given < -length || given >= length) {
            PyErr_Format(PyExc_IndexError, "%s_index[%zu] is %lld, but %s has %zd blocks", end, i,
                         given, end, length);
            return false;
        }
        size_t block = chosen->blocks[i] = (size_t)(given < 0 ? given + length : given);
        unsigned char bit = (unsigned char)(1U << block % CHAR_BIT);
        if (seen && seen[block / CHAR_BIT] & bit) {
            PyErr_Format(PyExc_ValueError, "dst_index names block %zu more than once", block);
            return false;
        }
        if (seen)
            seen[block / CHAR_BIT] |= bit;
    }
    return true;
}

static PyObject *blocks_select(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct view *index;
    int is_signed;
    int written;
    Py_ssize_t length;
    if (!PyArg_ParseTuple(arguments, "O!pnp", view_type, &index, &is_signed, &length, &written))
        return NULL;
    PyObject *result =
        PyBytes_FromStringAndSize(NULL, index->shape[0] * (Py_ssize_t)sizeof(size_t));
    if (!result)
        return NULL;
    struct selection chosen = {(void *)PyBytes_AsString(result), (size_t)index->shape[0]};
    unsigned char *seen = written ? PyMem_Calloc((size_t)length / CHAR_BIT + 1, 1) : NULL;
    if (written && !seen)
        PyErr_NoMemory();
    if (PyErr_Occurred() || !check_index(&chosen, index, is_signed, length, seen))
        Py_CLEAR(result);
    PyMem_Free(seen);
    return result;
}

static int selection_convert(PyObject *bytes, void *selection)
{
    char *contents;
    Py_ssize_t length;
    if (PyBytes_AsStringAndSize(bytes, &contents, &length) < 0)
        return 0;
    *(struct selection *)selection =
        (struct selection){(void *)contents, (size_t)length / sizeof(size_t)};
    return 1;
}

/* The runs of bytes that are contiguous in a block of both arrays, by their offsets in it. */
struct runs {
    size_t bytes, count;
    Py_ssize_t dst[MAX_RUNS], src[MAX_RUNS];
};

/* Whether each axis steps past all that lies within it, so that no two elements overlap. */
static bool is_nested(const struct view *view)
{
    int axes[VIEW_MAX_DIMENSIONS];
    size_t reach = (size_t)view->item_bytes;
    for (int i = view_moving_axes(view, axes) - 1; i >= 0; i--) {
        if (view_step(view, axes[i]) < reach)
            return false;
        reach += (size_t)(view->shape[axes[i]] - 1) * view_step(view, axes[i]);
    }
    for (int i = 0; i < view->dimensions; i++)
        if (view->shape[i] > 1 && !view->strides[i])
            return false;
    return true;
}

static bool find_runs(struct runs *runs, const struct view *dst, const struct view *src)
{
    int axis = dst->dimensions - 1;
    Py_ssize_t bytes = dst->item_bytes;
    while (axis > 0 &&
           (dst->shape[axis] == 1 || (dst->strides[axis] == bytes && src->strides[axis] == bytes)))
        bytes *= dst->shape[axis--];
    runs->bytes = (size_t)bytes;
    runs->count = 1;
    runs->dst[0] = runs->src[0] = 0;
    for (; axis > 0; axis--) {
        size_t length = (size_t)dst->shape[axis];
        if (length > MAX_RUNS / runs->count || bytes < MIN_RUN_BYTES)
            return false;
        for (size_t n = runs->count; n < runs->count * length; n++) {
            runs->dst[n] = runs->dst[n - runs->count] + dst->strides[axis];
            runs->src[n] = runs->src[n - runs->count] + src->strides[axis];
        }
        runs->count *= length;
    }
    return is_nested(dst);
}

static char *block_at(const struct view *view, size_t block)
{
    return cuda_pointer(cuda_address(view->address) + block * (size_t)view->strides[0]);
}

static PyObject *blocks_pieces(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct view *dst;
    struct view *src;
    struct selection to;
    struct selection from;
    struct runs runs;
    if (!PyArg_ParseTuple(arguments, "O!O&O!O&", view_type, &dst, selection_convert, &to, view_type,
                          &src, selection_convert, &from))
        return NULL;
    if (!dst->bytes)
        return PyBytes_FromStringAndSize(NULL, 0);
    if (!find_runs(&runs, dst, src) || to.count > GFY_MOST_PIECES / runs.count)
        return Py_NewRef(Py_None);
    PyObject *result =
        PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(to.count * runs.count * sizeof(gfy_piece)));
    gfy_piece *piece = result ? (void *)PyBytes_AsString(result) : NULL;
    for (size_t i = 0; piece && i < to.count; i++)
        for (size_t n = 0; n < runs.count; n++)
            *piece++ = (gfy_piece){block_at(dst, to.blocks[i]) + runs.dst[n],
                                   block_at(src, from.blocks[i]) + runs.src[n], runs.bytes};
    return result;
}

static PyObject *view_of_block(struct view *whole, size_t block)
{
    struct view *view = view_create();
    if (!view)
        return NULL;
    view->owner = Py_NewRef(&whole->base);
    view->dtype = Py_NewRef(whole->dtype);
    view->address = block_at(whole, block);
    view->item_bytes = whole->item_bytes;
    view->gpu = whole->gpu;
    view->exchange = Py_XNewRef(whole->exchange);
    view->stream = whole->stream;
    view->stream_must_wait = whole->stream_must_wait;
    view->dimensions = whole->dimensions - 1;
    memcpy(view->shape, whole->shape + 1, (size_t)view->dimensions * sizeof *view->shape);
    memcpy(view->strides, whole->strides + 1, (size_t)view->dimensions * sizeof *view->strides);
    return view_result(view, view_measure(view, false));
}

static PyObject *blocks_views(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct view *whole;
    struct selection chosen;
    if (!PyArg_ParseTuple(arguments, "O!O&", view_type, &whole, selection_convert, &chosen))
        return NULL;
    PyObject *views = PyList_New((Py_ssize_t)chosen.count);
    for (size_t i = 0; views && i < chosen.count; i++) {
        PyObject *view = view_of_block(whole, chosen.blocks[i]);
        if (!view || PyList_SetItem(views, (Py_ssize_t)i, view) < 0)
            Py_CLEAR(views);
    }
    return views;
}

int blocks_add(PyObject *module)
{
    static PyMethodDef functions[] = {{"select_blocks", blocks_select, METH_VARARGS, NULL},
                                      {"block_pieces", blocks_pieces, METH_VARARGS, NULL},
                                      {"block_views", blocks_views, METH_VARARGS, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions);
}
