/* Fibers: stacks that take turns on the calling thread. */
#ifndef EMULATOR_FIBERS_H
#define EMULATOR_FIBERS_H

#include <stdint.h>

/* Kernels need little of it, but a sanitizer's report does. Only the pages touched take memory. */
#define FIBER_STACK_BYTES ((size_t)256 << 10)

/* Makes fibers 0 to count - 1, and calls the thread itself fiber `count`. Each begins in `entry`,
 * which must not return. A thread has one set at a time. Returns NULL on failure. */
struct fibers *fibers_make(uint32_t count, void (*entry)(void));
/* `from` is the running fiber, and `to` is another. Returns when one switches back. */
void fibers_switch(struct fibers *fibers, uint32_t from, uint32_t to);
/* Called by the thread itself. The fibers are dropped wherever they stand. */
void fibers_free(struct fibers *fibers);

#endif
