/* Turns what a producer says about a filled buffer into a frame. None of it is trusted. */
#include "capture/sources/gentl/gentl.h"

#include "base/number.h"
#include "capture/sources/pfnc.h"
#include "os/clock.h"

/* GigE Vision 1 numbers frames from 1 to this and round again, and CoaXPress from 0. */
#define LAST_SHORT_ID 65535
#define WHOLE UINT32_MAX

struct subject {
    struct gentl *gentl;
    void *buffer;
    uint32_t part; /* or WHOLE */
};

/* The answer may be of any size up to 8 bytes. */
static uint64_t ask_or(struct subject about, int32_t what, uint64_t otherwise)
{
    struct gentl_caller *caller = &about.gentl->pump;
    void *stream = gentl_handle(about.gentl, GENTL_STREAM);
    int32_t type;
    uint64_t answer = 0;
    size_t bytes = sizeof answer;
    int result = about.part == WHOLE
                     ? GENTL_CALL(caller, DSGetBufferInfo,
                                  (stream, about.buffer, what, &type, &answer, &bytes))
                     : GENTL_CALL(caller, DSGetBufferPartInfo,
                                  (stream, about.buffer, about.part, what, &type, &answer, &bytes));
    return result == GC_ERR_SUCCESS ? answer : otherwise;
}

static uint64_t ask(struct subject about, int32_t what)
{
    return ask_or(about, what, 0);
}

static uint64_t number_frame(gfy_capture *capture, struct subject about)
{
    struct gentl *gentl = about.gentl;
    uint64_t id = ask_or(about, BUFFER_INFO_FRAMEID, UINT64_MAX);
    bool has_id = id != UINT64_MAX;
    /* A producer may have a count of underruns and yet leave it at 0, as EMVA's does. */
    if (!gentl->has_ids)
        ring_set_numbering(&capture->ring, has_id ? NUMBERING_QUEUED : NUMBERING_UNKNOWN);
    gentl->has_ids |= has_id;
    /* A camera that has ids may lose one with a frame's first packet. */
    if (!has_id)
        return gentl->wrapped + ++gentl->last_id;
    gentl->has_id_zero |= !id;
    if (gentl->last_id <= LAST_SHORT_ID && id < gentl->last_id &&
        gentl->last_id - id > LAST_SHORT_ID / 2)
        gentl->wrapped += LAST_SHORT_ID + (uint64_t)gentl->has_id_zero;
    gentl->last_id = id;
    return gentl->wrapped + id;
}

static uint64_t read_time_ns(struct subject about)
{
    uint64_t time_ns = ask(about, BUFFER_INFO_TIMESTAMP_NS);
    if (time_ns)
        return time_ns;
    uint64_t ticks = ask(about, BUFFER_INFO_TIMESTAMP);
    uint64_t hz = about.gentl->tick_hz;
    if (!hz || hz > UINT64_MAX / OS_SECOND)
        return ticks;
    return ticks / hz * OS_SECOND + ticks % hz * OS_SECOND / hz;
}

/* A line-scan camera may end an image early, on purpose. */
static uint64_t true_height(const gfy_frame *frame, uint64_t height, uint64_t delivered)
{
    return frame->status == GFY_FRAME_GOOD && delivered && delivered < height ? delivered : height;
}

/* The camera's own settings stand in for what an older producer does not say. */
static void describe_image(struct subject about, gfy_frame *frame, size_t room)
{
    const gfy_image *usual = &about.gentl->description.image;
    uint64_t names = ask(about, BUFFER_INFO_PIXELFORMAT_NAMESPACE);
    uint64_t format = ask(about, BUFFER_INFO_PIXELFORMAT);
    uint64_t width = ask(about, BUFFER_INFO_WIDTH);
    uint64_t height = true_height(frame, ask(about, BUFFER_INFO_HEIGHT),
                                  ask(about, BUFFER_INFO_DELIVERED_IMAGEHEIGHT));
    bool is_pfnc = names == PIXELFORMAT_NAMESPACE_PFNC_32BIT ||
                   names == PIXELFORMAT_NAMESPACE_GEV || names == PIXELFORMAT_NAMESPACE_UNKNOWN;
    bool told = is_pfnc && format && width && height;
    frame->image =
        told ? pfnc_describe(format, width, height, ask(about, BUFFER_INFO_XPADDING)) : *usual;
    uint64_t offset = ask(about, BUFFER_INFO_IMAGEOFFSET);
    if (offset > room || (told && !frame->image.plane_count)) {
        frame->status = GFY_FRAME_DAMAGED;
        frame->image = (gfy_image){0};
    }
    for (uint32_t i = 0; i < frame->image.plane_count; i++)
        frame->image.planes[i].offset += offset;
    frame->tags[2] = (uint32_t)ask(about, BUFFER_INFO_XOFFSET);
    frame->tags[3] = (uint32_t)ask(about, BUFFER_INFO_YOFFSET);
}

