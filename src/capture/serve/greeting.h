/* How a connection begins: both ends prove the key, and the server makes its offer. */
#ifndef CAPTURE_SERVE_GREETING_H
#define CAPTURE_SERVE_GREETING_H

#include "capture/serve/connection.h"
#include "capture/serve/key.h"

/* The server's part, as far as the proof that its offer must carry. */
gfy_status greeting_admit(struct connection *connection, const struct key *key,
                          uint8_t proof[PROTOCOL_PROOF_BYTES]);
/* The receiver's part, as far as an offer whose proof is right. */
gfy_status greeting_ask(struct connection *connection, const struct key *key,
                        struct message *offer);

#endif
