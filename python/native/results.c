/* Makes new arrays, many at once, from the pools or from new memory. */
#include "view.h"

#include "base/number.h"
#include "cuda/green.h"
#include "memory_pool.h"
#include "os/clock.h"
#include "os/pages.h"
#include "os/posix/cgroup.h"

#include <unistd.h>

/* DLPack asks for this much, and JAX copies what has less than 64. */
#define HOST_ALIGNMENT 256
/* Below this, malloc reuses memory by itself. */
#define MIN_POOLED_HOST_BYTES (256 * KIB)
/* The driver makes smaller allocations quickly, so they are worth a fence only in numbers. */
#define MIN_FENCED_BYTES MIB
#define MIN_FENCED_BLOCKS 256
/* On an idle GPU a new fence passes within microseconds. It is given about as long as allocating
 * would take: this much, and a nanosecond a KiB. */
#define FENCE_PATIENCE_NS (100 * OS_MICROSECOND)
#define MAX_FRAMEWORK_STREAMS 40

/* Packs the strides: in C's order, in Fortran's, or ('K') in that of the model's own strides. */
static void lay_out(struct view *view, const struct view *model, int order)
{
    int moving[VIEW_MAX_DIMENSIONS];
    int left = order == 'K' && !model->contiguous ? view_moving_axes(model, moving) : 0;
    size_t step = (size_t)view->item_bytes;
    for (int i = view->dimensions - 1; i >= 0; i--) {
        int axis = order == 'F' ? view->dimensions - 1 - i : i;
        if (left && model->shape[i] > 1 && model->strides[i])
            axis = moving[--left];
        view->shape[axis] = model->shape[axis];
        view->strides[axis] = (Py_ssize_t)step;
        step *= size_max((size_t)model->shape[axis], 1);
    }
}

/* A view with no memory yet. */
static PyObject *outline(const struct view *model, PyObject *dtype, int order, int gpu)
{
    PyObject *itemsize = PyTuple_GetItem(dtype, DTYPE_ITEMSIZE);
    struct view *view = itemsize ? view_create() : NULL;
    if (!view)
        return NULL;
    view->dtype = Py_NewRef(dtype);
    view->item_bytes = PyLong_AsSsize_t(itemsize);
    view->dimensions = model->dimensions;
    view->gpu = gpu;
    lay_out(view, model, order);
    return view_result(view, view->item_bytes >= 0 && view_measure(view, false));
}

static void attach(struct view *view, struct block *block)
{
    view->block = block;
    view->address = block->address;
}

static struct block *describe_block(struct memory_pool *pool, size_t bytes)
{
    struct block *block = malloc(sizeof *block);
    if (block)
        *block =
            (struct block){.pool = pool, .bytes = size_round_up(bytes, MEMORY_POOL_UNIT_BYTES)};
    return block;
}

/* Within a container, its limit. */
static size_t host_memory_bytes(void)
{
    static const char *const limits[] = {"/sys/fs/cgroup/memory.max",
                                         "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
    size_t bytes = (size_t)sysconf(_SC_PHYS_PAGES) * os_page_bytes();
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        char text[64];
        size_t limit = sysfs_read_line(limits[i], text, sizeof text) ? strtoull(text, NULL, 10) : 0;
        bytes = limit ? size_min(bytes, limit) : bytes;
    }
    return bytes;
}

static struct block *small_host_block(size_t bytes)
{
    struct block *block = malloc(sizeof *block + HOST_ALIGNMENT + bytes);
    if (block)
        *block = (struct block){
            .address = cuda_pointer(size_round_up((size_t)(block + 1), HOST_ALIGNMENT))};
    return block;
}

/* A download into new memory is bound by page faults. So it gets huge pages, and is kept. */
static struct block *large_host_block(size_t bytes)
{
    struct memory_pool *pool = memory_pool_find(NO_GPU, 0);
    if (!pool && !(pool = memory_pool_create(NO_GPU, 0, host_memory_bytes())))
        return NULL;
    struct block *block = memory_pool_take(pool, bytes);
    if (block || !(block = describe_block(pool, bytes)))
        return block;
    block->address =
        os_pages_map(block->bytes, bytes >= OS_HUGE_PAGE_BYTES ? OS_PAGES_HUGE : 0, -1);
    if (block->address)
        return block;
    free(block);
    return NULL;
}

static bool place_on_host(const struct view_list *views)
{
    for (size_t i = 0; i < views->count; i++) {
        size_t bytes = (size_t)views->items[i]->bytes;
        struct block *block =
            bytes < MIN_POOLED_HOST_BYTES ? small_host_block(bytes) : large_host_block(bytes);
        if (!block) {
            PyErr_Format(PyExc_MemoryError, "out of host memory for %zu bytes", bytes);
            return false;
        }
        attach(views->items[i], block);
    }
    return true;
}

static gfy_status identify_context(const struct section *section, unsigned long long *id)
{
    CUcontext context;
    TRY(green_current_context(section->cuda, &context));
    return CUDA_CALL(section->cuda, cuCtxGetId, context, id);
}

/* The pool of the context that the library would allocate in. */
static struct memory_pool *gpu_pool(int gpu)
{
    struct section section;
    unsigned long long id = 0;
    gfy_status status = section_enter(&section, (struct place){.gpu = gpu});
    if (status == GFY_OK)
        status = identify_context(&section, &id);
    if (!section_leave(&section, status))
        return NULL;
    struct memory_pool *pool = memory_pool_find(gpu, id);
    if (pool)
        return pool;
    size_t free_bytes;
    size_t all_bytes = 0;
    status = section_enter(&section, (struct place){.gpu = gpu});
    if (status == GFY_OK)
        status = CUDA_CALL(section.cuda, cuMemGetInfo, &free_bytes, &all_bytes);
    if (!section_leave(&section, status))
        return NULL;
    if (!(pool = memory_pool_find(gpu, id)) && !(pool = memory_pool_create(gpu, id, all_bytes)))
        PyErr_NoMemory();
    return pool;
}

