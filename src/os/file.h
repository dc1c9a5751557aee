/* Files, read and written at an offset, by many threads at once. */
#ifndef OS_FILE_H
#define OS_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zero is success. Otherwise it is the system's own code, or one of those below. */
typedef int os_error;

enum {
    OS_ERROR_DIRECTORY = -1,
    OS_ERROR_NO_OFFSETS = -2, /* a pipe, socket or terminal */
    OS_ERROR_ACCESS_MODE = -3,
    OS_ERROR_DESCRIPTOR_MODE = -4
};

struct os_error_text {
    char text[160];
};

/* The cause in words. The result's `text` may be passed straight to a formatting function. */
struct os_error_text os_error_describe(os_error error);

typedef struct os_file os_file;

enum os_file_flags {
    OS_FILE_READ = 1,
    OS_FILE_WRITE = 2,
    OS_FILE_CREATE = 4,
    OS_FILE_TRUNCATE = 8,
    OS_FILE_EXCLUSIVE = 16,
    OS_FILE_CACHED = 32 /* never use direct I/O */
};

/* The greatest offset that a file can end at. */
#define OS_FILE_MAX_BYTES ((uint64_t)INT64_MAX)

/* The path is UTF-8. Never waits for the other end of a pipe. */
os_error os_file_open(const char *path, unsigned flags, os_file **file);
/* Opens the file behind a descriptor. The caller still owns the descriptor, which is unchanged. */
os_error os_file_adopt(intptr_t descriptor, unsigned flags, os_file **file);
/* Frees the file whatever the result. Some file systems report a failed write only here. */
os_error os_file_close(os_file *file);

/* For messages: the path as it was given, or what is known of an adopted descriptor. */
const char *os_file_name(const os_file *file);
os_error os_file_size(os_file *file, uint64_t *bytes);

/* What the address, offset and length of direct I/O are multiples of: a power of two, and at least
 * a page. 0 if the file has no direct I/O, or has stopped having it. */
size_t os_file_direct_alignment(const os_file *file);

/* Whether writes should reach the file one at a time, in the order of their offsets. Some file
 * systems need that of a new file, and without direct I/O few gain from anything else. */
bool os_file_wants_order(const os_file *file);

/* False on Windows, which cannot report cached pages. A file with direct I/O seems uncached
 * there. */
extern const bool os_cache_is_visible;

/* A view of which pages of a range are in the page cache. Zeroed is closed. */
struct os_cache_view {
    os_file *file;
    uint64_t offset;
    char *mapped;
    size_t mapped_bytes;
};

/* Cannot fail, and reads nothing, but a network file system may wait for its server. */
void os_cache_view_open(struct os_cache_view *view, os_file *file, uint64_t offset, uint64_t bytes);
void os_cache_view_close(struct os_cache_view *view);
/* Whether a part of the view's range is in the page cache, judged by one sampled page. True if
 * unknown. Takes about a microsecond. */
bool os_cache_view_holds(const struct os_cache_view *view, uint64_t offset, uint64_t bytes);
/* Asks the system to drop the file's clean pages from the page cache. */
void os_file_evict(os_file *file);

/* os_file_read and os_file_write retry after a short or interrupted call, and raise no signal.
 * `done` is less than `bytes` only on failure or at the end of the file. With `direct`, the aligned
 * middle of the range bypasses the page cache, if the address and offset are misaligned alike and
 * the file system allows it. */
os_error os_file_read(os_file *file, void *dst, size_t bytes, uint64_t offset, bool direct,
                      size_t *done);
os_error os_file_write(os_file *file, const void *src, size_t bytes, uint64_t offset, bool direct,
                       size_t *done);
/* Preallocates a range that is about to be written, where the file system supports it. Many file
 * systems serialise direct writes that extend the file. */
void os_file_reserve(os_file *file, uint64_t offset, uint64_t bytes);
/* Makes what was written, and the file's name, survive a loss of power. */
os_error os_file_sync(os_file *file);

/* Addresses of this process that show a part of a file. */
struct os_file_mapping {
    uintptr_t start, end;
    uint64_t offset; /* of `start` in the file, or OS_OFFSET_UNKNOWN, as always on Windows */
    bool shared;     /* a store there changes the file */
};

#define OS_OFFSET_UNKNOWN UINT64_MAX

/* A quick test of memory that is about to be read, or `written`. False if it does not map the
 * file. Before Linux 6.11 it misses a mapping that is to be written and has never been touched. */
bool os_file_may_be_mapped(os_file *file, uintptr_t start, uintptr_t end, bool written);
/* Visits the file's readable mappings that meet a range, in ascending order. This takes time in
 * proportion to the process's mappings. */
void os_file_visit_mappings(os_file *file, uintptr_t start, uintptr_t end,
                            void (*visit)(void *context, struct os_file_mapping), void *context);

/* Truncates a regular file to `bytes`. Does nothing to any other kind of file. */
os_error os_file_cut(os_file *file, uint64_t bytes);
/* Whether two open files are one regular file, under whatever names. */
bool os_file_is_same(os_file *a, os_file *b);
/* Whether the error is that of OS_FILE_EXCLUSIVE on a file that exists. */
bool os_error_is_existing(os_error error);
/* Whether the error is about the memory that was read or written, not the file. */
bool os_error_is_bad_address(os_error error);
os_error os_file_remove(const char *path);

#endif
