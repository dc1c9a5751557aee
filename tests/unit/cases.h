/* The lists of cases in this folder. */
#ifndef UNIT_CASES_H
#define UNIT_CASES_H

#include "support/harness.h"

extern const struct test_case box_cases[];
extern const struct test_case cgroup_cases[];
extern const struct test_case error_cases[];
extern const struct test_case lane_cases[];
extern const struct test_case layout_cases[];
extern const struct test_case layout_tensors_cases[];
extern const struct test_case move_cases[];
extern const struct test_case option_cases[];
extern const struct test_case pci_cases[];
extern const struct test_case pool_cases[];
extern const struct test_case router_cases[];
extern const struct test_case step_cases[];
extern const struct test_case slot_packer_cases[];
extern const struct test_case stripe_cases[];
extern const struct test_case windows_cases[];

#ifdef _WIN32
#define PLATFORM_CASES windows_cases
#else
#define PLATFORM_CASES cgroup_cases, pci_cases
#endif

#endif
