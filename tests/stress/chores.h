/* What the application does beside the stress program's copies, each on a thread of its own. */
#ifndef STRESS_CHORES_H
#define STRESS_CHORES_H

#include "support/mirror.h"

struct chore {
    const char *name;
    /* Makes what it needs, checks its result, and frees all of it. The first context is current. */
    void (*take_turn)(struct rig rig, const CUcontext contexts[2]);
};

/* Says that this thread's chore cannot be done on this machine. */
void chore_leave_out(const char *why);

/* cameras.c */
void convert_frames(struct rig rig, const CUcontext contexts[2]);
void match_gentl_frames(struct rig rig, const CUcontext contexts[2]);

/* serving.c */
void serve_frames(struct rig rig, const CUcontext contexts[2]);

extern const struct chore chores[];
extern const size_t chore_count;

#endif
