/* A lane's runs, under its lock: listing them, claiming and counting their steps, and cutting them
 * short. */
#include "staging/lane.h"

#include "base/log.h"
#include "base/number.h"
#include "base/trace.h"
#include "os/clock.h"

#include <string.h>

#define NOT_STUCK UINT64_MAX
/* Counters are compared as signed differences, so the values in use must span under 2^31. */
#define MAX_COUNTS ((uint64_t)INT32_MAX)
/* Only error paths poll for steps. */
#define STEP_POLL_NS (50 * OS_MICROSECOND)
#define STALL_REPORTED UINT64_MAX

/* One stripe of a step, which one thread has undertaken to run. */
struct claim {
    struct run *run;
    uint32_t step;
    unsigned stripe;
    bool skipped; /* the run is cancelled, so this claim covers all the step's stripes */
    bool by_pool; /* and not by a caller that helps */
};

static uint32_t gpu_count(const struct lane *lane)
{
    return atomic_load((_Atomic uint32_t *)&lane->counters->gpu);
}

static uint32_t cpu_count(const struct lane *lane)
{
    return atomic_load((_Atomic uint32_t *)&lane->counters->cpu);
}

void lane_mark(struct lane *lane, uint32_t value)
{
    atomic_store((_Atomic uint32_t *)&lane->counters->gpu, value);
}

/* Ends the GPU's wait, and publishes everything that the steps wrote. */
static void set_cpu_count(struct lane *lane, uint32_t value)
{
    atomic_store((_Atomic uint32_t *)&lane->counters->cpu, value);
}

bool lane_has_reached(const struct lane *lane, uint32_t value)
{
    return (int32_t)(cpu_count(lane) - value) >= 0;
}

bool lane_is_idle(const struct lane *lane)
{
    return gpu_count(lane) == lane->end;
}

bool lane_is_running_out(const struct lane *lane)
{
    return (int32_t)(gpu_count(lane) - lane->base) > 0;
}

struct slot lane_slot(const struct lane *lane, const struct run *run, uint32_t fragment)
{
    return slot_after(lane->ring, fragment % run->window * run->job->fragment_bytes);
}

struct slot lane_header(const struct lane *lane, const struct run *run, uint32_t fragment)
{
    const struct job *job = run->job;
    return slot_after(lane->ring, run->window * job->fragment_bytes +
                                      fragment % run->window * job->header_bytes);
}

/* Where the job goes round the ring, the window is a multiple of the largest chunk. */
static void lay_out(const struct lane *lane, struct run *run)
{
    const struct job *job = run->job;
    size_t slots =
        size_min(lane->ring_bytes / (job->fragment_bytes + job->header_bytes), LANE_MAX_WINDOW);
    ASSERT(slots && job->fragments && job->stripes && job->stripes <= UINT8_MAX);
    size_t unit = size_floor_power_of_two(size_max(slots / (job->header_bytes ? 8 : 1), 1));
    run->window = job->fragments <= slots ? job->fragments : (uint32_t)(slots - slots % unit);
    run->lead = job->type->fill ? run->window : 0;
    run->limit = run->steps = job->fragments + (job->type->drain ? run->lead : 0);
}

static void give_counts(struct lane *lane, struct run *run)
{
    lane->base = run->base = lane->end;
    lane->end = run->end = run->base + run->steps + 2;
}

static void list(struct lane *lane, struct run *run)
{
    /* The counter wraps or is set back, so the value last seen could be one of this run's. */
    atomic_store_explicit(&lane->sources[run->job->blocking].stuck_at, NOT_STUCK,
                          memory_order_relaxed);
    run->job->references++;
    run->listed = true;
    run->number = run->stream->runs++;
    pool_count_jobs(run->pool, 1);
    *(lane->last ? &lane->last->next : &lane->first) = run;
    lane->last = run;
}

gfy_status lane_publish(struct lane *lane, struct run *run)
{
    lay_out(lane, run);
    os_mutex_lock(&lane->lock);
    uint64_t in_use = lane->first ? (uint32_t)(lane->end - lane->first->base) : 0;
    bool fits = in_use + run->job->fragments + run->lead + 2 <= MAX_COUNTS;
    if (fits) {
        give_counts(lane, run);
        list(lane, run);
    }
    os_mutex_unlock(&lane->lock);
    if (!fits)
        return error_set(GFY_ERROR_BUSY, "two billion pieces have been queued since the oldest "
                                         "unfinished transfer. Wait for that one first");
    return GFY_OK;
}

void lane_place(struct lane *lane, struct run *run)
{
    lay_out(lane, run);
    os_mutex_lock(&lane->lock);
    give_counts(lane, run);
    os_mutex_unlock(&lane->lock);
}

