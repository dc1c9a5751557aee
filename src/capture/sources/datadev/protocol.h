/* What SLAC's datadev driver and its firmware's GPU core expect, on little-endian 64-bit Linux. */
#ifndef CAPTURE_SOURCES_DATADEV_PROTOCOL_H
#define CAPTURE_SOURCES_DATADEV_PROTOCOL_H

#include <stdint.h>

#define DATADEV_INTERFACE 6
#define DATADEV_OLDEST_CORE 4
#define DATADEV_NEWEST_CORE 5
#define DATADEV_DESTINATIONS 4096

/* The ioctls. A query answers in the call's result. */
enum datadev_command {
    DATADEV_ASK_BUFFERS = 0x1001,
    DATADEV_ASK_BUFFER_BYTES = 0x1002,
    DATADEV_HAND_BACK = 0x1005, /* with the number of buffers in bits 31:16 */
    DATADEV_CLAIM = 0x1008,
    DATADEV_ASK_INTERFACE = 0x1009,
    DATADEV_WRITE_REGISTER = 0x100a,
    DATADEV_READ_REGISTER = 0x100b,
    DATADEV_ASK_RECEIVE_BUFFERS = 0x100c,
    DATADEV_PIN = 0x8002,
    DATADEV_UNPIN_ALL = 0x8003,
    DATADEV_ASK_GPU_SUPPORT = 0x8005,
    DATADEV_ASK_MAX_SLOTS = 0x8007
};

struct datadev_register {
    uint64_t offset;
    uint32_t value;
    uint32_t padding;
};

struct datadev_pin {
    uint32_t to_gpu;
    uint32_t padding;
    uint64_t address;
    uint32_t bytes;
    uint32_t more_padding;
};

/* What `read` fills, for each buffer. Its result counts these records, not bytes. */
struct datadev_received {
    uint64_t copy_to; /* 0 borrows the buffer */
    uint32_t destination;
    uint32_t flags;
    uint32_t index;
    uint32_t errors;
    uint32_t copy_room;
    uint32_t short_pointers;
    int32_t bytes;
    uint32_t padding;
};

/* What `write` takes. Its result is 0 while the driver has no buffer free. */
struct datadev_sent {
    uint64_t address;
    uint32_t destination;
    uint32_t flags;
    uint32_t index;
    uint32_t bytes;
    uint32_t short_pointers;
    uint32_t padding;
};

/* The flags of both. The first user byte is the lowest. */
#define DATADEV_LAST_USER_SHIFT 8
#define DATADEV_CONTINUED (UINT32_C(1) << 16)
#define DATADEV_TIMED_OUT (UINT32_C(1) << 17)
#define DATADEV_START_OF_FRAME 2 /* the usual first user byte, and the GPU core's only one */

/* Offsets in the card's BAR 0. */
#define DATADEV_HAS_CORE 0x20428
#define DATADEV_CORE_START 0x28000
#define DATADEV_CORE_BYTES 0x8000

/* Offsets in the core, from version 4 on. */
enum core_register {
    CORE_BUS = 0x04, /* bits 23:16: the bus's width in bytes, which is also a header's size */
    CORE_CONTROL = 0x08,
    CORE_FRAMES = 0x10,
    CORE_VERSION = 0x30,
    CORE_TAKES_STREAM = 0x38, /* 0 leaves the stream to the host's buffers */
    CORE_BUSY = 0x44,         /* from version 5 on */
    CORE_LIMIT = 0x60,
    CORE_FREE_DOORBELLS = 0x2000,
    CORE_SEND_DOORBELLS = 0x3000,
    CORE_FIRST_ADDRESS_LOW = 0x4000,
    CORE_FIRST_ADDRESS_HIGH = 0x4004
};

/* The control word has a half for each direction: the slots less one, and this bit. */
#define CORE_ENABLED UINT32_C(0x8000)
#define CORE_SEND_SHIFT 16
/* Cores before version 4 have their enables here. */
#define OLD_CORE_ENABLES UINT32_C(0x01000100)

/* Begins a slot. The card writes it after the payload, at once. In a slot for sending, the card
 * sets `status` to 1 when it has read the payload. */
struct core_header {
    uint32_t status;
    uint32_t bytes;
};

#define HEADER_ERRORS UINT32_C(0x7)
#define HEADER_UNUSED UINT32_C(0xfff8)
#define HEADER_LAST_USER_SHIFT 16
#define HEADER_FIRST_USER_SHIFT 24

#endif
