/* The lists of cases on hosts and drivers of other kinds. */
#ifndef HOSTS_CASES_H
#define HOSTS_CASES_H

#include "support/mirror.h"

extern const struct test_case grace_cases[], driver_cases[];

#endif
