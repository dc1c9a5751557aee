/* Decodes an element into an exact number, and encodes that with one rounding. */
#include "support/element.h"

#include "support/harness.h"

#include <string.h>

static const struct format {
    const char *name;
    int bits;
    int fraction_bits; /* 0 for an integer */
    bool is_signed;
} formats[ELEMENT_KINDS] = {
    [ELEMENT_RAW] = {"raw", 0, 0, false},          [ELEMENT_BOOL] = {"bool", 8, 0, false},
    [ELEMENT_INT8] = {"int8", 8, 0, true},         [ELEMENT_UINT8] = {"uint8", 8, 0, false},
    [ELEMENT_INT16] = {"int16", 16, 0, true},      [ELEMENT_UINT16] = {"uint16", 16, 0, false},
    [ELEMENT_INT32] = {"int32", 32, 0, true},      [ELEMENT_UINT32] = {"uint32", 32, 0, false},
    [ELEMENT_INT64] = {"int64", 64, 0, true},      [ELEMENT_UINT64] = {"uint64", 64, 0, false},
    [ELEMENT_FLOAT16] = {"float16", 16, 10, true}, [ELEMENT_BFLOAT16] = {"bfloat16", 16, 7, true},
    [ELEMENT_FLOAT32] = {"float32", 32, 23, true}, [ELEMENT_FLOAT64] = {"float64", 64, 52, true},
};

/* The magnitude is significand * 2^exponent. An infinity has an exponent beyond every format. */
struct number {
    bool nan, negative;
    uint64_t significand;
    int exponent;
};

#define INFINITE_EXPONENT 2000

