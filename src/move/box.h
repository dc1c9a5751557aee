/* One end of a copy: rows of bytes in memory, an array or a store. A span is a box of one row. */
#ifndef MOVE_BOX_H
#define MOVE_BOX_H

#include "base/move.h"
#include "move/store.h"
#include "staging/job.h"

struct box {
    /* At least one of these four is set. Pinned memory has the first two. */
    char *host;
    CUdeviceptr device; /* as the context that runs the copy sees it */
    CUarray array;
    struct store *store;
    uint64_t position;          /* where it begins in the store */
    size_t x_bytes, row, slice; /* where it begins in the array */

    size_t width, rows, slices; /* none is 0 */
    size_t row_pitch, slice_pitch;
};

static inline size_t box_bytes(const struct box *box)
{
    return box->width * box->rows * box->slices;
}

/* From the first byte to the last, padding included. */
static inline size_t box_reach(const struct box *box)
{
    return (box->slices - 1) * box->slice_pitch + (box->rows - 1) * box->row_pitch + box->width;
}

static inline bool box_is_span(const struct box *box)
{
    return !box->array && box->rows == 1 && box->slices == 1;
}

/* Whether the workers reach it. */
static inline bool box_on_host(const struct box *box)
{
    return box->host || box->store;
}

struct box box_span(struct slot start, size_t bytes);
/* A box of the same extent as `like`, without padding. */
struct box box_packed(struct slot start, const struct box *like);

/* Merges the rows and slices that are contiguous in both boxes, which may be one and the same. */
void box_collapse(struct box *a, struct box *b);
/* The same for a linear job, where a slot between the two lets each be merged by itself. */
void box_collapse_for_job(struct box *dst, struct box *src);

/* Taking a box as one run of bytes, the largest box of at most `bytes` that begins at `offset`.
 * Any range is at most five of them. */
struct box box_part(const struct box *box, size_t offset, size_t bytes);

/* Whether two boxes of one extent, which begin at these addresses, share a byte. */
bool box_overlaps(const struct box *a, uintptr_t a_start, const struct box *b, uintptr_t b_start);

/* Copies between two boxes of one extent with the CPU. */
void box_move(const struct box *dst, const struct box *src, enum move_style style);

static inline struct pump_box box_for_kernel(const struct box *box)
{
    return (struct pump_box){box->device, box->width, box->rows, box->row_pitch, box->slice_pitch};
}

#endif
