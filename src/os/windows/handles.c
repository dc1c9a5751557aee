/* The Windows calls that reach the disk, in a file of their own so that tests can wrap them. */
#include "os/windows/handles.h"

os_error handle_move(os_file *file, struct handle_request request, DWORD *moved)
{
    HANDLE handle = request.direct ? file->direct : file->buffered;
    OVERLAPPED place = {.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL)};
    place.Offset = (DWORD)request.offset;
    place.OffsetHigh = (DWORD)(request.offset >> 32);
    *moved = 0;
    if (!place.hEvent)
        return (os_error)GetLastError();
    bool good = request.writing ? WriteFile(handle, request.memory, request.bytes, NULL, &place)
                                : ReadFile(handle, request.memory, request.bytes, NULL, &place);
    if (good || GetLastError() == ERROR_IO_PENDING)
        good = GetOverlappedResult(handle, &place, moved, TRUE);
    DWORD error = good ? 0 : GetLastError();
    CloseHandle(place.hEvent);
    return error == ERROR_HANDLE_EOF ? 0 : (os_error)error;
}

/* NTFS logs a file's name with its other records, which this flushes too. */
os_error handle_flush(os_file *file)
{
    return !file->writable || FlushFileBuffers(file->buffered) ? 0 : (os_error)GetLastError();
}
