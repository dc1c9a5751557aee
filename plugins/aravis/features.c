/* Lists, reads and sets a camera's GenICam features. */
#include "camera.h"

#include <errno.h>
#include <math.h>
#include <string.h>

/* Stops a description whose categories contain each other. */
#define MAX_DEPTH 16

/* An enumeration is also an integer and a string to Aravis, so the order matters. */
static bool find_type(ArvGcNode *node, gfy_feature_type *type)
{
    if (!ARV_IS_GC_FEATURE_NODE(node))
        return false;
    if (ARV_IS_GC_ENUMERATION(node))
        *type = GFY_FEATURE_CHOICE;
    else if (ARV_IS_GC_COMMAND(node))
        *type = GFY_FEATURE_COMMAND;
    else if (ARV_IS_GC_BOOLEAN(node))
        *type = GFY_FEATURE_BOOLEAN;
    else if (ARV_IS_GC_INTEGER(node))
        *type = GFY_FEATURE_INTEGER;
    else if (ARV_IS_GC_FLOAT(node))
        *type = GFY_FEATURE_FLOAT;
    else if (ARV_IS_GC_STRING(node))
        *type = GFY_FEATURE_TEXT;
    else
        return false;
    return true;
}

static ArvGcNode *find_node(struct aravis_camera *camera, const char *name)
{
    return arv_device_get_feature(arv_camera_get_device(camera->camera), name);
}

/* NOLINTNEXTLINE(misc-no-recursion): categories nest */
static void collect(struct aravis_camera *camera, const char *name, GHashTable *seen, int depth)
{
    gfy_feature_type type;
    ArvGcNode *node = find_node(camera, name);
    if (!ARV_IS_GC_FEATURE_NODE(node) || depth > MAX_DEPTH || !g_hash_table_add(seen, node) ||
        !arv_gc_feature_node_is_implemented(ARV_GC_FEATURE_NODE(node), NULL))
        return;
    if (find_type(node, &type))
        g_ptr_array_add(camera->feature_names, g_strdup(name));
    if (ARV_IS_GC_CATEGORY(node))
        for (const GSList *each = arv_gc_category_get_features(ARV_GC_CATEGORY(node)); each;
             each = each->next)
            collect(camera, each->data, seen, depth + 1);
}

const char *const *feature_names(struct aravis_camera *camera, size_t *count)
{
    if (!camera->feature_names) {
        g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
        camera->feature_names = g_ptr_array_new_with_free_func(g_free);
        collect(camera, "Root", seen, 0);
    }
    *count = camera->feature_names->len;
    return (const char *const *)camera->feature_names->pdata;
}

static void copy_text(char *dst, const char *text, size_t bytes)
{
    g_strlcpy(dst, text ? text : "", bytes);
}

static void describe_choices(ArvGcEnumeration *node, gfy_feature *feature)
{
    guint count = 0;
    g_autofree const char **names =
        arv_gc_enumeration_dup_available_string_values(node, &count, NULL);
    size_t used = 0;
    for (guint i = 0; i < count && used + strlen(names[i]) + 2 <= sizeof feature->choices; i++)
        used += (size_t)g_snprintf(feature->choices + used,
                                   (gulong)(sizeof feature->choices - used), "%s\n", names[i]);
}

static void describe_bounds(ArvGcNode *node, gfy_feature *feature)
{
    if (feature->type == GFY_FEATURE_INTEGER) {
        ArvGcInteger *integer = ARV_GC_INTEGER(node);
        feature->minimum = (double)arv_gc_integer_get_min(integer, NULL);
        feature->maximum = (double)arv_gc_integer_get_max(integer, NULL);
        feature->step = (double)arv_gc_integer_get_inc(integer, NULL);
        copy_text(feature->unit, arv_gc_integer_get_unit(integer), sizeof feature->unit);
    } else if (feature->type == GFY_FEATURE_FLOAT) {
        ArvGcFloat *number = ARV_GC_FLOAT(node);
        feature->minimum = arv_gc_float_get_min(number, NULL);
        feature->maximum = arv_gc_float_get_max(number, NULL);
        double step = arv_gc_float_get_inc(number, NULL);
        feature->step = step > G_MINDOUBLE ? step : 0; /* which is how Aravis says "none" */
        copy_text(feature->unit, arv_gc_float_get_unit(number), sizeof feature->unit);
    } else if (feature->type == GFY_FEATURE_CHOICE) {
        describe_choices(ARV_GC_ENUMERATION(node), feature);
    }
}

/* Aravis's own text for a float has six digits, and follows the locale. */
static void read_value(ArvGcNode *node, gfy_feature *feature, GError **error)
{
    if (feature->type == GFY_FEATURE_FLOAT) {
        feature->number = arv_gc_float_get_value(ARV_GC_FLOAT(node), error);
        g_ascii_formatd(feature->value, sizeof feature->value, "%.15g", feature->number);
        return;
    }
    copy_text(feature->value,
              arv_gc_feature_node_get_value_as_string(ARV_GC_FEATURE_NODE(node), error),
              sizeof feature->value);
    if (feature->type == GFY_FEATURE_INTEGER)
        feature->number = g_ascii_strtod(feature->value, NULL);
    else if (feature->type == GFY_FEATURE_BOOLEAN)
        feature->number = strcmp(feature->value, "true") == 0;
}

