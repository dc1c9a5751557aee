/* The type View: where an array's elements are, and a hold on them. */
#ifndef PYTHON_VIEW_H
#define PYTHON_VIEW_H

#include "native.h"

#define VIEW_MAX_DIMENSIONS 32

struct view {
    PyObject base;
    char *address;
    Py_ssize_t item_bytes, bytes;
    Py_ssize_t below, above; /* the elements lie from address - below up to address + above */
    int dimensions;
    int gpu;
    char read_only;
    char contiguous;           /* in C order */
    char managed;              /* DLPack said so, and then `gpu` means nothing */
    char stream_must_wait;     /* `stream` may not go on before a transfer has finished */
    unsigned long long stream; /* where its producer may have work pending, or 0 */
    PyObject *dtype;
    PyObject *owner;
    struct block *block; /* memory that it owns, or NULL */
    PyObject *exchange;  /* the DLPack exchange table that it came by, or NULL */
    void *tensor;        /* DLPack's, owned if `delete_tensor` is set */
    void (*delete_tensor)(void *tensor);
    Py_buffer buffer; /* held if its `obj` is set */
    /* The spare axis is for the bytes of an element that is too large to be a tensor's. */
    Py_ssize_t shape[VIEW_MAX_DIMENSIONS + 1];
    Py_ssize_t strides[VIEW_MAX_DIMENSIONS + 1]; /* in bytes */
};

extern PyTypeObject *view_type;

/* A view of host memory with nothing else set. */
struct view *view_create(void);
/* These return false with an exception set. */
bool view_set_dimensions(struct view *view, Py_ssize_t dimensions);
/* Checks the shape and works out the rest from it; with `packed`, the strides too. */
bool view_measure(struct view *view, bool packed);
/* Sets `dtype` to table[key], of a dict, and drops the reference to `key`, which may be NULL. */
bool view_look_up_dtype(struct view *view, PyObject *table, PyObject *key);
/* Returns the view, or drops it and returns NULL. */
PyObject *view_result(struct view *view, bool good);

static inline size_t view_step(const struct view *view, int axis)
{
    Py_ssize_t stride = view->strides[axis];
    return stride < 0 ? 0 - (size_t)stride : (size_t)stride;
}

/* Lists the axes along which the address changes, the longest step first. Returns how many. */
int view_moving_axes(const struct view *view, int axes[VIEW_MAX_DIMENSIONS]);

/* The tensor points into the view. Returns false with an exception set. */
bool tensor_describe(struct view *view, gfy_tensor *tensor);

/* The fields of a DType that the extension reads. */
enum dtype_field {
    DTYPE_ITEMSIZE = 1,
    DTYPE_NUMBER = 6
};

/* Views that stay alive, and can be read without the GIL, until the list is cleared. */
struct view_list {
    PyObject *held;
    struct view **items;
    size_t count;
};

/* A converter for "O&", from a sequence. Clear the list if all the arguments were parsed. */
int view_list_convert(PyObject *sequence, void *list);
void view_list_clear(struct view_list *list);

#endif
