/* The process's one engine, the context that a call runs in, and exceptions for its failures. */
#include "native.h"

#include "cuda/green.h"
#include "engine/options.h"
#include "os/thread.h"

#include <pthread.h>

/* Started at first use, so that a parent that only imports the package can still fork. Never
 * closed, since other threads and late finalizers may use it until the process ends. */
static struct {
    _Atomic bool used; /* set before the lock is first taken, so no child waits for it */
    bool inherited;    /* a parent had used it */
    os_mutex lock;     /* guards the making of what follows */
    struct cuda_driver cuda;
    _Atomic(CUcontext) *_Atomic primaries; /* one a GPU. Set once `cuda` is ready */
    gfy_options options;
    gfy_engine *_Atomic engine;
} shared = {.options = GFY_OPTIONS_INIT};

static PyObject *general_error;
static PyObject *no_gpu_error;

/* Asking for the process's id instead would put a system call into every section. */
static void note_fork(void)
{
    shared.inherited = shared.used;
}

static gfy_status claim_process(void)
{
    if (!shared.used)
        shared.used = true;
    if (!shared.inherited)
        return GFY_OK;
    return error_set(GFY_ERROR_FORKED,
                     "gpuferry was used before this process was forked, and CUDA does not survive "
                     "a fork. Fork before the first transfer, or use the start method 'spawn'");
}

static gfy_status load_driver(void)
{
    if (shared.primaries)
        return GFY_OK;
    TRY(cuda_driver_load(&shared.cuda));
    shared.primaries = calloc((size_t)shared.cuda.gpus, sizeof(_Atomic(CUcontext)));
    return shared.primaries ? GFY_OK : error_no_memory("the list of GPUs");
}

static gfy_status open_engine(void)
{
    if (shared.engine)
        return GFY_OK;
    gfy_engine *engine;
    TRY(gfy_open(&shared.options, &engine));
    shared.engine = engine;
    return GFY_OK;
}

static gfy_status with_lock(gfy_status (*make)(void))
{
    os_mutex_lock(&shared.lock);
    gfy_status status = make();
    os_mutex_unlock(&shared.lock);
    return status;
}

static gfy_status find_primary(int gpu, CUcontext *context)
{
    if (gpu >= shared.cuda.gpus)
        return error_set(GFY_ERROR_ARGUMENT, "there is no GPU %d: the last is number %d", gpu,
                         shared.cuda.gpus - 1);
    *context = shared.primaries[gpu];
    if (*context)
        return GFY_OK;
    TRY(CUDA_CALL(&shared.cuda, cuDevicePrimaryCtxRetain, context, gpu));
    shared.primaries[gpu] = *context;
    return GFY_OK;
}

/* Replaces the current context with the place's own, if that is another. */
static gfy_status choose_context(struct place place, CUcontext *context)
{
    CUstream stream = place.stream;
    if (stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD) {
        /* A failed context will not name itself. The call proper reports the fault. */
        CUresult result = green_stream_context(&shared.cuda, stream, context);
        return cuda_is_fault(result) ? GFY_OK : cuda_check(&shared.cuda, result, "cuStreamGetCtx");
    }
    if (*context && place.gpu == NO_GPU)
        return GFY_OK;
    CUdevice current;
    if (*context && shared.cuda.cuCtxGetDevice(&current) == CUDA_SUCCESS && current == place.gpu)
        return GFY_OK;
    return find_primary(place.gpu < 0 ? 0 : place.gpu, context);
}

static gfy_status switch_context(struct section *section, struct place place)
{
    CUcontext callers;
    TRY(CUDA_CALL(section->cuda, cuCtxGetCurrent, &callers));
    CUcontext context = callers;
    TRY(choose_context(place, &context));
    if (context == callers)
        return GFY_OK;
    TRY(CUDA_CALL(section->cuda, cuCtxPushCurrent, context));
    section->pushed = true;
    return GFY_OK;
}

void section_enter_host(struct section *section)
{
    *section = (struct section){.thread = PyEval_SaveThread()};
}

