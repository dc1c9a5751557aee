/* Finds, reuses and waits for tracks, and keeps their late failures. */
#include "staging/stream_state.h"

#include <stdlib.h>

/* Nothing tells us when a stream is destroyed. Past this many tracks, finished ones are reused. */
#define PLENTY_OF_TRACKS 64
/* Asking the driver about more than one keeps the list short however many are stalled. */
#define REUSE_TRIES 4

static struct track *find_locked(struct tracks *tracks, unsigned long long stream_id)
{
    if (tracks->recent && tracks->recent->stream_id == stream_id)
        return tracks->recent;
    struct track *track = tracks->first;
    while (track && track->stream_id != stream_id)
        track = track->next;
    return track;
}

static struct track *use(struct tracks *tracks, struct track *track)
{
    if (track) {
        track->users++;
        tracks->recent = track;
    }
    return track;
}

struct track *tracks_find(struct tracks *tracks, unsigned long long stream_id)
{
    os_mutex_lock(&tracks->lock);
    struct track *track = use(tracks, find_locked(tracks, stream_id));
    os_mutex_unlock(&tracks->lock);
    return track;
}

static struct track *find_finished(struct tracks *tracks, const struct cuda_driver *cuda)
{
    int tries = 0;
    for (size_t i = 0; i < tracks->count && tries < REUSE_TRIES; i++) {
        struct track *next = tracks->hand ? tracks->hand->next : NULL;
        struct track *track = tracks->hand = next ? next : tracks->first;
        if (track->users || track->jobs != track->jobs_retired || track->failed || track->unsealed)
            continue;
        if (cuda->cuEventQuery(track->event) == CUDA_SUCCESS) {
            track->calls_finished = track->calls;
            return track;
        }
        tries++;
    }
    return NULL;
}

static gfy_status add_track(struct tracks *tracks, const struct cuda_driver *cuda,
                            struct track **added)
{
    struct track *track = calloc(1, sizeof *track);
    if (!track)
        return error_no_memory("a stream's record");
    gfy_status status = CUDA_CALL(cuda, cuEventCreate, &track->event, CU_EVENT_DISABLE_TIMING);
    if (status != GFY_OK) {
        free(track);
        return status;
    }
    track->next = tracks->first;
    tracks->first = track;
    tracks->count++;
    *added = track;
    return GFY_OK;
}

gfy_status tracks_obtain(struct tracks *tracks, const struct cuda_driver *cuda,
                         unsigned long long stream_id, struct track **obtained)
{
    os_mutex_lock(&tracks->lock);
    struct track *track = find_locked(tracks, stream_id);
    if (!track && tracks->count >= PLENTY_OF_TRACKS)
        track = find_finished(tracks, cuda);
    gfy_status status = track ? GFY_OK : add_track(tracks, cuda, &track);
    if (status == GFY_OK) {
        track->stream_id = stream_id;
        *obtained = use(tracks, track);
    }
    os_mutex_unlock(&tracks->lock);
    return status;
}

void track_release(struct track *track)
{
    if (track)
        track->users--;
}

static bool may_use(const struct track *track, uintptr_t low, uintptr_t high)
{
    if (track->calls == track->calls_finished)
        return false;
    return (low == 0 && high == UINTPTR_MAX) || (track->low < high && low < track->high);
}

gfy_status tracks_finish(struct tracks *tracks, const struct cuda_driver *cuda, uintptr_t low,
                         uintptr_t high)
{
    for (struct track *track = tracks->first; track; track = track->next) {
        os_mutex_lock(&tracks->lock);
        track->users++;
        os_mutex_unlock(&tracks->lock);
        CUresult result = CUDA_SUCCESS;
        if (may_use(track, low, high)) {
            result = track->unsealed ? CUDA_ERROR_UNKNOWN : cuda->cuEventSynchronize(track->event);
            /* The last resort, since it would spoil another thread's graph capture. */
            if (result != CUDA_SUCCESS && !cuda_is_fault(result))
                result = cuda->cuCtxSynchronize();
        }
        track_release(track);
        TRY(cuda_check(cuda, result, "the wait for queued transfers"));
    }
    return GFY_OK;
}

void tracks_await_calls(struct tracks *tracks)
{
    for (struct track *track = tracks->first; track; track = track->next) {
        os_mutex_lock(&track->queueing);
        os_mutex_unlock(&track->queueing);
    }
}

void tracks_destroy(struct tracks *tracks, const struct cuda_driver *cuda)
{
    for (struct track *track = tracks->first, *next; track; track = next) {
        next = track->next;
        if (cuda)
            cuda->cuEventDestroy(track->event);
        free(track);
    }
}

/* The link to a failure, or the end of the list if it is not there. */
static struct track_failure **link_to(struct track *track, const struct track_failure *failure)
{
    struct track_failure **link = &track->failures;
    while (*link && *link != failure)
        link = &(*link)->next;
    return link;
}

void track_fail(struct track *track, struct track_failure *failure, gfy_status status)
{
    os_mutex_lock(&track->failure_lock);
    error_keep(&failure->error, status);
    *link_to(track, failure) = failure;
    track->failed = true;
    os_mutex_unlock(&track->failure_lock);
}

static void forget(struct track *track, struct track_failure *failure)
{
    *link_to(track, failure) = failure->next;
    failure->next = NULL;
    failure->error.status = GFY_OK;
    track->reports++;
    track->failed = track->failures != NULL;
}

gfy_status track_report(struct track *track, bool clear)
{
    if (!track || !track->failed)
        return GFY_OK;
    os_mutex_lock(&track->failure_lock);
    gfy_status status = track->failures ? error_raise(&track->failures->error) : GFY_OK;
    while (clear && track->failures)
        forget(track, track->failures);
    os_mutex_unlock(&track->failure_lock);
    return status;
}

gfy_status track_report_one(struct track *track, struct track_failure *failure)
{
    os_mutex_lock(&track->failure_lock);
    gfy_status status = error_raise(&failure->error);
    if (status != GFY_OK)
        forget(track, failure);
    os_mutex_unlock(&track->failure_lock);
    return status;
}

/* This reads `failed` and then `reports`, and `forget` writes them the other way round. */
bool track_has_failed_since(const struct track *track, uint32_t reports)
{
    return track->failed || track->reports != reports;
}

/* This raises `news` and then reads `sleepers`. The sleeper does the reverse. */
void track_announce(struct track *track)
{
    track->news++;
    if (track->sleepers)
        os_word_wake_all(&track->news);
}

void track_await_news(struct track *track, uint32_t seen, uint64_t timeout_ns)
{
    track->sleepers++;
    os_word_wait(&track->news, seen, timeout_ns);
    track->sleepers--;
}
