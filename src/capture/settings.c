/* Remembers the features that were set on an open camera, to set them again when it is reopened. */
#include "capture/features.h"

#include "capture/capture.h"

#include <stdlib.h>
#include <string.h>

/* The last value that a feature was given under one state of the selectors. GenICam reaches the
 * gains of red and blue, say, through one feature Gain and a GainSelector. */
struct setting {
    struct setting *next; /* set later */
    size_t key_bytes;     /* all but the last string */
    size_t bytes;
    bool refused;   /* as it was last restored */
    char strings[]; /* names and values in turn: the selectors', and then the feature's own */
};

static bool is_selector(const char *name)
{
    const char *ending = strstr(name, "Selector");
    return ending && !ending[strlen("Selector")];
}

/* As opposed to a feature under selectors, whose strings also begin with one. */
static bool sets_selector(const struct setting *setting)
{
    return setting->key_bytes == strlen(setting->strings) + 1 && is_selector(setting->strings);
}

/* Joins the selectors' strings into `strings`, unless that is NULL, and returns their bytes. */
static size_t join_selectors(const struct setting *settings, char *strings)
{
    size_t bytes = 0;
    for (const struct setting *each = settings; each; each = each->next) {
        if (!sets_selector(each))
            continue;
        if (strings)
            memcpy(strings + bytes, each->strings, each->bytes);
        bytes += each->bytes;
    }
    return bytes;
}

gfy_status features_remember(gfy_capture *capture, const char *name, const char *value)
{
    const struct setting *context = is_selector(name) ? NULL : capture->settings;
    size_t name_bytes = strlen(name) + 1;
    size_t value_bytes = strlen(value) + 1;
    size_t key_bytes = join_selectors(context, NULL) + name_bytes;
    struct setting *setting = malloc(sizeof *setting + key_bytes + value_bytes);
    if (!setting)
        return error_no_memory("a feature's value, which is set but will not survive a reopening");
    *setting = (struct setting){.key_bytes = key_bytes, .bytes = key_bytes + value_bytes};
    memcpy(setting->strings + join_selectors(context, setting->strings), name, name_bytes);
    memcpy(setting->strings + key_bytes, value, value_bytes);
    struct setting **link = &capture->settings;
    while (*link) {
        struct setting *old = *link;
        if (old->key_bytes == key_bytes && !memcmp(old->strings, setting->strings, key_bytes)) {
            *link = old->next;
            free(old);
        } else {
            link = &old->next;
        }
    }
    *link = setting;
    return GFY_OK;
}

static gfy_status restore(gfy_capture *capture, const struct setting *setting)
{
    for (const char *name = setting->strings; name < setting->strings + setting->bytes;) {
        const char *value = name + strlen(name) + 1;
        TRY(features_apply(capture, name, value));
        name = value + strlen(value) + 1;
    }
    return GFY_OK;
}

/* A refused value gets a second try, since it may be allowed only after a later one, as an offset
 * is after a width. If it is still refused, a later one has overruled it, as ExposureAuto does an
 * exposure. The others are not repeated: one that was set before any selector would reach another
 * register now. */
gfy_status features_restore(gfy_capture *capture)
{
    for (int round = 0; round < 2; round++) {
        for (struct setting *each = capture->settings; each; each = each->next) {
            if (round && !each->refused && !sets_selector(each))
                continue;
            gfy_status status = restore(capture, each);
            if (status == GFY_ERROR_IO)
                return status;
            each->refused = status != GFY_OK;
        }
    }
    return GFY_OK;
}

void features_forget(gfy_capture *capture)
{
    while (capture->settings) {
        struct setting *first = capture->settings;
        capture->settings = first->next;
        free(first);
    }
}
