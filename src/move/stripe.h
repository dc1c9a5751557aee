/* Shares a box out among several workers. Each gets a stripe: every nth band of about 4 KiB.
 *
 * The GPU's copy engine goes through a slot in order, with some tens of KiB in flight. Lines that
 * are in one core's own cache cross the link at about 20 GB/s, whether they are read or
 * overwritten. So the cores that fill or drain a slot take turns within that distance, and their
 * rates add up.
 */
#ifndef MOVE_STRIPE_H
#define MOVE_STRIPE_H

#include "move/box.h"

struct stripe {
    unsigned index, count;
};

/* Whether the CPU copies rows of that width fast enough for the GPU's rate to matter. */
bool stripe_suits(const struct box *box);

/* As box_move, but only one stripe. All the stripes together move each byte once. */
void stripe_move(const struct box *dst, const struct box *src, struct stripe stripe,
                 enum move_style style);

#endif
