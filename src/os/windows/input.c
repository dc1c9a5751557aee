/* Pipes, standard input and devices on Windows. */
#include "os/input.h"

#include "os/windows/win32.h"

#include <string.h>

#define DEVICE_PREFIX "\\\\.\\"
#define PIPE_PREFIX DEVICE_PREFIX "pipe\\"

enum os_input_kind os_input_kind_of(const char *path)
{
    if (strcmp(path, "-") == 0 || _strnicmp(path, PIPE_PREFIX, strlen(PIPE_PREFIX)) == 0)
        return OS_INPUT_PIPE;
    bool is_device = strncmp(path, DEVICE_PREFIX, strlen(DEVICE_PREFIX)) == 0;
    return is_device ? OS_INPUT_DEVICE : OS_INPUT_FILE;
}

os_error os_input_open(const char *path, bool end_at_packets, os_input *input)
{
    (void)end_at_packets;
    HANDLE handle = INVALID_HANDLE_VALUE;
    HANDLE process = GetCurrentProcess();
    if (strcmp(path, "-") == 0) {
        if (!DuplicateHandle(process, GetStdHandle(STD_INPUT_HANDLE), process, &handle, 0, FALSE,
                             DUPLICATE_SAME_ACCESS))
            return (os_error)GetLastError();
    } else {
        wchar_t *wide = win32_widen(path);
        if (wide)
            handle = CreateFileW(wide, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL,
                                 OPEN_EXISTING, 0, NULL);
        win32_free(wide);
    }
    if (handle == INVALID_HANDLE_VALUE)
        return (os_error)GetLastError();
    *input = (os_input){true, (intptr_t)handle};
    return 0;
}

void os_input_close(os_input *input)
{
    if (input->open)
        CloseHandle(win32_handle(input->handle));
    input->open = false;
}

bool os_input_is_terminal(const os_input *input)
{
    DWORD mode;
    return GetConsoleMode(win32_handle(input->handle), &mode);
}

/* A pipe that is still open also gives no bytes, if its writer wrote none. */
os_error os_input_read(const os_input *input, void *dst, size_t bytes, size_t *done, bool *ended)
{
    HANDLE handle = win32_handle(input->handle);
    DWORD moved = 0;
    DWORD most = bytes < MAXLONG ? (DWORD)bytes : MAXLONG;
    DWORD error = ReadFile(handle, dst, most, &moved, NULL) ? 0 : GetLastError();
    *done = moved;
    *ended = error == ERROR_BROKEN_PIPE || error == ERROR_HANDLE_EOF ||
             error == ERROR_PIPE_NOT_CONNECTED ||
             (!error && !moved && !PeekNamedPipe(handle, NULL, 0, NULL, NULL, NULL));
    bool passing = error == ERROR_OPERATION_ABORTED || error == ERROR_MORE_DATA;
    return *ended || passing ? 0 : (os_error)error;
}

void os_input_interrupt(const os_input *input)
{
    CancelIoEx(win32_handle(input->handle), NULL);
}
