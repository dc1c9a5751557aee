/* A batch of tensors, between memories or between memory and a file. Every pair is checked and
 * routed before any is queued, so that a bad one leaves nothing written. */
#ifndef COPY_TENSOR_BATCH_H
#define COPY_TENSOR_BATCH_H

#include "copy/batch.h"
#include "copy/router.h"

/* A pair that is queued by itself. */
struct tensor_single {
    struct tensor_single *next;
    struct operand dst, src;
    struct layout layout;
    struct route route;
};

/* The pairs that one job will move. */
struct tensor_group {
    struct tensor_group *next;
    struct gpu_context *runner;
    struct tensor_list list;
    struct tensor_single *single; /* in place of the list, where it must keep its turn */
};

/* Zero it, and begin `spans` with batch_begin. Call tensor_batch_end whatever the result. */
struct tensor_batch {
    struct batch spans; /* takes the pairs that are really spans */
    struct tensor_single *singles;
    struct tensor_group *groups;
    struct tensor_group *last; /* only if the pairs must keep their order */
};

/* The layout is from layout_from_tensors, and the pointers are the tensors' `data`. A file's view
 * has its position as its address, and its pointer is ignored. */
gfy_status tensor_batch_add(struct tensor_batch *batch, struct layout *layout, const void *dst_data,
                            const void *src_data);
gfy_status tensor_batch_submit(struct tensor_batch *batch);
void tensor_batch_end(struct tensor_batch *batch);

/* For METHOD_BY_HOST: copies by way of a packed buffer in host memory, in rounds. */
gfy_status tensor_copy_by_host(struct call *call, const struct tensor_single *pair);

#endif
