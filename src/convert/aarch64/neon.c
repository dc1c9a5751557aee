/* Conversions with NEON, which every 64-bit Arm processor has. A vector here is two registers. */
#include "convert/loops.h"

#include <arm_neon.h>

#define LANES 8
#define SWAP_BYTES 16

/* Loads and stores go by bytes, which may have any alignment. */
static OS_ALWAYS_INLINE uint8x16_t load_128(const char *src)
{
    return vld1q_u8((const uint8_t *)src);
}

static OS_ALWAYS_INLINE void store_128(char *dst, uint8x16_t bytes)
{
    vst1q_u8((uint8_t *)dst, bytes);
}

static OS_ALWAYS_INLINE int32x4x2_t widen_signed(int16x8_t lanes)
{
    return (int32x4x2_t){{vmovl_s16(vget_low_s16(lanes)), vmovl_high_s16(lanes)}};
}

static OS_ALWAYS_INLINE int32x4x2_t load_INT8(const char *src)
{
    return widen_signed(vmovl_s8(vld1_s8((const int8_t *)src)));
}

static OS_ALWAYS_INLINE int32x4x2_t load_UINT8(const char *src)
{
    return widen_signed(vreinterpretq_s16_u16(vmovl_u8(vld1_u8((const uint8_t *)src))));
}

static OS_ALWAYS_INLINE int32x4x2_t load_INT16(const char *src)
{
    return widen_signed(vreinterpretq_s16_u8(load_128(src)));
}

static OS_ALWAYS_INLINE int32x4x2_t load_UINT16(const char *src)
{
    uint16x8_t lanes = vreinterpretq_u16_u8(load_128(src));
    return (int32x4x2_t){{vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(lanes))),
                          vreinterpretq_s32_u32(vmovl_high_u16(lanes))}};
}

static OS_ALWAYS_INLINE int32x4x2_t load_INT32(const char *src)
{
    return (int32x4x2_t){
        {vreinterpretq_s32_u8(load_128(src)), vreinterpretq_s32_u8(load_128(src + 16))}};
}

static OS_ALWAYS_INLINE int32x4x2_t load_UINT64(const char *src)
{
    int32x4x2_t low = load_INT32(src), high = load_INT32(src + 32);
    return (int32x4x2_t){
        {vuzp1q_s32(low.val[0], low.val[1]), vuzp1q_s32(high.val[0], high.val[1])}};
}

static OS_ALWAYS_INLINE int16x8_t narrow_16(int32x4x2_t lanes)
{
    return vmovn_high_s32(vmovn_s32(lanes.val[0]), lanes.val[1]);
}

static OS_ALWAYS_INLINE void store_UINT8(char *dst, int32x4x2_t lanes)
{
    vst1_s8((int8_t *)dst, vmovn_s16(narrow_16(lanes)));
}

static OS_ALWAYS_INLINE void store_UINT16(char *dst, int32x4x2_t lanes)
{
    store_128(dst, vreinterpretq_u8_s16(narrow_16(lanes)));
}

static OS_ALWAYS_INLINE void store_UINT32(char *dst, int32x4x2_t lanes)
{
    store_128(dst, vreinterpretq_u8_s32(lanes.val[0]));
    store_128(dst + 16, vreinterpretq_u8_s32(lanes.val[1]));
}

static OS_ALWAYS_INLINE void store_four_int64(char *dst, int32x4_t lanes)
{
    store_128(dst, vreinterpretq_u8_s64(vmovl_s32(vget_low_s32(lanes))));
    store_128(dst + 16, vreinterpretq_u8_s64(vmovl_high_s32(lanes)));
}

static OS_ALWAYS_INLINE void store_UINT64(char *dst, int32x4x2_t lanes)
{
    store_four_int64(dst, lanes.val[0]);
    store_four_int64(dst + 32, lanes.val[1]);
}

static OS_ALWAYS_INLINE float32x4x2_t load_FLOAT16(const char *src)
{
    float16x8_t halves = vreinterpretq_f16_u8(load_128(src));
    return (float32x4x2_t){{vcvt_f32_f16(vget_low_f16(halves)), vcvt_high_f32_f16(halves)}};
}

static OS_ALWAYS_INLINE float32x4x2_t load_BFLOAT16(const char *src)
{
    uint16x8_t halves = vreinterpretq_u16_u8(load_128(src));
    return (float32x4x2_t){{vreinterpretq_f32_u32(vshll_n_u16(vget_low_u16(halves), 16)),
                            vreinterpretq_f32_u32(vshll_high_n_u16(halves, 16))}};
}

static OS_ALWAYS_INLINE float32x4x2_t load_FLOAT32(const char *src)
{
    return (float32x4x2_t){
        {vreinterpretq_f32_u8(load_128(src)), vreinterpretq_f32_u8(load_128(src + 16))}};
}

static OS_ALWAYS_INLINE float32x4_t load_four_float64(const char *src)
{
    float32x2_t low = vcvt_f32_f64(vreinterpretq_f64_u8(load_128(src)));
    return vcvt_high_f32_f64(low, vreinterpretq_f64_u8(load_128(src + 16)));
}

