/* Makes and finds streams, and answers questions about them. */
#include "emulator/gpu/capture.h"
#include "emulator/gpu/handle.h"
#include "emulator/gpu/system.h"

#include <stdlib.h>

/* The per-thread streams of all contexts. */
static struct own_stream {
    struct own_stream *next;
    struct stream *stream;
} * own_streams;

static uint64_t last_id;

static struct stream *make(struct context *context, bool blocking, uint64_t turn)
{
    struct stream *stream = malloc(sizeof *stream);
    if (!stream)
        return NULL;
    *stream = (struct stream){.context = context,
                              .next = context->streams,
                              .id = ++last_id,
                              .channel = (unsigned)(turn % machine.channels),
                              .blocking = blocking,
                              .references = 1};
    context->streams = stream;
    return stream;
}

struct stream *stream_make(struct context *context, bool blocking)
{
    return make(context, blocking, context->streams_made++);
}

struct stream *stream_make_branch(const struct stream *trunk, unsigned branch)
{
    return make(trunk->context, false, trunk->channel + branch);
}

void stream_release(struct stream *stream)
{
    if (--stream->references)
        return;
    struct stream **link = &stream->context->streams;
    while (*link && *link != stream)
        link = &(*link)->next;
    if (*link)
        *link = stream->next;
    work_replace(&stream->last, NULL);
    race_retire(&stream->actor);
    free(stream);
}

void stream_abandon(struct stream *stream)
{
    capture_leave(stream);
    work_flush(stream->last);
    stream_release(stream);
}

static void destroy(void *stream)
{
    stream_abandon(stream);
}

static const struct handle_type stream_type = {destroy, &counts.streams};

static void abandon_own(const struct context *context, uint64_t owner)
{
    for (struct own_stream **link = &own_streams, *own; (own = *link);) {
        if (own->stream->context == context || own->stream->owner == owner) {
            *link = own->next;
            stream_abandon(own->stream);
            free(own);
        } else {
            link = &own->next;
        }
    }
}

void stream_abandon_all(struct context *context)
{
    abandon_own(context, 0);
    stream_abandon(context->legacy);
    context->legacy = NULL;
}

void stream_end_thread(void)
{
    state_lock();
    abandon_own(NULL, caller.id);
    state_unlock();
}

static struct stream *own_stream(struct context *context)
{
    for (struct own_stream *own = own_streams; own; own = own->next)
        if (own->stream->context == context && own->stream->owner == caller.id)
            return own->stream;
    struct own_stream *own = malloc(sizeof *own);
    struct stream *stream = own ? stream_make(context, true) : NULL;
    if (!stream) {
        free(own);
        return NULL;
    }
    stream->owner = caller.id;
    *own = (struct own_stream){own_streams, stream};
    own_streams = own;
    system_watch_thread();
    return stream;
}

static bool is_special(CUstream handle)
{
    return !handle || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
}

