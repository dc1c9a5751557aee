/* A station's life after it is prepared: finishing, failing and closing. */
#include "staging/gpu_context.h"

#include "base/number.h"
#include "os/clock.h"
#include "staging/callback.h"

#include <stdlib.h>

#define FLUSH_TRIES 2

/* A disk needs several requests in flight, however few cores there are. */
#define LEAST_BLOCKING_WORKERS 4
/* Only an error path polls in this way. */
#define FINISH_POLL_NS OS_MILLISECOND

/* Nobody could act on a failure here, and work that stays behind would be awaited for ever. */
void station_flush(const struct station *station, CUstream stream)
{
    for (int tries = 0; station->batches && tries < FLUSH_TRIES; tries++) {
        CUresult result = station->cuda->cuStreamQuery(stream);
        if (result == CUDA_SUCCESS || result == CUDA_ERROR_NOT_READY)
            return;
    }
}

bool station_is_alive(const struct station *station)
{
    return pinned_is_registered(station->cuda, &station->counters);
}

static bool abandon_lanes(struct station *station)
{
    bool any = false;
    for (size_t i = 0; i < STATION_LANES; i++)
        any |= lane_abandon(&station->lanes[i]);
    return any;
}

void station_abandon(struct station *station)
{
    abandon_lanes(station);
}

void station_disown(struct station *station, const struct track *track, uint32_t first_number)
{
    for (size_t i = 0; i < STATION_LANES; i++)
        lane_disown(&station->lanes[i], track, first_number);
}

static bool abandon_if_gone(struct station *station)
{
    if (station_is_alive(station))
        return false;
    if (abandon_lanes(station))
        station->lost_transfers = true;
    return true;
}

void station_close_if_gone(struct station *station)
{
    if (station->closed || !abandon_if_gone(station))
        return;
    station->closed = true;
    for (size_t i = 0; i < STATION_LANES; i++)
        pool_remove(station->pool, &station->lanes[i].sources[false].source);
    pinned_destroy(station->cuda, &station->rings);
}

static gfy_status finish_by_driver(struct station *station, uintptr_t low, uintptr_t high)
{
    const struct cuda_driver *cuda = station->cuda;
    TRY(CUDA_CALL(cuda, cuCtxPushCurrent, station->context));
    gfy_status status = tracks_finish(&station->tracks, cuda, low, high);
    CUcontext popped;
    cuda->cuCtxPopCurrent(&popped);
    return status;
}

/* For a driver that will not wait. Its GPU may still be running, and would then wait for ever for
 * a job that was taken from the workers. Returns false if the context fails or goes meanwhile. */
static bool await_workers(struct station *station)
{
    for (struct track *track = station->tracks.first; track; track = track->next) {
        for (uint32_t jobs = track->jobs; (int32_t)(jobs - track->jobs_retired) > 0;) {
            if (!station_is_alive(station) ||
                cuda_is_fault(station->cuda->cuEventQuery(track->event)))
                return false;
            os_clock_sleep_ns(FINISH_POLL_NS);
        }
    }
    return true;
}

gfy_status station_finish(struct station *station, uintptr_t low, uintptr_t high)
{
    if (abandon_if_gone(station))
        return GFY_OK;
    gfy_status status = finish_by_driver(station, low, high);
    if (status == GFY_ERROR_GPU_FAULT || (status != GFY_OK && !await_workers(station)))
        station_abandon(station);
    return status;
}

gfy_status station_report(struct station *station)
{
    for (struct track *track = station->tracks.first; track; track = track->next)
        TRY(track_report(track, true));
    if (station->lost_transfers)
        return error_set(GFY_ERROR_DRIVER,
                         "a context of GPU %d was reset or destroyed with transfers still queued. "
                         "Call gfy_wait first",
                         station->gpu);
    return GFY_OK;
}

gfy_status station_blocking_pool(struct station *station, struct pool **pool)
{
    *pool = station->blocking_pool;
    if (*pool)
        return GFY_OK;
    gfy_status status = GFY_OK;
    os_mutex_lock(&station->lock);
    *pool = station->blocking_pool;
    if (!*pool) {
        size_t workers = size_max(pool_workers(station->pool), LEAST_BLOCKING_WORKERS);
        status = pool_create(workers, station->info.numa_node, true, pool);
        for (size_t i = 0; status == GFY_OK && i < STATION_LANES; i++)
            pool_add(*pool, &station->lanes[i].sources[true].source);
        station->blocking_pool = *pool;
    }
    os_mutex_unlock(&station->lock);
    return status;
}

void station_destroy(struct station *station)
{
    const struct cuda_driver *cuda = station->cuda;
    pool_destroy(station->blocking_pool);
    bool alive = station->counters.host && station_is_alive(station);
    bool pushed = alive && cuda->cuCtxPushCurrent(station->context) == CUDA_SUCCESS;
    tracks_destroy(&station->tracks, alive ? cuda : NULL);
    sides_destroy(&station->sides, alive ? cuda : NULL);
    if (alive && station->pump_states)
        cuda->cuMemFree(station->pump_states);
    if (alive && station->module && !station->module_in_graph)
        cuda->cuModuleUnload(station->module);
    if (pushed)
        cuda->cuCtxPopCurrent(&station->context);
    pinned_destroy(cuda, &station->rings);
    pinned_destroy(cuda, &station->counters);
    /* Last, since the frees above wait for any host function that can still run. */
    for (size_t i = 0; i < STATION_LANES; i++)
        callback_forget(&station->lanes[i]);
    for (size_t i = 0; i < STATION_SPARE_JOBS; i++)
        free(station->spare_jobs[i]);
    free(station);
}
