/* Tests of gfy_copy and the engine. */
#include "copy/cases.h"

TEST_MAIN(kind_cases, order_cases, route_cases, refusal_cases, stall_cases, graph_cases,
          replay_cases, resident_cases, random_cases, striped_cases, guest_cases, fault_cases,
          green_cases, access_cases)
