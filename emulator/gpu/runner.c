/* Runs the first work of each busy stream.
 *
 * A stream has no thread of its own. Any runner takes any work that can start, and one of the idle
 * runners polls the words that streams wait for. A runner is added when all are taken by work that
 * may wait for ever: a kernel that polls, or a host function. */
#include "emulator/gpu/runner.h"

#include "emulator/gpu/graph.h"
#include "os/clock.h"
#include "os/thread.h"

#include <string.h>

/* Enough for two streams' work to overlap, and few enough to leave the program some CPU. */
#define MAX_BUSY_RUNNERS 2
#define MIN_POLL_NS (10 * OS_MICROSECOND)
#define MAX_POLL_NS OS_MILLISECOND

/* Streams with unfinished work, except while a runner has them; the longest unserved first. */
static struct stream *busy;
static struct stream **busy_end = &busy;

static _Atomic uint32_t alarm;
static unsigned idle_runners; /* asleep, or starting */
static unsigned busy_runners;
static bool has_poller;
static bool in_host_function;
static bool gpu_is_full[MAX_GPUS]; /* a running kernel holds all of its multiprocessors */
static uint64_t progress_ns;

static void run(void *unused);

bool runner_start(void)
{
    os_thread *thread = os_thread_start("emulated-gpu", run, NULL);
    if (thread) {
        os_thread_detach(thread);
        idle_runners++;
    }
    return thread;
}

void runner_wake(void)
{
    if (busy_runners >= MAX_BUSY_RUNNERS || !busy)
        return;
    if (!idle_runners)
        runner_start();
    alarm++;
    os_word_wake(&alarm, 1);
}

static void list_last(struct stream *stream)
{
    stream->next_busy = NULL;
    *busy_end = stream;
    busy_end = &stream->next_busy;
}

static struct stream *unlist(struct stream **link)
{
    struct stream *stream = *link;
    *link = stream->next_busy;
    if (!*link)
        busy_end = link;
    return stream;
}

void runner_adopt(struct stream *stream)
{
    stream->references++;
    counts.busy_streams++;
    list_last(stream);
    runner_wake();
}

static void retire(struct stream *stream)
{
    counts.busy_streams--;
    stream_release(stream);
}

void runner_note_waiting(struct turn *turn)
{
    busy_runners -= !turn->waiting;
    turn->waiting = true;
    runner_wake();
}

uint64_t runner_back_off_ns(uint64_t waited_ns)
{
    return size_clamp(waited_ns / 8, MIN_POLL_NS, MAX_POLL_NS);
}

static _Atomic uint32_t *word_of(const struct task *task)
{
    return (_Atomic uint32_t *)task->dst.contents;
}

static bool value_has_come(const struct task *task)
{
    uint32_t seen = atomic_load(word_of(task));
    switch (task->flags) {
    case CU_STREAM_WAIT_VALUE_GEQ:
        return (int32_t)(seen - task->value) >= 0;
    case CU_STREAM_WAIT_VALUE_EQ:
        return seen == task->value;
    case CU_STREAM_WAIT_VALUE_AND:
        return seen & task->value;
    default:
        return ~(seen | task->value);
    }
}

static bool names_freed_memory(const struct task *task)
{
    return (task->dst.region && task->dst.region->gone) ||
           (task->src.region && task->src.region->gone);
}

static bool is_pending(const struct work *work)
{
    return work && !work->done;
}

static bool is_batched(const struct work *work)
{
    return machine.is_wddm && work->serial > work->stream->flushed_serial;
}

/* Work that was flushed takes along what it waits for. */
static bool spread_flush(const struct work *work)
{
    return !is_batched(work) && (work_flush(work->after) || work_flush(work->before_on_wire));
}

static bool can_start(const struct work *work, bool *must_poll)
{
    const struct task *task = &work->task;
    if (is_batched(work) || is_pending(work->after) || is_pending(work->before_on_wire))
        return false;
    if (names_freed_memory(task) && task->kind != TASK_FREE) {
        context_fail(work->stream->context, CUDA_ERROR_ILLEGAL_ADDRESS);
        return false;
    }
    if (task->crosses && machine.peer_writes == PEER_WRITES_HANG)
        return false;
    if (task->kind == TASK_WAIT_VALUE && !value_has_come(task)) {
        *must_poll = true;
        return false;
    }
    if (task->kind == TASK_KERNEL && gpu_is_full[work->stream->context->gpu])
        return false;
    if (task->kind == TASK_HOST_FUNCTION)
        return !in_host_function;
    return task->kind < TASK_COPY || busy_runners < MAX_BUSY_RUNNERS;
}

/* In memory that is shared with another card, one aligned word is one store, and may be polled. */
static void fill(const struct task *task)
{
    bool shared = task->dst.region && task->dst.region->synchronous;
    if (shared && task->width_bytes == sizeof(uint32_t) &&
        (uintptr_t)task->dst.contents % sizeof(uint32_t) == 0)
        atomic_store((_Atomic uint32_t *)(void *)task->dst.contents, task->value * 0x01010101U);
    else
        memset(task->dst.contents, (int)task->value, task->width_bytes);
}

