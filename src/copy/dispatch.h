/* Gathers the facts that the router asks for, and queues what it chooses. */
#ifndef COPY_DISPATCH_H
#define COPY_DISPATCH_H

#include "copy/router.h"

/* Gives the route of a copy without queueing anything, or its refusal. `listed` is as in
 * route_facts. Like the two below, it may change the operands' view and the current context. */
gfy_status dispatch_route(struct call *call, struct operand *dst, struct operand *src, bool listed,
                          struct route *route);

/* Queues a copy between two operands of one extent. */
gfy_status dispatch_copy(struct call *call, struct operand *dst, struct operand *src);
/* Queues a group of a batch's pieces. `store` may be NULL. */
gfy_status dispatch_group(struct call *call, struct sorter_group *group, struct store *store);

/* As dispatch_route, for a tensor. It loads the tensor kernels if the route needs them. */
gfy_status dispatch_tensor_route(struct call *call, struct operand *dst, struct operand *src,
                                 const struct layout *layout, bool listed, struct route *route);
/* Queues a list of tensors as one job. */
gfy_status dispatch_tensors(struct call *call, struct gpu_context *runner,
                            struct tensor_list *list);

#endif
