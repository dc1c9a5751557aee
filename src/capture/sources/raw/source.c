/* The source "raw": frames of one size, back to back, from a file, a pipe or a character device. */
#include "capture/sources/raw/raw.h"

#include "capture/format.h"
#include "os/clock.h"

#include <stdio.h>
#include <string.h>

#define SLOT_WAIT_NS (100 * OS_MILLISECOND)
/* XDMA's driver cannot be polled, and by default keeps a read for 10 s. */
#define DEFAULT_TIMEOUT_NS (12 * OS_SECOND)

gfy_status raw_await_slot(gfy_capture *capture, bool *due, struct frame_slot **slot)
{
    struct raw *raw = capture->source;
    if (!*due)
        TRY(source_await_tick(capture, &raw->timer));
    *due = true;
    gfy_status status = ring_claim(&capture->ring, os_clock_ns() + SLOT_WAIT_NS, slot);
    return status == GFY_PENDING ? GFY_ERROR_TIMEOUT : status;
}

void raw_commit(gfy_capture *capture, struct frame_slot *slot, uint64_t sequence, size_t bytes)
{
    const struct raw *raw = capture->source;
    bool whole = bytes == capture->info.slot_bytes || raw->framing == RAW_PACKET;
    gfy_frame frame = {.bytes = bytes,
                       .sequence = sequence,
                       .status = whole ? GFY_FRAME_GOOD : GFY_FRAME_INCOMPLETE,
                       .image = capture->info.image};
    source_commit(capture, slot, 0, &frame);
}

static gfy_status read_once(gfy_capture *capture)
{
    struct raw *raw = capture->source;
    size_t frame_bytes = capture->info.slot_bytes;
    size_t done;
    bool ended;
    driver_thread_enter(&raw->reader, "read");
    os_error error = driver_thread_leave(
        &raw->reader, os_input_read(&raw->input, raw->slot->host + raw->filled_bytes,
                                    frame_bytes - raw->filled_bytes, &done, &ended));
    raw->filled_bytes += done;
    raw->ended = ended;
    if (raw->filled_bytes &&
        (raw->filled_bytes == frame_bytes || raw->framing != RAW_STREAM || ended || error)) {
        raw_commit(capture, raw->slot, raw->next++, raw->filled_bytes);
        raw->slot = NULL;
        raw->filled_bytes = 0;
    }
    if (!error)
        return GFY_OK;
    return error_set(GFY_ERROR_IO, "cannot read %s: %s", raw->path, os_error_describe(error).text);
}

/* A frame that is half read at a pause keeps its slot, and is finished later. */
static gfy_status read_in_order(void *argument)
{
    gfy_capture *capture = argument;
    struct raw *raw = capture->source;
    while (!raw->ended) {
        TRY(ring_sleep(&capture->ring, 0));
        for (bool due = false; !raw->slot;)
            if (raw_await_slot(capture, &due, &raw->slot) == GFY_ERROR_CANCELLED)
                return GFY_ERROR_CANCELLED;
        TRY(read_once(capture));
    }
    return GFY_END;
}

/* A read may take any time, until somebody waits for the source to stop. */
static bool is_stopping(void *argument)
{
    gfy_capture *capture = argument;
    bool stopping = ring_sleep(&capture->ring, 0) != GFY_OK;
    if (stopping)
        os_input_interrupt(&((struct raw *)capture->source)->input);
    return stopping;
}

static gfy_status run(gfy_capture *capture)
{
    struct raw *raw = capture->source;
    if (!raw->input.open)
        return raw_read_file(capture);
    return source_run_driver(
        capture, &raw->reader,
        (struct driver_job){read_in_order, capture, raw->timeout_ns, is_stopping});
}

static gfy_status settle_shape(gfy_image *image, size_t pitch, size_t *bytes)
{
    bool has_all = image->width && image->height && image->format;
    if (!has_all && (!*bytes || image->width || image->height || image->format || pitch))
        return error_set(GFY_ERROR_ARGUMENT,
                         "the source raw needs the size and format of its frames, as in "
                         "raw:PATH,1920x1080,format=NV12, or else their bytes=N");
    size_t image_bytes;
    TRY(format_settle(image, &image_bytes));
    if (pitch)
        image_bytes = format_lay_out(image, pitch);
    if (pitch && image->planes[0].pitch != pitch)
        return error_set(GFY_ERROR_ARGUMENT, "rows of %u pixels of %s cannot lie %zu bytes apart",
                         (unsigned)image->width, format_title(image->format).text, pitch);
    *bytes = *bytes ? *bytes : image_bytes;
    if (!*bytes)
        return error_set(
            GFY_ERROR_ARGUMENT, "the length of a frame of %ux%u in %s is not known: add bytes=N",
            (unsigned)image->width, (unsigned)image->height, format_title(image->format).text);
    if (*bytes < image_bytes)
        return error_set(GFY_ERROR_ARGUMENT, "an image of %zu bytes does not fit in bytes=%zu",
                         image_bytes, *bytes);
    return format_check(image);
}

