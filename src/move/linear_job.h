/* Copies of a box that need the workers. */
#ifndef MOVE_LINEAR_JOB_H
#define MOVE_LINEAR_JOB_H

#include "move/box.h"
#include "staging/submission.h"

/* The boxes have one extent. At least one is in host memory, and the GPU reaches any other. */
gfy_status linear_job_submit(struct submission *submission, const struct box *dst,
                             const struct box *src);

#endif
