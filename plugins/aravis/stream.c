/* A camera's stream: lends it the ring's slots, and describes those that it has filled. */
#include "camera.h"

/* GigE Vision 1 numbers frames from 1 to this, and round again. */
#define SHORT_IDS 65535
/* Aravis sets a buffer's id from the frame's first packet, so this stays if that was lost.
 * USB3 Vision has the id 0. */
#define NO_ID UINT64_MAX
/* More than joining a stream in mid-frame, or a lossy link, would explain. */
#define MAX_UNUSABLE 64
/* The system's default socket buffer drops most of a frame that comes in one burst. */
#define SOCKET_FRAMES 4
#define MIN_SOCKET_BYTES (4 << 20)
#define MAX_SOCKET_BYTES (256 << 20)

static uint64_t number_frame(struct aravis_camera *camera, uint64_t id)
{
    if (camera->last_id <= SHORT_IDS && id + SHORT_IDS / 2 < camera->last_id)
        camera->wrapped += SHORT_IDS;
    camera->last_id = id;
    return camera->wrapped + id;
}

static bool begins_with_image(ArvBuffer *buffer)
{
    ArvBufferPayloadType type = arv_buffer_get_payload_type(buffer);
    if (type != ARV_BUFFER_PAYLOAD_TYPE_IMAGE && type != ARV_BUFFER_PAYLOAD_TYPE_MULTIPART &&
        type != ARV_BUFFER_PAYLOAD_TYPE_EXTENDED_CHUNK_DATA)
        return false;
    if (!arv_buffer_get_n_parts(buffer))
        return false;
    ArvBufferPartDataType first = arv_buffer_get_part_data_type(buffer, 0);
    return first >= ARV_BUFFER_PART_DATA_TYPE_2D_IMAGE &&
           first <= ARV_BUFFER_PART_DATA_TYPE_CONFIDENCE_MAP;
}

/* Aravis drops the packets of a part that do not fit, and still reports success. */
static bool parts_overflow(ArvBuffer *buffer, size_t room_bytes)
{
    if (arv_buffer_get_payload_type(buffer) != ARV_BUFFER_PAYLOAD_TYPE_MULTIPART)
        return false;
    size_t announced_bytes = 0;
    for (guint i = 0; i < arv_buffer_get_n_parts(buffer); i++) {
        size_t bytes = 0;
        arv_buffer_get_part_data(buffer, i, &bytes);
        announced_bytes += bytes;
    }
    return announced_bytes > room_bytes;
}

static void describe_whole(const struct aravis_camera *camera, ArvBuffer *buffer, gfy_frame *frame)
{
    arv_buffer_get_data(buffer, &frame->bytes);
    if (parts_overflow(buffer, camera->description.frame_bytes))
        frame->status = GFY_FRAME_INCOMPLETE;
    if (!begins_with_image(buffer))
        return;
    int x;
    int y;
    int width;
    int height;
    int row_padding;
    arv_buffer_get_part_region(buffer, 0, &x, &y, &width, &height);
    arv_buffer_get_part_padding(buffer, 0, &row_padding, NULL);
    frame->image = camera->make_image(arv_buffer_get_part_pixel_format(buffer, 0), (uint64_t)width,
                                      (uint64_t)height, (uint64_t)row_padding);
    frame->tags[2] = (uint32_t)x;
    frame->tags[3] = (uint32_t)y;
}

static bool lacks_packets(ArvBufferStatus status)
{
    return status == ARV_BUFFER_STATUS_TIMEOUT || status == ARV_BUFFER_STATUS_MISSING_PACKETS;
}

/* Aravis keeps neither the length nor the geometry of a frame that failed. */
static void describe_damaged(const struct aravis_camera *camera, ArvBufferStatus status,
                             gfy_frame *frame)
{
    frame->status = lacks_packets(status) ? GFY_FRAME_INCOMPLETE : GFY_FRAME_DAMAGED;
    frame->bytes = camera->description.frame_bytes;
    frame->image = camera->description.image;
}

static uint64_t count_underruns(const struct aravis_camera *camera)
{
    guint64 underruns = 0;
    arv_stream_get_statistics(camera->stream, NULL, NULL, &underruns);
    return underruns;
}

/* Whether a buffer with no id holds the frame after the last. That is unknown once frames have
 * found no buffer. And for a packet that it cannot use, Aravis hands a buffer back untouched, in
 * some versions with the status of its last frame. */
static bool holds_next_frame(const struct aravis_camera *camera, ArvBufferStatus status)
{
    return camera->begun && lacks_packets(status) && count_underruns(camera) == camera->underruns;
}

