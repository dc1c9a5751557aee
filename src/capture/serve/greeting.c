/* The greeting. The receiver proves the key first, so a stranger learns nothing from a server. */
#include "capture/serve/greeting.h"

#include <string.h>

/* A MESSAGE_END in place of the message is a refusal. */
static gfy_status expect(struct connection *connection, enum message_type type,
                         struct message *message)
{
    gfy_status status =
        connection_await(connection, os_clock_ns() + CONNECTION_GREETING_NS, message);
    if (status == GFY_ERROR_TIMEOUT)
        return error_set(GFY_ERROR_IO, "it did not answer the greeting within %d s",
                         (int)(CONNECTION_GREETING_NS / OS_SECOND));
    TRY(status);
    if (message->type == MESSAGE_END)
        return error_set(GFY_ERROR_IO, "it refused: %s", message->text);
    return message->type == type ? GFY_OK : protocol_unexpected(message);
}

static gfy_status send_nonce(struct connection *connection, struct message *message, uint8_t *nonce)
{
    if (!os_random(nonce, PROTOCOL_NONCE_BYTES))
        return error_set(GFY_ERROR_IO, "the system gives no random numbers");
    memcpy(message->nonce, nonce, PROTOCOL_NONCE_BYTES);
    connection_send(connection, message);
    return GFY_OK;
}

gfy_status greeting_admit(struct connection *connection, const struct key *key,
                          uint8_t proof[PROTOCOL_PROOF_BYTES])
{
    struct key_nonces nonces;
    struct message message;
    TRY(expect(connection, MESSAGE_HELLO, &message));
    memcpy(nonces.receiver, message.nonce, sizeof nonces.receiver);
    message =
        (struct message){.type = MESSAGE_CHALLENGE, .flags = key->count ? CHALLENGE_HAS_KEY : 0};
    TRY(send_nonce(connection, &message, nonces.server));
    TRY(expect(connection, MESSAGE_PROOF, &message));
    TRY(key_check(key, KEY_RECEIVER, &nonces, message.proof));
    return key_prove(key, KEY_SERVER, &nonces, proof);
}

gfy_status greeting_ask(struct connection *connection, const struct key *key, struct message *offer)
{
    struct key_nonces nonces;
    struct message message = {.type = MESSAGE_HELLO};
    TRY(send_nonce(connection, &message, nonces.receiver));
    TRY(expect(connection, MESSAGE_CHALLENGE, &message));
    if ((message.flags & CHALLENGE_HAS_KEY) != (key->count != 0))
        return error_set(GFY_ERROR_IO, "%s. " KEY_ADVICE,
                         key->count ? "it has no key, and this end has one" : "it needs a key");
    memcpy(nonces.server, message.nonce, sizeof nonces.server);
    message = (struct message){.type = MESSAGE_PROOF};
    TRY(key_prove(key, KEY_RECEIVER, &nonces, message.proof));
    connection_send(connection, &message);
    TRY(expect(connection, MESSAGE_OFFER, offer));
    return key_check(key, KEY_SERVER, &nonces, offer->proof);
}
