/* The measured figures that decide the size of fragments and the number of workers. */
#include "move/tuning.h"

#include "base/number.h"
#include "move/slot_packer.h"

/* Starting a row takes about as long as copying this much more of it. */
#define ROW_COST_BYTES 32
/* An item of a list misses the caches, and needs a move written for it. */
#define ITEM_COST_BYTES 288
#define MOVE_COST_BYTES 64
/* A sleeping worker takes about as long to wake as one core to copy this much. */
#define BRIEF_BYTES MIB
/* A job this small gains nothing from a pipeline. */
#define ONE_FRAGMENT_BYTES (64 * KIB)
/* Small fragments let all workers fill the oldest chunk together, but each takes a lock twice. */
#define MIN_FRAGMENT_COST (32 * KIB)
#define MAX_FRAGMENT_COST (256 * KIB)
#define AIM_OF_FRAGMENTS 32
#define MIN_FRAGMENT_BYTES (4 * KIB)
/* A worker is woken only for at least this much. Half of it gains a tenth while the workers are
 * awake, but loses more when they sleep or must share their cores. */
#define WORKER_COST (256 * KIB)
/* Enough to fill one direction of a PCIe 5 link. More join a job that falls behind. */
#define LINK_WORKERS 12
/* Draining is quicker than filling, and a long job has time to call in more. */
#define LONG_DRAIN_WORKERS 8
#define LONG_DRAIN_BYTES (256 * MIB)
/* A job whose rows add less than this fraction to its cost counts as contiguous. */
#define CONTIGUOUS_FRACTION 16
/* Three cores' caches could feed the link if they were idle, but they are busy. */
#define MAX_STRIPES 8
/* Claiming and counting a stripe takes as long as copying 10 KiB. The link waits for the first. */
#define MIN_STRIPE_BYTES (64 * KIB)
#define MAX_STRIPE_BYTES (128 * KIB)
#define AIM_OF_STRIPES 128
/* Unless move_prefers_cache, one core streams a fifth to a half faster than it stores through its
 * cache. More than these are held back by the memory that they share. */
#define MAX_STREAMING_WORKERS 7
/* With so few, storing through the cache gained a tenth on one Xeon and lost as much on another. */
#define MAX_ALWAYS_STREAMING_WORKERS 4
#define MIN_STREAMED_FILL_BYTES (32 * KIB)
/* A call to the file system takes about as long as copying this much from its cache. */
#define FILE_CALL_COST_BYTES (16 * KIB)
/* A disk needs large requests. With larger ones, 15 workers leave the GPU too little of the ring.
 */
#define MIN_FILE_FRAGMENT_COST (256 * KIB)
#define MAX_FILE_FRAGMENT_COST (512 * KIB)
/* About the size of a core's own cache. A smaller result may be there, or be read from there. */
#define CORE_CACHE_BYTES (2 * MIB)
/* The copy engine spends a fixed time on each row, which for narrower ones starves the link. */
#define MIN_DMA_ROW_BYTES 128
/* It still moves this many rows in less time than a kernel takes to start. */
#define FEW_ROWS 1024

bool tuning_has_narrow_rows(const struct box *gpu)
{
    return !gpu->array && gpu->rows * gpu->slices > FEW_ROWS && gpu->width < MIN_DMA_ROW_BYTES;
}

size_t tuning_box_cost(const struct box *host)
{
    return box_bytes(host) +
           size_min(host->rows * host->slices - 1, PTRDIFF_MAX / ROW_COST_BYTES) * ROW_COST_BYTES;
}

size_t tuning_list_cost(const struct list *list)
{
    size_t bytes = list_cpu_bytes(list);
    return bytes + list->count * (bytes ? ITEM_COST_BYTES : MOVE_COST_BYTES);
}

bool tuning_is_brief(size_t cost)
{
    return cost <= BRIEF_BYTES;
}

