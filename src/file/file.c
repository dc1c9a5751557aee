/* Opens files, and closes them once their transfers are over. */
#include "file/file.h"

#include "os/clock.h"
#include "os/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ACCESS_FLAGS ((unsigned)GFY_FILE_READ | GFY_FILE_WRITE)
#define ADOPTING_FLAGS (ACCESS_FLAGS | GFY_FILE_CACHED)
#define OPENING_FLAGS (ADOPTING_FLAGS | GFY_FILE_CREATE | GFY_FILE_TRUNCATE | GFY_FILE_EXCLUSIVE)
/* A longer path would push the cause out of the message. */
#define MAX_SHOWN_PATH_BYTES 600
/* Workers let go of a transfer just after its stream has, unless another GPU failed under it. */
#define LETTING_GO_POLL_NS (20 * OS_MICROSECOND)
#define LETTING_GO_NS OS_SECOND

#define SAME_FLAG(name) ((int)GFY_FILE_##name == (int)OS_FILE_##name)
_Static_assert(SAME_FLAG(READ) && SAME_FLAG(WRITE) && SAME_FLAG(CREATE) && SAME_FLAG(TRUNCATE) &&
                   SAME_FLAG(EXCLUSIVE) && SAME_FLAG(CACHED),
               "the flags are passed on as they are");

static gfy_status fail_on_path(const char *verb, const char *path, const char *cause)
{
    const char *shown = path;
    for (size_t left = strlen(path); left > MAX_SHOWN_PATH_BYTES; left--)
        shown++;
    while (shown != path && (*shown & 0xc0) == 0x80) /* the middle of a UTF-8 character */
        shown++;
    return error_set(GFY_ERROR_IO, "cannot %s %s%s: %s", verb, shown == path ? "" : "...",
                     *path ? shown : "an empty path", cause);
}

gfy_status file_fail(const gfy_file *file, const char *verb, const char *cause)
{
    return fail_on_path(verb, os_file_name(file->os), cause);
}

gfy_status file_check(const gfy_file *file)
{
    if (!file)
        return error_set(GFY_ERROR_ARGUMENT, "file is NULL");
    return engine_check(file->engine);
}

static struct file_use *find_use(gfy_file *file, const struct stream_state *state)
{
    os_mutex_lock(&file->lock);
    struct file_use *use = file->uses;
    while (use && use->state != state)
        use = use->next;
    os_mutex_unlock(&file->lock);
    return use;
}

/* The call holds its stream's lock, so no other adds the same use meanwhile. */
gfy_status file_use_begin(gfy_file *file, struct call *call, struct file_use **use)
{
    *use = find_use(file, call->submission.state);
    if (*use)
        return GFY_OK;
    struct file_use *added = calloc(1, sizeof *added);
    if (!added)
        return error_no_memory("a transfer");
    added->context = call->submission.context;
    added->state = call->submission.state;
    gfy_status status =
        CUDA_CALL(call->submission.cuda, cuEventCreate, &added->event, CU_EVENT_DISABLE_TIMING);
    if (status != GFY_OK) {
        free(added);
        return status;
    }
    os_mutex_lock(&file->lock);
    added->next = file->uses;
    *use = file->uses = added;
    os_mutex_unlock(&file->lock);
    return GFY_OK;
}

gfy_status file_use_end(struct file_use *use, struct call *call, gfy_status status)
{
    struct error first = {0};
    error_keep(&first, status);
    error_keep(&first, call_join(call));
    use->event_stale =
        call->submission.cuda->cuEventRecord(use->event, call->submission.stream) != CUDA_SUCCESS;
    return error_raise(&first);
}

/* The use's own event saves waiting for whatever else its stream has been given since. */
static gfy_status wait_for_stream(const gfy_file *file, struct file_use *use)
{
    struct gpu_context *context = use->context;
    bool alive = gpu_context_is_alive(context);
    if (alive && !use->event_stale && context->cuda->cuEventSynchronize(use->event) == CUDA_SUCCESS)
        return GFY_OK;
    bool unfinished = use->transfers;
    gfy_status status = gpu_context_finish(context, 0, UINTPTR_MAX);
    if (!alive && unfinished)
        return file_fail(file, "finish the transfers of", "their context was reset or destroyed");
    return status == GFY_ERROR_GPU_FAULT && context->fault_reported ? GFY_OK : status;
}

