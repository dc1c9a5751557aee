/* How a job is cut into fragments, and who runs them. */
#ifndef MOVE_TUNING_H
#define MOVE_TUNING_H

#include "move/box.h"
#include "move/list.h"
#include "staging/submission.h"

/* Whether a kernel moves the box faster than the copy engine would. */
bool tuning_has_narrow_rows(const struct box *gpu);

/* A job's cost: the CPU's work for it, as a number of contiguous bytes. */
size_t tuning_box_cost(const struct box *host);
size_t tuning_list_cost(const struct list *list);
/* Whether one core finishes work of that cost before a sleeping worker would have woken. */
bool tuning_is_brief(size_t cost);

/* The size of a fragment, for a job of that cost. */
size_t tuning_fragment_bytes(const struct submission *submission, size_t bytes, size_t cost);
/* Sets who runs the steps of a job whose `bytes` are known. */
void tuning_workers(struct job *job, size_t cost, bool drains);
/* Then joins fragments into larger ones of several stripes, where there are workers for them. */
void tuning_stripes(struct job *job, const struct submission *submission);
/* Sets `fragment_bytes` and who runs the steps, for a job whose `bytes` are that many `ranges` of a
 * file. */
void tuning_file(struct job *job, const struct submission *submission, const struct store *store,
                 size_t ranges);
/* How to store a fragment in its slot. */
enum move_style tuning_fill_style(const struct run *run);
/* How to store that many bytes in the caller's memory. */
enum move_style tuning_store_style(size_t bytes);

#endif
