/* The three kinds of V4L2 buffer: GPU memory as dma-bufs, our pinned slots, and the driver's own.
 */
#include "capture/sources/v4l2/v4l2.h"

#include "base/number.h"
#include "os/clock.h"
#include "os/pages.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Keeps a camera that has lost its signal from being restarted in a tight loop. */
#define RESTART_PAUSE_NS (100 * OS_MILLISECOND)

void camera_begin_buffer(const struct camera *camera, size_t index, struct camera_buffer *buffer)
{
    *buffer = (struct camera_buffer){
        .buffer = {.index = (uint32_t)index, .type = camera->type, .memory = camera->memory}};
    if (camera_is_multiplanar(camera)) {
        buffer->buffer.m.planes = buffer->planes;
        buffer->buffer.length = (uint32_t)camera->part_count;
    }
}

static size_t span_of(const struct camera_part *part)
{
    return size_round_up(part->bytes, os_page_bytes());
}

static gfy_status request_buffers(struct camera *camera, size_t *count)
{
    struct v4l2_requestbuffers request = {
        .count = (uint32_t)*count, .type = camera->type, .memory = camera->memory};
    int error = camera_ioctl(camera, VIDIOC_REQBUFS, &request);
    if (error == EINVAL)
        return error_set(GFY_ERROR_UNSUPPORTED, "the driver of %s has no such buffers",
                         camera->path);
    TRY(camera_check(camera, error, "have buffers"));
    camera->has_buffers = true;
    *count = request.count;
    if (*count < RING_MIN_SLOTS || *count > RING_MAX_SLOTS)
        return error_set(GFY_ERROR_NO_MEMORY, "the driver of %s grants %zu buffers", camera->path,
                         *count);
    return GFY_OK;
}

static gfy_status export_slots(gfy_capture *capture)
{
    struct camera *camera = capture->source;
    struct destination *destination = capture->destination;
    size_t count = capture->ring.slot_count * camera->part_count;
    camera->exports = calloc(count, sizeof *camera->exports);
    if (!camera->exports)
        return error_no_memory("a list of dma-bufs");
    for (size_t i = 0; i < count; i++, camera->export_count++) {
        const struct camera_part *part = &camera->parts[i % camera->part_count];
        TRY(destination->kind->export_slot(destination,
                                           &capture->ring.slots[i / camera->part_count],
                                           part->start, span_of(part), &camera->exports[i]));
    }
    return GFY_OK;
}

static gfy_status map_buffer(struct camera *camera, size_t index, uint8_t *start)
{
    struct camera_buffer query;
    camera_begin_buffer(camera, index, &query);
    TRY(camera_check(camera, camera_ioctl(camera, VIDIOC_QUERYBUF, &query.buffer),
                     "find a buffer"));
    for (size_t i = 0; i < camera->part_count; i++) {
        const struct camera_part *part = &camera->parts[i];
        off_t offset =
            camera_is_multiplanar(camera) ? query.planes[i].m.mem_offset : query.buffer.m.offset;
        if (mmap(start + part->start, span_of(part), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                 camera->descriptor, offset) == MAP_FAILED)
            return camera_check(camera, errno, "map a buffer");
    }
    return GFY_OK;
}

/* Maps the driver's buffers contiguously, so that a multi-planar frame is one range, as on the
 * other routes. */
static gfy_status map_slots(gfy_capture *capture)
{
    struct camera *camera = capture->source;
    camera->mapped_bytes = capture->ring.slot_count * capture->stride;
    camera->mapped = os_pages_map(camera->mapped_bytes, OS_PAGES_NO_ACCESS, -1);
    if (!camera->mapped)
        return error_no_memory("the driver's buffers");
    for (size_t i = 0; i < capture->ring.slot_count; i++) {
        uint8_t *start = camera->mapped + i * capture->stride;
        TRY(map_buffer(camera, i, start));
        if (!camera->copies)
            capture->ring.slots[i].host = start;
    }
    /* A child that kept a mapping would keep the device busy. */
    madvise(camera->mapped, camera->mapped_bytes, MADV_DONTFORK);
    if (!camera->copies)
        source_adopt(capture);
    return GFY_OK;
}

gfy_status camera_provide(gfy_capture *capture)
{
    struct camera *camera = capture->source;
    const struct camera_part *last = &camera->parts[camera->part_count - 1];
    size_t slot_bytes = last->start + last->bytes;
    size_t slots = capture->options.slots;
    TRY(request_buffers(camera, &slots));
    if (camera->memory == V4L2_MEMORY_USERPTR)
        return source_provide(capture, GFY_CAPTURE_PINNED, slots, slot_bytes);
    if (camera->memory == V4L2_MEMORY_DMABUF) {
        TRY(source_provide(capture, GFY_CAPTURE_DIRECT, slots, slot_bytes));
        return export_slots(capture);
    }
    camera->copies = capture->options.reopen;
    TRY(source_provide(capture, camera->copies ? GFY_CAPTURE_PINNED : GFY_CAPTURE_STAGED, slots,
                       slot_bytes));
    source_name_route(capture, GFY_CAPTURE_STAGED);
    return map_slots(capture);
}

