/* The workers' side of a lane: claim a step, run it, count it. */
#include "staging/lane.h"

#include "base/number.h"
#include "os/clock.h"

#include <string.h>

#define NOT_STUCK UINT64_MAX
/* Counts are compared as signed differences, so those in use must lie within half the circle. */
#define MAX_COUNTS ((uint64_t)INT32_MAX)
/* Only error paths wait for steps in this way. */
#define STEP_POLL_NS (50 * OS_MICROSECOND)

struct claim {
    struct job *job;
    uint32_t number;
    unsigned stripe;
    bool skipped; /* and so claimed with all its strands */
    bool first;
};

static uint32_t gpu_count(const struct lane *lane)
{
    return atomic_load((_Atomic uint32_t *)&lane->counters->gpu);
}

void lane_mark(struct lane *lane, uint32_t value)
{
    atomic_store((_Atomic uint32_t *)&lane->counters->gpu, value);
}

/* Releases the GPU's wait, and with it everything that the steps wrote. */
static void set_cpu_count(struct lane *lane, uint32_t value)
{
    atomic_store((_Atomic uint32_t *)&lane->counters->cpu, value);
}

bool lane_has_reached(const struct lane *lane, uint32_t value)
{
    return (int32_t)(atomic_load((_Atomic uint32_t *)&lane->counters->cpu) - value) >= 0;
}

bool lane_is_idle(const struct lane *lane)
{
    return gpu_count(lane) == lane->end;
}

bool lane_is_running_out(const struct lane *lane)
{
    return (int32_t)(gpu_count(lane) - lane->base) > 0;
}

struct slot lane_slot(const struct lane *lane, const struct job *job, uint32_t fragment)
{
    size_t offset = fragment % job->window * job->fragment_bytes;
    return (struct slot){lane->ring.host + offset, lane->ring.device + offset};
}

/* A power of two where the ring wraps, so that the chain's chunks do not straddle its end. */
static uint32_t window_for(const struct lane *lane, const struct job *job)
{
    size_t slots = size_min(lane->ring_bytes / job->fragment_bytes, LANE_MAX_WINDOW);
    return job->fragments <= slots ? job->fragments : (uint32_t)size_floor_power_of_two(slots);
}

gfy_status lane_publish(struct lane *lane, struct job *job)
{
    job->window = window_for(lane, job);
    job->lead = job->type->fill ? job->window : 0;
    job->limit = job->steps = job->fragments + (job->type->drain ? job->lead : 0);

    os_mutex_lock(&lane->lock);
    uint64_t in_use = lane->first ? (uint32_t)(lane->end - lane->first->base) : 0;
    bool fits = in_use + job->fragments + job->lead + 2 <= MAX_COUNTS;
    if (fits) {
        job->base = lane->end;
        job->end = job->base + job->steps + 2;
        lane->base = job->base;
        lane->end = job->end;
        /* Counts wrap, so the one last seen could be one of this job's. */
        atomic_store_explicit(&lane->sources[job->blocking].stuck_at, NOT_STUCK,
                              memory_order_relaxed);
        job->references++;
        job->listed = true;
        job->number = job->state->jobs++;
        pool_count_jobs(job->pool, 1);
        *(lane->last ? &lane->last->next : &lane->first) = job;
        lane->last = job;
    }
    os_mutex_unlock(&lane->lock);
    if (!fits)
        return error_set(GFY_ERROR_BUSY, "two billion pieces have been queued since the oldest "
                                         "unfinished transfer. Wait for that one first");
    return GFY_OK;
}

void lane_add_entries(struct lane *lane, struct job *job, unsigned entries)
{
    os_mutex_lock(&lane->lock);
    if (job->listed) {
        job->entries += entries;
        lane->entries += entries;
    }
    os_mutex_unlock(&lane->lock);
}

/* Under the lock. If the job has no step left, unlists it and returns true: retire it then. */
static bool unlist_if_done(struct lane *lane, struct job *job)
{
    if (!job->listed || job->done != job->limit)
        return false;
    struct job *before = NULL;
    for (struct job *other = lane->first; other != job; other = other->next)
        before = other;
    *(before ? &before->next : &lane->first) = job->next;
    if (lane->last == job)
        lane->last = before;
    job->listed = false;
    lane->entries -= job->entries;
    return true;
}

