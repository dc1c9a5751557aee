/* Tests of boxes, arrays and batches. */
#include "move/cases.h"

TEST_MAIN(box_cases, array_cases, batch_cases, limit_cases)
