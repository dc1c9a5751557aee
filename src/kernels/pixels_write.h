/* Writes one row of a patch, from its colours. */
#ifndef KERNELS_PIXELS_WRITE_H
#define KERNELS_PIXELS_WRITE_H

#include "kernels/pixels_read.h"

/* These two store their value, or as much of it as the row has room for. */
KERNEL_FUNCTION void put_word(uint8_t *at, int32_t room, uint64_t word)
{
    if (room >= 8 && (uintptr_t)at % 8 == 0) {
        *(uint64_t *)(void *)at = word;
        return;
    }
    for (int32_t i = 0; i < room && i < 8; i++, word >>= 8)
        at[i] = (uint8_t)word;
}

KERNEL_FUNCTION void put_vector(uint8_t *at, int32_t room, const uint32_t *words)
{
    if (room >= 16 && (uintptr_t)at % 16 == 0) {
        kernel_vector vector = {words[0], words[1], words[2], words[3]};
        *(kernel_vector *)(void *)at = vector;
        return;
    }
    uint64_t low = words[0] | (uint64_t)words[1] << 32, high = words[2] | (uint64_t)words[3] << 32;
    for (int32_t i = 0; i < room && i < 16; i++, low = low >> 8 | high << 56, high >>= 8)
        at[i] = (uint8_t)low;
}

KERNEL_FUNCTION uint64_t join_bytes(const uint32_t *bytes)
{
    return (bytes[0] | bytes[1] << 8 | bytes[2] << 16 | bytes[3] << 24) |
           (uint64_t)(bytes[4] | bytes[5] << 8 | bytes[6] << 16 | bytes[7] << 24) << 32;
}

KERNEL_FUNCTION void put_halves(uint8_t *at, int32_t pixels, const uint32_t *halves)
{
    uint32_t words[] = {halves[0] | halves[1] << 16, halves[2] | halves[3] << 16,
                        halves[4] | halves[5] << 16, halves[6] | halves[7] << 16};
    put_vector(at, 2 * pixels, words);
}

KERNEL_FUNCTION uint32_t to_integer(const struct pixels_task *task, uint32_t colour, uint32_t most)
{
    uint32_t half = 1U << (task->fraction_bits - 1);
    uint32_t value = (colour + half) >> (task->fraction_bits + task->dropped_bits);
    return value < most ? value : most;
}

/* `pixels` is how many the image's row has from here on. */
KERNEL_FUNCTION void write_gray(const struct pixels_task *task, uint8_t *dst, uint64_t pixel,
                                int32_t pixels, const struct colours *colours)
{
    bool deep = task->output == OUTPUT_GRAY16;
    uint32_t values[PATCH_WIDTH];
    EACH_PIXEL
        values[i] = to_integer(task, colours->of[0][i], deep ? 0xffff : 0xff);
    if (deep)
        put_halves(dst + 2 * pixel, pixels, values);
    else
        put_word(dst + pixel, pixels, join_bytes(values));
}

KERNEL_FUNCTION void write_rgb(const struct pixels_task *task, uint8_t *dst, uint64_t pixel,
                               int32_t pixels, const struct colours *colours)
{
    uint32_t bytes[3 * PATCH_WIDTH];
    EACH_COLOUR
        EACH_PIXEL
            bytes[3 * i + c] = to_integer(task, colours->of[c][i], 0xff);
    KERNEL_UNROLL
    for (int32_t at = 0; at < 3 * PATCH_WIDTH; at += 8)
        put_word(dst + 3 * pixel + at, 3 * pixels - at, join_bytes(bytes + at));
}

KERNEL_FUNCTION void write_planes(const struct pixels_task *task, uint8_t *dst, uint64_t pixel,
                                  int32_t pixels, const struct colours *colours)
{
    EACH_COLOUR {
        if (c >= task->planes)
            break;
        uint64_t at = pixel + (uint64_t)c * task->width * task->height;
        uint32_t bits[PATCH_WIDTH];
        /* The first product is exact, so a compiler that fuses it changes nothing. */
        EACH_PIXEL {
            float sample = (float)(int32_t)colours->of[c][i] * task->unit;
            bits[i] = kernel_float_bits((sample - task->mean[c]) * task->scale[c]);
        }
        if (task->output == OUTPUT_FLOAT16) {
            EACH_PIXEL
                bits[i] = kernel_float_to_half(kernel_as_float(bits[i]));
            put_halves(dst + 2 * at, pixels, bits);
        } else {
            put_vector(dst + 4 * at, 4 * pixels, bits);
            put_vector(dst + 4 * at + 16, 4 * pixels - 16, bits + 4);
        }
    }
}

KERNEL_FUNCTION void write_row(const struct pixels_task *task, uint8_t *dst, uint32_t x, uint32_t y,
                               const struct colours *colours)
{
    uint64_t pixel = (uint64_t)y * task->width + x;
    int32_t pixels = (int32_t)(task->width - x);
    if (task->output >= OUTPUT_FLOAT16)
        write_planes(task, dst, pixel, pixels, colours);
    else if (task->output == OUTPUT_RGB8)
        write_rgb(task, dst, pixel, pixels, colours);
    else
        write_gray(task, dst, pixel, pixels, colours);
}

#endif
