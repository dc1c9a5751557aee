/* Chooses the tiles for a range of elements. kernels/tensor.h explains the scheme. */
#include "move/tile_plan.h"

#include "base/number.h"

#include <stdbool.h>
#include <string.h>

/* A launch takes a millisecond or two at most, and its box has under 2^31 elements. */
#define MAX_LAUNCH_ELEMENTS ((uint64_t)1 << 29)
/* A launch covers the box round its range. If that is so many times larger, it is cut in two. */
#define MAX_BOX_FACTOR 3
#define MAX_UNIT_BYTES 8
/* Shared memory serves this many bits' worth of threads at once, if their cells' low bits differ.
 */
#define BANK_BITS 4

/* A dimension of the box, and the tile's share of it. */
struct cut {
    struct tile_dimension dimension;
    uint32_t number; /* its stride in the elements' numbering */
    uint32_t bits;   /* the tile's extent is 2^bits */
    uint32_t field;  /* the lowest bit of its coordinate */
    uint32_t place;  /* of that bit among the tile's, in the source's order */
};

/* One tensor's view of the cuts. */
struct side {
    bool is_dst;
    uint32_t element_bytes;
    uint32_t rank;
    struct cut *cuts;
    uint32_t order[TILE_MAX_AXES]; /* the fastest first */
};

/* The bits of every address at which a view has an element, for their alignment. */
static uint64_t address_bits(uint64_t address, const struct tile_dimension *dimensions,
                             uint32_t rank, bool is_dst)
{
    for (uint32_t i = 0; i < rank; i++)
        address |= (uint64_t)(is_dst ? dimensions[i].dst_stride : dimensions[i].src_stride);
    return address;
}

/* Raw elements become rows of the widest aligned unit, joined with their neighbours if they can be.
 */
static void cut_into_units(struct tile_range *range)
{
    uint64_t bytes = range->dst.bytes, row_bytes = bytes;
    const struct tile_dimension *last = &range->dimensions[range->rank - 1];
    if (last->dst_stride == (int64_t)bytes && last->src_stride == (int64_t)bytes) {
        row_bytes *= last->extent;
        range->rank--;
    }
    uint64_t bits = MAX_UNIT_BYTES | row_bytes | range->first * bytes | range->count * bytes |
                    address_bits(range->dst_address, range->dimensions, range->rank, true) |
                    address_bits(range->src_address, range->dimensions, range->rank, false);
    uint32_t unit = (uint32_t)(bits & (0 - bits));
    range->dimensions[range->rank++] = (struct tile_dimension){row_bytes / unit, unit, unit};
    range->first = range->first * bytes / unit;
    range->count = range->count * bytes / unit;
    range->dst.bytes = range->src.bytes = unit;
}

struct tile_range tile_range_of(const struct layout *layout, uint64_t first, uint64_t count)
{
    struct tile_range range = {.dst_address = layout->dst.address,
                               .src_address = layout->src.address,
                               .dst = layout->dst.element,
                               .src = layout->src.element,
                               .first = first,
                               .count = count,
                               .rank = layout->dimensions};
    for (uint32_t i = 0; i < range.rank; i++)
        range.dimensions[i] = (struct tile_dimension){layout->shape[i], layout->dst.strides[i],
                                                      layout->src.strides[i]};
    if (range.dst.kind == ELEMENT_RAW)
        cut_into_units(&range);
    return range;
}

/* Shrinks a range's tensor to the smallest box of whole rows that holds it, and returns the
 * elements in one index of that box's first dimension. */
static uint64_t crop(struct tile_range *box)
{
    uint64_t inner = 1;
    for (uint32_t i = 1; i < box->rank; i++)
        inner *= box->dimensions[i].extent;
    for (struct tile_dimension *outer = box->dimensions;; inner /= outer->extent) {
        uint64_t start = box->first / inner;
        box->dst_address += start * (uint64_t)outer->dst_stride;
        box->src_address += start * (uint64_t)outer->src_stride;
        box->first %= inner;
        outer->extent = (box->first + box->count - 1) / inner + 1;
        if (outer->extent > 1 || box->rank == 1)
            return inner;
        memmove(outer, outer + 1, --box->rank * sizeof *outer);
    }
}