void lane_replay(struct lane *lane, struct run *run)
{
    os_mutex_lock(&lane->lock);
    ASSERT(!lane->first && !run->listed && !run->pool_steps);
    run->next = NULL;
    run->done = run->claimed = 0;
    run->demand = 0;
    run->arrived = false;
    list(lane, run);
    os_mutex_unlock(&lane->lock);
}

void lane_rewind(struct lane *lane, const struct run *run)
{
    set_cpu_count(lane, run->base);
    lane_mark(lane, run->base + 1);
}

bool lane_has_runs(struct lane *lane)
{
    os_mutex_lock(&lane->lock);
    bool any = lane->first;
    os_mutex_unlock(&lane->lock);
    return any;
}

void lane_add_entries(struct lane *lane, struct run *run, size_t queue, unsigned entries)
{
    if (!entries)
        return;
    os_mutex_lock(&lane->lock);
    if (run->listed) {
        run->entries[queue] += entries;
        lane->entries[queue] += entries;
        lane->context_entries[queue] += entries;
    }
    os_mutex_unlock(&lane->lock);
}

/* Takes a run that has no step left off the list. */
static void unlist(struct lane *lane, struct run *run)
{
    struct run *before = NULL;
    for (struct run *other = lane->first; other != run; other = other->next)
        before = other;
    *(before ? &before->next : &lane->first) = run->next;
    if (lane->last == run)
        lane->last = before;
    run->listed = false;
    ASSERT(!run->stripes_left);
    for (size_t i = 0; i < QUEUES; i++) {
        ASSERT(lane->entries[i] >= run->entries[i]);
        if (run->entries[i]) {
            lane->entries[i] -= run->entries[i];
            lane->context_entries[i] -= run->entries[i];
        }
    }
    pool_count_demand(run->pool, -(int)run->demand);
    pool_count_jobs(run->pool, -1);
}

/* Unlocks the lane, and retires the run if it has no step left. */
static void unlock_and_retire(struct lane *lane, struct run *run)
{
    struct stream_state *stream = run->stream;
    struct job *finished = run->listed && run->done == run->limit ? run->job : NULL;
    if (finished)
        unlist(lane, run);
    os_mutex_unlock(&lane->lock);
    if (finished) {
        job_release(finished);
        stream->runs_retired++;
        stream_state_announce(stream);
    }
}

/* The run that the stream has reached, given the GPU's counter. */
static struct run *run_in_turn(const struct lane *lane, uint32_t count)
{
    struct run *run = lane->first;
    while (run && count - run->base - 1 >= run->end - run->base)
        run = run->next;
    return run;
}

static bool can_step(const struct run *run, uint32_t count)
{
    uint32_t moved = count - run->base - 1;
    if (run->stripes_left)
        return true;
    if (run->claimed == run->limit || (run->job->serial && run->claimed != run->done))
        return false;
    return run->claimed < (job_on_host(run->job) ? run->done + run->window : moved + run->lead);
}

/* Under the lock. A step that has begun is finished as it began, even if the run is cancelled. */
static struct claim claim_stripe(struct run *run)
{
    unsigned stripes = run->job->stripes;
    bool skipped = !run->stripes_left && run->cancelled;
    if (!run->stripes_left) {
        run->claimed++;
        run->stripes_left = stripes;
    }
    ASSERT(run->claimed <= run->limit && run->claimed - run->done <= run->window);
    struct claim claim = {run, run->claimed - 1, stripes - run->stripes_left, .skipped = skipped};
    run->stripes_left = skipped ? 0 : run->stripes_left - 1;
    return claim;
}

/* Under the lock. Asks for the run's first workers, and for the rest once it goes round the ring
 * and well over a chunk of slots is waiting for them. */
static void update_demand(struct run *run, uint32_t count)
{
    uint32_t moved = count - run->base - 1;
    bool behind = run->window < run->job->fragments && run->claimed > run->lead &&
                  moved + run->lead > run->claimed + run->window * 3 / 8;
    size_t workers = behind ? run->max_workers : run->workers;
    if (workers > run->demand) {
        pool_count_demand(run->pool, (int)(workers - run->demand));
        run->demand = workers;
    }
}

