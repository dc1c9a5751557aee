/* Copies a box's bytes, two axes at a time. */
#include "convert/box.h"

#include "os/compiler.h"

#include <string.h>

/* An inner loop this long hides the cost of starting it. */
#define MIN_LOOP_ELEMENTS 16
/* Wider elements are copied as rows, with prefetching and in the caller's style. */
#define MAX_NARROW_BYTES 32

static const struct axis unit_axis = {.size = 1};

static void swap_axes(struct axis *a, struct axis *b)
{
    struct axis first = *a;
    *a = *b;
    *b = first;
}

static void pad_axes(struct strided_box *box)
{
    for (unsigned i = box->rank; i < 2; i++)
        box->axes[i] = unit_axis;
}

static void sort_axes(struct strided_box *box)
{
    unsigned sorted = 0;
    for (unsigned i = 0; i < box->rank; i++) {
        struct axis axis = box->axes[i];
        if (axis.size == 1)
            continue;
        if (axis.dst < 0) {
            box->dst += (ptrdiff_t)(axis.size - 1) * axis.dst;
            box->src += (ptrdiff_t)(axis.size - 1) * axis.src;
            axis = (struct axis){axis.size, -axis.dst, -axis.src};
        }
        unsigned place = sorted++;
        for (; place && box->axes[place - 1].dst > axis.dst; place--)
            box->axes[place] = box->axes[place - 1];
        box->axes[place] = axis;
    }
    box->rank = sorted;
}

static bool continues(const struct axis *outer, const struct axis *inner)
{
    return outer->dst == inner->dst * (ptrdiff_t)inner->size &&
           outer->src == inner->src * (ptrdiff_t)inner->size;
}

void box_simplify(struct strided_box *box)
{
    sort_axes(box);
    unsigned kept = 0;
    for (unsigned i = 0; i < box->rank; i++) {
        if (kept && continues(&box->axes[i], &box->axes[kept - 1]))
            box->axes[kept - 1].size *= box->axes[i].size;
        else
            box->axes[kept++] = box->axes[i];
    }
    box->rank = kept;
    pad_axes(box);
}

size_t box_fold_rows(struct strided_box *box, size_t element_bytes)
{
    struct axis row = box->axes[0];
    if (row.dst != (ptrdiff_t)element_bytes || row.src != row.dst)
        return element_bytes;
    box->rank--;
    for (unsigned i = 0; i < box->rank; i++)
        box->axes[i] = box->axes[i + 1];
    pad_axes(box);
    return element_bytes * row.size;
}

/* Copies each element as one word, or as two that overlap. With a constant `word`, and a constant
 * `bytes` if they are equal, the calls to memcpy become single loads and stores. */
static OS_ALWAYS_INLINE void copy_words(char *dst, const char *src, struct axis inner,
                                        struct axis outer, size_t bytes, size_t word)
{
    size_t last = bytes - word;
    for (ptrdiff_t row = 0; row < (ptrdiff_t)outer.size; row++) {
        char *to = dst + row * outer.dst;
        const char *from = src + row * outer.src;
        OS_UNROLL(4)
        for (ptrdiff_t i = 0; i < (ptrdiff_t)inner.size; i++) {
            memcpy(to + i * inner.dst, from + i * inner.src, word);
            if (last)
                memcpy(to + i * inner.dst + last, from + i * inner.src + last, word);
        }
    }
}

static void copy_narrow(char *dst, const char *src, struct axis inner, struct axis outer,
                        size_t bytes)
{
    if (bytes == 1)
        copy_words(dst, src, inner, outer, 1, 1);
    else if (bytes == 2)
        copy_words(dst, src, inner, outer, 2, 2);
    else if (bytes == 3)
        copy_words(dst, src, inner, outer, 3, 2);
    else if (bytes == 4)
        copy_words(dst, src, inner, outer, 4, 4);
    else if (bytes < 8)
        copy_words(dst, src, inner, outer, bytes, 4);
    else if (bytes == 8)
        copy_words(dst, src, inner, outer, 8, 8);
    else if (bytes < 16)
        copy_words(dst, src, inner, outer, bytes, 8);
    else
        copy_words(dst, src, inner, outer, bytes, 16);
}

static void copy_wide(char *dst, const char *src, struct axis rows, size_t bytes,
                      enum move_style style)
{
    if (rows.src >= 0) {
        move_rows(dst, (size_t)rows.dst, src, (size_t)rows.src, bytes, rows.size, style);
        return;
    }
    for (ptrdiff_t row = 0; row < (ptrdiff_t)rows.size; row++)
        move_bytes(dst + row * rows.dst, src + row * rows.src, bytes, style);
}

/* Brings the longest of the later axes to `place`, if the one there is short. */
static void lengthen_axis(struct strided_box *box, unsigned place)
{
    for (unsigned i = place + 1; i < box->rank && box->axes[place].size < MIN_LOOP_ELEMENTS; i++) {
        if (box->axes[i].size > box->axes[place].size)
            swap_axes(&box->axes[place], &box->axes[i]);
    }
}

void box_copy(struct strided_box *box, size_t element_bytes, enum move_style style)
{
    box_simplify(box);
    size_t bytes = box_fold_rows(box, element_bytes);
    const struct axis *axes = box->axes;
    struct box_cursor at = {0};
    if (bytes > MAX_NARROW_BYTES) {
        do
            copy_wide(box->dst + at.dst, box->src + at.src, axes[0], bytes, style);
        while (box_advance(box, 1, &at));
        return;
    }
    lengthen_axis(box, 0);
    lengthen_axis(box, 1);
    do
        copy_narrow(box->dst + at.dst, box->src + at.src, axes[0], axes[1], bytes);
    while (box_advance(box, 2, &at));
}