static CUresult find_made(CUstream handle, struct stream **stream)
{
    *stream = handle_peek(&stream_type, handle);
    REQUIRE(*stream, CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(!(*stream)->green || (*stream)->green->alive, CUDA_ERROR_CONTEXT_IS_DESTROYED);
    return CUDA_SUCCESS;
}

static CUresult find(CUstream handle, struct stream **stream)
{
    if (!is_special(handle))
        return find_made(handle, stream);
    struct context *context = context_current();
    REQUIRE(context, CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE(context->alive, CUDA_ERROR_CONTEXT_IS_DESTROYED);
    bool is_own = handle ? handle == CU_STREAM_PER_THREAD : caller.per_thread;
    const struct context *green = context_current_green();
    if (green)
        return is_own ? CUDA_ERROR_INVALID_HANDLE : find_made(green->default_stream, stream);
    *stream = is_own ? own_stream(context) : context->legacy;
    return *stream ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult stream_find(CUstream handle, struct stream **stream)
{
    PASS(find(handle, stream));
    return context_health((*stream)->context);
}

CUresult stream_enter(CUstream handle, struct stream **stream)
{
    PASS(find(handle, stream));
    PASS(context_enter((*stream)->context));
    return find(handle, stream);
}

bool stream_any_busy(const struct context *context, bool only_blocking)
{
    for (const struct stream *stream = context->streams; stream; stream = stream->next)
        if (stream->first && (stream->blocking || !only_blocking))
            return true;
    return false;
}

static struct work *find_unfinished(const struct context *context, bool only_blocking,
                                    uint64_t serial)
{
    for (const struct stream *stream = context->streams; stream; stream = stream->next)
        if (stream->first && stream->first->serial <= serial &&
            (stream->blocking || !only_blocking))
            return stream->last && stream->last->serial <= serial ? stream->last : stream->first;
    return NULL;
}

/* Finished work releases its context, and if its stream is blocking the context's `legacy`. */
static void observe_all(struct context *context, bool only_blocking)
{
    race_acquire(only_blocking ? (void *)&context->legacy : (void *)context);
}

static void flush_all(const struct context *context, bool only_blocking)
{
    for (const struct stream *stream = context->streams; stream; stream = stream->next)
        if (stream->blocking || !only_blocking)
            work_flush(stream->last);
}

void stream_await_all(struct context *context, bool only_blocking)
{
    flush_all(context, only_blocking);
    uint64_t serial = 0;
    for (const struct stream *stream = context->streams; stream; stream = stream->next)
        if (stream->last)
            serial = size_max(serial, stream->last->serial);
    struct work *work = NULL;
    do {
        work_replace(&work, find_unfinished(context, only_blocking, serial));
        if (work)
            work_await(work);
    } while (work);
    observe_all(context, only_blocking);
}

CUresult stream_mark_all(struct context *context, struct work **mark)
{
    struct stream *marks = make(context, false, 0);
    REQUIRE(marks, CUDA_ERROR_OUT_OF_MEMORY);
    observe_all(context, false);
    CUresult result = CUDA_SUCCESS;
    for (const struct stream *each = marks->next; each && !result; each = each->next)
        if (each->first)
            result = stream_append(marks, &task_mark, each->last);
    if (result == CUDA_SUCCESS)
        work_replace(mark, marks->last);
    stream_release(marks);
    return result;
}

/* The list may change during a wait, so each starts from its head again. */
void stream_await_green(const struct context *green)
{
    for (uint64_t id = 0;;) {
        const struct stream *next = NULL;
        for (const struct stream *each = green->parent->streams; each; each = each->next)
            if (each->green == green && each->id > id && (!next || each->id < next->id))
                next = each;
        if (!next)
            return;
        id = next->id;
        work_synchronize(next->last, green->parent);
    }
}

CUresult stream_open(struct context *context, struct context *green, bool blocking,
                     CUstream *handle)
{
    struct stream *stream = stream_make(context, blocking);
    if (stream)
        stream->green = green;
    *handle = handle_open(&stream_type, stream, context);
    return *handle ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult emulated_cuStreamCreate(CUstream *handle, unsigned flags)
{
    REQUIRE_VALID(handle && flags <= CU_STREAM_NON_BLOCKING);
    return stream_open(context_current(), context_current_green(), !flags, handle);
}

CUresult emulated_cuStreamDestroy(CUstream handle)
{
    PASS(handle_enter(&stream_type, handle));
    handle_close(handle);
    return CUDA_SUCCESS;
}

CUresult emulated_cuStreamGetCtx(CUstream handle, CUcontext *context)
{
    struct stream *stream;
    REQUIRE_VALID(context);
    PASS(stream_find(handle, &stream));
    *context = (CUcontext)(stream->green ? stream->green : stream->context);
    return CUDA_SUCCESS;
}

CUresult emulated_cuStreamGetCtx_v2(CUstream handle, CUcontext *context, CUgreenCtx *green)
{
    struct stream *stream;
    REQUIRE_VALID(context);
    PASS(stream_find(handle, &stream));
    *context = (CUcontext)stream->context;
    if (green)
        *green = (CUgreenCtx)stream->green;
    return CUDA_SUCCESS;
}

CUresult emulated_cuStreamGetId(CUstream handle, unsigned long long *id)
{
    struct stream *stream;
    REQUIRE_VALID(id);
    PASS(stream_find(handle, &stream));
    PASS(capture_forbid(stream));
    *id = stream->id;
    return CUDA_SUCCESS;
}

CUresult emulated_cuStreamGetFlags(CUstream handle, unsigned *flags)
{
    struct stream *stream;
    REQUIRE_VALID(flags);
    PASS(stream_find(handle, &stream));
    PASS(capture_forbid(stream));
    *flags = stream->blocking ? 0 : CU_STREAM_NON_BLOCKING;
    return CUDA_SUCCESS;
}

/* The legacy stream answers for the blocking streams too, but they do not answer for it. */
CUresult emulated_cuStreamQuery(CUstream handle)
{
    struct stream *stream;
    PASS(stream_find(handle, &stream));
    PASS(capture_forbid(stream));
    struct context *context = stream->context;
    if (stream != context->legacy)
        return work_observe(stream->last) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
    flush_all(context, true);
    REQUIRE(!stream_any_busy(context, true), CUDA_ERROR_NOT_READY);
    observe_all(context, true);
    return CUDA_SUCCESS;
}

CUresult emulated_cuStreamSynchronize(CUstream handle)
{
    struct stream *stream;
    PASS(stream_find(handle, &stream));
    PASS(capture_forbid(stream));
    struct context *context = stream->context;
    caller.spins = context->spins;
    if (stream != context->legacy)
        return work_synchronize(stream->last, context);
    stream_await_all(context, true);
    return context_health(context);
}
