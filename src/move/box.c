/* The geometry of boxes. */
#include "move/box.h"

#include "base/number.h"

struct box box_span(struct slot start, size_t bytes)
{
    return box_packed(start, &(struct box){.width = bytes, .rows = 1, .slices = 1});
}

struct box box_packed(struct slot start, const struct box *like)
{
    return (struct box){.host = start.host,
                        .device = start.device,
                        .width = like->width,
                        .rows = like->rows,
                        .slices = like->slices,
                        .row_pitch = like->width,
                        .slice_pitch = like->width * like->rows};
}

static bool rows_touch(const struct box *box)
{
    return box->rows == 1 || box->row_pitch == box->width;
}

static bool slices_touch(const struct box *box)
{
    return box->slices == 1 || box->slice_pitch == box->rows * box->row_pitch;
}

static struct box merge_slices(struct box box)
{
    box.rows *= box.slices;
    box.slices = 1;
    box.slice_pitch = box.rows * box.row_pitch;
    return box;
}

static struct box merge_rows(struct box box)
{
    box.width *= box.rows;
    box.rows = 1;
    box.row_pitch = box.slices > 1 ? box.slice_pitch : box.width;
    return merge_slices(box);
}

static void apply(struct box (*merge)(struct box), struct box *a, struct box *b)
{
    struct box merged = merge(*a);
    *b = merge(*b);
    *a = merged;
}

void box_collapse(struct box *a, struct box *b)
{
    if (a->array || b->array || box_is_span(a))
        return;
    if (slices_touch(a) && slices_touch(b))
        apply(merge_slices, a, b);
    while (!box_is_span(a) && rows_touch(a) && rows_touch(b))
        apply(merge_rows, a, b);
}

void box_collapse_for_job(struct box *dst, struct box *src)
{
    bool has_slot = !box_on_host(dst) || !box_on_host(src);
    box_collapse(dst, has_slot ? dst : src);
    if (has_slot)
        box_collapse(src, src);
}

static void advance(struct box *box, size_t column, size_t row, size_t slice)
{
    size_t distance = slice * box->slice_pitch + row * box->row_pitch + column;
    if (box->host)
        box->host += distance;
    if (box->device)
        box->device += distance;
    box->position += distance;
    if (box->array) {
        box->x_bytes += column;
        box->row += row;
        box->slice += slice;
    }
}

struct box box_part(const struct box *box, size_t offset, size_t bytes)
{
    size_t column = offset % box->width;
    size_t row = offset / box->width % box->rows;
    size_t slice_bytes = box->width * box->rows;
    struct box part = *box;
    advance(&part, column, row, offset / slice_bytes);
    part.slices = 1;
    if (column || bytes < box->width) {
        part.width = size_min(box->width - column, bytes);
        part.rows = 1;
    } else if (row || bytes < slice_bytes) {
        part.rows = size_min(box->rows - row, bytes / box->width);
    } else {
        part.slices = bytes / slice_bytes;
    }
    return part;
}

/* The start of the first row that ends after `address`, or UINTPTR_MAX. */
static uintptr_t row_ending_after(const struct box *box, uintptr_t start, uintptr_t address)
{
    if (address < start + box->width)
        return start;
    if (address >= start + box_reach(box))
        return UINTPTR_MAX;
    size_t slice = box->slices > 1 ? (address - start) / box->slice_pitch : 0;
    uintptr_t slice_start = start + slice * box->slice_pitch;
    size_t within = address - slice_start;
    size_t row = within < box->width ? 0 : (within - box->width) / box->row_pitch + 1;
    return slice_start + (row < box->rows ? row * box->row_pitch : box->slice_pitch);
}

/* Whether some row of the box holds a byte from `address` up to `address + width`. */
static bool meets_row(const struct box *box, uintptr_t start, uintptr_t address)
{
    uintptr_t row = row_ending_after(box, start, address);
    return row != UINTPTR_MAX && row < address + box->width;
}

/* With equal pitches, if any rows meet then the later box's first or last row of its first slice
 * meets one, however many there are. */
static bool equal_boxes_overlap(const struct box *box, uintptr_t first, uintptr_t second)
{
    return meets_row(box, first, second) ||
           meets_row(box, first, second + (box->rows - 1) * box->row_pitch);
}

bool box_overlaps(const struct box *a, uintptr_t a_start, const struct box *b, uintptr_t b_start)
{
    if (a_start + box_reach(a) <= b_start || b_start + box_reach(b) <= a_start)
        return false;
    if (a->row_pitch == b->row_pitch && (a->slices == 1 || a->slice_pitch == b->slice_pitch))
        return equal_boxes_overlap(a, size_min(a_start, b_start), size_max(a_start, b_start));
    for (uintptr_t a_row = a_start; a_row != UINTPTR_MAX;) {
        uintptr_t b_row = row_ending_after(b, b_start, a_row);
        if (b_row < a_row + a->width)
            return true;
        a_row = row_ending_after(a, a_start, b_row);
    }
    return false;
}

void box_move(const struct box *dst, const struct box *src, enum move_style style)
{
    for (size_t slice = 0; slice < dst->slices; slice++)
        move_rows(dst->host + slice * dst->slice_pitch, dst->row_pitch,
                  src->host + slice * src->slice_pitch, src->row_pitch, dst->width, dst->rows,
                  style);
}
