/* One end of a connection between a server and a receiver, for one thread at a time.
 *
 * Frames and credits go through a UCX link. A plain socket beside it carries the greeting, the
 * heartbeats and the last word: UCX trusts whatever reaches it, so it meets only a peer that has
 * proved the key, and no heartbeat waits behind a long frame. */
#ifndef CAPTURE_SERVE_CONNECTION_H
#define CAPTURE_SERVE_CONNECTION_H

#include "capture/serve/protocol.h"
#include "capture/serve/ucx.h"
#include "os/clock.h"
#include "os/socket.h"

/* For each step of the greeting. */
#define CONNECTION_GREETING_NS (10 * OS_SECOND)

/* A message through UCX that holds only totals, so that the next may stand for any that wait. */
struct report {
    uint8_t bytes[PROTOCOL_SHORT_BYTES];
    struct ucx_transfer transfer;
    bool begun;
};

struct connection {
    const struct ucx_plugin *ucx;
    struct ucx_link *link;
    int socket;
    int wake; /* the owner's descriptor, which ends any wait while it is readable; or -1 */
    struct os_endpoint_text peer;
    bool on_this_host;
    uint64_t timeout_ns;
    bool excused;                 /* The other end may be silent for now. */
    struct message_losses losses; /* what our heartbeats say */
    struct message_losses told;   /* what the other end's last said */
    struct error failure;         /* from the link's handler, which cannot return one */
    struct report report;

    uint64_t heard_ns, beat_ns, checked_ns, frame_ns, spin_until_ns;
    size_t in_count, out_count;
    bool link_failed;
    bool readable; /* the socket may have something to read */
    uint8_t in[PROTOCOL_MAX_BYTES];
    uint8_t out[2 * PROTOCOL_MAX_BYTES];
};

/* Takes the socket over. `connection` is zeroed. */
void connection_open(struct connection *connection, const struct ucx_plugin *ucx, int socket,
                     int wake);
/* The server's part: opens a link that waits for its peer, and puts the way there in the offer. */
gfy_status connection_offer_link(struct connection *connection, struct ucx_handler handler,
                                 struct message *offer);
/* The receiver's part. Both start the heartbeats, at the offer's time-out. */
gfy_status connection_take_link(struct connection *connection, struct ucx_handler handler,
                                const struct message *offer);
/* Afterwards UCX touches none of our memory. May be called twice, and on a zeroed connection. */
void connection_close(struct connection *connection);

/* Never waits. A socket that has failed shows when it is next read. */
void connection_send(struct connection *connection, const struct message *message);
/* Sends a message through UCX, unless the last has not left yet. */
bool connection_report(struct connection *connection, const struct message *message);
/* Waits for the socket's next message, valid until the next call. GFY_ERROR_CANCELLED if `wake` is
 * readable. */
gfy_status connection_await(struct connection *connection, uint64_t deadline_ns,
                            struct message *message);
/* Waits a moment for the other end's MESSAGE_END, or for it to hang up. Keeps this thread's error.
 */
bool connection_await_end(struct connection *connection, struct message *end);

/* Works until something has happened, or for at most `timeout_ns`. Returns GFY_END with the other
 * end's last word. Fails if UCX has, or if the other end has hung up or fallen silent. */
gfy_status connection_turn(struct connection *connection, uint64_t timeout_ns, struct message *end);
/* Says that a frame has passed. While they come in quick succession, the thread stays awake. */
void connection_note_frame(struct connection *connection);

#endif
