/* A model of a SLAC datadev card and its driver, behind the calls of os/device.h.
 *
 * It shares no definition with the library. Its DMA is a copy over the link, in a stream of its
 * own, so it writes into real GPU memory as well as emulated. There is one, at /dev/datadev_0.
 */
#ifndef EMULATOR_DATADEV_MODEL_H
#define EMULATOR_DATADEV_MODEL_H

#include "cuda/driver.h"
#include "gpuferry/engine.h"

#define MODEL_PATH "/dev/datadev_0"
#define MODEL_MAX_WAITING 4096

enum model_pin_fault {
    MODEL_PIN_WORKS,
    MODEL_PIN_FAILS,
    MODEL_PIN_SHORTENED, /* its pages are not contiguous on the bus */
    MODEL_PIN_UNMAPPED   /* the driver cannot map it for the card, and reports success */
};

/* Zero is the default of every field. */
struct model_plan {
    const struct cuda_driver *cuda; /* used in the current context. NULL: the host's path only */
    bool newer_driver;              /* the one with owners, whose pins leave the engine off */
    bool driver_lacks_gpu;
    bool no_core;
    unsigned core;          /* 4 */
    unsigned interface;     /* 6 */
    unsigned header_bytes;  /* 32 */
    unsigned max_slots;     /* 1024 */
    unsigned buffers;       /* 64 for receiving, after 4 for sending */
    unsigned buffer_bytes;  /* 128 KiB */
    bool steered_to_host;   /* after reset */
    bool limit_can_be_zero; /* as in SLAC's emulator. The firmware makes it 1 */
    bool marks_left;        /* an earlier run left every slot marked free */
    bool will_not_register; /* neither the buffers nor the registers */
    bool loses_writes;      /* as an IOMMU can */
    bool never_counts;
    bool loops_back;
    bool never_sleeps;
    int open_error;
    enum model_pin_fault pin_fault;
    unsigned faulty_pin; /* counted from 0 */
};

struct model_frame {
    const void *data; /* kept until it has landed. NULL: the workloads' pattern of `seed` */
    uint64_t seed;
    size_t bytes;
    uint32_t destination, first_user, last_user;
    uint32_t errors;       /* bits 1:0 of a header, or the driver's error bits */
    uint32_t extra_status; /* more bits for a header, or for the driver's flags */
    uint32_t forged_bytes; /* if not 0, reported in place of the length */
    bool continued;        /* on the host's path, the destination's next frame is more of this */
    uint64_t lingers_ns;   /* if not 0, in flight until this long after the engine goes off */
    CUdeviceptr elsewhere; /* if not 0, written there as to a slot that is always free */
};

struct model_counts {
    uint64_t begun, landed; /* frames that left the stream, and that are wholly written */
    uint64_t landed_ns;     /* when the last one was */
    uint64_t dropped;       /* by a core that was off, or for an unclaimed destination */
    uint64_t received;      /* frames sent to the card */
    uint64_t pieces;        /* buffers that the driver took for them */
    uint64_t reads;         /* calls that gave a buffer */
    uint64_t unpins;        /* by the ioctl, rather than by freeing the memory */
    size_t lent_buffers, descriptors, mappings, pins;
};

/* Puts the model in the system's place, until model_stop. */
gfy_status model_start(const struct model_plan *plan);
/* Fails if its user broke a rule, such as letting it write outside a pin, or left anything open. */
gfy_status model_stop(void);

/* A real driver will not take the model's registers as I/O memory. This has the engine's later
 * captures register them as what they are, so that a real GPU can ring the doorbells. */
void model_adapt_engine(gfy_engine *engine);

/* Adds a frame to the stream that enters the card. Returns false if too many wait. */
bool model_offer(struct model_frame frame);
/* The oldest frame that was sent to the card, whose `data` the caller frees. */
bool model_take_received(struct model_frame *frame);
struct model_counts model_count(void);

/* Counts pins from 0 again, so that the faulty one recurs. */
void model_replay_faults(void);
/* Stops or resumes taking the frames that are sent to it. */
void model_set_deaf(bool deaf);
/* From now on every register reads as all ones. The driver does not notice. */
void model_unplug(void);
/* A register of the GPU core, as another program would reach it. */
uint32_t model_peek(uint32_t offset);
void model_poke(uint32_t offset, uint32_t value);

#endif
