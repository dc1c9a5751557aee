/* Asks Linux what is in the page cache. */
#include "os/clock.h"
#include "os/pages.h"
#include "os/posix/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

/* An offset beyond the end of any file. */
#define FAR_OFFSET (UINT64_C(1) << 62)

const bool os_cache_is_visible = true;

/* A PROT_NONE mapping is never accessed, so it cannot raise SIGBUS if the file shrinks. */
static char *map_unreadable(const os_file *file, uint64_t offset, size_t bytes)
{
    void *mapped = mmap(NULL, bytes, PROT_NONE, MAP_SHARED, file->buffered, (off_t)offset);
    return mapped == MAP_FAILED ? NULL : mapped;
}

/* mincore has no side effect, and unlike cachestat it sees through overlayfs. */
static bool is_resident(char *page)
{
    unsigned char state = 0;
    return mincore(page, 1, &state) != 0 || state & 1;
}

/* mincore reports every page as resident in a file that the caller may not write. */
static bool mincore_is_truthful(const os_file *file)
{
    char *far = map_unreadable(file, FAR_OFFSET, 1);
    bool truthful = far && !is_resident(far);
    os_pages_unmap(far, 1);
    return truthful;
}

void os_cache_view_open(struct os_cache_view *view, os_file *file, uint64_t offset, uint64_t bytes)
{
    size_t skew = offset % os_page_bytes();
    *view = (struct os_cache_view){file, offset - skew, NULL, skew + bytes};
    if (mincore_is_truthful(file))
        view->mapped = map_unreadable(file, view->offset, view->mapped_bytes);
}

void os_cache_view_close(struct os_cache_view *view)
{
    os_pages_unmap(view->mapped, view->mapped_bytes);
}

/* Probes the page cache with a read. A write-only descriptor cannot be probed, and is assumed to be
 * for new data. */
static bool ask_by_reading(int descriptor, uint64_t offset)
{
    char byte;
    struct iovec vector = {&byte, 1};
    return preadv2(descriptor, &vector, 1, (off_t)offset, RWF_NOWAIT) >= 0 ||
           (errno != EAGAIN && errno != EBADF);
}

/* Samples the range's second half, since read-ahead may have cached its start. The sampled page
 * varies between calls, since a probing read may itself cache that page. */
bool os_cache_view_holds(const struct os_cache_view *view, uint64_t offset, uint64_t bytes)
{
    uint64_t at = offset + bytes - 1 - os_clock_ns() * UINT64_C(0x9e3779b1) % (bytes / 2 + 1);
    at -= at % os_page_bytes();
    return view->mapped ? is_resident(view->mapped + (at - view->offset))
                        : ask_by_reading(view->file->buffered, at);
}

void os_file_evict(os_file *file)
{
    posix_fadvise(file->buffered, 0, 0, POSIX_FADV_DONTNEED);
}
