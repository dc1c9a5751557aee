/* Runs jobs on a thread of their own, and gives up on one that hangs. */
#include "capture/sources/driver_thread.h"

#include "base/number.h"
#include "os/clock.h"

#include <stddef.h>

/* A call's time is counted in these, so that a process that was suspended takes none for hung. */
#define TICK_NS (20 * OS_MILLISECOND)
#define GIVEN_UP UINT64_MAX

enum {
    DRIVER_IDLE,
    DRIVER_BUSY,
    DRIVER_CLOSING
};

static void set_state(struct driver_thread *driver, uint32_t state)
{
    driver->state = state;
    os_word_wake_all(&driver->state);
}

static void serve(void *argument)
{
    struct driver_thread *driver = argument;
    for (uint32_t state; (state = driver->state) != DRIVER_CLOSING;) {
        if (state == DRIVER_IDLE) {
            os_word_wait(&driver->state, DRIVER_IDLE, OS_FOREVER);
            continue;
        }
        driver->result.status = GFY_OK;
        error_keep(&driver->result, driver->job.run(driver->job.argument));
        set_state(driver, DRIVER_IDLE);
    }
}

void driver_thread_enter(struct driver_thread *driver, const char *call)
{
    driver->call = call;
    atomic_fetch_add(&driver->calls, 1);
}

int driver_thread_leave(struct driver_thread *driver, int result)
{
    uint64_t calls = driver->calls;
    if (calls != GIVEN_UP && atomic_compare_exchange_strong(&driver->calls, &calls, calls + 1))
        return result;
    for (;;)
        os_word_wait(&driver->state, DRIVER_BUSY, OS_FOREVER);
}

static void watch(struct driver_thread *driver, const struct driver_job *job)
{
    uint64_t watched = 0;
    uint64_t waited_ns = 0;
    while (driver->state == DRIVER_BUSY) {
        uint64_t began_ns = os_clock_ns();
        os_word_wait(&driver->state, DRIVER_BUSY, TICK_NS);
        uint64_t tick_ns =
            size_min(os_clock_ns() - began_ns, TICK_NS); /* A signal cuts it short. */
        uint64_t calls = driver->calls;
        bool counts = (!job->is_urgent || job->is_urgent(job->argument)) && calls % 2;
        waited_ns = counts && calls == watched ? waited_ns + tick_ns : 0;
        watched = calls;
        if (waited_ns > job->timeout_ns &&
            atomic_compare_exchange_strong(&driver->calls, &calls, GIVEN_UP)) {
            driver->hung_in = driver->call;
            os_thread_detach(driver->thread);
            return;
        }
    }
}

gfy_status driver_thread_open(struct driver_thread *driver)
{
    if (!driver->thread)
        driver->thread = os_thread_start("gpuferry-driver", serve, driver);
    return driver->thread ? GFY_OK : error_no_memory("a driver's thread");
}

static gfy_status run(struct driver_thread *driver, const struct driver_job *job)
{
    TRY(driver_thread_open(driver));
    if (!driver->hung_in) {
        driver->job = *job;
        set_state(driver, DRIVER_BUSY);
        watch(driver, job);
    }
    if (driver->hung_in)
        return error_set(GFY_ERROR_IO, "the driver hangs in %s", driver->hung_in);
    return error_raise(&driver->result);
}

gfy_status driver_thread_run(struct driver_thread *driver, struct driver_job job)
{
    os_mutex_lock(&driver->lock);
    gfy_status status = run(driver, &job);
    os_mutex_unlock(&driver->lock);
    return status;
}

void driver_thread_close(struct driver_thread *driver)
{
    if (!driver->thread || driver->hung_in)
        return;
    set_state(driver, DRIVER_CLOSING);
    os_thread_join(driver->thread);
    driver->thread = NULL;
    driver->state = DRIVER_IDLE;
}
