/* Chooses the loops for a pair of types, and passes blocks of elements through them. */
#include "convert/conversion.h"

#include "base/log.h"

#include <string.h>

/* Blocks this short stay in the first-level cache, and let one block's streaming stores drain while
 * the next is converted. Any type's block is whole cache lines. */
#define BLOCK_ELEMENTS 256
#define MAX_ELEMENT_BYTES 8

static bool is_integer(struct element element)
{
    return element.kind >= ELEMENT_BOOL && element.kind <= ELEMENT_UINT64;
}

static uint16_t unsigned_kind(size_t bytes)
{
    static const uint16_t kinds[] = {
        [1] = ELEMENT_UINT8, [2] = ELEMENT_UINT16, [4] = ELEMENT_UINT32, [8] = ELEMENT_UINT64};
    return kinds[bytes];
}

/* An integer's sign matters to another integer only when it is extended. */
static void drop_needless_signs(struct element *to, struct element *from)
{
    if (!is_integer(*to) || !is_integer(*from))
        return;
    if (to->kind != ELEMENT_BOOL)
        to->kind = unsigned_kind(to->bytes);
    if (from->kind != ELEMENT_BOOL && from->bytes >= to->bytes)
        from->kind = unsigned_kind(from->bytes);
}

/* Returns false if there is no such loop. */
static bool add_stage(struct conversion *conversion, unsigned to, unsigned from,
                      const struct loops *loops)
{
    convert_loop *loop = loops->pairs[from][to];
    if (!loop)
        loop = portable_loops.pairs[from][to];
    if (loop)
        conversion->stages[conversion->stage_count++] = loop;
    return loop;
}

static void add_swap(struct conversion *conversion, size_t bytes, const struct loops *loops)
{
    add_stage(conversion, unsigned_kind(bytes), unsigned_kind(bytes), loops);
}

static bool add_direct(struct conversion *conversion, struct element to, struct element from,
                       const struct loops *loops)
{
    drop_needless_signs(&to, &from);
    return add_stage(conversion, to.kind, from.kind, loops);
}

/* For a pair with no loop of its own: a type that holds all of the source that the result needs. */
static struct element middle_type(struct element to, struct element from)
{
    if (is_integer(to) && is_integer(from))
        return (struct element){ELEMENT_INT32, 0, 4};
    /* An integer that float32 would round is beyond float16's range either way. */
    bool fits = from.bytes <= 2 || (is_integer(from) && to.kind == ELEMENT_FLOAT16);
    return fits ? (struct element){ELEMENT_FLOAT32, 0, 4} : (struct element){ELEMENT_FLOAT64, 0, 8};
}

struct conversion conversion_plan(struct element to, struct element from, const struct loops *loops)
{
    struct conversion conversion = {.dst_bytes = to.bytes, .src_bytes = from.bytes};
    drop_needless_signs(&to, &from);
    if (to.kind == from.kind) {
        if (to.swapped != from.swapped)
            add_swap(&conversion, to.bytes, loops);
        return conversion;
    }
    if (from.swapped)
        add_swap(&conversion, from.bytes, loops);
    if (!add_direct(&conversion, to, from, loops)) {
        struct element middle = middle_type(to, from);
        bool found = add_direct(&conversion, middle, from, loops) &&
                     add_direct(&conversion, to, middle, loops);
        ASSERT(found);
    }
    if (to.swapped)
        add_swap(&conversion, to.bytes, loops);
    return conversion;
}

/* Converts from LOOP_STEP to BLOCK_ELEMENTS elements. */
static void run_block(const struct conversion *conversion, char *dst, const char *src, size_t count,
                      struct prefetch ahead, enum move_style style)
{
    _Alignas(OS_CACHE_LINE) char buffers[2][BLOCK_ELEMENTS * MAX_ELEMENT_BYTES];
    unsigned buffered = conversion->stage_count - (style != MOVE_STREAMING);
    for (unsigned i = 0; i < buffered; i++) {
        conversion->stages[i](buffers[i % 2], src, count, (struct prefetch){.src = ahead.src});
        src = buffers[i % 2];
        ahead.src = 0;
    }
    if (style == MOVE_STREAMING)
        move_bytes(dst, src, count * conversion->dst_bytes, style);
    else
        conversion->stages[buffered](dst, src, count, ahead);
}

static void run_padded(const struct conversion *conversion, char *dst, const char *src,
                       size_t count)
{
    char in[LOOP_STEP * MAX_ELEMENT_BYTES] = {0}, out[LOOP_STEP * MAX_ELEMENT_BYTES];
    memcpy(in, src, count * conversion->src_bytes);
    run_block(conversion, out, in, LOOP_STEP, (struct prefetch){0}, MOVE_PLAIN);
    memcpy(dst, out, count * conversion->dst_bytes);
}

void conversion_run(const struct conversion *conversion, char *dst, const char *src, size_t count,
                    struct prefetch ahead, enum move_style style)
{
    if (conversion->stage_count == 1 && style != MOVE_STREAMING && count >= LOOP_STEP) {
        conversion->stages[0](dst, src, count, ahead);
        return;
    }
    /* The first block ends where a cache line does, and so the others are whole lines. */
    size_t block = BLOCK_ELEMENTS - (uintptr_t)dst % OS_CACHE_LINE / conversion->dst_bytes;
    for (; count; count -= block, block = BLOCK_ELEMENTS) {
        block = size_min(block, count);
        if (block < LOOP_STEP)
            run_padded(conversion, dst, src, block);
        else
            run_block(conversion, dst, src, block, ahead, style);
        dst += block * conversion->dst_bytes;
        src += block * conversion->src_bytes;
    }
}
