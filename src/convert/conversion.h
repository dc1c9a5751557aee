/* The conversion of packed elements from one type to another, as a chain of loops. */
#ifndef CONVERT_CONVERSION_H
#define CONVERT_CONVERSION_H

#include "base/move.h"
#include "convert/loops.h"

/* A swap of bytes, a loop to a type in the middle, a loop from it, and another swap. */
#define CONVERSION_MAX_STAGES 4

struct conversion {
    size_t dst_bytes, src_bytes; /* of one element */
    unsigned stage_count;        /* 0 if the bytes are only copied */
    convert_loop *stages[CONVERSION_MAX_STAGES];
};

/* Uses portable_loops for whatever `loops` lacks. */
struct conversion conversion_plan(struct element to, struct element from,
                                  const struct loops *loops);

/* The conversion has at least one stage, and the thread is between float_mode_enter and
 * float_mode_leave. */
void conversion_run(const struct conversion *conversion, char *dst, const char *src, size_t count,
                    struct prefetch ahead, enum move_style style);

#endif
