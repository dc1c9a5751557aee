/* Sorts a batch's pieces into a few lists, and those few that are better copied one by one. */
#ifndef MOVE_SORTER_H
#define MOVE_SORTER_H

#include "move/list.h"
#include "staging/gpu_context.h"

/* The pieces that one job will move. */
struct sorter_group {
    struct sorter_group *next;
    struct gpu_context *runner; /* the context whose GPU moves them */
    struct gpu_context *sender; /* if not NULL, they come from there by way of the host */
    bool over_peer_link;
    bool large; /* they are worth a copy each */
    struct list list;
};

/* Set the first three fields, and zero the rest. */
struct sorter {
    size_t count; /* of the batch's pieces */
    bool of_file;
    bool in_order; /* the groups, one after another, keep the pieces in the caller's order */
    struct sorter_group *groups;
    struct sorter_group *last; /* only if `in_order` */
    struct list singles;       /* with the addresses that the caller gave */
};

/* Whether the batch has too many pieces for each to be a job of its own. */
bool sorter_is_long(const struct sorter *sorter);
/* Whether the next piece should go into `singles`. */
bool sorter_wants_single(const struct sorter *sorter, size_t bytes, bool staged);
/* Gives the list of the group that `key` describes, which is added if it is new. */
gfy_status sorter_list_for(struct sorter *sorter, struct sorter_group key, struct list **list);
void sorter_clear(struct sorter *sorter);

/* The copy engine pauses between two copies, which for smaller pieces makes a kernel faster. No
 * smaller piece of a long batch is ever a single. */
#define SORTER_MIN_LARGE_BYTES (512 * KIB)

#endif
