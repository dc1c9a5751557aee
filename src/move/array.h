/* CUDA arrays as ends of a copy. */
#ifndef MOVE_ARRAY_H
#define MOVE_ARRAY_H

#include "gpuferry/copy.h"
#include "move/operand.h"

/* As end_locate. Refuses a box that leaves the array or splits an element. */
gfy_status array_locate(struct call *call, struct operand *end, const char *name,
                        const gfy_array *array);

#endif