/* XDMA refuses an address that is not aligned, so a read that came short cannot be continued. */
static enum raw_framing usual_framing(const char *path, enum os_input_kind kind)
{
    return kind == OS_INPUT_DEVICE && strstr(path, "xdma") ? RAW_READ : RAW_STREAM;
}

static gfy_status open_input(struct raw *raw, const char *path, enum os_input_kind kind)
{
    bool is_standard = strcmp(path, "-") == 0;
    os_error error;
    raw->path = is_standard ? "standard input" : path;
    if (kind == OS_INPUT_FILE) {
        error = os_file_open(path, OS_FILE_READ | OS_FILE_CACHED, &raw->file);
        error = error ? error : os_file_size(raw->file, &raw->file_bytes);
    } else {
        error = os_input_open(path, raw->framing == RAW_PACKET, &raw->input);
    }
    if (error)
        return error_set(GFY_ERROR_IO, "cannot open %s: %s", raw->path,
                         os_error_describe(error).text);
    if (!is_standard)
        return GFY_OK;
    if (os_input_is_terminal(&raw->input))
        return error_set(GFY_ERROR_ARGUMENT, "standard input is a terminal. Pipe the frames in");
    if (os_file_adopt(raw->input.handle, OS_FILE_READ | OS_FILE_CACHED, &raw->file))
        raw->file = NULL;
    return GFY_OK;
}

static gfy_status open_raw(gfy_capture *capture, struct source_name *name)
{
    static const char *const framings[] = {"stream", "read", "packet", NULL};
    struct raw *raw = capture->source;
    enum os_input_kind kind = os_input_kind_of(name->name);
    struct source_choice framing = {framings, usual_framing(name->name, kind)};
    size_t bytes = 0;
    size_t pitch = 0;
    raw->timeout_ns = DEFAULT_TIMEOUT_NS;
    const struct source_rule rules[] = {SOURCE_IMAGE_RULES(&capture->info.image),
                                        {"bytes", source_read_bytes, &bytes},
                                        {"pitch", source_read_bytes, &pitch},
                                        {"fps", source_read_rate, &raw->timer.rate},
                                        {"framing", source_read_choice, &framing},
                                        {"timeout", source_read_duration, &raw->timeout_ns},
                                        {0}};
    TRY(source_name_read(name, rules));
    raw->framing = (enum raw_framing)framing.index;
    TRY(settle_shape(&capture->info.image, pitch, &bytes));
    TRY(source_skip_route(capture, GFY_CAPTURE_DIRECT, "a read needs host memory"));
    TRY(open_input(raw, name->name, kind));
    TRY(source_provide(capture, GFY_CAPTURE_PINNED, capture->options.slots, bytes));
    /* A card that nobody reads may drop data, and does not say so. */
    capture->ring.numbering = kind == OS_INPUT_DEVICE ? NUMBERING_UNKNOWN : NUMBERING_LOSSLESS;
    capture->info.frames_per_second = source_rate_value(raw->timer.rate);
    snprintf(capture->device, sizeof capture->device, "%s", raw->path);
    return GFY_OK;
}

static void close_raw(gfy_capture *capture)
{
    struct raw *raw = capture->source;
    driver_thread_close(&raw->reader);
    os_input_close(&raw->input);
    os_file_close(raw->file);
}

static bool reads(gfy_capture *capture, os_file *file)
{
    const struct raw *raw = capture->source;
    return raw->file && os_file_is_same(raw->file, file);
}

const struct source_kind raw_source = {.name = "raw",
                                       .example = "raw:PATH,1920x1080,format=NV12",
                                       .state_bytes = sizeof(struct raw),
                                       .stoppable = true,
                                       .open = open_raw,
                                       .run = run,
                                       .close = close_raw,
                                       .reads = reads};
