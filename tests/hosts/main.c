/* Hosts and drivers of other kinds, as the emulated GPU plays them. */
#include "hosts/cases.h"

TEST_MAIN(grace_cases, driver_cases)
