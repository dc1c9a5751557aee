/* The CPU's copy loops: ordinary stores everywhere, and streaming stores on x86-64. */
#include "base/move.h"

#include "base/number.h"
#include "os/compiler.h"

#include <stdint.h>
#include <string.h>

/* The processor's own prefetching stops at the end of each page, and cannot see the next row. */
#define PREFETCH_BYTES 2048
/* Wider rows are prefetched within themselves, and narrower ones some rows ahead. */
#define MAX_PREFETCHED_ROW_BYTES 16384
/* Shorter runs with ragged ends gain less from streaming than their ends cost. */
#define MIN_RAGGED_STREAM_BYTES 512
/* A shorter run does not repay the call of a vector loop. */
#define MIN_VECTOR_RUN_BYTES 512
/* Prefetching four times as much of a later run's start gained nothing. */
#define PREFETCHED_START_BYTES 512

/* How far ahead of a run its ends are prefetched. The bytes there are to be copied too. */
struct ahead {
    size_t dst, src;
};

/* ThreadSanitizer does not see streaming stores, so under it they would hide races. */
#if (defined(__x86_64__) || defined(_M_X64)) && !defined(__SANITIZE_THREAD__)
#include <immintrin.h>

static void stream_lines_sse2(char *dst, const char *src, size_t bytes, size_t ahead)
{
    for (size_t i = 0; i < bytes; i += sizeof(__m128i)) {
        OS_PREFETCH(src + i + ahead);
        _mm_stream_si128((__m128i *)(dst + i), _mm_loadu_si128((const __m128i *)(src + i)));
    }
}

#ifdef __GNUC__
__attribute__((target("avx2"))) static void stream_lines_avx2(char *dst, const char *src,
                                                              size_t bytes, size_t ahead)
{
    for (size_t i = 0; i < bytes; i += sizeof(__m256i)) {
        OS_PREFETCH(src + i + ahead);
        _mm256_stream_si256((__m256i *)(dst + i), _mm256_loadu_si256((const __m256i *)(src + i)));
    }
}

__attribute__((target("avx512f"))) static void stream_lines_avx512(char *dst, const char *src,
                                                                   size_t bytes, size_t ahead)
{
    for (size_t i = 0; i < bytes; i += sizeof(__m512i)) {
        OS_PREFETCH(src + i + ahead);
        _mm512_stream_si512((__m512i *)(dst + i), _mm512_loadu_si512(src + i));
    }
}

__attribute__((target("avx512f,prfchw"))) static void
cache_lines_avx512(char *dst, const char *src, size_t bytes, struct ahead ahead)
{
    for (size_t i = 0; i < bytes; i += sizeof(__m512i)) {
        OS_PREFETCH(src + i + ahead.src);
        OS_PREFETCH_TO_WRITE(dst + i + ahead.dst);
        _mm512_storeu_si512(dst + i, _mm512_loadu_si512(src + i));
    }
}
#endif

bool move_prefers_cache(void)
{
#ifdef __GNUC__
    return __builtin_cpu_is("intel") && __builtin_cpu_supports("avx512f");
#else
    return false;
#endif
}

/* Copies whole cache lines where there is a better loop than cache_run's. Returns the bytes done.
 */
static size_t cache_lines(char *dst, const char *src, size_t bytes, struct ahead ahead)
{
#ifdef __GNUC__
    if (move_prefers_cache()) {
        cache_lines_avx512(dst, src, bytes - bytes % OS_CACHE_LINE, ahead);
        return bytes - bytes % OS_CACHE_LINE;
    }
#endif
    return 0;
}

/* Copies whole cache lines to an aligned destination. */
static void stream_lines(char *dst, const char *src, size_t bytes, size_t ahead)
{
#ifdef __GNUC__
    if (__builtin_cpu_supports("avx512f")) {
        stream_lines_avx512(dst, src, bytes, ahead);
        return;
    }
    if (__builtin_cpu_supports("avx2")) {
        stream_lines_avx2(dst, src, bytes, ahead);
        return;
    }
#endif
    stream_lines_sse2(dst, src, bytes, ahead);
}

void move_finish(void)
{
    _mm_sfence();
}

#else

/* Arm cores notice a run of full-line stores and stream it by themselves. */
static void stream_lines(char *dst, const char *src, size_t bytes, size_t ahead)
{
    (void)ahead;
    memcpy(dst, src, bytes);
}

void move_finish(void)
{
}

bool move_prefers_cache(void)
{
    return false;
}

static size_t cache_lines(const char *dst, const char *src, size_t bytes, struct ahead ahead)
{
    (void)dst, (void)src, (void)bytes, (void)ahead;
    return 0;
}

#endif

