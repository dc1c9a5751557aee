/* The source "v4l2": chooses a route, and turns the driver's buffers into frames. */
#include "capture/sources/v4l2/v4l2.h"

#include "base/number.h"
#include "os/clock.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

/* Older kernels do not wake a poll when its device is unplugged. */
#define MAX_POLL_NS (500 * OS_MILLISECOND)
/* How long the direct route waits for a frame to verify: the camera's start-up, plus some
 * frames. */
#define PROOF_NS (2 * OS_SECOND)
#define PROOF_FRAMES 3

struct arrival {
    struct frame_slot *slot; /* NULL if no buffer was ready */
    size_t offset;
    gfy_frame frame;
};

/* One plane of a dequeued buffer, in the multi-planar form for either interface. */
static struct v4l2_plane report_of(const struct camera *camera, const struct camera_buffer *done,
                                   size_t index)
{
    if (camera_is_multiplanar(camera))
        return done->planes[index];
    return (struct v4l2_plane){.bytesused = done->buffer.bytesused, .length = done->buffer.length};
}

static void place_bytes(const struct camera *camera, const struct camera_buffer *done,
                        struct arrival *arrival)
{
    gfy_frame *frame = &arrival->frame;
    bool cut = false;
    arrival->offset = report_of(camera, done, 0).data_offset;
    for (size_t i = 0; i < camera->part_count; i++) {
        const struct camera_part *part = &camera->parts[i];
        struct v4l2_plane report = report_of(camera, done, i);
        /* A buffer can be longer than the format needs, and some drivers call all of it used. */
        size_t end = size_min(report.bytesused, part->bytes);
        if (report.bytesused > size_max(report.length, part->bytes) || report.data_offset > end) {
            frame->bytes = SIZE_MAX;
            return;
        }
        frame->bytes = part->start + end - arrival->offset;
        cut |= end < report.bytesused && !frame->image.plane_count;
        if (camera->part_count == 1)
            continue;
        gfy_plane *plane = &frame->image.planes[i];
        plane->offset = part->start + report.data_offset - arrival->offset;
        plane->bytes = plane->bytes ? plane->bytes : end - report.data_offset;
        cut |= plane->bytes > end - report.data_offset;
    }
    if ((cut || !frame->bytes) && frame->status == GFY_FRAME_GOOD)
        frame->status = GFY_FRAME_INCOMPLETE;
}

static uint64_t extend_sequence(struct camera *camera, uint32_t number)
{
    uint32_t step = camera->restarted ? 1 : number - camera->number;
    camera->restarted = false;
    camera->number = number;
    camera->sequence = step <= INT32_MAX ? camera->sequence + step : number;
    return camera->sequence;
}

/* Whether EIO is transient, as when the signal is lost. The stream must then be restarted, since
 * the driver may have dropped a buffer or stopped. A permanent failure, as all of videobuf2's are,
 * also shows in poll. */
static bool may_pass(const struct camera *camera, int error)
{
    struct pollfd state = {.fd = camera->descriptor, .events = POLLIN};
    return error == EIO && poll(&state, 1, 0) >= 0 && !(state.revents & (POLLERR | POLLHUP));
}

static gfy_status dequeue(gfy_capture *capture, struct arrival *arrival)
{
    struct camera *camera = capture->source;
    struct camera_buffer done;
    const struct v4l2_buffer *buffer = &done.buffer;
    camera_begin_buffer(camera, 0, &done);
    int error = camera_ioctl(camera, VIDIOC_DQBUF, &done.buffer);
    if (error == EAGAIN)
        return GFY_OK;
    if (may_pass(camera, error))
        return camera_restart(capture);
    TRY(camera_check(camera, error, "take a frame"));
    if (buffer->index >= capture->ring.slot_count || !camera->is_queued[buffer->index])
        return error_set(GFY_ERROR_IO, "%s returned buffer %u, which it did not have", camera->path,
                         buffer->index);
    camera->queued--;
    camera->is_queued[buffer->index] = false;
    bool monotonic =
        (buffer->flags & V4L2_BUF_FLAG_TIMESTAMP_MASK) == V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC;
    arrival->slot = &capture->ring.slots[buffer->index];
    arrival->frame = (gfy_frame){
        .sequence = extend_sequence(camera, buffer->sequence),
        .timestamp_ns = (uint64_t)buffer->timestamp.tv_sec * OS_SECOND +
                        (uint64_t)buffer->timestamp.tv_usec * OS_MICROSECOND,
        .clock = monotonic ? GFY_CLOCK_MONOTONIC : GFY_CLOCK_DEVICE,
        .status = buffer->flags & V4L2_BUF_FLAG_ERROR ? GFY_FRAME_DAMAGED : GFY_FRAME_GOOD,
        .image = capture->info.image,
        .tags = {buffer->flags, buffer->field}};
    place_bytes(camera, &done, arrival);
    return GFY_OK;
}

