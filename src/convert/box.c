/* Copies a box's bytes, two axes at a time. */
#include "convert/box.h"

#include "convert/transpose.h"
#include "os/compiler.h"

#include <string.h>

/* An inner loop this long hides the cost of starting it. */
#define MIN_LOOP_ELEMENTS 16
/* Wider elements are copied as rows, with prefetching and in the caller's style. */
#define MAX_NARROW_BYTES 32
/* A broadcast is stored as two vectors at a time. */
#define FILL_BYTES 32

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

/* Copies an element as one word, or as two that overlap. With a constant `word`, and a constant
 * `bytes` if they are equal, the calls to memcpy become single loads and stores. */
static OS_ALWAYS_INLINE void copy_element(char *dst, const char *src, size_t bytes, size_t word)
{
    memcpy(dst, src, word);
    if (bytes != word)
        memcpy(dst + bytes - word, src + bytes - word, word);
}

static OS_ALWAYS_INLINE void copy_row(char *dst, const char *src, struct axis row, size_t bytes,
                                      size_t word, ptrdiff_t ahead)
{
    ptrdiff_t i = 0;
    for (; i + 4 <= (ptrdiff_t)row.size; i += 4) {
        char *to = dst + i * row.dst;
        const char *from = src + i * row.src;
        OS_PREFETCH(from + ahead);
        OS_UNROLL(4)
        for (ptrdiff_t j = 0; j < 4; j++)
            copy_element(to + j * row.dst, from + j * row.src, bytes, word);
    }
    for (; i < (ptrdiff_t)row.size; i++)
        copy_element(dst + i * row.dst, src + i * row.src, bytes, word);
}

/* Repeats one element over a packed row of at least FILL_BYTES. */
static OS_ALWAYS_INLINE void fill_row(char *dst, const char *src, size_t count, size_t bytes)
{
    char pattern[FILL_BYTES];
    for (size_t i = 0; i < FILL_BYTES; i += bytes)
        memcpy(pattern + i, src, bytes);
    size_t last = count * bytes - FILL_BYTES;
    for (size_t i = 0; i < last; i += FILL_BYTES)
        memcpy(dst + i, pattern, FILL_BYTES);
    memcpy(dst + last, pattern, FILL_BYTES);
}

static OS_ALWAYS_INLINE void copy_words(char *dst, const char *src, struct axis inner,
                                        struct axis outer, size_t bytes, size_t word,
                                        ptrdiff_t ahead)
{
    bool fill = bytes == word && !inner.src && inner.dst == (ptrdiff_t)word &&
                inner.size * word >= FILL_BYTES;
    for (ptrdiff_t row = 0; row < (ptrdiff_t)outer.size; row++) {
        if (fill)
            fill_row(dst + row * outer.dst, src + row * outer.src, inner.size, word);
        else
            copy_row(dst + row * outer.dst, src + row * outer.src, inner, bytes, word, ahead);
    }
}

static void copy_narrow(char *dst, const char *src, struct axis inner, struct axis outer,
                        size_t bytes, ptrdiff_t ahead)
{
    if (transpose_suits(inner, outer, bytes))
        transpose_plane(dst, src, inner, outer, bytes, ahead);
    else if (bytes == 1)
        copy_words(dst, src, inner, outer, 1, 1, ahead);
    else if (bytes == 2)
        copy_words(dst, src, inner, outer, 2, 2, ahead);
    else if (bytes == 3)
        copy_words(dst, src, inner, outer, 3, 2, ahead);
    else if (bytes == 4)
        copy_words(dst, src, inner, outer, 4, 4, ahead);
    else if (bytes < 8)
        copy_words(dst, src, inner, outer, bytes, 4, ahead);
    else if (bytes == 8)
        copy_words(dst, src, inner, outer, 8, 8, ahead);
    else if (bytes < 16)
        copy_words(dst, src, inner, outer, bytes, 8, ahead);
    else
        copy_words(dst, src, inner, outer, bytes, 16, ahead);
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

/* Puts the two axes for copy_narrow first. */
static void choose_plane(struct strided_box *box, size_t bytes)
{
    for (unsigned i = 1; i < box->rank; i++) {
        if (transpose_suits(box->axes[0], box->axes[i], bytes)) {
            swap_axes(&box->axes[1], &box->axes[i]);
            return;
        }
    }
    lengthen_axis(box, 0);
    lengthen_axis(box, 1);
}

void box_copy(struct strided_box *box, size_t element_bytes, ptrdiff_t ahead, enum move_style style)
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
    choose_plane(box, bytes);
    do
        copy_narrow(box->dst + at.dst, box->src + at.src, axes[0], axes[1], bytes, ahead);
    while (box_advance(box, 2, &at));
}
