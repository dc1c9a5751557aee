/* Finds a port's access control services (ACS) in its PCI configuration space. */
#include "doctor/parse/parse.h"

#include "base/number.h"

/* The kernel gives a reader without CAP_SYS_ADMIN the header alone. */
#define HEADER_BYTES 64
#define CONVENTIONAL_BYTES 256
#define EXPRESS_BYTES 4096

#define STATUS_REGISTER 0x06
#define STATUS_HAS_CAPABILITIES 0x10U
#define FIRST_CAPABILITY 0x34
#define CAPABILITY_EXPRESS 0x10
#define EXTENDED_CAPABILITY_ACS 0x000d
#define ACS_CONTROL_REGISTER 6

/* Remembers which bytes were read, since those are all that a snapshot needs. */
struct space {
    struct slice bytes;
    bool read[EXPRESS_BYTES];
};

static unsigned read_word(struct space *space, size_t offset)
{
    const unsigned char *bytes = (const unsigned char *)space->bytes.start + offset;
    space->read[offset] = space->read[offset + 1] = true;
    return bytes[0] | (unsigned)bytes[1] << 8;
}

static enum answer find_express(struct space *space)
{
    enum answer found = ANSWER_NO;
    if (!(read_word(space, STATUS_REGISTER) & STATUS_HAS_CAPABILITIES))
        return found;
    size_t offset = read_word(space, FIRST_CAPABILITY) & 0xfcU;
    while (offset != 0) {
        if (offset < HEADER_BYTES || space->read[offset])
            return ANSWER_UNKNOWN;
        unsigned header = read_word(space, offset);
        if ((header & 0xffU) == CAPABILITY_EXPRESS)
            found = ANSWER_YES;
        offset = (header >> 8) & 0xfcU;
    }
    return found;
}

/* Walks to the end even after a find: a list that goes wrong anywhere is not believed. */
static struct acs walk_extended(struct space *space)
{
    struct acs acs = {ACS_ABSENT, 0};
    size_t offset = CONVENTIONAL_BYTES;
    while (offset != 0) {
        if (offset < CONVENTIONAL_BYTES || space->read[offset])
            return (struct acs){ACS_DAMAGED, 0};
        unsigned kind = read_word(space, offset);
        unsigned link = read_word(space, offset + 2);
        if (kind == EXTENDED_CAPABILITY_ACS) {
            if (offset + ACS_CONTROL_REGISTER + 2 > EXPRESS_BYTES)
                return (struct acs){ACS_DAMAGED, 0};
            acs = (struct acs){ACS_PRESENT, read_word(space, offset + ACS_CONTROL_REGISTER)};
        }
        offset = (link >> 4) & 0xffcU;
    }
    return acs;
}

static struct acs find_acs(struct space *space)
{
    size_t length = space->bytes.length;
    if (length == HEADER_BYTES)
        return (struct acs){ACS_NEEDS_ROOT, 0};
    if (length != CONVENTIONAL_BYTES && length != EXPRESS_BYTES)
        return (struct acs){ACS_DAMAGED, 0};
    unsigned vendor = read_word(space, 0);
    enum answer express = find_express(space);
    if (vendor == 0 || vendor == 0xffff || express == ANSWER_UNKNOWN)
        return (struct acs){ACS_DAMAGED, 0};
    if (length == EXPRESS_BYTES)
        return walk_extended(space);
    return (struct acs){express == ANSWER_YES ? ACS_DAMAGED : ACS_ABSENT, 0};
}

struct acs parse_acs(struct slice config)
{
    struct space space = {.bytes = config};
    return find_acs(&space);
}

/* Serial numbers live in capabilities, standard and the vendor's own, so all the rest is zeroed. */
size_t scrub_config(char *contents, size_t length)
{
    struct space space = {.bytes = {contents, length}};
    find_acs(&space);
    length = size_min(length, EXPRESS_BYTES + 1);
    for (size_t i = HEADER_BYTES; i < length; i++)
        if (i == EXPRESS_BYTES || !space.read[i])
            contents[i] = 0;
    return length;
}
