/* The lists of cases on pins, and what they share. */
#ifndef MEMORY_CASES_H
#define MEMORY_CASES_H

#include "support/mirror.h"

extern const struct test_case interval_cases[], overlap_cases[], mapping_cases[], failure_cases[],
    race_cases[], lookup_cases[];

gfy_pinned *pin_part(gfy_engine *engine, uint8_t *base, size_t start, size_t end);
/* Whether a copy may use the address without staging. */
bool is_registered(const void *address);
/* The driver registers a range only if nobody has any of it. */
void check_all_unregistered(const uint8_t *address, size_t bytes);

#endif
