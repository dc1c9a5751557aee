/* The source "replay", which plays a recording back. */
#include "capture/sources/source.h"

#include "base/number.h"
#include "capture/record/index.h"

#include <inttypes.h>
#include <stdio.h>

struct replay {
    struct source_timer timer;
    struct index_paths paths;
    os_file *data;
    os_file *index;
    uint64_t data_bytes;
    uint64_t frames, played;
    bool has_row; /* the next frame's row is read, and the frame waits for a slot */
    gfy_frame row;
    uint64_t row_offset;
    struct index_reader reader;
};

static gfy_status cannot_read(const char *path, os_error error)
{
    return error_set(GFY_ERROR_IO, "cannot read %s: %s", path, os_error_describe(error).text);
}

static gfy_status fetch(void *file, uint64_t offset, void *dst, size_t bytes, size_t *done)
{
    os_error error = os_file_read(file, dst, bytes, offset, false, done);
    return error ? error_set(GFY_ERROR_IO, "%s", os_error_describe(error).text) : GFY_OK;
}

static gfy_status blame_index(const struct replay *replay, gfy_status status)
{
    if (status == GFY_OK || status == GFY_END)
        return status;
    return error_set(status, "cannot replay %s: %s", replay->paths.index, gfy_last_error());
}

static gfy_status rewind_index(struct replay *replay)
{
    return blame_index(replay,
                       index_begin(&replay->reader, fetch, replay->index, replay->data_bytes));
}

static gfy_status read_row(gfy_capture *capture)
{
    struct replay *replay = capture->source;
    if (!replay->played)
        TRY(rewind_index(replay));
    gfy_status status =
        blame_index(replay, index_read_row(&replay->reader, &replay->row, &replay->row_offset));
    if (status == GFY_END || (status == GFY_OK && replay->row.bytes > capture->info.slot_bytes))
        return error_set(GFY_ERROR_IO, "%s changed while it was replayed", replay->paths.index);
    replay->has_row = status == GFY_OK;
    return status;
}

static gfy_status play_frame(gfy_capture *capture)
{
    struct replay *replay = capture->source;
    if (!replay->has_row)
        TRY(read_row(capture));
    gfy_frame frame = replay->row;
    struct frame_slot *slot;
    TRY(source_await_slot(capture, &replay->timer, frame.sequence, &slot));
    replay->has_row = false;
    if (!slot)
        return GFY_OK;
    size_t done;
    os_error error =
        os_file_read(replay->data, slot->host, frame.bytes, replay->row_offset, false, &done);
    if (error)
        return cannot_read(replay->paths.data, error);
    if (done < frame.bytes)
        return error_set(GFY_ERROR_IO,
                         "%s shrank while it was replayed: it ends within row %" PRIu64,
                         replay->paths.data, replay->reader.table.row);
    source_commit(capture, slot, 0, &frame);
    return GFY_OK;
}

static gfy_status run(gfy_capture *capture)
{
    struct replay *replay = capture->source;
    for (; replay->played < replay->frames; replay->played++)
        TRY(play_frame(capture));
    return GFY_END;
}

/* Reads the whole index once, so that a bad row is refused before any frame is delivered. */
static gfy_status scan_index(gfy_capture *capture, size_t *longest_bytes)
{
    struct replay *replay = capture->source;
    TRY(rewind_index(replay));
    gfy_frame frame;
    uint64_t offset;
    gfy_status status;
    while ((status = index_read_row(&replay->reader, &frame, &offset)) == GFY_OK) {
        if (!replay->frames++)
            capture->info.image = frame.image;
        *longest_bytes = size_max(*longest_bytes, frame.bytes);
    }
    return status == GFY_END ? GFY_OK : blame_index(replay, status);
}

static gfy_status open_files(struct replay *replay, const char *name)
{
    TRY(index_name_files(name, &replay->paths));
    os_error error =
        os_file_open(replay->paths.index, OS_FILE_READ | OS_FILE_CACHED, &replay->index);
    if (error)
        return cannot_read(replay->paths.index, error);
    error = os_file_open(replay->paths.data, OS_FILE_READ | OS_FILE_CACHED, &replay->data);
    if (!error)
        error = os_file_size(replay->data, &replay->data_bytes);
    return error ? cannot_read(replay->paths.data, error) : GFY_OK;
}

static gfy_status open_replay(gfy_capture *capture, struct source_name *name)
{
    struct replay *replay = capture->source;
    const struct source_rule rules[] = {{"fps", source_read_rate, &replay->timer.rate}, {0}};
    size_t longest_bytes = 0;
    TRY(source_name_read(name, rules));
    TRY(source_skip_route(capture, GFY_CAPTURE_DIRECT, "the frames come from a file"));
    TRY(open_files(replay, name->name));
    TRY(scan_index(capture, &longest_bytes));
    TRY(source_provide(capture, GFY_CAPTURE_PINNED, capture->options.slots, longest_bytes));
    capture->ring.numbering = NUMBERING_LOSSLESS;
    capture->info.frames_per_second = source_rate_value(replay->timer.rate);
    snprintf(capture->device, sizeof capture->device, "the recording %.200s", name->name);
    return GFY_OK;
}

static void close_replay(gfy_capture *capture)
{
    struct replay *replay = capture->source;
    os_file_close(replay->data);
    os_file_close(replay->index);
}

static bool reads(gfy_capture *capture, os_file *file)
{
    struct replay *replay = capture->source;
    return os_file_is_same(replay->data, file) || os_file_is_same(replay->index, file);
}

const struct source_kind replay_source = {.name = "replay",
                                          .example = "replay:NAME",
                                          .state_bytes = sizeof(struct replay),
                                          .stoppable = true,
                                          .open = open_replay,
                                          .run = run,
                                          .close = close_replay,
                                          .reads = reads};
