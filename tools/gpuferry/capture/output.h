/* --output: frames' pixels back to back, in a file, a pipe or standard output. */
#ifndef CAPTURE_OUTPUT_H
#define CAPTURE_OUTPUT_H

#include "base/error.h"
#include "gpuferry/capture.h"

#include <stdbool.h>
#include <stdio.h>

/* Zeroed may be closed. */
struct output {
    const char *path;
    FILE *stream;
    bool created, has_old_contents, begun;
    uint64_t frames;
};

/* Opens the file and changes nothing in it. "-" or "/dev/stdout" takes standard output, and what is
 * printed there from now on goes to standard error. Waits for a FIFO's reader. */
gfy_status output_open(struct output *output, const char *path, bool overwrite);
/* Refuses the file that the capture reads. */
gfy_status output_check_source(const char *path, gfy_capture *capture);
/* Refuses a file that `option` would share with another, under whatever name. It must exist for
 * that to show. `others` ends with NULL. */
gfy_status output_check_own(const char *option, const char *path, const char *const *others);
/* Empties the file. */
gfy_status output_begin(struct output *output);
/* Writes a frame without its padding. `bytes` are the frame's, in host memory. */
gfy_status output_write(struct output *output, const gfy_frame *frame, const uint8_t *bytes);
/* Before output_begin, this removes a file that output_open made. */
gfy_status output_close(struct output *output);

#endif
