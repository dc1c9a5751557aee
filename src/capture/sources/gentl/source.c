/* The source "gentl": a camera or frame grabber, through its vendor's GenTL producer. */
#include "capture/sources/gentl/gentl.h"

#include "base/number.h"
#include "capture/format.h"
#include "os/clock.h"

#include <stdlib.h>

/* Some producers take seconds to start, or to load a frame grabber's firmware. */
#define DEFAULT_TIMEOUT_NS (10 * OS_SECOND)

struct choices {
    size_t bytes;
    bool rdma;
};

static gfy_status read_text(const char *value, void *target)
{
    *(const char **)target = value;
    return GFY_OK;
}

/* Without features, a geometry only says what frames to expect, as a conversion must know. */
static gfy_status read_own_options(gfy_capture *capture, struct choices *choices)
{
    const struct source_rule rules[] = {SOURCE_IMAGE_RULES(&capture->info.image), {0}};
    TRY(source_name_take(&capture->name, rules));
    for (size_t i = 0; i < capture->name.option_count; i++)
        if (!capture->name.options[i].taken)
            return error_set(
                GFY_ERROR_ARGUMENT,
                "with port=own the application sets the features, so '%s' cannot apply",
                capture->name.options[i].key);
    if (capture->options.reopen)
        return error_set(
            GFY_ERROR_UNSUPPORTED,
            "with port=own the camera's settings are not known, so it cannot be reopened");
    size_t image_bytes;
    TRY(format_settle(&capture->info.image, &image_bytes));
    choices->bytes = size_max(choices->bytes, image_bytes);
    return GFY_OK;
}

static gfy_status read_options(gfy_capture *capture, struct choices *choices)
{
    static const char *const memories[] = {"pinned", "rdma", "trusted_rdma", NULL};
    static const char *const ports[] = {"aravis", "own", NULL};
    struct gentl *gentl = capture->source;
    struct source_choice memory = {memories, capture->options.require_direct != 0};
    struct source_choice port = {.names = ports};
    gentl->timeout_ns = DEFAULT_TIMEOUT_NS;
    const struct source_rule rules[] = {{"device", read_text, (void *)&gentl->wanted},
                                        {"bytes", source_read_bytes, &choices->bytes},
                                        {"memory", source_read_choice, &memory},
                                        {"port", source_read_choice, &port},
                                        {"timeout", source_read_duration, &gentl->timeout_ns},
                                        {0}};
    TRY(source_name_take(&capture->name, rules));
    choices->rdma = memory.index;
    gentl->is_trusted = memory.index == 2;
    gentl->port_is_own = port.index;
    return gentl->port_is_own ? read_own_options(capture, choices) : GFY_OK;
}

static gfy_status connect_camera(gfy_capture *capture)
{
    struct gentl *gentl = capture->source;
    gentl_disconnect(capture);
    for (size_t i = 0; i < GENTL_MODULES; i++)
        gentl->ports[i].capture = capture;
    TRY(gentl_connect(capture));
    if (gentl->port_is_own)
        return GFY_OK;
    TRY(gentl_open_features(capture, GENTL_CAMERA));
    return genicam_apply_options(capture, &gentl->ports[GENTL_CAMERA].features);
}

static gfy_status provide(gfy_capture *capture, gfy_capture_route route,
                          const struct gentl_needs *needs)
{
    TRY(source_provide(capture, route, needs->slots, needs->frame_bytes));
    capture->ring.numbering = NUMBERING_QUEUED; /* until the first frame says otherwise */
    for (size_t i = 0; i < needs->slots; i++)
        if ((uintptr_t)gentl_address(&capture->ring.slots[i]) % needs->alignment)
            return error_set(GFY_ERROR_UNSUPPORTED,
                             "%s needs buffers that are aligned to %zu bytes, which is more than "
                             "the slots are",
                             capture->device, needs->alignment);
    return route == GFY_CAPTURE_DIRECT ? gentl_try_slots(capture) : GFY_OK;
}

/* GPU memory is offered only on request, since a producer may touch what it is offered. */
static gfy_status choose_route(gfy_capture *capture, bool rdma, const struct gentl_needs *needs)
{
    if (!rdma) {
        TRY(source_skip_route(capture, GFY_CAPTURE_DIRECT,
                              "the source was opened without memory=rdma"));
        return provide(capture, GFY_CAPTURE_PINNED, needs);
    }
    struct error failure = {0};
    error_keep(&failure, provide(capture, GFY_CAPTURE_DIRECT, needs));
    if (failure.status == GFY_OK || capture->abandoned ||
        ((struct gentl *)capture->source)->announced)
        return error_raise(&failure);
    source_withdraw(capture);
    TRY(source_fall_back(capture, GFY_CAPTURE_DIRECT, failure.message));
    return provide(capture, GFY_CAPTURE_PINNED, needs);
}

