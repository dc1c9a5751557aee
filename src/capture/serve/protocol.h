/* The messages between a server and a receiver. docs/serve.md gives their format, which every later
 * release must keep speaking. */
#ifndef CAPTURE_SERVE_PROTOCOL_H
#define CAPTURE_SERVE_PROTOCOL_H

#include "base/error.h"
#include "gpuferry/frame.h"

#include <stdbool.h>

#define PROTOCOL_VERSION 1
#define PROTOCOL_HEADER_BYTES 12
#define PROTOCOL_MAX_BYTES 4096  /* of a message, with its header */
#define PROTOCOL_SHORT_BYTES 256 /* room for any message that goes through UCX */
#define PROTOCOL_NONCE_BYTES 32
#define PROTOCOL_PROOF_BYTES 32
#define PROTOCOL_TEXT_BYTES 512
#define PROTOCOL_MIN_TIMEOUT_MS 100
/* A longer frame goes by rendezvous, as does any to a receiver whose slots are in GPU memory. */
#define PROTOCOL_MAX_EAGER_BYTES 32768

enum message_type {
    /* On the socket. */
    MESSAGE_HELLO = 1,
    MESSAGE_CHALLENGE = 2,
    MESSAGE_PROOF = 3,
    MESSAGE_OFFER = 4,
    MESSAGE_BEAT = 5,
    MESSAGE_END = 6,
    /* Through UCX. */
    MESSAGE_CREDIT = 7,
    MESSAGE_FRAME = 8,
    MESSAGE_CONFIRM = 9
};

enum message_flags {
    CHALLENGE_HAS_KEY = 1,
    OFFER_WAITS = 1,
    OFFER_SHARES = 2,
    OFFER_MISSED_UNKNOWN = 4,
    OFFER_KNOWS_YUV = 8,
    CREDIT_ON_GPU = 1
};

/* The frames that one receiver has lost so far. */
struct message_losses {
    uint64_t overrun; /* it had no free slot */
    uint64_t missed;  /* they were lost before the server */
};

/* Each type uses the fields that its row in docs/serve.md names. */
struct message {
    enum message_type type;
    uint32_t flags;
    uint8_t nonce[PROTOCOL_NONCE_BYTES];
    uint8_t proof[PROTOCOL_PROOF_BYTES];
    uint32_t timeout_ms;
    uint32_t slots;
    uint64_t slot_bytes;
    uint64_t microhertz;
    uint64_t frames;
    uint64_t credit;
    uint32_t failed;
    struct message_losses losses;
    gfy_frame frame; /* An offer has only its `image`. */
    uint32_t port;
    uint32_t user;
    uint32_t yuv; /* an enum format_yuv, with OFFER_KNOWS_YUV */
    uint64_t token;
    char text[PROTOCOL_TEXT_BYTES]; /* printable, once decoded */
};

/* Returns the message's length, or 0 if it does not fit. */
size_t protocol_encode(const struct message *message, uint8_t *bytes, size_t room);
/* Checks as much of a header as has arrived. `length` is the whole message's, or until that is
 * known the header's. Another version gives GFY_ERROR_UNSUPPORTED, and any other fault
 * GFY_ERROR_IO. */
gfy_status protocol_measure(const uint8_t *bytes, size_t count, size_t *length);
/* Refuses anything but one whole message with possible values. */
gfy_status protocol_decode(const uint8_t *bytes, size_t count, struct message *message);
/* GFY_ERROR_IO, for a message that is well formed but out of place. */
gfy_status protocol_unexpected(const struct message *message);

#endif
