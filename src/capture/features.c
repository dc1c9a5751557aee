/* Finds, reads and sets a camera's features, by names and values as people type them. */
#include "capture/features.h"

#include "base/number.h"
#include "base/word.h"
#include "capture/sources/source.h"
#include "engine/options.h"

#include <stdio.h>
#include <string.h>

#define NAME_BYTES sizeof((gfy_feature *)NULL)->name
#define VALUE_BYTES sizeof((gfy_feature *)NULL)->value
/* Bounds this far out are a type's own, not the camera's. */
#define UNBOUNDED 9e18

const char *const feature_type_names[] = {"integer", "float", "boolean",
                                          "choice",  "text",  "command"};

struct folded {
    char text[VALUE_BYTES];
};

/* In lower case, and without the marks that part words, so that all spellings are equal. */
static struct folded fold(const char *text, size_t length)
{
    struct folded folded = {""};
    for (size_t i = 0, used = 0; i < length && text[i] && used + 1 < sizeof folded.text; i++)
        if (!strchr(" _,()", text[i]) && (text[i] != '-' || word_is_digit(text[i + 1])))
            folded.text[used++] = (char)word_lower(text[i]);
    return folded;
}

static size_t count_letter(const char *text, int letter)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == letter;
    return count;
}

/* One is part of the other, or they differ in two letters at most, in whatever order. */
static bool resembles(const char *typed, const char *name)
{
    if (strstr(name, typed) || strstr(typed, name))
        return true;
    size_t differences = 0;
    for (int letter = 'a'; letter <= 'z'; letter++) {
        size_t ours = count_letter(typed, letter);
        size_t theirs = count_letter(name, letter);
        differences += size_max(ours, theirs) - size_min(ours, theirs);
    }
    return differences <= 2;
}

static gfy_status find_name(gfy_capture *capture, const char *typed, gfy_feature *feature)
{
    struct folded wanted = fold(typed, SIZE_MAX);
    char nearest[400] = "";
    char all[400] = "";
    gfy_status status;
    for (size_t i = 0; (status = capture->kind->features->name_at(capture, i, feature)) == GFY_OK;
         i++) {
        struct folded name = fold(feature->name, SIZE_MAX);
        if (strcmp(name.text, wanted.text) == 0)
            return GFY_OK;
        if (resembles(wanted.text, name.text))
            word_list_add(nearest, sizeof nearest, feature->name);
        word_list_add(all, sizeof all, feature->name);
    }
    if (status != GFY_END)
        return status;
    return error_set(GFY_ERROR_ARGUMENT,
                     "%s has no feature '%.200s'. %s: %s. gpuferry capture SOURCE --features "
                     "lists them all",
                     capture->device, typed, *nearest ? "The nearest are" : "Among them are",
                     *nearest ? nearest : all);
}

/* Tries the name as it is first, which is quick, and also finds what the device does not list. */
static gfy_status find(gfy_capture *capture, const char *typed, gfy_feature *feature)
{
    const struct feature_calls *calls = capture->kind->features;
    if (!calls)
        return error_set(GFY_ERROR_ARGUMENT, "the source %s has no features", capture->kind->name);
    *feature = (gfy_feature)GFY_FEATURE_INIT;
    snprintf(feature->name, NAME_BYTES, "%s", typed);
    gfy_status status = calls->describe(capture, feature);
    if (status != GFY_END)
        return status;
    status = find_name(capture, typed, feature);
    if (status == GFY_OK)
        return calls->describe(capture, feature);
    feature->name[0] = '\0';
    return status;
}

static void list_choices(const gfy_feature *feature, struct feature_text *list)
{
    char choice[VALUE_BYTES];
    for (const char *line = feature->choices, *end; (end = strchr(line, '\n')); line = end + 1) {
        snprintf(choice, sizeof choice, "%.*s", (int)(end - line), line);
        word_list_add(list->text, sizeof list->text, choice);
    }
}

