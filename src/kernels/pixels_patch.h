/* Converts one patch of an image. The kernel and the CPU both run this. */
#ifndef KERNELS_PIXELS_PATCH_H
#define KERNELS_PIXELS_PATCH_H

#include "kernels/pixels_write.h"

KERNEL_FUNCTION void mix(const struct pixels_task *task, struct colours *colours)
{
    EACH_PIXEL {
        int32_t first = (int32_t)colours->of[0][i], second = (int32_t)colours->of[1][i];
        int32_t third = (int32_t)colours->of[2][i];
        EACH_COLOUR {
            const int32_t *weights = task->weights[c];
            int32_t sum =
                weights[0] * first + weights[1] * second + weights[2] * third + weights[3];
            sum = sum > 0 ? sum : 0;
            colours->of[c][i] = (uint32_t)(sum < task->top ? sum : task->top);
        }
    }
}

KERNEL_FUNCTION void convert_patch(const struct pixels_task *task, uint8_t *dst, const uint8_t *src,
                                   uint32_t patch)
{
    const struct pixel_map *map = &task->map;
    uint32_t x = patch % task->patches_across * PATCH_WIDTH;
    uint32_t top = patch / task->patches_across * PATCH_HEIGHT;
    uint32_t end = top + PATCH_HEIGHT < task->height ? top + PATCH_HEIGHT : task->height;
    uint32_t above[ROW_SAMPLES] = {0}, row[ROW_SAMPLES] = {0}, below[ROW_SAMPLES] = {0};
    /* A mosaic is read one row ahead, and takes two turns to fill the three rows. */
    for (uint32_t y = top - 2 * map->is_mosaic; y != end; y++) {
        struct colours colours;
        if (map->packing == PACKING_CHANNELS) {
            read_channels(task, src, x, y, &colours);
        } else {
            EACH_SAMPLE {
                above[i] = row[i];
                row[i] = below[i];
            }
            read_samples(task, src, x, y + map->is_mosaic, below);
            if ((int32_t)(y - top) < 0)
                continue;
            if (map->is_mosaic)
                demosaic(map, y, above, row, below, &colours);
            else
                spread_gray(below, &colours);
        }
        if (task->mixes)
            mix(task, &colours);
        write_row(task, dst, x, y, &colours);
    }
}

#endif