static gfy_status settle_needs(gfy_capture *capture, size_t bytes, struct gentl_needs *needs)
{
    TRY(gentl_find_needs(capture, needs));
    needs->frame_bytes = size_max(needs->frame_bytes, bytes);
    needs->slots = size_max(needs->slots, capture->options.slots);
    if (!needs->frame_bytes)
        return error_set(GFY_ERROR_ARGUMENT, "%s does not say how long its frames are: add bytes=N",
                         capture->device);
    if (needs->slots > RING_MAX_SLOTS || needs->alignment > GIB ||
        needs->frame_bytes > SIZE_MAX / 2)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "%s needs %zu buffers of %zu bytes, aligned to %zu, which is impossible",
                         capture->device, needs->slots, needs->frame_bytes, needs->alignment);
    needs->frame_bytes = size_divide_up(needs->frame_bytes, needs->alignment) * needs->alignment;
    return GFY_OK;
}

static gfy_status open_gentl(gfy_capture *capture, struct source_name *name)
{
    (void)name;
    struct gentl *gentl = capture->source;
    struct choices choices = {0};
    struct gentl_needs needs;
    TRY(read_options(capture, &choices));
    TRY(driver_thread_open(&gentl->control.thread)); /* without which no camera could be closed */
    TRY(connect_camera(capture));
    TRY(settle_needs(capture, choices.bytes, &needs));
    capture->info.image = gentl->description.image;
    capture->info.frames_per_second = gentl->description.frames_per_second;
    capture->info.port_url = gentl->url.text;
    return choose_route(capture, choices.rdma, &needs);
}

/* The first good frame on the direct route shows whether the card's writes arrive. */
static gfy_status inspect(gfy_capture *capture, struct frame_slot *slot)
{
    struct gentl *gentl = capture->source;
    const gfy_frame *frame = slot->frame;
    if (capture->info.route != GFY_CAPTURE_DIRECT || slot->turn > 1 ||
        frame->status != GFY_FRAME_GOOD)
        return GFY_OK;
    size_t offset = frame->image.planes[0].offset;
    os_mutex_lock(&gentl->proof_lock);
    gfy_status status = source_check_written(capture, slot, offset, frame->bytes - offset);
    os_mutex_unlock(&gentl->proof_lock);
    if (status == GFY_ERROR_UNSUPPORTED)
        error_format("%s, or leave out memory=rdma", gfy_last_error());
    return status;
}

/* A producer that hangs for one camera stays loaded, since that call still runs in it. */
static void stop(gfy_capture *capture)
{
    struct gentl *gentl = capture->source;
    gentl_disconnect(capture);
    if (gentl->producer && !capture->abandoned)
        capture->abandoned = gentl_release(gentl->producer, gentl->timeout_ns);
    driver_thread_close(&gentl->pump.thread);
    driver_thread_close(&gentl->control.thread);
}

static void close_gentl(gfy_capture *capture)
{
    free(((struct gentl *)capture->source)->bounce);
}

static void list(capture_visitor *visit, void *context)
{
    visit(
        context, NULL,
        os_process_variable(GENTL_PATH_VARIABLE)
            ? "GenTL cameras: a producer may search the network. Ask those in " GENTL_PATH_VARIABLE
              " with --list gentl"
            : "GenTL cameras: " GENTL_PATH_VARIABLE " is not set. Name a producer, as in --list "
              "gentl:PRODUCER.cti");
}

static gfy_status search(struct source_name *name, capture_visitor *visit, void *context)
{
    uint64_t timeout_ns = DEFAULT_TIMEOUT_NS;
    const struct source_rule rules[] = {{"timeout", source_read_duration, &timeout_ns}, {0}};
    TRY(source_name_read(name, rules));
    return gentl_search(name->name, timeout_ns, visit, context);
}

const struct source_kind gentl_source = {.name = "gentl",
                                         .example = "gentl:PRODUCER.cti",
                                         .name_is_optional = true,
                                         .stoppable = true,
                                         .halts_at_exit = true,
                                         .state_bytes = sizeof(struct gentl),
                                         .open = open_gentl,
                                         .run = gentl_run,
                                         .resume = gentl_resume,
                                         .pause = gentl_pause,
                                         .reconnect = connect_camera,
                                         .features = &gentl_features,
                                         .inspect = inspect,
                                         .stop = stop,
                                         .close = close_gentl,
                                         .list = list,
                                         .search = search};
