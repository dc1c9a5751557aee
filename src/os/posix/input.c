/* Pipes, standard input and character devices on Linux. */
#include "os/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define POLL_MS 20
/* The most that anyone may ask for by default. The usual 64 KiB cost a switch of tasks each. */
#define PIPE_BYTES (1 << 20)
/* The kernel's ERESTARTSYS, which older XDMA drivers return for their time-out. */
#define RESTART_ERROR 512

enum os_input_kind os_input_kind_of(const char *path)
{
    struct stat status;
    if (strcmp(path, "-") == 0)
        return OS_INPUT_PIPE;
    if (stat(path, &status) != 0)
        return OS_INPUT_FILE;
    if (S_ISCHR(status.st_mode))
        return OS_INPUT_DEVICE;
    return S_ISFIFO(status.st_mode) ? OS_INPUT_PIPE : OS_INPUT_FILE;
}

/* Standard input keeps its flags, which other processes share. */
os_error os_input_open(const char *path, bool end_at_packets, os_input *input)
{
    int flags = O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY;
    if (end_at_packets && os_input_kind_of(path) == OS_INPUT_DEVICE)
        flags |= O_TRUNC;
    int descriptor = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                                            : (int)TEMP_FAILURE_RETRY(open(path, flags));
    if (descriptor < 0)
        return errno;
    if (fcntl(descriptor, F_GETPIPE_SZ) < PIPE_BYTES)
        fcntl(descriptor, F_SETPIPE_SZ, PIPE_BYTES);
    *input = (os_input){true, descriptor};
    return 0;
}

void os_input_close(os_input *input)
{
    if (input->open)
        close((int)input->handle);
    input->open = false;
}

bool os_input_is_terminal(const os_input *input)
{
    return isatty((int)input->handle);
}

/* Polls first, since a FIFO that has had no writer yet would read as ended. */
os_error os_input_read(const os_input *input, void *dst, size_t bytes, size_t *done, bool *ended)
{
    struct pollfd wanted = {.fd = (int)input->handle, .events = POLLIN};
    *done = 0;
    *ended = false;
    int ready = poll(&wanted, 1, POLL_MS);
    if (!ready)
        return 0;
    ssize_t result = ready < 0 ? -1 : read(wanted.fd, dst, bytes);
    if (result < 0) {
        bool passing =
            errno == EAGAIN || errno == EINTR || errno == ETIMEDOUT || errno == RESTART_ERROR;
        return passing ? 0 : errno;
    }
    *done = (size_t)result;
    *ended = !result;
    return 0;
}

void os_input_interrupt(const os_input *input)
{
    (void)input;
}
