/* Lends a waiting thread to a stream's jobs. */
#ifndef STAGING_HELP_H
#define STAGING_HELP_H

#include "staging/gpu_context.h"

/* Returns once the jobs queued so far have no step left, or the stream has failed or is empty.
 * It uses next to no CPU while they are stalled. */
void gpu_context_help(struct gpu_context *context, struct stream_state *state, CUstream stream);

#endif
