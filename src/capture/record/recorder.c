/* The recorder: a queue of borrowed slots, and the thread that writes them to a recording's two
 * files, so that every row describes a whole frame at every moment. */
#include "gpuferry/record.h"

#include "base/log.h"
#include "capture/loan.h"
#include "capture/record/index.h"
#include "capture/sources/source.h"
#include "os/clock.h"

#include <inttypes.h>
#include <stdlib.h>

/* How often the writer looks for a frame that is on its way back from the GPU. */
#define MIRROR_PAUSE_NS (200 * OS_MICROSECOND)
/* A write that stays within a page of the file is never torn by the death of its process. */
#define UNTORN_BYTES 4096

struct recording_file {
    os_file *file;
    uint64_t bytes; /* of whole frames, or whole rows */
    bool created;
};

struct recording {
    struct index_paths paths;
    struct recording_file data, index;
    uint64_t frames;
};

struct entry {
    struct frame_slot *slot;
    gfy_frame frame;
};

struct gfy_recorder {
    gfy_capture *capture;
    struct recording recording; /* the writer's, while it runs */
    os_thread *writer;

    os_mutex lock; /* guards the rest. Nothing is called under it */
    os_condition changed;
    bool closing;
    struct error failure;
    size_t first, count;
    struct entry entries[]; /* one for each slot, since a slot is lent only once at a time */
};

static gfy_status check(const char *path, os_error error)
{
    if (!error)
        return GFY_OK;
    return error_set(GFY_ERROR_IO, "cannot write %s: %s", path, os_error_describe(error).text);
}

static gfy_status open_file(struct recording_file *target, gfy_capture *capture, const char *path,
                            bool overwrite)
{
    unsigned flags = OS_FILE_WRITE | OS_FILE_CREATE | OS_FILE_CACHED;
    os_error error = os_file_open(path, flags | OS_FILE_EXCLUSIVE, &target->file);
    target->created = !error;
    if (!os_error_is_existing(error))
        return check(path, error);
    if (!overwrite)
        return error_set(GFY_ERROR_IO,
                         "%s exists already. Choose another name, or ask to overwrite it (--force, "
                         "GFY_RECORD_OVERWRITE)",
                         path);
    TRY(check(path, os_file_open(path, flags, &target->file)));
    if (capture->kind->reads && capture->kind->reads(capture, target->file))
        return error_set(GFY_ERROR_IO, "cannot record over %s, which is being replayed", path);
    return GFY_OK;
}

static gfy_status write_at_end(const struct recording_file *target, const void *bytes, size_t count)
{
    size_t done;
    return check(os_file_name(target->file),
                 os_file_write(target->file, bytes, count, target->bytes, false, &done));
}

/* A row that crosses a page is first written as a comment, and a one-byte write then makes it a
 * row. So a killed process leaves no partial row. */
static gfy_status append_row(struct recording_file *index, char *row, size_t length)
{
    size_t last_bytes = length;
    if (index->bytes % UNTORN_BYTES + length > UNTORN_BYTES) {
        char first = row[0];
        row[0] = '#';
        TRY(write_at_end(index, row, length));
        row[0] = first;
        last_bytes = 1;
    }
    TRY(write_at_end(index, row, last_bytes));
    index->bytes += length;
    return GFY_OK;
}

/* The index goes first, so that no row outlives its frame. */
static gfy_status cut_to_whole_frames(struct recording *recording)
{
    TRY(check(recording->paths.index, os_file_cut(recording->index.file, recording->index.bytes)));
    return check(recording->paths.data, os_file_cut(recording->data.file, recording->data.bytes));
}

static gfy_status begin(struct recording *recording, gfy_capture *capture, bool overwrite)
{
    char row[INDEX_ROW_BYTES];
    TRY(open_file(&recording->data, capture, recording->paths.data, overwrite));
    TRY(open_file(&recording->index, capture, recording->paths.index, overwrite));
    TRY(cut_to_whole_frames(recording));
    return append_row(&recording->index, row, index_write_header(row));
}

