/* The figures that tune jobs. */
#include "move/tuning.h"

#include "base/number.h"

/* Starting a run takes about as long as copying this much more of it. */
#define RUN_COST_BYTES 32
/* An item of a list misses the caches, and needs a move written for it. */
#define ITEM_COST_BYTES 288
/* A sleeping worker takes about as long to wake as one core to copy this much. */
#define BRIEF_BYTES MIB
/* A job this small gains nothing from a pipeline. */
#define ONE_PIECE_BYTES (64 * KIB)
/* Small pieces let all workers fill the oldest chunk together, but each takes a lock twice. */
#define LEAST_PIECE_COST (32 * KIB)
#define MOST_PIECE_COST (256 * KIB)
#define AIM_OF_PIECES 32
#define LEAST_PIECE_BYTES (4 * KIB)
/* A worker is woken only for at least this much. */
#define WORKER_COST (256 * KIB)
/* Enough to fill one direction of a PCIe 5 link. More join a job that falls behind. */
#define LINK_WORKERS 12
/* Draining is quicker than filling, and a long job has time to call in more. */
#define LONG_DRAIN_WORKERS 8
#define LONG_DRAIN_BYTES (256 * MIB)
/* A job whose runs add less than this fraction to its cost counts as contiguous. */
#define CONTIGUOUS_FRACTION 16
/* Three cores' caches could feed the link if they were idle, but they are busy. */
#define MOST_STRANDS 8
/* Claiming and counting a strand takes as long as copying 10 KiB. The link waits for the first. */
#define LEAST_STRAND_BYTES (64 * KIB)
#define MOST_STRAND_BYTES (128 * KIB)
#define AIM_OF_STRANDS 128
/* One core streams a fifth to a half faster than it stores through its cache. More than these are
 * held back by the memory that they share. */
#define MOST_STREAMING_WORKERS 7
#define LEAST_STREAMED_FILL_BYTES (32 * KIB)
/* A call to the file system takes about as long as copying this much from its cache. */
#define FILE_RUN_COST_BYTES (16 * KIB)
/* A disk needs large requests, and a piece of this size still stays in a core's cache. */
#define LEAST_FILE_PIECE_COST (256 * KIB)
#define MOST_FILE_PIECE_COST MIB
/* About the size of a core's own cache. A smaller result may be there, or be read from there. */
#define CORE_CACHE_BYTES (2 * MIB)

size_t pace_cost(size_t bytes, size_t runs)
{
    return bytes + size_min(runs - 1, PTRDIFF_MAX / RUN_COST_BYTES) * RUN_COST_BYTES;
}

size_t pace_list_cost(size_t bytes, size_t items)
{
    return bytes + size_min(items, PTRDIFF_MAX / ITEM_COST_BYTES) * ITEM_COST_BYTES;
}

size_t pace_piece_bytes(const struct station *station, size_t bytes, size_t cost)
{
    if (cost <= ONE_PIECE_BYTES)
        return size_min(ONE_PIECE_BYTES, station->most_piece_bytes);
    size_t piece_cost = size_clamp(cost / AIM_OF_PIECES, LEAST_PIECE_COST, MOST_PIECE_COST);
    return size_clamp(size_floor_power_of_two(piece_cost / (cost / bytes)), LEAST_PIECE_BYTES,
                      station->most_piece_bytes);
}

void pace_workers(struct job *job, size_t cost, bool drains)
{
    size_t enough = drains && job->bytes >= LONG_DRAIN_BYTES ? LONG_DRAIN_WORKERS : LINK_WORKERS;
    bool contiguous = cost <= job->bytes + job->bytes / CONTIGUOUS_FRACTION;
    job->most_workers = size_divide_up(cost, WORKER_COST);
    job->workers = contiguous ? size_min(job->most_workers, enough) : job->most_workers;
    job->brief = cost <= BRIEF_BYTES;
}

void pace_strands(struct job *job, const struct station *station)
{
    if (job->bytes <= job->piece_bytes)
        return;
    size_t workers = size_min(job->workers, pool_workers(station->pool));
    size_t most = size_clamp(station->most_piece_bytes / LEAST_STRAND_BYTES, 1, MOST_STRANDS);
    size_t strands = size_floor_power_of_two(size_min(workers, most));
    size_t strand_bytes = size_clamp(size_floor_power_of_two(job->bytes) / AIM_OF_STRANDS,
                                     LEAST_STRAND_BYTES, MOST_STRAND_BYTES);
    job->strands = (unsigned)strands;
    job->piece_bytes =
        size_min(workers == 1 ? WORKER_COST : strands * strand_bytes, station->most_piece_bytes);
}

void pace_file(struct job *job, const struct station *station, size_t runs)
{
    size_t cost = job->bytes + (runs - 1) * FILE_RUN_COST_BYTES;
    size_t piece_cost =
        size_clamp(cost / AIM_OF_PIECES, LEAST_FILE_PIECE_COST, MOST_FILE_PIECE_COST);
    size_t bytes = size_max(piece_cost / (cost / job->bytes), LEAST_PIECE_BYTES);
    job->piece_bytes = size_min(size_floor_power_of_two(bytes), station->most_piece_bytes);
    job->workers = SIZE_MAX;
    job->brief = false;
    job->blocking = true;
}

/* The GPU reads a slot fastest from the shared cache, where ordinary stores leave it once later
 * ones have pushed it out of the core's own. A job too short for that bypasses the caches. */
enum move_style pace_fill_style(const struct job *job)
{
    bool stays = job->window * job->piece_bytes <= job->workers * CORE_CACHE_BYTES;
    bool streams = stays || job->workers <= MOST_STREAMING_WORKERS;
    return streams && job->bytes > LEAST_STREAMED_FILL_BYTES ? MOVE_STREAMING : MOVE_CACHED;
}

enum move_style pace_store_style(size_t bytes)
{
    return bytes < CORE_CACHE_BYTES ? MOVE_PLAIN : MOVE_STREAMING;
}
