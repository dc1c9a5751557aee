/* Loads the plug-in for Aravis, and sets a GenICam camera up from its source's name. */
#include "capture/sources/genicam.h"

#include "base/word.h"
#include "capture/format.h"
#include "os/process.h"

gfy_status genicam_load(struct genicam *genicam)
{
    char problem[ERROR_MESSAGE_BYTES / 2] = "it is of another version";
    void *library = os_library_open_own(os_aravis_plugin, problem, sizeof problem);
    os_function entry = library ? os_library_find(library, ARAVIS_PLUGIN_ENTRY_NAME) : NULL;
    if (!entry)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "the plug-in for Aravis did not load (%s). It needs Aravis 0.8.25 or a "
                         "later 0.8. On Debian or Ubuntu: sudo apt install libaravis-0.8-0, or "
                         "libaravis-dev and libusb-1.0-0-dev before building gpuferry",
                         problem);
    genicam->plugin = ((aravis_plugin_entry *)entry)();
    return GFY_OK;
}

void genicam_close(struct genicam *genicam)
{
    if (genicam->camera)
        genicam->plugin->close(genicam->camera);
    genicam->camera = NULL;
}

gfy_status genicam_check(const struct genicam *genicam, gfy_status status)
{
    if (status == GFY_OK || status == GFY_END)
        return status;
    return error_set(status, "%s", genicam->plugin->problem());
}

static gfy_status apply(gfy_capture *capture, const struct genicam *genicam,
                        const struct source_option *option)
{
    const struct aravis_plugin *plugin = genicam->plugin;
    if (word_same(option->key, "fps")) {
        struct source_rate rate;
        TRY(source_read_rate(option->value, &rate));
        return genicam_check(genicam, plugin->set_rate(genicam->camera, source_rate_value(rate)));
    }
    if (word_same(option->key, "format")) {
        uint32_t code = 0;
        format_parse(option->value, &code);
        return genicam_check(genicam, plugin->set_format(genicam->camera, option->value, code));
    }
    return features_apply(capture, option->key, option->value);
}

gfy_status genicam_apply_options(gfy_capture *capture, const struct genicam *genicam)
{
    for (size_t i = 0; i < capture->name.option_count; i++)
        if (!capture->name.options[i].taken)
            TRY(apply(capture, genicam, &capture->name.options[i]));
    return GFY_OK;
}

gfy_status genicam_check_room(const gfy_capture *capture, size_t frame_bytes)
{
    if (frame_bytes <= capture->info.slot_bytes)
        return GFY_OK;
    return error_set(GFY_ERROR_UNSUPPORTED,
                     "the frames of %s now have %zu bytes, and its slots %zu. Open it with the "
                     "largest size and format that it will have",
                     capture->device, frame_bytes, capture->info.slot_bytes);
}
