/* Runs a kernel's blocks, and the threads of each. Nothing here is called with the lock. */
#ifndef EMULATOR_GRID_H
#define EMULATOR_GRID_H

#include "emulator/gpu/work.h"

/* Returns false, having run nothing, if memory runs out. */
bool grid_run(const struct task *task);
/* Called by a thread of the kernel: drops them all, and makes grid_run return. */
_Noreturn void grid_stop(void);

#endif
