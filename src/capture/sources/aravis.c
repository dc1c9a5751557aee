/* The source "aravis": GigE Vision and USB3 Vision cameras, through the plug-in. */
#include "capture/sources/genicam.h"

#include "capture/sources/pfnc.h"
#include "os/clock.h"

#include <stdio.h>

/* How soon a camera that Aravis has given up on is noticed. */
#define CHECK_PERIOD_NS (100 * OS_MILLISECOND)

static gfy_status name_at(gfy_capture *capture, size_t index, gfy_feature *feature)
{
    const struct genicam *aravis = capture->source;
    size_t count;
    const char *const *names = aravis->plugin->feature_names(aravis->camera, &count);
    if (index >= count)
        return GFY_END;
    snprintf(feature->name, sizeof feature->name, "%s", names[index]);
    return GFY_OK;
}

static gfy_status describe_feature(gfy_capture *capture, gfy_feature *feature)
{
    const struct genicam *aravis = capture->source;
    return genicam_check(aravis,
                         aravis->plugin->describe_feature(aravis->camera, feature->name, feature));
}

static gfy_status write_feature(gfy_capture *capture, const gfy_feature *feature, const char *value)
{
    const struct genicam *aravis = capture->source;
    return genicam_check(aravis, aravis->plugin->set_feature(aravis->camera, feature->name, value));
}

static void on_filled(void *context, size_t slot, gfy_frame *frame)
{
    gfy_capture *capture = context;
    frame->sequence = numbering_next(&capture->numbering, frame->sequence, os_clock_ns());
    source_commit(capture, &capture->ring.slots[slot], 0, frame);
}

static gfy_status give_slot(gfy_capture *capture, uint64_t deadline_ns)
{
    const struct genicam *aravis = capture->source;
    struct frame_slot *slot;
    gfy_status status = ring_claim(&capture->ring, deadline_ns, &slot);
    if (status == GFY_OK)
        aravis->plugin->give(aravis->camera, slot->index);
    return status;
}

static gfy_status run(gfy_capture *capture)
{
    const struct genicam *aravis = capture->source;
    while (give_slot(capture, os_clock_ns() + CHECK_PERIOD_NS) != GFY_ERROR_CANCELLED)
        TRY(genicam_check(aravis, aravis->plugin->check(aravis->camera)));
    return GFY_ERROR_CANCELLED;
}

static gfy_status describe(const gfy_capture *capture, struct aravis_description *description)
{
    const struct genicam *aravis = capture->source;
    TRY(genicam_check(aravis, aravis->plugin->describe(aravis->camera, description)));
    if (description->frame_bytes)
        return GFY_OK;
    return error_set(GFY_ERROR_IO, "%s says that its frames have no bytes", capture->device);
}

static gfy_status resume(gfy_capture *capture)
{
    const struct genicam *aravis = capture->source;
    const struct aravis_plugin *plugin = aravis->plugin;
    struct ring *ring = &capture->ring;
    struct aravis_description description;
    TRY(describe(capture, &description));
    TRY(genicam_check_room(capture, description.frame_bytes));
    struct aravis_listener listener = {capture, on_filled};
    TRY(genicam_check(aravis, plugin->attach(aravis->camera, ring->slots[0].host, ring->slot_count,
                                             capture->stride, listener)));
    while (give_slot(capture, 0) == GFY_OK)
        continue;
    return genicam_check(aravis, plugin->acquire(aravis->camera, true));
}

static void pause_camera(gfy_capture *capture)
{
    const struct genicam *aravis = capture->source;
    aravis->plugin->detach(aravis->camera);
    ring_reclaim(&capture->ring);
}

static gfy_status connect_camera(gfy_capture *capture)
{
    struct genicam *aravis = capture->source;
    genicam_close(aravis);
    TRY(genicam_check(aravis,
                      aravis->plugin->open(capture->name.name, pfnc_describe, &aravis->camera)));
    if (!*capture->device)
        snprintf(capture->device, sizeof capture->device, "%s",
                 aravis->plugin->name(aravis->camera));
    return genicam_apply_options(capture, aravis);
}

static gfy_status open_aravis(gfy_capture *capture, struct source_name *name)
{
    (void)name;
    struct aravis_description description;
    TRY(source_skip_route(capture, GFY_CAPTURE_DIRECT, "Aravis assembles frames in host memory"));
    TRY(genicam_load(capture->source));
    TRY(connect_camera(capture));
    TRY(describe(capture, &description));
    capture->info.image = description.image;
    capture->info.frames_per_second = description.frames_per_second;
    TRY(source_provide(capture, GFY_CAPTURE_PINNED, capture->options.slots,
                       description.frame_bytes));
    capture->ring.numbering = NUMBERING_QUEUED;
    return GFY_OK;
}

static void stop(gfy_capture *capture)
{
    genicam_close(capture->source);
}

static void list(capture_visitor *visit, void *context)
{
    struct genicam aravis;
    if (genicam_load(&aravis) == GFY_OK) {
        aravis.plugin->list(visit, context);
    } else {
        error_format("USB3 Vision cameras: %s", gfy_last_error());
        visit(context, NULL, gfy_last_error());
    }
    visit(context, NULL,
          "GigE Vision cameras: nothing is sent to the network. Name one by its address, as in "
          "aravis:192.168.1.10");
}

static const struct feature_calls features = {name_at, describe_feature, write_feature};

const struct source_kind aravis_source = {.name = "aravis",
                                          .example = "aravis:192.168.1.10",
                                          .state_bytes = sizeof(struct genicam),
                                          .stoppable = true,
                                          .open = open_aravis,
                                          .run = run,
                                          .resume = resume,
                                          .pause = pause_camera,
                                          .reconnect = connect_camera,
                                          .features = &features,
                                          .stop = stop,
                                          .list = list};
