/* A busy neighbour on Linux: a child process. */
#include "bench/copy/neighbour.h"

#include "os/clock.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct neighbour {
    pid_t id;
};

static _Noreturn void spin(pid_t parent, uint64_t deadline_ns)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* No signal comes for a parent that died before it was asked for. */
    bool orphan = getppid() != parent;
    while (!orphan && os_clock_ns() < deadline_ns)
        continue;
    _exit(0);
}

gfy_status neighbour_start(uint64_t deadline_ns, struct neighbour **neighbour)
{
    struct neighbour *started = malloc(sizeof *started);
    if (!started)
        return error_no_memory("a busy process");
    pid_t parent = getpid();
    started->id = fork();
    if (started->id == 0)
        spin(parent, deadline_ns);
    if (started->id < 0) {
        error_format("cannot start a busy process: %s", strerror(errno));
        free(started);
        return GFY_ERROR_NO_MEMORY;
    }
    *neighbour = started;
    return GFY_OK;
}

bool neighbour_stop(struct neighbour *neighbour)
{
    bool spinning = waitpid(neighbour->id, NULL, WNOHANG) == 0;
    if (spinning) {
        kill(neighbour->id, SIGKILL);
        waitpid(neighbour->id, NULL, 0);
    }
    free(neighbour);
    return spinning;
}
