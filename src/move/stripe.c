/* A band is a row, or a stretch of a long row. */
#include "move/stripe.h"

#include "base/number.h"

/* Bands of 64 KiB gain almost nothing, and ones of 1 KiB halve the rate of each core. */
#define BAND_BYTES (4 * KIB)
#define MIN_ROW_BYTES (2 * KIB)

struct bands {
    char *dst;
    const char *src;
    size_t dst_pitch, src_pitch;
    size_t width, count;
};

/* `turn` counts the bands that were dealt out before these. */
static void deal(struct bands all, struct stripe stripe, size_t *turn, enum move_style style)
{
    size_t first = (stripe.index + stripe.count - *turn % stripe.count) % stripe.count;
    if (first < all.count && all.width)
        move_rows(all.dst + first * all.dst_pitch, all.dst_pitch * stripe.count,
                  all.src + first * all.src_pitch, all.src_pitch * stripe.count, all.width,
                  size_divide_up(all.count - first, stripe.count), style);
    *turn += all.width ? all.count : 0;
}

/* The bands begin at the destination's pages, so that no two cores write to one line, or both
 * take the fault of a page that was never touched. */
static void deal_row(char *dst, const char *src, size_t bytes, struct stripe stripe, size_t *turn,
                     enum move_style style)
{
    size_t head = (0 - (uintptr_t)dst) % BAND_BYTES;
    size_t count = (bytes - head) / BAND_BYTES;
    size_t tail = head + count * BAND_BYTES;
    deal((struct bands){dst, src, 0, 0, head, 1}, stripe, turn, style);
    deal((struct bands){dst + head, src + head, BAND_BYTES, BAND_BYTES, BAND_BYTES, count}, stripe,
         turn, style);
    deal((struct bands){dst + tail, src + tail, 0, 0, bytes - tail, 1}, stripe, turn, style);
}

bool stripe_suits(const struct box *box)
{
    return box->width >= MIN_ROW_BYTES;
}

void stripe_move(const struct box *dst, const struct box *src, struct stripe stripe,
                 enum move_style style)
{
    if (stripe.count == 1) {
        box_move(dst, src, style);
        return;
    }
    size_t turn = 0;
    for (size_t slice = 0; slice < dst->slices; slice++) {
        struct bands rows = {dst->host + slice * dst->slice_pitch,
                             src->host + slice * src->slice_pitch,
                             dst->row_pitch,
                             src->row_pitch,
                             dst->width,
                             dst->rows};
        if (rows.width < 2 * BAND_BYTES)
            deal(rows, stripe, &turn, style);
        else
            for (size_t row = 0; row < rows.count; row++)
                deal_row(rows.dst + row * rows.dst_pitch, rows.src + row * rows.src_pitch,
                         rows.width, stripe, &turn, style);
    }
}
