/* A private network, for the cases that open sockets. */
#include "capture/posix/network.h"

#include "support/harness.h"

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

void leave_the_network(void)
{
    if (unshare(CLONE_NEWNET) != 0 && unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0)
        test_skip("this process may not make a network namespace");
    int control = socket(AF_INET, SOCK_DGRAM, 0);
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    CHECK(control >= 0 && ioctl(control, SIOCSIFFLAGS, &loopback) == 0);
    close(control);
}
