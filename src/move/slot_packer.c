/* Cuts an item to what is left of a slot. */
#include "move/slot_packer.h"

/* The GPU reads host memory in aligned lines of this size. */
#define LINK_LINE_BYTES 128

static bool wants_alignment(const struct slot_packer *packer, const struct list_item *item)
{
    return packer->alignment && item->bytes >= SLOT_MIN_ALIGNED_BYTES &&
           packer->slot_bytes >= SLOT_MIN_UNITS * packer->alignment;
}

/* Places as much of the segment in the slot as fits there, and in `room`. */
static void stage(const struct slot_packer *packer, struct slot_segment *segment, bool aligned,
                  size_t room)
{
    struct list_item *item = &segment->item;
    bool loads = item->way == WAY_UP || item->way == WAY_LOAD;
    /* Bytes staged at the alignment of their place on the GPU move as whole vectors. */
    size_t unit = aligned ? packer->alignment : SLOT_VECTOR_BYTES;
    uint64_t like = loads == aligned ? item->src : item->dst;
    segment->staged_at = packer->used + (like - packer->used) % unit;
    segment->room_at = segment->staged_at;
    segment->has_room = aligned;
    /* A kernel would fetch skewed bytes over the link twice. */
    if (aligned && item->way == WAY_UP && packer->for_kernel)
        segment->staged_at += (item->dst - segment->room_at) % LINK_LINE_BYTES;
    room = size_min(room, packer->slot_bytes - size_min(segment->staged_at, packer->slot_bytes));
    if (aligned && room < item->bytes)
        room -= size_min(room, (like + room) % unit);
    item->bytes = size_min(item->bytes, room);
}

bool slot_packer_cut(struct slot_packer *packer, struct slot_segment *segment)
{
    if (packer->work >= packer->slot_bytes)
        return false;
    const struct list_item *whole = &packer->items[packer->next.item];
    uint64_t done = packer->next.offset;
    *segment = (struct slot_segment){
        .item = {whole->dst + done, whole->src + done, whole->bytes - done, whole->way}};
    struct list_item *item = &segment->item;
    size_t weight = item->way == WAY_ON_GPU ? SLOT_ON_GPU_FRACTION : 1;
    size_t room = size_min(packer->moves_left * PUMP_MAX_MOVE_BYTES,
                           (packer->slot_bytes - packer->work) * weight);
    bool aligned = wants_alignment(packer, whole);
    bool in_slot = way_is_staged(item->way) || aligned;
    if (in_slot)
        stage(packer, segment, aligned, room);
    else
        item->bytes = size_min(item->bytes, room);
    if (!item->bytes)
        return false;
    packer->used = in_slot ? segment->staged_at + item->bytes : packer->used;
    packer->moves_left -= size_divide_up(item->bytes, PUMP_MAX_MOVE_BYTES);
    packer->work += item->bytes / weight;
    packer->next.offset += item->bytes;
    if (packer->next.offset == whole->bytes)
        packer->next = (struct list_cursor){.item = packer->next.item + 1};
    return true;
}
