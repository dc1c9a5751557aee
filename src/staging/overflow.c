/* Keeps chains within the driver's queues, so that no call waits for room there.
 *
 * As measured on an H100: a context's streams share 4 copy channels for each direction,
 * which they take in turn. A channel holds 1,021 entries, and a caller blocks on a full one. Copies
 * and stream operations take an entry each, and events take none.
 *
 * So a chain that has used its share of the caller's channel goes on in an overflow stream, tied to
 * the caller's by events. The context has four, to reach each channel. Nothing says which of them
 * shares a channel with which of the application's streams, so the sums below assume the worst.
 */
#include "staging/launch.h"

#include "base/log.h"
#include "cuda/green.h"
#include "os/process.h"

#include <stdlib.h>

/* For one lane in its caller's stream: 1.6 GiB, and most of the channel is left to the application.
 */
#define LANE_ENTRIES 416
/* For all lanes in their callers' streams, which are taken to be spread over the channels. */
#define CALLERS_ENTRIES (8 * LANE_ENTRIES)
/* For one overflow stream and all the callers' streams together. The rest of the 1,021 is for the
 * chunk that crosses this line, and for the application. */
#define CHANNEL_ENTRIES 944
#define OVERFLOW_ENTRIES (CHANNEL_ENTRIES - LANE_ENTRIES)
/* A short copy stays in its caller's stream, however much another stream has queued. */
#define RESERVED_ENTRIES 16
/* What a chunk takes, and the default number of connections, which gives the 4 channels. */
#define CHUNK_ENTRIES 2
#define DEFAULT_CONNECTIONS 8
/* A job that goes round its ring this often loses next to nothing by large chunks. */
#define LONG_JOB_RINGS 8
#define JOIN_TRIES 2

static bool has_all_channels(void)
{
    const char *connections = os_process_variable("CUDA_DEVICE_MAX_COPY_CONNECTIONS");
    connections = connections ? connections : os_process_variable("CUDA_DEVICE_MAX_CONNECTIONS");
    return !connections || strtol(connections, NULL, 10) >= DEFAULT_CONNECTIONS;
}

/* Creating a stream can wait for running kernels, so this is not left to a call that needs one. */
gfy_status overflow_create(struct gpu_context *context)
{
    for (size_t i = 1; i < QUEUES && context->has_waits && has_all_channels(); i++)
        TRY(green_create_lasting_stream(context->cuda, &context->overflow[i].stream));
    return GFY_OK;
}

static int entries_in(const _Atomic unsigned *entries, size_t queue)
{
    return (int)entries[queue];
}

static int min_of(int a, int b)
{
    return a < b ? a : b;
}

static int room_in_callers_stream(const struct gpu_context *context, const struct lane *lane)
{
    int own = entries_in(lane->entries, CALLERS_QUEUE);
    int all = entries_in(context->entries, CALLERS_QUEUE);
    int room = min_of(LANE_ENTRIES - own, CALLERS_ENTRIES - all);
    for (size_t i = 1; i < QUEUES && own >= RESERVED_ENTRIES; i++)
        if (context->entries[i])
            room = min_of(room, CHANNEL_ENTRIES - all - entries_in(context->entries, i));
    return room;
}

/* Under the context's lock. An overflow stream serves one lane at a time, so that a stalled stream
 * holds up no other. */
static int room_in_overflow(const struct gpu_context *context, const struct lane *lane,
                            size_t queue)
{
    const struct lane *user = context->overflow[queue].user;
    if (!context->overflow[queue].stream ||
        (user && user != lane && (user->reserved || user->entries[queue])))
        return 0;
    int all = entries_in(context->entries, CALLERS_QUEUE);
    return min_of(OVERFLOW_ENTRIES, CHANNEL_ENTRIES - all) - entries_in(context->entries, queue);
}

/* Takes an overflow stream with room, if all of them together have `needed`. Else gives 0. */
static size_t take_overflow(struct gpu_context *context, struct lane *lane, size_t needed,
                            int *room)
{
    size_t taken = 0;
    size_t total = 0;
    os_mutex_lock(&context->lock);
    for (size_t i = QUEUES - 1; i > 0; i--) {
        int here = room_in_overflow(context, lane, i);
        if (here > 0) {
            total += (size_t)here;
            taken = i;
            *room = here;
        }
    }
    if (total < needed)
        taken = 0;
    if (taken)
        context->overflow[taken].user = lane;
    os_mutex_unlock(&context->lock);
    return taken;
}

