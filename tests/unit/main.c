/* Tests of private parts, where the public interface cannot reach every case. */
#include "unit/cases.h"

TEST_MAIN(error_cases, move_cases, PLATFORM_CASES, box_cases, option_cases, pool_cases, lane_cases,
          step_cases, router_cases, slot_packer_cases, stripe_cases, layout_cases,
          layout_tensors_cases)
