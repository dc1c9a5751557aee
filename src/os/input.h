/* Bytes that can only be read in order: pipes, standard input and character devices. */
#ifndef OS_INPUT_H
#define OS_INPUT_H

#include "os/file.h"

enum os_input_kind {
    OS_INPUT_FILE, /* or anything else for os_file_open, such as what does not exist */
    OS_INPUT_PIPE,
    OS_INPUT_DEVICE
};

typedef struct {
    bool open;
    intptr_t handle; /* a descriptor or HANDLE of its own */
} os_input;

/* Opens nothing. The path "-" is standard input, and counts as a pipe. */
enum os_input_kind os_input_kind_of(const char *path);
/* Never waits for a pipe's writer. `end_at_packets` is a device's O_TRUNC, which Xilinx's XDMA
 * driver takes to mean that a read ends where a packet does. */
os_error os_input_open(const char *path, bool end_at_packets, os_input *input);
void os_input_close(os_input *input);
bool os_input_is_terminal(const os_input *input);

/* One read. It gives no bytes if none came for a moment, or before the driver's own time-out, or
 * before os_input_interrupt. A driver that cannot be polled may keep it for any time. */
os_error os_input_read(const os_input *input, void *dst, size_t bytes, size_t *done, bool *ended);
/* Ends another thread's read, if it is one that would not end by itself. */
void os_input_interrupt(const os_input *input);

#endif
