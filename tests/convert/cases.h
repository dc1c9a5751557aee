/* The cases of the CPU's copy between tensors. None needs a GPU. */
#ifndef CONVERT_CASES_H
#define CONVERT_CASES_H

#include "support/harness.h"

extern const struct test_case value_cases[], layout_cases[];

#endif