static void retire(struct job *job)
{
    struct stream_state *state = job->state;
    pool_count_demand(job->pool, -(int)job->demand);
    pool_count_jobs(job->pool, -1);
    job_release(job);
    state->jobs_retired++;
    stream_state_announce(state);
}

static struct job *job_in_turn(const struct lane *lane, uint32_t count)
{
    struct job *job = lane->first;
    while (job && count - job->base - 1 >= job->end - job->base)
        job = job->next;
    return job;
}

static bool can_step(const struct job *job, uint32_t count)
{
    uint32_t moved = count - job->base - 1;
    if (job->stripes_left)
        return true;
    if (job->claimed == job->limit)
        return false;
    return job->claimed < (job_on_host(job) ? job->done + job->window : moved + job->lead);
}

/* Under the lock. A step that has begun is finished as it began, even if the job fails meanwhile.
 */
static void claim_stripe(struct job *job, struct claim *step)
{
    if (!job->stripes_left) {
        job->claimed++;
        job->stripes_left = job->stripes;
        step->skipped = job->failed;
    }
    step->job = job;
    step->number = job->claimed - 1;
    step->stripe = job->stripes - job->stripes_left;
    job->stripes_left = step->skipped ? 0 : job->stripes_left - 1;
}

/* Whether well over a chunk waits for the workers, in a job that goes round the ring. */
static bool is_behind(const struct job *job, uint32_t count)
{
    uint32_t moved = count - job->base - 1;
    return job->window < job->fragments && job->claimed > job->lead &&
           moved + job->lead > job->claimed + job->window * 3 / 8;
}

static void raise_demand(struct job *job, size_t workers)
{
    if (workers > job->demand) {
        pool_count_demand(job->pool, (int)(workers - job->demand));
        job->demand = workers;
    }
}

/* Under the lock. A worker claims only a step that can run now, so it never waits with one. */
static void claim(struct job *job, uint32_t count, struct claim *step)
{
    step->first = !job->arrived;
    job->arrived = true;
    raise_demand(job, is_behind(job, count) ? job->max_workers : job->workers);
    if (can_step(job, count))
        claim_stripe(job, step);
}

static gfy_status run_step(const struct lane *lane, const struct claim *step)
{
    struct job *job = step->job;
    struct slot slot = lane_slot(lane, job, step->number);
    bool fills = job->type->fill && step->number < job->fragments;
    gfy_status status = GFY_OK;
    if (!step->skipped && job->type->drain && step->number >= job->lead)
        status =
            job->type->drain(job, &(struct step){step->number - job->lead, step->stripe, slot});
    if (!step->skipped && fills && status == GFY_OK)
        status = job->type->fill(job, &(struct step){step->number, step->stripe, slot});
    /* The GPU moves the slot whatever happened, and must not deliver another transfer's bytes. */
    if (fills && !job_on_host(job) && (step->skipped || status != GFY_OK))
        memset(slot.host, 0, job->fragment_bytes);
    return status;
}

static void finish_step(struct lane *lane, const struct claim *step, gfy_status status)
{
    struct job *job = step->job;
    if (status != GFY_OK)
        stream_state_fail(job->reports_to, &job->reports_to->own_failure, status);
    os_mutex_lock(&lane->lock);
    job->failed |= status != GFY_OK;
    uint8_t *stripes_done = &lane->stripes_done[step->number % LANE_MAX_WINDOW];
    *stripes_done = (uint8_t)(step->skipped ? job->stripes : *stripes_done + 1U);
    uint32_t done = job->done;
    for (; lane->stripes_done[done % LANE_MAX_WINDOW] == job->stripes; done++)
        lane->stripes_done[done % LANE_MAX_WINDOW] = 0;
    if (done != job->done) {
        set_cpu_count(lane, job->base + done);
        job->done = done;
        if (job_on_host(job))
            lane->sources[job->blocking].stuck_at = NOT_STUCK;
    }
    bool over = unlist_if_done(lane, job);
    os_mutex_unlock(&lane->lock);
    if (over)
        retire(job);
}

