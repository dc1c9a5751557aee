/* Keeps UCX from acting on the whole process on our account: it installs no handlers or hooks, its
 * threads take no signals, and it prints nothing. */
#include "plugin.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucm/api/ucm.h>
#include <ucs/config/global_opts.h>
#include <ucs/debug/log_def.h>

static _Atomic int open_links;
static void (*write_log)(const char *message);
static _Thread_local char last_error[256]; /* UCX says more in its log than in its statuses */
static _Thread_local char problem[512];

/* Left to itself, UCX takes five signals as it loads, and later patches mmap and its kin to keep
 * its caches of registrations true. We register our memory once, and need no cache. Its variables
 * turn both off, but setting them would race with the application's threads and reach its children.
 *
 * So we stand in for the function of libucm that libucs calls as it loads, after it has read its
 * settings and before it acts on them. The plug-in comes before both in the loader's search only if
 * it is what loads them, so a UCX that the application loaded first stays as it is. */
GFY_VISIBLE void ucm_set_global_opts(const ucm_global_config_t *ucm_opts)
{
    void (*original)(const ucm_global_config_t *);
    void *address = dlsym(RTLD_NEXT, __func__);
    memcpy(&original, &address, sizeof original);
    if (!getenv("UCX_HANDLE_ERRORS"))
        ucs_global_opts_set_value("HANDLE_ERRORS", "none");
    if (!getenv("UCX_DEBUG_SIGNO"))
        ucs_global_opts_set_value("DEBUG_SIGNO", "0");
    /* Changed in place, on the caller's stack, since the struct grows with each release. */
    if (!getenv("UCX_MEM_EVENTS"))
        ((ucm_global_config_t *)ucm_opts)->enable_events = 0;
    original(ucm_opts);
}

void guest_begin(sigset_t *mask)
{
    sigset_t all;
    sigfillset(&all);
    /* A fault must still reach the application's handler. */
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, mask);
    last_error[0] = '\0';
}

void guest_end(const sigset_t *mask)
{
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}

void guest_count_links(int change)
{
    open_links += change;
}

/* UCX has one log for the process, and part of its work runs on a thread that all users share. */
__attribute__((format(printf, 6, 0))) static ucs_log_func_rc_t
on_message(const char *file, unsigned line, const char *function, ucs_log_level_t level,
           const ucs_log_component_config_t *component, const char *format, va_list arguments)
{
    (void)file, (void)line, (void)function, (void)component;
    if (!open_links || level == UCS_LOG_LEVEL_FATAL)
        return UCS_LOG_FUNC_RC_CONTINUE;
    char message[sizeof last_error];
    vsnprintf(message, sizeof message, format, arguments);
    if (level == UCS_LOG_LEVEL_ERROR)
        snprintf(last_error, sizeof last_error, "%s", message);
    write_log(message);
    return UCS_LOG_FUNC_RC_STOP;
}

void guest_divert_log(void (*log)(const char *message))
{
    write_log = log;
    if (!getenv("UCX_LOG_LEVEL"))
        ucs_log_push_handler(on_message);
}

gfy_status guest_check(ucs_status_t status, const char *action)
{
    if (status == UCS_OK)
        return GFY_OK;
    snprintf(problem, sizeof problem, "UCX cannot %s: %s%s%s", action, ucs_status_string(status),
             *last_error ? ": " : "", last_error);
    return status == UCS_ERR_NO_MEMORY ? GFY_ERROR_NO_MEMORY : GFY_ERROR_IO;
}

const char *guest_problem(void)
{
    return problem;
}
