/* A V4L2 device's controls as features, under the names that v4l2-ctl gives them. */
#include "capture/sources/v4l2/v4l2.h"

#include "base/word.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* No driver has a longer menu, and a wrong range must not make billions of queries. */
#define MAX_MENU_ITEMS 1024

static bool find_type(const struct v4l2_query_ext_ctrl *control, gfy_feature_type *type)
{
    switch (control->type) {
    case V4L2_CTRL_TYPE_INTEGER:
    case V4L2_CTRL_TYPE_INTEGER64:
    case V4L2_CTRL_TYPE_BITMASK:
        *type = GFY_FEATURE_INTEGER;
        break;
    case V4L2_CTRL_TYPE_BOOLEAN:
        *type = GFY_FEATURE_BOOLEAN;
        break;
    case V4L2_CTRL_TYPE_MENU:
    case V4L2_CTRL_TYPE_INTEGER_MENU:
        *type = GFY_FEATURE_CHOICE;
        break;
    case V4L2_CTRL_TYPE_STRING:
        *type = GFY_FEATURE_TEXT;
        break;
    case V4L2_CTRL_TYPE_BUTTON:
        *type = GFY_FEATURE_COMMAND;
        break;
    default:
        return false;
    }
    return !control->nr_of_dims && !(control->flags & V4L2_CTRL_FLAG_DISABLED);
}

/* "White Balance, Auto" becomes white_balance_auto. */
static void name_control(const struct v4l2_query_ext_ctrl *control, struct camera_control *known)
{
    size_t used = 0;
    bool parted = false;
    *known = (struct camera_control){.id = control->id};
    for (const char *letter = control->name; *letter && used + 2 < sizeof known->name; letter++) {
        bool plain = isascii(*letter) && isalnum((unsigned char)*letter);
        if (plain && parted && used)
            known->name[used++] = '_';
        if (plain)
            known->name[used++] = (char)word_lower(*letter);
        parted = !plain;
    }
}

/* The list is kept, since a query may cross the USB bus. */
static void list_controls(struct camera *camera)
{
    if (camera->control_count)
        return;
    struct v4l2_query_ext_ctrl control = {.id = V4L2_CTRL_FLAG_NEXT_CTRL};
    gfy_feature_type type;
    for (; camera->control_count < CAMERA_MAX_CONTROLS &&
           camera_ioctl(camera, VIDIOC_QUERY_EXT_CTRL, &control) == 0;
         control.id |= V4L2_CTRL_FLAG_NEXT_CTRL)
        if (find_type(&control, &type))
            name_control(&control, &camera->controls[camera->control_count++]);
}

static gfy_status name_at(gfy_capture *capture, size_t index, gfy_feature *feature)
{
    struct camera *camera = capture->source;
    list_controls(camera);
    if (index >= camera->control_count)
        return GFY_END;
    snprintf(feature->name, sizeof feature->name, "%s", camera->controls[index].name);
    return GFY_OK;
}

static gfy_status query(struct camera *camera, const char *name,
                        struct v4l2_query_ext_ctrl *control)
{
    list_controls(camera);
    for (size_t i = 0; i < camera->control_count; i++) {
        if (strcmp(camera->controls[i].name, name) != 0)
            continue;
        *control = (struct v4l2_query_ext_ctrl){.id = camera->controls[i].id};
        return camera_check(camera, camera_ioctl(camera, VIDIOC_QUERY_EXT_CTRL, control),
                            "ask about a control");
    }
    return GFY_END;
}

static int exchange(const struct camera *camera, unsigned long request,
                    struct v4l2_ext_control *value)
{
    struct v4l2_ext_controls list = {.count = 1, .controls = value};
    return camera_ioctl(camera, request, &list);
}

struct menu_item {
    char text[40]; /* empty where the menu has a hole */
};

static struct menu_item menu_item(const struct camera *camera,
                                  const struct v4l2_query_ext_ctrl *control, int64_t index)
{
    struct menu_item item = {""};
    struct v4l2_querymenu entry = {.id = control->id, .index = (uint32_t)index};
    if (camera_ioctl(camera, VIDIOC_QUERYMENU, &entry) != 0)
        return item;
    if (control->type == V4L2_CTRL_TYPE_MENU)
        snprintf(item.text, sizeof item.text, "%.32s", (const char *)entry.name);
    else
        snprintf(item.text, sizeof item.text, "%" PRId64, (int64_t)entry.value);
    return item;
}

static bool is_in_menu(const struct v4l2_query_ext_ctrl *control, int64_t index)
{
    return index <= control->maximum && index - control->minimum < MAX_MENU_ITEMS;
}

static void list_menu(const struct camera *camera, const struct v4l2_query_ext_ctrl *control,
                      gfy_feature *feature)
{
    size_t used = 0;
    for (int64_t i = control->minimum; is_in_menu(control, i); i++) {
        struct menu_item item = menu_item(camera, control, i);
        if (*item.text && used + sizeof item < sizeof feature->choices)
            used += (size_t)snprintf(feature->choices + used, sizeof item + 1, "%s\n", item.text);
    }
}