static void move_bytes_of(const struct lane *lane, const struct claim *claim)
{
    const struct run *run = claim->run;
    const struct job *job = run->job;
    struct slot slot = lane_slot(lane, run, claim->step);
    struct slot header = lane_header(lane, run, claim->step);
    bool fills = job->type->fill && claim->step < job->fragments;
    if (claim->skipped) {
        /* The GPU still moves the slot, and must not deliver another transfer's bytes. */
        if (fills && !job_on_host(job))
            memset(slot.host, 0, job->fragment_bytes);
        if (fills)
            memset(header.host, 0, job->header_bytes);
        return;
    }
    trace_begin(fills ? "gpuferry: fill" : "gpuferry: drain");
    if (job->type->drain && claim->step >= run->lead)
        job->type->drain(job,
                         &(struct step){run, claim->step - run->lead, claim->stripe, slot, header});
    if (fills)
        job->type->fill(job, &(struct step){run, claim->step, claim->stripe, slot, header});
    trace_end();
}

/* Whether the claim was the last of its step to end. If not, the run may be gone on return. The
 * lock is left out of this, since a dozen workers that take it for every stripe wait for it. */
static bool count_stripe(struct lane *lane, const struct claim *claim)
{
    unsigned stripes = claim->run->job->stripes;
    claim->run->pool_steps -= claim->by_pool;
    if (claim->skipped || stripes == 1)
        return true;
    _Atomic uint8_t *done = &lane->stripes_done[claim->step % LANE_MAX_WINDOW];
    if (atomic_fetch_add(done, 1) + 1U < stripes)
        return false;
    atomic_store_explicit(done, 0, memory_order_relaxed);
    return true;
}

/* Runs a claim, and raises the workers' counter over the steps that are now done in order. */
static void run_claim(struct lane *lane, const struct claim *claim)
{
    struct run *run = claim->run;
    move_bytes_of(lane, claim);
    if (!count_stripe(lane, claim))
        return;
    os_mutex_lock(&lane->lock);
    ASSERT(run->listed && !lane->steps_done[claim->step % LANE_MAX_WINDOW]);
    lane->steps_done[claim->step % LANE_MAX_WINDOW] = true;
    uint32_t done = run->done;
    for (; lane->steps_done[done % LANE_MAX_WINDOW]; done++)
        lane->steps_done[done % LANE_MAX_WINDOW] = false;
    ASSERT(done <= run->claimed);
    if (done != run->done) {
        set_cpu_count(lane, run->base + done);
        run->done = done;
        if (job_on_host(run->job) || run->job->serial)
            lane->sources[run->job->blocking].stuck_at = NOT_STUCK;
    }
    unlock_and_retire(lane, run);
}

/* A thread claims only a step that can run now, so it never waits while it holds one. */
static bool take_step(struct lane_source *source, const struct stream_state *only)
{
    struct lane *lane = source->lane;
    if (source->stuck_at == gpu_count(lane))
        return false;
    struct claim claim = {0};
    struct pool *pool = NULL;
    struct stream_state *arrived_in = NULL;
    os_mutex_lock(&lane->lock);
    uint32_t count = gpu_count(lane);
    struct run *run = run_in_turn(lane, count);
    if (run && run->job->blocking != source->blocking)
        run = NULL;
    if (run && (!only || run->stream == only)) {
        arrived_in = run->arrived ? NULL : run->stream;
        run->arrived = true;
        update_demand(run, count);
        /* The cap keeps the pool's spare thread free for other runs if this one stalls. */
        if (can_step(run, count) && (only || run->pool_steps < pool_workers(run->pool))) {
            claim = claim_stripe(run);
            claim.by_pool = !only;
            run->pool_steps += claim.by_pool;
        }
        pool = run->workers > 1 || source->blocking ? run->pool : NULL;
    }
    if (!run || !can_step(run, count))
        source->stuck_at = count;
    os_mutex_unlock(&lane->lock);

    if (pool && (claim.run || arrived_in))
        pool_recruit(pool);
    if (arrived_in)
        stream_state_announce(arrived_in);
    if (claim.run)
        run_claim(lane, &claim);
    return claim.run != NULL;
}

static bool step_for_pool(struct pool_source *source)
{
    return take_step((struct lane_source *)source, NULL);
}

bool lane_help(struct lane *lane, const struct stream_state *stream)
{
    return take_step(&lane->sources[false], stream) || take_step(&lane->sources[true], stream);
}

bool lane_step_for_pool(struct lane *lane)
{
    return step_for_pool(&lane->sources[false].source);
}