static bool lacks_memory(const struct view *view)
{
    return view->bytes && !view->block;
}

static size_t bytes_lacking(const struct view_list *views)
{
    size_t bytes = 0;
    for (size_t i = 0; i < views->count; i++)
        if (lacks_memory(views->items[i]))
            bytes = size_min(bytes + (size_t)views->items[i]->bytes, PY_SSIZE_T_MAX);
    return bytes;
}

static void take_ready(struct memory_pool *pool, const struct view_list *views,
                       uint64_t patience_ns)
{
    fences_poll(&pool->fences, pool->gpu, patience_ns);
    memory_pool_promote(pool);
    for (size_t i = 0; i < views->count; i++) {
        struct view *view = views->items[i];
        struct block *block =
            lacks_memory(view) ? memory_pool_take(pool, (size_t)view->bytes) : NULL;
        if (block)
            attach(view, block);
    }
}

static bool wants_fence(const struct memory_pool *pool, size_t bytes)
{
    const struct block *last = pool->waiting.newest;
    return last && last->fence > pool->fences.claimed && !pool->fences.unusable &&
           (bytes >= MIN_FENCED_BYTES || pool->waiting.count >= MIN_FENCED_BLOCKS);
}

/* `capture_streams(gpu)` lists the handles on which a framework may be capturing a graph. */
static bool record_fence(struct memory_pool *pool, PyObject *capture_streams)
{
    PyObject *handles = PyObject_CallFunction(capture_streams, "i", pool->gpu);
    if (!handles)
        return false;
    CUstream streams[MAX_FRAMEWORK_STREAMS];
    size_t count = 0;
    for (; count < COUNT_OF(streams) && (Py_ssize_t)count < PyList_Size(handles); count++)
        streams[count] = PyLong_AsVoidPtr(PyList_GetItem(handles, (Py_ssize_t)count));
    Py_DECREF(handles);
    if (PyErr_Occurred())
        return false;
    fences_record(&pool->fences, pool->gpu, streams, count);
    return true;
}

static gfy_status allocate_lacking(const struct section *section, struct memory_pool *pool,
                                   const struct view_list *views)
{
    for (size_t i = 0; i < views->count; i++) {
        if (!lacks_memory(views->items[i]))
            continue;
        struct block *block = describe_block(pool, (size_t)views->items[i]->bytes);
        if (!block)
            return error_no_memory("an array's record");
        gfy_status status =
            gfy_alloc(section->engine, GFY_MEMORY_DEVICE, pool->gpu, block->bytes, &block->address);
        if (status != GFY_OK) {
            free(block);
            return status;
        }
        attach(views->items[i], block);
    }
    return GFY_OK;
}

static bool place_on_gpu(const struct view_list *views, int gpu, PyObject *capture_streams)
{
    struct memory_pool *pool = gpu_pool(gpu);
    if (!pool)
        return false;
    bool fenced = wants_fence(pool, bytes_lacking(views));
    if (fenced && !record_fence(pool, capture_streams))
        return false;
    take_ready(pool, views, 0);
    size_t lacking = bytes_lacking(views);
    if (lacking && fenced)
        take_ready(pool, views, FENCE_PATIENCE_NS + size_min(lacking, pool->idle_bytes) / KIB);
    if (!bytes_lacking(views))
        return true;
    struct section section;
    gfy_status status = section_enter(&section, (struct place){.gpu = gpu});
    if (status == GFY_OK)
        status = allocate_lacking(&section, pool, views);
    return section_leave(&section, status);
}

static PyObject *outline_all(const struct view_list *models, PyObject *dtypes, int order, int gpu)
{
    PyObject *results = PyList_New((Py_ssize_t)models->count);
    for (Py_ssize_t i = 0; results && i < (Py_ssize_t)models->count; i++) {
        const struct view *model = models->items[i];
        PyObject *dtype = dtypes == Py_None ? model->dtype : PyList_GetItem(dtypes, i);
        PyObject *view = dtype ? outline(model, dtype, order, gpu) : NULL;
        if (!view || PyList_SetItem(results, i, view) < 0)
            Py_CLEAR(results);
    }
    return results;
}

static PyObject *results_allocate(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct view_list views;
    PyObject *dtypes;
    PyObject *capture_streams;
    int order;
    int gpu;
    if (!PyArg_ParseTuple(arguments, "O&OCiO", view_list_convert, &views, &dtypes, &order, &gpu,
                          &capture_streams))
        return NULL;
    PyObject *results = outline_all(&views, dtypes, order, gpu);
    view_list_clear(&views);
    if (results &&
        !(view_list_convert(results, &views) &&
          (gpu == NO_GPU ? place_on_host(&views) : place_on_gpu(&views, gpu, capture_streams))))
        Py_CLEAR(results);
    view_list_clear(&views);
    return results;
}

static PyObject *results_trim(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return PyLong_FromSize_t(memory_pool_trim_all());
}

static PyObject *results_host_bytes(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return PyLong_FromSize_t(host_memory_bytes());
}

int results_add(PyObject *module)
{
    static PyMethodDef functions[] = {{"allocate", results_allocate, METH_VARARGS, NULL},
                                      {"trim", results_trim, METH_NOARGS, NULL},
                                      {"host_bytes", results_host_bytes, METH_NOARGS, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions);
}
