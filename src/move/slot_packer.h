/* Lays a list out in slots. A slot holds the staged bytes, and its header the moves that a kernel
 * would make of them. Everyone who uses a slot lays it out anew, so only its first item is kept.
 */
#ifndef MOVE_SLOT_PACKER_H
#define MOVE_SLOT_PACKER_H

#include "move/list.h"
#include "staging/job.h"

#define SLOT_VECTOR_BYTES sizeof(struct pump_move)
/* A move inside the GPU takes about this fraction of the time of one over the link. */
#define SLOT_ON_GPU_FRACTION 8
/* Aligning a smaller item would waste more than it gains. */
#define SLOT_MIN_ALIGNED_BYTES (128 * KIB)
/* Aligning an item in a slot of fewer units would waste more than it gains. */
#define SLOT_MIN_UNITS 8

struct list_cursor {
    size_t item;
    uint64_t offset;
};

/* How far the layout of one slot has come. */
struct slot_packer {
    const struct list_item *items;
    size_t count;
    size_t slot_bytes;
    size_t alignment; /* the store's, or 0 */
    bool for_kernel;

    struct list_cursor next;
    size_t moves_left;
    size_t used; /* of the slot's bytes */
    size_t work; /* as bytes over the link; a slot takes as much as its size */
};

/* What a slot holds of an item. `staged_at` is the offset of its bytes there, if it has any. */
struct slot_segment {
    struct list_item item;
    size_t staged_at;
    /* If `has_room`, it has room at `room_at` that is aligned as its position in the store is. */
    size_t room_at;
    bool has_room;
};

static inline struct slot_packer slot_packer_at(const struct job *job, const struct list *list,
                                                size_t alignment, struct list_cursor start)
{
    return (struct slot_packer){.items = list->items,
                                .count = list->count,
                                .slot_bytes = job->fragment_bytes,
                                .alignment = alignment,
                                .next = start,
                                .moves_left = job->header_bytes / SLOT_VECTOR_BYTES - 1,
                                .for_kernel = job->route.by_kernel};
}

/* slot_packer_next, for an item that may have to be cut or aligned. */
bool slot_packer_cut(struct slot_packer *packer, struct slot_segment *segment);

/* Gives the slot's next segment, or false at its end. Most are a whole item, and those are quick,
 * since the GPU cannot start until the caller has laid out every slot. */
static inline bool slot_packer_next(struct slot_packer *packer, struct slot_segment *segment)
{
    if (packer->next.item == packer->count || !packer->moves_left)
        return false;
    const struct list_item *item = &packer->items[packer->next.item];
    uint64_t on_gpu = item->way == WAY_UP ? item->dst : item->src;
    size_t staged_at = packer->used + (on_gpu - packer->used) % SLOT_VECTOR_BYTES;
    size_t used = way_is_staged(item->way) ? staged_at + item->bytes : packer->used;
    size_t work =
        packer->work + (item->way == WAY_ON_GPU ? item->bytes / SLOT_ON_GPU_FRACTION : item->bytes);
    size_t moves = (item->bytes - 1) / PUMP_MAX_MOVE_BYTES + 1;
    if (packer->next.offset || item->bytes >= SLOT_MIN_ALIGNED_BYTES ||
        moves > packer->moves_left || used > packer->slot_bytes || work > packer->slot_bytes) {
        /* These copies let the compiler keep the originals in registers. */
        struct slot_packer moved = *packer;
        struct slot_segment cut = {0};
        bool found = slot_packer_cut(&moved, &cut);
        *packer = moved;
        *segment = cut;
        return found;
    }
    *segment = (struct slot_segment){.item = *item, .staged_at = staged_at};
    packer->next.item++;
    packer->moves_left -= moves;
    packer->used = used;
    packer->work = work;
    return true;
}

#endif
