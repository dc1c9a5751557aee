/* Servers and receivers in one process. check_command.py has those that need several. */
#include "serve/rig.h"

TEST_MAIN(frame_cases, pace_cases, refusal_cases, guest_cases, gpu_cases)