gfy_status section_enter(struct section *section, struct place place)
{
    gfy_status claimed = claim_process();
    section_enter_host(section);
    TRY(claimed);
    if (!shared.primaries)
        TRY(with_lock(load_driver));
    section->cuda = &shared.cuda;
    /* In the default mode our calls would spoil another thread's graph capture. */
    section->callers_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    TRY(CUDA_CALL(section->cuda, cuThreadExchangeStreamCaptureMode, &section->callers_mode));
    section->relaxed = true;
    TRY(switch_context(section, place));
    /* Only now, so that no GPU is prepared but the one in use. */
    if (!shared.engine)
        TRY(with_lock(open_engine));
    section->engine = shared.engine;
    return GFY_OK;
}

static PyObject *exception_for(gfy_status status)
{
    switch (status) {
    case GFY_ERROR_ARGUMENT:
        return PyExc_ValueError;
    case GFY_ERROR_IO:
    case GFY_ERROR_BUSY:
        return PyExc_OSError;
    case GFY_ERROR_NO_MEMORY:
        return PyExc_MemoryError;
    case GFY_ERROR_TIMEOUT:
        return PyExc_TimeoutError;
    case GFY_ERROR_NO_GPU:
        return no_gpu_error;
    default:
        return general_error;
    }
}

static bool report(gfy_status status)
{
    if (status != GFY_OK)
        PyErr_Format(exception_for(status), "%s", gfy_last_error());
    return status == GFY_OK;
}

bool section_leave(struct section *section, gfy_status status)
{
    CUcontext popped;
    if (section->pushed)
        section->cuda->cuCtxPopCurrent(&popped);
    if (section->relaxed)
        section->cuda->cuThreadExchangeStreamCaptureMode(&section->callers_mode);
    PyEval_RestoreThread(section->thread);
    return report(status);
}

PyObject *section_finish(struct section *section, gfy_status status)
{
    return section_leave(section, status) ? Py_NewRef(Py_None) : NULL;
}

static gfy_status configure(gfy_options options)
{
    gfy_options checked;
    options.workers = options.workers ? options.workers : shared.options.workers;
    options.staging_bytes =
        options.staging_bytes ? options.staging_bytes : shared.options.staging_bytes;
    TRY(options_read(&options, &checked));
    if (shared.engine && (options.workers != shared.options.workers ||
                          options.staging_bytes != shared.options.staging_bytes))
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "gpuferry is already in use. Call configure before anything else");
    shared.options = options;
    return GFY_OK;
}

/* It leaves `used` alone, so that a parent can configure its children. Before the first use the GIL
 * guards the options, which is why `used` is set under it. */
static PyObject *section_configure(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    Py_ssize_t workers;
    Py_ssize_t staging_bytes;
    if (!PyArg_ParseTuple(arguments, "nn", &workers, &staging_bytes))
        return NULL;
    gfy_options options = {
        .size = sizeof options, .workers = (size_t)workers, .staging_bytes = (size_t)staging_bytes};
    if (!shared.used)
        return report(configure(options)) ? Py_NewRef(Py_None) : NULL;
    struct section section;
    gfy_status status = claim_process();
    section_enter_host(&section);
    if (status == GFY_OK) {
        os_mutex_lock(&shared.lock);
        status = configure(options);
        os_mutex_unlock(&shared.lock);
    }
    return section_finish(&section, status);
}

int section_add(PyObject *module)
{
    static PyMethodDef functions[] = {{"configure", section_configure, METH_VARARGS, NULL}, {0}};
    if (PyModule_AddFunctions(module, functions) < 0)
        return -1;
    if (pthread_atfork(NULL, NULL, note_fork) != 0) {
        PyErr_NoMemory();
        return -1;
    }
    general_error = PyErr_NewExceptionWithDoc(
        "gpuferry.Error", "The GPU or its driver failed, or cannot serve the request now.",
        PyExc_RuntimeError, NULL);
    if (PyModule_AddObjectRef(module, "Error", general_error) < 0)
        return -1;
    no_gpu_error = PyErr_NewExceptionWithDoc(
        "gpuferry.NoGPUError", "There is no usable driver or GPU.", general_error, NULL);
    return PyModule_AddObjectRef(module, "NoGPUError", no_gpu_error);
}
