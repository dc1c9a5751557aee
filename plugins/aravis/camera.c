/* The plug-in's entry: opens cameras and sets their features. */
#include "camera.h"

#include "os/compiler.h"

#include <stdarg.h>
#include <string.h>

#define GIGE_CONTROL_PORT 3956
/* Cameras round a rate to their clock. */
#define RATE_TOLERANCE 0.01

static OS_THREAD_LOCAL char last_problem[1024];

static const char *problem(void)
{
    return last_problem;
}

gfy_status camera_fail(gfy_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(last_problem, sizeof last_problem, format, arguments);
    va_end(arguments);
    return status;
}

gfy_status camera_check(GError *error, const char *action)
{
    if (!error)
        return GFY_OK;
    gfy_status status = camera_fail(GFY_ERROR_IO, "cannot %s: %s", action, error->message);
    g_error_free(error);
    return status;
}

/* Connecting a datagram socket sends nothing, and shows which interface reaches the camera. */
static GInetAddress *find_interface(GInetAddress *address, GError **error)
{
    g_autoptr(GSocketAddress) remote = g_inet_socket_address_new(address, GIGE_CONTROL_PORT);
    g_autoptr(GSocket) socket =
        g_socket_new(G_SOCKET_FAMILY_IPV4, G_SOCKET_TYPE_DATAGRAM, G_SOCKET_PROTOCOL_UDP, error);
    if (!socket || !g_socket_connect(socket, remote, NULL, error))
        return NULL;
    g_autoptr(GSocketAddress) local = g_socket_get_local_address(socket, error);
    return local ? g_object_ref(g_inet_socket_address_get_address((GInetSocketAddress *)local))
                 : NULL;
}

/* A camera with an IP address is spoken to alone. Any other name has Aravis search for it. */
static ArvCamera *connect_to(const char *name, GError **error)
{
    g_autoptr(GInetAddress) address = g_inet_address_new_from_string(name);
    if (!address)
        return arv_camera_new(name, error);
    g_autoptr(GInetAddress) interface = find_interface(address, error);
    g_autoptr(ArvDevice) device = interface ? arv_gv_device_new(interface, address, error) : NULL;
    return device ? arv_camera_new_with_device(device, error) : NULL;
}

static gfy_status open_camera(const char *address, struct aravis_camera **opened)
{
    g_autoptr(GError) error = NULL;
    struct aravis_camera *camera = *opened = g_try_new0(struct aravis_camera, 1);
    if (!camera)
        return camera_fail(GFY_ERROR_NO_MEMORY, "out of host memory for a camera");
    camera->camera = connect_to(address, &error);
    if (!camera->camera)
        return camera_fail(GFY_ERROR_IO,
                           "cannot open the camera %s (%s). Check its cable and its address",
                           address, error ? error->message : "it was not found");
    ArvDevice *device = arv_camera_get_device(camera->camera);
    if (ARV_IS_GV_DEVICE(device) && !arv_gv_device_is_controller(ARV_GV_DEVICE(device)))
        return camera_fail(GFY_ERROR_BUSY,
                           "the camera %s is busy: another program or capture controls it",
                           address);
    const char *vendor = arv_camera_get_vendor_name(camera->camera, NULL);
    const char *model = arv_camera_get_model_name(camera->camera, NULL);
    g_snprintf(camera->description.device, sizeof camera->description.device, "%s %s at %s",
               vendor ? vendor : "a", model ? model : "camera", address);
    arv_camera_set_range_check_policy(camera->camera, ARV_RANGE_CHECK_POLICY_ENABLE);
    arv_camera_set_access_check_policy(camera->camera, ARV_ACCESS_CHECK_POLICY_ENABLE);
    arv_camera_set_acquisition_mode(camera->camera, ARV_ACQUISITION_MODE_CONTINUOUS, NULL);
    return GFY_OK;
}

