/* Copies between the device memories of two contexts. */
#ifndef PEER_PIPELINE_H
#define PEER_PIPELINE_H

#include "move/operand.h"

struct relay_plan {
    bool direct;            /* the pair has passed its test */
    struct station *runner; /* reaches both ends by itself; NULL if neither owner does */
};

/* Leaves the stream's context current. */
gfy_status relay_plan(struct call *call, const struct end *dst, const struct end *src,
                      struct relay_plan *plan);
gfy_status relay_copy(struct call *call, const struct end *dst, const struct end *src);

#endif
