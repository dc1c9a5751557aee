/* Opens and flushes files. tensors.c reads and writes them. */
#include "native.h"

#include "base/number.h"
#include "file/file.h"

static gfy_status close_file(const struct section *Py_UNUSED(section), const struct resource *file)
{
    return gfy_file_close(file->pointer);
}

static PyObject *files_adopt_file(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct resource resource = {.release = close_file};
    int descriptor;
    int writing;
    int cached = 0;
    if (!PyArg_ParseTuple(arguments, "ipi|p", &descriptor, &writing, &resource.place.gpu, &cached))
        return NULL;
    unsigned flags = (writing ? GFY_FILE_WRITE : GFY_FILE_READ) | (cached ? GFY_FILE_CACHED : 0U);
    struct section section;
    gfy_file *file = NULL;
    gfy_status status = section_enter(&section, resource.place);
    if (status == GFY_OK)
        status = gfy_file_adopt(section.engine, descriptor, flags, &file);
    resource.pointer = file;
    return section_leave(&section, status) ? handle_create(resource, NULL) : NULL;
}

static PyObject *files_file_size(PyObject *Py_UNUSED(module), PyObject *handle)
{
    struct resource *file;
    if (!handle_convert(handle, &file))
        return NULL;
    struct section section;
    uint64_t bytes = 0;
    section_enter_host(&section);
    gfy_status status = gfy_file_size(file->pointer, &bytes);
    return section_leave(&section, status) ? PyLong_FromUnsignedLongLong(bytes) : NULL;
}

static PyObject *files_sync_file(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct place place;
    struct resource *file;
    if (!PyArg_ParseTuple(arguments, "O&O&", place_convert, &place, handle_convert, &file))
        return NULL;
    struct section section;
    gfy_status status = section_enter(&section, place);
    if (status == GFY_OK)
        status = gfy_file_sync(file->pointer, place.stream);
    return section_finish(&section, status);
}

struct mapped_range {
    uintptr_t end;
    uint64_t file_end;
};

static void note_mapping(void *context, struct os_file_mapping mapping)
{
    struct mapped_range *range = context;
    uint64_t end = mapping.offset + (size_min(range->end, mapping.end) - mapping.start);
    range->file_end = size_max(range->file_end, end);
}

static PyObject *files_mapped_end(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct resource *file;
    void *start;
    void *end;
    if (!PyArg_ParseTuple(arguments, "O&(O&O&)", handle_convert, &file, pointer_convert, &start,
                          pointer_convert, &end))
        return NULL;
    os_file *os = ((gfy_file *)file->pointer)->os;
    struct mapped_range range = {(uintptr_t)end, 0};
    struct section section;
    section_enter_host(&section);
    if (os_file_may_be_mapped(os, (uintptr_t)start, range.end, false))
        os_file_visit_mappings(os, (uintptr_t)start, range.end, note_mapping, &range);
    return section_leave(&section, GFY_OK) ? PyLong_FromUnsignedLongLong(range.file_end) : NULL;
}

int files_add(PyObject *module)
{
    static PyMethodDef functions[] = {{"adopt_file", files_adopt_file, METH_VARARGS, NULL},
                                      {"file_size", files_file_size, METH_O, NULL},
                                      {"sync_file", files_sync_file, METH_VARARGS, NULL},
                                      {"mapped_end", files_mapped_end, METH_VARARGS, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions);
}