/* Zeroed for a part that is no image. */
static gfy_image image_of_part(struct subject part, const gfy_frame *frame)
{
    uint64_t type = ask(part, BUFFER_PART_INFO_DATA_TYPE);
    if (type < PART_DATATYPE_2D_IMAGE || type > PART_DATATYPE_CONFIDENCE_MAP)
        return (gfy_image){0};
    uint64_t height = true_height(frame, ask(part, BUFFER_PART_INFO_HEIGHT),
                                  ask(part, BUFFER_PART_INFO_DELIVERED_IMAGEHEIGHT));
    return pfnc_describe(ask(part, BUFFER_PART_INFO_DATA_FORMAT), ask(part, BUFFER_PART_INFO_WIDTH),
                         height, ask(part, BUFFER_PART_INFO_XPADDING));
}

/* Each of the first parts is a plane, and the first gives the format and size. */
static void describe_part(struct subject part, uintptr_t start, size_t room, gfy_frame *frame)
{
    uint64_t offset = ask(part, BUFFER_PART_INFO_BASE) - start;
    uint64_t bytes = ask(part, BUFFER_PART_INFO_DATA_SIZE);
    if (offset > room || bytes > room - offset) {
        frame->bytes = SIZE_MAX;
        return;
    }
    frame->bytes = size_max(frame->bytes, offset + bytes);
    if (part.part >= GFY_MOST_PLANES)
        return;
    gfy_image image = image_of_part(part, frame);
    gfy_plane plane = image.plane_count ? image.planes[0] : (gfy_plane){.bytes = bytes};
    if (plane.bytes > bytes && frame->status == GFY_FRAME_GOOD)
        frame->status = GFY_FRAME_INCOMPLETE;
    if (!part.part) {
        frame->image =
            (gfy_image){.format = image.format, .width = image.width, .height = image.height};
        frame->tags[2] = (uint32_t)ask(part, BUFFER_PART_INFO_XOFFSET);
        frame->tags[3] = (uint32_t)ask(part, BUFFER_PART_INFO_YOFFSET);
    }
    plane.offset = offset;
    frame->image.planes[frame->image.plane_count++] = plane;
}

static void describe_parts(struct subject about, uintptr_t start, size_t room, gfy_frame *frame)
{
    uint32_t count = 0;
    if (GENTL_CALL(&about.gentl->pump, DSGetNumBufferParts,
                   (gentl_handle(about.gentl, GENTL_STREAM), about.buffer, &count)))
        return;
    frame->tags[1] = count;
    /* GigE Vision has no more. */
    for (about.part = 0; about.part < count && about.part <= UINT8_MAX && frame->bytes <= room;
         about.part++)
        describe_part(about, start, room, frame);
}

static void describe_jpeg(struct subject about, gfy_frame *frame)
{
    const gfy_image *usual = &about.gentl->description.image;
    frame->image = (gfy_image){
        .format = GFY_FOURCC('J', 'P', 'E', 'G'), .width = usual->width, .height = usual->height};
}

gfy_frame gentl_describe_buffer(gfy_capture *capture, const struct frame_slot *slot)
{
    struct gentl *gentl = capture->source;
    struct subject about = {gentl, gentl->buffers[slot->index], WHOLE};
    size_t room = capture->info.slot_bytes;
    uint64_t payload = ask(about, BUFFER_INFO_PAYLOADTYPE);
    gfy_frame frame = {.bytes = ask(about, BUFFER_INFO_SIZE_FILLED),
                       .sequence = number_frame(capture, about),
                       .timestamp_ns = read_time_ns(about),
                       .tags = {(uint32_t)payload}};
    frame.clock = frame.timestamp_ns ? GFY_CLOCK_DEVICE : GFY_CLOCK_MONOTONIC;
    if (ask(about, BUFFER_INFO_IS_INCOMPLETE) || ask(about, BUFFER_INFO_DATA_LARGER_THAN_BUFFER))
        frame.status = GFY_FRAME_INCOMPLETE;
    size_t usual_bytes = gentl->description.frame_bytes ? gentl->description.frame_bytes : room;
    if (!frame.bytes && frame.status == GFY_FRAME_GOOD)
        frame.bytes = ask_or(about, BUFFER_INFO_DATA_SIZE, usual_bytes);
    frame.bytes = size_max(frame.bytes, ask(about, BUFFER_INFO_DELIVERED_CHUNKPAYLOADSIZE));
    if (payload == PAYLOAD_TYPE_MULTI_PART)
        describe_parts(about, (uintptr_t)gentl_address(slot), room, &frame);
    else if (payload == PAYLOAD_TYPE_JPEG)
        describe_jpeg(about, &frame);
    else if (payload == PAYLOAD_TYPE_IMAGE || payload == PAYLOAD_TYPE_UNKNOWN ||
             (payload == PAYLOAD_TYPE_CHUNK_DATA && ask_or(about, BUFFER_INFO_IMAGEPRESENT, true)))
        describe_image(about, &frame, room);
    return frame;
}
