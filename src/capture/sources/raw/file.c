/* Reads a file's frames in pieces, on as many threads as it takes to match a GPU's link. */
#include "capture/sources/raw/raw.h"

#include "base/number.h"
#include "os/cpus.h"

#include <stdlib.h>

/* Long enough to hide a system call, and short enough that all readers share one large frame. */
#define PIECE_BYTES MIB
/* One thread copies about a tenth of what a PCIe 5 link carries out of the page cache. */
#define MAX_READERS 12
/* A smaller frame is read sooner than a thread is woken for it. */
#define MIN_SHARED_BYTES (128 * KIB)

struct pending {
    struct frame_slot *slot;
    size_t bytes;  /* cut down by a piece that came short */
    size_t pieces; /* that are not read yet */
    struct error failure;
};

struct piece {
    struct pending *frame;
    uint64_t file_offset;
    size_t offset, bytes;
};

struct reading {
    gfy_capture *capture;
    _Atomic bool failed;

    os_mutex claim_lock; /* guards these two and raw's `next`. Held while waiting for a slot */
    size_t handed_bytes, frame_bytes; /* of the newest frame that has a slot */

    os_mutex commit_lock; /* guards the rest */
    uint64_t committed;   /* the number of the next frame to commit */
    struct error failure;
    struct pending frames[]; /* by their numbers, modulo the slots */
};

static struct pending *frame_of(struct reading *reading, uint64_t number)
{
    return &reading->frames[number % reading->capture->ring.slot_count];
}

static gfy_status begin_frame(struct reading *reading)
{
    gfy_capture *capture = reading->capture;
    struct raw *raw = capture->source;
    uint64_t start = raw->next * capture->info.slot_bytes;
    if (start >= raw->file_bytes)
        return GFY_END;
    struct frame_slot *slot;
    gfy_status status = GFY_ERROR_TIMEOUT;
    for (bool due = false; status == GFY_ERROR_TIMEOUT && !reading->failed;)
        status = raw_await_slot(capture, &due, &slot);
    TRY(status);
    reading->handed_bytes = 0;
    reading->frame_bytes = size_min(raw->file_bytes - start, capture->info.slot_bytes);
    os_mutex_lock(&reading->commit_lock);
    struct pending *frame = frame_of(reading, raw->next++);
    frame->slot = slot;
    frame->bytes = reading->frame_bytes;
    frame->pieces = size_divide_up(frame->bytes, PIECE_BYTES);
    os_mutex_unlock(&reading->commit_lock);
    return GFY_OK;
}

/* A frame that has a slot is finished even after a pause, so that no slot stays half full. */
static gfy_status take_piece(struct reading *reading, struct piece *piece)
{
    const struct raw *raw = reading->capture->source;
    os_mutex_lock(&reading->claim_lock);
    gfy_status status =
        reading->handed_bytes < reading->frame_bytes ? GFY_OK : begin_frame(reading);
    if (status == GFY_OK) {
        size_t offset = reading->handed_bytes;
        *piece = (struct piece){frame_of(reading, raw->next - 1),
                                (raw->next - 1) * reading->capture->info.slot_bytes + offset,
                                offset, size_min(reading->frame_bytes - offset, PIECE_BYTES)};
        reading->handed_bytes += piece->bytes;
    }
    os_mutex_unlock(&reading->claim_lock);
    return status;
}

/* In their order, and none after one that failed. */
static void commit_finished(struct reading *reading)
{
    for (struct pending *frame; !reading->failed &&
                                (frame = frame_of(reading, reading->committed))->slot &&
                                !frame->pieces;) {
        if (frame->bytes)
            raw_commit(reading->capture, frame->slot, reading->committed, frame->bytes);
        reading->committed++;
        frame->slot = NULL;
        error_keep(&reading->failure, error_raise(&frame->failure));
        reading->failed = reading->failure.status != GFY_OK;
    }
}

static void read_piece(struct reading *reading, struct piece piece)
{
    const struct raw *raw = reading->capture->source;
    struct pending *frame = piece.frame;
    size_t done = 0;
    os_error error = os_file_read(raw->file, frame->slot->host + piece.offset, piece.bytes,
                                  piece.file_offset, false, &done);
    os_mutex_lock(&reading->commit_lock);
    if (done < piece.bytes) {
        frame->bytes = size_min(frame->bytes, piece.offset + done);
        error_keep(&frame->failure,
                   error_set(GFY_ERROR_IO, "cannot read %s: %s", raw->path,
                             error ? os_error_describe(error).text : "it shrank meanwhile"));
    }
    frame->pieces--;
    commit_finished(reading);
    os_mutex_unlock(&reading->commit_lock);
}

static gfy_status read_pieces(struct reading *reading)
{
    for (;;) {
        struct piece piece;
        TRY(take_piece(reading, &piece));
        read_piece(reading, piece);
    }
}

static void help(void *reading)
{
    read_pieces(reading);
}

/* Leaves a processor to the consumer. */
static size_t count_helpers(const gfy_capture *capture)
{
    size_t frame_bytes = capture->info.slot_bytes;
    size_t pieces = capture->ring.slot_count * size_divide_up(frame_bytes, PIECE_BYTES);
    size_t cpus = os_cpus_usable(-1);
    size_t readers = size_min(size_min(pieces, MAX_READERS), cpus > 2 ? cpus - 1 : cpus);
    return frame_bytes < MIN_SHARED_BYTES ? 0 : readers - 1;
}

gfy_status raw_read_file(gfy_capture *capture)
{
    struct reading *reading =
        calloc(1, sizeof *reading + capture->ring.slot_count * sizeof *reading->frames);
    if (!reading)
        return error_no_memory("a file's readers");
    reading->capture = capture;
    reading->committed = ((struct raw *)capture->source)->next;
    os_thread *helpers[MAX_READERS];
    size_t count = 0;
    for (size_t wanted = count_helpers(capture); count < wanted; count++)
        if (!(helpers[count] = os_thread_start("gpuferry-read", help, reading)))
            break;
    gfy_status status = read_pieces(reading);
    while (count)
        os_thread_join(helpers[--count]);
    if (reading->failed)
        status = error_raise(&reading->failure);
    free(reading);
    return status;
}
