/* One call of the program's, whatever its shape, and what becomes of it. */
#ifndef REQUEST_H
#define REQUEST_H

#include "base/number.h"
#include "cuda/types.h"
#include "gpuferry/copy.h"

#include <stdbool.h>

/* An upload of up to 2 MiB fits the driver's own staging, and returns without waiting for the GPU.
 * Ours would wait, perhaps behind another stream's copy, and there is little to gain. */
#define MIN_BYTES (3 * MIB)
/* Each piece of a batch costs a call to the driver, whose own batch wins below this mean size. */
#define MIN_PIECE_BYTES (64 * KIB)
/* From this size the driver's own upload waits for earlier work in the stream. Driver 580 does so
 * from 3 MiB, and the rest is a margin for others. */
#define BLOCKING_UPLOAD_BYTES (8 * MIB)

struct end {
    CUmemorytype type; /* as the program states it: UNIFIED leaves it open */
    void *address;     /* of the first byte; unused for an array */
    size_t span_bytes; /* from the first byte to the last */
    gfy_pitch pitch;
    gfy_array array;
};

/* A linear copy is a box of one row. */
struct box {
    struct end dst, src;
    gfy_extent extent;
    bool is_upload; /* found by the judge */
};

struct request {
    struct box *boxes;
    size_t count;
    size_t bytes;
    CUstream stream; /* never NULL */
    bool is_batch;
    bool is_2d;
    /* Found by the judge. */
    size_t upload_bytes;
    CUdevice gpu;
    bool gpu_reaches_pageable;
};

/* Why a call goes to the driver, in the words of the report. */
#define REASONS(X)                                                                                 \
    X(SMALL, "small")                                                                              \
    X(SMALL_PIECES, "a batch of small pieces")                                                     \
    X(PINNED, "pinned memory")                                                                     \
    X(MANAGED, "managed memory")                                                                   \
    X(WITHIN_GPUS, "from GPU to GPU")                                                              \
    X(WITHIN_HOST, "from host to host")                                                            \
    X(BUSY, "the stream was busy")                                                                 \
    X(CROWDED, "too many threads were copying")                                                    \
    X(CAPTURING, "a graph was being captured")                                                     \
    X(COHERENT, "this GPU reaches pageable memory itself")                                         \
    X(ONE_CORE, "only one core was usable")                                                        \
    X(NO_CONTEXT, "no working context")                                                            \
    X(OTHER_CONTEXT, "another context's memory or stream")                                         \
    X(DOUBTFUL, "doubtful arguments")                                                              \
    X(FORKED, "forked after CUDA had started")                                                     \
    X(STARTING, "another thread was starting the engine")                                          \
    X(NO_ENGINE, "the engine could not start")                                                     \
    X(FAILED, "the engine refused or failed")

enum verdict {
    VERDICT_TAKE,
#define X(name, words) VERDICT_##name,
    REASONS(X)
#undef X
    VERDICTS
};

static inline size_t box_bytes(const struct box *box)
{
    return box->extent.width_bytes * box->extent.rows * box->extent.slices;
}

#endif
