/* Creates a recording's files, and appends frames to them. */
#include "capture/record/recording.h"

#include "capture/sources/source.h"

#include <inttypes.h>

/* A write that stays within a page of the file is never torn by the death of its process. */
#define UNTORN_BYTES 4096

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

gfy_status recording_open(struct recording *recording, gfy_capture *capture, const char *name,
                          bool overwrite)
{
    TRY(index_name_files(name, &recording->paths));
    gfy_status status = begin(recording, capture, overwrite);
    if (status != GFY_OK) {
        discard(&recording->index, recording->paths.index);
        discard(&recording->data, recording->paths.data);
    }
    return status;
}

gfy_status recording_append(struct recording *recording, const gfy_frame *frame, const void *bytes)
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

gfy_status recording_close(struct recording *recording)
{
    struct error failure = {0};
    error_keep(&failure, finish(&recording->data, recording->paths.data));
    error_keep(&failure, finish(&recording->index, recording->paths.index));
    return error_raise(&failure);
}