size_t tuning_fragment_bytes(const struct submission *submission, size_t bytes, size_t cost)
{
    if (cost <= ONE_FRAGMENT_BYTES)
        return size_min(ONE_FRAGMENT_BYTES, submission->max_fragment_bytes);
    size_t fragment_cost =
        size_clamp(cost / AIM_OF_FRAGMENTS, MIN_FRAGMENT_COST, MAX_FRAGMENT_COST);
    return size_clamp(size_floor_power_of_two(fragment_cost / (cost / bytes)), MIN_FRAGMENT_BYTES,
                      submission->max_fragment_bytes);
}

void tuning_workers(struct job *job, size_t cost, bool drains)
{
    size_t enough = drains && job->bytes >= LONG_DRAIN_BYTES ? LONG_DRAIN_WORKERS : LINK_WORKERS;
    bool contiguous = cost <= job->bytes + job->bytes / CONTIGUOUS_FRACTION;
    job->max_workers = size_divide_up(cost, WORKER_COST);
    job->workers = contiguous ? size_min(job->max_workers, enough) : job->max_workers;
    job->brief = tuning_is_brief(cost);
}

void tuning_stripes(struct job *job, const struct submission *submission)
{
    if (job->bytes <= job->fragment_bytes)
        return;
    size_t workers = size_min(job->workers, pool_workers(submission->context->pools[false]));
    size_t most = size_clamp(submission->max_fragment_bytes / MIN_STRIPE_BYTES, 1, MAX_STRIPES);
    size_t stripes = size_floor_power_of_two(size_min(workers, most));
    size_t stripe_bytes = size_clamp(size_floor_power_of_two(job->bytes) / AIM_OF_STRIPES,
                                     MIN_STRIPE_BYTES, MAX_STRIPE_BYTES);
    job->stripes = (unsigned)stripes;
    job->fragment_bytes = size_min(workers == 1 ? MAX_FRAGMENT_COST : stripes * stripe_bytes,
                                   submission->max_fragment_bytes);
}

void tuning_file(struct job *job, const struct submission *submission, const struct store *store,
                 size_t ranges)
{
    size_t cost = job->bytes + (ranges - 1) * FILE_CALL_COST_BYTES;
    /* With pages of 64 KiB, a smaller slot would have no room to align pieces for direct I/O. */
    size_t least = size_clamp(SLOT_MIN_UNITS * store->alignment, MIN_FILE_FRAGMENT_COST,
                              MAX_FILE_FRAGMENT_COST);
    size_t fragment_cost = size_clamp(cost / AIM_OF_FRAGMENTS, least, MAX_FILE_FRAGMENT_COST);
    size_t bytes = size_max(fragment_cost / (cost / job->bytes), MIN_FRAGMENT_BYTES);
    job->fragment_bytes = size_min(size_floor_power_of_two(bytes), submission->max_fragment_bytes);
    job->serial = store->in_order;
    job->workers = SIZE_MAX;
    if (job->serial)
        job->workers = job->max_workers = 1;
    job->brief = false;
    job->blocking = true;
}

/* The GPU reads a slot fastest from the shared cache, where ordinary stores leave it once later
 * ones have pushed it out of the core's own. A job too short for that bypasses the caches. */
enum move_style tuning_fill_style(const struct run *run)
{
    const struct job *job = run->job;
    bool stays = run->window * job->fragment_bytes <= run->workers * CORE_CACHE_BYTES;
    size_t most = move_prefers_cache() ? MAX_ALWAYS_STREAMING_WORKERS : MAX_STREAMING_WORKERS;
    bool streams = stays || run->workers <= most;
    return streams && job->bytes > MIN_STREAMED_FILL_BYTES ? MOVE_STREAMING : MOVE_CACHED;
}

/* Streaming a small result gains 60% if nobody reads it, but loses 30 to 50% if somebody does. */
enum move_style tuning_store_style(size_t bytes)
{
    if (bytes >= CORE_CACHE_BYTES)
        return MOVE_STREAMING;
    return move_prefers_cache() ? MOVE_CACHED : MOVE_PLAIN;
}
