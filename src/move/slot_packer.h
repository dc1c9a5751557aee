/* Lays a list out in slots. A slot begins with the moves that the pump is to make, and the staged
 * bytes follow. Every user of a slot walks it in the same way, so only its starting point is kept.
 */
#ifndef MOVE_SLOT_PACKER_H
#define MOVE_SLOT_PACKER_H

#include "move/list_job.h"

#define WALK_VECTOR_BYTES sizeof(struct pump_move)
/* A move inside the GPU takes about this fraction of the time of one over the link. */
#define WALK_ON_GPU_FRACTION 8
/* Aligning a smaller item would waste more than it gains. */
#define WALK_LEAST_ALIGNED_BYTES (128 * KIB)

struct walk_cursor {
    size_t item;
    uint64_t offset;
};

/* A walk through one slot. */
struct walk {
    const struct list_item *items;
    size_t count;
    size_t slot_bytes;
    size_t alignment; /* the store's, or 0 */

    struct walk_cursor next;
    size_t moves_left;
    size_t used; /* of the slot's bytes */
    size_t work; /* as bytes over the link; a slot takes as much as its size */
};

/* What a slot holds of an item. `staged_at` is the offset of its bytes there, if it has any. */
struct walk_segment {
    struct list_item item;
    size_t staged_at;
    size_t
        room_at; /* if not 0, it has room there that is aligned as its position in the store is */
};

static inline struct walk walk_from(const struct job *job, const struct list *list,
                                    size_t alignment, struct walk_cursor start)
{
    size_t header = job_header_bytes(job);
    return (struct walk){.items = list->items,
                         .count = list->count,
                         .slot_bytes = job->piece_bytes,
                         .alignment = alignment,
                         .next = start,
                         .moves_left = header / WALK_VECTOR_BYTES - 1,
                         .used = header};
}

/* walk_on, for an item that may have to be cut or aligned. */
bool walk_on_cutting(struct walk *walk, struct walk_segment *segment);

/* Gives the slot's next segment, or false at its end. Most are a whole item, and those are quick,
 * since the GPU cannot start until the caller has walked every slot. */
static inline bool walk_on(struct walk *walk, struct walk_segment *segment)
{
    if (walk->next.item == walk->count || !walk->moves_left)
        return false;
    const struct list_item *item = &walk->items[walk->next.item];
    uint64_t on_gpu = item->way == LIST_UP ? item->dst : item->src;
    size_t staged_at = walk->used + (on_gpu - walk->used) % WALK_VECTOR_BYTES;
    size_t used = list_is_staged(item->way) ? staged_at + item->bytes : walk->used;
    size_t work =
        walk->work + (item->way == LIST_ON_GPU ? item->bytes / WALK_ON_GPU_FRACTION : item->bytes);
    size_t moves = (item->bytes - 1) / PUMP_MOST_MOVE_BYTES + 1;
    if (walk->next.offset || item->bytes >= WALK_LEAST_ALIGNED_BYTES || moves > walk->moves_left ||
        used > walk->slot_bytes || work > walk->slot_bytes) {
        /* These copies let the compiler keep the originals in registers. */
        struct walk moved = *walk;
        struct walk_segment cut = {0};
        bool found = walk_on_cutting(&moved, &cut);
        *walk = moved;
        *segment = cut;
        return found;
    }
    *segment = (struct walk_segment){.item = *item, .staged_at = staged_at};
    walk->next.item++;
    walk->moves_left -= moves;
    walk->used = used;
    walk->work = work;
    return true;
}

#endif
