/* An end of a copy that has passed its checks, and the route between two of them. */
#ifndef MOVE_OPERAND_H
#define MOVE_OPERAND_H

#include "engine/call.h"
#include "move/box.h"

struct operand {
    struct box box; /* with `device` as the stream's context sees it */
    struct address_region region;
    struct gpu_context *owner; /* NULL for memory that every GPU reaches alike */
    const void *address;       /* as the caller gave it; NULL for an array */
    bool written;
};

/* Checks an end that the caller calls `name`, whose box has its extent and pitches, and fills in
 * the rest. A region and owner left from an earlier use in the same call spare asking the driver.
 */
gfy_status operand_locate(struct call *call, struct operand *end, const char *name,
                          const void *address);
gfy_status operand_check_apart(const struct operand *dst, const struct operand *src);

/* Whether a station's context reaches an end without help. Leaves the stream's context current. */
gfy_status operand_is_mapped(struct call *call, const struct operand *end,
                             const struct gpu_context *context, bool *mapped);

/* Queues a copy between two ends of one extent, on the best route. */
gfy_status operand_copy(struct call *call, const struct operand *dst, const struct operand *src);

#endif
