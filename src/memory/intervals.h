/* An ordered set of disjoint intervals, with every operation in expected O(log n) time. */
#ifndef MEMORY_INTERVALS_H
#define MEMORY_INTERVALS_H

#include <stdint.h>

/* Embedded in its owner. `end` may be changed in place, as long as nothing comes to overlap. */
struct interval {
    uintptr_t start;
    uintptr_t end;
    struct interval *below;
    struct interval *above;
};

/* Zeroed is empty. */
struct intervals {
    struct interval *root;
};

/* An interval may also equal one in the set. The newest of equals is found first. */
void intervals_insert(struct intervals *set, struct interval *interval);
void intervals_remove(struct intervals *set, struct interval *interval);
/* The interval that holds `point`, or else the first above it, or NULL. */
struct interval *intervals_from(const struct intervals *set, uintptr_t point);

#endif
