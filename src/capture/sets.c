/* Takes the frames of several captures that belong together. */
#include "capture/sources/source.h"

#include "os/clock.h"

/* A wait is for one capture at a time, and looks at the others this often. */
#define GLANCE_NS (20 * OS_MILLISECOND)

/* The oldest frame of each capture, taken out of its ring but not delivered yet. */
struct candidates {
    gfy_capture *const *captures;
    size_t count;
    struct frame_slot *slots[GFY_MOST_CAMERAS]; /* NULL where none is taken */
    bool busy[GFY_MOST_CAMERAS];
    gfy_match match;
    uint64_t tolerance;
};

static void put_back(struct candidates *set)
{
    for (size_t i = 0; i < set->count; i++) {
        if (set->slots[i])
            ring_finish_take(&set->captures[i]->ring, set->slots[i], false);
        set->slots[i] = NULL;
    }
}

/* Also returns when any other of the captures ends, fails or is cancelled. */
static gfy_status await_frame(const struct candidates *set, size_t index, uint64_t deadline_ns)
{
    for (uint64_t glance_ns = 0;; glance_ns = os_clock_ns() + GLANCE_NS) {
        bool is_last = glance_ns >= deadline_ns;
        gfy_status status =
            capture_take(set->captures[index], is_last ? deadline_ns : glance_ns, NULL, NULL);
        if (status != GFY_ERROR_TIMEOUT)
            return status;
        for (size_t i = 0; i < set->count; i++) {
            status = capture_take(set->captures[i], 0, NULL, NULL);
            if (status != GFY_OK && status != GFY_ERROR_TIMEOUT)
                return status;
        }
        if (is_last)
            return GFY_ERROR_TIMEOUT;
    }
}

/* Holds no frame while it waits, so that newer ones can replace it. `late` is the one awaited. */
static gfy_status gather(struct candidates *set, uint64_t deadline_ns, size_t *late)
{
    for (size_t i = 0; i < set->count;) {
        *late = i;
        if (capture_take(set->captures[i], 0, &set->slots[i], &set->busy[i]) == GFY_OK) {
            i++;
            continue;
        }
        put_back(set);
        TRY(await_frame(set, i, deadline_ns));
        i = 0;
    }
    return GFY_OK;
}

static uint64_t key_of(const struct candidates *set, size_t index)
{
    const gfy_frame *frame = set->slots[index]->frame;
    if (set->match == GFY_MATCH_SEQUENCE)
        return frame->sequence;
    return set->match == GFY_MATCH_TIMESTAMP ? frame->timestamp_ns : frame->arrival_ns;
}

static void drop(struct candidates *set, size_t index)
{
    ring_drop_unmatched(&set->captures[index]->ring, set->slots[index]);
    set->slots[index] = NULL;
}

/* A frame that lost its first packet has lost its timestamp too, and bears the host's. */
static gfy_status check_clocks(struct candidates *set)
{
    for (size_t i = 1; i < set->count; i++) {
        if (set->slots[i]->frame->clock == set->slots[0]->frame->clock)
            continue;
        size_t damaged = set->slots[i]->frame->status != GFY_FRAME_GOOD ? i : 0;
        if (set->slots[damaged]->frame->status == GFY_FRAME_GOOD)
            return error_set(
                GFY_ERROR_UNSUPPORTED,
                "the timestamps of %s and %s are on different clocks. Match by arrival",
                set->captures[0]->device, set->captures[i]->device);
        drop(set, damaged);
        return GFY_PENDING;
    }
    return GFY_OK;
}

/* Returns GFY_PENDING if it dropped any. The newest's capture has no older frame to offer them. */
static gfy_status drop_stragglers(struct candidates *set)
{
    if (set->match == GFY_MATCH_TIMESTAMP)
        TRY(check_clocks(set));
    uint64_t newest = 0;
    for (size_t i = 0; i < set->count; i++)
        newest = key_of(set, i) > newest ? key_of(set, i) : newest;
    gfy_status status = GFY_OK;
    for (size_t i = 0; i < set->count; i++) {
        if (newest - key_of(set, i) > set->tolerance) {
            drop(set, i);
            status = GFY_PENDING;
        }
    }
    return status;
}

static gfy_status explain_timeout(const gfy_capture *late, size_t index, size_t rounds, int ms)
{
    if (!rounds)
        return error_set(GFY_ERROR_TIMEOUT, "no frame came from capture %zu, %s, within %d ms",
                         index, late->device, ms);
    return error_set(GFY_ERROR_TIMEOUT,
                     "no set came within %d ms, and %zu times the frames did not match. Start the "
                     "cameras together, or allow a larger tolerance",
                     ms, rounds);
}

/* Past the deadline it still works through the frames that wait, but not through an endless supply.
 */
static gfy_status find_set(struct candidates *set, int timeout_ms)
{
    uint64_t deadline_ns = ring_deadline(timeout_ms);
    size_t spare_rounds = 0;
    for (size_t i = 0; i < set->count; i++)
        spare_rounds += set->captures[i]->info.slots;
    for (size_t rounds = 0;; rounds++) {
        size_t late = 0;
        gfy_status status = spare_rounds ? gather(set, deadline_ns, &late) : GFY_ERROR_TIMEOUT;
        if (status == GFY_ERROR_TIMEOUT)
            return explain_timeout(set->captures[late], late, rounds, timeout_ms);
        TRY(status);
        status = drop_stragglers(set);
        if (status != GFY_OK)
            put_back(set);
        if (status != GFY_PENDING)
            return status;
        spare_rounds -= os_clock_ns() >= deadline_ns;
    }
}

static gfy_stream stream_at(const gfy_stream *streams, size_t index)
{
    return streams ? streams[index] : NULL;
}

static gfy_status deliver_set(struct candidates *set, const gfy_frame **frames,
                              const gfy_stream *streams)
{
    struct error failure = {0};
    for (size_t i = 0; i < set->count && failure.status == GFY_OK; i++) {
        error_keep(&failure, capture_deliver(set->captures[i], set->slots[i], stream_at(streams, i),
                                             set->busy[i], &frames[i]));
        set->slots[i] = NULL;
    }
    put_back(set);
    for (size_t i = 0; i < set->count && failure.status != GFY_OK; i++) {
        if (frames[i])
            gfy_capture_release(set->captures[i], frames[i], stream_at(streams, i));
        frames[i] = NULL;
    }
    return error_raise(&failure);
}

gfy_status gfy_capture_next_set(gfy_capture *const *captures, size_t count,
                                const gfy_frame **frames, gfy_match match, uint64_t tolerance,
                                int timeout_ms, const gfy_stream *streams)
{
    TRY(capture_check_list(captures, count));
    if (!frames)
        return error_set(GFY_ERROR_ARGUMENT, "there is no place for the frames");
    for (size_t i = 0; i < count; i++)
        frames[i] = NULL;
    if ((unsigned)match > GFY_MATCH_ARRIVAL)
        return error_set(GFY_ERROR_ARGUMENT, "%d is not a value of gfy_match", (int)match);
    for (size_t i = 0; i < count; i++) {
        if (match == GFY_MATCH_SEQUENCE && captures[i]->options.reopen)
            return error_set(GFY_ERROR_ARGUMENT,
                             "the numbers of a camera that is reopened are an estimate, so match "
                             "its frames by timestamp or arrival");
        TRY(capture_check_stream(captures[i], stream_at(streams, i)));
    }
    struct candidates set = {
        .captures = captures, .count = count, .match = match, .tolerance = tolerance};
    TRY(find_set(&set, timeout_ms));
    return deliver_set(&set, frames, streams);
}
