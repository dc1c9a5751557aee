/* Reading and writing files. */
#include "file/cases.h"

TEST_MAIN(range_cases, opening_cases, order_cases, fault_cases, sweep_cases, mapped_cases)
