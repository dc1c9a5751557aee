/* A named pipe of Windows. */
#include "capture/pipe.h"

#include <stdio.h>
#include <windows.h>

static HANDLE server;

struct path pipe_create(void)
{
    static unsigned count;
    struct path path;
    snprintf(path.text, sizeof path.text, "\\\\.\\pipe\\gpuferry-%lu-%u", GetCurrentProcessId(),
             count++);
    server =
        CreateNamedPipeA(path.text, PIPE_ACCESS_OUTBOUND, PIPE_TYPE_BYTE, 1, 65536, 0, 0, NULL);
    CHECK(server != INVALID_HANDLE_VALUE);
    return path;
}

void pipe_write(const void *data, size_t bytes)
{
    DWORD written;
    CHECK(WriteFile(server, data, (DWORD)bytes, &written, NULL) && written == bytes);
}

void pipe_close(void)
{
    CHECK(CloseHandle(server));
}

const struct test_case device_cases[] = {TEST_END};