static void finish_use(const gfy_file *file, struct file_use *use, struct error *first)
{
    error_keep(first, wait_for_stream(file, use));
    for (uint64_t since = os_clock_ns(); use->transfers; os_clock_sleep_ns(LETTING_GO_POLL_NS)) {
        if (os_clock_ns() - since > LETTING_GO_NS) {
            error_keep(first, gpu_contexts_finish_all(&file->engine->contexts));
            since = os_clock_ns();
        }
    }
    error_keep(first, stream_state_report_one(use->state, &use->failure));
    if (gpu_context_is_alive(use->context))
        use->context->cuda->cuEventDestroy(use->event);
}

static gfy_status close_member(struct engine_member *member)
{
    gfy_file *file = (gfy_file *)member;
    struct error first = {0};
    engine_detach(file->engine, member);
    for (struct file_use *use; (use = file->uses);) {
        finish_use(file, use, &first);
        file->uses = use->next;
        free(use);
    }
    char path[OS_PATH_BYTES];
    snprintf(path, sizeof path, "%s", os_file_name(file->os));
    os_error error = os_file_close(file->os);
    if (error)
        error_keep(&first, fail_on_path("close", path, os_error_describe(error).text));
    free(file);
    return error_raise(&first);
}

gfy_status gfy_file_close(gfy_file *file)
{
    if (!file)
        return GFY_OK;
    TRY(file_check(file));
    struct context_guard guard;
    /* Whatever the driver says to this, the file can be closed. */
    context_guard_enter(&guard, file->engine);
    gfy_status status = close_member(&file->member);
    context_guard_leave(&guard);
    return status;
}

static gfy_status check_flags(unsigned flags, unsigned allowed)
{
    if (flags & ~allowed)
        return error_set(GFY_ERROR_ARGUMENT, "flags is %#x, of which %#x has no meaning here",
                         flags, flags & ~allowed);
    if (!(flags & ACCESS_FLAGS))
        return error_set(GFY_ERROR_ARGUMENT, "flags needs GFY_FILE_READ, GFY_FILE_WRITE or both");
    if (flags & GFY_FILE_TRUNCATE && !(flags & GFY_FILE_WRITE))
        return error_set(GFY_ERROR_ARGUMENT, "GFY_FILE_TRUNCATE needs GFY_FILE_WRITE");
    if (flags & GFY_FILE_EXCLUSIVE && !(flags & GFY_FILE_CREATE))
        return error_set(GFY_ERROR_ARGUMENT, "GFY_FILE_EXCLUSIVE needs GFY_FILE_CREATE");
    return GFY_OK;
}

static gfy_status open_os_file(const char *path, intptr_t descriptor, unsigned flags, os_file **os)
{
    os_error error = path ? os_file_open(path, flags, os) : os_file_adopt(descriptor, flags, os);
    if (!error)
        return GFY_OK;
    if (path)
        return fail_on_path("open", path, os_error_describe(error).text);
    return error_set(GFY_ERROR_IO, "cannot adopt descriptor %lld: %s", (long long)descriptor,
                     os_error_describe(error).text);
}

/* With no path, adopts the descriptor. Nothing can fail once a file was created or truncated. */
static gfy_status open_file(gfy_engine *engine, const char *path, intptr_t descriptor,
                            unsigned flags, gfy_file **opened)
{
    if (!opened)
        return error_set(GFY_ERROR_ARGUMENT, "file is NULL");
    *opened = NULL;
    TRY(engine_check(engine));
    TRY(check_flags(flags, path ? OPENING_FLAGS : ADOPTING_FLAGS));
    gfy_file *file = calloc(1, sizeof *file);
    if (!file)
        return error_no_memory("a file");
    int cancel_state = os_thread_defer_cancel();
    gfy_status status = open_os_file(path, descriptor, flags, &file->os);
    os_thread_restore_cancel(cancel_state);
    if (status != GFY_OK) {
        free(file);
        return status;
    }
    file->member.close = close_member;
    file->engine = engine;
    file->flags = flags;
    engine_attach(engine, &file->member);
    *opened = file;
    return GFY_OK;
}

gfy_status gfy_file_open(gfy_engine *engine, const char *path, unsigned flags, gfy_file **file)
{
    if (path)
        return open_file(engine, path, -1, flags, file);
    if (file)
        *file = NULL;
    return error_set(GFY_ERROR_ARGUMENT, "path is NULL");
}

gfy_status gfy_file_adopt(gfy_engine *engine, intptr_t descriptor, unsigned flags, gfy_file **file)
{
    return open_file(engine, NULL, descriptor, flags, file);
}

gfy_status gfy_file_size(gfy_file *file, uint64_t *bytes)
{
    TRY(file_check(file));
    if (!bytes)
        return error_set(GFY_ERROR_ARGUMENT, "bytes is NULL");
    os_error error = os_file_size(file->os, bytes);
    return error ? file_fail(file, "measure", os_error_describe(error).text) : GFY_OK;
}
