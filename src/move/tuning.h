/* How a job is cut into fragments, and who runs them. */
#ifndef MOVE_TUNING_H
#define MOVE_TUNING_H

#include "base/move.h"
#include "staging/gpu_context.h"

/* The CPU's work for `bytes` in `runs` separate runs, as a number of contiguous bytes. */
size_t tuning_cost(size_t bytes, size_t runs);
/* The same for a list, whose items may lie anywhere. */
size_t tuning_list_cost(size_t bytes, size_t items);

/* The size of a fragment, for a job of that cost. */
size_t tuning_fragment_bytes(const struct gpu_context *context, size_t bytes, size_t cost);
/* Sets who runs the steps of a job whose `bytes` are known. */
void tuning_workers(struct job *job, size_t cost, bool drains);
/* Then joins fragments into larger ones of several strands, where there are workers for them. */
void tuning_stripes(struct job *job, const struct gpu_context *context);
/* Sets `fragment_bytes` and who runs the steps, for a job whose `bytes` are `runs` in a file. */
void tuning_file(struct job *job, const struct gpu_context *context, size_t runs);
/* How to store a fragment in its slot. */
enum move_style tuning_fill_style(const struct job *job);
/* How to store that many bytes in the caller's memory. */
enum move_style tuning_store_style(size_t bytes);

#endif