/* Waits for a buffer, or until `other`, unless it is -1, is readable. */
static gfy_status await_buffer(gfy_capture *capture, int other, uint64_t timeout_ns,
                               struct arrival *arrival)
{
    const struct camera *camera = capture->source;
    /* Some drivers report an error to a poll with no buffer queued. */
    struct pollfd wanted[] = {{.fd = camera->queued ? camera->descriptor : -1, .events = POLLIN},
                              {.fd = other, .events = POLLIN}};
    struct timespec timeout = {0, (long)size_min(timeout_ns, MAX_POLL_NS)};
    arrival->slot = NULL;
    if (ppoll(wanted, COUNT_OF(wanted), &timeout, NULL) < 0 && errno != EINTR)
        return camera_check(camera, errno, "wait for a frame");
    if (!wanted[0].revents)
        return GFY_OK;
    TRY(dequeue(capture, arrival));
    bool failed = !arrival->slot && wanted[0].revents & (POLLERR | POLLHUP);
    return camera_check(camera, failed ? EIO : 0, "take a frame");
}

static void commit(gfy_capture *capture, struct arrival *arrival)
{
    const struct camera *camera = capture->source;
    gfy_frame *frame = &arrival->frame;
    if (camera->copies && frame->bytes <= capture->info.slot_bytes)
        memcpy(arrival->slot->host, camera->mapped + arrival->slot->index * capture->stride,
               size_min(arrival->offset + frame->bytes, capture->info.slot_bytes));
    frame->sequence = numbering_next(&capture->numbering, frame->sequence, os_clock_ns());
    source_commit(capture, arrival->slot, arrival->offset, frame);
}

static gfy_status run(gfy_capture *capture)
{
    intptr_t has_slots;
    TRY(ring_descriptor(&capture->ring, &capture->ring.source_flag, &has_slots));
    for (;;) {
        struct arrival arrival;
        TRY(camera_queue_free_slots(capture));
        TRY(await_buffer(capture, (int)has_slots, ring_source_backoff_ns(&capture->ring),
                         &arrival));
        if (arrival.slot)
            commit(capture, &arrival);
    }
}

/* Waits for a good frame, to verify that writes reach GPU memory. Damaged frames before it, which
 * are common as a stream starts, are not delivered. */
static gfy_status prove(gfy_capture *capture)
{
    double rate = capture->info.frames_per_second;
    uint64_t timeout_ns = PROOF_NS + (rate > 0 ? (uint64_t)(PROOF_FRAMES * OS_SECOND / rate) : 0);
    struct arrival arrival = {0};
    for (uint64_t start_ns = os_clock_ns(); !capture->proven;) {
        if (arrival.slot)
            TRY(camera_queue_slot(capture->source, arrival.slot));
        if (os_clock_ns() - start_ns > timeout_ns)
            return error_set(GFY_ERROR_UNSUPPORTED,
                             "no good frame came within %u s to prove that writes arrive",
                             (unsigned)(timeout_ns / OS_SECOND));
        TRY(await_buffer(capture, -1, MAX_POLL_NS, &arrival));
        if (arrival.slot && arrival.frame.status == GFY_FRAME_GOOD &&
            arrival.frame.bytes <= capture->info.slot_bytes)
            TRY(source_prove(capture, arrival.slot, arrival.offset, arrival.frame.bytes));
    }
    if (capture->options.stopped)
        camera_pause(capture);
    else
        source_commit(capture, arrival.slot, arrival.offset, &arrival.frame);
    return GFY_OK;
}

/* Sets `final` if the failure would be the same on every route. */
static gfy_status try_route(gfy_capture *capture, bool *final)
{
    struct camera *camera = capture->source;
    bool direct = camera->memory == V4L2_MEMORY_DMABUF;
    if (direct && capture->destination->on_host)
        return error_set(GFY_ERROR_UNSUPPORTED, "%s", capture->destination->on_host);
    TRY(camera_provide(capture));
    capture->ring.numbering = NUMBERING_QUEUED;
    TRY(camera_queue_free_slots(capture));
    if (capture->options.stopped && !direct)
        return GFY_OK;
    gfy_status status = camera_resume(capture);
    *final |= status != GFY_OK;
    TRY(status);
    return direct ? prove(capture) : GFY_OK;
}