static gfy_status read_value(const struct camera *camera, const struct v4l2_query_ext_ctrl *control,
                             gfy_feature *feature)
{
    struct v4l2_ext_control value = {.id = control->id};
    if (feature->type == GFY_FEATURE_TEXT) {
        value.size = sizeof feature->value;
        value.string = feature->value;
    }
    TRY(camera_check(camera, exchange(camera, VIDIOC_G_EXT_CTRLS, &value), "read a control"));
    feature->readable = true;
    int64_t number = control->type == V4L2_CTRL_TYPE_INTEGER64 ? value.value64 : value.value;
    if (control->type == V4L2_CTRL_TYPE_BITMASK)
        number = (uint32_t)value.value;
    if (feature->type == GFY_FEATURE_INTEGER)
        snprintf(feature->value, sizeof feature->value, "%" PRId64, number);
    else if (feature->type == GFY_FEATURE_BOOLEAN)
        snprintf(feature->value, sizeof feature->value, "%s", number ? "true" : "false");
    else if (feature->type == GFY_FEATURE_CHOICE)
        snprintf(feature->value, sizeof feature->value, "%s",
                 menu_item(camera, control, number).text);
    if (feature->type == GFY_FEATURE_INTEGER || feature->type == GFY_FEATURE_BOOLEAN)
        feature->number = (double)number;
    return GFY_OK;
}

/* A driver accepts a value for an inactive control, such as an exposure that is automatic, and
 * ignores it. So that counts as not writable. */
static gfy_status describe(gfy_capture *capture, gfy_feature *feature)
{
    struct camera *camera = capture->source;
    struct v4l2_query_ext_ctrl control;
    TRY(query(camera, feature->name, &control));
    find_type(&control, &feature->type);
    feature->writable = !(control.flags & (V4L2_CTRL_FLAG_READ_ONLY | V4L2_CTRL_FLAG_GRABBED |
                                           V4L2_CTRL_FLAG_INACTIVE));
    snprintf(feature->description, sizeof feature->description, "%.32s", control.name);
    if (feature->type == GFY_FEATURE_INTEGER) {
        feature->minimum = (double)control.minimum;
        feature->maximum = (double)control.maximum;
        feature->step = control.step ? (double)control.step : 1;
    }
    if (feature->type == GFY_FEATURE_CHOICE)
        list_menu(camera, &control, feature);
    bool has_value =
        !(control.flags & V4L2_CTRL_FLAG_WRITE_ONLY) && feature->type != GFY_FEATURE_COMMAND;
    return has_value ? read_value(camera, &control, feature) : GFY_OK;
}

/* A driver would quietly take the nearest number that it allows. */
static gfy_status read_number(const struct v4l2_query_ext_ctrl *control, const char *text,
                              int64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoll(text, &end, strpbrk(text, "xX") ? 16 : 10);
    if (end == text || *end || errno)
        return error_set(GFY_ERROR_UNSUPPORTED, "it is a whole number");
    if (*number < control->minimum || *number > control->maximum ||
        (control->type == V4L2_CTRL_TYPE_BITMASK && *number & ~control->maximum))
        return error_set(GFY_ERROR_UNSUPPORTED, "that is out of range");
    if (control->step > 1 && ((uint64_t)*number - (uint64_t)control->minimum) % control->step)
        return error_set(GFY_ERROR_UNSUPPORTED, "that is between two steps");
    return GFY_OK;
}

/* An item of a menu of names may also be given by its index, as v4l2-ctl takes it. */
static gfy_status find_item(const struct camera *camera, const struct v4l2_query_ext_ctrl *control,
                            const char *text, int64_t *index)
{
    for (*index = control->minimum; *text && is_in_menu(control, *index); ++*index)
        if (strcmp(menu_item(camera, control, *index).text, text) == 0)
            return GFY_OK;
    if (control->type == V4L2_CTRL_TYPE_MENU && read_number(control, text, index) == GFY_OK &&
        *menu_item(camera, control, *index).text)
        return GFY_OK;
    return error_set(GFY_ERROR_UNSUPPORTED, "that is not in its menu");
}

static gfy_status write_control(gfy_capture *capture, const gfy_feature *feature, const char *text)
{
    struct camera *camera = capture->source;
    struct v4l2_query_ext_ctrl control;
    char string[sizeof feature->value];
    int64_t number = 0;
    TRY(query(camera, feature->name, &control));
    if (feature->type == GFY_FEATURE_CHOICE)
        TRY(find_item(camera, &control, text, &number));
    else if (feature->type == GFY_FEATURE_INTEGER || feature->type == GFY_FEATURE_BOOLEAN)
        TRY(read_number(&control, text, &number));
    struct v4l2_ext_control value = {.id = control.id, .value = (int32_t)number};
    if (control.type == V4L2_CTRL_TYPE_INTEGER64)
        value.value64 = number;
    if (feature->type == GFY_FEATURE_TEXT) {
        value.size = (uint32_t)snprintf(string, sizeof string, "%s", text) + 1;
        value.string = string;
    }
    int error = exchange(camera, VIDIOC_S_EXT_CTRLS, &value);
    if (error == EINVAL || error == ERANGE || error == EACCES || error == EBUSY)
        return error_set(GFY_ERROR_UNSUPPORTED, "%s", os_error_describe(error).text);
    return camera_check(camera, error, "set a control");
}

const struct feature_calls camera_controls = {name_at, describe, write_control};
