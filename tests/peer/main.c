/* Tests of copies between contexts and between GPUs. */
#include "peer/cases.h"

TEST_MAIN(context_cases, machine_cases, probe_cases)
