/* Allocates pinned memory, pins the caller's, and locates addresses. */
#include "view.h"

#include "base/number.h"
#include "memory/lookup_guard.h"

static gfy_status free_library(const struct section *section, const struct resource *memory)
{
    return gfy_free(section->engine, memory->pointer);
}

static PyObject *memory_allocate_pinned(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct resource memory = {.release = free_library};
    Py_ssize_t bytes;
    if (!PyArg_ParseTuple(arguments, "ni", &bytes, &memory.place.gpu))
        return NULL;
    struct section section;
    gfy_status status = section_enter(&section, memory.place);
    if (status == GFY_OK)
        status = gfy_alloc(section.engine, GFY_MEMORY_PINNED, memory.place.gpu, (size_t)bytes,
                           &memory.pointer);
    return section_leave(&section, status) ? handle_create(memory, NULL) : NULL;
}

static gfy_status unpin(const struct section *Py_UNUSED(section), const struct resource *pin)
{
    return gfy_unpin(pin->pointer);
}

static PyObject *memory_pin(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *owner;
    void *address;
    Py_ssize_t bytes;
    int read_only;
    struct resource pin = {.release = unpin};
    if (!PyArg_ParseTuple(arguments, "OO&npi", &owner, pointer_convert, &address, &bytes,
                          &read_only, &pin.place.gpu))
        return NULL;
    struct section section;
    gfy_pinned *pinned = NULL;
    gfy_status status = section_enter(&section, pin.place);
    if (status == GFY_OK)
        status = gfy_pin(section.engine, address, (size_t)bytes, read_only ? GFY_PIN_READ_ONLY : 0,
                         &pinned);
    pin.pointer = pinned;
    return section_leave(&section, status) ? handle_create(pin, owner) : NULL;
}

gfy_status memory_find(const struct section *section, const void *address, int *gpu, bool *pinned)
{
    unsigned type = 0;
    int ordinal = NO_GPU;
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    void *answers[] = {&type, &ordinal};
    if (address)
        TRY(cuda_check(section->cuda,
                       lookup_guard_get_attributes(section->cuda, COUNT_OF(asked), asked, answers,
                                                   (uintptr_t)address),
                       "cuPointerGetAttributes"));
    *gpu = type == CU_MEMORYTYPE_DEVICE ? ordinal : NO_GPU;
    *pinned = type == CU_MEMORYTYPE_HOST;
    return GFY_OK;
}

static PyObject *memory_locate(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    void *address;
    struct place place = {0};
    if (!PyArg_ParseTuple(arguments, "O&i", pointer_convert, &address, &place.gpu))
        return NULL;
    int gpu = NO_GPU;
    bool pinned = false;
    struct section section;
    gfy_status status = section_enter(&section, place);
    if (status == GFY_OK)
        status = memory_find(&section, address, &gpu, &pinned);
    return section_leave(&section, status) ? Py_BuildValue("iN", gpu, PyBool_FromLong(pinned))
                                           : NULL;
}

static bool is_in_doubt(const struct view *view, bool of_any_producer)
{
    return view->gpu == NO_GPU && !view->stream && (of_any_producer || view->exchange);
}

/* Finds one pinned view that came by an exchange table and one that did not, since all of either
 * kind have their work on the same stream. */
static gfy_status find_pinned(const struct section *section, const struct view_list *views,
                              bool of_any_producer, struct view *found[2])
{
    for (size_t i = 0; i < views->count; i++) {
        struct view *view = views->items[i];
        struct view **kind = &found[view->exchange != NULL];
        int gpu;
        bool pinned = false;
        if (!*kind && is_in_doubt(view, of_any_producer))
            TRY(memory_find(section, view->address, &gpu, &pinned));
        if (pinned)
            *kind = view;
    }
    return GFY_OK;
}

static PyObject *memory_find_pinned(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct view_list views;
    struct place place = {0};
    int of_any_producer;
    if (!PyArg_ParseTuple(arguments, "O&ip", view_list_convert, &views, &place.gpu,
                          &of_any_producer))
        return NULL;
    struct view *found[2] = {0};
    struct section section;
    gfy_status status = section_enter(&section, place);
    if (status == GFY_OK)
        status = find_pinned(&section, &views, of_any_producer, found);
    PyObject *result = section_leave(&section, status) ? PyList_New(0) : NULL;
    for (size_t i = 0; result && i < COUNT_OF(found); i++)
        if (found[i] && PyList_Append(result, &found[i]->base) < 0)
            Py_CLEAR(result);
    view_list_clear(&views);
    return result;
}

int memory_add(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"allocate_pinned", memory_allocate_pinned, METH_VARARGS, NULL},
        {"pin", memory_pin, METH_VARARGS, NULL},
        {"locate", memory_locate, METH_VARARGS, NULL},
        {"find_pinned", memory_find_pinned, METH_VARARGS, NULL},
        {0}};
    return PyModule_AddFunctions(module, functions);
}
