/* TCP sockets that never block, and what else a greeting between two processes needs. Linux only.
 */
#ifndef OS_SOCKET_H
#define OS_SOCKET_H

#include "os/file.h"

#define OS_MAX_POLLED 4

/* An IPv4 or IPv6 address, with a port: a struct sockaddr_storage. */
struct os_endpoint {
    uint64_t storage[16];
};

struct os_endpoint_text {
    char text[80];
};

/* Looks a host up. Returns how many endpoints it has, or 0 with a static text in `problem`. */
size_t os_endpoint_find(const char *host, uint16_t port, struct os_endpoint *found, size_t most,
                        const char **problem);
/* "10.0.0.1:7000" or "[::1]:7000" */
struct os_endpoint_text os_endpoint_describe(const struct os_endpoint *endpoint);
uint16_t os_endpoint_port(const struct os_endpoint *endpoint);
void os_endpoint_set_port(struct os_endpoint *endpoint, uint16_t port);
bool os_endpoint_is_ipv6(const struct os_endpoint *endpoint);
bool os_endpoint_is_loopback(const struct os_endpoint *endpoint);
/* Equality that ignores the ports. */
bool os_endpoint_same_host(const struct os_endpoint *a, const struct os_endpoint *b);
/* The name of the network interface that has this address. False if none has. */
bool os_endpoint_interface(const struct os_endpoint *endpoint, char *name, size_t name_bytes);

/* The calls that make a socket leave -1 in its place if they fail. */
os_error os_socket_listen(const struct os_endpoint *endpoint, int *made);
/* Leaves -1, and succeeds, if nobody is waiting. */
os_error os_socket_accept(int listener, int *made);
os_error os_socket_connect(const struct os_endpoint *endpoint, uint64_t deadline_ns, int *made);
/* Ends the connection even if a child process has inherited it. Takes -1 too. */
void os_socket_close(int socket);
struct os_endpoint os_socket_local(int socket);
struct os_endpoint os_socket_remote(int socket);

/* Returns how many bytes the system took, which may be none. Raises no signal. */
size_t os_socket_send(int socket, const void *bytes, size_t count);
/* Takes what has arrived, which may be nothing. False once the connection has ended. */
bool os_socket_receive(int socket, void *bytes, size_t count, size_t *done);

bool os_error_is_in_use(os_error error);
bool os_error_is_refusal(os_error error);

/* Waits until a descriptor is readable, and returns a bit for each that is. -1 is passed over. */
unsigned os_poll(const int *descriptors, size_t count, uint64_t timeout_ns);

/* Whether the process may open so many more descriptors. */
bool os_descriptors_are_free(size_t count);

uint32_t os_user(void);
/* Up to 256 bytes that nobody can predict. */
bool os_random(void *bytes, size_t count);

#endif
