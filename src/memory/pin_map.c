/* Cuts addresses into spans at the edges of pins and registrations, and counts the pins on each. */
#include "memory/pin_map.h"

#include "memory/intervals.h"
#include "os/thread.h"

#include <stdlib.h>

struct span {
    struct interval range; /* first, so that an interval is its span */
    struct registration *registration;
    size_t pins;
    /* How many pins start and end with this span. Spans are never joined across a pin's edge, so
     * pin_map_release never has to allocate. */
    size_t starting;
    size_t ending;
    bool lapsed;
};

static struct {
    os_mutex lock; /* guards the spans; never held across a call to the driver */
    struct intervals spans;
    _Atomic size_t lapsed_bytes;
} map;

/* The first span that has a byte in the range. */
static struct span *first_in(uintptr_t start, uintptr_t end)
{
    struct interval *found = start < end ? intervals_from(&map.spans, start) : NULL;
    return found && found->start < end ? (struct span *)found : NULL;
}

static struct span *next_in(const struct span *span, uintptr_t end)
{
    return first_in(span->range.end, end);
}

static size_t bytes_of(const struct span *span)
{
    return span->range.end - span->range.start;
}

static bool cut_at(uintptr_t point)
{
    struct span *lower = first_in(point, point + 1);
    if (!lower || lower->range.start == point)
        return true;
    struct span *upper = malloc(sizeof *upper);
    if (!upper)
        return false;
    *upper = *lower;
    lower->range.end = point;
    lower->ending = 0;
    upper->range.start = point;
    upper->starting = 0;
    intervals_insert(&map.spans, &upper->range);
    return true;
}

static bool fill_gaps(uintptr_t at, uintptr_t end)
{
    while (at < end) {
        struct span *span = first_in(at, end);
        if (!span || span->range.start > at) {
            struct interval gap = {.start = at, .end = span ? span->range.start : end};
            span = malloc(sizeof *span);
            if (!span)
                return false;
            *span = (struct span){.range = gap};
            intervals_insert(&map.spans, &span->range);
        }
        at = span->range.end;
    }
    return true;
}

static bool can_join(const struct span *lower, const struct span *upper)
{
    return lower->range.end == upper->range.start && !lower->ending && !upper->starting &&
           lower->registration == upper->registration && lower->lapsed == upper->lapsed;
}

/* Frees the unused spans in and beside a range, and joins neighbours that no longer differ. */
static void tidy(uintptr_t start, uintptr_t end)
{
    struct span *kept = NULL;
    struct span *span;
    for (uintptr_t at = start - 1; (span = first_in(at, end + 1)) != NULL;) {
        at = span->range.end;
        bool empty = !span->pins && !span->registration;
        if (!empty && !(kept && can_join(kept, span))) {
            kept = span;
            continue;
        }
        intervals_remove(&map.spans, &span->range);
        if (!empty) {
            kept->range.end = span->range.end;
            kept->ending = span->ending;
        }
        free(span);
    }
}

bool pin_map_hold(uintptr_t start, uintptr_t end)
{
    os_mutex_lock(&map.lock);
    bool ready = cut_at(start) && cut_at(end) && fill_gaps(start, end);
    if (ready) {
        for (struct span *span = first_in(start, end); span; span = next_in(span, end)) {
            span->starting += span->range.start == start;
            span->ending += span->range.end == end;
            if (span->pins++ == 0 && span->registration)
                span->registration->held_bytes += bytes_of(span);
        }
    } else {
        tidy(start, end);
    }
    os_mutex_unlock(&map.lock);
    return ready;
}

static void lapse(struct span *span)
{
    span->registration->held_bytes -= bytes_of(span);
    if (span->lapsed)
        return;
    span->lapsed = true;
    span->registration->lapsed_bytes += bytes_of(span);
    atomic_fetch_add(&map.lapsed_bytes, bytes_of(span));
}

struct registration *pin_map_release(uintptr_t start, uintptr_t end)
{
    struct registration *unused = NULL;
    os_mutex_lock(&map.lock);
    for (struct span *span = first_in(start, end); span; span = next_in(span, end)) {
        span->starting -= span->range.start == start;
        span->ending -= span->range.end == end;
        if (--span->pins || !span->registration)
            continue;
        lapse(span);
        if (!span->registration->held_bytes) {
            span->registration->next_unused = unused;
            unused = span->registration;
        }
    }
    tidy(start, end);
    os_mutex_unlock(&map.lock);
    return unused;
}

bool pin_map_attach(struct registration *registration)
{
    uintptr_t start = registration->start, end = registration->end;
    os_mutex_lock(&map.lock);
    bool ready = cut_at(start) && cut_at(end);
    if (ready) {
        registration->held_bytes = end - start;
        registration->lapsed_bytes = 0;
        for (struct span *span = first_in(start, end); span; span = next_in(span, end))
            span->registration = registration;
    }
    os_mutex_unlock(&map.lock);
    return ready;
}

void pin_map_detach(struct registration *registration)
{
    uintptr_t start = registration->start, end = registration->end;
    os_mutex_lock(&map.lock);
    for (struct span *span = first_in(start, end); span; span = next_in(span, end)) {
        span->registration = NULL;
        span->lapsed = false;
    }
    atomic_fetch_sub(&map.lapsed_bytes, registration->lapsed_bytes);
    tidy(start, end);
    os_mutex_unlock(&map.lock);
}

bool pin_map_find(uintptr_t address, struct pin_range_state *state)
{
    os_mutex_lock(&map.lock);
    const struct span *span = first_in(address, address + 1);
    if (span)
        *state = (struct pin_range_state){
            .start = span->range.start,
            .end = span->range.end,
            .registration = span->registration,
            .lapsed = span->lapsed,
            .beside_lapsed = span->registration && span->registration->lapsed_bytes,
        };
    os_mutex_unlock(&map.lock);
    return span != NULL;
}

bool pin_map_has_lapsed(void)
{
    return atomic_load(&map.lapsed_bytes) != 0;
}
