/* A stripe is a row, or a stretch of a long row. */
#include "move/stripe.h"

#include "base/number.h"

/* Stripes of 64 KiB gain almost nothing, and ones of 1 KiB halve the rate of each core. */
#define STRIPE_BYTES (4 * KIB)
#define MIN_ROW_BYTES (2 * KIB)

struct stripes {
    char *dst;
    const char *src;
    size_t dst_pitch, src_pitch;
    size_t width, count;
};

/* `turn` counts the stripes that were dealt out before these. */
static void deal(struct stripes all, struct stripe_set stripes, size_t *turn, enum move_style style)
{
    size_t first = (stripes.stripe + stripes.stripes - *turn % stripes.stripes) % stripes.stripes;
    if (first < all.count && all.width)
        move_rows(all.dst + first * all.dst_pitch, all.dst_pitch * stripes.stripes,
                  all.src + first * all.src_pitch, all.src_pitch * stripes.stripes, all.width,
                  size_divide_up(all.count - first, stripes.stripes), style);
    *turn += all.width ? all.count : 0;
}

/* The stripes begin at the destination's pages, so that no two cores write to one line, or both
 * take the fault of a page that was never touched. */
static void deal_row(char *dst, const char *src, size_t bytes, struct stripe_set stripes,
                     size_t *turn, enum move_style style)
{
    size_t head = (0 - (uintptr_t)dst) % STRIPE_BYTES;
    size_t count = (bytes - head) / STRIPE_BYTES;
    size_t tail = head + count * STRIPE_BYTES;
    deal((struct stripes){dst, src, 0, 0, head, 1}, stripes, turn, style);
    deal((struct stripes){dst + head, src + head, STRIPE_BYTES, STRIPE_BYTES, STRIPE_BYTES, count},
         stripes, turn, style);
    deal((struct stripes){dst + tail, src + tail, 0, 0, bytes - tail, 1}, stripes, turn, style);
}

bool stripe_suits(const struct box *box)
{
    return box->width >= MIN_ROW_BYTES;
}

void stripe_move(const struct box *dst, const struct box *src, struct stripe_set stripes,
                 enum move_style style)
{
    if (stripes.stripes == 1) {
        box_move(dst, src, style);
        return;
    }
    size_t turn = 0;
    for (size_t slice = 0; slice < dst->slices; slice++) {
        struct stripes rows = {dst->host + slice * dst->slice_pitch,
                               src->host + slice * src->slice_pitch,
                               dst->row_pitch,
                               src->row_pitch,
                               dst->width,
                               dst->rows};
        if (rows.width < 2 * STRIPE_BYTES)
            deal(rows, stripes, &turn, style);
        else
            for (size_t row = 0; row < rows.count; row++)
                deal_row(rows.dst + row * rows.dst_pitch, rows.src + row * rows.src_pitch,
                         rows.width, stripes, &turn, style);
    }
}
