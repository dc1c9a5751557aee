/* Finds where this process maps an open file. */
#include "os/pages.h"
#include "os/posix/descriptors.h"
#include "os/posix/proc_maps.h"
#include "os/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

/* Looking at more pages than this takes longer than reading all of a large process's mappings. */
#define MAX_INSPECTED_PAGES 16384
#define PAGES_AT_ONCE 512
/* In an entry of /proc/self/pagemap. */
#define PAGE_PRESENT (UINT64_C(1) << 63)
#define PAGE_SWAPPED (UINT64_C(1) << 62)
#define PAGE_OF_FILE (UINT64_C(1) << 61)

/* Opening these takes several times as long as a query, so they stay open while any file that has
 * used them is. The lock is a leaf, for `users` and for closing. */
static struct {
    os_mutex lock;
    size_t users;
    _Atomic int maps, pagemap; /* the second only where the first answers no query */
} proc = {.maps = -1, .pagemap = -1};

static void join(os_file *file)
{
    os_mutex_lock(&proc.lock);
    proc.users += !atomic_exchange(&file->uses_proc, true);
    os_mutex_unlock(&proc.lock);
}

static void close_kept(_Atomic int *kept)
{
    int descriptor = atomic_exchange(kept, -1);
    if (descriptor >= 0)
        close(descriptor);
}

void file_mappings_leave(os_file *file)
{
    if (!file->uses_proc)
        return;
    os_mutex_lock(&proc.lock);
    if (!--proc.users) {
        close_kept(&proc.maps);
        close_kept(&proc.pagemap);
    }
    os_mutex_unlock(&proc.lock);
}

static int open_once(_Atomic int *kept, const char *path)
{
    int descriptor = *kept;
    if (descriptor >= 0)
        return descriptor;
    int opened = open(path, O_RDONLY | O_CLOEXEC);
    if (opened < 0 || atomic_compare_exchange_strong(kept, &descriptor, opened))
        return opened;
    close(opened);
    return descriptor;
}

/* On btrfs and overlayfs, a mapping's device is not the one that stat gives. */
static bool is_of(const os_file *file, const struct mapping *mapping)
{
    struct stat status;
    return mapping->inode == file->inode && mapping->access & MAPPING_READABLE &&
           (makedev(mapping->major, mapping->minor) == file->device ||
            (stat(mapping->name, &status) == 0 && status.st_dev == file->device));
}

/* An absent page may be a file's. But a new buffer is all absent pages, so one that is about to be
 * written gets the benefit of the doubt. */
static bool may_hold_file_pages(int pagemap, uintptr_t start, uintptr_t end, bool written)
{
    uint64_t entries[PAGES_AT_ONCE];
    size_t page = start / os_page_bytes();
    size_t left = (end - 1) / os_page_bytes() + 1 - page;
    if (left > MAX_INSPECTED_PAGES)
        return true;
    for (size_t count; left; left -= count, page += count) {
        count = left < PAGES_AT_ONCE ? left : PAGES_AT_ONCE;
        struct iovec to = {entries, count * sizeof *entries};
        if (preadv(pagemap, &to, 1, (off_t)(page * sizeof *entries)) != (ssize_t)to.iov_len)
            return true;
        for (size_t i = 0; i < count; i++)
            if (entries[i] & PAGE_OF_FILE ||
                !(written || entries[i] & (PAGE_PRESENT | PAGE_SWAPPED)))
                return true;
    }
    return false;
}

bool os_file_may_be_mapped(os_file *file, uintptr_t start, uintptr_t end, bool written)
{
    if (!file->regular && !file->block_device)
        return false;
    if (!file->uses_proc)
        join(file);
    if (proc.pagemap < 0) {
        int maps = open_once(&proc.maps, "/proc/self/maps");
        struct mapping mapping;
        for (uintptr_t at = start; proc_maps_query(maps, at, MAPPING_OR_NEXT, &mapping);) {
            if (mapping.start < end && is_of(file, &mapping))
                return true;
            if ((at = mapping.end) >= end)
                return false;
        }
        if (errno == ENOENT)
            return false;
    }
    return may_hold_file_pages(open_once(&proc.pagemap, "/proc/self/pagemap"), start, end, written);
}

void os_file_visit_mappings(os_file *file, uintptr_t start, uintptr_t end,
                            void (*visit)(void *context, struct os_file_mapping), void *context)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return;
    for (struct mapping next; proc_maps_read(maps, start, &next) && next.start < end;) {
        if (is_of(file, &next))
            visit(context, (struct os_file_mapping){next.start, next.end, next.offset,
                                                    next.access & MAPPING_SHARED});
        start = next.end;
    }
    fclose(maps);
}
