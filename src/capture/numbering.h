/* Keeps a camera's frame numbers rising across a restart or an outage, at which its own begin anew.
 */
#ifndef CAPTURE_NUMBERING_H
#define CAPTURE_NUMBERING_H

#include <stdbool.h>
#include <stdint.h>

/* Zeroed has seen nothing. It belongs to the thread that commits, while the source runs. */
struct numbering {
    enum {
        NUMBERING_RUNS,
        NUMBERING_STARTED,
        NUMBERING_AFTER_OUTAGE
    } state;
    bool begun;
    uint64_t offset;       /* from the camera's numbers to ours */
    uint64_t start_offset; /* the one to take if the camera's numbers began anew at the start */
    uint64_t last_id;      /* the camera's */
    uint64_t next;         /* ours */
    uint64_t first, first_ns, last_ns; /* since the start, for the rate */
};

/* Cameras that start together get the same `first_number`, so that equal ids stay equal. */
void numbering_note_start(struct numbering *numbering, uint64_t first_number);
void numbering_note_outage(struct numbering *numbering);
/* A frame's number. After an outage it skips as many as the rate before it would have given. */
uint64_t numbering_next(struct numbering *numbering, uint64_t id, uint64_t now_ns);

#endif
