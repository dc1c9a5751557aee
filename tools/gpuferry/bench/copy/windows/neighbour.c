/* A busy neighbour on Windows: a thread, since the scheduler shares time among threads. */
#include "bench/copy/neighbour.h"

#include "os/clock.h"
#include "os/thread.h"

#include <stdlib.h>

struct neighbour {
    os_thread *thread;
    _Atomic uint64_t deadline_ns;
};

static void spin(void *argument)
{
    struct neighbour *neighbour = argument;
    while (os_clock_ns() < atomic_load(&neighbour->deadline_ns))
        continue;
}

gfy_status neighbour_start(uint64_t deadline_ns, struct neighbour **neighbour)
{
    struct neighbour *started = malloc(sizeof *started);
    if (!started)
        return error_no_memory("a busy thread");
    atomic_init(&started->deadline_ns, deadline_ns);
    started->thread = os_thread_start("neighbour", spin, started);
    if (!started->thread) {
        free(started);
        return error_no_memory("a busy thread");
    }
    *neighbour = started;
    return GFY_OK;
}

bool neighbour_stop(struct neighbour *neighbour)
{
    bool spinning = os_clock_ns() < atomic_exchange(&neighbour->deadline_ns, 0);
    os_thread_join(neighbour->thread);
    free(neighbour);
    return spinning;
}
