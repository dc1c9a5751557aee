/* Whether a destination shares a byte with itself or with its source.
 *
 * An address is a sum of strides times indices, so two equal addresses are a solution of a linear
 * equation in bounded integers. The usual layouts are settled before it comes to solving one.
 */
#include "move/diophantine.h"
#include "move/layout_private.h"

/* Steps of the search. Slices of one array take few, so this is for strides made up by hand. */
#define SEARCH_BUDGET 50000

static gfy_status report(enum diophantine_answer answer, const char *other)
{
    if (answer == DIOPHANTINE_SOLVABLE)
        return error_set(GFY_ERROR_ARGUMENT, "the destination overlaps %s", other);
    if (answer == DIOPHANTINE_UNDECIDED)
        return error_set(
            GFY_ERROR_ARGUMENT,
            "overlap of the destination with %s cannot be ruled out, since the strides "
            "are too irregular. Copy in smaller parts, or through a contiguous tensor",
            other);
    return GFY_OK;
}

/* Whether two elements meet whose indices first differ in dimension `outer`. There they differ by
 * 1 or more. Further in they differ by any amount of either sign, which is shifted to start at 0;
 * `inner_distance` is the sum of those shifts. */
static enum diophantine_answer meets_itself(const struct layout *layout, uint32_t outer,
                                            uint64_t inner_distance, uint32_t *budget)
{
    const struct view *dst = &layout->dst;
    uint64_t stride = (uint64_t)dst->strides[outer];
    struct diophantine_term terms[LAYOUT_MAX_DIMENSIONS + 1];
    uint32_t count = 0;
    terms[count++] = (struct diophantine_term){stride, layout->shape[outer] - 2};
    for (uint32_t i = outer + 1; i < layout->dimensions; i++)
        terms[count++] =
            (struct diophantine_term){(uint64_t)dst->strides[i], 2 * (layout->shape[i] - 1)};
    terms[count++] = (struct diophantine_term){1, 2 * ((uint64_t)dst->element.bytes - 1)};
    return diophantine_solve(terms, count, inner_distance - stride, budget);
}

gfy_status layout_check_distinct(const struct layout *layout)
{
    if (layout->dst.strides[0] == 0)
        return report(DIOPHANTINE_SOLVABLE, "itself: it has a stride of 0");
    uint32_t budget = SEARCH_BUDGET;
    uint64_t inner_distance = layout->dst.element.bytes - 1;
    for (uint32_t i = layout->dimensions; i-- > 0;) {
        uint64_t stride = (uint64_t)layout->dst.strides[i];
        /* Usually each stride steps over all that lies inside it. */
        if (stride <= inner_distance)
            TRY(report(meets_itself(layout, i, inner_distance, &budget), "itself"));
        inner_distance += stride * (layout->shape[i] - 1);
    }
    return GFY_OK;
}

/* Terms for the distance of any of a view's bytes from its lowest, or equally from its highest. */
static uint32_t add_terms(struct diophantine_term *terms, const struct layout *layout,
                          const struct view *view)
{
    for (uint32_t i = 0; i < layout->dimensions; i++)
        terms[i] =
            (struct diophantine_term){stride_magnitude(view->strides[i]), layout->shape[i] - 1};
    terms[layout->dimensions] = (struct diophantine_term){1, view->element.bytes - 1};
    return layout->dimensions + 1;
}

gfy_status layout_check_apart(const struct layout *layout)
{
    uint64_t dst_lowest, dst_bytes, src_lowest, src_bytes;
    layout_reach(layout, &layout->dst, &dst_lowest, &dst_bytes);
    layout_reach(layout, &layout->src, &src_lowest, &src_bytes);
    if (dst_lowest + dst_bytes <= src_lowest || src_lowest + src_bytes <= dst_lowest)
        return GFY_OK;

    /* A shared byte is so far above the destination's lowest, and so far below the source's
     * highest. */
    struct diophantine_term terms[SIDES * (LAYOUT_MAX_DIMENSIONS + 1)];
    uint32_t count = add_terms(terms, layout, &layout->dst);
    count += add_terms(terms + count, layout, &layout->src);
    uint32_t budget = SEARCH_BUDGET;
    uint64_t distance = src_lowest + src_bytes - 1 - dst_lowest;
    return report(diophantine_solve(terms, count, distance, &budget), "the source");
}
