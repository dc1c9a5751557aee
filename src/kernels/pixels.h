/* The conversion of one image, as the kernel and the CPU both take it. */
#ifndef KERNELS_PIXELS_H
#define KERNELS_PIXELS_H

#include <stdint.h>

/* A thread converts a patch. Its rows make one wide store each, and share their neighbours. */
#define PATCH_WIDTH 8
#define PATCH_HEIGHT 4
#define PATCH_THREADS 128

/* Colours are integers in quarters of a sample, in which a mosaic's means are exact. Weights have
 * as many bits as that leaves, so that every processor gives the same result. */
#define COLOUR_FRACTION_BITS 2
#define WEIGHT_FRACTION_BITS 13

enum pixel_packing {
    PACKING_BYTES,   /* one sample in each byte */
    PACKING_BITS,    /* a sample in each `stored_bits`, with its lowest bit first */
    PACKING_PAIRS,   /* GigE Vision's: two samples' high bytes, round a byte of their low bits */
    PACKING_CHANNELS /* three channels of bytes */
};

struct pixel_channel {
    uint64_t offset, pitch;
    uint32_t step;             /* from one of its samples to the next */
    uint32_t x_shift, y_shift; /* 1 where two pixels share a sample */
};

/* Where an image's samples lie. With one sample to a pixel, only the first channel's offset counts.
 */
struct pixel_map {
    uint32_t packing;
    uint32_t bits, stored_bits;
    uint32_t is_mosaic, red_x, red_y;
    uint64_t row_bits; /* from one row to the next */
    struct pixel_channel channels[3];
};

enum pixel_output {
    OUTPUT_GRAY8,
    OUTPUT_GRAY16,
    OUTPUT_RGB8,
    OUTPUT_FLOAT16,
    OUTPUT_FLOAT32
};

/* convert_pixels: one thread for each patch will do, and so will fewer. */
struct pixels_task {
    uint64_t dst, dst_bytes, src, src_bytes; /* the destination has no padding */
    uint32_t width, height;
    uint32_t patches, patches_across;
    struct pixel_map map;

    uint32_t mixes;        /* the colours go through the weights, and are held within 0 to `top` */
    int32_t weights[3][4]; /* the last of each row is added as it is */
    int32_t top;
    uint32_t fraction_bits; /* of the colours after that */

    uint32_t output;
    uint32_t dropped_bits; /* of an integer, to fit the output */
    uint32_t planes;       /* of floats, which are (colour * unit - mean) * scale */
    float unit, mean[3], scale[3];
};

#endif
