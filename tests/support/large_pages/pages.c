/* Preloaded, this gives a program the rules of a kernel with pages of 64 KiB, as Grace's have.
 * QEMU's own option for that corrupts its record of the guest's mappings. The C library's inner
 * mappings, such as malloc's, keep the real size. */
#undef _FILE_OFFSET_BITS /* so that mmap and mmap64 keep their own names */
#include "gpuferry/status.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE_BYTES ((size_t)65536)
#define REAL_PAGE_BYTES ((size_t)4096)

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,performance-no-int-to-ptr) */

static size_t whole_pages(size_t bytes)
{
    return bytes > SIZE_MAX - PAGE_BYTES ? bytes
                                         : (bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
}

static bool is_aligned(uintptr_t number)
{
    if (number % PAGE_BYTES)
        errno = EINVAL;
    return number % PAGE_BYTES == 0;
}

GFY_VISIBLE long sysconf(int name)
{
    long (*next)(int);
    void *address = dlsym(RTLD_NEXT, "sysconf");
    memcpy(&next, &address, sizeof next);
    return name == _SC_PAGESIZE ? (long)PAGE_BYTES : next(name);
}

/* Addresses for a mapping that nothing else can take meanwhile. */
static char *reserve(size_t bytes)
{
    char *start = (char *)syscall(SYS_mmap, NULL, bytes + PAGE_BYTES, PROT_NONE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);
    if (start == MAP_FAILED)
        return start;
    size_t head = (0 - (uintptr_t)start) % PAGE_BYTES;
    if (head)
        syscall(SYS_munmap, start, head);
    syscall(SYS_munmap, start + head + bytes, PAGE_BYTES - head);
    return start + head;
}

GFY_VISIBLE void *mmap64(void *place, size_t bytes, int protection, int flags, int file,
                         off64_t offset)
{
    bool chooses = !(flags & (MAP_FIXED | MAP_FIXED_NOREPLACE | MAP_HUGETLB));
    bytes = whole_pages(bytes);
    if (!is_aligned((uintptr_t)offset) || (!chooses && !is_aligned((uintptr_t)place)))
        return MAP_FAILED;
    if (chooses && (place = reserve(bytes)) == MAP_FAILED)
        return MAP_FAILED;
    void *mapped = (void *)syscall(SYS_mmap, place, bytes, protection,
                                   flags | (chooses ? MAP_FIXED : 0), file, offset);
    if (chooses && mapped == MAP_FAILED)
        syscall(SYS_munmap, place, bytes);
    return mapped;
}

GFY_VISIBLE void *mmap(void *place, size_t bytes, int protection, int flags, int file, off_t offset)
{
    return mmap64(place, bytes, protection, flags, file, offset);
}

static int on_pages(long call, void *start, size_t bytes, int argument)
{
    return is_aligned((uintptr_t)start) ? (int)syscall(call, start, whole_pages(bytes), argument)
                                        : -1;
}

GFY_VISIBLE int munmap(void *start, size_t bytes)
{
    return on_pages(SYS_munmap, start, bytes, 0);
}

GFY_VISIBLE int mprotect(void *start, size_t bytes, int protection)
{
    return on_pages(SYS_mprotect, start, bytes, protection);
}

GFY_VISIBLE int madvise(void *start, size_t bytes, int advice)
{
    return on_pages(SYS_madvise, start, bytes, advice);
}

GFY_VISIBLE int mincore(void *start, size_t bytes, unsigned char *states)
{
    if (!is_aligned((uintptr_t)start))
        return -1;
    for (size_t done = 0; done < bytes; done += PAGE_BYTES)
        if (syscall(SYS_mincore, (char *)start + done, REAL_PAGE_BYTES, states++) != 0)
            return -1;
    return 0;
}

/* The kernel's pagemap counts in real pages, so it is withheld. */
GFY_VISIBLE int open64(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    unsigned mode = flags & (O_CREAT | O_TMPFILE) ? va_arg(arguments, unsigned) : 0;
    va_end(arguments);
    return (int)syscall(SYS_openat, AT_FDCWD, strcmp(path, "/proc/self/pagemap") == 0 ? "" : path,
                        flags, mode);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name,performance-no-int-to-ptr) */