/* Any frame that was lost here shows as a gap before the next. */
static void pass_over(struct aravis_camera *camera, size_t slot)
{
    if (!camera->begun)
        camera->unusable++;
    stream_give(camera, slot);
}

static void report(struct aravis_camera *camera, ArvBuffer *buffer)
{
    size_t slot = (uintptr_t)arv_buffer_get_user_data(buffer);
    ArvBufferStatus status = arv_buffer_get_status(buffer);
    uint64_t id = arv_buffer_get_frame_id(buffer);
    bool headless = id == NO_ID;
    if (headless && !holds_next_frame(camera, status)) {
        pass_over(camera, slot);
        return;
    }
    camera->begun = true;
    camera->underruns = count_underruns(camera);
    camera->sequence = headless ? camera->sequence + 1 : number_frame(camera, id);
    gfy_frame frame = {.sequence = camera->sequence,
                       .tags = {(uint32_t)status, (uint32_t)arv_buffer_get_payload_type(buffer)}};
    if (!headless) {
        frame.timestamp_ns = arv_buffer_get_timestamp(buffer);
        /* That is what Aravis puts in for a camera with no clock. */
        bool hosts = frame.timestamp_ns == arv_buffer_get_system_timestamp(buffer);
        frame.clock = hosts ? GFY_CLOCK_REALTIME : GFY_CLOCK_DEVICE;
    }
    if (status == ARV_BUFFER_STATUS_SUCCESS)
        describe_whole(camera, buffer, &frame);
    else
        describe_damaged(camera, status, &frame);
    camera->listener.filled(camera->listener.context, slot, &frame);
}

static void on_buffer(ArvStream *stream, struct aravis_camera *camera)
{
    for (ArvBuffer *buffer; (buffer = arv_stream_try_pop_buffer(stream)); g_object_unref(buffer))
        report(camera, buffer);
}

gfy_status stream_check(struct aravis_camera *camera)
{
    if (camera->lost)
        return camera_fail(GFY_ERROR_IO,
                           "%s has been unplugged, or another program took control of it",
                           camera->name);
    if (camera->unusable >= MAX_UNUSABLE)
        return camera_fail(GFY_ERROR_UNSUPPORTED,
                           "%s sends frames that Aravis cannot assemble. Turn off payloads such as "
                           "JPEG, H.264 and GenDC, or check the link for lost packets",
                           camera->name);
    return GFY_OK;
}

gfy_status stream_attach(struct aravis_camera *camera, uint8_t *slots, size_t slot_count,
                         size_t stride, struct aravis_listener listener)
{
    GError *error = NULL;
    size_t frame_bytes = camera->description.frame_bytes;
    camera->listener = listener;
    camera->begun = false;
    camera->unusable = 0;
    camera->last_id = camera->wrapped = camera->underruns = 0;
    camera->stream = arv_camera_create_stream(camera->camera, NULL, NULL, &error);
    if (!camera->stream)
        return error ? camera_check(error, "open the camera's stream")
                     : camera_fail(GFY_ERROR_IO, "cannot open the camera's stream");
    int socket_bytes = (int)CLAMP(SOCKET_FRAMES * frame_bytes, MIN_SOCKET_BYTES, MAX_SOCKET_BYTES);
    if (ARV_IS_GV_STREAM(camera->stream))
        g_object_set(camera->stream, "socket-buffer", ARV_GV_STREAM_SOCKET_BUFFER_FIXED,
                     "socket-buffer-size", socket_bytes, NULL);
    camera->buffers = g_new(ArvBuffer *, slot_count);
    camera->buffer_count = slot_count;
    for (size_t i = 0; i < slot_count; i++)
        camera->buffers[i] =
            arv_buffer_new_full(frame_bytes, slots + i * stride, GSIZE_TO_POINTER(i), NULL);
    g_signal_connect(camera->stream, "new-buffer", G_CALLBACK(on_buffer), camera);
    arv_stream_set_emit_signals(camera->stream, TRUE);
    return GFY_OK;
}

void stream_give(struct aravis_camera *camera, size_t slot)
{
    arv_buffer_set_frame_id(camera->buffers[slot], NO_ID);
    arv_stream_push_buffer(camera->stream, g_object_ref(camera->buffers[slot]));
}

void stream_detach(struct aravis_camera *camera)
{
    if (!camera->stream)
        return;
    arv_stream_set_emit_signals(camera->stream, FALSE);
    camera_acquire(camera, false);
    g_object_unref(camera->stream);
    camera->stream = NULL;
    for (size_t i = 0; i < camera->buffer_count; i++)
        g_object_unref(camera->buffers[i]);
    g_free(camera->buffers);
}
