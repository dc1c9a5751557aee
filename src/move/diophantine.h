/* Whether a bounded linear Diophantine equation has a solution. */
#ifndef MOVE_DIOPHANTINE_H
#define MOVE_DIOPHANTINE_H

#include <stdint.h>

/* `coefficient` times an unknown integer from 0 to `bound`. Either may be 0. */
struct diophantine_term {
    uint64_t coefficient;
    uint64_t bound;
};

enum diophantine_answer {
    DIOPHANTINE_UNSOLVABLE,
    DIOPHANTINE_SOLVABLE,
    DIOPHANTINE_UNDECIDED
};

/* Whether the terms can add up to `sum`. Their greatest sum must be below 2^63, and they are
 * overwritten. The problem is NP-hard, so each step is taken from `budget`, and the answer is
 * DIOPHANTINE_UNDECIDED if that runs out. */
enum diophantine_answer diophantine_solve(struct diophantine_term *terms, uint32_t count,
                                          uint64_t sum, uint32_t *budget);

#endif
