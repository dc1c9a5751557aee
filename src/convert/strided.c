/* Cuts a range of elements into boxes, and moves each by rows or by tiles. */
#include "convert/strided.h"

#include "convert/float_mode.h"
#include "convert/tiles.h"

/* The processor's own prefetching stops at the end of each page, and cannot see the next row. The
 * source comes from memory; the destination is mostly a slot, in the last-level cache. */
#define SRC_PREFETCH_BYTES 4096
#define DST_PREFETCH_BYTES 1024
/* Wider rows are prefetched within themselves, and narrower ones some rows ahead. */
#define MAX_PREFETCHED_ROW_BYTES 16384
/* Shorter rows are converted faster when many have been gathered into a tile. */
#define MIN_CONVERTED_ROW_ELEMENTS 24

static void *pointer_to(uint64_t address)
{
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* Finds the largest box that begins the range, and returns how many elements it has. */
static uint64_t first_box(struct strided_box *box, const struct layout *layout, uint64_t first,
                          uint64_t count)
{
    uint64_t dst = layout->dst.address, src = layout->src.address, elements = 1;
    bool spans_inner_axes = true;
    box->rank = 0;
    for (unsigned i = layout->dimensions; i--;) {
        uint64_t index = first % layout->shape[i];
        first /= layout->shape[i];
        dst += index * (uint64_t)layout->dst.strides[i];
        src += index * (uint64_t)layout->src.strides[i];
        if (spans_inner_axes) {
            size_t size = size_min(layout->shape[i] - index, count / elements);
            box->axes[box->rank++] =
                (struct axis){size, layout->dst.strides[i], layout->src.strides[i]};
            spans_inner_axes = size == layout->shape[i];
            elements *= size;
        }
    }
    box->dst = pointer_to(dst);
    box->src = pointer_to(src);
    return elements;
}

/* Prefetches nothing past the row's end, which may be another thread's. */
static void convert_row(const struct conversion *conversion, char *dst, const char *src,
                        size_t count, enum move_style style)
{
    size_t tail = size_max(SRC_PREFETCH_BYTES / conversion->src_bytes,
                           DST_PREFETCH_BYTES / conversion->dst_bytes);
    size_t body = 0;
    if (style != MOVE_PLAIN && count > tail + OS_CACHE_LINE) {
        body = count - tail;
        body -=
            (uintptr_t)(dst + body * conversion->dst_bytes) % OS_CACHE_LINE / conversion->dst_bytes;
        conversion_run(conversion, dst, src, body,
                       (struct prefetch){DST_PREFETCH_BYTES, SRC_PREFETCH_BYTES}, style);
    }
    conversion_run(conversion, dst + body * conversion->dst_bytes,
                   src + body * conversion->src_bytes, count - body, (struct prefetch){0}, style);
}

static void convert_rows(const struct conversion *conversion, char *dst, const char *src,
                         size_t count, struct axis rows, enum move_style style)
{
    size_t row_bytes = count * conversion->src_bytes;
    ptrdiff_t row = 0;
    if (row_bytes <= MAX_PREFETCHED_ROW_BYTES) {
        ptrdiff_t lead = (ptrdiff_t)size_divide_up(SRC_PREFETCH_BYTES, row_bytes);
        for (; row + lead < (ptrdiff_t)rows.size; row++) {
            /* The loops step by whole lines, and so can miss the last. */
            OS_PREFETCH(src + (row + lead) * rows.src + row_bytes - 1);
            conversion_run(conversion, dst + row * rows.dst, src + row * rows.src, count,
                           (struct prefetch){lead * rows.dst, lead * rows.src}, style);
        }
    }
    for (; row < (ptrdiff_t)rows.size; row++)
        convert_row(conversion, dst + row * rows.dst, src + row * rows.src, count, style);
}

static void convert_box(const struct strided_box *box, const struct conversion *conversion,
                        enum move_style style)
{
    struct axis row = box->axes[0];
    if (row.dst != (ptrdiff_t)conversion->dst_bytes ||
        row.src != (ptrdiff_t)conversion->src_bytes || row.size < MIN_CONVERTED_ROW_ELEMENTS) {
        tiles_move(box, conversion, style);
        return;
    }
    struct box_cursor at = {0};
    do
        convert_rows(conversion, box->dst + at.dst, box->src + at.src, row.size, box->axes[1],
                     style);
    while (box_advance(box, 2, &at));
}

static void copy_box(struct strided_box *box, size_t element_bytes, enum move_style style)
{
    size_t bytes = box_fold_rows(box, element_bytes);
    if (bytes > TILES_MAX_ELEMENT_BYTES)
        box_copy(box, bytes, 0, style);
    else
        tiles_move(box, &(struct conversion){.dst_bytes = bytes, .src_bytes = bytes}, style);
}

void strided_move(const struct layout *layout, uint64_t first, uint64_t count,
                  enum move_style style)
{
    struct conversion conversion =
        conversion_plan(layout->dst.element, layout->src.element, usable_loops()[0]);
    float_mode mode = float_mode_enter();
    while (count) {
        struct strided_box box;
        uint64_t elements = first_box(&box, layout, first, count);
        box_simplify(&box);
        if (conversion.stage_count)
            convert_box(&box, &conversion, style);
        else
            copy_box(&box, conversion.src_bytes, style);
        first += elements;
        count -= elements;
    }
    float_mode_leave(mode);
}
