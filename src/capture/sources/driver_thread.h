/* A thread for calls into a vendor's code, which may never return.
 *
 * A job runs on it while the caller waits and watches. If one of the job's foreign calls takes too
 * long, the caller gives up, and the job never goes on from there. So a job may use its caller's
 * memory, but a foreign call's arguments must come from its own, and point into its own or into
 * memory that is never freed after a hang.
 *
 * The thread lasts, since Windows cancels the I/O of a thread that ends.
 */
#ifndef CAPTURE_SOURCES_DRIVER_THREAD_H
#define CAPTURE_SOURCES_DRIVER_THREAD_H

#include "base/error.h"
#include "os/thread.h"

struct driver_job {
    gfy_status (*run)(void *argument);
    void *argument;
    uint64_t timeout_ns; /* for each foreign call */
    /* NULL, or called now and then on the caller's thread: whether the time-out applies yet. */
    bool (*is_urgent)(void *argument);
};

/* Zeroed is ready. */
struct driver_thread {
    os_mutex lock; /* serialises callers */
    os_thread *thread;
    _Atomic uint32_t state;
    struct driver_job job;
    struct error result;
    _Atomic uint64_t calls; /* odd during a foreign call */
    const char *_Atomic call;
    const char *_Atomic hung_in; /* NULL, or the call that was given up on */
};

/* Starts the thread, which the first job otherwise does. */
gfy_status driver_thread_open(struct driver_thread *driver);
/* Returns the job's result and message. After a hang, this and all later jobs give GFY_ERROR_IO. */
gfy_status driver_thread_run(struct driver_thread *driver, struct driver_job job);
/* Ends the thread. After a hang it does nothing, and `driver` must not be freed. */
void driver_thread_close(struct driver_thread *driver);

/* A job puts these around each foreign call. The second returns `result`, or never. */
void driver_thread_enter(struct driver_thread *driver, const char *call);
int driver_thread_leave(struct driver_thread *driver, int result);

#endif
