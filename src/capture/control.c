/* The source's thread: starting it, stopping it, and waiting for a camera that has gone away. */
#include "capture/sources/source.h"

#include "base/log.h"
#include "capture/features.h"
#include "os/clock.h"

#define RETRY_PAUSE_NS (250 * OS_MILLISECOND)

/* The caller holds the device's lock, here and in the next function. */
static gfy_status resume(gfy_capture *capture)
{
    const struct source_kind *kind = capture->kind;
    struct error failure = {0};
    error_keep(&failure, kind->resume ? kind->resume(capture) : GFY_OK);
    if (failure.status != GFY_OK && kind->pause)
        kind->pause(capture);
    return error_raise(&failure);
}

static gfy_status reopen(gfy_capture *capture)
{
    capture->away = true;
    TRY(capture->kind->reconnect(capture));
    TRY(features_restore(capture));
    numbering_note_outage(&capture->numbering);
    TRY(resume(capture));
    capture->away = false;
    atomic_fetch_add(&capture->reopened, 1);
    LOG(LOG_WARN, "capture %p has reopened %s", (void *)capture, capture->device);
    return GFY_OK;
}

static bool may_reopen(const gfy_capture *capture, gfy_status failure)
{
    return failure == GFY_ERROR_IO && capture->options.reopen && !capture->abandoned;
}

static gfy_status await_return(gfy_capture *capture)
{
    capture->away = true;
    LOG(LOG_WARN, "capture %p waits for its camera: %s", (void *)capture, gfy_last_error());
    for (;;) {
        TRY(ring_sleep(&capture->ring, os_clock_ns() + RETRY_PAUSE_NS));
        os_mutex_lock(&capture->device_lock);
        gfy_status status = reopen(capture);
        os_mutex_unlock(&capture->device_lock);
        if (status == GFY_OK || capture->abandoned)
            return status;
        LOG(LOG_INFO, "capture %p still waits: %s", (void *)capture, gfy_last_error());
    }
}

static gfy_status start_device(gfy_capture *capture)
{
    os_mutex_lock(&capture->device_lock);
    gfy_status status = capture->away ? reopen(capture) : resume(capture);
    if (!capture->away && may_reopen(capture, status))
        status = reopen(capture);
    os_mutex_unlock(&capture->device_lock);
    return status;
}

static gfy_status run_device(gfy_capture *capture)
{
    struct error ending = {0};
    error_keep(&ending, capture->kind->run(capture));
    os_mutex_lock(&capture->device_lock);
    if (capture->kind->pause)
        capture->kind->pause(capture);
    os_mutex_unlock(&capture->device_lock);
    return error_raise(&ending);
}

static void run_source(void *argument)
{
    gfy_capture *capture = argument;
    gfy_status status = start_device(capture);
    error_keep(&capture->start_failure, status);
    capture->start_is_over = true;
    os_word_wake_all(&capture->start_is_over);
    if (status != GFY_OK)
        return;
    while (status == GFY_OK) {
        status = run_device(capture);
        if (may_reopen(capture, status))
            status = await_return(capture);
    }
    if (status != GFY_ERROR_CANCELLED)
        ring_end(&capture->ring, status);
}

static gfy_status begin_start(gfy_capture *capture, uint64_t first_number)
{
    numbering_note_start(&capture->numbering, first_number);
    ring_set_paused(&capture->ring, false);
    capture->start_failure.status = GFY_OK;
    capture->start_is_over = false;
    capture->thread = os_thread_start("gpuferry-source", run_source, capture);
    return capture->thread ? GFY_OK : error_no_memory("a source's thread");
}

static gfy_status await_start(gfy_capture *capture)
{
    while (capture->thread && !capture->start_is_over)
        os_word_wait(&capture->start_is_over, false, OS_FOREVER);
    return error_raise(&capture->start_failure);
}

static gfy_status stop_all(gfy_capture *const *captures, size_t count)
{
    struct error failure = {0};
    for (size_t i = 0; i < count; i++)
        if (captures[i]->thread)
            ring_set_paused(&captures[i]->ring, true);
    for (size_t i = 0; i < count; i++) {
        if (captures[i]->thread)
            os_thread_join(captures[i]->thread);
        captures[i]->thread = NULL;
        error_keep(&failure, capture_check_abandoned(captures[i]));
    }
    return error_raise(&failure);
}

