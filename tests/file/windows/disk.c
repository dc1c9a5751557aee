/* The wrappers that the linker puts in place of the requests to Windows. */
#include "file/disk.h"

#include "os/clock.h"
#include "os/windows/handles.h"
#include "support/harness.h"

#include <errno.h>

#define SECTOR_BYTES (4 * KIB)

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
os_error __real_handle_move(os_file *file, struct handle_request request, DWORD *moved);
os_error __wrap_handle_move(os_file *file, struct handle_request request, DWORD *moved);
os_error __real_handle_flush(os_file *file);
os_error __wrap_handle_flush(os_file *file);

static os_error as_windows_error(int error)
{
    if (error == EINVAL)
        return ERROR_INVALID_PARAMETER;
    return error == ENOSPC ? ERROR_DISK_FULL : ERROR_CRC;
}

/* Gives the error that the request meets, or else perhaps shortens it. */
static int meddle(struct handle_request *request)
{
    if (request->direct && disk.direct_error)
        return disk.direct_error;
    size_t unit = request->direct ? SECTOR_BYTES : 1;
    if (disk.fickle && test_random_below(2))
        request->bytes = (DWORD)((1 + test_random_below(request->bytes / unit)) * unit);
    int error = request->writing ? disk.write_error : disk.read_error;
    return request->offset + request->bytes > disk.bad_offset ? error : 0;
}

os_error __wrap_handle_move(os_file *file, struct handle_request request, DWORD *moved)
{
    /* Windows refuses what Wine lets pass. */
    if (request.direct)
        CHECK_EQUAL(((uintptr_t)request.memory | request.offset | request.bytes) % SECTOR_BYTES, 0);
    disk.waiting++;
    while (disk.stalled)
        os_clock_sleep_ns(OS_MILLISECOND);
    disk.waiting--;
    *moved = 0;
    int injected = meddle(&request);
    os_error error =
        injected ? as_windows_error(injected) : __real_handle_move(file, request, moved);
    *(request.direct ? &disk.direct_bytes : &disk.buffered_bytes) += *moved;
    return error;
}

os_error __wrap_handle_flush(os_file *file)
{
    disk.syncs++;
    return disk.sync_error ? as_windows_error(disk.sync_error) : __real_handle_flush(file);
}
/* NOLINTEND(bugprone-reserved-identifier) */
