/* A private network, for the cases that open sockets. */
#include "capture/posix/network.h"

#include "support/harness.h"

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool enter_namespaces(int kinds)
{
    if (unshare(kinds) != 0)
        return false;
    int control = socket(AF_INET, SOCK_DGRAM, 0);
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    CHECK(control >= 0 && ioctl(control, SIOCSIFFLAGS, &loopback) == 0);
    close(control);
    return true;
}

bool thread_leaves_the_network(void)
{
    return enter_namespaces(CLONE_NEWNET);
}

void leave_the_network(void)
{
    if (!thread_leaves_the_network() && !enter_namespaces(CLONE_NEWUSER | CLONE_NEWNET))
        test_skip("this process may not make a network namespace");
}