struct feature_text feature_allowed(const gfy_feature *feature)
{
    struct feature_text allowed = {""};
    char steps[48] = "";
    bool integer = feature->type == GFY_FEATURE_INTEGER;
    int digits = integer ? 19 : 8;
    if (feature->type == GFY_FEATURE_CHOICE)
        list_choices(feature, &allowed);
    if ((!integer && feature->type != GFY_FEATURE_FLOAT) ||
        (feature->minimum < -UNBOUNDED && feature->maximum > UNBOUNDED))
        return allowed;
    if (feature->step > (integer ? 1 : 0))
        snprintf(steps, sizeof steps, ", in steps of %.*g", digits, feature->step);
    if (feature->maximum > UNBOUNDED)
        snprintf(allowed.text, sizeof allowed.text, "%.*g or more%s", digits, feature->minimum,
                 steps);
    else
        snprintf(allowed.text, sizeof allowed.text, "%.*g to %.*g%s%s%s", digits, feature->minimum,
                 digits, feature->maximum, *feature->unit ? " " : "", feature->unit, steps);
    return allowed;
}

/* Returns 1 or 0, or -1 for any other word. */
static int read_truth(const char *typed)
{
    static const char *const words[] = {"0", "1", "false", "true", "off", "on", "no", "yes"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (word_same(typed, words[i]))
            return (int)(i % 2);
    return -1;
}

/* The choice with the very letters wins over one that only looks alike. */
static bool find_choice(const gfy_feature *feature, const char *typed, char value[VALUE_BYTES])
{
    struct folded wanted = fold(typed, SIZE_MAX);
    *value = '\0';
    for (const char *line = feature->choices, *end; (end = strchr(line, '\n')); line = end + 1) {
        size_t length = (size_t)(end - line);
        bool exact = strlen(typed) == length && strncmp(typed, line, length) == 0;
        if (exact || (!*value && strcmp(fold(line, length).text, wanted.text) == 0))
            snprintf(value, VALUE_BYTES, "%.*s", (int)length, line);
    }
    return *value;
}

static void drop_unit(const gfy_feature *feature, char value[VALUE_BYTES])
{
    size_t length = strlen(value);
    size_t unit_length = strlen(feature->unit);
    if (length > unit_length && strcmp(value + length - unit_length, feature->unit) == 0)
        value[length - unit_length] = '\0';
    const char *number = word_trim(value);
    memmove(value, number, strlen(number) + 1);
}

/* Turns a value into what feature_calls' `write` takes. */
static gfy_status spell(const gfy_feature *feature, const char *typed, char value[VALUE_BYTES])
{
    int truth = read_truth(typed);
    if ((size_t)snprintf(value, VALUE_BYTES, "%s", typed) >= VALUE_BYTES)
        return error_set(GFY_ERROR_UNSUPPORTED, "a value has at most %zu bytes", VALUE_BYTES - 1);
    if (feature->type == GFY_FEATURE_BOOLEAN) {
        if (truth < 0)
            return error_set(GFY_ERROR_UNSUPPORTED, "it is true or false");
        snprintf(value, VALUE_BYTES, "%d", truth);
    } else if (feature->type == GFY_FEATURE_CHOICE) {
        /* What is no choice is left to the device, which may know it by its number. */
        if (!find_choice(feature, typed, value) &&
            !(truth >= 0 && find_choice(feature, truth ? "On" : "Off", value)))
            snprintf(value, VALUE_BYTES, "%s", typed);
    } else if (feature->type != GFY_FEATURE_TEXT) {
        drop_unit(feature, value);
    }
    return GFY_OK;
}

static gfy_status check_use(const gfy_feature *feature, const char *typed)
{
    if (feature->type == GFY_FEATURE_COMMAND && typed && read_truth(typed) != 1)
        return error_set(GFY_ERROR_ARGUMENT, "%s is a command: run it with %s=1", feature->name,
                         feature->name);
    if (feature->type != GFY_FEATURE_COMMAND && !typed)
        return error_set(GFY_ERROR_ARGUMENT, "%s is no command, so it needs a value",
                         feature->name);
    return GFY_OK;
}

static gfy_status set(gfy_capture *capture, const char *name, const char *typed,
                      gfy_feature *feature)
{
    gfy_status status = find(capture, name, feature);
    /* A value that cannot be read may still be written. */
    if (status != GFY_OK && !(status == GFY_ERROR_IO && *feature->name && feature->writable))
        return status;
    TRY(check_use(feature, typed));
    typed = typed ? typed : "1";
    if (!feature->writable)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "%s refuses %s=%.200s: it is read-only, depends on another feature, or "
                         "is locked until the capture is stopped",
                         capture->device, feature->name, typed);
    status = spell(feature, typed, feature->value);
    if (status == GFY_OK)
        status = capture->kind->features->write(capture, feature, feature->value);
    if (status != GFY_ERROR_UNSUPPORTED)
        return status;
    struct feature_text allowed = feature_allowed(feature);
    return error_set(status, "%s refuses %s=%.200s (%s)%s%s", capture->device, feature->name, typed,
                     gfy_last_error(), *allowed.text ? ". It offers: " : "", allowed.text);
}

