/* Opens, compares, truncates and closes files on Linux. Each has two descriptors, since O_DIRECT is
 * not per call. */
#include "os/pages.h"
#include "os/posix/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* File systems' magic numbers, which linux/magic.h lacks or has only had since Linux 5.17. */
#define FUSE_SYSTEM 0x65735546
#define LUSTRE_SYSTEM 0x0bd00bd0
#define GPFS_SYSTEM 0x47504653
#define BEEGFS_SYSTEM 0x19830326
#define WEKA_SYSTEM 0x18031977

struct link {
    char path[32];
};

static struct link link_of(int descriptor)
{
    struct link link;
    snprintf(link.path, sizeof link.path, "/proc/self/fd/%d", descriptor);
    return link;
}

bool descriptor_path(int descriptor, char path[OS_PATH_BYTES])
{
    ssize_t length = readlink(link_of(descriptor).path, path, OS_PATH_BYTES - 1);
    if (length <= 0)
        return false;
    path[length] = '\0';
    return path[0] == '/';
}

struct os_error_text os_error_describe(os_error error)
{
    struct os_error_text described;
    char buffer[sizeof described.text];
    const char *text;
    if (error == OS_ERROR_DIRECTORY)
        text = "it is a directory";
    else if (error == OS_ERROR_NO_OFFSETS)
        text = "it is a pipe, socket or terminal, which has no offsets";
    else if (error == OS_ERROR_ACCESS_MODE)
        text = "it was not opened for the access asked for";
    else if (error == OS_ERROR_DESCRIPTOR_MODE)
        text = "it has O_APPEND or O_DIRECT set, and cannot be opened again without";
    else
        text = strerror_r(error, buffer, sizeof buffer);
    snprintf(described.text, sizeof described.text, "%s", text);
    return described;
}

static int access_mode(unsigned flags)
{
    if (!(flags & OS_FILE_WRITE))
        return O_RDONLY;
    return flags & OS_FILE_READ ? O_RDWR : O_WRONLY;
}

static int open_path(const char *path, int mode)
{
    return (int)TEMP_FAILURE_RETRY(open(path, mode | O_CLOEXEC | O_NOCTTY, 0666));
}

static os_error check_kind(mode_t mode)
{
    if (S_ISDIR(mode))
        return OS_ERROR_DIRECTORY;
    return S_ISFIFO(mode) || S_ISSOCK(mode) ? OS_ERROR_NO_OFFSETS : 0;
}

static os_error check_descriptor(int descriptor, struct stat *status)
{
    if (fstat(descriptor, status) != 0)
        return errno;
    if (S_ISCHR(status->st_mode) && lseek(descriptor, 0, SEEK_CUR) < 0)
        return OS_ERROR_NO_OFFSETS;
    return check_kind(status->st_mode);
}

/* At least a page and a block, so that buffered ends never share either with the direct middle. */
static size_t direct_alignment(const os_file *file)
{
    size_t block = 0;
    struct statfs system;
    int sector;
    if (file->block_device) {
        if (ioctl(file->buffered, BLKSSZGET, &sector) == 0)
            block = (size_t)sector;
    } else if (fstatfs(file->buffered, &system) == 0) {
        /* tmpfs accepts O_DIRECT, but has nothing below its cache. */
        if (system.f_type == TMPFS_MAGIC)
            return 0;
        block = (size_t)system.f_bsize;
    }
    /* A network file system gives its transfer size as its block. */
    bool plausible = block <= 65536 && (block & (block - 1)) == 0;
    return plausible && block > os_page_bytes() ? block : os_page_bytes();
}

static void add_direct(os_file *file, int mode)
{
    size_t alignment = direct_alignment(file);
    if (alignment)
        file->direct = open_path(link_of(file->buffered).path, mode | O_DIRECT);
    if (file->direct >= 0)
        file->direct_alignment = alignment;
}

static uint32_t file_system_of(const os_file *file)
{
    struct statfs system;
    return fstatfs(file->buffered, &system) == 0 ? (uint32_t)system.f_type : 0;
}

/* The others hold a lock on the whole file for each cached write. */
static bool caches_writes_in_parallel(uint32_t system)
{
    return system == LUSTRE_SYSTEM || system == GPFS_SYSTEM || system == BEEGFS_SYSTEM ||
           system == WEKA_SYSTEM;
}

