/* A busy neighbour: a process that only spins. On Windows it is a thread. */
#ifndef BENCH_COPY_NEIGHBOUR_H
#define BENCH_COPY_NEIGHBOUR_H

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

struct neighbour;

/* It ends by itself when os_clock_ns passes the deadline, or when this process
 * dies. Memory touched before this call is shared with it, and faults at the next write. */
gfy_status neighbour_start(uint64_t deadline_ns, struct neighbour **neighbour);
/* Ends and frees it. Returns whether it was still spinning. */
bool neighbour_stop(struct neighbour *neighbour);

#endif
