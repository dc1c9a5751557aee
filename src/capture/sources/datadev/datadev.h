/* The source "datadev", for SLAC's FPGA cards: what its files share. */
#ifndef CAPTURE_SOURCES_DATADEV_DATADEV_H
#define CAPTURE_SOURCES_DATADEV_DATADEV_H

#include "base/number.h"
#include "capture/destinations/cuda.h"
#include "capture/sources/datadev/protocol.h"
#include "capture/sources/source.h"
#include "os/device.h"

extern const struct source_kind datadev_source;

#define DATADEV_DEFAULT_BYTES (4 * MIB)

enum datadev_tag {
    TAG_DESTINATION,
    TAG_FIRST_USER,
    TAG_LAST_USER,
    TAG_ERRORS
};

/* In TAG_ERRORS. The four lowest bits are the card's own. */
enum datadev_error {
    FAULT_OVERFLOW = 0x4,
    FAULT_TIMED_OUT = 0x10,
    FAULT_BAD_HEADER = 0x20
};

static inline gfy_frame_status datadev_frame_status(uint32_t errors)
{
    if (errors == FAULT_OVERFLOW)
        return GFY_FRAME_INCOMPLETE;
    return errors ? GFY_FRAME_DAMAGED : GFY_FRAME_GOOD;
}

struct datadev_settings {
    size_t frame_bytes; /* 0 for the default */
    size_t send_bytes;  /* 0 sends nothing */
    bool has_destinations;
    uint8_t destinations[DATADEV_DESTINATIONS / 8];
};

/* The open device node. */
struct card {
    const struct os_device_calls *calls; /* NULL while closed */
    int descriptor;
    char path[256];
    size_t buffer_bytes;
    size_t buffers; /* those for sending come first */
    size_t receive_buffers;
    unsigned core;         /* the GPU core's version, or 0 if the firmware has none */
    bool took_stream_over; /* we changed CORE_TAKES_STREAM, from `took_stream` */
    uint32_t took_stream;
};

/* The direct route's state of the GPU core, the firmware block that does DMA to GPU memory. */
struct core {
    volatile _Atomic uint32_t *registers;
    CUdeviceptr gpu_registers; /* 0 if only the CPU can ring doorbells */
    size_t header_bytes;
    size_t slots;     /* in each direction */
    uint8_t *receive; /* the first slot's header */
    size_t receive_stride;
    uint8_t *send; /* NULL if nothing is sent */
    size_t send_stride;
    uint64_t first_address; /* on the bus */
    uint32_t control;       /* the control word while we run */
    uint32_t first_count;   /* CORE_FRAMES before our first frame */

    /* One version of the driver lets only the pinning thread unpin, so this thread does both. */
    os_thread *pin_thread;
    _Atomic uint32_t phase;
    struct error pinning;
};

/* An asynchronous copy of every slot's header from GPU memory to pinned memory. */
struct header_read {
    CUstream stream;
    struct pinned_block block;
    bool running;
};

struct datadev {
    gfy_capture *capture;
    struct cuda_destination *gpu; /* NULL unless frames go to CUDA */
    struct engine_member member;
    bool is_member;
    struct datadev_settings settings;
    struct card card;
    struct core core;
    struct direct_route *direct; /* one of these two */
    struct host_route *host;
    struct sender *sender;
};

/* card.c */

/* Turns a system call's result into a status. `action` follows "cannot". */
gfy_status card_explain(const struct card *card, long result, const char *action);
long card_control(const struct card *card, unsigned long command, void *argument);
gfy_status card_open(struct card *card, const char *name);
/* Restores where the card sends its frames, unless another capture still uses the card. */
void card_close(struct card *card);
gfy_status card_read_core(const struct card *card, enum core_register offset, uint32_t *value);
gfy_status card_write_core(const struct card *card, enum core_register offset, uint32_t value);
/* Fails if `value` is all ones, which is what a card that has gone returns. */
gfy_status card_check_answer(const struct card *card, uint32_t value);
/* Fails if the card has gone, which the driver does not report. Reads a register only
 * periodically. */
