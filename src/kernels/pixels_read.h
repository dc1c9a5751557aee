/* Reads one row of a patch as three colours. */
#ifndef KERNELS_PIXELS_READ_H
#define KERNELS_PIXELS_READ_H

#include "kernels/dialect.h"
#include "kernels/pixels.h"

#define EACH_PIXEL KERNEL_UNROLL for (uint32_t i = 0; i < PATCH_WIDTH; i++)
#define EACH_COLOUR KERNEL_UNROLL for (uint32_t c = 0; c < 3; c++)
/* A row of samples has a neighbour at each end. */
#define ROW_SAMPLES (PATCH_WIDTH + 2)
#define EACH_SAMPLE KERNEL_UNROLL for (uint32_t i = 0; i < ROW_SAMPLES; i++)

struct colours {
    uint32_t of[3][PATCH_WIDTH];
};

/* Reflects -1 and `size` about the edge, which keeps a mosaic's colour. Any other place beyond the
 * edge is only kept in bounds. */
KERNEL_FUNCTION uint32_t reflect(uint32_t place, uint32_t size)
{
    uint32_t inward = size > 1;
    if (place == UINT32_MAX)
        return inward;
    return place < size ? place : size - 1 - inward;
}

KERNEL_FUNCTION void read_samples(const struct pixels_task *task, const uint8_t *src, uint32_t x,
                                  uint32_t y, uint32_t *samples)
{
    const struct pixel_map *map = &task->map;
    uint64_t row_bit = reflect(y, task->height) * map->row_bits;
    const uint8_t *row = src + map->channels[0].offset + row_bit / 8;
    /* The commonest case has fixed offsets, which need no instructions of their own. */
    if (map->packing == PACKING_BYTES && x + PATCH_WIDTH <= task->width) {
        const uint8_t *own = row + x;
        samples[0] = row[reflect(x - 1, task->width)];
        EACH_PIXEL
            samples[i + 1] = own[i];
        samples[PATCH_WIDTH + 1] = row[reflect(x + PATCH_WIDTH, task->width)];
        return;
    }
    if (map->packing == PACKING_BYTES) {
        EACH_SAMPLE
            samples[i] = row[reflect(x + i - 1, task->width)];
        return;
    }
    uint32_t first_bit = row_bit % 8, mask = (1U << map->stored_bits) - 1;
    EACH_SAMPLE {
        uint32_t bit = first_bit + reflect(x + i - 1, task->width) * map->stored_bits;
        const uint8_t *bytes = row + bit / 8;
        samples[i] = (bytes[0] | (uint32_t)bytes[1] << 8) >> bit % 8 & mask;
    }
    if (map->packing != PACKING_PAIRS)
        return;
    /* The first of a pair has its high byte below its low bits. Reflection keeps a place's parity.
     */
    uint32_t low_bits = map->bits - 8, low_mask = (1U << low_bits) - 1;
    EACH_SAMPLE {
        bool is_first = (first_bit != 0) == (i % 2 == 0);
        uint32_t high = is_first ? samples[i] & 0xff : samples[i] >> 4;
        uint32_t low = is_first ? samples[i] >> 8 : samples[i];
        samples[i] = high << low_bits | (low & low_mask);
    }
}

/* Bilinear: a colour that a pixel lacks is the mean of its nearest samples. */
KERNEL_FUNCTION void demosaic(const struct pixel_map *map, uint32_t y, const uint32_t *above,
                              const uint32_t *row, const uint32_t *below, struct colours *colours)
{
    bool has_red = y % 2 == map->red_y;
    bool starts_green = has_red == (map->red_x == 1);
    EACH_PIXEL {
        bool is_green = starts_green == (i % 2 == 0);
        uint32_t own = 4 * row[i + 1];
        uint32_t across = row[i] + row[i + 2], down = above[i + 1] + below[i + 1];
        uint32_t corners = (above[i] + below[i]) + (above[i + 2] + below[i + 2]);
        uint32_t of_this_row = is_green ? 2 * across : own;
        uint32_t of_other_rows = is_green ? 2 * down : corners;
        colours->of[0][i] = has_red ? of_this_row : of_other_rows;
        colours->of[1][i] = is_green ? own : across + down;
        colours->of[2][i] = has_red ? of_other_rows : of_this_row;
    }
}

KERNEL_FUNCTION void spread_gray(const uint32_t *row, struct colours *colours)
{
    EACH_COLOUR
        EACH_PIXEL
            colours->of[c][i] = row[i + 1] << COLOUR_FRACTION_BITS;
}

KERNEL_FUNCTION void read_channels(const struct pixels_task *task, const uint8_t *src, uint32_t x,
                                   uint32_t y, struct colours *colours)
{
    EACH_COLOUR {
        const struct pixel_channel *channel = &task->map.channels[c];
        const uint8_t *row = src + channel->offset + (y >> channel->y_shift) * channel->pitch;
        EACH_PIXEL {
            uint32_t column = reflect(x + i, task->width) >> channel->x_shift;
            colours->of[c][i] = (uint32_t)row[column * channel->step] << COLOUR_FRACTION_BITS;
        }
    }
}

#endif
