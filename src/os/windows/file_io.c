/* Reads and writes files on Windows, with or without its cache. */
#include "os/windows/handles.h"

/* Larger requests can fail for want of system resources, over a network above all. */
#define MAX_REQUEST_BYTES ((size_t)16 << 20)

const bool os_cache_is_visible = false;

/* NTFS fills any gap before a write with zeros, so order saves writing twice. */
bool os_file_wants_order(const os_file *file)
{
    return !os_file_direct_alignment(file);
}

size_t os_file_direct_alignment(const os_file *file)
{
    return atomic_load_explicit(&file->direct_alignment, memory_order_relaxed);
}

/* Sizes the next request: up to the next boundary through the cache, or whole blocks past it. */
static void shape(struct handle_request *request, size_t bytes, size_t alignment)
{
    if (bytes > MAX_REQUEST_BYTES)
        bytes = MAX_REQUEST_BYTES;
    request->direct = false;
    if (alignment && ((uintptr_t)request->memory - request->offset) % alignment == 0) {
        size_t head = (0 - request->offset) % alignment;
        if (bytes >= head + alignment) {
            request->direct = !head;
            bytes = head ? head : bytes - bytes % alignment;
        }
    }
    request->bytes = (DWORD)bytes;
}

static os_error serve(os_file *file, struct handle_request request, size_t bytes, bool direct,
                      size_t *done)
{
    for (*done = 0; *done < bytes;) {
        DWORD moved;
        shape(&request, bytes - *done, direct ? os_file_direct_alignment(file) : 0);
        os_error error = handle_move(file, request, &moved);
        /* A file system may refuse unbuffered I/O only now, or be unable to lock this memory. */
        if (request.direct && (error == ERROR_INVALID_PARAMETER || error == ERROR_NOT_SUPPORTED))
            atomic_store_explicit(&file->direct_alignment, 0, memory_order_relaxed);
        else if (request.direct && os_error_is_bad_address(error))
            direct = false;
        else if (error)
            return error;
        else if (!moved)
            return request.writing ? ERROR_DISK_FULL : 0;
        moved = error ? 0 : moved;
        request.memory += moved;
        request.offset += moved;
        *done += moved;
    }
    return 0;
}

os_error os_file_read(os_file *file, void *dst, size_t bytes, uint64_t offset, bool direct,
                      size_t *done)
{
    struct handle_request request = {.memory = dst, .offset = offset};
    return serve(file, request, bytes, direct, done);
}

os_error os_file_write(os_file *file, const void *src, size_t bytes, uint64_t offset, bool direct,
                       size_t *done)
{
    struct handle_request request = {.writing = true, .memory = (char *)src, .offset = offset};
    return serve(file, request, bytes, direct, done);
}

/* Windows can only set a size, which would cut off what another thread has just written. */
void os_file_reserve(os_file *file, uint64_t offset, uint64_t bytes)
{
    (void)file;
    (void)offset;
    (void)bytes;
}

os_error os_file_sync(os_file *file)
{
    return handle_flush(file);
}

void os_cache_view_open(struct os_cache_view *view, os_file *file, uint64_t offset, uint64_t bytes)
{
    (void)bytes;
    *view = (struct os_cache_view){.file = file, .offset = offset};
}

void os_cache_view_close(struct os_cache_view *view)
{
    (void)view;
}

/* Windows cannot report cached pages. Its unbuffered I/O is coherent with its cache, so a wrong
 * guess costs only time. OS_FILE_CACHED forces the cached path. */
bool os_cache_view_holds(const struct os_cache_view *view, uint64_t offset, uint64_t bytes)
{
    (void)offset;
    (void)bytes;
    return !os_file_direct_alignment(view->file);
}

/* Windows has no call to evict a file, but NTFS drops its pages when it is opened unbuffered. */
void os_file_evict(os_file *file)
{
    HANDLE again = handle_reopen(file->buffered, GENERIC_READ, FILE_FLAG_NO_BUFFERING);
    if (again)
        CloseHandle(again);
}