void lane_init(struct lane *lane, enum lane_kind kind, struct slot counters)
{
    lane->kind = kind;
    lane->counters = (struct pump_counters *)counters.host;
    lane->device_counters = counters.device;
    for (size_t i = 0; i < COUNT_OF(lane->sources); i++)
        lane->sources[i] =
            (struct lane_source){.source.step = step_for_pool, .lane = lane, .blocking = i};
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

/* Runs a stripe of a step that has begun, so that waiting for that step needs no worker to wake. */
static bool run_stripe_left(struct lane *lane, struct run *run)
{
    os_mutex_lock(&lane->lock);
    struct claim claim = run->stripes_left ? claim_stripe(run) : (struct claim){0};
    os_mutex_unlock(&lane->lock);
    if (claim.run)
        run_claim(lane, &claim);
    return claim.run != NULL;
}

void lane_cut(struct lane *lane, struct run *run, uint32_t steps)
{
    os_mutex_lock(&lane->lock);
    uint32_t begun = run->claimed;
    run->cancelled = true;
    run->limit = (uint32_t)size_clamp(steps, begun, run->limit);
    unlock_and_retire(lane, run);
    while (run->done < begun)
        if (!run_stripe_left(lane, run))
            os_clock_sleep_ns(STEP_POLL_NS);
}

/* Cuts a listed run. Called and returns with the lock held, but drops it meanwhile. */
static void cut_listed(struct lane *lane, struct run *run, uint32_t steps)
{
    struct job *job = run->job;
    job->references++;
    os_mutex_unlock(&lane->lock);
    lane_cut(lane, run, steps);
    job_release(job);
    os_mutex_lock(&lane->lock);
}

void lane_cancel(struct lane *lane, const struct stream_state *stream, uint32_t first_number)
{
    os_mutex_lock(&lane->lock);
    struct run *running = NULL;
    for (struct run *run = lane->first; run; run = run->next) {
        if (run->stream != stream || (int32_t)(run->number - first_number) < 0)
            continue;
        run->cancelled = true;
        if (run->claimed != run->done)
            running = run;
    }
    if (running)
        cut_listed(lane, running, running->steps);
    os_mutex_unlock(&lane->lock);
}

uint32_t lane_add_loan(struct lane *lane)
{
    os_mutex_lock(&lane->lock);
    uint32_t base = lane->end;
    lane->end_unmarked = false;
    lane->base = base;
    lane->end = base + LANE_LOAN_COUNTS;
    os_mutex_unlock(&lane->lock);
    return base;
}

void lane_take_back(struct lane *lane, const struct run *run)
{
    os_mutex_lock(&lane->lock);
    ASSERT(lane->kind == LANE_PRIVATE && !run->listed && lane->end == run->end);
    if (lane_is_running_out(lane))
        lane_mark(lane, run->end);
    else
        lane->end = run->base;
    os_mutex_unlock(&lane->lock);
}

bool lane_abandon(struct lane *lane)
{
    os_mutex_lock(&lane->lock);
    bool any = lane->first;
    while (lane->first)
        cut_listed(lane, lane->first, 0);
    set_cpu_count(lane, lane->end);
    os_mutex_unlock(&lane->lock);
    while (lane->callbacks_running)
        os_clock_sleep_ns(STEP_POLL_NS);
    return any;
}

static const char *cause_of_stall(const struct run *run, uint32_t count, bool in_turn)
{
    if (!in_turn)
        return "earlier work in its stream, or a stream that this one waits for";
    if (run->claimed != run->done)
        return run->job->blocking ? "a read, write or flush of its file"
                                  : "a worker that is copying host memory, perhaps in a page fault";
    if (can_step(run, count))
        return "a worker, though none has come: are the cores or the workers all taken?";
    return run->job->route.by_kernel
               ? "the GPU to run a kernel, which needs a free multiprocessor"
               : "the GPU's copy engine, whose channel another stream's copy may be holding";
}

void lane_report_stall(struct lane *lane, int gpu, uint64_t now_ns, uint64_t patience_ns)
{
    os_mutex_lock(&lane->lock);
    uint32_t count = gpu_count(lane);
    uint32_t counts = count + cpu_count(lane);
    struct run *in_turn = run_in_turn(lane, count);
    struct run *run = in_turn ? in_turn : lane->first;
    bool busy = run || (lane->kind == LANE_PRIVATE && !lane->end_unmarked && !lane_is_idle(lane));
    if (!busy || counts != lane->watched_counts || !lane->watched_since_ns)
        lane->watched_since_ns = busy ? now_ns : 0;
    lane->watched_counts = counts;
    bool stalled = busy && lane->watched_since_ns != STALL_REPORTED &&
                   now_ns - lane->watched_since_ns >= patience_ns;
    const char *cause = run ? cause_of_stall(run, count, in_turn)
                            : "the GPU's part of it, or earlier work in its stream";
    size_t bytes = run ? run->job->bytes : 0;
    if (stalled)
        lane->watched_since_ns = STALL_REPORTED;
    os_mutex_unlock(&lane->lock);
    if (stalled)
        LOG(LOG_WARN,
            "GPU %d: a transfer has stood still for %llu s (%zu bytes to stage). It waits for %s",
            gpu, (unsigned long long)(patience_ns / OS_SECOND), bytes, cause);
}
