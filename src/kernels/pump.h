/* What the library's kernels are told. staging/job.h explains the counting. */
#ifndef KERNELS_PUMP_H
#define KERNELS_PUMP_H

#include <stdint.h>

extern const struct module_image pump_image;

/* A lane's two counters, in pinned memory. Each has one writer at a time, and its own lines. */
struct pump_counters {
    uint32_t gpu;
    uint32_t launched; /* in a graph: the number of the job that a launch has reached, or 0 */
    uint32_t apart[30];
    uint32_t cpu;
    uint32_t apart_too[31];
};

/* A lane's scratch words, in device memory. Zero between launches. */
struct pump_state {
    uint32_t claimed;
    uint32_t published;
    uint32_t blocks_done;
    uint32_t lock;
    uint32_t steps_seen;
    uint32_t polling; /* a block is reading the workers' counter */
};

/* Rows of `width` bytes, `rows` to a slice, taken as one run of bytes. */
struct pump_box {
    uint64_t address, width, rows, row_pitch, slice_pitch;
};

enum pump_kind {
    PUMP_NOTHING,  /* only the ordering */
    PUMP_TO_BOX,   /* each slot holds the box's next bytes */
    PUMP_FROM_BOX, /* each slot gets the box's next bytes */
    PUMP_LIST /* each slot's header has a count, in the room of one move, and that many moves */
};

/* One copy of a list. Each address carries eight bits of the length in its top byte. */
struct pump_move {
    uint64_t dst, src;
};

#define PUMP_ADDRESS_BITS 56
/* One warp takes a move. Short ones share a slot's work evenly among a block's warps. */
#define PUMP_MAX_MOVE_BYTES 8192
/* A list's header is this fraction of the size of its slot, up to a limit. */
#define PUMP_HEADER_FRACTION 16
#define PUMP_MAX_HEADER_BYTES 4096

/* move_slots: moves fragments `first` to `end` - 1 of a job, whose steps are done. */
struct slots_task {
    uint64_t ring, headers;
    struct pump_box box;
    uint64_t bytes;
    uint32_t kind;
    uint32_t fragment_bytes, header_bytes; /* multiples of 16 */
    uint32_t first, end, window;
    uint32_t parts; /* of a fragment, which different blocks move; 1 in the pump */
};

/* pump: the same for the whole rest of a job, waiting for the workers as it goes. */
struct pump_task {
    struct slots_task slots;
    uint64_t counters, state;
    uint32_t lead, base, end;
    uint32_t final_steps; /* that the workers must have finished before the stream goes on */
    uint32_t watched;     /* the workers wait for the marks of this many fragments */
    uint32_t announce;    /* nothing has marked the job's arrival yet */
    uint32_t shared;      /* the lane must be locked first; launch only one block */
};

/* move_box: copies between two boxes of one extent, where the driver's call cannot describe them.
 */
struct move_box_task {
    struct pump_box dst, src;
    uint64_t bytes;
};

#endif