gfy_status features_apply(gfy_capture *capture, const char *name, const char *value)
{
    gfy_feature feature;
    return set(capture, name, value, &feature);
}

struct request {
    size_t index;
    const char *name, *value;
    gfy_feature feature;
};

static gfy_status serve_at(gfy_capture *capture, void *argument)
{
    struct request *request = argument;
    const struct feature_calls *calls = capture->kind->features;
    gfy_status status =
        calls ? calls->name_at(capture, request->index, &request->feature) : GFY_END;
    if (status == GFY_END)
        return error_set(GFY_END, "there are no more features");
    TRY(status);
    /* One feature that cannot be read must not hide the others. */
    calls->describe(capture, &request->feature);
    return capture_check_abandoned(capture);
}

static gfy_status serve_get(gfy_capture *capture, void *argument)
{
    struct request *request = argument;
    return find(capture, request->name, &request->feature);
}

static gfy_status serve_set(gfy_capture *capture, void *argument)
{
    struct request *request = argument;
    gfy_feature *feature = &request->feature;
    TRY(set(capture, request->name, request->value, feature));
    bool lasts = capture->options.reopen && feature->type != GFY_FEATURE_COMMAND;
    return lasts ? features_remember(capture, feature->name, feature->value) : GFY_OK;
}

static gfy_status read_feature(gfy_capture *capture, capture_device_call *serve,
                               struct request *request, gfy_feature *feature)
{
    if (!feature)
        return error_set(GFY_ERROR_ARGUMENT, "the place for the feature is NULL");
    TRY(options_check_size(feature->size, BYTES_THROUGH(gfy_feature, choices), "GFY_FEATURE_INIT"));
    TRY(capture_with_device(capture, serve, request));
    request->feature.size = feature->size;
    *feature = request->feature;
    return GFY_OK;
}

gfy_status gfy_feature_at(gfy_capture *capture, size_t index, gfy_feature *feature)
{
    return read_feature(capture, serve_at, &(struct request){.index = index}, feature);
}

gfy_status gfy_feature_get(gfy_capture *capture, const char *name, gfy_feature *feature)
{
    if (!name)
        return error_set(GFY_ERROR_ARGUMENT, "the feature's name is NULL");
    return read_feature(capture, serve_get, &(struct request){.name = name}, feature);
}

gfy_status gfy_feature_set(gfy_capture *capture, const char *name, const char *value)
{
    if (!name)
        return error_set(GFY_ERROR_ARGUMENT, "the feature's name is NULL");
    return capture_with_device(capture, serve_set, &(struct request){.name = name, .value = value});
}
