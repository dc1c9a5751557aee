/* Converts the elements that a thread holds, each in the low bits of a word. The types are tested
 * once for all of them, so one kernel serves every pair at little cost. */
#ifndef KERNELS_TENSOR_CONVERT_H
#define KERNELS_TENSOR_CONVERT_H

#include "kernels/dialect.h"
#include "kernels/tensor.h"

#define EACH_TURN KERNEL_UNROLL for (uint32_t turn = 0; turn < TILE_TURNS; turn++)

#define SIGN_64 ((uint64_t)1 << 63)

KERNEL_FUNCTION bool is_float(struct element element)
{
    return element.kind >= ELEMENT_FLOAT16;
}

KERNEL_FUNCTION bool is_signed(struct element element)
{
    const uint32_t kinds =
        1 << ELEMENT_INT8 | 1 << ELEMENT_INT16 | 1 << ELEMENT_INT32 | 1 << ELEMENT_INT64;
    return kinds >> element.kind & 1;
}

KERNEL_FUNCTION uint64_t top_bit(struct element element)
{
    return (uint64_t)1 << (element.bytes * 8 - 1);
}

KERNEL_FUNCTION uint32_t float_to_bfloat(uint32_t bits)
{
    return (bits & 0x7fffffff) > 0x7f800000 ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/* Rounding to odd leaves a trace of what was lost, so that rounding again to a narrower type gives
 * what one rounding would have. */
KERNEL_FUNCTION uint32_t double_to_float(uint64_t bits, bool to_odd)
{
    float nearest = (float)kernel_as_double(bits);
    uint32_t result = kernel_float_bits(nearest);
    uint64_t exact = bits & ~SIGN_64, rounded = kernel_double_bits(nearest) & ~SIGN_64;
    bool inexact = to_odd && rounded != exact && (result & 0x7fffffff) <= 0x7f800000;
    return inexact ? (result - (rounded > exact)) | 1 : result;
}

KERNEL_FUNCTION uint64_t integer_to_double(uint64_t value, uint64_t sign_bit, bool to_odd)
{
    uint64_t sign = value & sign_bit, magnitude = sign ? 0 - value : value;
    if (to_odd && magnitude >> 53)
        magnitude = (magnitude | ((magnitude & 0x7ff) + 0x7ff)) & ~(uint64_t)0x7ff;
    return kernel_double_bits((double)magnitude) | sign;
}

/* `below` and `above` are the type's limits, as magnitudes. */
KERNEL_FUNCTION uint64_t double_to_integer(uint64_t bits, uint64_t below, uint64_t above)
{
    double magnitude = kernel_as_double(bits & ~SIGN_64);
    uint64_t limit = bits & SIGN_64 ? below : above;
    uint64_t whole = magnitude >= 0x1p64 ? limit : 0; /* NaN fails both tests */
    if (magnitude < 0x1p64)
        whole = (uint64_t)magnitude;
    whole = whole < limit ? whole : limit;
    return bits & SIGN_64 ? 0 - whole : whole;
}

/* Makes every integer one of 64 bits, and every short float a float32. */
KERNEL_FUNCTION void widen(uint64_t *values, struct element from)
{
    if (is_signed(from)) {
        uint64_t sign = top_bit(from);
        EACH_TURN
            values[turn] = (values[turn] ^ sign) - sign;
    } else if (from.kind == ELEMENT_FLOAT16) {
        EACH_TURN
            values[turn] = kernel_float_bits(kernel_half_to_float((uint16_t)values[turn]));
    } else if (from.kind == ELEMENT_BFLOAT16) {
        EACH_TURN
            values[turn] = (uint32_t)values[turn] << 16;
    }
}

/* Makes widened values float64 if `wide`, and else float32. Most GPUs are slow at float64, so a
 * type that fits a float32 goes straight there. */
KERNEL_FUNCTION void to_float(uint64_t *values, struct element from, struct element to, bool wide)
{
    bool is_wide = from.kind == ELEMENT_FLOAT64;
    if (!is_float(from) && from.bytes <= 2) {
        EACH_TURN
            values[turn] = kernel_float_bits((float)(int32_t)values[turn]);
    } else if (!is_float(from)) {
        EACH_TURN
            values[turn] = integer_to_double(values[turn], is_signed(from) ? SIGN_64 : 0, !wide);
        is_wide = true;
    }
    if (wide && !is_wide) {
        EACH_TURN
            values[turn] = kernel_double_bits(kernel_as_float((uint32_t)values[turn]));
    } else if (is_wide && !wide) {
        EACH_TURN
            values[turn] = double_to_float(values[turn], to.bytes == 2);
    }
}

/* From float64 to an integer, or from float32 to a short float. */
KERNEL_FUNCTION void narrow(uint64_t *values, struct element to)
{
    if (to.kind == ELEMENT_FLOAT16) {
        EACH_TURN
            values[turn] = kernel_float_to_half(kernel_as_float((uint32_t)values[turn]));
    } else if (to.kind == ELEMENT_BFLOAT16) {
        EACH_TURN
            values[turn] = float_to_bfloat((uint32_t)values[turn]);
    } else if (!is_float(to)) {
        uint64_t below = is_signed(to) ? top_bit(to) : 0, above = 2 * top_bit(to) - 1 - below;
        EACH_TURN
            values[turn] = double_to_integer(values[turn], below, above);
    }
}

/* Bits above the destination's size may be left set. */
KERNEL_FUNCTION void convert(uint64_t *values, struct element from, struct element to)
{
    if (from.kind == ELEMENT_BOOL || to.kind == ELEMENT_BOOL) {
        uint64_t significant = is_float(from) ? top_bit(from) - 1 : UINT64_MAX;
        EACH_TURN
            values[turn] = (values[turn] & significant) != 0;
    }
    if (from.kind == to.kind || to.kind == ELEMENT_BOOL)
        return;
    widen(values, from);
    if (!is_float(from) && !is_float(to))
        return;
    to_float(values, from, to, to.kind == ELEMENT_FLOAT64 || !is_float(to));
    narrow(values, to);
}

#endif
