/* Starts the engine, and carries the copies that the judge allows.
 *
 * There is no lock, so neither a fork nor a library's constructor can meet one that is held. The
 * engine is never closed: at exit, other threads may still be copying. */
#include "ferry.h"

#include "engine/workers.h"
#include "judge.h"
#include "os/clock.h"
#include "report.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Beyond this many at once on a GPU, a copy might have to queue behind a stalled stream's. */
#define MAX_CALLERS 8
/* Each try at preparing a context takes longer than the copy, so a hopeless GPU is given up. */
#define MAX_SHORTAGES 3
/* Any more share their limits. */
#define MAX_GPUS 64
/* Counting the cores reads several files, so an answer of one is kept for this long. */
#define RECOUNT_CORES_NS OS_SECOND

struct gpu {
    atomic_uint callers;
    atomic_uint shortages; /* of memory, in a row */
};

enum stage {
    STAGE_UNTRIED,
    STAGE_STARTING,
    STAGE_READY,
    STAGE_FAILED,
    STAGE_FORKED
};

_Thread_local bool ferry_inside;

static _Atomic enum stage driver_stage;
static struct cuda_driver driver;
static _Atomic enum stage engine_stage;
static gfy_engine *engine;
static struct gpu gpus[MAX_GPUS];
static _Atomic uint64_t one_core_until_ns;

struct ferry_visit ferry_enter(void)
{
    struct ferry_visit visit = {.was_inside = ferry_inside, .error_number = errno};
    ferry_inside = true;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &visit.cancel_state);
    return visit;
}

void ferry_leave(struct ferry_visit visit)
{
    pthread_setcancelstate(visit.cancel_state, NULL);
    ferry_inside = visit.was_inside;
    errno = visit.error_number;
}

static void disown_in_child(void)
{
    if (engine_stage != STAGE_UNTRIED || driver_stage == STAGE_STARTING)
        driver_stage = STAGE_FORKED;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, disown_in_child);
}

/* The first thread to come runs `start`. Others do not wait for it. */
static enum verdict start_once(_Atomic enum stage *stage, gfy_status (*start)(void))
{
    enum stage seen = *stage;
    if (seen == STAGE_UNTRIED && atomic_compare_exchange_strong(stage, &seen, STAGE_STARTING)) {
        *stage = seen = start() == GFY_OK ? STAGE_READY : STAGE_FAILED;
        if (seen == STAGE_FAILED)
            report_problem(gfy_last_error());
        dlerror(); /* or the program would find one of our failed lookups there */
    }
    switch (seen) {
    case STAGE_READY:
        return VERDICT_TAKE;
    case STAGE_STARTING:
        return VERDICT_STARTING;
    case STAGE_FORKED:
        return VERDICT_FORKED;
    default:
        return VERDICT_NO_ENGINE;
    }
}

static gfy_status find_driver(void)
{
    return cuda_driver_find(&driver);
}

/* Loading a kernel waits for those that are running, and one of them may be waiting for this very
 * copy. The driver's copy needs no free multiprocessor either. */
static gfy_status open_engine(void)
{
    gfy_options options = GFY_OPTIONS_INIT;
    options.no_kernels = 1;
    uint64_t start_ns = os_clock_ns();
    TRY(gfy_open(&options, &engine));
    report_opened(engine, driver.emulated, os_clock_ns() - start_ns);
    return GFY_OK;
}

static bool is_linear(const struct box *box)
{
    return box->extent.rows == 1 && box->extent.slices == 1;
}

static gfy_status queue_box(const struct box *box, CUstream stream)
{
    const struct end *dst = &box->dst;
    const struct end *src = &box->src;
    if (dst->type == CU_MEMORYTYPE_ARRAY)
        return gfy_copy_to_array(engine, dst->array, src->address, src->pitch, box->extent, stream);
    if (src->type == CU_MEMORYTYPE_ARRAY)
        return gfy_copy_from_array(engine, dst->address, dst->pitch, src->array, box->extent,
                                   stream);
    if (is_linear(box))
        return gfy_copy(engine, dst->address, src->address, box_bytes(box), stream);
    return gfy_copy_3d(engine, dst->address, dst->pitch, src->address, src->pitch, box->extent,
                       stream);
}

