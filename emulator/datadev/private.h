/* What the model's driver and its firmware share. All of it is used under `lock`. */
#ifndef EMULATOR_DATADEV_PRIVATE_H
#define EMULATOR_DATADEV_PRIVATE_H

#include "base/number.h"
#include "emulator/datadev/model.h"
#include "memory/pinned.h"
#include "os/device.h"
#include "os/pollable.h"
#include "os/thread.h"

#define SEND_BUFFERS 4
#define MAX_BUFFERS 1028
#define MAX_SLOTS 1024
#define MAX_FILES 8
#define DESTINATIONS 4096
/* Writes that are queued at once, so that the link never idles between frames. */
#define FLIGHTS 3

#define REGISTER_BYTES 0x8000
#define AT_MAX_SLOTS 0x00
#define AT_BUS 0x04
#define AT_CONTROL 0x08
#define AT_FRAMES 0x10
#define AT_VERSION 0x30
#define AT_STEERING 0x38
#define AT_BUSY 0x44
#define AT_LIMIT 0x60
#define AT_FREE_DOORBELLS 0x2000
#define AT_SEND_DOORBELLS 0x3000
#define AT_WRITE_ADDRESSES 0x4000
#define WRITE_ENABLE 0x8000U
#define READ_ENABLE 0x80000000U
#define GOES_ON 0x10000U

struct model_file {
    os_pollable readable; /* also its descriptor */
    enum os_device_lock lock;
    bool has_claimed;
    size_t first, count; /* of `queue` */
    uint32_t queue[MAX_BUFFERS];
};

struct model_buffer {
    struct model_file *holder; /* NULL while the card has it */
    bool lent;
    uint32_t destination, flags, errors, bytes;
};

struct model_pins {
    size_t count;
    struct model_pin {
        CUdeviceptr address;
        size_t bytes;
        unsigned long long allocation;
    } list[MAX_SLOTS];
};

struct frame_queue {
    size_t first, count;
    struct queued_frame {
        struct model_frame frame;
        void *owned;
    } list[MODEL_MAX_WAITING];
};

struct flight {
    struct queued_frame cargo;
    struct model_pin slot; /* no address if the frame is dropped */
    uint32_t limit;
    bool launched;
    CUevent landed;
};

struct model {
    struct model_plan plan;
    struct model_counts counts;
    struct error offence;
    bool deaf, unplugged;
    _Atomic uint32_t *registers;

    /* The driver. */
    uint8_t *memory;
    size_t next_buffer;
    struct model_buffer buffers[MAX_BUFFERS];
    struct model_file files[MAX_FILES];
    struct model_file *claims[DESTINATIONS];
    struct model_pins write_pins, read_pins;
    unsigned pin_calls;
    const void *owner; /* a thread */
    size_t busy_send_buffers;
    struct queued_frame assembly; /* of what `write` was given */

    /* The firmware. */
    CUcontext context;
    CUstream stream;
    struct pinned_block headers; /* one for each flight, and the answer to a send */
    struct frame_queue incoming, received;
    size_t delivered_bytes; /* of the first incoming frame, on the host's path */
    size_t next_write, next_read;
    size_t first_flight, flight_count;
    struct flight flights[FLIGHTS];
    uint64_t off_ns; /* when the write engine last went off */
};

extern os_mutex model_lock;
extern struct model *model;
extern const struct os_device_calls model_calls;

static inline uint32_t register_read(uint32_t offset)
{
    return atomic_load(&model->registers[offset / 4]);
}

/* Keeps the first rule that was broken. */
#define model_offend(...) error_keep(&model->offence, error_set(GFY_ERROR_IO, __VA_ARGS__))

/* model.c */
bool frame_queue_add(struct frame_queue *queue, struct queued_frame frame);
struct queued_frame frame_queue_take(struct frame_queue *queue);
/* A whole frame has been sent to the card. */
void model_receive(struct queued_frame frame);

/* model_driver.c */
/* Moves the stream's next piece into a buffer. Returns whether it could. */
bool driver_step(void);

/* model_pins.c */
long model_pins_add(const void *record);
long model_pins_remove_all(void);
/* What NVIDIA's driver has the card's driver do when pinned memory is freed. */
void model_pins_notice_frees(void);

/* model_firmware.c */
void register_write(uint32_t offset, uint32_t value);
/* Each returns whether anything happened. */
bool firmware_step_writing(void);
bool firmware_step_reading(void);
/* Whether a write is in flight that will not land before that moment. */
bool firmware_lingers(uint64_t until_ns);
void firmware_land_all(void);

#endif
