/* Cuts an item to what is left of a slot. */
#include "move/slot_packer.h"

/* The GPU reads host memory in aligned lines of this size. */
#define LINK_LINE_BYTES 128
/* Aligning an item in a slot of fewer units would waste more than it gains. */
#define LEAST_UNITS_IN_SLOT 8

static bool wants_alignment(const struct walk *walk, const struct list_item *item)
{
    return walk->alignment && item->bytes >= WALK_LEAST_ALIGNED_BYTES &&
           walk->slot_bytes >= LEAST_UNITS_IN_SLOT * walk->alignment;
}

/* Places as much of the segment in the slot as fits there, and in `room`. */
static void stage(const struct walk *walk, struct walk_segment *segment, bool aligned, size_t room)
{
    struct list_item *item = &segment->item;
    bool loads = item->way == LIST_UP || item->way == LIST_LOAD;
    /* Bytes staged at the alignment of their place on the GPU move as whole vectors. */
    size_t unit = aligned ? walk->alignment : WALK_VECTOR_BYTES;
    uint64_t like = loads == aligned ? item->src : item->dst;
    segment->staged_at = walk->used + (like - walk->used) % unit;
    segment->room_at = aligned ? segment->staged_at : 0;
    /* The GPU would fetch skewed bytes over the link twice. */
    if (aligned && item->way == LIST_UP)
        segment->staged_at += (item->dst - segment->room_at) % LINK_LINE_BYTES;
    room = size_min(room, walk->slot_bytes - size_min(segment->staged_at, walk->slot_bytes));
    if (aligned && room < item->bytes)
        room -= size_min(room, (like + room) % unit);
    item->bytes = size_min(item->bytes, room);
}

bool walk_on_cutting(struct walk *walk, struct walk_segment *segment)
{
    if (walk->work >= walk->slot_bytes)
        return false;
    const struct list_item *whole = &walk->items[walk->next.item];
    uint64_t done = walk->next.offset;
    *segment = (struct walk_segment){
        .item = {whole->dst + done, whole->src + done, whole->bytes - done, whole->way}};
    struct list_item *item = &segment->item;
    size_t weight = item->way == LIST_ON_GPU ? WALK_ON_GPU_FRACTION : 1;
    size_t room =
        size_min(walk->moves_left * PUMP_MOST_MOVE_BYTES, (walk->slot_bytes - walk->work) * weight);
    bool aligned = wants_alignment(walk, whole);
    bool in_slot = list_is_staged(item->way) || aligned;
    if (in_slot)
        stage(walk, segment, aligned, room);
    else
        item->bytes = size_min(item->bytes, room);
    if (!item->bytes)
        return false;
    walk->used = in_slot ? segment->staged_at + item->bytes : walk->used;
    walk->moves_left -= size_divide_up(item->bytes, PUMP_MOST_MOVE_BYTES);
    walk->work += item->bytes / weight;
    walk->next.offset += item->bytes;
    if (walk->next.offset == whole->bytes)
        walk->next = (struct walk_cursor){.item = walk->next.item + 1};
    return true;
}
