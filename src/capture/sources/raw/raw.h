/* The source "raw": what its files share. */
#ifndef CAPTURE_SOURCES_RAW_RAW_H
#define CAPTURE_SOURCES_RAW_RAW_H

#include "capture/sources/source.h"
#include "os/input.h"

enum raw_framing {
    RAW_STREAM, /* reads are joined until a frame is whole */
    RAW_READ,   /* each read is a frame */
    RAW_PACKET  /* the same, and the device ends a read where a packet ends */
};

struct raw {
    const char *path; /* for messages */
    struct source_timer timer;
    uint64_t next; /* the number of the next frame to be given a slot */
    os_file *file; /* also behind `input`, if that is a file */
    uint64_t file_bytes;

    /* What is read in order. */
    os_input input;
    enum raw_framing framing;
    uint64_t timeout_ns;
    struct driver_thread reader;
    struct frame_slot *slot; /* NULL between frames */
    size_t filled_bytes;
    bool ended;
};

/* Waits until the next frame is due and has a slot. Returns GFY_ERROR_TIMEOUT now and then, after
 * which the frame is still due. */
gfy_status raw_await_slot(gfy_capture *capture, bool *due, struct frame_slot **slot);
void raw_commit(gfy_capture *capture, struct frame_slot *slot, uint64_t sequence, size_t bytes);

/* file.c: reads `file` with several threads. */
gfy_status raw_read_file(gfy_capture *capture);

#endif
