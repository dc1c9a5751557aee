/* Turns a camera's frame ids into numbers that keep rising. */
#include "capture/numbering.h"

void numbering_note_start(struct numbering *numbering, uint64_t first_number)
{
    numbering->state = NUMBERING_STARTED;
    numbering->start_offset = first_number;
}

void numbering_note_outage(struct numbering *numbering)
{
    if (numbering->state == NUMBERING_RUNS)
        numbering->state = NUMBERING_AFTER_OUTAGE;
}

static uint64_t estimate_missed(const struct numbering *numbering, uint64_t now_ns)
{
    if (numbering->next - 1 <= numbering->first || numbering->last_ns <= numbering->first_ns)
        return 0;
    double period_ns = (double)(numbering->last_ns - numbering->first_ns) /
                       (double)(numbering->next - 1 - numbering->first);
    double periods = (double)(now_ns - numbering->last_ns) / period_ns;
    return periods >= 1 && periods < UINT32_MAX ? (uint64_t)(periods - 0.5) : 0;
}

uint64_t numbering_next(struct numbering *numbering, uint64_t id, uint64_t now_ns)
{
    if (numbering->state == NUMBERING_AFTER_OUTAGE)
        numbering->offset = numbering->next + estimate_missed(numbering, now_ns) - id;
    if (numbering->state == NUMBERING_STARTED) {
        if (!numbering->begun || id <= numbering->last_id)
            numbering->offset = numbering->start_offset;
        numbering->first = id + numbering->offset;
        numbering->first_ns = now_ns;
    }
    numbering->state = NUMBERING_RUNS;
    numbering->begun = true;
    numbering->last_id = id;
    numbering->last_ns = now_ns;
    numbering->next = id + numbering->offset + 1;
    return id + numbering->offset;
}
