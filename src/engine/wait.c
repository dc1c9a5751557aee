/* Waits for a stream or asks about it, and reports what went wrong after its calls had returned. */
#include "engine/context_guard.h"
#include "staging/help.h"
#include "staging/submission.h"

/* `station` and `track` are NULL where the stream has had no transfer. */
struct watch {
    struct scope scope;
    CUstream stream;
    struct station *station;
    struct track *track;
};

static gfy_status watch_begin(struct watch *watch, gfy_engine *engine, CUstream stream)
{
    *watch = (struct watch){.stream = stream};
    TRY(scope_enter(&watch->scope, engine));
    TRY(scope_switch_to_stream(&watch->scope, stream));
    TRY(stations_find(&engine->stations, watch->scope.current, &watch->station));
    bool capturing;
    TRY(queue_is_capturing(&engine->cuda, stream, &capturing));
    if (capturing)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "the stream is capturing a graph, so it can be neither waited for nor "
                         "queried. End the capture first");
    unsigned long long stream_id;
    TRY(CUDA_CALL(&engine->cuda, cuStreamGetId, stream, &stream_id));
    if (watch->station)
        watch->track = tracks_find(&watch->station->tracks, stream_id);
    return GFY_OK;
}

static void watch_end(struct watch *watch)
{
    track_release(watch->track);
    scope_leave(&watch->scope);
}

static void take_back_after_fault(struct station *station)
{
    station_abandon(station);
    station->fault_reported = true;
}

static void disown_side(struct station *station, const struct side *side)
{
    struct track *track = tracks_find(&station->tracks, side->stream_id);
    if (track)
        station_disown(station, track, track->jobs - INT32_MAX);
    track_release(track);
}

/* Visits the streams of other contexts that have worked for this one, and gives their fault. With
 * `take_back`, the fault of either context ends the loan of the buffers. */
static gfy_status check_sides(const struct watch *watch, bool faulted, bool take_back)
{
    gfy_status status = GFY_OK;
    const struct stations *stations = &watch->scope.engine->stations;
    for (struct station *station = stations->first; station; station = station->next) {
        for (struct side *side = station->sides.first; side; side = side->next) {
            if (side->owner != watch->track || !station_is_alive(station))
                continue;
            CUresult result = station->cuda->cuStreamQuery(side->stream);
            if (cuda_is_fault(result) && !faulted)
                status = cuda_check(station->cuda, result, "another GPU's part of a transfer");
            if (cuda_is_fault(result) && take_back) {
                take_back_after_fault(station);
                side->owner = NULL;
            } else if (faulted && take_back) {
                disown_side(station, side);
            }
        }
    }
    return status;
}

static bool has_sides(const struct watch *watch)
{
    return watch->track && watch->track->has_sides;
}

static gfy_status wait_for(struct watch *watch)
{
    struct track *track = watch->track;
    uint32_t calls = track ? track->calls : 0;
    if (track)
        station_help(watch->station, track, watch->stream);
    TRY(CUDA_CALL(watch->scope.cuda, cuStreamSynchronize, watch->stream));
    if (!track)
        return GFY_OK;
    track->calls_finished = calls;
    if (has_sides(watch))
        TRY(check_sides(watch, false, true));
    return track_report(track, true);
}

/* A failed context names neither itself nor its streams, so every one is asked. */
static void take_back_all(const struct watch *watch)
{
    const struct stations *stations = &watch->scope.engine->stations;
    struct watch each = *watch;
    for (struct station *station = stations->first; station; station = station->next) {
        each.track = station->tracks.first;
        if (!each.track || !station_is_alive(station) ||
            !cuda_is_fault(station->cuda->cuEventQuery(each.track->event)))
            continue;
        take_back_after_fault(station);
        for (; each.track; each.track = each.track->next)
            if (has_sides(&each))
                check_sides(&each, true, true);
    }
}

gfy_status gfy_wait(gfy_engine *engine, gfy_stream stream)
{
    struct watch watch;
    gfy_status status = watch_begin(&watch, engine, stream);
    if (status == GFY_OK)
        status = wait_for(&watch);
    if (status == GFY_ERROR_GPU_FAULT)
        take_back_all(&watch);
    watch_end(&watch);
    return status;
}

/* The driver is asked first: a stream that has finished has recorded all its failures. */
static gfy_status query(struct watch *watch)
{
    CUresult result = watch->scope.cuda->cuStreamQuery(watch->stream);
    if (result != CUDA_ERROR_NOT_READY)
        TRY(cuda_check(watch->scope.cuda, result, "cuStreamQuery"));
    if (has_sides(watch))
        TRY(check_sides(watch, false, false));
    TRY(track_report(watch->track, false));
    return result == CUDA_SUCCESS ? GFY_OK : GFY_PENDING;
}

gfy_status gfy_query(gfy_engine *engine, gfy_stream stream)
{
    struct watch watch;
    gfy_status status = watch_begin(&watch, engine, stream);
    if (status == GFY_OK)
        status = query(&watch);
    watch_end(&watch);
    return status;
}
