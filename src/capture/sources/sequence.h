/* Counts the gaps in a source's frame numbers, which may arrive out of order. */
#ifndef CAPTURE_SOURCES_SEQUENCE_H
#define CAPTURE_SOURCES_SEQUENCE_H

#include <stdbool.h>
#include <stdint.h>

/* A frame can be overtaken by at most a ring's worth of others. */
#define SEQUENCE_WINDOW 1024

/* Zeroed has seen nothing. */
struct sequence {
    bool begun;
    bool repeated; /* a number came twice running */
    bool moved;    /* two numbers have differed */
    uint64_t lowest;
    uint64_t highest;
    uint64_t missed;
    uint64_t seen[SEQUENCE_WINDOW / 64]; /* for the numbers that end with `highest` */
};

/* Returns whether the number fills an earlier gap. Any other step back restarts the numbering. */
bool sequence_note(struct sequence *sequence, uint64_t number);

/* Whether the source gives every frame the same number, and so says nothing of its losses. */
static inline bool sequence_is_stuck(const struct sequence *sequence)
{
    return sequence->repeated && !sequence->moved;
}

#endif
