/* The tests of the source datadev. */
#include "capture/datadev/rig.h"

TEST_MAIN(frame_cases, direct_cases, host_cases, send_cases, refusal_cases, platform_cases)