static uint64_t ones(int count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static int bit_length(uint64_t value)
{
    int length = 0;
    for (int step = 32; step; step /= 2) {
        if (value >> step) {
            value >>= step;
            length += step;
        }
    }
    return length + (int)value;
}

static uint64_t infinity_of(const struct format *format)
{
    return ones(format->bits - 1) & ~ones(format->fraction_bits);
}

/* The exponent of the smallest subnormal. */
static int least_exponent(const struct format *format)
{
    int bias = (int)ones(format->bits - format->fraction_bits - 2);
    return 1 - bias - format->fraction_bits;
}

static struct number decode(uint64_t bits, unsigned kind)
{
    const struct format *format = &formats[kind];
    bool negative = format->is_signed && bits > ones(format->bits - 1);
    if (kind == ELEMENT_BOOL)
        return (struct number){.significand = bits != 0};
    if (!format->fraction_bits)
        return (struct number){false, negative, negative ? -bits & ones(format->bits) : bits, 0};
    bits &= ones(format->bits - 1);
    if (bits >= infinity_of(format))
        return (struct number){bits > infinity_of(format), negative, 1, INFINITE_EXPONENT};
    int field = (int)(bits >> format->fraction_bits);
    if (!field)
        return (struct number){false, negative, bits, least_exponent(format)};
    uint64_t leading_one = ones(format->fraction_bits) + 1;
    return (struct number){false, negative, leading_one + bits % leading_one,
                           least_exponent(format) + field - 1};
}

static uint64_t shift_to_nearest_even(uint64_t value, int dropped)
{
    if (dropped <= 0)
        return value << -dropped;
    if (dropped > 64)
        return 0;
    uint64_t kept = dropped == 64 ? 0 : value >> dropped;
    uint64_t rest = value & ones(dropped), half = ones(dropped - 1) + 1;
    return kept + (rest > half || (rest == half && kept % 2));
}

static uint64_t encode_float(struct number number, const struct format *format)
{
    uint64_t sign = number.negative ? ones(format->bits - 1) + 1 : 0;
    if (number.nan)
        return sign | infinity_of(format) | (ones(format->fraction_bits - 1) + 1);
    if (!number.significand)
        return sign;
    int last_place = number.exponent + bit_length(number.significand) - 1 - format->fraction_bits;
    if (last_place < least_exponent(format))
        last_place = least_exponent(format);
    uint64_t field = (uint64_t)(last_place - least_exponent(format));
    if (field >= infinity_of(format) >> format->fraction_bits)
        return sign | infinity_of(format);
    /* The leading one, and any carry out of the rounding, add to the exponent's field. */
    uint64_t bits = (field << format->fraction_bits) +
                    shift_to_nearest_even(number.significand, last_place - number.exponent);
    return sign | (bits < infinity_of(format) ? bits : infinity_of(format));
}

static uint64_t truncated_magnitude(struct number number)
{
    if (number.nan || !number.significand || number.exponent <= -64)
        return 0;
    if (number.exponent <= 0)
        return number.significand >> -number.exponent;
    if (number.exponent >= 64 || number.significand > UINT64_MAX >> number.exponent)
        return UINT64_MAX;
    return number.significand << number.exponent;
}

static uint64_t encode(struct number number, unsigned kind, bool saturate)
{
    const struct format *format = &formats[kind];
    if (kind == ELEMENT_BOOL)
        return number.significand != 0;
    if (format->fraction_bits)
        return encode_float(number, format);
    uint64_t magnitude = truncated_magnitude(number);
    uint64_t limit = ones(format->bits - format->is_signed);
    if (number.negative)
        limit = format->is_signed ? limit + 1 : 0;
    if (saturate && magnitude > limit)
        magnitude = limit;
    return number.negative ? -magnitude : magnitude;
}

struct element element_of(unsigned kind, bool swapped)
{
    uint32_t bytes = (uint32_t)formats[kind].bits / 8;
    return (struct element){(uint16_t)kind, swapped && bytes > 1, bytes};
}

const char *element_name(struct element element)
{
    return formats[element.kind].name;
}

/* Where the byte of a given weight lies. Every machine with CUDA is little-endian. */
static unsigned place_of(unsigned weight, struct element element)
{
    return element.swapped ? element.bytes - 1 - weight : weight;
}

uint64_t element_load(const void *src, struct element element)
{
    uint64_t bits = 0;
    for (unsigned i = 0; i < element.bytes; i++)
        bits |= (uint64_t)((const uint8_t *)src)[place_of(i, element)] << 8 * i;
    return bits;
}

void element_store(void *dst, struct element element, uint64_t bits)
{
    for (unsigned i = 0; i < element.bytes; i++)
        ((uint8_t *)dst)[place_of(i, element)] = (uint8_t)(bits >> 8 * i);
}

void element_convert(void *dst, struct element to, const void *src, struct element from)
{
    if (from.kind == ELEMENT_RAW) {
        memcpy(dst, src, from.bytes);
        return;
    }
    uint64_t bits = element_load(src, from);
    if (to.kind != from.kind)
        bits = encode(decode(bits, from.kind), to.kind, formats[from.kind].fraction_bits != 0);
    element_store(dst, to, bits);
}

bool element_equal(const void *a, const void *b, struct element element)
{
    return memcmp(a, b, element.bytes) == 0 ||
           (formats[element.kind].fraction_bits &&
            decode(element_load(a, element), element.kind).nan &&
            decode(element_load(b, element), element.kind).nan);
}

/* A power of two, or a tie of one of the floats, or a run of ones, at a place where some kind's
 * range or precision ends. */
static struct number hard_number(bool integer)
{
    static const int lengths[] = {1, 2, 3, 9, 12, 25, 54};
    static const int tops[] = {-1074, -1022, -149, -133, -126, -24, -14, 0,   7,    8,    15,  16,
                               24,    31,    32,   53,   63,   64,  127, 128, 1023, 1024, 1025};
    int length = lengths[test_random_below(COUNT_OF(lengths))];
    uint64_t significand = test_random_below(4) ? test_random() | ~ones(63) : UINT64_MAX;
    int top = integer ? (int)test_random_below(64)
                      : tops[test_random_below(COUNT_OF(tops))] + (int)test_random_below(4) - 2;
    return (struct number){false, test_random() % 2, significand >> (64 - length) | 1,
                           top - length + 1};
}

void element_random(void *dst, struct element element)
{
    if (element.kind == ELEMENT_RAW) {
        for (unsigned i = 0; i < element.bytes; i++)
            ((uint8_t *)dst)[i] = (uint8_t)test_random();
        return;
    }
    uint64_t bits = test_random();
    if (bits % 4) {
        bool integer = !formats[element.kind].fraction_bits || bits % 4 == 1;
        bits = encode(hard_number(integer), element.kind, false) + test_random_below(3) - 1;
    } else {
        bits = test_random();
    }
    element_store(dst, element, bits);
}