static gfy_status queue_batch(const struct request *request)
{
    gfy_piece *pieces = calloc(request->count, sizeof *pieces);
    if (!pieces)
        return error_no_memory("a batch");
    size_t count = 0;
    gfy_status status = GFY_OK;
    for (size_t i = 0; i < request->count && status == GFY_OK; i++) {
        const struct box *box = &request->boxes[i];
        if (is_linear(box))
            pieces[count++] = (gfy_piece){box->dst.address, box->src.address, box_bytes(box)};
        else
            status = queue_box(box, request->stream);
    }
    if (status == GFY_OK)
        status = gfy_copy_batch(engine, pieces, count, request->stream);
    free(pieces);
    return status;
}

/* After a failure the driver makes the whole copy again, or gives its own error. */
static enum verdict carry(const struct request *request, struct gpu *gpu)
{
    gfy_status status =
        request->is_batch ? queue_batch(request) : queue_box(request->boxes, request->stream);
    if (status == GFY_OK)
        status = gfy_wait(engine, request->stream);
    gpu->shortages = status == GFY_ERROR_NO_MEMORY ? gpu->shortages + 1 : 0;
    if (status == GFY_OK)
        return VERDICT_TAKE;
    report_problem(gfy_last_error());
    /* Part of it may be queued, unless a single copy was refused outright. */
    if (request->is_batch || (status != GFY_ERROR_ARGUMENT && status != GFY_ERROR_UNSUPPORTED))
        gfy_wait(engine, request->stream);
    return VERDICT_FAILED;
}

static enum verdict carry_if_room(const struct request *request)
{
    struct gpu *gpu = &gpus[request->gpu % MAX_GPUS];
    if (gpu->shortages >= MAX_SHORTAGES)
        return VERDICT_NO_ENGINE;
    enum verdict verdict = gpu->callers++ < MAX_CALLERS ? carry(request, gpu) : VERDICT_CROWDED;
    gpu->callers--;
    return verdict;
}

/* On one core, staging is the same memcpy as the driver's. Two are already faster than the driver.
 * An open engine keeps its cores, and a bad variable is left for gfy_open to report. */
static bool has_one_core(void)
{
    if (engine_stage != STAGE_UNTRIED)
        return false;
    if (os_clock_ns() < one_core_until_ns)
        return true;
    struct workers workers = {0};
    if (workers_init(&workers, 0) != GFY_OK || !workers_have_one_core(&workers))
        return false;
    one_core_until_ns = os_clock_ns() + RECOUNT_CORES_NS;
    return true;
}

static enum verdict judge_and_carry(struct request *request)
{
    enum verdict verdict = judge_request(&driver, request);
    /* What is taken from a GPU that reaches pageable memory is a file, which one core copies
     * faster. */
    if (verdict == VERDICT_TAKE)
        verdict = !request->gpu_reaches_pageable && has_one_core()
                      ? VERDICT_ONE_CORE
                      : start_once(&engine_stage, open_engine);
    return verdict == VERDICT_TAKE ? carry_if_room(request) : verdict;
}

static enum verdict carry_relaxed(struct request *request)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (driver.cuThreadExchangeStreamCaptureMode(&mode) != CUDA_SUCCESS)
        return VERDICT_NO_CONTEXT;
    enum verdict verdict = judge_and_carry(request);
    driver.cuThreadExchangeStreamCaptureMode(&mode);
    return verdict;
}

enum verdict ferry_carry(struct request *request)
{
    if (ferry_inside)
        return VERDICT_DOUBTFUL;
    struct ferry_visit visit = ferry_enter();
    enum verdict verdict = start_once(&driver_stage, find_driver);
    if (verdict == VERDICT_TAKE)
        verdict = carry_relaxed(request);
    ferry_leave(visit);
    return verdict;
}
