/* Device nodes on Linux. */
#include "os/device.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* True if sysfs is missing, as in some containers, since the name cannot be checked then. */
static bool is_of_family(dev_t device, const char *family)
{
    char link[64];
    char target[1024];
    snprintf(link, sizeof link, "/sys/dev/char/%u:%u", major(device), minor(device));
    ssize_t length = readlink(link, target, sizeof target - 1);
    if (length < 0)
        return true;
    target[length] = '\0';
    const char *slash = strrchr(target, '/');
    return strncmp(slash ? slash + 1 : target, family, strlen(family)) == 0;
}

/* Checks the node's type first, since merely opening some other devices starts them. */
static int open_device(const char *path, const char *family)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return -errno;
    if (!S_ISCHR(status.st_mode) || !is_of_family(status.st_rdev, family))
        return -ENOTTY;
    int descriptor = open(path, O_RDWR | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return descriptor < 0 ? -errno : descriptor;
}

static long outcome(long result)
{
    return result < 0 ? -errno : result;
}

static long control(int descriptor, unsigned long command, void *argument)
{
    return outcome(TEMP_FAILURE_RETRY(ioctl(descriptor, command, argument)));
}

static long read_device(int descriptor, void *data, size_t bytes)
{
    return outcome(TEMP_FAILURE_RETRY(read(descriptor, data, bytes)));
}

static long write_device(int descriptor, const void *data, size_t bytes)
{
    return outcome(TEMP_FAILURE_RETRY(write(descriptor, data, bytes)));
}

static int map(int descriptor, uint64_t offset, size_t bytes, void **address)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, (off_t)offset);
    if (pages == MAP_FAILED)
        return -errno;
    madvise(pages, bytes, MADV_DONTFORK);
    *address = pages;
    return 0;
}

static int lock_device(int descriptor, enum os_device_lock lock)
{
    static const int operations[] = {[OS_DEVICE_UNLOCKED] = LOCK_UN,
                                     [OS_DEVICE_SHARED] = LOCK_SH,
                                     [OS_DEVICE_EXCLUSIVE] = LOCK_EX};
    return (int)outcome(flock(descriptor, operations[lock] | LOCK_NB));
}

static const struct os_device_calls system_calls = {.open = open_device,
                                                    .close = close,
                                                    .control = control,
                                                    .read = read_device,
                                                    .write = write_device,
                                                    .map = map,
                                                    .unmap = munmap,
                                                    .lock = lock_device};

static _Atomic(const struct os_device_calls *) calls_in_use = &system_calls;

const struct os_device_calls *os_device_calls(void)
{
    return atomic_load(&calls_in_use);
}

void os_device_replace_calls(const struct os_device_calls *calls)
{
    atomic_store(&calls_in_use, calls ? calls : &system_calls);
}
