/* The CPU's copy loops. */
#ifndef BASE_MOVE_H
#define BASE_MOVE_H

#include <stdbool.h>
#include <stddef.h>

enum move_style {
    /* The C library's copy, for bytes that may well be in the cache already. */
    MOVE_PLAIN,
    /* Ordinary stores with both ends prefetched, for a destination that is read again soon. */
    MOVE_CACHED,
    /* Stores that bypass the cache where the processor has them, and so do not read the
     * destination first. Call move_finish before telling anyone that the bytes are there. */
    MOVE_STREAMING
};

void move_bytes(void *dst, const void *src, size_t bytes, enum move_style style);
void move_rows(void *dst, size_t dst_pitch, const void *src, size_t src_pitch, size_t width_bytes,
               size_t rows, enum move_style style);
void move_finish(void);

/* Prefetches the start of a run that is to be moved soon. It never faults. */
void move_prefetch(const void *run, size_t bytes);

/* Whether several cores fill a buffer of some tens of MiB faster with MOVE_CACHED than by
 * streaming. That was measured on Xeons with AVX-512, and is assumed of no other processor. */
bool move_prefers_cache(void);

#endif
