/* Records frames while they are processed: their bytes to NAME.raw, and a row each to NAME.csv.
 * However the program ends, every row describes a whole frame. "replay:NAME" plays them back. */
#ifndef GPUFERRY_RECORD_H
#define GPUFERRY_RECORD_H

#include "capture.h"

typedef struct gfy_recorder gfy_recorder;

enum {
    GFY_RECORD_OVERWRITE = 1
};

/* `name` is a UTF-8 path; an ending of .raw or .csv is dropped. If either file exists, fails with
 * GFY_ERROR_IO and touches nothing, unless `flags` has GFY_RECORD_OVERWRITE. */
GFY_API gfy_status gfy_recorder_open(gfy_capture *capture, const char *name, unsigned flags,
                                     gfy_recorder **recorder);

/* Queues a held frame for writing, and waits neither for the disk nor for the GPU. Release the
 * frame as usual: its slot is kept until it is written, so a slow disk shows as lost frames.
 *
 * Kernels queued on `stream` after this call may change the frame. On a capture to the host, leave
 * its bytes as they are. A frame is recorded once. After a write has failed, this returns that
 * failure and queues nothing. */
GFY_API gfy_status gfy_record(gfy_recorder *recorder, const gfy_frame *frame, gfy_stream stream);

/* Writes what is queued, flushes it to the disk, frees the recorder, and returns its first failure
 * if it had one. NULL is a success. */
GFY_API gfy_status gfy_recorder_close(gfy_recorder *recorder);

#endif
