/* Loads the tests' GenTL producer, and reaches its plan. */
#ifndef CAPTURE_GENTL_LOAD_H
#define CAPTURE_GENTL_LOAD_H

#include "capture/fixture.h"
#include "capture/gentl/plan.h"

extern struct plan *plan;

/* A file that is built beside the test. */
struct path rig_path(const char *name);
/* Gives the plan its defaults, if this is the first call. */
void rig_load(void);

#endif
