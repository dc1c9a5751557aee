/* A recording's two files, written so that every row describes a whole frame at every moment. */
#ifndef CAPTURE_RECORD_RECORDING_H
#define CAPTURE_RECORD_RECORDING_H

#include "capture/capture.h"
#include "capture/record/index.h"
#include "os/file.h"

struct recording_file {
    os_file *file;
    uint64_t bytes; /* of whole frames, or whole rows */
    bool created;
};

struct recording {
    struct index_paths paths;
    struct recording_file data, index;
    uint64_t frames;
};

/* `recording` is zeroed. A failure leaves no new file, and nothing to close. */
gfy_status recording_open(struct recording *recording, gfy_capture *capture, const char *name,
                          bool overwrite);
/* After a failure the files end with the frame before. */
gfy_status recording_append(struct recording *recording, const gfy_frame *frame, const void *bytes);
gfy_status recording_close(struct recording *recording);

#endif
