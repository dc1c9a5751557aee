/* Reading and writing files, to and from any memory, in stream order.
 *
 * Transfers behave as those of copy.h do, at any offset, length and alignment. The file is read or
 * written when the stream gets there, so a read sees an earlier write in its stream, and the end of
 * the file is judged only then. A capturing stream is refused, and its capture stays intact.
 *
 * A failure after the call has returned is reported, with the path and cause, by gfy_query and by
 * the first of gfy_wait, gfy_file_close and gfy_close. The stream goes on: what could not be read
 * arrives as zeros, and the stream's later writes are skipped until the failure has been reported.
 */
#ifndef GPUFERRY_FILE_H
#define GPUFERRY_FILE_H

#include "engine.h"

#include <stdint.h>

typedef struct gfy_file gfy_file;

enum {
    GFY_FILE_READ = 1,
    GFY_FILE_WRITE = 2,
    GFY_FILE_CREATE = 4,     /* if it is missing */
    GFY_FILE_TRUNCATE = 8,   /* with GFY_FILE_WRITE */
    GFY_FILE_EXCLUSIVE = 16, /* with GFY_FILE_CREATE: fail if it exists */
    GFY_FILE_CACHED = 32     /* never bypass the page cache, for data that is read again soon */
};

/* Opens a file or block device by its UTF-8 path. Directories, pipes, sockets and terminals are
 * refused. gfy_close closes the files that remain open. */
GFY_API gfy_status gfy_file_open(gfy_engine *engine, const char *path, unsigned flags,
                                 gfy_file **file);

/* The same for an open descriptor, or on Windows a HANDLE. It stays the caller's, who may close it
 * at once; its position and flags are never changed. `flags` may hold GFY_FILE_READ and
 * GFY_FILE_WRITE, as far as the descriptor allows them, and GFY_FILE_CACHED. */
GFY_API gfy_status gfy_file_adopt(gfy_engine *engine, intptr_t descriptor, unsigned flags,
                                  gfy_file **file);

/* The size now, which writes that are still queued have not changed yet. */
GFY_API gfy_status gfy_file_size(gfy_file *file, uint64_t *bytes);

/* Waits for the file's transfers, frees it whatever the result, and returns their first failure
 * not yet reported. NULL is a success. */
GFY_API gfy_status gfy_file_close(gfy_file *file);

/* Reading past the end of the file is a failure. Writing there extends the file. */
GFY_API gfy_status gfy_read(gfy_file *file, void *dst, size_t bytes, uint64_t offset,
                            gfy_stream stream);
GFY_API gfy_status gfy_write(gfy_file *file, const void *src, size_t bytes, uint64_t offset,
                             gfy_stream stream);

typedef struct {
    void *dst;
    size_t bytes;
    uint64_t offset;
} gfy_read_piece;

typedef struct {
    const void *src;
    size_t bytes;
    uint64_t offset;
} gfy_write_piece;

/* Move up to GFY_MOST_PIECES pieces of any size and kind of memory, in any order. No piece may
 * write what another writes. An error names the piece's index. */
GFY_API gfy_status gfy_read_batch(gfy_file *file, const gfy_read_piece *pieces, size_t count,
                                  gfy_stream stream);
GFY_API gfy_status gfy_write_batch(gfy_file *file, const gfy_write_piece *pieces, size_t count,
                                   gfy_stream stream);

/* Queues a flush of the file, and of its name, to the storage device. Once gfy_wait succeeds, all
 * that was written before it in the stream survives a loss of power. */
GFY_API gfy_status gfy_file_sync(gfy_file *file, gfy_stream stream);

#endif
