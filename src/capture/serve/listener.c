/* The listener thread: gives each connection a sender, clears those away, and tends the queue. */
#include "capture/serve/server.h"

#include "base/log.h"
#include "base/number.h"

#include <stdlib.h>

/* Receivers, and as many again that are still in their greeting. */
#define MAX_SENDERS (2 * SERVER_MAX_RECEIVERS)
/* After a failure to accept, as when descriptors have run out. */
#define ACCEPT_PAUSE_NS (100 * OS_MILLISECOND)

static bool start_sender(gfy_server *server, int socket)
{
    struct sender *sender = calloc(1, sizeof *sender);
    if (!sender)
        return false;
    sender->server = server;
    if (os_pollable_open(&sender->wake)) {
        connection_open(&sender->connection, server->ucx, socket, (int)sender->wake.handle);
        sender->thread = os_thread_start("gpuferry-send", sender_run, sender);
    }
    if (!sender->thread) {
        os_pollable_close(&sender->wake);
        free(sender);
        return false;
    }
    sender->next = server->senders;
    server->senders = sender;
    return true;
}

/* Returns how many are left. A sender that has finished takes the lock no more. */
static size_t reap_senders(gfy_server *server)
{
    size_t count = 0;
    for (struct sender **link = &server->senders, *sender; (sender = *link);) {
        if (!sender->finished) {
            link = &sender->next;
            count++;
            continue;
        }
        *link = sender->next;
        os_thread_join(sender->thread);
        os_pollable_close(&sender->wake);
        free(sender->slot_memories);
        free(sender->window);
        free(sender);
    }
    return count;
}

static bool accept_one(gfy_server *server)
{
    int socket;
    os_error error = os_socket_accept(server->socket, &socket);
    if (error)
        LOG(LOG_WARN, "the server at %s cannot take a connection: %s", server->address.text,
            os_error_describe(error).text);
    if (socket >= 0 && (reap_senders(server) >= MAX_SENDERS || !start_sender(server, socket))) {
        os_socket_close(socket);
        server->counts.refused++;
    }
    return !error;
}

static void stop_senders(gfy_server *server)
{
    for (struct sender *sender = server->senders; sender; sender = sender->next)
        os_pollable_set(&sender->wake, true);
    while (reap_senders(server))
        os_condition_wait(&server->changed, &server->lock, OS_FOREVER);
}

void listener_run(void *argument)
{
    gfy_server *server = argument;
    bool accepting = true;
    os_mutex_lock(&server->lock);
    while (!server->stopping) {
        reap_senders(server);
        uint64_t timeout_ns = dispatch_tend(server);
        const int descriptors[] = {accepting ? server->socket : -1,
                                   (int)server->listener_wake.handle};
        os_mutex_unlock(&server->lock);
        unsigned ready = os_poll(descriptors, COUNT_OF(descriptors),
                                 accepting ? timeout_ns : size_min(timeout_ns, ACCEPT_PAUSE_NS));
        os_mutex_lock(&server->lock);
        accepting = !(ready & 1) || accept_one(server);
    }
    stop_senders(server);
    os_mutex_unlock(&server->lock);
}