static void close_camera(gfy_capture *capture)
{
    camera_unmap(capture->source);
    camera_close(capture->source);
}

/* `only` is a route plus one, or 0 for the best that works. */
static gfy_status choose_route(gfy_capture *capture, size_t only)
{
    static const enum v4l2_memory memories[] = {[GFY_CAPTURE_DIRECT] = V4L2_MEMORY_DMABUF,
                                                [GFY_CAPTURE_PINNED] = V4L2_MEMORY_USERPTR,
                                                [GFY_CAPTURE_STAGED] = V4L2_MEMORY_MMAP};
    struct camera *camera = capture->source;
    struct error failure = {0};
    for (gfy_capture_route route = 0; route < COUNT_OF(memories); route++) {
        if (only && route != only - 1) {
            TRY(source_skip_route(capture, route, "the option io asks for another"));
            continue;
        }
        bool final = only || route == GFY_CAPTURE_STAGED;
        camera->memory = memories[route];
        failure.status = GFY_OK;
        error_keep(&failure, try_route(capture, &final));
        if (failure.status == GFY_OK || failure.status == GFY_ERROR_BUSY || final)
            break;
        camera_stop(capture);
        source_withdraw(capture);
        TRY(source_fall_back(capture, route, failure.message));
    }
    return error_raise(&failure);
}

static gfy_status apply_controls(gfy_capture *capture)
{
    for (size_t i = 0; i < capture->name.option_count; i++) {
        const struct source_option *option = &capture->name.options[i];
        gfy_status status =
            option->taken ? GFY_OK : features_apply(capture, option->key, option->value);
        if (status == GFY_ERROR_ARGUMENT)
            error_format("%s. The other options are width, height, format, fps and io",
                         gfy_last_error());
        TRY(status);
    }
    return GFY_OK;
}

/* The old node is closed first, since the kernel gives its number to no device while it is open. */
static gfy_status reconnect(gfy_capture *capture)
{
    struct camera *camera = capture->source;
    const gfy_image *image = &capture->info.image;
    struct camera_settings settings = {image->format, image->width, image->height,
                                       camera->settings.rate};
    gfy_capture_info found = {0};
    char device[sizeof capture->device];
    close_camera(capture);
    TRY(camera_open(camera, capture->name.name, device, sizeof device));
    if (strcmp(device, capture->device) != 0)
        return error_set(GFY_ERROR_IO, "another camera has taken its place: %s", device);
    TRY(camera_negotiate(camera, &settings, &found));
    if (memcmp(&found.image, image, sizeof *image) != 0)
        return error_set(GFY_ERROR_IO, "%s lays its frames out in another way than it did",
                         camera->path);
    TRY(apply_controls(capture));
    return camera_provide_again(capture);
}

static gfy_status open_camera(gfy_capture *capture, struct source_name *name)
{
    static const char *const ways[] = {"auto", "dmabuf", "userptr", "mmap", NULL};
    struct source_choice io = {.names = ways};
    struct camera_settings *settings = &((struct camera *)capture->source)->settings;
    const struct source_rule rules[] = {SOURCE_IMAGE_RULES(settings),
                                        {"fps", source_read_rate, &settings->rate},
                                        {"io", source_read_choice, &io},
                                        {0}};
    TRY(source_name_take(name, rules));
    TRY(camera_open(capture->source, name->name, capture->device, sizeof capture->device));
    TRY(camera_negotiate(capture->source, settings, &capture->info));
    conversion_suggest_yuv(capture, ((struct camera *)capture->source)->yuv);
    TRY(apply_controls(capture));
    return choose_route(capture, io.index);
}

const struct source_kind v4l2_source = {.name = "v4l2",
                                        .example = "v4l2:/dev/video0",
                                        .state_bytes = sizeof(struct camera),
                                        .stoppable = true,
                                        .open = open_camera,
                                        .run = run,
                                        .resume = camera_resume,
                                        .pause = camera_pause,
                                        .reconnect = reconnect,
                                        .features = &camera_controls,
                                        .stop = camera_stop,
                                        .close = close_camera,
                                        .list = camera_list};
