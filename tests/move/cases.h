/* The lists of cases in this folder. */
#ifndef MOVE_CASES_H
#define MOVE_CASES_H

#include "support/array.h"

extern const struct test_case array_cases[];
extern const struct test_case batch_cases[];
extern const struct test_case box_cases[];
extern const struct test_case limit_cases[];

#endif
