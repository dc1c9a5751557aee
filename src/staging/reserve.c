/* A stream keeps its lane while it has transfers queued there, so it never waits for another
 * stream's. When all lanes are taken, a pump can wait its turn on the shared lane without holding
 * anything. Only a job that no pump can run must queue behind another stream. */
#include "staging/launch.h"

#include "base/log.h"

static struct lane *own_or_idle_lane(struct gpu_context *context, const struct stream_state *state)
{
    struct lane *own = state->lane;
    if (own && own->owner == state && !own->reserved && !lane_is_idle(own))
        return own;
    /* The largest rings come first. */
    for (size_t i = 0; i < CONTEXT_PRIVATE_LANES; i++)
        if (!context->lanes[i].reserved && lane_is_idle(&context->lanes[i]))
            return &context->lanes[i];
    return NULL;
}

/* Best is a lane that no stalled stream can hold. Failing that, those who must queue all do so on
 * one lane, which leaves the others to their streams. */
static struct lane *lane_to_take_over(struct gpu_context *context, bool *worth_waiting)
{
    struct lane *chosen = NULL;
    *worth_waiting = false;
    for (size_t i = 0; i < CONTEXT_PRIVATE_LANES; i++) {
        struct lane *lane = &context->lanes[i];
        *worth_waiting |= lane->reserved;
        if (lane->reserved || lane->owner->event_stale)
            continue;
        /* The owner's event covers its later transfers too, and those may be stalled. */
        if (lane_is_running_out(lane) && lane->owner->calls == lane->owner_calls)
            return lane;
        if (!chosen || chosen != context->last_taken_over)
            chosen = lane;
    }
    return chosen;
}

/* Under the context's lock. `former` is set to the stream that this one must wait for. */
static struct lane *choose_lane(struct gpu_context *context, struct stream_state *state,
                                bool may_share, struct stream_state **former)
{
    for (bool worth_waiting = true; worth_waiting;) {
        struct lane *lane = own_or_idle_lane(context, state);
        if (lane)
            return lane;
        if (may_share)
            return &context->lanes[CONTEXT_PRIVATE_LANES];
        lane = lane_to_take_over(context, &worth_waiting);
        if (lane) {
            *former = lane->owner;
            return context->last_taken_over = lane;
        }
        if (worth_waiting)
            os_condition_wait(&context->lane_released, &context->lock, OS_FOREVER);
    }
    return NULL;
}

static void unreserve(struct gpu_context *context, struct lane *lane, struct stream_state *owner)
{
    os_mutex_lock(&context->lock);
    lane->owner = owner;
    lane->reserved = false;
    os_condition_broadcast(&context->lane_released);
    os_mutex_unlock(&context->lock);
}

/* The former owner's event was recorded after its last job on the lane. If its state has been
 * reused since, that job is over, and the wait is merely needless. */
static gfy_status wait_for_former(struct submission *submission, struct lane *lane,
                                  struct stream_state *former)
{
    LOG(LOG_WARN, "every lane is taken, so stream %p queues behind another stream's transfers",
        (void *)submission->stream);
    gfy_status status = SUBMIT(submission, cuStreamWaitEvent, submission->stream, former->event, 0);
    if (status != GFY_OK)
        unreserve(submission->context, lane, former);
    return status;
}

gfy_status lane_reserve(struct submission *submission, bool may_share, struct lane **reserved)
{
    struct gpu_context *context = submission->context;
    struct stream_state *former = NULL;
    os_mutex_lock(&context->lock);
    struct lane *lane = choose_lane(context, submission->state, may_share, &former);
    if (lane && !lane->shared) {
        lane->reserved = true;
        submission->state->lane = lane;
    }
    os_mutex_unlock(&context->lock);
    *reserved = lane;
    if (!lane)
        return error_set(GFY_ERROR_DRIVER,
                         "earlier failures of the driver have left no staging memory free. Close "
                         "the engine and open it again");
    return former ? wait_for_former(submission, lane, former) : GFY_OK;
}

void lane_release(struct submission *submission, struct lane *lane)
{
    if (lane->shared)
        return;
    submission_record(submission);
    lane->owner_calls = submission->state->calls;
    unreserve(submission->context, lane, submission->state);
}
