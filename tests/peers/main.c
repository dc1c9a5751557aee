/* Tests of copies between contexts and between GPUs. */
#include "peers/cases.h"

TEST_MAIN(context_cases, machine_cases, probe_cases)
