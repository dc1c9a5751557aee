/* Loads the plug-in for UCX. UCX's destructors run at the exit, so an exit handler first has every
 * thread close its link. It waits with a time-out, so the exit never hangs. */
#include "capture/serve/ucx.h"

#include "base/log.h"
#include "os/clock.h"
#include "os/pollable.h"
#include "os/process.h"
#include "os/quiet_load.h"
#include "os/thread.h"

#define PLUGIN "gpuferry/libgpuferry-ucx.so"
#define EXIT_TIMEOUT_NS (2 * OS_SECOND)

static os_mutex lock; /* guards the loading */
static const struct ucx_plugin *loaded;
static os_pollable exit_flag;
static _Atomic uint64_t process_id; /* of the process that made the flag */
static _Atomic bool exiting;
static _Atomic uint32_t users;

static void on_exit_begun(void)
{
    if (process_id != os_process_id())
        return;
    exiting = true;
    os_pollable_set(&exit_flag, true);
    uint64_t deadline_ns = os_clock_ns() + EXIT_TIMEOUT_NS;
    uint32_t count;
    for (uint64_t now_ns; (count = users) && (now_ns = os_clock_ns()) < deadline_ns;)
        os_word_wait(&users, count, deadline_ns - now_ns);
}

static void log_message(const char *message)
{
    LOG(LOG_DEBUG, "UCX says: %s", message);
}

static gfy_status load_plugin(void)
{
    char problem[ERROR_MESSAGE_BYTES / 2] = "it is of another version";
    void *library = os_library_open_quietly(PLUGIN, problem, sizeof problem);
    os_function entry = library ? os_library_find(library, UCX_PLUGIN_ENTRY_NAME) : NULL;
    if (!entry)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "the plug-in for UCX did not load (%s). It needs UCX 1.13 or later. On "
                         "Debian or Ubuntu: sudo apt install libucx0, or libucx-dev before "
                         "building gpuferry",
                         problem);
    loaded = ((ucx_plugin_entry *)entry)();
    loaded->divert_log(log_message);
    os_process_before_exit(on_exit_begun);
    return GFY_OK;
}

static gfy_status load(void)
{
    if (!loaded)
        TRY(load_plugin());
    if (process_id == os_process_id())
        return GFY_OK;
    if (users)
        return error_set(GFY_ERROR_FORKED,
                         "this process was forked while its parent used UCX, and cannot use it. "
                         "Fork earlier, or start a new program (in Python, with 'spawn')");
    os_pollable_close(&exit_flag);
    if (!os_pollable_open(&exit_flag))
        return error_set(GFY_ERROR_IO, "cannot make a descriptor to wait on: see ulimit -n");
    process_id = os_process_id();
    return GFY_OK;
}

gfy_status ucx_load(const struct ucx_plugin **plugin)
{
    os_mutex_lock(&lock);
    gfy_status status = load();
    *plugin = loaded;
    os_mutex_unlock(&lock);
    return status;
}

gfy_status ucx_check(gfy_status status)
{
    return status == GFY_OK ? GFY_OK : error_set(status, "%s", loaded->problem());
}

gfy_status ucx_enter(void)
{
    users++;
    if (!exiting)
        return GFY_OK;
    ucx_leave();
    return error_set(GFY_ERROR_CANCELLED, "the process is exiting");
}

void ucx_leave(void)
{
    if (--users == 0 && exiting)
        os_word_wake_all(&users);
}

int ucx_exit_descriptor(void)
{
    return (int)exit_flag.handle;
}