static struct tile_range take_box(struct tile_range *range)
{
    struct tile_range box = *range;
    box.count = size_min(box.count, MAX_LAUNCH_ELEMENTS);
    uint64_t inner = crop(&box);
    if (box.dimensions[0].extent * inner > MAX_BOX_FACTOR * box.count) {
        box.count = inner - box.first;
        crop(&box);
    }
    range->first += box.count;
    range->count -= box.count;
    return box;
}

static struct cut *nth(const struct side *side, uint32_t i)
{
    return &side->cuts[side->order[i]];
}

static uint64_t stride_of(const struct side *side, const struct cut *cut)
{
    return (uint64_t)(side->is_dst ? cut->dimension.dst_stride : cut->dimension.src_stride);
}

/* A stride of 0 counts as the longest, since the cache serves it in any order. */
static uint64_t distance_of(const struct side *side, const struct cut *cut)
{
    uint64_t stride = stride_of(side, cut);
    return ((int64_t)stride < 0 ? 0 - stride : stride) - 1;
}

static struct side sort_side(struct cut *cuts, const struct tile_range *box, bool is_dst)
{
    struct side side = {is_dst, is_dst ? box->dst.bytes : box->src.bytes, box->rank, cuts, {0}};
    for (uint32_t i = 0; i < box->rank; i++) {
        uint32_t at = i;
        for (; at && distance_of(&side, nth(&side, at - 1)) >= distance_of(&side, &cuts[i]); at--)
            side.order[at] = side.order[at - 1];
        side.order[at] = i;
    }
    return side;
}

static uint32_t tile_extent(const struct cut *cut)
{
    return (uint32_t)size_min(cut->dimension.extent, (size_t)1 << cut->bits);
}

/* The side's fastest dimension that the tile does not span, or its last. `run_bytes` is how far the
 * tile follows the side's order. */
static struct cut *next_to_grow(const struct side *side, uint32_t *run_bytes)
{
    *run_bytes = side->element_bytes;
    for (uint32_t i = 0;; i++) {
        struct cut *cut = nth(side, i);
        *run_bytes *= tile_extent(cut);
        if (tile_extent(cut) < cut->dimension.extent || i + 1 == side->rank)
            return cut;
    }
}

static void shape_tile(const struct side *dst, const struct side *src)
{
    for (uint32_t bit = 0; bit < TILE_BITS; bit++) {
        uint32_t dst_bytes, src_bytes;
        struct cut *for_dst = next_to_grow(dst, &dst_bytes);
        struct cut *for_src = next_to_grow(src, &src_bytes);
        (dst_bytes <= src_bytes ? for_dst : for_src)->bits++;
    }
}

/* Gives each of the tile's bits its cell, by place. Cells follow the source's order, with a twist
 * that spreads the destination's neighbours over the banks too. Returns whether the orders differ.
 */
static bool assign_cells(const struct side *dst, const struct side *src, uint32_t cells[TILE_BITS])
{
    for (uint32_t i = 0, place = 0; i < src->rank; place += nth(src, i++)->bits)
        nth(src, i)->place = place;
    uint32_t written[TILE_BITS] = {0}; /* the places, in the destination's order */
    for (uint32_t i = 0, count = 0; i < dst->rank; i++)
        for (uint32_t bit = 0; bit < nth(dst, i)->bits; bit++)
            written[count++] = nth(dst, i)->place + bit;
    bool differ = false;
    for (uint32_t place = 0; place < TILE_BITS; place++) {
        cells[place] = 1U << place;
        differ |= written[place] != place;
    }
    uint32_t banks = 0;
    for (uint32_t bit = 0; bit < BANK_BITS; bit++)
        banks |= cells[written[bit]];
    for (uint32_t bit = 0; bit < BANK_BITS; bit++) {
        if (written[bit] >= BANK_BITS) {
            uint32_t lowest_free = ~banks & (banks + 1);
            cells[written[bit]] |= lowest_free;
            banks |= lowest_free;
        }
    }
    return differ;
}

