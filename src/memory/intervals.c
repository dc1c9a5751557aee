/* A treap: a search tree by start, and a heap by a hash of the start, which keeps it shallow. */
#include "memory/intervals.h"

#include <stddef.h>

/* Addresses come in regular steps, so every bit must be mixed into every other. */
static uint64_t rank_of(const struct interval *interval)
{
    uint64_t bits = interval->start;
    for (int round = 0; round < 3; round++)
        bits = (bits ^ (bits >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
    return bits;
}

static struct interval **toward(struct interval *parent, const struct interval *interval)
{
    return interval->start < parent->start ? &parent->below : &parent->above;
}

void intervals_insert(struct intervals *set, struct interval *interval)
{
    uint64_t rank = rank_of(interval);
    struct interval **link = &set->root;
    while (*link && rank_of(*link) > rank)
        link = toward(*link, interval);

    /* The new interval replaces this subtree, which is split into its two children. */
    struct interval *rest = *link;
    struct interval **below = &interval->below;
    struct interval **above = &interval->above;
    *link = interval;
    while (rest) {
        if (rest->start < interval->start) {
            *below = rest;
            below = &rest->above;
            rest = rest->above;
        } else {
            *above = rest;
            above = &rest->below;
            rest = rest->below;
        }
    }
    *below = NULL;
    *above = NULL;
}

void intervals_remove(struct intervals *set, struct interval *interval)
{
    struct interval **link = &set->root;
    while (*link != interval)
        link = toward(*link, interval);

    /* The removed interval's two children are merged in its place. */
    struct interval *below = interval->below;
    struct interval *above = interval->above;
    while (below && above) {
        if (rank_of(below) > rank_of(above)) {
            *link = below;
            link = &below->above;
            below = below->above;
        } else {
            *link = above;
            link = &above->below;
            above = above->below;
        }
    }
    *link = below ? below : above;
}

struct interval *intervals_from(const struct intervals *set, uintptr_t point)
{
    struct interval *found = NULL;
    for (struct interval *at = set->root; at;) {
        if (point < at->end) {
            found = at;
            at = at->below;
        } else {
            at = at->above;
        }
    }
    return found;
}
