/* Finds, reuses and waits for streams' states, and keeps their late failures. */
#include "staging/stream_state.h"

#include "base/log.h"

#include <stdlib.h>

/* Nothing tells us when a stream is destroyed. Past this many states, finished ones are reused. */
#define PLENTY_OF_STREAMS 64
/* Asking the driver about more than one keeps the list short however many are stalled. */
#define REUSE_TRIES 4

static struct stream_state *find_locked(struct stream_states *streams, unsigned long long stream_id)
{
    if (streams->recent && streams->recent->stream_id == stream_id)
        return streams->recent;
    struct stream_state *state = streams->first;
    while (state && state->stream_id != stream_id)
        state = state->next;
    return state;
}

static struct stream_state *use(struct stream_states *streams, struct stream_state *state)
{
    if (state) {
        state->users++;
        streams->recent = state;
    }
    return state;
}

struct stream_state *stream_states_find(struct stream_states *streams, unsigned long long stream_id)
{
    os_mutex_lock(&streams->lock);
    struct stream_state *state = use(streams, find_locked(streams, stream_id));
    os_mutex_unlock(&streams->lock);
    return state;
}

static struct stream_state *find_finished(struct stream_states *streams,
                                          const struct cuda_driver *cuda)
{
    int tries = 0;
    for (size_t i = 0; i < streams->count && tries < REUSE_TRIES; i++) {
        struct stream_state *next = streams->cursor ? streams->cursor->next : NULL;
        struct stream_state *state = streams->cursor = next ? next : streams->first;
        if (state->users || state->runs != state->runs_retired || state->failed ||
            state->event_stale)
            continue;
        if (cuda->cuEventQuery(state->event) == CUDA_SUCCESS) {
            state->calls_finished = state->calls;
            return state;
        }
        tries++;
    }
    return NULL;
}

static gfy_status add_state(struct stream_states *streams, const struct cuda_driver *cuda,
                            struct stream_state **added)
{
    struct stream_state *state = calloc(1, sizeof *state);
    if (!state)
        return error_no_memory("a stream's record");
    gfy_status status = CUDA_CALL(cuda, cuEventCreate, &state->event, CU_EVENT_DISABLE_TIMING);
    if (status != GFY_OK) {
        free(state);
        return status;
    }
    state->next = streams->first;
    streams->first = state;
    streams->count++;
    *added = state;
    return GFY_OK;
}

gfy_status stream_states_obtain(struct stream_states *streams, const struct cuda_driver *cuda,
                                unsigned long long stream_id, struct stream_state **obtained)
{
    os_mutex_lock(&streams->lock);
    struct stream_state *state = find_locked(streams, stream_id);
    if (!state && streams->count >= PLENTY_OF_STREAMS)
        state = find_finished(streams, cuda);
    gfy_status status = state ? GFY_OK : add_state(streams, cuda, &state);
    if (status == GFY_OK) {
        state->stream_id = stream_id;
        *obtained = use(streams, state);
    }
    os_mutex_unlock(&streams->lock);
    return status;
}

void stream_state_release(struct stream_state *state)
{
    if (state)
        state->users--;
}

static bool may_use(const struct stream_state *state, uintptr_t low, uintptr_t high)
{
    if (state->calls == state->calls_finished)
        return false;
    return (low == 0 && high == UINTPTR_MAX) || (state->low < high && low < state->high);
}

gfy_status stream_states_finish(struct stream_states *streams, const struct cuda_driver *cuda,
                                uintptr_t low, uintptr_t high)
{
    for (struct stream_state *state = streams->first; state; state = state->next) {
        os_mutex_lock(&streams->lock);
        state->users++;
        os_mutex_unlock(&streams->lock);
        CUresult result = CUDA_SUCCESS;
        if (may_use(state, low, high)) {
            result =
                state->event_stale ? CUDA_ERROR_UNKNOWN : cuda->cuEventSynchronize(state->event);
            /* The last resort, since it would spoil another thread's graph capture. */
            if (result != CUDA_SUCCESS && !cuda_is_fault(result))
                result = cuda->cuCtxSynchronize();
        }
        stream_state_release(state);
        TRY(cuda_check(cuda, result, "the wait for queued transfers"));
    }
    return GFY_OK;
}

void stream_states_await_calls(struct stream_states *streams)
{
    for (struct stream_state *state = streams->first; state; state = state->next) {
        os_mutex_lock(&state->queueing);
        os_mutex_unlock(&state->queueing);
    }
}

void stream_states_destroy(struct stream_states *streams, const struct cuda_driver *cuda)
{
    for (struct stream_state *state = streams->first, *next; state; state = next) {
        next = state->next;
        if (cuda)
            cuda->cuEventDestroy(state->event);
        free(state);
    }
}

/* The link to a failure, or the end of the list if it is not there. */
static struct late_failure **link_to(struct stream_state *state, const struct late_failure *failure)
{
    struct late_failure **link = &state->failures;
    while (*link && *link != failure)
        link = &(*link)->next;
    return link;
}

void stream_state_fail(struct stream_state *state, struct late_failure *failure, gfy_status status)
{
    os_mutex_lock(&state->failure_lock);
    bool is_new = failure->error.status == GFY_OK;
    error_keep(&failure->error, status);
    *link_to(state, failure) = failure;
    state->failed = true;
    os_mutex_unlock(&state->failure_lock);
    if (is_new)
        LOG(LOG_WARN, "a transfer failed after its call had returned: %s", gfy_last_error());
}

static void forget(struct stream_state *state, struct late_failure *failure)
{
    *link_to(state, failure) = failure->next;
    failure->next = NULL;
    failure->error.status = GFY_OK;
    state->reports++;
    state->failed = state->failures != NULL;
}

gfy_status stream_state_report(struct stream_state *state, bool clear)
{
    if (!state || !state->failed)
        return GFY_OK;
    os_mutex_lock(&state->failure_lock);
    gfy_status status = state->failures ? error_raise(&state->failures->error) : GFY_OK;
    while (clear && state->failures)
        forget(state, state->failures);
    os_mutex_unlock(&state->failure_lock);
    return status;
}

gfy_status stream_state_report_one(struct stream_state *state, struct late_failure *failure)
{
    os_mutex_lock(&state->failure_lock);
    gfy_status status = error_raise(&failure->error);
    if (status != GFY_OK)
        forget(state, failure);
    os_mutex_unlock(&state->failure_lock);
    return status;
}

/* This reads `failed` and then `reports`, and `forget` writes them the other way round. */
bool stream_state_has_failed_since(const struct stream_state *state, uint32_t reports)
{
    return state->failed || state->reports != reports;
}

/* This raises `news` and then reads `sleepers`. The sleeper does the reverse. */
void stream_state_announce(struct stream_state *state)
{
    state->news++;
    if (state->sleepers)
        os_word_wake_all(&state->news);
}

void stream_state_await_news(struct stream_state *state, uint32_t seen, uint64_t timeout_ns)
{
    state->sleepers++;
    os_word_wait(&state->news, seen, timeout_ns);
    state->sleepers--;
}
