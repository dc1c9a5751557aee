/* Loads the plug-in for UCX. UCX's destructors run at the exit, so an exit handler first has every
 * thread close its link. It waits with a time-out, so the exit never hangs. */
#include "capture/serve/ucx.h"

#include "base/log.h"
#include "os/clock.h"
#include "os/pollable.h"
#include "os/process.h"
#include "os/quiet_load.h"
#include "os/socket.h"
#include "os/thread.h"

#define PLUGIN "gpuferry/libgpuferry-ucx.so"
#define EXIT_TIMEOUT_NS (2 * OS_SECOND)
/* UCX aborts the process if descriptors run out as it starts. A link takes about 15, and more with
 * each RDMA device. */
#define LINK_DESCRIPTORS 48

static os_mutex lock; /* guards the loading */
static const struct ucx_plugin *loaded;
static os_pollable exit_flag;
static _Atomic uint64_t process_id; /* of the process that made the flag */
static _Atomic bool exiting;
static _Atomic uint32_t users;

static os_mutex opening_lock; /* guards `opening` */
static os_condition opened;
static size_t opening; /* links that have yet to take their descriptors */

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

/* Where descriptors are scarce, links open one at a time. */
static gfy_status begin_opening(void)
{
    bool has_room;
    os_mutex_lock(&opening_lock);
    while (!(has_room = os_descriptors_are_free((opening + 1) * LINK_DESCRIPTORS)) && opening)
        os_condition_wait(&opened, &opening_lock, OS_FOREVER);
    opening += has_room;
    os_mutex_unlock(&opening_lock);
    if (has_room)
        return GFY_OK;
    return error_set(GFY_ERROR_IO,
                     "UCX needs room for %d more open files. Raise the limit (ulimit -n)",
                     LINK_DESCRIPTORS);
}

static gfy_status open_link(const struct ucx_plugin *ucx, const struct ucx_settings *settings,
                            struct ucx_link **link)
{
    if (exiting)
        return error_set(GFY_ERROR_CANCELLED, "the process is exiting");
    TRY(begin_opening());
    gfy_status status = ucx_check(ucx->open(settings, link));
    os_mutex_lock(&opening_lock);
    opening--;
    os_condition_broadcast(&opened);
    os_mutex_unlock(&opening_lock);
    return status;
}

static void leave(void)
{
    if (--users == 0 && exiting)
        os_word_wake_all(&users);
}

gfy_status ucx_open(const struct ucx_plugin *ucx, const struct ucx_settings *settings,
                    struct ucx_link **link)
{
    users++;
    gfy_status status = open_link(ucx, settings, link);
    if (!*link)
        leave();
    return status;
}

void ucx_close(const struct ucx_plugin *ucx, struct ucx_link *link)
{
    ucx->close(link);
    leave();
}

int ucx_exit_descriptor(void)
{
    return (int)exit_flag.handle;
}