static void discard(struct recording_file *target, const char *path)
{
    os_file_close(target->file);
    if (target->created)
        os_file_remove(path);
}

/* `recording` is zeroed. A failure leaves no new file, and nothing to close. */
static gfy_status recording_open(struct recording *recording, gfy_capture *capture,
                                 const char *name, bool overwrite)
{
    TRY(index_name_files(name, &recording->paths));
    gfy_status status = begin(recording, capture, overwrite);
    if (status != GFY_OK) {
        discard(&recording->index, recording->paths.index);
        discard(&recording->data, recording->paths.data);
    }
    return status;
}

/* After a failure the files end with the frame before. */
static gfy_status recording_append(struct recording *recording, const gfy_frame *frame,
                                   const void *bytes)
{
    char row[INDEX_ROW_BYTES];
    size_t length = index_write_row(row, frame, recording->data.bytes);
    if (write_at_end(&recording->data, bytes, frame->bytes) != GFY_OK ||
        append_row(&recording->index, row, length) != GFY_OK) {
        cut_to_whole_frames(recording);
        return error_set(GFY_ERROR_IO, "%s. The %" PRIu64 " frames before are whole",
                         gfy_last_error(), recording->frames);
    }
    recording->data.bytes += frame->bytes;
    recording->frames++;
    return GFY_OK;
}

static gfy_status finish(struct recording_file *target, const char *path)
{
    os_error synced = os_file_sync(target->file);
    os_error closed = os_file_close(target->file);
    return check(path, synced ? synced : closed);
}

static gfy_status recording_close(struct recording *recording)
{
    struct error failure = {0};
    error_keep(&failure, finish(&recording->data, recording->paths.data));
    error_keep(&failure, finish(&recording->index, recording->paths.index));
    return error_raise(&failure);
}

static gfy_status report(gfy_recorder *recorder)
{
    os_mutex_lock(&recorder->lock);
    gfy_status status = error_raise(&recorder->failure);
    os_mutex_unlock(&recorder->lock);
    return status;
}

static void note(gfy_recorder *recorder, gfy_status status)
{
    os_mutex_lock(&recorder->lock);
    error_keep(&recorder->failure, status);
    os_mutex_unlock(&recorder->lock);
}

static gfy_status write_entry(gfy_recorder *recorder, const struct entry *entry)
{
    const void *bytes;
    while (!(bytes = loan_bytes(recorder->capture, entry->slot, &entry->frame))) {
        TRY(report(recorder));
        os_clock_sleep_ns(MIRROR_PAUSE_NS);
    }
    return recording_append(&recorder->recording, &entry->frame, bytes);
}

/* NULL once the recorder is closing and nothing is left. The entry stays queued meanwhile. */
static const struct entry *await_entry(gfy_recorder *recorder)
{
    os_mutex_lock(&recorder->lock);
    while (!recorder->count && !recorder->closing)
        os_condition_wait(&recorder->changed, &recorder->lock, OS_FOREVER);
    const struct entry *entry = recorder->count ? &recorder->entries[recorder->first] : NULL;
    os_mutex_unlock(&recorder->lock);
    return entry;
}

static void run_writer(void *argument)
{
    gfy_recorder *recorder = argument;
    struct ring *ring = &recorder->capture->ring;
    gfy_status status = GFY_OK;
    for (const struct entry *entry; (entry = await_entry(recorder));) {
        struct frame_slot *slot = entry->slot;
        if (status == GFY_OK && (status = write_entry(recorder, entry)) != GFY_OK)
            LOG(LOG_WARN, "capture %p stops recording: %s", (void *)recorder->capture,
                gfy_last_error());
        os_mutex_lock(&recorder->lock);
        error_keep(&recorder->failure, status);
        recorder->first = (recorder->first + 1) % ring->slot_count;
        recorder->count--;
        os_mutex_unlock(&recorder->lock);
        ring_return(ring, slot, status == GFY_OK ? NULL : recorder->capture->recorded_turns);
    }
}