char *camera_list_choices(struct aravis_camera *camera, const char *feature)
{
    guint count = 0;
    g_autofree const char **names =
        arv_camera_dup_available_enumerations_as_strings(camera->camera, feature, &count, NULL);
    GString *list = g_string_new("");
    for (guint i = 0; i < count; i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", names[i]);
    return g_string_free(list, FALSE);
}

/* Aravis checks only an integer's bounds. What a camera makes of one between its steps is open. */
static void check_step(ArvGcInteger *feature, gint64 number, GError **error)
{
    gint64 least = arv_gc_integer_get_min(feature, NULL);
    gint64 step = arv_gc_integer_get_inc(feature, NULL);
    if (step > 1 && least != G_MININT64 && number > least &&
        ((guint64)number - (guint64)least) % (guint64)step)
        g_set_error(error, ARV_GC_ERROR, ARV_GC_ERROR_OUT_OF_RANGE,
                    "it goes from %" G_GINT64_FORMAT " in steps of %" G_GINT64_FORMAT, least, step);
}

static void set_value(ArvGcNode *feature, const char *value, GError **error)
{
    if (ARV_IS_GC_INTEGER(feature) && !ARV_IS_GC_ENUMERATION(feature)) {
        /* Aravis would read 0100 as octal. */
        while (value[0] == '0' && g_ascii_isdigit(value[1]))
            value++;
        check_step(ARV_GC_INTEGER(feature), g_ascii_strtoll(value, NULL, 0), error);
    }
    if (!*error)
        arv_gc_feature_node_set_value_from_string(ARV_GC_FEATURE_NODE(feature), value, error);
}

static gfy_status set_feature(struct aravis_camera *camera, const char *name, const char *value)
{
    const char *device = camera->description.device;
    ArvGcNode *feature = arv_device_get_feature(arv_camera_get_device(camera->camera), name);
    if (!ARV_IS_GC_FEATURE_NODE(feature))
        return camera_fail(GFY_ERROR_ARGUMENT,
                           "%s has no feature '%s'. The options are width, height, format, fps and "
                           "the camera's GenICam features, which arv-tool-0.8 lists",
                           device, name);
    g_autoptr(GError) error = NULL;
    if (!ARV_IS_GC_COMMAND(feature))
        set_value(feature, value, &error);
    else if (strcmp(value, "1") == 0)
        arv_gc_command_execute(ARV_GC_COMMAND(feature), &error);
    else
        return camera_fail(GFY_ERROR_ARGUMENT, "%s is a command: run it with %s=1", name, name);
    if (!error)
        return GFY_OK;
    g_autofree char *choices =
        ARV_IS_GC_ENUMERATION(feature) ? camera_list_choices(camera, name) : NULL;
    return camera_fail(GFY_ERROR_UNSUPPORTED, "%s refuses %s=%s (%s)%s%s", device, name, value,
                       error->message, choices ? ". It offers: " : "", choices ? choices : "");
}

/* Aravis would quietly take the nearest bound, and between a camera's fixed rates sets none. */
static gfy_status set_rate(struct aravis_camera *camera, double frames_per_second)
{
    GError *error = NULL;
    double least = 0;
    double most = 0;
    arv_camera_get_frame_rate_bounds(camera->camera, &least, &most, &error);
    if (!error && (frames_per_second < least || frames_per_second > most))
        return camera_fail(GFY_ERROR_UNSUPPORTED,
                           "%s has no such rate as it is set now. It offers %.5g to %.5g frames a "
                           "second",
                           camera->description.device, least, most);
    if (!error)
        arv_camera_set_frame_rate(camera->camera, frames_per_second, &error);
    double taken = error ? 0 : arv_camera_get_frame_rate(camera->camera, NULL);
    if (taken > 0 && frames_per_second > 0 && ABS(taken / frames_per_second - 1) > RATE_TOLERANCE)
        return camera_fail(GFY_ERROR_UNSUPPORTED,
                           "%s has no such rate as it is set now, and gives %.5g frames a second. "
                           "Its rates lie between %.5g and %.5g",
                           camera->description.device, taken, least, most);
    return camera_check(error, "set the camera's rate");
}

static gfy_status describe(struct aravis_camera *camera, struct aravis_description *description)
{
    GError *error = NULL;
    int width = 0;
    int height = 0;
    struct aravis_description *own = &camera->description;
    own->frame_bytes = arv_camera_get_payload(camera->camera, &error);
    arv_camera_get_region(camera->camera, NULL, NULL, &width, &height, NULL);
    own->image =
        format_describe(arv_camera_get_pixel_format(camera->camera, NULL), width, height, 0);
    if (arv_camera_is_frame_rate_available(camera->camera, NULL))
        own->frames_per_second = arv_camera_get_frame_rate(camera->camera, NULL);
    *description = *own;
    if (!error && !own->frame_bytes)
        return camera_fail(GFY_ERROR_IO, "%s says that its frames have no bytes", own->device);
    return camera_check(error, "learn the length of the camera's frames");
}

static void close_camera(struct aravis_camera *camera)
{
    stream_close(camera);
    /* This ends the thread that would report the camera lost. */
    if (camera->camera)
        g_object_unref(camera->camera);
    g_free(camera);
}

static void list(void (*visit)(void *, const char *, const char *), void *context)
{
    arv_disable_interface("GigEVision");
    arv_update_device_list();
    for (unsigned i = 0; i < arv_get_n_devices(); i++) {
        g_auto(GStrv) pieces = g_strsplit(arv_get_device_id(i), ",", -1);
        g_autofree char *name = g_strjoinv(",,", pieces);
        g_autofree char *source = g_strconcat("aravis:", name, NULL);
        g_autofree char *description =
            g_strdup_printf("%s %s on USB", arv_get_device_vendor(i), arv_get_device_model(i));
        visit(context, source, description);
    }
}

GFY_VISIBLE aravis_plugin_entry ARAVIS_PLUGIN_ENTRY;

const struct aravis_plugin *ARAVIS_PLUGIN_ENTRY(void)
{
    static const struct aravis_plugin plugin = {.problem = problem,
                                                .open = open_camera,
                                                .set_feature = set_feature,
                                                .set_format = format_set,
                                                .set_rate = set_rate,
                                                .describe = describe,
                                                .attach = stream_attach,
                                                .give = stream_give,
                                                .start = stream_start,
                                                .close = close_camera,
                                                .list = list};
    return &plugin;
}
