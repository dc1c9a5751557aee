/* What the parts of the extension module share. It holds what Python cannot do, or not fast enough;
 * the policy is in the package. gpuferry/_native.pyi describes each function. */
#ifndef PYTHON_NATIVE_H
#define PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "cuda/driver.h"
#include "gpuferry.h"

#include <stdlib.h>

#define NO_GPU (-1)

/* A stream. The default streams' handles are the same on every GPU, so `gpu` says whose is meant.
 * NO_GPU means the current one. */
struct place {
    CUstream stream;
    int gpu;
};

/* A converter for "O&", from a tuple of a stream's handle and a GPU. */
int place_convert(PyObject *tuple, void *place);
/* The same from an int to a pointer. */
int pointer_convert(PyObject *number, void *pointer);

/* A stretch of a call that runs without the GIL, in a stream's context. Every call into the
 * library or the driver is made in one: any of them may wait for a host function that needs the
 * GIL. */
struct section {
    PyThreadState *thread;
    const struct cuda_driver *cuda;
    gfy_engine *engine;
    CUstreamCaptureMode callers_mode;
    bool relaxed, pushed;
};

/* Opens the engine at first use. Call section_leave whatever the result. */
gfy_status section_enter(struct section *section, struct place place);
/* The same for work that needs no driver. */
void section_enter_host(struct section *section);
/* Raises the exception for `status`, unless that is GFY_OK. Returns whether it is. */
bool section_leave(struct section *section, gfy_status status);
/* The same, with the result of a function that returns None. */
PyObject *section_finish(struct section *section, gfy_status status);

gfy_status stream_refuse_capture(const struct section *section, CUstream stream);
/* A wait that the driver refused has not waited, and the exception is about to free arrays that are
 * still in use. So this waits once more, outside any section, and keeps the exception. */
void stream_finish_after(gfy_status failure, struct place place);
/* Sets `gpu` to NO_GPU for host memory. */
gfy_status memory_find(const struct section *section, const void *address, int *gpu, bool *pinned);

/* What a Handle owns, and gives back when it is closed or collected. */
struct resource {
    void *pointer;
    gfy_status (*release)(const struct section *section, const struct resource *resource);
    struct place place;
    bool on_host; /* its release needs no driver */
    void *container;
};

/* Keeps `parent` alive, which may be NULL. On failure the resource is released. */
PyObject *handle_create(struct resource resource, PyObject *parent);
/* A converter for "O&", to a `struct resource *`. */
int handle_convert(PyObject *handle, void *resource);

/* Enters a section for a capture or its frame, which on the host needs no driver. */
gfy_status capture_enter(struct section *section, const struct resource *held, struct place place);

/* A slot holds a function as an object pointer, which ISO C allows only by way of an integer. */
#define SLOT_FUNCTION(function) ((void *)(uintptr_t)(function)) /* NOLINT(*-no-int-to-ptr) */

/* Lists a function on the path of a small copy, where a tuple of arguments costs too much. */
#define FAST_FUNCTION(name, function)                                                              \
    {                                                                                              \
        name, (PyCFunction)(void (*)(void))(function), METH_FASTCALL, NULL                         \
    }
/* Raises TypeError unless such a function has that many arguments. */
bool module_check_count(Py_ssize_t given, Py_ssize_t needed);

/* Returns the type, which lives as long as the process, or NULL. */
PyTypeObject *module_add_type(PyObject *module, PyType_Spec *spec);
/* Ends a tp_dealloc. */
void module_free_object(PyObject *object);

/* Each adds one file's names to the module, and returns 0 or -1. */
int blocks_add(PyObject *module);
int capture_add(PyObject *module);
int control_add(PyObject *module);
int dlpack_add(PyObject *module);
int files_add(PyObject *module);
int feed_add(PyObject *module);
int handle_add(PyObject *module);
int memory_add(PyObject *module);
int ranges_add(PyObject *module);
int results_add(PyObject *module);
int section_add(PyObject *module);
int serve_add(PyObject *module);
int stream_add(PyObject *module);
int tensors_add(PyObject *module);
int transfer_add(PyObject *module);
int view_add(PyObject *module);

#endif
