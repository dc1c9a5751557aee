/* How a job is cut into pieces, and who runs them. */
#ifndef MOVE_TUNING_H
#define MOVE_TUNING_H

#include "base/move.h"
#include "staging/gpu_context.h"

/* The CPU's work for `bytes` in `runs` separate runs, as a number of contiguous bytes. */
size_t pace_cost(size_t bytes, size_t runs);
/* The same for a list, whose items may lie anywhere. */
size_t pace_list_cost(size_t bytes, size_t items);

/* The size of a piece, for a job of that cost. */
size_t pace_piece_bytes(const struct station *station, size_t bytes, size_t cost);
/* Sets who runs the steps of a job whose `bytes` are known. */
void pace_workers(struct job *job, size_t cost, bool drains);
/* Then joins pieces into larger ones of several strands, where there are workers for them. */
void pace_strands(struct job *job, const struct station *station);
/* Sets `piece_bytes` and who runs the steps, for a job whose `bytes` are `runs` in a file. */
void pace_file(struct job *job, const struct station *station, size_t runs);
/* How to store a piece in its slot. */
enum move_style pace_fill_style(const struct job *job);
/* How to store that many bytes in the caller's memory. */
enum move_style pace_store_style(size_t bytes);

#endif
