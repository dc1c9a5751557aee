/* TCP sockets on Linux. */
#include "os/socket.h"

#include "os/clock.h"
#include "os/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#define SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

union address {
    struct os_endpoint endpoint;
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static socklen_t length_of(const struct sockaddr *address)
{
    return address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
}

/* An IPv6 socket shows an IPv4 peer as ::ffff:a.b.c.d, which becomes plain IPv4 here. */
static struct os_endpoint endpoint_of(const struct sockaddr *given)
{
    union address address = {0};
    memcpy(&address, given, length_of(given));
    if (address.any.sa_family != AF_INET6 || !IN6_IS_ADDR_V4MAPPED(&address.v6.sin6_addr))
        return address.endpoint;
    union address plain = {0};
    plain.v4.sin_family = AF_INET;
    plain.v4.sin_port = address.v6.sin6_port;
    memcpy(&plain.v4.sin_addr, &address.v6.sin6_addr.s6_addr[12], sizeof plain.v4.sin_addr);
    return plain.endpoint;
}

size_t os_endpoint_find(const char *host, uint16_t port, struct os_endpoint *found, size_t most,
                        const char **problem)
{
    char service[8];
    snprintf(service, sizeof service, "%u", port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *list;
    int result = getaddrinfo(host, service, &hints, &list);
    if (result != 0) {
        *problem = gai_strerror(result);
        return 0;
    }
    size_t count = 0;
    for (const struct addrinfo *entry = list; entry && count < most; entry = entry->ai_next)
        found[count++] = endpoint_of(entry->ai_addr);
    freeaddrinfo(list);
    return count;
}

struct os_endpoint_text os_endpoint_describe(const struct os_endpoint *endpoint)
{
    union address address = {*endpoint};
    struct os_endpoint_text text;
    char host[64] = "?";
    char port[8] = "?";
    getnameinfo(&address.any, length_of(&address.any), host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(text.text, sizeof text.text, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
    return text;
}

_Static_assert(sizeof(struct os_endpoint) == sizeof(struct sockaddr_storage),
               "room for any address");
_Static_assert(offsetof(struct sockaddr_in, sin_port) == offsetof(struct sockaddr_in6, sin6_port),
               "both families have the port in one place");

uint16_t os_endpoint_port(const struct os_endpoint *endpoint)
{
    union address address = {*endpoint};
    return ntohs(address.v4.sin_port);
}

void os_endpoint_set_port(struct os_endpoint *endpoint, uint16_t port)
{
    union address address = {*endpoint};
    address.v4.sin_port = htons(port);
    *endpoint = address.endpoint;
}

bool os_endpoint_is_ipv6(const struct os_endpoint *endpoint)
{
    union address address = {*endpoint};
    return address.any.sa_family == AF_INET6;
}

bool os_endpoint_is_loopback(const struct os_endpoint *endpoint)
{
    union address address = {*endpoint};
    if (address.any.sa_family == AF_INET)
        return ntohl(address.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&address.v6.sin6_addr);
}

bool os_endpoint_same_host(const struct os_endpoint *a, const struct os_endpoint *b)
{
    union address one = {*a};
    union address other = {*b};
    if (one.any.sa_family != other.any.sa_family)
        return false;
    if (one.any.sa_family == AF_INET)
        return one.v4.sin_addr.s_addr == other.v4.sin_addr.s_addr;
    return IN6_ARE_ADDR_EQUAL(&one.v6.sin6_addr, &other.v6.sin6_addr);
}

static bool has_address(const struct ifaddrs *entry, const struct os_endpoint *endpoint)
{
    const struct sockaddr *address = entry->ifa_addr;
    if (!address || (address->sa_family != AF_INET && address->sa_family != AF_INET6))
        return false;
    struct os_endpoint own = endpoint_of(address);
    return os_endpoint_same_host(&own, endpoint);
}

bool os_endpoint_interface(const struct os_endpoint *endpoint, char *name, size_t name_bytes)
{
    struct ifaddrs *list;
    if (getifaddrs(&list) != 0)
        return false;
    const struct ifaddrs *entry = list;
    while (entry && !has_address(entry, endpoint))
        entry = entry->ifa_next;
    bool found = entry != NULL;
    if (found) /* A second address may be labelled, as in eth0:1. */
        snprintf(name, name_bytes, "%.*s", (int)strcspn(entry->ifa_name, ":"), entry->ifa_name);
    freeifaddrs(list);
    return found;
}

static void turn_on(int socket, int level, int option)
{
    setsockopt(socket, level, option, &(int){1}, sizeof(int));
}

static os_error discard(int *socket, os_error error)
{
    os_socket_close(*socket);
    *socket = -1;
    return error;
}

os_error os_socket_listen(const struct os_endpoint *endpoint, int *made)
{
    union address address = {*endpoint};
    *made = socket(address.any.sa_family, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (*made < 0)
        return errno;
    /* A server may start again at once, while its old connections linger. */
    turn_on(*made, SOL_SOCKET, SO_REUSEADDR);
    turn_on(*made, IPPROTO_TCP, TCP_NODELAY);
    if (bind(*made, &address.any, length_of(&address.any)) != 0 || listen(*made, SOMAXCONN) != 0)
        return discard(made, errno);
    return 0;
}

os_error os_socket_accept(int listener, int *made)
{
    *made = accept4(listener, NULL, NULL, SOCKET_FLAGS);
    return *made >= 0 || errno == EAGAIN || errno == ECONNABORTED || errno == EINTR ? 0 : errno;
}

static int wait_for(struct pollfd *polled, size_t count, uint64_t timeout_ns)
{
    struct timespec timeout = {(time_t)(timeout_ns / OS_SECOND), (long)(timeout_ns % OS_SECOND)};
    return ppoll(polled, count, timeout_ns == OS_FOREVER ? NULL : &timeout, NULL);
}

static os_error finish_connecting(int socket, uint64_t deadline_ns)
{
    struct pollfd polled = {.fd = socket, .events = POLLOUT};
    for (uint64_t now_ns; (now_ns = os_clock_ns()) < deadline_ns;) {
        int error = 0;
        if (wait_for(&polled, 1, deadline_ns - now_ns) <= 0)
            continue;
        getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
        return error;
    }
    return ETIMEDOUT;
}

os_error os_socket_connect(const struct os_endpoint *endpoint, uint64_t deadline_ns, int *made)
{
    union address address = {*endpoint};
    *made = socket(address.any.sa_family, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (*made < 0)
        return errno;
    turn_on(*made, IPPROTO_TCP, TCP_NODELAY);
    os_error error = connect(*made, &address.any, length_of(&address.any)) == 0 ? 0 : errno;
    if (error == EINPROGRESS)
        error = finish_connecting(*made, deadline_ns);
    return error ? discard(made, error) : 0;
}

void os_socket_close(int socket)
{
    if (socket < 0)
        return;
    shutdown(socket, SHUT_RDWR);
    close(socket);
}

struct os_endpoint os_socket_local(int socket)
{
    union address address = {0};
    getsockname(socket, &address.any, &(socklen_t){sizeof address});
    return endpoint_of(&address.any);
}

struct os_endpoint os_socket_remote(int socket)
{
    union address address = {0};
    getpeername(socket, &address.any, &(socklen_t){sizeof address});
    return endpoint_of(&address.any);
}

size_t os_socket_send(int socket, const void *bytes, size_t count)
{
    ssize_t done = send(socket, bytes, count, MSG_NOSIGNAL);
    return done < 0 ? 0 : (size_t)done;
}

bool os_socket_receive(int socket, void *bytes, size_t count, size_t *done)
{
    ssize_t result = recv(socket, bytes, count, 0);
    *done = result < 0 ? 0 : (size_t)result;
    return result > 0 || (result < 0 && (errno == EAGAIN || errno == EINTR));
}

bool os_error_is_in_use(os_error error)
{
    return error == EADDRINUSE;
}

bool os_error_is_refusal(os_error error)
{
    return error == ECONNREFUSED;
}

unsigned os_poll(const int *descriptors, size_t count, uint64_t timeout_ns)
{
    struct pollfd polled[OS_MAX_POLLED];
    for (size_t i = 0; i < count; i++)
        polled[i] = (struct pollfd){.fd = descriptors[i], .events = POLLIN};
    unsigned ready = 0;
    if (wait_for(polled, count, timeout_ns) > 0)
        for (size_t i = 0; i < count; i++)
            ready |= polled[i].revents ? 1U << i : 0;
    return ready;
}

/* The highest numbers are the last to be taken. */
bool os_descriptors_are_free(size_t count)
{
    for (int descriptor = getdtablesize() - 1; count && descriptor >= 0; descriptor--)
        count -= fcntl(descriptor, F_GETFD) < 0;
    return count == 0;
}

uint32_t os_user(void)
{
    return geteuid();
}

bool os_random(void *bytes, size_t count)
{
    return getentropy(bytes, count) == 0;
}
