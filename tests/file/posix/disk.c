/* The wrappers that the linker puts in place of the system's calls. */
#include "file/disk.h"

#include "os/clock.h"
#include "support/harness.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>
#include <unistd.h>

#define FUSE_SYSTEM 0x65735546

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
ssize_t __real_pread64(int descriptor, void *to, size_t bytes, off_t offset);
ssize_t __wrap_pread64(int descriptor, void *to, size_t bytes, off_t offset);
ssize_t __real_pwrite64(int descriptor, const void *from, size_t bytes, off_t offset);
ssize_t __wrap_pwrite64(int descriptor, const void *from, size_t bytes, off_t offset);
int __real_fdatasync(int descriptor);
int __wrap_fdatasync(int descriptor);
int __real_mincore(void *address, size_t bytes, unsigned char *states);
int __wrap_mincore(void *address, size_t bytes, unsigned char *states);
int __real_ioctl(int descriptor, unsigned long request, ...);
int __wrap_ioctl(int descriptor, unsigned long request, ...);
int __real_fstatfs64(int descriptor, struct statfs *system);
int __wrap_fstatfs64(int descriptor, struct statfs *system);

static bool is_direct(int descriptor)
{
    return fcntl(descriptor, F_GETFL) & O_DIRECT;
}

/* Gives the error that the request meets, or else perhaps shortens it. */
static int meddle(int descriptor, size_t *bytes, uint64_t offset, int error)
{
    disk.waiting++;
    while (disk.stalled)
        os_clock_sleep_ns(OS_MILLISECOND);
    disk.waiting--;
    bool direct = is_direct(descriptor);
    if (direct && disk.direct_error)
        return disk.direct_error;
    if (disk.fickle && test_random_below(3) == 0)
        return EINTR;
    size_t unit = direct ? 4 * KIB : 1;
    if (disk.fickle && test_random_below(2))
        *bytes = (1 + test_random_below(*bytes / unit)) * unit;
    if (error && offset + *bytes > disk.bad_offset) {
        if (offset >= disk.bad_offset)
            return error;
        *bytes = disk.bad_offset - offset;
    }
    return 0;
}

static ssize_t count(int descriptor, ssize_t moved)
{
    if (moved > 0)
        *(is_direct(descriptor) ? &disk.direct_bytes : &disk.buffered_bytes) += (uint64_t)moved;
    return moved;
}

ssize_t __wrap_pread64(int descriptor, void *to, size_t bytes, off_t offset)
{
    errno = meddle(descriptor, &bytes, (uint64_t)offset, disk.read_error);
    return errno ? -1 : count(descriptor, __real_pread64(descriptor, to, bytes, offset));
}

/* Each write takes a while, so that another thread's has time to overtake it. */
static ssize_t write_in_order(int descriptor, const void *from, size_t bytes, off_t offset)
{
    if (disk.written_to != (uint64_t)offset || is_direct(descriptor)) {
        disk.written_to = UINT64_MAX;
        errno = EINVAL;
        return -1;
    }
    os_clock_sleep_ns(100 * OS_MICROSECOND);
    ssize_t moved = __real_pwrite64(descriptor, from, bytes, offset);
    atomic_compare_exchange_strong(&disk.written_to, &(uint64_t){(uint64_t)offset},
                                   (uint64_t)(offset + moved));
    return moved;
}

int __wrap_fstatfs64(int descriptor, struct statfs *system)
{
    int result = __real_fstatfs64(descriptor, system);
    if (disk.is_object_store)
        system->f_type = FUSE_SYSTEM;
    return result;
}

ssize_t __wrap_pwrite64(int descriptor, const void *from, size_t bytes, off_t offset)
{
    if (disk.is_object_store || disk.needs_order)
        return write_in_order(descriptor, from, bytes, offset);
    errno = meddle(descriptor, &bytes, (uint64_t)offset, disk.write_error);
    return errno ? -1 : count(descriptor, __real_pwrite64(descriptor, from, bytes, offset));
}

int __wrap_ioctl(int descriptor, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (!disk.old_kernel || _IOC_TYPE(request) != 'f')
        return __real_ioctl(descriptor, request, argument);
    errno = ENOTTY;
    return -1;
}

int __wrap_fdatasync(int descriptor)
{
    disk.syncs++;
    errno = disk.sync_error;
    return errno ? -1 : __real_fdatasync(descriptor);
}

int __wrap_mincore(void *address, size_t bytes, unsigned char *states)
{
    *states = 1;
    return disk.hides_cache ? 0 : __real_mincore(address, bytes, states);
}
/* NOLINTEND(bugprone-reserved-identifier) */
