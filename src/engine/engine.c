/* Opens and closes the engine. */
#include "engine/engine.h"

#include "base/log.h"
#include "base/trace.h"
#include "engine/context_guard.h"
#include "engine/options.h"
#include "os/clock.h"
#include "os/process.h"

#include <stdlib.h>

/* The driver tells of a graph's end from a thread of its own, some 250 us after the last call. */
#define GRAPH_NEWS_TRIES 20
#define GRAPH_NEWS_POLL_NS (500 * OS_MICROSECOND)

static struct {
    os_mutex lock; /* a leaf */
    os_condition visit_ended;
    gfy_engine *first;
    gfy_engine *first_kept; /* closed, but kept for the sake of a graph */
} engines;

gfy_status engine_check(const gfy_engine *engine)
{
    if (!engine)
        return error_set(GFY_ERROR_ARGUMENT, "engine is NULL");
    if (engine->process != os_process_id())
        return error_set(GFY_ERROR_FORKED,
                         "the engine was opened before this process was forked, and CUDA does not "
                         "survive a fork. Open it after the fork, or start a new program");
    return GFY_OK;
}

gfy_status engine_check_gpu(const gfy_engine *engine, const char *name, int gpu)
{
    if (gpu >= 0 && gpu < engine->cuda.gpus)
        return GFY_OK;
    return error_set(GFY_ERROR_ARGUMENT, "%s is %d, but the last GPU is number %d", name, gpu,
                     engine->cuda.gpus - 1);
}

void engine_attach(gfy_engine *engine, struct engine_member *member)
{
    os_mutex_lock(&engine->members_lock);
    member->next = engine->members;
    member->link = &engine->members;
    if (member->next)
        member->next->link = &member->next;
    engine->members = member;
    os_mutex_unlock(&engine->members_lock);
}

void engine_detach(gfy_engine *engine, struct engine_member *member)
{
    os_mutex_lock(&engine->members_lock);
    *member->link = member->next;
    if (member->next)
        member->next->link = member->link;
    os_mutex_unlock(&engine->members_lock);
}

static gfy_status await_users_in(gfy_engine *engine, const void *address, size_t bytes,
                                 bool await_calls)
{
    for (struct gpu_context *context = engine->contexts.first; context && await_calls;
         context = context->next)
        stream_states_await_calls(&context->streams);
    return gpu_contexts_finish(&engine->contexts, address, bytes);
}

/* Another engine's failure is left for that one to report. Its gfy_close waits meanwhile. */
gfy_status engine_await_users(gfy_engine *engine, const void *address, size_t bytes,
                              bool await_calls)
{
    os_mutex_lock(&engines.lock);
    for (gfy_engine *other = engines.first; other; other = other->next_open) {
        if (other == engine)
            continue;
        other->visitors++;
        os_mutex_unlock(&engines.lock);
        await_users_in(other, address, bytes, await_calls);
        os_mutex_lock(&engines.lock);
        other->visitors--;
        os_condition_broadcast(&engines.visit_ended);
    }
    os_mutex_unlock(&engines.lock);
    return await_users_in(engine, address, bytes, await_calls);
}

static void list(gfy_engine *engine)
{
    os_mutex_lock(&engines.lock);
    engine->next_open = engines.first;
    engines.first = engine;
    os_mutex_unlock(&engines.lock);
}

/* An engine that failed to open was never listed. */
static void unlist(gfy_engine *engine)
{
    os_mutex_lock(&engines.lock);
    while (engine->visitors)
        os_condition_wait(&engines.visit_ended, &engines.lock, OS_FOREVER);
    gfy_engine **link = &engines.first;
    while (*link && *link != engine)
        link = &(*link)->next_open;
    if (*link)
        *link = engine->next_open;
    os_mutex_unlock(&engines.lock);
}

