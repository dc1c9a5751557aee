/* Allocates, pins and locates memory. */
#include "native.h"

#include "base/number.h"
#include "memory/lookup_guard.h"
#include "os/pages.h"

/* DLPack asks for this much, and JAX copies what has less than 64. */
#define HOST_ALIGNMENT 256

static gfy_status free_library(const struct section *section, const struct resource *memory)
{
    return gfy_free(section->engine, memory->pointer);
}

static PyObject *memory_allocate(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct resource memory = {.release = free_library};
    Py_ssize_t bytes;
    int pinned;
    if (!PyArg_ParseTuple(arguments, "nip", &bytes, &memory.place.gpu, &pinned))
        return NULL;
    struct section section;
    gfy_status status = section_enter(&section, memory.place);
    if (status == GFY_OK)
        status = gfy_alloc(section.engine, pinned ? GFY_MEMORY_PINNED : GFY_MEMORY_DEVICE,
                           memory.place.gpu, (size_t)bytes, &memory.pointer);
    return section_leave(&section, status) ? handle_create(memory, NULL) : NULL;
}

static gfy_status free_host(const struct section *Py_UNUSED(section), const struct resource *memory)
{
    if (memory->container)
        free(memory->container);
    else
        os_pages_unmap(memory->pointer, memory->bytes);
    return GFY_OK;
}

/* Large arrays get huge pages, since a download into new memory is bound by page faults. */
static PyObject *memory_allocate_host(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    Py_ssize_t bytes;
    if (!PyArg_ParseTuple(arguments, "n", &bytes))
        return NULL;
    struct resource memory = {.release = free_host, .on_host = true, .bytes = (size_t)bytes};
    if (memory.bytes >= 2 * OS_HUGE_PAGE_BYTES) {
        memory.pointer = os_pages_map(memory.bytes, OS_PAGES_HUGE, -1);
    } else if ((memory.container = malloc(memory.bytes + HOST_ALIGNMENT))) {
        memory.pointer = cuda_pointer(size_round_up((size_t)memory.container, HOST_ALIGNMENT));
    }
    if (!memory.pointer)
        return PyErr_Format(PyExc_MemoryError, "out of host memory for %zd bytes", bytes);
    return handle_create(memory, NULL);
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

int memory_add(PyObject *module)
{
    static PyMethodDef functions[] = {{"allocate", memory_allocate, METH_VARARGS, NULL},
                                      {"allocate_host", memory_allocate_host, METH_VARARGS, NULL},
                                      {"pin", memory_pin, METH_VARARGS, NULL},
                                      {"locate", memory_locate, METH_VARARGS, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions);
}
