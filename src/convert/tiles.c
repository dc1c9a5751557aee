/* Each tile is gathered into a buffer in the destination's order, converted, and scattered. Any of
 * the three is left out where it would do nothing. */
#include "convert/tiles.h"

#include "base/log.h"

/* Two buffers of this size fit the first-level cache. */
#define TILE_BYTES (16 * KIB)
/* Where the two ends' orders differ, a tile takes this much in the source's order, and the rest in
 * the destination's. Both then use several whole cache lines in a row. */
#define SOURCE_RUN_BYTES 256
#define MAX_SOURCE_RUN_ELEMENTS 128

struct tiling {
    size_t extents[LAYOUT_MAX_DIMENSIONS];
    size_t elements;
    bool reordered; /* the source's order is not the destination's */
};

static size_t magnitude(ptrdiff_t stride)
{
    return (size_t)(stride < 0 ? -stride : stride);
}

/* The source's fastest axis of those that the tile does not span yet, or the rank if none is left.
 * A broadcast axis reads nothing new, and so does not count. */
static unsigned next_source_axis(const struct strided_box *box, const struct tiling *tiling)
{
    unsigned best = box->rank;
    for (unsigned i = 0; i < box->rank; i++) {
        size_t stride = magnitude(box->axes[i].src);
        if (stride && tiling->extents[i] == 1 &&
            (best == box->rank || stride < magnitude(box->axes[best].src)))
            best = i;
    }
    return best;
}

/* Extends the tile along one axis, up to `limit` elements in all. Returns whether it spans it. */
static bool extend(struct tiling *tiling, const struct strided_box *box, unsigned axis,
                   size_t limit)
{
    size_t others = tiling->elements / tiling->extents[axis];
    ASSERT(others && others <= limit);
    tiling->extents[axis] = size_min(box->axes[axis].size, limit / others);
    tiling->elements = others * tiling->extents[axis];
    return tiling->extents[axis] == box->axes[axis].size;
}

static bool is_reordered(const struct strided_box *box)
{
    size_t slowest = 0;
    for (unsigned i = 0; i < box->rank; i++) {
        size_t stride = magnitude(box->axes[i].src);
        if (stride && stride < slowest)
            return true;
        slowest = size_max(slowest, stride);
    }
    return false;
}

static struct tiling choose_tiling(const struct strided_box *box,
                                   const struct conversion *conversion)
{
    struct tiling tiling = {.elements = 1, .reordered = is_reordered(box)};
    for (unsigned i = 0; i < box->rank; i++)
        tiling.extents[i] = 1;
    size_t limit = size_min(SOURCE_RUN_BYTES / conversion->src_bytes, MAX_SOURCE_RUN_ELEMENTS);
    for (bool more = tiling.reordered; more;) {
        unsigned axis = next_source_axis(box, &tiling);
        more = axis < box->rank && extend(&tiling, box, axis, limit);
    }
    limit = TILE_BYTES / size_max(conversion->dst_bytes, conversion->src_bytes);
    for (unsigned axis = 0; axis < box->rank; axis++) {
        if (!extend(&tiling, box, axis, limit))
            break;
    }
    return tiling;
}

/* One tile, as the copy from its source into a buffer and the copy from a buffer onwards. */
struct tile {
    struct strided_box gather, scatter;
    size_t elements;
    ptrdiff_t ahead;             /* from this tile's source to the next one's */
    bool dst_packed, src_packed; /* that end already lies as the buffer would */
};

static void locate_tile(struct tile *tile, const struct strided_box *box,
                        const struct conversion *conversion, const struct tiling *tiling,
                        const struct box_cursor *at)
{
    tile->gather.src = box->src + at->src;
    tile->scatter.dst = box->dst + at->dst;
    tile->gather.rank = tile->scatter.rank = box->rank;
    tile->elements = 1;
    tile->dst_packed = tile->src_packed = true;
    for (unsigned i = 0; i < box->rank; i++) {
        const struct axis *axis = &box->axes[i];
        size_t extent = tiling->extents[i];
        size_t size = size_min(extent, axis->size - at->indices[i] * extent);
        ptrdiff_t packed_dst = (ptrdiff_t)(tile->elements * conversion->dst_bytes);
        ptrdiff_t packed_src = (ptrdiff_t)(tile->elements * conversion->src_bytes);
        tile->gather.axes[i] = (struct axis){size, packed_src, axis->src};
        tile->scatter.axes[i] = (struct axis){size, axis->dst, packed_dst};
        tile->dst_packed &= size == 1 || axis->dst == packed_dst;
        tile->src_packed &= size == 1 || axis->src == packed_src;
        tile->elements *= size;
    }
}

static void copy_directly(struct tile *tile, size_t element_bytes, enum move_style style)
{
    struct strided_box *box = &tile->gather;
    box->dst = tile->scatter.dst;
    for (unsigned i = 0; i < box->rank; i++)
        box->axes[i].dst = tile->scatter.axes[i].dst;
    box_copy(box, element_bytes, tile->ahead, style);
}

static void move_through_buffers(struct tile *tile, const struct conversion *conversion,
                                 enum move_style style)
{
    _Alignas(OS_CACHE_LINE) char gathered[TILE_BYTES], converted[TILE_BYTES];
    const char *packed = tile->gather.src;
    ptrdiff_t ahead = tile->ahead;
    if (!tile->src_packed) {
        tile->gather.dst = gathered;
        box_copy(&tile->gather, conversion->src_bytes, ahead, MOVE_CACHED);
        packed = gathered;
        ahead = 0;
    }
    if (conversion->stage_count) {
        conversion_run(conversion, tile->dst_packed ? tile->scatter.dst : converted, packed,
                       tile->elements, (struct prefetch){.src = ahead},
                       tile->dst_packed ? style : MOVE_PLAIN);
        if (tile->dst_packed)
            return;
        packed = converted;
    }
    tile->scatter.src = packed;
    box_copy(&tile->scatter, conversion->dst_bytes, 0, style);
}

void tiles_move(const struct strided_box *box, const struct conversion *conversion,
                enum move_style style)
{
    struct tiling tiling = choose_tiling(box, conversion);
    struct strided_box grid;
    grid.rank = box->rank;
    for (unsigned i = 0; i < box->rank; i++) {
        const struct axis *axis = &box->axes[i];
        ptrdiff_t extent = (ptrdiff_t)tiling.extents[i];
        grid.axes[i] = (struct axis){size_divide_up(axis->size, tiling.extents[i]),
                                     axis->dst * extent, axis->src * extent};
    }
    struct box_cursor at = {0};
    for (bool more = true; more;) {
        struct tile tile;
        locate_tile(&tile, box, conversion, &tiling, &at);
        ptrdiff_t here = at.src;
        more = box_advance(&grid, 0, &at);
        tile.ahead = more ? at.src - here : 0;
        if (!conversion->stage_count && (tile.dst_packed || !tiling.reordered))
            copy_directly(&tile, conversion->src_bytes, style);
        else
            move_through_buffers(&tile, conversion, style);
    }
}
