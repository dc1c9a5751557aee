/* Windows cannot serve frames. */
#include "stress/chores.h"

void serve_frames(struct rig rig, const CUcontext contexts[2])
{
    (void)rig, (void)contexts;
    chore_leave_out("it needs Linux");
}
