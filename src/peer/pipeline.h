/* Copies between the device memories of two contexts. */
#ifndef PEER_PIPELINE_H
#define PEER_PIPELINE_H

#include "move/operand.h"

struct relay_plan {
    bool direct;                /* the pair has passed its test */
    struct gpu_context *runner; /* reaches both ends by itself; NULL if neither owner does */
};

/* Leaves the stream's context current. */
gfy_status relay_plan(struct call *call, const struct operand *dst, const struct operand *src,
                      struct relay_plan *plan);
gfy_status peer_pipeline_copy(struct call *call, const struct operand *dst,
                              const struct operand *src);

#endif
