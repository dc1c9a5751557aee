/* Which stream has which lane. A stream keeps its lane while it has jobs queued there, so it never
 * waits for another stream's. When all are taken, another is pinned. Past the cap, a pump can wait
 * its turn on the shared lane, and only a job that no pump can run must queue behind another
 * stream.
 */
#include "staging/launch.h"

#include "base/log.h"

#define MAX_ADDED_RING_BYTES (4 * MIB)
/* An added ring takes at most this fraction of what is left of the cap, so that 24 more fit. */
#define SHARE_OF_CAP 16

static size_t lanes_for(const struct gpu_context *context, enum lane_use use)
{
    return use == LANE_FOR_LOAN ? CONTEXT_SHARED_LANE : context->lane_count;
}

/* An upload behind other work marks no end, so the lane's event is asked instead. */
static bool is_free(const struct gpu_context *context, struct lane *lane)
{
    if (lane->reserved || lane->kind != LANE_PRIVATE)
        return false;
    if (lane->end_unmarked && !lane_has_runs(lane) &&
        context->cuda->cuEventQuery(lane->event) == CUDA_SUCCESS) {
        lane_mark(lane, lane->end);
        lane->end_unmarked = false;
    }
    return lane_is_idle(lane);
}

static struct lane *own_or_free_lane(struct gpu_context *context, const struct stream_state *state,
                                     enum lane_use use)
{
    struct lane *own = state->lane;
    size_t count = lanes_for(context, use);
    if (own && own < context->lanes + count && own->owner == state && !own->reserved &&
        !is_free(context, own))
        return own;
    /* The largest rings come first. */
    for (size_t i = 0; i < count; i++)
        if (is_free(context, &context->lanes[i]))
            return &context->lanes[i];
    return NULL;
}

/* Best is a lane that no stalled stream can hold. Failing that, those who must queue all do so on
 * one lane, which leaves the others to their streams. */
static struct lane *lane_to_take_over(struct gpu_context *context, enum lane_use use,
                                      bool *worth_waiting)
{
    struct lane *chosen = NULL;
    *worth_waiting = false;
    for (size_t i = 0; i < lanes_for(context, use); i++) {
        struct lane *lane = &context->lanes[i];
        *worth_waiting |= lane->reserved;
        if (lane->reserved || !lane->owner || lane->owner->event_stale)
            continue;
        /* The owner's event covers its later transfers too, and those may be stalled. */
        if (lane_is_running_out(lane) && lane->owner->calls == lane->owner_calls)
            return lane;
        if (!chosen || chosen != context->last_taken_over)
            chosen = lane;
    }
    return chosen;
}

static gfy_status equip(struct gpu_context *context, struct lane *lane, size_t ring_bytes)
{
    if (!lane->event)
        TRY(CUDA_CALL(context->cuda, cuEventCreate, &lane->event, CU_EVENT_DISABLE_TIMING));
    return gpu_context_pin_ring(context, lane, ring_bytes);
}

/* Pinning takes a millisecond or two, but does not wait for the GPU. The lane comes reserved. */
static struct lane *add_lane(struct gpu_context *context)
{
    struct lane *lane = NULL;
    os_mutex_lock(&context->growing);
    size_t share =
        size_min(gpu_context_unpinned_bytes(context) / SHARE_OF_CAP, MAX_ADDED_RING_BYTES);
    if (context->lane_count < CONTEXT_MAX_LANES && share >= 2 * context->max_fragment_bytes)
        lane = &context->lanes[context->lane_count];
    if (lane && equip(context, lane, size_floor_power_of_two(share)) != GFY_OK) {
        LOG(LOG_WARN, "GPU %d gets no further lane: %s", context->gpu, gfy_last_error());
        lane = NULL;
    }
    if (lane) {
        LOG(LOG_INFO, "GPU %d: every lane has a stream, so one with a ring of %zu bytes is added",
            context->gpu, lane->ring_bytes);
        lane->reserved = true;
        lane_join_pools(lane, context->pools);
        context->lane_count++;
    }
    os_mutex_unlock(&context->growing);
    return lane;
}

/* Under the context's lock, which it may drop. `former` is set to a stream to wait for. */
static struct lane *choose_lane(struct gpu_context *context, struct stream_state *state,
                                enum lane_use use, struct stream_state **former)
{
    struct lane *lane = own_or_free_lane(context, state, use);
    if (!lane && use != LANE_FOR_LOAN) {
        os_mutex_unlock(&context->lock);
        lane = add_lane(context);
        os_mutex_lock(&context->lock);
    }
    for (bool worth_waiting = true; !lane && worth_waiting;) {
        lane = own_or_free_lane(context, state, use);
        if (lane)
            break;
        if (use == LANE_FOR_JOB_OR_PUMP)
            return &context->lanes[CONTEXT_SHARED_LANE];
        lane = lane_to_take_over(context, use, &worth_waiting);
        if (lane) {
            *former = lane->owner;
            context->last_taken_over = lane;
        } else if (worth_waiting) {
            os_condition_wait(&context->lane_released, &context->lock, OS_FOREVER);
        }
    }
    return lane;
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

gfy_status lane_reserve(struct submission *submission, enum lane_use use, struct lane **reserved)
{
    struct gpu_context *context = submission->context;
    struct stream_state *former = NULL;
    os_mutex_lock(&context->lock);
    struct lane *lane = choose_lane(context, submission->state, use, &former);
    if (lane && lane->kind == LANE_PRIVATE) {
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
    if (lane->kind == LANE_SHARED)
        return;
    submission_record(submission);
    lane->owner_calls = submission->state->calls;
    unreserve(submission->context, lane, submission->state);
}