/* Makes `next` wait for what the launch has queued so far, and goes on there. */
static gfy_status switch_stream(struct launch *launch, CUstream next)
{
    struct submission *submission = launch->submission;
    TRY(CUDA_CALL(submission->cuda, cuEventRecord, launch->lane->event, submission->stream));
    gpu_context_flush(submission->context, submission->stream);
    TRY(CUDA_CALL(submission->cuda, cuStreamWaitEvent, next, launch->lane->event, 0));
    submission->stream = next;
    return GFY_OK;
}

static void count_entries(struct launch *launch)
{
    lane_add_entries(launch->lane, launch->run, launch->queue,
                     launch->submission->entries - launch->counted);
    launch->counted = launch->submission->entries;
}

/* The entries of the rest of the job, in the largest chunks. */
static size_t entries_needed(const struct launch *launch)
{
    const struct job *job = launch->run->job;
    size_t left = job_on_host(job) ? 0 : job->fragments - launch->fragments;
    size_t chunk = launch->run->window < job->fragments ? size_max(launch->run->window / 2, 1)
                                                        : job->fragments;
    return size_max(size_divide_up(left, chunk) * CHUNK_ENTRIES, 1);
}

/* A job too large for the overflow streams never enters them, since while they are stalled they
 * hold up the application's copies on every channel. */
gfy_status overflow_find_room(struct launch *launch, bool *found)
{
    struct submission *submission = launch->submission;
    *found = (int)(submission->entries - launch->counted) < launch->room;
    if (*found)
        return GFY_OK;
    count_entries(launch);
    size_t queue = CALLERS_QUEUE;
    launch->room = room_in_callers_stream(submission->context, launch->lane);
    *found = launch->room > 0;
    if (!*found)
        queue =
            take_overflow(submission->context, launch->lane, entries_needed(launch), &launch->room);
    *found |= queue != CALLERS_QUEUE;
    launch->room = *found ? launch->room : 0;
    if (queue == launch->queue)
        return GFY_OK;
    if (queue != CALLERS_QUEUE && !submission->context->entries[queue])
        LOG(LOG_WARN,
            "stream %p has filled its share of a copy channel, and goes on in overflow stream %zu. "
            "If it stalls, so do other streams' copies on that channel",
            (void *)launch->callers_stream, queue);
    TRY(switch_stream(launch, queue ? submission->context->overflow[queue].stream
                                    : launch->callers_stream));
    launch->queue = queue;
    return GFY_OK;
}

/* Fewer, larger chunks overlap the workers and the GPU less, so they grow only as room runs out. */
size_t overflow_min_chunk_bytes(const struct launch *launch)
{
    const struct lane *lane = launch->lane;
    const struct job *job = launch->run->job;
    unsigned overflowed = 0;
    for (size_t i = 1; i < QUEUES; i++)
        overflowed += lane->entries[i];
    /* So many entries mean several busy streams, whose copies fill each other's pauses. */
    if (launch->queue == CALLERS_QUEUE)
        return launch->submission->context->entries[CALLERS_QUEUE] >= CHANNEL_ENTRIES
                   ? lane->ring_bytes / 2
                   : 0;
    bool is_long = job->bytes / lane->ring_bytes >= LONG_JOB_RINGS;
    return is_long || overflowed >= 2 * OVERFLOW_ENTRIES ? lane->ring_bytes / 2
                                                         : lane->ring_bytes / 4;
}

/* An overflow stream that ran on unordered could corrupt the ring, so the last resort is to wait.
 */
gfy_status overflow_finish(struct launch *launch)
{
    struct submission *submission = launch->submission;
    gfy_status status = GFY_OK;
    count_entries(launch);
    for (int tries = 0; launch->queue != CALLERS_QUEUE && tries < JOIN_TRIES; tries++) {
        status = switch_stream(launch, launch->callers_stream);
        if (status == GFY_OK)
            launch->queue = CALLERS_QUEUE;
    }
    if (status != GFY_OK) {
        lane_cut(launch->lane, launch->run, launch->awaited);
        submission->cuda->cuStreamSynchronize(submission->stream);
        submission->stream = launch->callers_stream;
    }
    return status;
}
