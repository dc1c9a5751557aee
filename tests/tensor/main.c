/* Tests of the calls that copy, read and write tensors. */
#include "tensor/sample.h"

TEST_MAIN(random_cases, route_cases, stream_cases, refusal_cases, failure_cases)
