/* All the cases. */
#include "sharing/posix/threads.h"

TEST_MAIN(pool_cases, variable_cases, core_cases, priority_cases, cancel_cases, stall_cases)
