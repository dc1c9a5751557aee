/* Opens, describes and closes a capture. */
#include "capture/sources/source.h"

#include "base/log.h"
#include "base/number.h"
#include "engine/options.h"
#include "os/clock.h"
#include "os/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_SLOTS 8
#define MIN_BACKOFF_NS (20 * OS_MICROSECOND)
#define MAX_BACKOFF_NS (2 * OS_MILLISECOND)

static gfy_status read_options(const gfy_capture_options *given, gfy_capture *capture)
{
    gfy_capture_options *options = &capture->options;
    TRY(options_copy(options, sizeof *options, given,
                     BYTES_THROUGH(gfy_capture_options, require_direct),
                     "GFY_CAPTURE_OPTIONS_INIT"));
    capture->slots_were_given = options->slots != 0;
    if (!options->slots)
        options->slots = DEFAULT_SLOTS;
    if (options->slots < RING_MIN_SLOTS || options->slots > RING_MAX_SLOTS)
        return error_set(GFY_ERROR_ARGUMENT, "a ring has %d to %d slots, not %zu", RING_MIN_SLOTS,
                         RING_MAX_SLOTS, options->slots);
    if (options->policy != GFY_CAPTURE_EVERY && options->policy != GFY_CAPTURE_NEWEST)
        return error_set(GFY_ERROR_ARGUMENT,
                         "the policy %d is neither GFY_CAPTURE_EVERY nor GFY_CAPTURE_NEWEST",
                         (int)options->policy);
    if (options->policy == GFY_CAPTURE_NEWEST && options->slots < 3)
        return error_set(GFY_ERROR_ARGUMENT, "keeping the newest frame needs 3 slots or more: one "
                                             "in use, one waiting and one being filled");
    return GFY_OK;
}

static gfy_status start_source(gfy_capture *capture, const char *text)
{
    TRY(source_resolve(text, &capture->name, &capture->kind));
    if (capture->options.stopped)
        TRY(capture_check_stoppable(capture));
    if (capture->options.reopen && !capture->kind->reconnect)
        return error_set(GFY_ERROR_UNSUPPORTED, "the source %s is no camera that can be reopened",
                         capture->kind->name);
    capture->source = calloc(1, capture->kind->state_bytes);
    if (!capture->source)
        return error_no_memory("a capture's source");
    TRY(capture->kind->open(capture, &capture->name));
    TRY(conversion_provide(capture));
    return capture->options.stopped ? GFY_OK : capture_start_all(&capture, 1);
}

static gfy_status start(gfy_capture *capture, const char *text, const gfy_capture_options *options)
{
    TRY(read_options(options, capture));
    TRY(conversion_begin(capture));
    TRY(start_source(capture, text));
    const char *on_host = capture->destination->on_host;
    const char *remark = capture->destination->remark;
    size_t used = strlen(capture->reason);
    if (remark)
        snprintf(capture->reason + used, sizeof capture->reason - used, "%s%s", used ? "; " : "",
                 remark);
    capture->info.device = capture->device;
    capture->info.reason = on_host ? on_host : capture->reason;
    if (!*capture->info.reason)
        capture->info.reason = "there is no better route";
    return GFY_OK;
}

gfy_status capture_check_destination(gfy_capture *capture)
{
    struct destination *destination = capture->destination;
    int cancel_state = os_thread_defer_cancel();
    gfy_status status = destination->kind->check ? destination->kind->check(destination) : GFY_OK;
    os_thread_restore_cancel(cancel_state);
    if (status != GFY_OK)
        ring_fault(&capture->ring, status);
    return status;
}

gfy_status capture_await(gfy_capture *capture, bool (*done)(void *), void *argument)
{
    for (uint64_t pause_ns = MIN_BACKOFF_NS; !done(argument);) {
        TRY(capture_check_destination(capture));
        os_clock_sleep_ns(pause_ns);
        if (pause_ns < MAX_BACKOFF_NS)
            pause_ns *= 2;
    }
    return GFY_OK;
}

static bool is_drained(void *ring)
{
    return ring_is_drained(ring);
}

void capture_halt(gfy_capture *capture)
{
    ring_cancel(&capture->ring);
    /* During the exit, other threads may still be controlling it, or halting it. */
    os_mutex_lock(&capture->thread_lock);
    if (capture->thread)
        os_thread_join(capture->thread);
    capture->thread = NULL;
    os_mutex_lock(&capture->device_lock);
    capture->away = true;
    if (!capture->halted && capture->source && capture->kind->stop)
        capture->kind->stop(capture);
    capture->halted = true;
    os_mutex_unlock(&capture->device_lock);
    os_mutex_unlock(&capture->thread_lock);
}

/* Keeps a capture that is never freed reachable, so that leak checkers pass over it. */
static void keep_for_ever(gfy_capture *capture)
{
    static gfy_capture *_Atomic kept;
    capture->next_watched = atomic_exchange(&kept, capture);
}