gfy_status camera_provide_again(gfy_capture *capture)
{
    struct camera *camera = capture->source;
    const struct camera_part *last = &camera->parts[camera->part_count - 1];
    size_t slots = capture->ring.slot_count;
    TRY(request_buffers(camera, &slots));
    if (slots < capture->ring.slot_count || last->start + last->bytes != capture->info.slot_bytes)
        return error_set(GFY_ERROR_IO, "%s has other buffers than it had", camera->path);
    return camera->copies ? map_slots(capture) : GFY_OK;
}

gfy_status camera_queue_slot(struct camera *camera, const struct frame_slot *slot)
{
    struct camera_buffer queued;
    camera_begin_buffer(camera, slot->index, &queued);
    for (size_t i = 0; camera->memory != V4L2_MEMORY_MMAP && i < camera->part_count; i++) {
        queued.planes[i].length = (uint32_t)span_of(&camera->parts[i]);
        if (camera->memory == V4L2_MEMORY_DMABUF)
            queued.planes[i].m.fd = camera->exports[slot->index * camera->part_count + i];
        else
            queued.planes[i].m.userptr = (uintptr_t)(slot->host + camera->parts[i].start);
    }
    if (!camera_is_multiplanar(camera)) {
        queued.buffer.length = queued.planes[0].length;
        if (camera->memory == V4L2_MEMORY_DMABUF)
            queued.buffer.m.fd = queued.planes[0].m.fd;
        else
            queued.buffer.m.userptr = queued.planes[0].m.userptr;
    }
    TRY(camera_check(camera, camera_ioctl(camera, VIDIOC_QBUF, &queued.buffer), "queue a buffer"));
    camera->queued++;
    camera->is_queued[slot->index] = true;
    return GFY_OK;
}

gfy_status camera_queue_free_slots(gfy_capture *capture)
{
    struct frame_slot *slot;
    gfy_status status;
    while ((status = ring_claim(&capture->ring, 0, &slot)) == GFY_OK)
        TRY(camera_queue_slot(capture->source, slot));
    return status == GFY_ERROR_CANCELLED ? status : GFY_OK;
}

gfy_status camera_restart(gfy_capture *capture)
{
    struct camera *camera = capture->source;
    int type = (int)camera->type;
    TRY(camera_check(camera, camera_ioctl(camera, VIDIOC_STREAMOFF, &type), "stop after an error"));
    camera->queued = 0;
    camera->restarted = true;
    TRY(ring_sleep(&capture->ring, os_clock_ns() + RESTART_PAUSE_NS));
    for (size_t i = 0; i < capture->ring.slot_count; i++)
        if (camera->is_queued[i])
            TRY(camera_queue_slot(camera, &capture->ring.slots[i]));
    return camera_check(camera, camera_ioctl(camera, VIDIOC_STREAMON, &type),
                        "start after an error");
}

gfy_status camera_resume(gfy_capture *capture)
{
    struct camera *camera = capture->source;
    int type = (int)camera->type;
    if (camera->streaming)
        return GFY_OK;
    TRY(camera_queue_free_slots(capture));
    TRY(camera_check(camera, camera_ioctl(camera, VIDIOC_STREAMON, &type), "start the stream"));
    camera->streaming = true;
    return GFY_OK;
}

void camera_pause(gfy_capture *capture)
{
    struct camera *camera = capture->source;
    int type = (int)camera->type;
    if (camera->has_buffers)
        camera_ioctl(camera, VIDIOC_STREAMOFF, &type);
    camera->streaming = camera->restarted = false;
    camera->queued = camera->sequence = camera->number = 0;
    memset(camera->is_queued, 0, sizeof camera->is_queued);
    ring_reclaim(&capture->ring);
}

static void free_buffers(struct camera *camera)
{
    struct v4l2_requestbuffers none = {.type = camera->type, .memory = camera->memory};
    if (camera->has_buffers)
        camera_ioctl(camera, VIDIOC_REQBUFS, &none);
    camera->has_buffers = false;
}

void camera_stop(gfy_capture *capture)
{
    struct camera *camera = capture->source;
    camera_pause(capture);
    if (camera->memory != V4L2_MEMORY_MMAP)
        free_buffers(camera);
    while (camera->export_count)
        close(camera->exports[--camera->export_count]);
    free(camera->exports);
    camera->exports = NULL;
}

void camera_unmap(struct camera *camera)
{
    os_pages_unmap(camera->mapped, camera->mapped_bytes);
    camera->mapped = NULL;
    free_buffers(camera);
}
