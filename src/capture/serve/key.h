/* The key that a server and its receivers share, and the proof that one has it. */
#ifndef CAPTURE_SERVE_KEY_H
#define CAPTURE_SERVE_KEY_H

#include "capture/serve/protocol.h"

#define KEY_MIN_BYTES 16
#define KEY_MAX_BYTES 1024

#define KEY_ADVICE                                                                                 \
    "Give both ends the same key: in GPUFERRY_KEY, or in a file named by GPUFERRY_KEY_FILE, "      \
    "--key-file or the source's option key_file"

struct key {
    size_t count; /* 0 if there is no key */
    uint8_t bytes[KEY_MAX_BYTES];
};

/* The numbers that both ends drew for one connection. */
struct key_nonces {
    uint8_t receiver[PROTOCOL_NONCE_BYTES];
    uint8_t server[PROTOCOL_NONCE_BYTES];
};

enum key_role {
    KEY_RECEIVER = 'R',
    KEY_SERVER = 'S'
};

/* Reads the file, or if `path` is NULL what the variables give, which may be nothing. */
gfy_status key_read(const char *path, struct key *key);
void key_erase(struct key *key);
/* With no key the proof is all zeros, and any proof passes. */
gfy_status key_prove(const struct key *key, enum key_role role, const struct key_nonces *nonces,
                     uint8_t proof[PROTOCOL_PROOF_BYTES]);
gfy_status key_check(const struct key *key, enum key_role role, const struct key_nonces *nonces,
                     const uint8_t proof[PROTOCOL_PROOF_BYTES]);

#endif
