/* The loops that every set of vector instructions has. The file that includes this defines:
 *
 *   LANES                  how many 32-bit numbers a vector holds; it divides LOOP_STEP
 *   load_KIND, store_KIND  between LANES elements and a vector of integers or floats
 *   load_odd               from float64, ready to round to 16 bits: see STICKY_BITS
 *   to_floats              from signed integers
 *   to_integers            from floats, truncating and saturating, with 0 for NaN
 *   load_truncated         the same from float64
 *   clamp                  integers, to two bounds
 *   swap_bytes             copies SWAP_BYTES bytes, reversing those of each element
 *
 * Stores of integers wrap, and store_UINT64 extends the sign. */

/* clang-format off */
#define SATURATING_PAIRS(PAIR, FROM, integers) \
    PAIR(FROM, INT8, clamp(integers, INT8_MIN, INT8_MAX)) \
    PAIR(FROM, INT16, clamp(integers, INT16_MIN, INT16_MAX)) \
    PAIR(FROM, INT32, integers) \
    PAIR(FROM, UINT8, clamp(integers, 0, UINT8_MAX)) \
    PAIR(FROM, UINT16, clamp(integers, 0, UINT16_MAX))

/* Each pair, with the vector to store for the elements at x. */
#define PAIRS(PAIR) \
    PAIR(INT8, UINT32, load_INT8(x))     PAIR(UINT8, UINT32, load_UINT8(x)) \
    PAIR(INT16, UINT32, load_INT16(x))   PAIR(UINT16, UINT32, load_UINT16(x)) \
    PAIR(UINT32, UINT8, load_INT32(x))   PAIR(UINT32, UINT16, load_INT32(x)) \
    PAIR(UINT64, UINT32, load_UINT64(x)) PAIR(INT32, UINT64, load_INT32(x)) \
    \
    PAIR(INT8, FLOAT32, to_floats(load_INT8(x))) \
    PAIR(INT16, FLOAT32, to_floats(load_INT16(x))) \
    PAIR(INT32, FLOAT32, to_floats(load_INT32(x))) \
    PAIR(UINT8, FLOAT16, to_floats(load_UINT8(x))) \
    PAIR(UINT8, FLOAT32, to_floats(load_UINT8(x))) \
    PAIR(UINT16, FLOAT32, to_floats(load_UINT16(x))) \
    \
    SATURATING_PAIRS(PAIR, FLOAT32, to_integers(load_FLOAT32(x))) \
    SATURATING_PAIRS(PAIR, FLOAT64, load_truncated(x)) \
    \
    PAIR(FLOAT16, FLOAT32, load_FLOAT16(x))   PAIR(FLOAT32, FLOAT16, load_FLOAT32(x)) \
    PAIR(BFLOAT16, FLOAT32, load_BFLOAT16(x)) PAIR(FLOAT32, BFLOAT16, load_FLOAT32(x)) \
    PAIR(FLOAT64, FLOAT32, load_FLOAT64(x))   PAIR(FLOAT32, FLOAT64, load_FLOAT32(x)) \
    PAIR(FLOAT64, FLOAT16, load_odd(x))       PAIR(FLOAT64, BFLOAT16, load_odd(x))

#define SWAPS(SWAP) SWAP(UINT16, UINT16, 2) SWAP(UINT32, UINT32, 4) SWAP(UINT64, UINT64, 8)
/* clang-format on */

#define store_INT8 store_UINT8
#define store_INT16 store_UINT16
#define store_INT32 store_UINT32

#define DEFINE_PAIR(FROM, TO, vector)                                                              \
    static OS_ALWAYS_INLINE void step_##FROM##_to_##TO(char *out, const char *in)                  \
    {                                                                                              \
        OS_UNROLL(2)                                                                               \
        for (size_t i = 0; i < LOOP_STEP; i += LANES) {                                            \
            const char *x = in + i * BYTES_##FROM;                                                 \
            store_##TO(out + i * BYTES_##TO, vector);                                              \
        }                                                                                          \
    }                                                                                              \
    DEFINE_LOOP(FROM, TO, step_##FROM##_to_##TO(out, in))

static OS_ALWAYS_INLINE void swap_step(char *out, const char *in, size_t element_bytes)
{
    OS_UNROLL(8)
    for (size_t i = 0; i < LOOP_STEP * element_bytes; i += SWAP_BYTES)
        swap_bytes(out + i, in + i, element_bytes);
}

#define DEFINE_SWAP(FROM, TO, bytes) DEFINE_LOOP(FROM, TO, swap_step(out, in, bytes))

PAIRS(DEFINE_PAIR)
SWAPS(DEFINE_SWAP)

#define VECTOR_LOOPS {PAIRS(LIST_LOOP) SWAPS(LIST_LOOP)}