/* The values of chunks and events are not in the camera's registers. */
static bool is_elsewhere(const GError *error)
{
    return error->domain == ARV_CHUNK_PARSER_ERROR ||
           g_error_matches(error, ARV_GC_ERROR, ARV_GC_ERROR_NO_EVENT_IMPLEMENTATION);
}

gfy_status feature_describe(struct aravis_camera *camera, const char *name, gfy_feature *feature)
{
    ArvGcNode *node = find_node(camera, name);
    if (!find_type(node, &feature->type))
        return GFY_END;
    ArvGcFeatureNode *about = ARV_GC_FEATURE_NODE(node);
    const char *tip = arv_gc_feature_node_get_tooltip(about);
    copy_text(feature->description, tip ? tip : arv_gc_feature_node_get_description(about),
              sizeof feature->description);
    g_autoptr(GError) error = NULL;
    if (arv_gc_feature_node_is_available(about, &error) && !error) {
        ArvGcAccessMode access = arv_gc_feature_node_get_actual_access_mode(about);
        feature->writable =
            access != ARV_GC_ACCESS_MODE_RO && !arv_gc_feature_node_is_locked(about, NULL);
        feature->readable = access != ARV_GC_ACCESS_MODE_WO && feature->type != GFY_FEATURE_COMMAND;
        describe_bounds(node, feature);
    }
    if (feature->readable)
        read_value(node, feature, &error);
    if (!error)
        return GFY_OK;
    feature->readable = false;
    feature->value[0] = '\0';
    feature->number = 0;
    if (is_elsewhere(error))
        return GFY_OK;
    return camera_fail(GFY_ERROR_IO, "cannot read %s of %s: %s", name, camera->name,
                       error->message);
}

static void refuse(GError **error, const char *why)
{
    g_set_error_literal(error, ARV_GC_ERROR, ARV_GC_ERROR_OUT_OF_RANGE, why);
}

/* Aravis would read 0100 as octal, and checks only the bounds. What a camera makes of a number
 * between its steps is open. */
static void set_integer(ArvGcInteger *node, const char *value, GError **error)
{
    char *end;
    errno = 0;
    gint64 number = g_ascii_strtoll(value, &end, strpbrk(value, "xX") ? 16 : 10);
    if (end == value || *end || errno) {
        refuse(error, "it is a whole number");
        return;
    }
    gint64 least = arv_gc_integer_get_min(node, NULL);
    gint64 step = arv_gc_integer_get_inc(node, NULL);
    if (step > 1 && least != G_MININT64 && number > least &&
        ((guint64)number - (guint64)least) % (guint64)step)
        refuse(error, "that is between two steps");
    else
        arv_gc_integer_set_value(node, number, error);
}

static void set_float(ArvGcFloat *node, const char *value, GError **error)
{
    char *end;
    double number = g_ascii_strtod(value, &end);
    if (end == value || *end || !isfinite(number))
        refuse(error, "it is a number such as 2.5");
    else
        arv_gc_float_set_value(node, number, error);
}

static bool is_silence(const GError *error)
{
    return g_error_matches(error, ARV_DEVICE_ERROR, ARV_DEVICE_ERROR_TIMEOUT) ||
           g_error_matches(error, ARV_DEVICE_ERROR, ARV_DEVICE_ERROR_NOT_CONNECTED) ||
           g_error_matches(error, ARV_DEVICE_ERROR, ARV_DEVICE_ERROR_TRANSFER_ERROR);
}

gfy_status feature_set(struct aravis_camera *camera, const char *name, const char *value)
{
    gfy_feature_type type;
    ArvGcNode *node = find_node(camera, name);
    if (!find_type(node, &type))
        return GFY_END;
    g_autoptr(GError) error = NULL;
    if (type == GFY_FEATURE_COMMAND)
        arv_gc_command_execute(ARV_GC_COMMAND(node), &error);
    else if (type == GFY_FEATURE_INTEGER)
        set_integer(ARV_GC_INTEGER(node), value, &error);
    else if (type == GFY_FEATURE_FLOAT)
        set_float(ARV_GC_FLOAT(node), value, &error);
    else
        arv_gc_feature_node_set_value_from_string(ARV_GC_FEATURE_NODE(node), value, &error);
    if (!error)
        return GFY_OK;
    if (is_silence(error))
        return camera_fail(GFY_ERROR_IO, "cannot set %s of %s: %s", name, camera->name,
                           error->message);
    return camera_fail(GFY_ERROR_UNSUPPORTED, "%s", error->message);
}
