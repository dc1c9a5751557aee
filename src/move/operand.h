/* An operand: the source or destination of a copy, once it has passed its checks. */
#ifndef MOVE_OPERAND_H
#define MOVE_OPERAND_H

#include "engine/call.h"
#include "gpuferry/copy.h"
#include "move/box.h"

/* Who can touch an operand's bytes. */
enum reach {
    REACH_GPU,
    REACH_BOTH,
    REACH_CPU,
    REACH_STORE
};

struct operand {
    struct box box; /* with `device` as the stream's context sees it */
    struct address_region region;
    struct gpu_context *owner; /* of device memory; NULL for memory that every GPU reaches alike */
    const void *address;       /* as the caller gave it; NULL for an array or a store */
    bool written;
};

static inline enum reach operand_reach(const struct operand *operand)
{
    if (operand->box.host)
        return operand->box.device ? REACH_BOTH : REACH_CPU;
    return operand->box.store ? REACH_STORE : REACH_GPU;
}

/* Checks the operand that the caller calls `name`, whose box has its extent and pitches, and fills
 * in the rest. A region and owner left from an earlier use in the call save asking the driver. */
gfy_status operand_locate(struct call *call, struct operand *operand, const char *name,
                          const void *address);
/* The same for a CUDA array. Refuses a box that leaves the array or splits an element. */
gfy_status array_locate(struct call *call, struct operand *operand, const char *name,
                        const gfy_array *array);
gfy_status operand_check_apart(const struct operand *dst, const struct operand *src);

/* Looks host memory up again in `context`, the current one, where pinned memory may have another
 * address or none. */
gfy_status operand_locate_again(const struct gpu_context *context, struct operand *operand);
/* Whether a context reaches a device operand directly. Leaves the stream's context current. */
gfy_status operand_is_mapped(struct call *call, const struct operand *operand,
                             const struct gpu_context *context, bool *mapped);

#define MAX_SEGMENTS 512

/* The part of a span that lies in one registration. The driver refuses a copy across two. */
struct segment {
    CUdeviceptr device;
    size_t bytes;
};

/* Finds the segments of a contiguous host operand. `count` is 0 unless they cover all of it. */
gfy_status operand_find_segments(const struct cuda_driver *cuda, const struct operand *host,
                                 struct segment segments[MAX_SEGMENTS], size_t *count);

#endif