/* Takes the descriptor, and closes it on failure. */
static os_error wrap(int descriptor, const char *name, unsigned flags, os_file **wrapped)
{
    struct stat status;
    size_t name_bytes = strlen(name) + 1;
    os_error error = check_descriptor(descriptor, &status);
    os_file *file = error ? NULL : calloc(1, sizeof *file + name_bytes);
    if (!file) {
        close(descriptor);
        return error ? error : ENOMEM;
    }
    memcpy(file->name, name, name_bytes);
    file->buffered = descriptor;
    file->direct = -1;
    file->device = status.st_dev;
    file->inode = status.st_ino;
    file->regular = S_ISREG(status.st_mode);
    file->block_device = S_ISBLK(status.st_mode);
    /* A file that is only written may be a new one too, whose header the caller has written. */
    bool is_new =
        file->regular && flags & OS_FILE_WRITE && (status.st_size == 0 || !(flags & OS_FILE_READ));
    uint32_t system = is_new ? file_system_of(file) : 0;
    /* FUSE's drivers for object stores take a new file from start to end, through one descriptor.
     * Mountpoint for S3 drops the whole upload at the first other write, so it cannot be tried. */
    if (!(flags & OS_FILE_CACHED) && !S_ISCHR(status.st_mode) && system != FUSE_SYSTEM)
        add_direct(file, access_mode(flags) | (fcntl(descriptor, F_GETFL) & O_SYNC));
    file->wants_order = is_new && file->direct < 0 && !caches_writes_in_parallel(system);
    *wrapped = file;
    return 0;
}

os_error os_file_open(const char *path, unsigned flags, os_file **file)
{
    /* Merely opening a pipe would wake whoever waits at its other end. */
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && check_kind(status.st_mode))
        return check_kind(status.st_mode);
    /* A character device may have nothing to give, and must not hang a stream then. */
    bool storage = exists && (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode));
    int descriptor = open_path(path, access_mode(flags) | (storage ? 0 : O_NONBLOCK) |
                                         (flags & OS_FILE_CREATE ? O_CREAT : 0) |
                                         (flags & OS_FILE_TRUNCATE ? O_TRUNC : 0) |
                                         (flags & OS_FILE_EXCLUSIVE ? O_EXCL : 0));
    return descriptor < 0 ? errno : wrap(descriptor, path, flags, file);
}

os_error os_file_adopt(intptr_t descriptor, unsigned flags, os_file **file)
{
    if (descriptor < 0 || descriptor > INT_MAX)
        return EBADF;
    int theirs = (int)descriptor;
    struct stat status;
    os_error error = check_descriptor(theirs, &status);
    if (error)
        return error;
    int mode = fcntl(theirs, F_GETFL);
    if (mode & O_PATH || ((mode & O_ACCMODE) != O_RDWR && (mode & O_ACCMODE) != access_mode(flags)))
        return OS_ERROR_ACCESS_MODE;

    /* A duplicate shares these flags. O_APPEND makes pwrite ignore its offset. */
    bool reopen = mode & O_DIRECT || (mode & O_APPEND && flags & OS_FILE_WRITE);
    int ours = reopen ? open_path(link_of(theirs).path, access_mode(flags) | (mode & O_SYNC))
                      : fcntl(theirs, F_DUPFD_CLOEXEC, 0);
    if (ours < 0)
        return reopen ? OS_ERROR_DESCRIPTOR_MODE : errno;
    char name[OS_PATH_BYTES];
    if (!descriptor_path(ours, name))
        snprintf(name, sizeof name, "descriptor %d", theirs);
    return wrap(ours, name, flags, file);
}

/* Linux frees a descriptor even when close is interrupted. */
static os_error close_descriptor(int descriptor)
{
    return descriptor < 0 || close(descriptor) == 0 || errno == EINTR ? 0 : errno;
}

os_error os_file_close(os_file *file)
{
    if (!file)
        return 0;
    file_mappings_leave(file);
    os_error direct = close_descriptor(file->direct);
    os_error buffered = close_descriptor(file->buffered);
    free(file);
    return direct ? direct : buffered;
}

const char *os_file_name(const os_file *file)
{
    return file->name;
}

os_error os_file_size(os_file *file, uint64_t *bytes)
{
    if (file->block_device)
        return ioctl(file->buffered, BLKGETSIZE64, bytes) == 0 ? 0 : errno;
    struct stat status;
    if (fstat(file->buffered, &status) != 0)
        return errno;
    *bytes = (uint64_t)status.st_size;
    return 0;
}

os_error os_file_cut(os_file *file, uint64_t bytes)
{
    struct stat status;
    if (fstat(file->buffered, &status) != 0)
        return errno;
    if (S_ISREG(status.st_mode) && TEMP_FAILURE_RETRY(ftruncate(file->buffered, (off_t)bytes)))
        return errno;
    return 0;
}

bool os_file_is_same(os_file *a, os_file *b)
{
    struct stat first;
    struct stat second;
    return fstat(a->buffered, &first) == 0 && fstat(b->buffered, &second) == 0 &&
           S_ISREG(first.st_mode) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool os_error_is_existing(os_error error)
{
    return error == EEXIST;
}

bool os_error_is_bad_address(os_error error)
{
    return error == EFAULT;
}

os_error os_file_remove(const char *path)
{
    return unlink(path) == 0 ? 0 : errno;
}
