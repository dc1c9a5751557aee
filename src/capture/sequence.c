/* Counts the gaps in a source's frame numbers. */
#include "capture/ring.h"

#include <string.h>

/* A longer jump means that the numbering restarted, not that four billion frames were lost. */
#define MAX_GAP UINT32_MAX

static uint64_t *word_of(struct sequence *sequence, uint64_t number)
{
    return &sequence->seen[number % SEQUENCE_WINDOW / 64];
}

static uint64_t bit_of(uint64_t number)
{
    return UINT64_C(1) << number % 64;
}

static void begin(struct sequence *sequence, uint64_t number)
{
    memset(sequence->seen, 0, sizeof sequence->seen);
    sequence->begun = true;
    sequence->lowest = number;
    sequence->highest = number;
}

static void advance(struct sequence *sequence, uint64_t number)
{
    uint64_t gap = number - sequence->highest - 1;
    for (uint64_t back = 1; back <= gap && back < SEQUENCE_WINDOW; back++)
        *word_of(sequence, number - back) &= ~bit_of(number - back);
    sequence->missed += gap;
    sequence->highest = number;
}

static void fill_in(struct sequence *sequence, uint64_t number)
{
    if (number > sequence->lowest) {
        sequence->missed--;
        return;
    }
    sequence->missed += sequence->lowest - number - 1;
    sequence->lowest = number;
}

bool sequence_note(struct sequence *sequence, uint64_t number)
{
    uint64_t highest = sequence->highest;
    bool late = sequence->begun && number < highest && highest - number < SEQUENCE_WINDOW &&
                !(*word_of(sequence, number) & bit_of(number));
    sequence->repeated |= sequence->begun && number == highest;
    sequence->moved |= sequence->begun && number != highest;
    if (late)
        fill_in(sequence, number);
    else if (!sequence->begun || number < highest || number - highest > MAX_GAP)
        begin(sequence, number);
    else if (number > highest)
        advance(sequence, number);
    *word_of(sequence, number) |= bit_of(number);
    return late;
}
