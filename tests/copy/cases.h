/* The lists of cases in this folder. */
#ifndef COPY_CASES_H
#define COPY_CASES_H

#include "support/mirror.h"

/* More than the largest ring of engine_open's engine, and ragged. */
#define WRAPPING_BYTES (700 * KIB + 3)

extern const struct test_case access_cases[];
extern const struct test_case fault_cases[];
extern const struct test_case graph_cases[];
extern const struct test_case green_cases[];
extern const struct test_case guest_cases[];
extern const struct test_case kind_cases[];
extern const struct test_case order_cases[];
extern const struct test_case random_cases[];
extern const struct test_case refusal_cases[];
extern const struct test_case replay_cases[];
extern const struct test_case resident_cases[];
extern const struct test_case route_cases[];
extern const struct test_case stall_cases[];
extern const struct test_case striped_cases[];

#endif