static void perform(struct turn *turn)
{
    const struct task *task = &turn->work->task;
    if (task->crosses && machine.peer_writes == PEER_WRITES_LOST)
        return;
    switch (task->kind) {
    case TASK_WAIT_VALUE:
        (void)atomic_load(word_of(task)); /* the sanitizer did not see the polls */
        break;
    case TASK_WRITE_VALUE:
        atomic_store(word_of(task), task->value);
        break;
    case TASK_COPY:
        copy_run(task);
        break;
    case TASK_FILL:
        fill(task);
        break;
    case TASK_KERNEL:
        kernel_run(turn);
        break;
    case TASK_HOST_FUNCTION:
        task->function(task->argument);
        break;
    default:
        break;
    }
}

/* Runs as the stream, between the edges that CUDA promises. */
static void act(void *argument)
{
    struct turn *turn = argument;
    struct work *work = turn->work;
    race_hide();
    race_acquire(work);
    if (work->after)
        race_acquire(work->after);
    race_show();
    perform(turn);
    race_hide();
    race_release(work);
    race_release(turn->context);
    if (work->instance)
        user_objects_precede(work->instance->objects);
    if (work->stream->blocking)
        race_release(&turn->context->legacy);
    race_show();
}

static void give_back_entry(struct queue *queue)
{
    queue->entries--;
    if (queue->awaited)
        state_announce();
    queue->awaited = false;
}

static void finish(struct stream *stream)
{
    struct work *work = stream->first;
    if (work->task.kind == TASK_FREE)
        region_remove(work->task.dst.region);
    if (work->task.kind == TASK_COPY)
        stream->context->staged_bytes -= work->task.payload_bytes;
    task_drop(&work->task);
    graph_release(work->instance);
    work_replace(&work->after, NULL);
    work_replace(&work->before_on_wire, NULL);
    stream->first = work->next;
    if (work->queue)
        give_back_entry(work->queue);
    work->done = true;
    work->finished_ns = progress_ns = os_clock_ns();
    if (work->awaited)
        state_announce();
    work_replace(&work, NULL);
}

/* Finishes the stream's work that takes no time. Returns whether the next can start. */
static bool advance(struct stream *stream, bool *progressed, bool *must_poll)
{
    struct context *context = stream->context;
    for (; stream->first; *progressed = true) {
        struct turn turn = {.work = stream->first, .context = context};
        *progressed |= spread_flush(turn.work);
        if (!context->failing && can_start(turn.work, must_poll)) {
            if (turn.work->task.kind >= TASK_COPY)
                return true;
            race_act(&stream->actor, act, &turn);
        } else if (!context->fault) {
            break; /* nobody may see dropped work as done before they can see the fault */
        }
        finish(stream);
    }
    return false;
}

static struct stream *choose(bool *must_poll)
{
    for (bool progressed = true; progressed;) {
        progressed = *must_poll = false;
        for (struct stream **link = &busy; *link;) {
            if (advance(*link, &progressed, must_poll))
                return unlist(link);
            if ((*link)->first)
                link = &(*link)->next_busy;
            else
                retire(unlist(link));
        }
    }
    return NULL;
}

static bool fills_gpu(const struct task *task)
{
    return task->kind == TASK_KERNEL &&
           task->blocks >= MULTIPROCESSORS * (THREADS_PER_MULTIPROCESSOR / task->block_threads);
}

static void take_turn(struct stream *stream)
{
    struct turn turn = {.work = stream->first, .context = stream->context};
    const struct task *task = &turn.work->task;
    bool on_host = task->kind == TASK_HOST_FUNCTION;
    bool fills = fills_gpu(task);
    gpu_is_full[turn.context->gpu] |= fills;
    turn.waiting = caller.in_host_function = on_host;
    in_host_function |= on_host;
    turn.context->running += !on_host;
    busy_runners += !on_host;
    if (task->crosses)
        counts.peer_bytes += task->width_bytes * task->rows * task->slices;
    runner_wake();

    race_hide();
    state_unlock();
    race_act(&stream->actor, act, &turn);
    state_lock();
    race_show();

    busy_runners -= !turn.waiting;
    turn.context->running -= !on_host;
    in_host_function &= !on_host;
    gpu_is_full[turn.context->gpu] &= !fills;
    if (turn.fault && !turn.context->failing)
        turn.context->failing = turn.fault;
    context_settle(turn.context);
    if (!turn.context->failing)
        finish(stream);
    if (stream->first)
        list_last(stream);
    else
        retire(stream);
}

static void rest(bool must_poll)
{
    bool polls = must_poll && !has_poller;
    uint64_t timeout_ns = polls ? runner_back_off_ns(os_clock_ns() - progress_ns) : OS_FOREVER;
    uint32_t seen = alarm;
    has_poller |= polls;
    idle_runners++;
    state_unlock();
    os_word_wait(&alarm, seen, timeout_ns);
    state_lock();
    idle_runners--;
    has_poller &= !polls;
}

static void run(void *unused)
{
    (void)unused;
    state_lock();
    race_prepare_thread();
    idle_runners--;
    for (;;) {
        bool must_poll;
        struct stream *stream = choose(&must_poll);
        if (stream)
            take_turn(stream);
        else
            rest(must_poll);
    }
}
