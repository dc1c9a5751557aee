/* Conversions in plain C. Their steps have a fixed length, so that compilers vectorise them. */
#include "convert/loops.h"

#include <string.h>

typedef uint8_t type_BOOL, type_UINT8;
typedef uint16_t type_UINT16, type_FLOAT16, type_BFLOAT16;
typedef uint32_t type_UINT32;
typedef uint64_t type_UINT64;
typedef int8_t type_INT8;
typedef int16_t type_INT16;
typedef int32_t type_INT32;
typedef int64_t type_INT64;
typedef float type_FLOAT32;
typedef double type_FLOAT64;

#define SIGN_BIT 0x80000000U
#define INFINITY_BITS 0x7f800000U
/* The difference between float32's and float16's exponent biases, in float32's exponent field. */
#define REBIAS ((127U - 15U) << 23)

union float32 {
    float value;
    uint32_t bits;
};

union float64 {
    double value;
    uint64_t bits;
};

static inline uint32_t bits_of(float value)
{
    return (union float32){.value = value}.bits;
}

static inline float float_of(uint32_t bits)
{
    return (union float32){.bits = bits}.value;
}

static inline float from_float16(uint16_t half)
{
    uint32_t sign = (half & 0x8000U) << 16;
    uint32_t magnitude = half & 0x7fffU;
    if (magnitude < 0x0400)
        return float_of(sign | bits_of((float)magnitude * 0x1p-24F));
    if (magnitude < 0x7c00)
        return float_of(sign | ((magnitude << 13) + REBIAS));
    return float_of(sign | INFINITY_BITS | magnitude << 13 | (magnitude > 0x7c00 ? QUIET_BIT : 0));
}