static void cache_run(char *dst, const char *src, size_t bytes, struct ahead ahead)
{
    size_t done =
        ahead.src && bytes >= MIN_VECTOR_RUN_BYTES ? cache_lines(dst, src, bytes, ahead) : 0;
    for (; ahead.src && bytes - done >= OS_CACHE_LINE; done += OS_CACHE_LINE) {
        OS_PREFETCH(src + done + ahead.src);
        OS_PREFETCH(dst + done + ahead.dst);
        memcpy(dst + done, src + done, OS_CACHE_LINE);
    }
    if (done < bytes)
        memcpy(dst + done, src + done, bytes - done);
}

static void move_run(char *dst, const char *src, size_t bytes, struct ahead ahead,
                     enum move_style style)
{
    size_t head = (0 - (uintptr_t)dst) % OS_CACHE_LINE;
    size_t tail = (uintptr_t)(dst + bytes) % OS_CACHE_LINE;
    if (style == MOVE_PLAIN) {
        memcpy(dst, src, bytes);
        return;
    }
    if (style == MOVE_CACHED || (bytes < MIN_RAGGED_STREAM_BYTES && (head || tail))) {
        cache_run(dst, src, bytes, ahead);
        return;
    }
    if (head)
        memcpy(dst, src, head);
    stream_lines(dst + head, src + head, bytes - head - tail, ahead.src);
    if (tail)
        memcpy(dst + bytes - tail, src + bytes - tail, tail);
}

void move_bytes(void *dst, const void *src, size_t bytes, enum move_style style)
{
    size_t body = 0;
    if (bytes > MAX_PREFETCHED_ROW_BYTES) {
        body = bytes - PREFETCH_BYTES - ((uintptr_t)dst + bytes) % OS_CACHE_LINE;
        move_run(dst, src, body, (struct ahead){PREFETCH_BYTES, PREFETCH_BYTES}, style);
    }
    move_run((char *)dst + body, (const char *)src + body, bytes - body, (struct ahead){0}, style);
}

void move_prefetch(const void *run, size_t bytes)
{
    size_t skew = (uintptr_t)run % OS_CACHE_LINE;
    const char *line = (const char *)run - skew;
    for (size_t i = 0; i < skew + size_min(bytes, PREFETCHED_START_BYTES); i += OS_CACHE_LINE)
        OS_PREFETCH(line + i);
}

static void move_wide_rows(char *dst, size_t dst_pitch, const char *src, size_t src_pitch,
                           size_t width_bytes, size_t rows, enum move_style style)
{
    size_t lead = (PREFETCH_BYTES + width_bytes - 1) / width_bytes;
    struct ahead ahead = {lead * dst_pitch, lead * src_pitch};
    size_t row = 0;
    for (; row + lead < rows && width_bytes <= MAX_PREFETCHED_ROW_BYTES; row++) {
        char *to = dst + row * dst_pitch;
        const char *from = src + row * src_pitch;
        /* The loops step by whole lines, and so can miss the last. */
        OS_PREFETCH(from + ahead.src + width_bytes - 1);
        if ((uintptr_t)(to + ahead.dst + width_bytes) % OS_CACHE_LINE)
            OS_PREFETCH(to + ahead.dst + width_bytes - 1);
        move_run(to, from, width_bytes, ahead, style);
    }
    for (; row < rows; row++)
        move_bytes(dst + row * dst_pitch, src + row * src_pitch, width_bytes, style);
}

/* Copies a row of `word` to 2 * `word` bytes as two words that may overlap. With a constant `word`
 * this compiles to two loads and two stores, where a call to memcpy would cost more than the row.
 */
static inline void move_narrow_rows(char *dst, size_t dst_pitch, const char *src, size_t src_pitch,
                                    size_t width_bytes, size_t rows, size_t word)
{
    size_t last = width_bytes - word;
    for (size_t row = 0; row < rows; row++) {
        memcpy(dst + row * dst_pitch, src + row * src_pitch, word);
        memcpy(dst + row * dst_pitch + last, src + row * src_pitch + last, word);
    }
}

void move_rows(void *dst, size_t dst_pitch, const void *src, size_t src_pitch, size_t width_bytes,
               size_t rows, enum move_style style)
{
    if (width_bytes > 32)
        move_wide_rows(dst, dst_pitch, src, src_pitch, width_bytes, rows, style);
    else if (width_bytes >= 16)
        move_narrow_rows(dst, dst_pitch, src, src_pitch, width_bytes, rows, 16);
    else if (width_bytes >= 8)
        move_narrow_rows(dst, dst_pitch, src, src_pitch, width_bytes, rows, 8);
    else if (width_bytes >= 4)
        move_narrow_rows(dst, dst_pitch, src, src_pitch, width_bytes, rows, 4);
    else if (width_bytes >= 2)
        move_narrow_rows(dst, dst_pitch, src, src_pitch, width_bytes, rows, 2);
    else if (width_bytes == 1)
        move_narrow_rows(dst, dst_pitch, src, src_pitch, width_bytes, rows, 1);
}
