/* A private network, for the cases that open sockets. */
#ifndef CAPTURE_POSIX_NETWORK_H
#define CAPTURE_POSIX_NETWORK_H

#include <stdbool.h>

/* Leaves only a loopback, or skips the case. Call it before any thread starts, so that none can
 * reach the machine's own network. */
void leave_the_network(void);
/* The same for this thread and those that it starts, in a process that has others. That needs root,
 * or tests/rigs/own-network round the process. */
bool thread_leaves_the_network(void);

#endif
