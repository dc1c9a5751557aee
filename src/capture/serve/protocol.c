/* Encodes and decodes messages. One walk over a message's fields does both. */
#include "capture/serve/protocol.h"

#include "base/number.h"
#include "capture/format.h"
#include "capture/ring.h"

#include <limits.h>
#include <string.h>

#define MAGIC "GFRY"
#define MAGIC_BYTES 4

struct cursor {
    const uint8_t *in; /* NULL while encoding */
    uint8_t *out;
    size_t place, end;
    bool broken; /* a field lay past the end, or had an impossible value */
};

static void walk_bytes(struct cursor *cursor, void *field, size_t count)
{
    cursor->broken |= count > cursor->end - cursor->place;
    if (cursor->broken)
        return;
    if (cursor->in)
        memcpy(field, cursor->in + cursor->place, count);
    else
        memcpy(cursor->out + cursor->place, field, count);
    cursor->place += count;
}

/* A little-endian number of `count` bytes. Returns the value that was read or written. */
static uint64_t walk_number(struct cursor *cursor, uint64_t value, size_t count, uint64_t most)
{
    uint8_t bytes[sizeof value];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(value >> CHAR_BIT * i);
    walk_bytes(cursor, bytes, count);
    value = 0;
    for (size_t i = 0; i < sizeof bytes; i++)
        value |= (uint64_t)bytes[i] << CHAR_BIT * i;
    cursor->broken |= value > most;
    return cursor->broken ? 0 : value;
}

static void walk_32(struct cursor *cursor, uint32_t *field)
{
    *field = (uint32_t)walk_number(cursor, *field, 4, UINT32_MAX);
}

static void walk_64(struct cursor *cursor, uint64_t *field)
{
    *field = walk_number(cursor, *field, 8, UINT64_MAX);
}

static void walk_size(struct cursor *cursor, size_t *field)
{
    *field = (size_t)walk_number(cursor, *field, 8, SIZE_MAX);
}

/* The other end's text goes into our messages, so it must not steer a terminal. */
static void walk_text(struct cursor *cursor, char text[PROTOCOL_TEXT_BYTES])
{
    size_t length = (size_t)walk_number(cursor, strlen(text), 4, PROTOCOL_TEXT_BYTES - 1);
    walk_bytes(cursor, text, length);
    for (size_t i = 0; i < length; i++)
        if (text[i] < ' ' || text[i] > '~')
            text[i] = '?';
}

static void walk_image(struct cursor *cursor, gfy_image *image)
{
    walk_32(cursor, &image->format);
    walk_32(cursor, &image->width);
    walk_32(cursor, &image->height);
    image->plane_count = (uint32_t)walk_number(cursor, image->plane_count, 4, GFY_MOST_PLANES);
    for (uint32_t i = 0; i < image->plane_count; i++) {
        walk_size(cursor, &image->planes[i].offset);
        walk_size(cursor, &image->planes[i].pitch);
        walk_size(cursor, &image->planes[i].bytes);
    }
    cursor->broken |= cursor->in && format_check(image) != GFY_OK;
}

static void walk_losses(struct cursor *cursor, struct message_losses *losses)
{
    walk_64(cursor, &losses->overrun);
    walk_64(cursor, &losses->missed);
}

/* A later release may know more clocks, and more kinds of damage. */
static void walk_frame(struct cursor *cursor, gfy_frame *frame)
{
    walk_64(cursor, &frame->sequence);
    walk_64(cursor, &frame->timestamp_ns);
    uint64_t clock = walk_number(cursor, frame->clock, 4, UINT32_MAX);
    uint64_t status = walk_number(cursor, frame->status, 4, UINT32_MAX);
    frame->clock = clock > GFY_CLOCK_DEVICE ? GFY_CLOCK_DEVICE : (gfy_clock)clock;
    frame->status = status > GFY_FRAME_BAD_LENGTH ? GFY_FRAME_DAMAGED : (gfy_frame_status)status;
    for (size_t i = 0; i < GFY_FRAME_TAGS; i++)
        walk_32(cursor, &frame->tags[i]);
    walk_image(cursor, &frame->image);
}

static void walk_offer(struct cursor *cursor, struct message *message)
{
    walk_bytes(cursor, message->proof, sizeof message->proof);
    walk_32(cursor, &message->flags);
    message->port = (uint32_t)walk_number(cursor, message->port, 4, UINT16_MAX);
    walk_64(cursor, &message->token);
    walk_32(cursor, &message->user);
    message->timeout_ms = (uint32_t)walk_number(cursor, message->timeout_ms, 4, INT_MAX);
    cursor->broken |= message->timeout_ms < PROTOCOL_MIN_TIMEOUT_MS;
    message->slot_bytes = walk_number(cursor, message->slot_bytes, 8, SIZE_MAX / 2);
    walk_64(cursor, &message->microhertz);
    walk_32(cursor, &message->yuv);
    cursor->broken |= (message->yuv & ~(uint32_t)YUV_FULL_RANGE) > YUV_BT2020;
    walk_image(cursor, &message->frame.image);
    walk_text(cursor, message->text);
}

