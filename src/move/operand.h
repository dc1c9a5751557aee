/* An end of a copy that has passed its checks, and the route between two of them. */
#ifndef MOVE_OPERAND_H
#define MOVE_OPERAND_H

#include "engine/call.h"
#include "move/box.h"

struct end {
    struct box box; /* with `device` as the stream's context sees it */
    struct address_region region;
    struct station *owner; /* NULL for memory that every GPU reaches alike */
    const void *address;   /* as the caller gave it; NULL for an array */
    bool written;
};

/* Checks an end that the caller calls `name`, whose box has its extent and pitches, and fills in
 * the rest. A region and owner left from an earlier use in the same call spare asking the driver.
 */
gfy_status end_locate(struct call *call, struct end *end, const char *name, const void *address);
gfy_status end_check_apart(const struct end *dst, const struct end *src);

/* Whether a station's context reaches an end without help. Leaves the stream's context current. */
gfy_status end_is_mapped(struct call *call, const struct end *end, const struct station *station,
                         bool *mapped);

/* Queues a copy between two ends of one extent, on the best route. */
gfy_status end_copy(struct call *call, const struct end *dst, const struct end *src);

#endif