static struct tile_step add_steps(struct tile_step a, struct tile_step b)
{
    return (struct tile_step){a.offset + b.offset, a.number + b.number,
                              a.coordinates + b.coordinates, a.cell ^ b.cell};
}

static void describe_side(const struct side *side, const struct tile_range *box,
                          const uint32_t cells[TILE_BITS], struct tile_side *described)
{
    described->address = side->is_dst ? box->dst_address : box->src_address;
    described->element = side->is_dst ? box->dst : box->src;
    uint64_t bits = address_bits(described->address, box->dimensions, box->rank, side->is_dst);
    described->bytewise = described->element.swapped || bits % side->element_bytes;
    uint32_t dealt = 0, turns = 1;
    for (uint32_t i = 0; i < side->rank; i++) {
        const struct cut *cut = nth(side, i);
        for (uint32_t bit = 0; bit < cut->bits; bit++) {
            struct tile_step step = {stride_of(side, cut) << bit, cut->number << bit,
                                     1U << (cut->field + bit), cells[cut->place + bit]};
            if (dealt < TILE_THREAD_BITS) {
                described->thread_bits[dealt++] = step;
                continue;
            }
            for (uint32_t turn = 0; turn < turns; turn++)
                described->turns[turns + turn] = add_steps(described->turns[turn], step);
            turns *= 2;
        }
    }
}

static void add_axis(struct tiles_task *task, const struct cut *cut)
{
    uint32_t extent = (uint32_t)cut->dimension.extent;
    uint32_t tiles = ((extent - 1) >> cut->bits) + 1;
    uint32_t overhang = ((tiles << cut->bits) - extent) << cut->field;
    task->last_number += (tile_extent(cut) - 1) * cut->number;
    task->tiles *= tiles;
    if (tiles <= 1) {
        task->overhang += overhang;
        return;
    }
    uint32_t shift = 31;
    while ((uint64_t)1 << (shift - 31) < tiles)
        shift++;
    task->axes[task->axis_count++] =
        (struct tile_axis){.dst_offset = (uint64_t)cut->dimension.dst_stride << cut->bits,
                           .src_offset = (uint64_t)cut->dimension.src_stride << cut->bits,
                           .number = cut->number << cut->bits,
                           .tiles = tiles,
                           .reciprocal = (uint32_t)size_divide_up((size_t)1 << shift, tiles),
                           .shift = shift,
                           .overhang = overhang};
}

void tile_plan_next(struct tile_range *range, struct tiles_task *task)
{
    struct tile_range box = take_box(range);
    struct cut cuts[TILE_MAX_AXES] = {0};
    uint32_t cells[TILE_BITS];
    for (uint32_t i = box.rank, number = 1; i-- > 0; number *= (uint32_t)box.dimensions[i].extent)
        cuts[i] = (struct cut){.dimension = box.dimensions[i], .number = number};
    struct side dst = sort_side(cuts, &box, true), src = sort_side(cuts, &box, false);
    shape_tile(&dst, &src);

    *task = (struct tiles_task){.first = (uint32_t)box.first,
                                .count = (uint32_t)box.count,
                                .tiles = 1,
                                .exchanges = assign_cells(&dst, &src, cells)};
    for (uint32_t i = 0, field = 0; i < box.rank; i++) {
        struct cut *cut = nth(&dst, i);
        if (cut->bits) {
            cut->field = field;
            task->guards |= 1U << (field + cut->bits);
            field += cut->bits + 1;
        }
        add_axis(task, cut);
    }
    describe_side(&dst, &box, cells, &task->dst);
    describe_side(&src, &box, cells, &task->src);
}