static bool take_step(struct lane_source *source, const struct stream_state *only)
{
    struct lane *lane = source->lane;
    if (source->stuck_at == gpu_count(lane))
        return false;
    struct claim step = {0};
    struct pool *pool = NULL;
    struct stream_state *state = NULL;
    os_mutex_lock(&lane->lock);
    uint32_t count = gpu_count(lane);
    struct job *job = job_in_turn(lane, count);
    if (job && job->blocking != source->blocking)
        job = NULL;
    if (job && (!only || job->state == only)) {
        claim(job, count, &step);
        pool = job->workers > 1 || job->blocking ? job->pool : NULL;
        state = job->state;
    }
    if (!job || !can_step(job, count))
        source->stuck_at = count;
    os_mutex_unlock(&lane->lock);

    if (pool && (step.job || step.first))
        pool_recruit(pool);
    if (step.first)
        stream_state_announce(state);
    if (step.job)
        finish_step(lane, &step, run_step(lane, &step));
    return step.job != NULL;
}

static bool step_for_pool(struct pool_source *source)
{
    return take_step((struct lane_source *)source, NULL);
}

bool lane_help(struct lane *lane, const struct stream_state *state)
{
    return take_step(&lane->sources[false], state) || take_step(&lane->sources[true], state);
}

void lane_init(struct lane *lane)
{
    for (size_t i = 0; i < COUNT_OF(lane->sources); i++) {
        lane->sources[i].source.step = step_for_pool;
        lane->sources[i].lane = lane;
        lane->sources[i].blocking = i;
    }
}

void lane_join_pools(struct lane *lane, struct pool *const pools[2])
{
    for (size_t i = 0; i < COUNT_OF(lane->sources); i++)
        pool_add(pools[i], &lane->sources[i].source);
}

void lane_leave_pools(struct lane *lane, struct pool *const pools[2])
{
    for (size_t i = 0; i < COUNT_OF(lane->sources); i++)
        pool_remove(pools[i], &lane->sources[i].source);
}

/* So that a wait for the steps that have begun needs no worker to come. */
static bool run_stripe_left(struct lane *lane, struct job *job)
{
    struct claim step = {0};
    os_mutex_lock(&lane->lock);
    if (job->stripes_left)
        claim_stripe(job, &step);
    os_mutex_unlock(&lane->lock);
    if (step.job)
        finish_step(lane, &step, run_step(lane, &step));
    return step.job != NULL;
}

void lane_cut(struct lane *lane, struct job *job, uint32_t steps)
{
    os_mutex_lock(&lane->lock);
    uint32_t begun = job->claimed;
    job->failed = true;
    job->limit = (uint32_t)size_clamp(steps, begun, job->limit);
    bool over = unlist_if_done(lane, job);
    os_mutex_unlock(&lane->lock);
    if (over)
        retire(job);
    while (job->done < begun)
        if (!run_stripe_left(lane, job))
            os_clock_sleep_ns(STEP_POLL_NS);
}

void lane_disown(struct lane *lane, const struct stream_state *state, uint32_t first_number)
{
    os_mutex_lock(&lane->lock);
    struct job *running = NULL;
    for (struct job *job = lane->first; job; job = job->next) {
        if (job->state != state || (int32_t)(job->number - first_number) < 0)
            continue;
        job->failed = true;
        if (job->claimed != job->done)
            running = job;
    }
    if (running)
        running->references++;
    os_mutex_unlock(&lane->lock);
    if (running) {
        lane_cut(lane, running, running->steps);
        job_release(running);
    }
}

uint32_t lane_add_loan(struct lane *lane)
{
    os_mutex_lock(&lane->lock);
    uint32_t base = lane->end;
    lane->base = base;
    lane->end = base + LANE_LOAN_COUNTS;
    os_mutex_unlock(&lane->lock);
    return base;
}

void lane_take_back(struct lane *lane, const struct job *job)
{
    os_mutex_lock(&lane->lock);
    if (lane_is_running_out(lane))
        lane_mark(lane, job->end);
    else
        lane->end = job->base;
    os_mutex_unlock(&lane->lock);
}

bool lane_abandon(struct lane *lane)
{
    bool any = false;
    os_mutex_lock(&lane->lock);
    for (struct job *job; (job = lane->first); any = true) {
        job->references++;
        os_mutex_unlock(&lane->lock);
        lane_cut(lane, job, 0);
        job_release(job);
        os_mutex_lock(&lane->lock);
    }
    set_cpu_count(lane, lane->end);
    os_mutex_unlock(&lane->lock);
    while (lane->callbacks_running)
        os_clock_sleep_ns(STEP_POLL_NS);
    return any;
}
