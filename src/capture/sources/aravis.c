/* The source "aravis": GigE Vision and USB3 Vision cameras, through the plug-in. */
#include "capture/sources/source.h"

#include "base/word.h"
#include "capture/format.h"
#include "capture/sources/aravis_plugin.h"
#include "os/process.h"

#include <stdio.h>

struct aravis {
    const struct aravis_plugin *plugin;
    struct aravis_camera *camera;
};

static gfy_status load(const struct aravis_plugin **plugin)
{
    char problem[ERROR_MESSAGE_BYTES / 2] = "it is of another version";
    void *library = os_library_open_own(os_aravis_plugin, problem, sizeof problem);
    os_function entry = library ? os_library_find(library, ARAVIS_PLUGIN_ENTRY_NAME) : NULL;
    if (!entry)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "the plug-in for Aravis did not load (%s). Install Aravis 0.8 (on Debian, "
                         "libaravis-dev and libusb-1.0-0-dev) and build gpuferry again",
                         problem);
    *plugin = ((aravis_plugin_entry *)entry)();
    return GFY_OK;
}

static gfy_status check_plugin(const struct aravis *aravis, gfy_status status)
{
    return status == GFY_OK ? GFY_OK : error_set(status, "%s", aravis->plugin->problem());
}

static gfy_status apply(const struct aravis *aravis, const struct source_option *option)
{
    const struct aravis_plugin *plugin = aravis->plugin;
    if (word_same(option->key, "fps")) {
        struct source_rate rate;
        TRY(source_read_rate(option->value, &rate));
        return check_plugin(aravis, plugin->set_rate(aravis->camera, source_rate_value(rate)));
    }
    if (word_same(option->key, "format")) {
        uint32_t code = 0;
        format_parse(option->value, &code);
        return check_plugin(aravis, plugin->set_format(aravis->camera, option->value, code));
    }
    const char *feature = option->key;
    if (word_same(feature, "width"))
        feature = "Width";
    else if (word_same(feature, "height"))
        feature = "Height";
    return check_plugin(aravis, plugin->set_feature(aravis->camera, feature, option->value));
}

static void on_filled(void *context, size_t slot, gfy_frame *frame)
{
    gfy_capture *capture = context;
    source_commit(capture, &capture->ring.slots[slot], 0, frame);
}

static void on_failed(void *context, gfy_status status, const char *why)
{
    gfy_capture *capture = context;
    ring_end(&capture->ring, error_set(status, "%s %s", capture->device, why));
}

static gfy_status give_slot(gfy_capture *capture, uint64_t deadline_ns)
{
    const struct aravis *aravis = capture->source;
    struct frame_slot *slot;
    gfy_status status = ring_claim(&capture->ring, deadline_ns, &slot);
    if (status == GFY_OK)
        aravis->plugin->give(aravis->camera, slot->index);
    return status;
}

static gfy_status run(gfy_capture *capture)
{
    while (give_slot(capture, OS_FOREVER) != GFY_ERROR_CANCELLED)
        continue;
    return GFY_ERROR_CANCELLED;
}

static gfy_status start(gfy_capture *capture)
{
    const struct aravis *aravis = capture->source;
    const struct aravis_plugin *plugin = aravis->plugin;
    struct aravis_description description = {0};
    TRY(check_plugin(aravis, plugin->describe(aravis->camera, &description)));
    snprintf(capture->device, sizeof capture->device, "%s", description.device);
    capture->info.image = description.image;
    capture->info.frames_per_second = description.frames_per_second;
    struct ring *ring = &capture->ring;
    TRY(source_provide(capture, GFY_CAPTURE_PINNED, capture->options.slots,
                       description.frame_bytes));
    ring->numbering = NUMBERING_QUEUED;
    struct aravis_listener listener = {capture, on_filled, on_failed};
    TRY(check_plugin(aravis, plugin->attach(aravis->camera, ring->slots[0].host, ring->slot_count,
                                            capture->stride, listener)));
    while (give_slot(capture, 0) == GFY_OK)
        continue;
    return check_plugin(aravis, plugin->start(aravis->camera));
}

/* Options are applied in their order, and may repeat, since features depend on selectors. */
static gfy_status open_aravis(gfy_capture *capture, struct source_name *name)
{
    struct aravis *aravis = capture->source;
    TRY(source_skip_route(capture, GFY_CAPTURE_DIRECT, "Aravis assembles frames in host memory"));
    TRY(load(&aravis->plugin));
    TRY(check_plugin(aravis, aravis->plugin->open(name->name, &aravis->camera)));
    for (size_t i = 0; i < name->option_count; i++)
        TRY(apply(aravis, &name->options[i]));
    return start(capture);
}

static void stop(gfy_capture *capture)
{
    const struct aravis *aravis = capture->source;
    if (aravis->camera)
        aravis->plugin->close(aravis->camera);
}

static void list(capture_visitor *visit, void *context)
{
    const struct aravis_plugin *plugin;
    if (load(&plugin) == GFY_OK)
        plugin->list(visit, context);
}

const struct source_kind aravis_source = {.name = "aravis",
                                          .example = "aravis:192.168.1.10",
                                          .state_bytes = sizeof(struct aravis),
                                          .open = open_aravis,
                                          .run = run,
                                          .stop = stop,
                                          .list = list};
