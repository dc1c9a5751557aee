/* Conversions with AVX2 and F16C. */
#include "convert/x86_64/avx.h"

#define LANES 8

static OS_ALWAYS_INLINE __m256i load_INT8(const char *src)
{
    return _mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)src));
}

static OS_ALWAYS_INLINE __m256i load_UINT8(const char *src)
{
    return _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)src));
}

static OS_ALWAYS_INLINE __m256i load_INT16(const char *src)
{
    return _mm256_cvtepi16_epi32(load_128(src));
}

static OS_ALWAYS_INLINE __m256i load_UINT16(const char *src)
{
    return _mm256_cvtepu16_epi32(load_128(src));
}

static OS_ALWAYS_INLINE __m256i load_INT32(const char *src)
{
    return load_256(src);
}

static OS_ALWAYS_INLINE __m256i load_UINT64(const char *src)
{
    __m256 low_halves =
        _mm256_shuffle_ps(_mm256_castsi256_ps(load_256(src)),
                          _mm256_castsi256_ps(load_256(src + 32)), _MM_SHUFFLE(2, 0, 2, 0));
    return _mm256_permute4x64_epi64(_mm256_castps_si256(low_halves), _MM_SHUFFLE(3, 1, 2, 0));
}

/* Each lane must fit in 16 bits. */
static OS_ALWAYS_INLINE __m128i pack_16(__m256i lanes)
{
    return _mm_packus_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1));
}

static OS_ALWAYS_INLINE void store_UINT8(char *dst, __m256i lanes)
{
    __m128i packed = pack_16(_mm256_and_si256(lanes, _mm256_set1_epi32(0xff)));
    _mm_storel_epi64((__m128i *)dst, _mm_packus_epi16(packed, packed));
}

static OS_ALWAYS_INLINE void store_UINT16(char *dst, __m256i lanes)
{
    store_128(dst, pack_16(_mm256_and_si256(lanes, _mm256_set1_epi32(0xffff))));
}

static OS_ALWAYS_INLINE void store_UINT32(char *dst, __m256i lanes)
{
    store_256(dst, lanes);
}

static OS_ALWAYS_INLINE void store_UINT64(char *dst, __m256i lanes)
{
    store_256(dst, _mm256_cvtepi32_epi64(_mm256_castsi256_si128(lanes)));
    store_256(dst + 32, _mm256_cvtepi32_epi64(_mm256_extracti128_si256(lanes, 1)));
}

static OS_ALWAYS_INLINE __m256 load_FLOAT16(const char *src)
{
    return _mm256_cvtph_ps(load_128(src));
}

static OS_ALWAYS_INLINE __m256 load_BFLOAT16(const char *src)
{
    return _mm256_castsi256_ps(_mm256_slli_epi32(load_UINT16(src), 16));
}

static OS_ALWAYS_INLINE __m256 load_FLOAT32(const char *src)
{
    return _mm256_castsi256_ps(load_256(src));
}

static OS_ALWAYS_INLINE __m256 narrow(__m256i low, __m256i high)
{
    return _mm256_set_m128(_mm256_cvtpd_ps(_mm256_castsi256_pd(high)),
                           _mm256_cvtpd_ps(_mm256_castsi256_pd(low)));
}

static OS_ALWAYS_INLINE __m256 load_FLOAT64(const char *src)
{
    return narrow(load_256(src), load_256(src + 32));
}

static OS_ALWAYS_INLINE __m256i round_to_odd(__m256i bits)
{
    __m256i sticky = _mm256_set1_epi64x(STICKY_BITS);
    __m256i carry = _mm256_add_epi64(_mm256_and_si256(bits, sticky), sticky);
    return _mm256_andnot_si256(sticky, _mm256_or_si256(bits, carry));
}

static OS_ALWAYS_INLINE __m256 load_odd(const char *src)
{
    return narrow(round_to_odd(load_256(src)), round_to_odd(load_256(src + 32)));
}

static OS_ALWAYS_INLINE void store_FLOAT16(char *dst, __m256 values)
{
    store_128(dst, _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}

static OS_ALWAYS_INLINE void store_BFLOAT16(char *dst, __m256 values)
{
    __m256i bits = _mm256_castps_si256(values);
    __m256i odd = _mm256_and_si256(_mm256_srli_epi32(bits, 16), _mm256_set1_epi32(1));
    __m256i rounded = _mm256_add_epi32(_mm256_add_epi32(bits, _mm256_set1_epi32(0x7fff)), odd);
    __m256i quiet = _mm256_or_si256(bits, _mm256_set1_epi32(QUIET_BIT));
    __m256i nan = _mm256_castps_si256(_mm256_cmp_ps(values, values, _CMP_UNORD_Q));
    store_128(dst, pack_16(_mm256_srli_epi32(_mm256_blendv_epi8(rounded, quiet, nan), 16)));
}

static OS_ALWAYS_INLINE void store_FLOAT32(char *dst, __m256 values)
{
    store_256(dst, _mm256_castps_si256(values));
}

static OS_ALWAYS_INLINE void store_FLOAT64(char *dst, __m256 values)
{
    store_256(dst, _mm256_castpd_si256(_mm256_cvtps_pd(_mm256_castps256_ps128(values))));
    store_256(dst + 32, _mm256_castpd_si256(_mm256_cvtps_pd(_mm256_extractf128_ps(values, 1))));
}

static OS_ALWAYS_INLINE __m256 to_floats(__m256i lanes)
{
    return _mm256_cvtepi32_ps(lanes);
}

/* Out of range the instruction gives INT32_MIN, whose complement is INT32_MAX. */
static OS_ALWAYS_INLINE __m256i to_integers(__m256 values)
{
    __m256 numbers = _mm256_and_ps(values, _mm256_cmp_ps(values, values, _CMP_ORD_Q));
    __m256 above = _mm256_cmp_ps(values, _mm256_set1_ps(0x1p31F), _CMP_GE_OQ);
    return _mm256_xor_si256(_mm256_cvttps_epi32(numbers), _mm256_castps_si256(above));
}

static OS_ALWAYS_INLINE __m128i load_four_truncated(const char *src)
{
    __m256d values = _mm256_castsi256_pd(load_256(src));
    __m256d numbers = _mm256_and_pd(values, _mm256_cmp_pd(values, values, _CMP_ORD_Q));
    return _mm256_cvttpd_epi32(_mm256_min_pd(numbers, _mm256_set1_pd(INT32_MAX)));
}

static OS_ALWAYS_INLINE __m256i load_truncated(const char *src)
{
    return _mm256_set_m128i(load_four_truncated(src + 32), load_four_truncated(src));
}

static OS_ALWAYS_INLINE __m256i clamp(__m256i lanes, int least, int most)
{
    lanes = _mm256_max_epi32(lanes, _mm256_set1_epi32(least));
    return _mm256_min_epi32(lanes, _mm256_set1_epi32(most));
}

#include "convert/vector.inc"

const struct loops avx2_loops = {"AVX2", VECTOR_LOOPS};
