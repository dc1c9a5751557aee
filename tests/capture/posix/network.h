/* A private network, for the cases that open sockets. */
#ifndef CAPTURE_POSIX_NETWORK_H
#define CAPTURE_POSIX_NETWORK_H

/* Leaves only a loopback, or skips the case. Call it before any thread starts, so that none can
 * reach the machine's own network. */
void leave_the_network(void);

#endif
