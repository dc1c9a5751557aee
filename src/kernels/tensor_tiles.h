/* A block's copy of tiles. tensor.h explains the scheme. */
#ifndef KERNELS_TENSOR_TILES_H
#define KERNELS_TENSOR_TILES_H

#include "kernels/tensor_convert.h"

/* Where a tile begins. */
struct tile {
    uint64_t dst_offset, src_offset;
    uint32_t number; /* counted from the task's first, so it wraps for elements before that */
    uint32_t overhang;
};

KERNEL_FUNCTION struct tile find_tile(const struct tiles_task *task, uint32_t index)
{
    struct tile tile = {0, 0, 0 - task->first, task->overhang};
    for (uint32_t i = 0; i < task->axis_count; i++) {
        const struct tile_axis *axis = &task->axes[i];
        uint32_t rest = (uint32_t)((uint64_t)index * axis->reciprocal >> axis->shift);
        uint32_t at = index - rest * axis->tiles;
        tile.dst_offset += at * axis->dst_offset;
        tile.src_offset += at * axis->src_offset;
        tile.number += at * axis->number;
        tile.overhang += at + 1 == axis->tiles ? axis->overhang : 0;
        index = rest;
    }
    return tile;
}

/* From a tile's first element to this thread's. */
KERNEL_FUNCTION struct tile_step own_step(const struct tile_side *side)
{
    struct tile_step own = {side->address, 0, 0, 0};
    KERNEL_UNROLL
    for (uint32_t bit = 0; bit < TILE_THREAD_BITS; bit++) {
        uint32_t set = kernel_thread() >> bit & 1;
        own.offset += set * side->thread_bits[bit].offset;
        own.number += set * side->thread_bits[bit].number;
        own.coordinates += set * side->thread_bits[bit].coordinates;
        own.cell ^= set * side->thread_bits[bit].cell;
    }
    return own;
}

/* A bit for each turn in which this thread has an element to move. */
KERNEL_FUNCTION uint32_t live_turns(const struct tiles_task *task, const struct tile_side *side,
                                    struct tile_step own, struct tile tile)
{
    uint32_t live = 0;
    EACH_TURN {
        uint32_t coordinates = tile.overhang + own.coordinates + side->turns[turn].coordinates;
        uint32_t number = tile.number + own.number + side->turns[turn].number;
        live |= (uint32_t)(((coordinates & task->guards) == 0) & (number < task->count)) << turn;
    }
    return live;
}

KERNEL_FUNCTION void load_aligned(uint64_t *values, const struct tile_side *side, uint64_t address,
                                  uint32_t live, uint32_t bytes)
{
    EACH_TURN
        values[turn] = kernel_load_if(live & 1U << turn, address + side->turns[turn].offset, bytes);
}

KERNEL_FUNCTION void store_aligned(const uint64_t *values, const struct tile_side *side,
                                   uint64_t address, uint32_t live, uint32_t bytes)
{
    EACH_TURN
        kernel_store_if(live & 1U << turn, address + side->turns[turn].offset, bytes, values[turn]);
}

/* The offset of an element's byte, counted from the least significant. */
KERNEL_FUNCTION uint32_t byte_offset(struct element element, uint32_t byte)
{
    return element.swapped ? element.bytes - 1 - byte : byte;
}

KERNEL_FUNCTION void load(uint64_t *values, const struct tile_side *side, uint64_t address,
                          uint32_t live)
{
    if (side->bytewise) {
        EACH_TURN
            values[turn] = 0;
        for (uint32_t byte = side->element.bytes; byte-- > 0;) {
            uint64_t bytes[TILE_TURNS];
            load_aligned(bytes, side, address + byte_offset(side->element, byte), live, 1);
            EACH_TURN
                values[turn] = values[turn] << 8 | bytes[turn];
        }
    } else if (side->element.bytes == 1) {
        load_aligned(values, side, address, live, 1);
    } else if (side->element.bytes == 2) {
        load_aligned(values, side, address, live, 2);
    } else if (side->element.bytes == 4) {
        load_aligned(values, side, address, live, 4);
    } else {
        load_aligned(values, side, address, live, 8);
    }
}

KERNEL_FUNCTION void store(uint64_t *values, const struct tile_side *side, uint64_t address,
                           uint32_t live)
{
    if (side->bytewise || side->element.bytes == 1) {
        for (uint32_t byte = 0; byte < side->element.bytes; byte++) {
            store_aligned(values, side, address + byte_offset(side->element, byte), live, 1);
            EACH_TURN
                values[turn] >>= 8;
        }
    } else if (side->element.bytes == 2) {
        store_aligned(values, side, address, live, 2);
    } else if (side->element.bytes == 4) {
        store_aligned(values, side, address, live, 4);
    } else {
        store_aligned(values, side, address, live, 8);
    }
}

/* Trades the elements that this thread has read for those that it is to write. */
KERNEL_FUNCTION void exchange(uint64_t *values, const struct tiles_task *task, uint32_t dst_cell,
                              uint32_t src_cell, uint64_t *cells)
{
    kernel_barrier(); /* the last tile has been taken out */
    EACH_TURN
        cells[src_cell ^ task->src.turns[turn].cell] = values[turn];
    kernel_barrier();
    EACH_TURN
        values[turn] = cells[dst_cell ^ task->dst.turns[turn].cell];
}

/* `cells` is shared, and holds a tile. */
KERNEL_FUNCTION void run_tiles(const struct tiles_task *task, uint64_t *cells)
{
    struct tile_step dst = own_step(&task->dst), src = own_step(&task->src);
    /* The same turns are live in all tiles of one overhang that lie wholly in the range. */
    uint32_t dst_live = 0, src_live = 0, known_overhang = UINT32_MAX;
    for (uint32_t index = kernel_block(); index < task->tiles; index += kernel_blocks()) {
        struct tile tile = find_tile(task, index);
        bool in_range = tile.number < task->count && tile.number + task->last_number < task->count;
        if (!in_range || tile.overhang != known_overhang) {
            dst_live = live_turns(task, &task->dst, dst, tile);
            src_live = live_turns(task, &task->src, src, tile);
            known_overhang = in_range ? tile.overhang : UINT32_MAX;
        }
        uint64_t values[TILE_TURNS];
        load(values, &task->src, src.offset + tile.src_offset, src_live);
        convert(values, task->src.element, task->dst.element);
        if (task->exchanges)
            exchange(values, task, dst.cell, src.cell, cells);
        store(values, &task->dst, dst.offset + tile.dst_offset, dst_live);
    }
}

#endif
