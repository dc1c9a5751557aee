/* Many small pieces between two contexts that cannot reach each other's memory. One gathers them
 * into a buffer on the host, and the other scatters them, each with one pump for a bufferful. */
#ifndef PEER_BATCH_H
#define PEER_BATCH_H

#include "engine/call.h"
#include "move/list_job.h"

/* The items hold device addresses. Leaves the list as it is. */
gfy_status peer_batch_copy(struct call *call, struct gpu_context *to, struct gpu_context *from,
                           const struct list *list);

#endif