/* Each source starts on its own thread, since some cameras take a quarter of a second. */
gfy_status capture_start_all(gfy_capture *const *captures, size_t count)
{
    gfy_capture *stopped[GFY_MOST_CAMERAS];
    size_t stopped_count = 0;
    uint64_t first_number = 0;
    for (size_t i = 0; i < count; i++) {
        gfy_capture *capture = captures[i];
        TRY(ring_check_failure(&capture->ring));
        if (capture->thread || !capture->kind->run)
            continue;
        stopped[stopped_count++] = capture;
        if (capture->numbering.next > first_number)
            first_number = capture->numbering.next;
    }
    struct error failure = {0};
    for (size_t i = 0; i < stopped_count; i++)
        error_keep(&failure, begin_start(stopped[i], first_number));
    for (size_t i = 0; i < stopped_count; i++)
        error_keep(&failure, await_start(stopped[i]));
    if (failure.status != GFY_OK)
        stop_all(stopped, stopped_count);
    return error_raise(&failure);
}

gfy_status capture_check_list(gfy_capture *const *captures, size_t count)
{
    if (!captures || !count || count > GFY_MOST_CAMERAS)
        return error_set(GFY_ERROR_ARGUMENT, "a list of 1 to %d captures is needed",
                         GFY_MOST_CAMERAS);
    for (size_t i = 0; i < count; i++) {
        TRY(capture_check(captures[i]));
        for (size_t j = 0; j < i; j++)
            if (captures[j] == captures[i])
                return error_set(GFY_ERROR_ARGUMENT, "captures %zu and %zu are the same", j, i);
    }
    return GFY_OK;
}

gfy_status capture_check_stoppable(const gfy_capture *capture)
{
    if (capture->kind->stoppable)
        return GFY_OK;
    return error_set(GFY_ERROR_UNSUPPORTED, "the source %s runs for as long as it is open",
                     capture->kind->name);
}

/* Takes the locks in the order of their addresses, whatever the order of the list. */
static gfy_status change_all(gfy_capture *const *captures, size_t count,
                             gfy_status (*change)(gfy_capture *const *, size_t))
{
    gfy_capture *sorted[GFY_MOST_CAMERAS];
    for (size_t i = 0; i < count; i++) {
        size_t place = i;
        for (; place && (uintptr_t)sorted[place - 1] > (uintptr_t)captures[i]; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = captures[i];
    }
    int cancel_state = os_thread_defer_cancel();
    for (size_t i = 0; i < count; i++)
        os_mutex_lock(&sorted[i]->thread_lock);
    gfy_status status = change(captures, count);
    for (size_t i = 0; i < count; i++)
        os_mutex_unlock(&sorted[i]->thread_lock);
    os_thread_restore_cancel(cancel_state);
    return status;
}

gfy_status gfy_capture_start(gfy_capture *const *captures, size_t count)
{
    TRY(capture_check_list(captures, count));
    return change_all(captures, count, capture_start_all);
}

gfy_status gfy_capture_stop(gfy_capture *const *captures, size_t count)
{
    TRY(capture_check_list(captures, count));
    for (size_t i = 0; i < count; i++)
        TRY(capture_check_stoppable(captures[i]));
    return change_all(captures, count, stop_all);
}

gfy_status capture_check_abandoned(const gfy_capture *capture)
{
    const char *call = capture->abandoned;
    if (!call)
        return GFY_OK;
    return error_set(GFY_ERROR_IO,
                     "the driver of %s hangs in %s. Its buffers stay allocated until this process "
                     "ends",
                     capture->device, call);
}

static gfy_status check_present(const gfy_capture *capture)
{
    TRY(capture_check_abandoned(capture));
    if (!capture->away)
        return GFY_OK;
    return error_set(GFY_ERROR_IO, "%s has gone away, and has not come back yet", capture->device);
}

gfy_status capture_with_device(gfy_capture *capture, capture_device_call *call, void *argument)
{
    TRY(capture_check(capture));
    TRY(check_present(capture)); /* without waiting for an attempt to reopen */
    int cancel_state = os_thread_defer_cancel();
    os_mutex_lock(&capture->device_lock);
    gfy_status status = check_present(capture);
    if (status == GFY_OK)
        status = call(capture, argument);
    os_mutex_unlock(&capture->device_lock);
    os_thread_restore_cancel(cancel_state);
    return status;
}
