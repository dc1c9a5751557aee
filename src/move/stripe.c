/* A stripe is a row, or a stretch of a long row. */
#include "move/stripe.h"

#include "base/number.h"

/* Stripes of 64 KiB gain almost nothing, and ones of 1 KiB halve the rate of each core. */
#define STRIPE_BYTES (4 * KIB)
#define LEAST_ROW_BYTES (2 * KIB)

struct stripes {
    char *dst;
    const char *src;
    size_t dst_pitch, src_pitch;
    size_t width, count;
};

/* `turn` counts the stripes that were dealt out before these. */
static void deal(struct stripes all, struct weave weave, size_t *turn, enum move_style style)
{
    size_t first = (weave.strand + weave.strands - *turn % weave.strands) % weave.strands;
    if (first < all.count && all.width)
        move_rows(all.dst + first * all.dst_pitch, all.dst_pitch * weave.strands,
                  all.src + first * all.src_pitch, all.src_pitch * weave.strands, all.width,
                  size_divide_up(all.count - first, weave.strands), style);
    *turn += all.width ? all.count : 0;
}

/* The stripes begin at the destination's pages, so that no two cores write to one line, or both
 * take the fault of a page that was never touched. */
static void deal_row(char *dst, const char *src, size_t bytes, struct weave weave, size_t *turn,
                     enum move_style style)
{
    size_t head = (0 - (uintptr_t)dst) % STRIPE_BYTES;
    size_t count = (bytes - head) / STRIPE_BYTES;
    size_t tail = head + count * STRIPE_BYTES;
    deal((struct stripes){dst, src, 0, 0, head, 1}, weave, turn, style);
    deal((struct stripes){dst + head, src + head, STRIPE_BYTES, STRIPE_BYTES, STRIPE_BYTES, count},
         weave, turn, style);
    deal((struct stripes){dst + tail, src + tail, 0, 0, bytes - tail, 1}, weave, turn, style);
}

bool weave_suits(const struct box *box)
{
    return box->width >= LEAST_ROW_BYTES;
}

void weave_move(const struct box *dst, const struct box *src, struct weave weave,
                enum move_style style)
{
    if (weave.strands == 1) {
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
            deal(rows, weave, &turn, style);
        else
            for (size_t row = 0; row < rows.count; row++)
                deal_row(rows.dst + row * rows.dst_pitch, rows.src + row * rows.src_pitch,
                         rows.width, weave, &turn, style);
    }
}
