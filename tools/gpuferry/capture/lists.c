/* What --list and --features print. Each gathers first, so that a failure leaves no half a list. */
#include "capture/sources/source.h"
#include "capture/take.h"
#include "json.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

#define MAX_DEVICES 512
#define VALUE_COLUMNS 20

struct devices {
    size_t count;
    struct device {
        char source[ERROR_MESSAGE_BYTES]; /* empty for what was not looked for */
        char description[ERROR_MESSAGE_BYTES];
    } items[MAX_DEVICES];
};

static void note_device(void *context, const char *source, const char *description)
{
    struct devices *devices = context;
    if (devices->count == MAX_DEVICES)
        return;
    struct device *device = &devices->items[devices->count++];
    snprintf(device->source, sizeof device->source, "%s", source ? source : "");
    snprintf(device->description, sizeof device->description, "%s", description);
}

static void write_devices(const struct devices *devices)
{
    struct json *json = &(struct json){.file = stdout};
    json_object(json, NULL);
    json_array(json, "devices");
    for (size_t i = 0; i < devices->count; i++) {
        if (!*devices->items[i].source)
            continue;
        json_object(json, NULL);
        json_string(json, "source", devices->items[i].source);
        json_string(json, "description", devices->items[i].description);
        json_end(json);
    }
    json_end(json);
    json_array(json, "not_searched");
    for (size_t i = 0; i < devices->count; i++)
        if (!*devices->items[i].source)
            json_string(json, NULL, devices->items[i].description);
    json_end(json);
    json_end(json);
}

static void print_devices(const struct devices *devices)
{
    size_t found = 0;
    for (size_t i = 0; i < devices->count; i++) {
        const struct device *device = &devices->items[i];
        if (*device->source)
            text_print(stdout, "%-20s %s\n", device->source, device->description);
        found += *device->source != '\0';
    }
    if (!found)
        puts("No camera was found. The source pattern needs none.");
    if (found < devices->count)
        puts("\nNot looked for:");
    for (size_t i = 0; i < devices->count; i++)
        if (!*devices->items[i].source)
            text_print(stdout, "  %s.\n", devices->items[i].description);
}

gfy_status list_devices(const char *source, bool json)
{
    struct devices *devices = calloc(1, sizeof *devices);
    if (!devices)
        return error_no_memory("a list of devices");
    gfy_status status = capture_list(source, note_device, devices);
    if (status == GFY_OK)
        (json ? write_devices : print_devices)(devices);
    free(devices);
    return status;
}

struct features {
    size_t count;
    gfy_feature *items;
};

static gfy_status gather_features(gfy_capture *capture, struct features *features)
{
    for (size_t room = 0;; features->count++) {
        if (features->count == room) {
            room = 2 * room + 64;
            gfy_feature *grown = realloc(features->items, room * sizeof *grown);
            if (!grown)
                return error_no_memory("a list of features");
            features->items = grown;
        }
        gfy_feature *feature = &features->items[features->count];
        feature->size = sizeof *feature;
        gfy_status status = gfy_feature_at(capture, features->count, feature);
        if (status != GFY_OK)
            return status == GFY_END ? GFY_OK : status;
    }
}

static void write_feature(struct json *json, gfy_feature *feature)
{
    bool is_number = feature->type == GFY_FEATURE_INTEGER || feature->type == GFY_FEATURE_FLOAT;
    json_object(json, NULL);
    json_string(json, "name", feature->name);
    json_string(json, "type", feature_type_names[feature->type]);
    json_string(json, "value", feature->readable ? feature->value : NULL);
    json_bool(json, "writable", feature->writable);
    if (is_number) {
        json_number(json, "minimum", feature->minimum);
        json_number(json, "maximum", feature->maximum);
        json_number(json, "step", feature->step);
        json_string(json, "unit", feature->unit);
    } else if (feature->type == GFY_FEATURE_CHOICE) {
        json_array(json, "choices");
        for (char *line = feature->choices, *end; (end = strchr(line, '\n')); line = end + 1) {
            *end = '\0';
            json_string(json, NULL, line);
        }
        json_end(json);
    }
    json_string(json, "description", feature->description);
    json_end(json);
}

static void write_features(const char *device, const struct features *features)
{
    struct json *json = &(struct json){.file = stdout};
    json_object(json, NULL);
    json_string(json, "device", device);
    json_array(json, "features");
    for (size_t i = 0; i < features->count; i++)
        write_feature(json, &features->items[i]);
    json_end(json);
    json_end(json);
}

static void print_features(const char *device, const struct features *features)
{
    int name_columns = 0;
    for (size_t i = 0; i < features->count; i++)
        if ((int)strlen(features->items[i].name) > name_columns)
            name_columns = (int)strlen(features->items[i].name);
    text_print(stdout, "Features of %s:%s\n", device, features->count ? "" : " none");
    for (size_t i = 0; i < features->count; i++) {
        const gfy_feature *feature = &features->items[i];
        struct feature_text allowed = feature_allowed(feature);
        const char *remark = *allowed.text ? allowed.text : feature_type_names[feature->type];
        if (!feature->writable)
            remark = feature->readable ? "read-only" : "not available now";
        text_print(stdout, "  %-*s  %-*s  %s\n", name_columns, feature->name, VALUE_COLUMNS,
                   feature->value, remark);
    }
}

/* The camera is not started, so nothing is locked, and no GPU is needed. */
gfy_status list_features(const char *source, bool json)
{
    gfy_capture *capture;
    gfy_capture_options options = GFY_CAPTURE_OPTIONS_INIT;
    options.slots = RING_MIN_SLOTS;
    const struct source_kind *kind;
    TRY(source_resolve(source, &(struct source_name){0}, &kind));
    options.stopped = kind->stoppable;
    TRY(gfy_capture_open_host(source, &options, &capture));
    struct features features = {0};
    struct error failure = {0};
    char device[sizeof capture->device];
    memcpy(device, capture->device, sizeof device);
    error_keep(&failure, gather_features(capture, &features));
    error_keep(&failure, gfy_capture_close(capture));
    if (failure.status == GFY_OK)
        (json ? write_features : print_features)(device, &features);
    free(features.items);
    return error_raise(&failure);
}