static gfy_status destroy(gfy_capture *capture)
{
    capture_halt(capture);
    /* Ignores a failure, since a failed GPU reads nothing more and the slots can be freed then
     * too. */
    capture_await(capture, is_drained, &capture->ring);
    features_forget(capture);
    if (capture->abandoned) {
        keep_for_ever(capture);
        return capture_check_abandoned(capture);
    }
    source_withdraw(capture);
    if (capture->source && capture->kind->close)
        capture->kind->close(capture);
    capture->destination->kind->close(capture->destination);
    free(capture->source);
    free(capture);
    return GFY_OK;
}

static bool halts_at_exit(const gfy_capture *capture)
{
    return capture->destination->kind->vanishes_at_exit || capture->kind->halts_at_exit;
}

static void log_opened(gfy_capture *capture)
{
    const gfy_capture_info *info = &capture->info;
    const char *why = capture->slots_were_given ? "the option slots" : "the default";
    LOG(LOG_INFO, "capture %p opened %s on the %s route: %s", (void *)capture, info->device,
        info->route_name, info->reason);
    LOG(LOG_INFO, "capture %p has %zu slots (%s) of %zu bytes (the longest frame), %zu bytes apart",
        (void *)capture, info->slots,
        info->slots == capture->options.slots ? why : "what the device grants", info->slot_bytes,
        capture->stride);
}

gfy_status capture_open(struct destination *destination, const char *source,
                        const gfy_capture_options *options, gfy_capture **opened)
{
    gfy_capture *capture = calloc(1, sizeof *capture);
    if (!capture) {
        destination->kind->close(destination);
        return error_no_memory("a capture");
    }
    log_configure();
    capture->destination = destination;
    capture->process_id = os_process_id();
    struct error failure = {0};
    int cancel_state = os_thread_defer_cancel();
    error_keep(&failure, start(capture, source, options));
    if (failure.status == GFY_OK) {
        if (halts_at_exit(capture))
            exit_watch(capture);
        log_opened(capture);
        *opened = capture;
    } else {
        destroy(capture);
    }
    os_thread_restore_cancel(cancel_state);
    return error_raise(&failure);
}

gfy_status capture_check_opening(const char *source, gfy_capture **capture)
{
    if (!capture)
        return error_set(GFY_ERROR_ARGUMENT, "the place for the capture is NULL");
    *capture = NULL;
    return source ? GFY_OK : error_set(GFY_ERROR_ARGUMENT, "the source's name is NULL");
}

gfy_status gfy_capture_open(gfy_engine *engine, const char *source,
                            const gfy_capture_options *options, gfy_capture **capture)
{
    struct destination *destination;
    TRY(capture_check_opening(source, capture));
    TRY(destination_open_cuda(engine, &destination));
    return capture_open(destination, source, options, capture);
}

gfy_status gfy_capture_open_host(const char *source, const gfy_capture_options *options,
                                 gfy_capture **capture)
{
    struct destination *destination;
    TRY(capture_check_opening(source, capture));
    TRY(destination_open_host(&destination));
    return capture_open(destination, source, options, capture);
}

gfy_status capture_check(const gfy_capture *capture)
{
    if (!capture)
        return error_set(GFY_ERROR_ARGUMENT, "the capture is NULL");
    if (capture->process_id != os_process_id())
        return error_set(GFY_ERROR_FORKED,
                         "the capture belongs to the parent process. Open one in this process");
    return GFY_OK;
}

gfy_status gfy_capture_close(gfy_capture *capture)
{
    if (!capture)
        return GFY_OK;
    TRY(capture_check(capture));
    size_t held = ring_held(&capture->ring);
    if (held)
        return error_set(GFY_ERROR_BUSY,
                         "the capture stays open, since frames are still held: %zu. Release them "
                         "with gfy_capture_release first",
                         held);
    if (atomic_load(&capture->recorders))
        return error_set(GFY_ERROR_BUSY, "the capture stays open, since it has a recorder. Close "
                                         "that with gfy_recorder_close first");
    if (atomic_load(&capture->servers))
        return error_set(GFY_ERROR_BUSY, "the capture stays open, since it has a server. Close "
                                         "that with gfy_server_close first");
    if (halts_at_exit(capture))
        exit_forget(capture);
    struct error failure = {0};
    int cancel_state = os_thread_defer_cancel();
    if (capture->max_sent_bytes)
        error_keep(&failure, capture->kind->finish(capture));
    error_keep(&failure, destroy(capture));
    os_thread_restore_cancel(cancel_state);
    return error_raise(&failure);
}

gfy_status gfy_capture_describe(gfy_capture *capture, const gfy_capture_info **info)
{
    TRY(capture_check(capture));
    if (!info)
        return error_set(GFY_ERROR_ARGUMENT, "the place for the description is NULL");
    *info = &capture->info;
    return GFY_OK;
}

gfy_status gfy_capture_count(gfy_capture *capture, gfy_capture_counts *counts)
{
    TRY(capture_check(capture));
    if (!counts)
        return error_set(GFY_ERROR_ARGUMENT, "the place for the counts is NULL");
    TRY(options_check_size(counts->size, BYTES_THROUGH(gfy_capture_counts, waiting),
                           "GFY_CAPTURE_COUNTS_INIT"));
    gfy_capture_counts known = {.size = counts->size, .reopened = capture->reopened};
    ring_count(&capture->ring, &known);
    memcpy(counts, &known, size_min(counts->size, sizeof known));
    return GFY_OK;
}
