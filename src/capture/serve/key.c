/* Reads a key, and proves it with OpenSSL's HMAC-SHA-256, which is loaded once there is a key. */
#include "capture/serve/key.h"

#include "os/process.h"
#include "os/thread.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* Room for the longest key in UTF-16, with blank lines after it. */
#define MAX_FILE_BYTES (4 * KEY_MAX_BYTES)

/* These have the same form in OpenSSL 1.1 and 3. */
static struct {
    const void *(*sha256)(void);
    unsigned char *(*hmac)(const void *digest, const void *key, int key_bytes,
                           const unsigned char *data, size_t bytes, unsigned char *result,
                           unsigned *result_bytes);
    int (*compare)(const void *a, const void *b, size_t bytes);
} crypto;
static os_mutex crypto_lock; /* guards the loading */

static gfy_status load_crypto(void)
{
    char problem[ERROR_MESSAGE_BYTES / 2];
    if (crypto.hmac)
        return GFY_OK;
    void *library = os_library_open("libcrypto.so.3", problem, sizeof problem);
    if (!library) /* RHEL 8 */
        library = os_library_open("libcrypto.so.1.1", (char[1]){0}, 1);
    if (!library)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "a key needs OpenSSL's libcrypto, which did not load (%s). On Debian or "
                         "Ubuntu: sudo apt install openssl",
                         problem);
    os_function functions[] = {os_library_find(library, "EVP_sha256"),
                               os_library_find(library, "HMAC"),
                               os_library_find(library, "CRYPTO_memcmp")};
    if (!functions[0] || !functions[1] || !functions[2])
        return error_set(GFY_ERROR_UNSUPPORTED, "this system's libcrypto has no HMAC-SHA-256");
    _Static_assert(sizeof functions == sizeof crypto, "one function for each field");
    memcpy(&crypto, functions, sizeof crypto);
    return GFY_OK;
}

/* Turns ASCII that was saved as UTF-16 back into ASCII. Leaves anything else as it is. */
static size_t narrow(uint8_t *bytes, size_t count)
{
    size_t low = count >= 2 && memcmp(bytes, "\xfe\xff", 2) == 0;
    if (count < 2 || count % 2 || (!low && memcmp(bytes, "\xff\xfe", 2) != 0))
        return count;
    for (size_t i = 2; i < count; i += 2)
        if (bytes[i + 1 - low])
            return count;
    for (size_t i = 2; i < count; i += 2)
        bytes[i / 2 - 1] = bytes[i + low];
    return count / 2 - 1;
}

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

/* Drops what editors and shells put round a key, and makes each CR LF inside it a LF. */
static gfy_status keep(const uint8_t *bytes, size_t count, const char *origin, struct key *key)
{
    size_t first = count >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    while (first < count && is_blank(bytes[first]))
        first++;
    while (count > first && is_blank(bytes[count - 1]))
        count--;
    size_t length = 0;
    for (size_t i = first; i < count; i++) {
        if (bytes[i] == '\r' && bytes[i + 1] == '\n')
            continue;
        if (length < KEY_MAX_BYTES)
            key->bytes[length] = bytes[i];
        length++;
    }
    if (length < KEY_MIN_BYTES || length > KEY_MAX_BYTES)
        return error_set(GFY_ERROR_ARGUMENT,
                         "the key in %s is too %s: a key has %d to %d bytes. Make one with: "
                         "openssl rand -hex 32",
                         origin, length < KEY_MIN_BYTES ? "short" : "long", KEY_MIN_BYTES,
                         KEY_MAX_BYTES);
    key->count = length;
    os_mutex_lock(&crypto_lock);
    gfy_status status = load_crypto();
    os_mutex_unlock(&crypto_lock);
    return status;
}

/* Through stdio, so that the file may be a pipe from a password manager. */
static gfy_status read_file(const char *path, struct key *key)
{
    uint8_t bytes[MAX_FILE_BYTES];
    FILE *file = fopen(path, "rbe");
    if (file) /* so that stdio keeps no copy */
        setbuf(file, NULL);
    size_t count = file ? fread(bytes, 1, sizeof bytes, file) : 0;
    gfy_status status;
    if (file && !ferror(file))
        status = keep(bytes, narrow(bytes, count), path, key);
    else
        status = error_set(GFY_ERROR_IO, "cannot read the key in %s: %s", path, strerror(errno));
    if (file)
        fclose(file);
    explicit_bzero(bytes, sizeof bytes);
    return status;
}

gfy_status key_read(const char *path, struct key *key)
{
    key->count = 0;
    if (path)
        return read_file(path, key);
    const char *text = os_process_variable("GPUFERRY_KEY");
    path = os_process_variable("GPUFERRY_KEY_FILE");
    if (text && path)
        return error_set(GFY_ERROR_ARGUMENT,
                         "both GPUFERRY_KEY and GPUFERRY_KEY_FILE are set. Unset one of them");
    if (path)
        return read_file(path, key);
    return text ? keep((const uint8_t *)text, strlen(text), "GPUFERRY_KEY", key) : GFY_OK;
}

void key_erase(struct key *key)
{
    explicit_bzero(key, sizeof *key);
}

gfy_status key_prove(const struct key *key, enum key_role role, const struct key_nonces *nonces,
                     uint8_t proof[PROTOCOL_PROOF_BYTES])
{
    uint8_t claim[6 + sizeof *nonces] = {'G', 'F', 'R', 'Y', PROTOCOL_VERSION, (uint8_t)role};
    memcpy(claim + 6, nonces, sizeof *nonces);
    memset(proof, 0, PROTOCOL_PROOF_BYTES);
    if (!key->count ||
        crypto.hmac(crypto.sha256(), key->bytes, (int)key->count, claim, sizeof claim, proof, NULL))
        return GFY_OK;
    return error_set(GFY_ERROR_UNSUPPORTED, "OpenSSL refused to work out an HMAC-SHA-256");
}

gfy_status key_check(const struct key *key, enum key_role role, const struct key_nonces *nonces,
                     const uint8_t proof[PROTOCOL_PROOF_BYTES])
{
    uint8_t expected[PROTOCOL_PROOF_BYTES];
    TRY(key_prove(key, role, nonces, expected));
    if (!key->count || crypto.compare(expected, proof, sizeof expected) == 0)
        return GFY_OK;
    return error_set(GFY_ERROR_IO, "the two ends have different keys");
}
