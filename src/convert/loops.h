/* The loops that convert packed elements, as each instruction set provides them. */
#ifndef CONVERT_LOOPS_H
#define CONVERT_LOOPS_H

#include "base/number.h"
#include "kernels/layout.h"
#include "os/compiler.h"

/* Every loop takes this many elements at a time, and needs at least as many. */
#define LOOP_STEP 16

/* How many bytes ahead of each end a loop prefetches. */
struct prefetch {
    ptrdiff_t dst, src;
};

/* The two ends may have any alignment, and do not overlap. */
typedef void convert_loop(char *dst, const char *src, size_t count, struct prefetch ahead);

struct loops {
    const char *name;
    /* As [from][to]. Entries from a kind to itself reverse the order of its bytes. */
    convert_loop *pairs[ELEMENT_KINDS][ELEMENT_KINDS];
};

/* Has one loop, or two in a row, for every pair of kinds. Other sets have only the common pairs,
 * and give the same bits. */
extern const struct loops portable_loops;

/* The sets that this processor can run, fastest first. The last is portable_loops. */
const struct loops *const *usable_loops(void);

/* Rounding a float64 to float32 and then to 16 bits would round twice. So these bits are first
 * replaced by one above them, set if any of them was ("round to odd"). The 13 significant bits that
 * remain are two more than float16 has, and fit in a float32 even at bfloat16's subnormals. */
#define STICKY_BITS ((UINT64_C(1) << 40) - 1)

/* Of a float32. Set in a NaN before its low bits are dropped, so that it stays one. */
#define QUIET_BIT 0x00400000

/* clang-format off */
enum {
    BYTES_BOOL = 1, BYTES_INT8 = 1, BYTES_UINT8 = 1,
    BYTES_INT16 = 2, BYTES_UINT16 = 2, BYTES_FLOAT16 = 2, BYTES_BFLOAT16 = 2,
    BYTES_INT32 = 4, BYTES_UINT32 = 4, BYTES_FLOAT32 = 4,
    BYTES_INT64 = 8, BYTES_UINT64 = 8, BYTES_FLOAT64 = 8
};
/* clang-format on */

static OS_ALWAYS_INLINE void prefetch_step(const char *dst, size_t dst_bytes, const char *src,
                                           size_t src_bytes)
{
    OS_PREFETCH(src);
    if (src_bytes * LOOP_STEP > OS_CACHE_LINE)
        OS_PREFETCH(src + OS_CACHE_LINE);
    OS_PREFETCH_TO_WRITE(dst);
    if (dst_bytes * LOOP_STEP > OS_CACHE_LINE)
        OS_PREFETCH_TO_WRITE(dst + OS_CACHE_LINE);
}

/* Defines the loop FROM_to_TO around a statement that converts LOOP_STEP elements from `in` to
 * `out`. The last step overlaps the one before it, so that no elements are left over. */
#define DEFINE_LOOP(FROM, TO, statement)                                                           \
    static void FROM##_to_##TO(char *dst, const char *src, size_t count, struct prefetch ahead)    \
    {                                                                                              \
        for (size_t done = 0; done < count; done += LOOP_STEP) {                                   \
            size_t at = size_min(done, count - LOOP_STEP);                                         \
            char *out = dst + at * BYTES_##TO;                                                     \
            const char *in = src + at * BYTES_##FROM;                                              \
            prefetch_step(out + ahead.dst, BYTES_##TO, in + ahead.src, BYTES_##FROM);              \
            statement;                                                                             \
        }                                                                                          \
    }

#define LIST_LOOP(FROM, TO, ...) [ELEMENT_##FROM][ELEMENT_##TO] = FROM##_to_##TO,

#endif
