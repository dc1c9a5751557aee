/* The three kinds of job. Each serves memory and stores alike. */
#ifndef MOVE_JOBS_H
#define MOVE_JOBS_H

#include "move/box.h"
#include "move/list.h"
#include "move/tensor_list.h"
#include "staging/submission.h"

/* Copies between two boxes of one extent, in the order of their bytes. At least one is in host
 * memory or a store, and the submission's GPU reaches any other. */
gfy_status linear_job_submit(struct submission *submission, const struct box *dst,
                             const struct box *src, struct job_route route);

/* Copies a list's items, and leaves it empty whatever the result. `store` may be NULL. */
gfy_status list_job_submit(struct submission *submission, struct list *list, struct store *store,
                           struct job_route route);

/* Copies and converts a list's tensors, and leaves it empty whatever the result. */
gfy_status tensor_job_submit(struct submission *submission, struct tensor_list *list,
                             struct job_route route);

#endif
