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
    PyObject *exchange; /* the DLPack exchange table that it came by, or NULL */
    void *tensor;       /* DLPack's, owned if `delete_tensor` is set */
    void (*delete_tensor)(void *tensor);
    Py_buffer buffer; /* held if its `obj` is set */
    Py_ssize_t shape[VIEW_MAX_DIMENSIONS];
    Py_ssize_t strides[VIEW_MAX_DIMENSIONS]; /* in bytes */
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

#endif