/* Frees a closed engine, unless a graph still needs its workers. */
static void free_or_keep(gfy_engine *engine, int tries)
{
    while (gpu_contexts_keep_for_graphs(&engine->contexts)) {
        if (--tries > 0) {
            os_clock_sleep_ns(GRAPH_NEWS_POLL_NS);
            continue;
        }
        os_mutex_lock(&engines.lock);
        engine->next_open = engines.first_kept;
        engines.first_kept = engine;
        os_mutex_unlock(&engines.lock);
        return;
    }
    gpu_contexts_destroy(&engine->contexts);
    free(engine->peers_listed);
    free(engine);
}

/* Unpinning waits for the GPU, so only gfy_close, which may wait anyway, can do this. */
static void free_kept_engines(void)
{
    os_mutex_lock(&engines.lock);
    gfy_engine *kept = engines.first_kept;
    engines.first_kept = NULL;
    os_mutex_unlock(&engines.lock);
    for (gfy_engine *next; kept; kept = next) {
        next = kept->next_open;
        free_or_keep(kept, 1);
    }
}

static gfy_status destroy(gfy_engine *engine)
{
    struct error first = {0};
    struct context_guard guard;
    context_guard_enter(&guard, engine);
    error_keep(&first, gpu_contexts_finish_all(&engine->contexts));
    while (engine->members)
        error_keep(&first, engine->members->close(engine->members));
    unlist(engine);
    error_keep(&first, gpu_contexts_report(&engine->contexts));
    allocations_destroy(engine);
    watchdog_stop(engine);
    struct cuda_driver cuda = engine->cuda;
    guard.cuda = &cuda;
    free_kept_engines();
    free_or_keep(engine, GRAPH_NEWS_TRIES);
    context_guard_leave(&guard);
    return error_raise(&first);
}

static gfy_status start(gfy_engine *engine, const gfy_options *options)
{
    struct context_guard guard;
    int gpus = engine->cuda.gpus;
    engine->peers_listed = calloc((size_t)gpus * (size_t)gpus, sizeof(bool));
    if (!engine->peers_listed)
        return error_no_memory("the pairs of GPUs");
    TRY(peer_policy_read(&engine->cuda, options->peers, &engine->peer_policy,
                         engine->peers_listed));
    LOG(LOG_INFO,
        "gpuferry %s opens an engine on %d %sGPU(s), with at most %zu bytes of staging memory for "
        "each",
        gfy_version(), gpus, engine->cuda.emulated ? "emulated " : "", options->staging_bytes);
    TRY(gpu_contexts_init(&engine->contexts, &engine->cuda, options));
    gfy_status status = context_guard_enter(&guard, engine);
    if (status == GFY_OK)
        status = context_guard_use_stream(&guard, NULL);
    if (status == GFY_OK)
        engine->contexts.home = guard.context;
    context_guard_leave(&guard);
    return status;
}

static gfy_status open_engine(const gfy_options *options, gfy_engine **engine)
{
    if (!engine)
        return error_set(GFY_ERROR_ARGUMENT, "engine is NULL");
    *engine = NULL;
    gfy_options chosen;
    struct cuda_driver cuda;
    log_configure();
    TRY(options_read(options, &chosen));
    TRY(cuda_driver_load(&cuda));
    gfy_engine *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory("the engine");
    opened->cuda = cuda;
    opened->process = os_process_id();

    struct error failure = {0};
    trace_begin("gfy_open");
    error_keep(&failure, start(opened, &chosen));
    trace_end();
    if (failure.status == GFY_OK) {
        list(opened);
        watchdog_start(opened);
        *engine = opened;
    } else {
        destroy(opened);
    }
    return error_raise(&failure);
}

gfy_status gfy_open(const gfy_options *options, gfy_engine **engine)
{
    int cancel_state = os_thread_defer_cancel();
    gfy_status status = open_engine(options, engine);
    os_thread_restore_cancel(cancel_state);
    return status;
}

gfy_status gfy_close(gfy_engine *engine)
{
    if (!engine)
        return GFY_OK;
    TRY(engine_check(engine));
    return destroy(engine);
}
