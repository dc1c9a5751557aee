/* What the loops for AVX2 and for AVX-512 share. */
#ifndef CONVERT_X86_64_AVX_H
#define CONVERT_X86_64_AVX_H

#include "convert/x86_64/sets.h"

#include <immintrin.h>

#define SWAP_BYTES 32

static OS_ALWAYS_INLINE __m128i load_128(const char *src)
{
    return _mm_loadu_si128((const __m128i *)src);
}

static OS_ALWAYS_INLINE __m256i load_256(const char *src)
{
    return _mm256_loadu_si256((const __m256i *)src);
}

static OS_ALWAYS_INLINE void store_128(char *dst, __m128i bits)
{
    _mm_storeu_si128((__m128i *)dst, bits);
}

static OS_ALWAYS_INLINE void store_256(char *dst, __m256i bits)
{
    _mm256_storeu_si256((__m256i *)dst, bits);
}

static OS_ALWAYS_INLINE void swap_bytes(char *dst, const char *src, size_t element_bytes)
{
    __m128i order = _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    order = _mm_xor_si128(order, _mm_set1_epi8((char)(element_bytes - 1)));
    store_256(dst, _mm256_shuffle_epi8(load_256(src), _mm256_broadcastsi128_si256(order)));
}

#endif
