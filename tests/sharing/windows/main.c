/* The cases that Windows can run. */
#include "sharing/cases.h"

TEST_MAIN(pool_cases, variable_cases)
