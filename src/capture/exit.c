/* Halts captures at the process's exit, if their slots are in a driver's memory. NVIDIA's Vulkan
 * driver unmaps that during the exit, while a source's thread would still be writing there.
 * Likewise if their source calls a GenTL producer, which the exit destroys.
 *
 * A separate thread halts them, since the exiting thread may hold a capture's lock, as when a
 * signal handler calls exit. The exit waits for that thread with a time-out, so it never hangs. */
#include "capture/capture.h"

#include "os/clock.h"
#include "os/process.h"

#define HALT_TIMEOUT_NS (2 * OS_SECOND)

static os_mutex lock; /* guards the list, and comes before every lock of a capture */
static gfy_capture *watched;
static _Atomic uint64_t watching_process; /* 0 while the list is empty */
static _Atomic uint32_t all_halted;

static void halt_all(void *unused)
{
    (void)unused;
    os_mutex_lock(&lock);
    for (gfy_capture *capture = watched; capture; capture = capture->next_watched)
        if (capture->process_id == os_process_id())
            capture_halt(capture);
    os_mutex_unlock(&lock);
    all_halted = true;
    os_word_wake_all(&all_halted);
}

static void on_exit_begun(void)
{
    if (atomic_exchange(&watching_process, 0) != os_process_id())
        return;
    all_halted = false;
    os_thread *thread = os_thread_start("gpuferry-exit", halt_all, NULL);
    if (!thread)
        return;
    os_thread_detach(thread);
    uint64_t deadline_ns = os_clock_ns() + HALT_TIMEOUT_NS;
    for (uint64_t now_ns; !all_halted && (now_ns = os_clock_ns()) < deadline_ns;)
        os_word_wait(&all_halted, false, deadline_ns - now_ns);
}

/* Registers the exit handler again for each capture, since its driver or producer may have been
 * loaded just now. Handlers run in reverse order, so only a new one is sure to run before theirs.
 */
void exit_watch(gfy_capture *capture)
{
    os_mutex_lock(&lock);
    os_process_before_exit(on_exit_begun);
    capture->next_watched = watched;
    watched = capture;
    watching_process = capture->process_id;
    os_mutex_unlock(&lock);
}

void exit_forget(gfy_capture *capture)
{
    os_mutex_lock(&lock);
    gfy_capture **link = &watched;
    while (*link != capture)
        link = &(*link)->next_watched;
    *link = capture->next_watched;
    if (!watched)
        watching_process = 0;
    os_mutex_unlock(&lock);
}
