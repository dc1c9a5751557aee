/* Conversions with AVX-512 F and DQ. */
#include "convert/x86_64/avx.h"

#define LANES 16

static OS_ALWAYS_INLINE __m512i load_INT8(const char *src)
{
    return _mm512_cvtepi8_epi32(load_128(src));
}

static OS_ALWAYS_INLINE __m512i load_UINT8(const char *src)
{
    return _mm512_cvtepu8_epi32(load_128(src));
}

static OS_ALWAYS_INLINE __m512i load_INT16(const char *src)
{
    return _mm512_cvtepi16_epi32(load_256(src));
}

static OS_ALWAYS_INLINE __m512i load_UINT16(const char *src)
{
    return _mm512_cvtepu16_epi32(load_256(src));
}

static OS_ALWAYS_INLINE __m512i load_INT32(const char *src)
{
    return _mm512_loadu_si512(src);
}

static OS_ALWAYS_INLINE __m512i load_UINT64(const char *src)
{
    __m512i evens = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    return _mm512_permutex2var_epi32(_mm512_loadu_si512(src), evens, _mm512_loadu_si512(src + 64));
}

static OS_ALWAYS_INLINE void store_UINT8(char *dst, __m512i lanes)
{
    store_128(dst, _mm512_cvtepi32_epi8(lanes));
}

static OS_ALWAYS_INLINE void store_UINT16(char *dst, __m512i lanes)
{
    store_256(dst, _mm512_cvtepi32_epi16(lanes));
}

static OS_ALWAYS_INLINE void store_UINT32(char *dst, __m512i lanes)
{
    _mm512_storeu_si512(dst, lanes);
}

static OS_ALWAYS_INLINE void store_UINT64(char *dst, __m512i lanes)
{
    _mm512_storeu_si512(dst, _mm512_cvtepi32_epi64(_mm512_castsi512_si256(lanes)));
    _mm512_storeu_si512(dst + 64, _mm512_cvtepi32_epi64(_mm512_extracti64x4_epi64(lanes, 1)));
}

static OS_ALWAYS_INLINE __m512 load_FLOAT16(const char *src)
{
    return _mm512_cvtph_ps(load_256(src));
}

static OS_ALWAYS_INLINE __m512 load_BFLOAT16(const char *src)
{
    return _mm512_castsi512_ps(_mm512_slli_epi32(load_UINT16(src), 16));
}

static OS_ALWAYS_INLINE __m512 load_FLOAT32(const char *src)
{
    return _mm512_loadu_ps(src);
}

static OS_ALWAYS_INLINE __m512 narrow(__m512i low, __m512i high)
{
    __m512 first = _mm512_castps256_ps512(_mm512_cvtpd_ps(_mm512_castsi512_pd(low)));
    return _mm512_insertf32x8(first, _mm512_cvtpd_ps(_mm512_castsi512_pd(high)), 1);
}

static OS_ALWAYS_INLINE __m512 load_FLOAT64(const char *src)
{
    return narrow(_mm512_loadu_si512(src), _mm512_loadu_si512(src + 64));
}

static OS_ALWAYS_INLINE __m512i round_to_odd(__m512i bits)
{
    __m512i sticky = _mm512_set1_epi64(STICKY_BITS);
    __m512i carry = _mm512_add_epi64(_mm512_and_si512(bits, sticky), sticky);
    return _mm512_andnot_si512(sticky, _mm512_or_si512(bits, carry));
}

static OS_ALWAYS_INLINE __m512 load_odd(const char *src)
{
    return narrow(round_to_odd(_mm512_loadu_si512(src)),
                  round_to_odd(_mm512_loadu_si512(src + 64)));
}

static OS_ALWAYS_INLINE void store_FLOAT16(char *dst, __m512 values)
{
    store_256(dst, _mm512_maskz_cvtps_ph(0xffff, values, _MM_FROUND_TO_NEAREST_INT));
}

/* The instruction that some processors have for this flushes subnormals to zero. */
static OS_ALWAYS_INLINE void store_BFLOAT16(char *dst, __m512 values)
{
    __m512i bits = _mm512_castps_si512(values);
    __mmask16 odd = _mm512_test_epi32_mask(bits, _mm512_set1_epi32(0x10000));
    __mmask16 nan = _mm512_cmp_ps_mask(values, values, _CMP_UNORD_Q);
    __m512i rounded = _mm512_add_epi32(bits, _mm512_set1_epi32(0x7fff));
    rounded = _mm512_mask_add_epi32(rounded, odd, rounded, _mm512_set1_epi32(1));
    rounded = _mm512_mask_or_epi32(rounded, nan, bits, _mm512_set1_epi32(QUIET_BIT));
    store_UINT16(dst, _mm512_srli_epi32(rounded, 16));
}

static OS_ALWAYS_INLINE void store_FLOAT32(char *dst, __m512 values)
{
    _mm512_storeu_ps(dst, values);
}

static OS_ALWAYS_INLINE void store_FLOAT64(char *dst, __m512 values)
{
    _mm512_storeu_pd(dst, _mm512_cvtps_pd(_mm512_castps512_ps256(values)));
    _mm512_storeu_pd(dst + 64, _mm512_cvtps_pd(_mm512_extractf32x8_ps(values, 1)));
}

static OS_ALWAYS_INLINE __m512 to_floats(__m512i lanes)
{
    return _mm512_cvtepi32_ps(lanes);
}

/* Out of range the instruction gives INT32_MIN. */
static OS_ALWAYS_INLINE __m512i to_integers(__m512 values)
{
    __mmask16 numbers = _mm512_cmp_ps_mask(values, values, _CMP_ORD_Q);
    __mmask16 above = _mm512_cmp_ps_mask(values, _mm512_set1_ps(0x1p31F), _CMP_GE_OQ);
    return _mm512_mask_mov_epi32(_mm512_maskz_cvttps_epi32(numbers, values), above,
                                 _mm512_set1_epi32(INT32_MAX));
}

static OS_ALWAYS_INLINE __m256i load_eight_truncated(const char *src)
{
    __m512d values = _mm512_loadu_pd(src);
    __mmask8 numbers = _mm512_cmp_pd_mask(values, values, _CMP_ORD_Q);
    return _mm512_maskz_cvttpd_epi32(numbers, _mm512_min_pd(values, _mm512_set1_pd(INT32_MAX)));
}

static OS_ALWAYS_INLINE __m512i load_truncated(const char *src)
{
    return _mm512_inserti64x4(_mm512_castsi256_si512(load_eight_truncated(src)),
                              load_eight_truncated(src + 64), 1);
}

static OS_ALWAYS_INLINE __m512i clamp(__m512i lanes, int least, int most)
{
    lanes = _mm512_max_epi32(lanes, _mm512_set1_epi32(least));
    return _mm512_min_epi32(lanes, _mm512_set1_epi32(most));
}

#include "convert/vector.inc"

const struct loops avx512_loops = {"AVX-512", VECTOR_LOOPS};
