/* A batch of spans, between memories or between memory and a file. Every piece is checked and
 * sorted before any is queued, so that a bad one leaves nothing written. */
#ifndef COPY_BATCH_H
#define COPY_BATCH_H

#include "move/address_cache.h"
#include "move/sorter.h"

struct batch {
    struct call *call;
    struct store *store;
    struct operand dst, src; /* of the piece in hand */
    struct address_cache cache;
    struct sorter sorter;
    size_t captured_bytes; /* that batch_add has found a graph to need the workers for */
    struct list
        *own_list; /* of the group that runs in the stream's own context, once there is one */
};

/* Refuses a NULL array, and too many items. `noun` is what an error calls one. */
gfy_status batch_check_count(const void *items, size_t count, const char *noun);

/* With a `store`, the destinations or else the sources are positions in it. Call batch_end whatever
 * the result. */
gfy_status batch_begin(struct batch *batch, struct call *call, size_t count, struct store *store,
                       bool writes_store);
/* Makes `dst` or `src` a span at an address, or at a position in the store. */
gfy_status batch_locate(struct batch *batch, struct operand *operand, uint64_t at, size_t bytes);
/* `bytes` is not 0. */
gfy_status batch_add(struct batch *batch, uint64_t dst, uint64_t src, size_t bytes);
/* If the store needs its writes in order, makes the runner's next job follow those queued so far.
 */
gfy_status batch_keep_order(struct batch *batch, struct gpu_context *runner);
gfy_status batch_submit(struct batch *batch);
void batch_end(struct batch *batch);

#endif