/* Drops the low bits, rounding to nearest even. */
static inline uint32_t round_off(uint32_t bits, unsigned dropped)
{
    return (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

static inline uint16_t to_float16(float value)
{
    uint32_t sign = bits_of(value) >> 16 & 0x8000;
    uint32_t magnitude = bits_of(value) & ~SIGN_BIT;
    /* The last place of 0.5 is that of float16's subnormals, so the addition rounds to them. */
    if (magnitude < bits_of(0x1p-14F))
        return (uint16_t)(sign | (bits_of(float_of(magnitude) + 0.5F) - bits_of(0.5F)));
    if (magnitude < bits_of(0x1p16F))
        return (uint16_t)(sign | round_off(magnitude - REBIAS, 13));
    return (uint16_t)(sign |
                      (magnitude > INFINITY_BITS ? 0x7e00 | (magnitude >> 13 & 0x3ff) : 0x7c00));
}

static inline uint16_t to_bfloat16(float value)
{
    uint32_t bits = bits_of(value);
    return (uint16_t)((bits & ~SIGN_BIT) > INFINITY_BITS ? (bits | QUIET_BIT) >> 16
                                                         : round_off(bits, 16));
}

static inline uint64_t round_to_odd(uint64_t bits, uint64_t sticky)
{
    return (bits | ((bits & sticky) + sticky)) & ~sticky;
}

/* These three give a float32 that rounds to 16 bits as the exact value would: see STICKY_BITS. */
static inline float odd_float64(double value)
{
    uint64_t bits = round_to_odd((union float64){.value = value}.bits, STICKY_BITS);
    return (float)(union float64){.bits = bits}.value;
}

static inline float odd_uint64(uint64_t value)
{
    if (value < 1 << 24)
        return (float)(int32_t)value;
    return odd_float64((double)(value >> 53 ? round_to_odd(value, 0x7ff) : value));
}

static inline float odd_int64(int64_t value)
{
    return value < 0 ? -odd_uint64(0 - (uint64_t)value) : odd_uint64((uint64_t)value);
}

static inline uint16_t swap16(uint16_t x)
{
    return (uint16_t)(x << 8 | x >> 8);
}

static inline uint32_t swap32(uint32_t x)
{
    return (uint32_t)swap16((uint16_t)x) << 16 | swap16((uint16_t)(x >> 16));
}

static inline uint64_t swap64(uint64_t x)
{
    return (uint64_t)swap32((uint32_t)x) << 32 | swap32((uint32_t)(x >> 32));
}

/* `most` may round up to a power of two as a double, which is then the first value out of range.
 * NaN fails every comparison. */
#define DEFINE_SATURATE(KIND, least, most)                                                         \
    static inline type_##KIND saturate_##KIND(double x)                                            \
    {                                                                                              \
        if (x >= (double)(most))                                                                   \
            return (most);                                                                         \
        if (x > (double)(least))                                                                   \
            return (type_##KIND)x;                                                                 \
        return x < 0 ? (least) : 0;                                                                \
    }

DEFINE_SATURATE(INT8, INT8_MIN, INT8_MAX)
DEFINE_SATURATE(INT16, INT16_MIN, INT16_MAX)
DEFINE_SATURATE(INT32, INT32_MIN, INT32_MAX)
DEFINE_SATURATE(INT64, INT64_MIN, INT64_MAX)
DEFINE_SATURATE(UINT8, 0, UINT8_MAX)
DEFINE_SATURATE(UINT16, 0, UINT16_MAX)
DEFINE_SATURATE(UINT32, 0, UINT32_MAX)
DEFINE_SATURATE(UINT64, 0, UINT64_MAX)

/* clang-format off */
#define SATURATING_PAIRS(PAIR, FROM) \
    PAIR(FROM, INT8, saturate_INT8(x))   PAIR(FROM, UINT8, saturate_UINT8(x)) \
    PAIR(FROM, INT16, saturate_INT16(x)) PAIR(FROM, UINT16, saturate_UINT16(x)) \
    PAIR(FROM, INT32, saturate_INT32(x)) PAIR(FROM, UINT32, saturate_UINT32(x)) \
    PAIR(FROM, INT64, saturate_INT64(x)) PAIR(FROM, UINT64, saturate_UINT64(x))

/* Each pair, with the result for an element x. Between integers, a kind whose sign makes no
 * difference is listed as unsigned. */
#define PAIRS(PAIR) \
    PAIR(UINT16, UINT16, swap16(x)) PAIR(UINT32, UINT32, swap32(x)) PAIR(UINT64, UINT64, swap64(x)) \
    \
    PAIR(UINT8, BOOL, x != 0)   PAIR(UINT16, BOOL, x != 0) \
    PAIR(UINT32, BOOL, x != 0)  PAIR(UINT64, BOOL, x != 0) \
    PAIR(FLOAT32, BOOL, x != 0) PAIR(FLOAT64, BOOL, x != 0) \
    \
    PAIR(BOOL, UINT8, x != 0) PAIR(BOOL, UINT32, x != 0) \
    PAIR(INT8, UINT32, x)     PAIR(UINT8, UINT32, x) \
    PAIR(INT16, UINT32, x)    PAIR(UINT16, UINT32, x) PAIR(UINT64, UINT32, x) \
    PAIR(UINT32, UINT8, x)    PAIR(UINT32, UINT16, x) \
    PAIR(INT32, UINT64, x)    PAIR(UINT32, UINT64, x) \
    \
    PAIR(BOOL, FLOAT32, x != 0) \
    PAIR(INT8, FLOAT32, x)  PAIR(UINT8, FLOAT32, x) \
    PAIR(INT16, FLOAT32, x) PAIR(UINT16, FLOAT32, x) \
    PAIR(INT32, FLOAT32, x) PAIR(UINT32, FLOAT32, x) \
    PAIR(INT64, FLOAT32, x) PAIR(UINT64, FLOAT32, x) \
    PAIR(INT32, FLOAT64, x) PAIR(UINT32, FLOAT64, x) \
    PAIR(INT64, FLOAT64, x) PAIR(UINT64, FLOAT64, x) \
    PAIR(INT64, BFLOAT16, to_bfloat16(odd_int64(x))) \
    PAIR(UINT64, BFLOAT16, to_bfloat16(odd_uint64(x))) \
    \
    PAIR(FLOAT16, FLOAT32, from_float16(x)) \
    PAIR(BFLOAT16, FLOAT32, float_of((uint32_t)x << 16)) \
    PAIR(FLOAT32, FLOAT16, to_float16(x)) \
    PAIR(FLOAT32, BFLOAT16, to_bfloat16(x)) \
    PAIR(FLOAT32, FLOAT64, x) \
    PAIR(FLOAT64, FLOAT16, to_float16(odd_float64(x))) \
    PAIR(FLOAT64, BFLOAT16, to_bfloat16(odd_float64(x))) \
    PAIR(FLOAT64, FLOAT32, x) \
    SATURATING_PAIRS(PAIR, FLOAT32) \
    SATURATING_PAIRS(PAIR, FLOAT64)
/* clang-format on */

#define DEFINE_PAIR(FROM, TO, result)                                                              \
    static inline void step_##FROM##_to_##TO(char *restrict out, const char *restrict in)          \
    {                                                                                              \
        for (size_t i = 0; i < LOOP_STEP; i++) {                                                   \
            type_##FROM x;                                                                         \
            memcpy(&x, in + i * sizeof x, sizeof x);                                               \
            type_##TO y = (type_##TO)(result);                                                     \
            memcpy(out + i * sizeof y, &y, sizeof y);                                              \
        }                                                                                          \
    }                                                                                              \
    DEFINE_LOOP(FROM, TO, step_##FROM##_to_##TO(out, in))

PAIRS(DEFINE_PAIR)

const struct loops portable_loops = {"portable", {PAIRS(LIST_LOOP)}};
