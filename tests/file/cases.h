/* The lists of cases on files. */
#ifndef FILE_CASES_H
#define FILE_CASES_H

#include "support/harness.h"

extern const struct test_case range_cases[], opening_cases[], order_cases[], fault_cases[],
    sweep_cases[], mapped_cases[];

#endif