static void walk_body(struct cursor *cursor, struct message *message)
{
    switch (message->type) {
    case MESSAGE_HELLO:
        walk_bytes(cursor, message->nonce, sizeof message->nonce);
        break;
    case MESSAGE_CHALLENGE:
        walk_bytes(cursor, message->nonce, sizeof message->nonce);
        walk_32(cursor, &message->flags);
        break;
    case MESSAGE_PROOF:
        walk_bytes(cursor, message->proof, sizeof message->proof);
        break;
    case MESSAGE_OFFER:
        walk_offer(cursor, message);
        break;
    case MESSAGE_BEAT:
        walk_losses(cursor, &message->losses);
        break;
    case MESSAGE_END:
        walk_32(cursor, &message->failed);
        walk_64(cursor, &message->frames);
        walk_losses(cursor, &message->losses);
        walk_text(cursor, message->text);
        break;
    case MESSAGE_CREDIT:
        walk_64(cursor, &message->frames);
        walk_64(cursor, &message->credit);
        message->slots = (uint32_t)walk_number(cursor, message->slots, 4, RING_MAX_SLOTS);
        walk_32(cursor, &message->flags);
        break;
    case MESSAGE_FRAME:
        walk_64(cursor, &message->frames);
        walk_losses(cursor, &message->losses);
        walk_frame(cursor, &message->frame);
        break;
    case MESSAGE_CONFIRM:
        walk_64(cursor, &message->frames);
        break;
    }
}

size_t protocol_encode(const struct message *message, uint8_t *bytes, size_t room)
{
    struct message copy = *message;
    struct cursor body = {.place = PROTOCOL_HEADER_BYTES, .end = room};
    struct cursor header = {.end = PROTOCOL_HEADER_BYTES};
    body.out = header.out = bytes;
    walk_body(&body, &copy);
    walk_bytes(&header, (char[]){MAGIC}, MAGIC_BYTES);
    walk_number(&header, PROTOCOL_VERSION, 2, UINT16_MAX);
    walk_number(&header, message->type, 2, UINT16_MAX);
    walk_number(&header, body.place, 4, PROTOCOL_MAX_BYTES);
    return body.broken || header.broken ? 0 : body.place;
}

static gfy_status read_header(const uint8_t *bytes, size_t count, size_t *length,
                              enum message_type *type)
{
    struct cursor header = {.in = bytes, .place = MAGIC_BYTES, .end = PROTOCOL_HEADER_BYTES};
    *length = PROTOCOL_HEADER_BYTES;
    if (count && memcmp(bytes, MAGIC, size_min(count, MAGIC_BYTES)) != 0)
        return error_set(GFY_ERROR_IO, "it sent bytes that are not gpuferry's protocol");
    if (count < PROTOCOL_HEADER_BYTES)
        return GFY_OK;
    unsigned version = (unsigned)walk_number(&header, 0, 2, UINT16_MAX);
    unsigned number = (unsigned)walk_number(&header, 0, 2, UINT16_MAX);
    *length = (size_t)walk_number(&header, 0, 4, UINT32_MAX);
    if (version != PROTOCOL_VERSION)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "it speaks version %u of the protocol, and the other end version %d",
                         version, PROTOCOL_VERSION);
    if (number < MESSAGE_HELLO || number > MESSAGE_CONFIRM)
        return error_set(GFY_ERROR_IO, "it sent a message of the unknown type %u", number);
    if (*length < PROTOCOL_HEADER_BYTES || *length > PROTOCOL_MAX_BYTES)
        return error_set(GFY_ERROR_IO, "it sent a message of %zu bytes, and %d to %d are possible",
                         *length, PROTOCOL_HEADER_BYTES, PROTOCOL_MAX_BYTES);
    *type = (enum message_type)number;
    return GFY_OK;
}

gfy_status protocol_measure(const uint8_t *bytes, size_t count, size_t *length)
{
    enum message_type type;
    return read_header(bytes, count, length, &type);
}

gfy_status protocol_decode(const uint8_t *bytes, size_t count, struct message *message)
{
    size_t length;
    *message = (struct message){0};
    TRY(read_header(bytes, count, &length, &message->type));
    if (length != count)
        return error_set(GFY_ERROR_IO, "it sent %zu bytes for a message of %zu", count, length);
    /* Bytes after the known fields are a later release's, and are passed over. */
    struct cursor body = {.in = bytes, .place = PROTOCOL_HEADER_BYTES, .end = count};
    walk_body(&body, message);
    if (body.broken)
        return error_set(GFY_ERROR_IO, "it sent a malformed message of type %d", message->type);
    return GFY_OK;
}

gfy_status protocol_unexpected(const struct message *message)
{
    return error_set(GFY_ERROR_IO, "it sent a message of type %d out of turn", message->type);
}
