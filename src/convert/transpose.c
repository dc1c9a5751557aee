/* Transposes a square of N vectors by interleaving its two halves, log2(N) times over. */
#include "convert/transpose.h"

#include "base/number.h"
#include "os/compiler.h"

#include <string.h>

#define VECTOR_BYTES 16

#if defined(__x86_64__) || defined(_M_X64)
#include <immintrin.h>

#define HAS_VECTORS true
#define ZIP(bits) (out[0] = _mm_unpacklo_epi##bits(a, b), out[1] = _mm_unpackhi_epi##bits(a, b))
typedef __m128i vector;

#elif defined(__aarch64__)
#include <arm_neon.h>

#define HAS_VECTORS true
#define ZIP_HALF(half, bits) (vector) vzip##half##q_u##bits(LANES_##bits a, LANES_##bits b)
#define ZIP(bits) (out[0] = ZIP_HALF(1, bits), out[1] = ZIP_HALF(2, bits))
#define LANES_8 (uint8x16_t)
#define LANES_16 (uint16x8_t)
#define LANES_32 (uint32x4_t)
#define LANES_64 (uint64x2_t)
typedef uint8x16_t vector;

#else
#define HAS_VECTORS false
#define ZIP(bits) (out[0] = a, out[1] = b)
typedef struct {
    char bytes[VECTOR_BYTES];
} vector;
#endif

/* Alternates the elements of two vectors. */
static OS_ALWAYS_INLINE void zip(vector out[2], vector a, vector b, size_t bytes)
{
    if (bytes == 1)
        ZIP(8);
    else if (bytes == 2)
        ZIP(16);
    else if (bytes == 4)
        ZIP(32);
    else
        ZIP(64);
}

static OS_ALWAYS_INLINE void zip_halves(vector *rows, ptrdiff_t side, size_t bytes)
{
    vector zipped[VECTOR_BYTES];
    OS_UNROLL(8)
    for (ptrdiff_t i = 0; i < side / 2; i++)
        zip(&zipped[2 * i], rows[i], rows[i + side / 2], bytes);
    OS_UNROLL(16)
    for (ptrdiff_t i = 0; i < side; i++)
        rows[i] = zipped[i];
}

static OS_ALWAYS_INLINE void transpose_square(char *dst, ptrdiff_t dst_pitch, const char *src,
                                              ptrdiff_t src_pitch, size_t bytes, ptrdiff_t ahead)
{
    const ptrdiff_t side = (ptrdiff_t)(VECTOR_BYTES / bytes);
    vector rows[VECTOR_BYTES];
    OS_UNROLL(16)
    for (ptrdiff_t i = 0; i < side; i++) {
        OS_PREFETCH(src + i * src_pitch + ahead);
        memcpy(&rows[i], src + i * src_pitch, VECTOR_BYTES);
    }
    OS_UNROLL(4)
    for (ptrdiff_t sorted = 1; sorted < side; sorted *= 2)
        zip_halves(rows, side, bytes);
    OS_UNROLL(16)
    for (ptrdiff_t i = 0; i < side; i++)
        memcpy(dst + i * dst_pitch, &rows[i], VECTOR_BYTES);
}

/* Goes along the source's rows, which come from memory. The last squares overlap those before. */
static OS_ALWAYS_INLINE void transpose_squares(char *dst, const char *src, struct axis inner,
                                               struct axis outer, size_t bytes, ptrdiff_t ahead)
{
    size_t side = VECTOR_BYTES / bytes;
    for (size_t i = 0; i < inner.size; i += side) {
        size_t column = size_min(i, inner.size - side);
        char *to = dst + column * bytes;
        const char *from = src + (ptrdiff_t)column * inner.src;
        for (size_t j = 0; j < outer.size; j += side) {
            size_t row = size_min(j, outer.size - side);
            transpose_square(to + (ptrdiff_t)row * outer.dst, outer.dst, from + row * bytes,
                             inner.src, bytes, ahead);
        }
    }
}

bool transpose_suits(struct axis inner, struct axis outer, size_t element_bytes)
{
    ptrdiff_t bytes = (ptrdiff_t)element_bytes;
    return HAS_VECTORS && inner.dst == bytes && outer.src == bytes &&
           (bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8) &&
           size_min(inner.size, outer.size) * element_bytes >= VECTOR_BYTES;
}

void transpose_plane(char *dst, const char *src, struct axis inner, struct axis outer,
                     size_t element_bytes, ptrdiff_t ahead)
{
    if (element_bytes == 1)
        transpose_squares(dst, src, inner, outer, 1, ahead);
    else if (element_bytes == 2)
        transpose_squares(dst, src, inner, outer, 2, ahead);
    else if (element_bytes == 4)
        transpose_squares(dst, src, inner, outer, 4, ahead);
    else
        transpose_squares(dst, src, inner, outer, 8, ahead);
}