gfy_status card_check_presence(const struct card *card, uint64_t *checked_ns);
/* The bus address of the GPU core's first slot. */
gfy_status card_read_first_address(const struct card *card, uint64_t *address);
/* Routes the card's frames to the GPU core, or to the driver's host buffers. */
gfy_status card_route_stream(struct card *card, bool to_gpu);
/* Fails with GFY_ERROR_BUSY if any program has given the GPU core slots. */
gfy_status card_check_core_is_idle(const struct card *card);
/* False if another capture, in any process, holds a conflicting lock. */
bool card_lock(const struct card *card, enum os_device_lock lock);
/* Whether another descriptor has claimed the first destination. */
bool card_has_host_reader(const struct card *card);
void card_list(capture_visitor *visit, void *context);

/* core.c */

/* Fails with the reason why firmware or driver lack the direct route. Changes nothing. */
gfy_status core_find(struct datadev *datadev);
/* Pins the slots in `core` for the card, with its DMA engines off, and sets the longest payload. */
gfy_status core_pin(struct datadev *datadev, size_t limit_bytes);
gfy_status core_start(struct datadev *datadev);
/* Stops the engines, waits for DMA in flight, and unpins. May be called at any time, and twice. */
void core_stop(struct datadev *datadev);
/* Fails if the card has gone, or another program has changed the core's set-up. */
gfy_status core_check_running(const struct datadev *datadev);

static inline uint32_t core_load(const struct core *core, enum core_register offset)
{
    return atomic_load_explicit(&core->registers[offset / 4], memory_order_acquire);
}

static inline void core_ring_doorbell(const struct core *core, enum core_register doorbells,
                                      size_t slot, uint32_t value)
{
    atomic_store_explicit(&core->registers[doorbells / 4 + slot], value, memory_order_release);
}

/* poll.c. The header_read calls need the capture's context. pinned_destroy frees `block`. */

gfy_status header_read_open(struct datadev *datadev, struct header_read *header_read,
                            CUstream stream);
gfy_status header_read_begin(struct datadev *datadev, struct header_read *header_read,
                             const uint8_t *slots, size_t stride);
/* GFY_PENDING while the copy runs. */
gfy_status header_read_finish(struct datadev *datadev, struct header_read *header_read);

static inline struct core_header header_read_result(const struct header_read *header_read,
                                                    size_t slot)
{
    return ((const struct core_header *)(const void *)header_read->block.host)[slot];
}

gfy_status datadev_zero_word(struct datadev *datadev, CUdeviceptr word, CUstream stream);
/* How long to sleep before looking again for something that was last seen `idle_ns` ago. */
uint64_t datadev_backoff_ns(uint64_t idle_ns);
/* On an application's thread: calls `step` in the capture's context until it returns other than
 * GFY_PENDING. Gives GFY_ERROR_TIMEOUT with no message, but never before a copy could finish. */
gfy_status datadev_poll(struct datadev *datadev, uint64_t deadline_ns,
                        gfy_status (*step)(struct datadev *, void *), void *argument);
/* Calls `step` once in the capture's context, if it has one. */
gfy_status datadev_call(struct datadev *datadev, gfy_status (*step)(struct datadev *, void *),
                        void *argument);
/* cuMemHostUnregister, unless the registration ended with its context. */
void datadev_unregister(struct datadev *datadev, void *address);

/* direct.c, host.c and send.c. Each `close` also undoes a failed `open`. Each `leave_gpu` frees
 * what needs the engine, and may be called twice. */

gfy_status direct_open(struct datadev *datadev);
gfy_status direct_run(struct datadev *datadev);
gfy_status direct_collect(gfy_capture *capture);
gfy_status direct_release(gfy_capture *capture, struct frame_slot *slot, void *stream);
void direct_leave_gpu(struct datadev *datadev);
void direct_close(struct datadev *datadev);

gfy_status host_open(struct datadev *datadev);
gfy_status host_run(struct datadev *datadev);
void host_leave_gpu(struct datadev *datadev);
void host_close(struct datadev *datadev);

/* On the direct route this gives `core` its slots for sending. */
gfy_status sender_open(struct datadev *datadev, size_t slots);
gfy_status sender_send(gfy_capture *capture, const void *src, size_t bytes, const uint32_t *tags,
                       uint64_t deadline_ns, void *stream);
gfy_status sender_flush(gfy_capture *capture, uint64_t deadline_ns);
gfy_status sender_finish(gfy_capture *capture);
void sender_stop(struct datadev *datadev);
void sender_leave_gpu(struct datadev *datadev);
void sender_close(struct datadev *datadev);

#endif
