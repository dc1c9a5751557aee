/* The threads that play the GPUs. */
#ifndef EMULATOR_RUNNER_H
#define EMULATOR_RUNNER_H

#include "emulator/gpu/stream.h"

bool runner_start(void);
/* Call it when a stream stops being idle. */
void runner_adopt(struct stream *stream);
/* Call it when work may have become able to run. */
void runner_wake(void);

/* One thread's turn at one piece of work. */
struct turn {
    struct work *work;
    struct context *context;
    CUresult fault; /* that the work caused */
    bool waiting;   /* it may take for ever, so it does not count against the busy threads */
};

void runner_note_waiting(struct turn *turn);
/* How long to sleep in a poll that has been in vain for so long. Needs no lock. */
uint64_t runner_back_off_ns(uint64_t waited_ns);

/* These do a task's work, without the lock. */
void copy_run(const struct task *task);
void kernel_run(struct turn *turn);

#endif