static void stop_writer(gfy_recorder *recorder)
{
    os_mutex_lock(&recorder->lock);
    recorder->closing = true;
    os_condition_broadcast(&recorder->changed);
    os_mutex_unlock(&recorder->lock);
    os_thread_join(recorder->writer);
}

/* Opens the files last, so that no later failure leaves them overwritten for nothing. */
static gfy_status start(gfy_recorder *recorder, const char *name, bool overwrite)
{
    gfy_capture *capture = recorder->capture;
    TRY(loan_prepare(capture));
    recorder->writer = os_thread_start("gpuferry-record", run_writer, recorder);
    if (!recorder->writer)
        return error_no_memory("a recorder's thread");
    gfy_status status = recording_open(&recorder->recording, capture, name, overwrite);
    if (status != GFY_OK)
        stop_writer(recorder);
    return status;
}

gfy_status gfy_recorder_open(gfy_capture *capture, const char *name, unsigned flags,
                             gfy_recorder **recorder)
{
    if (!recorder)
        return error_set(GFY_ERROR_ARGUMENT, "the place for the recorder is NULL");
    *recorder = NULL;
    TRY(capture_check(capture));
    if (!name)
        return error_set(GFY_ERROR_ARGUMENT, "the recording's name is NULL");
    if (flags & ~(unsigned)GFY_RECORD_OVERWRITE)
        return error_set(GFY_ERROR_ARGUMENT, "the recorder's flags 0x%x are unknown", flags);
    gfy_recorder *opened =
        calloc(1, sizeof *opened + capture->ring.slot_count * sizeof *opened->entries);
    if (!opened)
        return error_no_memory("a recorder");
    opened->capture = capture;
    int cancel_state = os_thread_defer_cancel();
    gfy_status status = start(opened, name, flags & GFY_RECORD_OVERWRITE);
    os_thread_restore_cancel(cancel_state);
    if (status != GFY_OK) {
        free(opened);
        return status;
    }
    atomic_fetch_add(&capture->recorders, 1);
    *recorder = opened;
    return GFY_OK;
}

gfy_status gfy_record(gfy_recorder *recorder, const gfy_frame *frame, gfy_stream stream)
{
    if (!recorder)
        return error_set(GFY_ERROR_ARGUMENT, "the recorder is NULL");
    gfy_capture *capture = recorder->capture;
    struct frame_slot *slot;
    TRY(capture_check(capture));
    TRY(report(recorder));
    TRY(loan_begin(capture, frame, stream, capture->recorded_turns, "recorded", &slot));
    os_mutex_lock(&recorder->lock);
    size_t place = (recorder->first + recorder->count++) % capture->ring.slot_count;
    recorder->entries[place] = (struct entry){slot, *slot->frame};
    os_condition_broadcast(&recorder->changed);
    os_mutex_unlock(&recorder->lock);
    return GFY_OK;
}

static bool is_idle(void *argument)
{
    gfy_recorder *recorder = argument;
    os_mutex_lock(&recorder->lock);
    bool idle = !recorder->count;
    os_mutex_unlock(&recorder->lock);
    return idle;
}

gfy_status gfy_recorder_close(gfy_recorder *recorder)
{
    if (!recorder)
        return GFY_OK;
    gfy_capture *capture = recorder->capture;
    TRY(capture_check(capture));
    int cancel_state = os_thread_defer_cancel();
    /* The writer makes no driver call, so only this thread can detect a GPU fault that stops a
     * download. */
    if (loan_needs_mirrors(capture))
        note(recorder, capture_await(capture, is_idle, recorder));
    stop_writer(recorder);
    note(recorder, recording_close(&recorder->recording));
    os_thread_restore_cancel(cancel_state);
    gfy_status status = report(recorder);
    atomic_fetch_sub(&capture->recorders, 1);
    free(recorder);
    return status;
}