static OS_ALWAYS_INLINE float32x4x2_t load_FLOAT64(const char *src)
{
    return (float32x4x2_t){{load_four_float64(src), load_four_float64(src + 32)}};
}

/* Arm has an instruction that rounds to odd. */
static OS_ALWAYS_INLINE float32x4_t load_four_odd(const char *src)
{
    float32x2_t low = vcvtx_f32_f64(vreinterpretq_f64_u8(load_128(src)));
    return vcvtx_high_f32_f64(low, vreinterpretq_f64_u8(load_128(src + 16)));
}

static OS_ALWAYS_INLINE float32x4x2_t load_odd(const char *src)
{
    return (float32x4x2_t){{load_four_odd(src), load_four_odd(src + 32)}};
}

static OS_ALWAYS_INLINE void store_FLOAT16(char *dst, float32x4x2_t values)
{
    float16x8_t halves = vcvt_high_f16_f32(vcvt_f16_f32(values.val[0]), values.val[1]);
    store_128(dst, vreinterpretq_u8_f16(halves));
}

/* The result is the upper half of each lane. */
static OS_ALWAYS_INLINE uint16x8_t round_to_bfloat16(float32x4_t values)
{
    uint32x4_t bits = vreinterpretq_u32_f32(values);
    uint32x4_t odd = vandq_u32(vshrq_n_u32(bits, 16), vdupq_n_u32(1));
    uint32x4_t rounded = vaddq_u32(vaddq_u32(bits, vdupq_n_u32(0x7fff)), odd);
    uint32x4_t quiet = vorrq_u32(bits, vdupq_n_u32(QUIET_BIT));
    return vreinterpretq_u16_u32(vbslq_u32(vceqq_f32(values, values), rounded, quiet));
}

static OS_ALWAYS_INLINE void store_BFLOAT16(char *dst, float32x4x2_t values)
{
    uint16x8_t low = round_to_bfloat16(values.val[0]), high = round_to_bfloat16(values.val[1]);
    store_128(dst, vreinterpretq_u8_u16(vuzp2q_u16(low, high)));
}

static OS_ALWAYS_INLINE void store_FLOAT32(char *dst, float32x4x2_t values)
{
    store_128(dst, vreinterpretq_u8_f32(values.val[0]));
    store_128(dst + 16, vreinterpretq_u8_f32(values.val[1]));
}

static OS_ALWAYS_INLINE void store_four_float64(char *dst, float32x4_t values)
{
    store_128(dst, vreinterpretq_u8_f64(vcvt_f64_f32(vget_low_f32(values))));
    store_128(dst + 16, vreinterpretq_u8_f64(vcvt_high_f64_f32(values)));
}

static OS_ALWAYS_INLINE void store_FLOAT64(char *dst, float32x4x2_t values)
{
    store_four_float64(dst, values.val[0]);
    store_four_float64(dst + 32, values.val[1]);
}

static OS_ALWAYS_INLINE float32x4x2_t to_floats(int32x4x2_t lanes)
{
    return (float32x4x2_t){{vcvtq_f32_s32(lanes.val[0]), vcvtq_f32_s32(lanes.val[1])}};
}

/* Arm's conversions saturate by themselves, and give 0 for NaN. */
static OS_ALWAYS_INLINE int32x4x2_t to_integers(float32x4x2_t values)
{
    return (int32x4x2_t){{vcvtq_s32_f32(values.val[0]), vcvtq_s32_f32(values.val[1])}};
}

static OS_ALWAYS_INLINE int32x4_t load_four_truncated(const char *src)
{
    int32x2_t low = vqmovn_s64(vcvtq_s64_f64(vreinterpretq_f64_u8(load_128(src))));
    return vqmovn_high_s64(low, vcvtq_s64_f64(vreinterpretq_f64_u8(load_128(src + 16))));
}

static OS_ALWAYS_INLINE int32x4x2_t load_truncated(const char *src)
{
    return (int32x4x2_t){{load_four_truncated(src), load_four_truncated(src + 32)}};
}

static OS_ALWAYS_INLINE int32x4x2_t clamp(int32x4x2_t lanes, int32_t least, int32_t most)
{
    int32x4_t low = vdupq_n_s32(least), high = vdupq_n_s32(most);
    return (int32x4x2_t){{vminq_s32(vmaxq_s32(lanes.val[0], low), high),
                          vminq_s32(vmaxq_s32(lanes.val[1], low), high)}};
}

static OS_ALWAYS_INLINE void swap_bytes(char *dst, const char *src, size_t element_bytes)
{
    static const uint8_t order[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    uint8x16_t reversed = veorq_u8(vld1q_u8(order), vdupq_n_u8((uint8_t)(element_bytes - 1)));
    store_128(dst, vqtbl1q_u8(load_128(src), reversed));
}

#include "convert/vector.inc"

static const struct loops neon_loops = {"NEON", VECTOR_LOOPS};

const struct loops *const *usable_loops(void)
{
    static const struct loops *const sets[] = {&neon_loops, &portable_loops};
    return sets;
}
