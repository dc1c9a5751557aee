/* The fuzzer's view of the protocol. .ci/steps/40-serve-fuzz links it with libFuzzer. */
#include "serve/fuzz.h"

#include "capture/serve/address.h"
#include "capture/serve/protocol.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* Whatever is decoded can be encoded, and then decodes and encodes the same again. */
static void try_as_message(const uint8_t *bytes, size_t length)
{
    static uint8_t first[PROTOCOL_MAX_BYTES], second[PROTOCOL_MAX_BYTES];
    struct message message;
    size_t whole;
    if (protocol_measure(bytes, length, &whole) != GFY_OK)
        return;
    require(whole >= PROTOCOL_HEADER_BYTES && whole <= PROTOCOL_MAX_BYTES);
    if (protocol_decode(bytes, length, &message) != GFY_OK)
        return;
    require(whole == length && message.frame.image.plane_count <= GFY_MOST_PLANES);
    for (const char *letter = message.text; *letter; letter++)
        require(*letter >= ' ' && *letter <= '~');
    size_t count = protocol_encode(&message, first, sizeof first);
    require(count && count <= length);
    require(message.type < MESSAGE_CREDIT || count <= PROTOCOL_SHORT_BYTES);
    require(protocol_decode(first, count, &message) == GFY_OK);
    require(protocol_encode(&message, second, sizeof second) == count);
    require(memcmp(first, second, count) == 0);
}

static void try_as_address(const uint8_t *bytes, size_t length)
{
    char text[400] = "";
    struct serve_address address;
    memcpy(text, bytes, length < sizeof text ? length : sizeof text - 1);
    require(serve_address_parse(text, &address) != GFY_OK || address.host[0]);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    try_as_message(bytes, length);
    try_as_address(bytes, length);
    return 0;
}
