/* Runs a stream's steps while there are any, and sleeps while there are none. */
#include "staging/gpu_context.h"

#include "os/clock.h"

/* This outlasts the link's time for a chunk, so the thread stays awake within a running job. */
#define SPIN_NS (300 * OS_MICROSECOND)
#define SPIN_BEFORE_NAP_NS (10 * OS_MICROSECOND)
/* A failed context brings no news, so the driver is asked this often. */
#define FAULT_POLL_NS (10 * OS_MILLISECOND)

static bool take_step(struct gpu_context *context, struct stream_state *state)
{
    struct lane *own = state->lane;
    return (own && lane_help(own, state)) || lane_help(&context->lanes[CONTEXT_SHARED_LANE], state);
}

void gpu_context_help(struct gpu_context *context, struct stream_state *state, CUstream stream)
{
    uint32_t jobs = state->runs;
    uint64_t idle_since = 0;
    for (uint32_t news = state->news; (int32_t)(jobs - state->runs_retired) > 0;
         news = state->news) {
        if (take_step(context, state)) {
            idle_since = 0;
            continue;
        }
        uint64_t now = os_clock_ns();
        idle_since = idle_since ? idle_since : now;
        if (now - idle_since < SPIN_BEFORE_NAP_NS) {
            os_thread_relax();
        } else if (now - idle_since < SPIN_NS) {
            os_thread_nap();
        } else {
            if (context->cuda->cuStreamQuery(stream) != CUDA_ERROR_NOT_READY)
                return;
            stream_state_await_news(state, news, FAULT_POLL_NS);
            idle_since = state->news == news ? idle_since : 0;
        }
    }
}
