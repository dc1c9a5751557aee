/* Reads, writes and flushes files on Linux. */
#include "os/posix/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

struct request {
    bool writing;
    uint64_t size_limit;
    char *memory;
    uint64_t offset;
    size_t done;
};

size_t os_file_direct_alignment(const os_file *file)
{
    return atomic_load_explicit(&file->direct_alignment, memory_order_relaxed);
}

bool os_file_wants_order(const os_file *file)
{
    return file->wants_order;
}

/* Writing at or past this raises SIGXFSZ, which by default ends the process. */
static uint64_t size_limit(const os_file *file)
{
    struct rlimit limit;
    return file->regular && getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

/* Advances to `end`, unless the file ends first or a short call leaves the rest misaligned. */
static os_error advance(struct request *request, int descriptor, size_t end, size_t alignment)
{
    while (request->done < end && (request->offset + request->done) % alignment == 0) {
        char *memory = request->memory + request->done;
        size_t bytes = end - request->done;
        off_t offset = (off_t)(request->offset + request->done);
        if (request->writing && (uint64_t)offset >= request->size_limit)
            return EFBIG;
        ssize_t moved = request->writing ? pwrite(descriptor, memory, bytes, offset)
                                         : pread(descriptor, memory, bytes, offset);
        if (moved < 0 && errno != EINTR)
            return errno;
        if (moved == 0)
            return request->writing ? ENOSPC : 0;
        if (moved > 0)
            request->done += (size_t)moved;
    }
    return 0;
}

/* Transfers the unaligned head through the page cache, then as much of the aligned middle as direct
 * I/O accepts. */
static os_error advance_directly(struct request *request, os_file *file, size_t bytes)
{
    size_t alignment = os_file_direct_alignment(file);
    if (!alignment || (uintptr_t)request->memory % alignment != request->offset % alignment)
        return 0;
    size_t head = (alignment - request->offset % alignment) % alignment;
    if (bytes < head + alignment)
        return 0;
    os_error error = advance(request, file->buffered, head, 1);
    if (error)
        return error;
    error = advance(request, file->direct, bytes - (bytes - head) % alignment, alignment);
    /* Some file systems accept O_DIRECT when opening, and refuse it only now. */
    if (error == EINVAL || error == EOPNOTSUPP) {
        atomic_store_explicit(&file->direct_alignment, 0, memory_order_relaxed);
        return 0;
    }
    /* Direct I/O cannot reach some memory that the CPU can, such as a driver's own pages. */
    return error == EFAULT ? 0 : error;
}

static os_error serve(struct request request, os_file *file, size_t bytes, bool direct,
                      size_t *done)
{
    os_error error = direct ? advance_directly(&request, file, bytes) : 0;
    if (!error)
        error = advance(&request, file->buffered, bytes, 1);
    *done = request.done;
    return error;
}

os_error os_file_read(os_file *file, void *dst, size_t bytes, uint64_t offset, bool direct,
                      size_t *done)
{
    return serve((struct request){.memory = dst, .offset = offset}, file, bytes, direct, done);
}

os_error os_file_write(os_file *file, const void *src, size_t bytes, uint64_t offset, bool direct,
                       size_t *done)
{
    struct request request = {
        .writing = true, .memory = (char *)src, .offset = offset, .size_limit = size_limit(file)};
    return serve(request, file, bytes, direct, done);
}

void os_file_reserve(os_file *file, uint64_t offset, uint64_t bytes)
{
    if (file->regular && offset + bytes <= size_limit(file))
        fallocate(file->buffered, 0, (off_t)offset, (off_t)bytes);
}

/* EINVAL means that there is nothing behind the descriptor to flush. */
static os_error flush(int (*call)(int), int descriptor)
{
    return TEMP_FAILURE_RETRY(call(descriptor)) == 0 || errno == EINVAL ? 0 : errno;
}

/* Syncs the file's directory, or a crash could lose a new file. Skips a directory that cannot be
 * found or opened. */
static os_error sync_name(const os_file *file)
{
    char path[OS_PATH_BYTES];
    if (!descriptor_path(file->buffered, path))
        return 0;
    strrchr(path, '/')[1] = '\0';
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return 0;
    os_error error = flush(fsync, folder);
    close(folder);
    return error;
}

os_error os_file_sync(os_file *file)
{
    os_error error = flush(fdatasync, file->buffered);
    if (error || atomic_load(&file->name_synced))
        return error;
    error = sync_name(file);
    atomic_store(&file->name_synced, !error);
    return error;
}
