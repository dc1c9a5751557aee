/* The plug-in's entry: opens cameras, and sets their format and rate. */
#include "camera.h"

#include "os/compiler.h"

#include <gmodule.h>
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
    g_autoptr(GInetAddress) local = find_interface(address, error);
    g_autoptr(ArvDevice) device = local ? arv_gv_device_new(local, address, error) : NULL;
    return device ? arv_camera_new_with_device(device, error) : NULL;
}

static struct aravis_camera *create(aravis_image_maker *make_image)
{
    struct aravis_camera *camera = g_try_new0(struct aravis_camera, 1);
    if (camera)
        camera->make_image = make_image;
    else
        camera_fail(GFY_ERROR_NO_MEMORY, "out of host memory for a camera");
    return camera;
}

static void set_up(struct aravis_camera *camera)
{
    arv_camera_set_range_check_policy(camera->camera, ARV_RANGE_CHECK_POLICY_ENABLE);
    arv_camera_set_access_check_policy(camera->camera, ARV_ACCESS_CHECK_POLICY_ENABLE);
    arv_camera_set_acquisition_mode(camera->camera, ARV_ACQUISITION_MODE_CONTINUOUS, NULL);
}

static void on_control_lost(ArvDevice *device, struct aravis_camera *camera)
{
    (void)device;
    camera->lost = true;
}

static gfy_status open_camera(const char *address, aravis_image_maker *make_image,
                              struct aravis_camera **opened)
{
    g_autoptr(GError) error = NULL;
    struct aravis_camera *camera = *opened = create(make_image);
    if (!camera)
        return GFY_ERROR_NO_MEMORY;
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
    g_snprintf(camera->name, sizeof camera->name, "%s %s at %s", vendor ? vendor : "a",
               model ? model : "camera", address);
    g_signal_connect(device, "control-lost", G_CALLBACK(on_control_lost), camera);
    set_up(camera);
    return GFY_OK;
}

static gfy_status open_port(const struct aravis_port *port, aravis_image_maker *make_image,
                            struct aravis_camera **opened)
{
    g_autoptr(GError) error = NULL;
    struct aravis_camera *camera = *opened = create(make_image);
    if (!camera)
        return GFY_ERROR_NO_MEMORY;
    g_strlcpy(camera->name, port->name, sizeof camera->name);
    g_autoptr(ArvDevice) device = port_open(port, &error);
    camera->camera = device ? arv_camera_new_with_device(device, &error) : NULL;
    if (!camera->camera)
        return camera_fail(GFY_ERROR_IO, "cannot read the description of %s at '%s': %s",
                           port->name, port->url, error ? error->message : "Aravis refused it");
    set_up(camera);
    return GFY_OK;
}

static const char *name_of(struct aravis_camera *camera)
{
    return camera->name;
}

static gfy_status set_format(struct aravis_camera *camera, const char *name, uint32_t code)
{
    guint count = 0;
    guint name_count = 0;
    g_autofree gint64 *offered =
        arv_camera_dup_available_pixel_formats(camera->camera, &count, NULL);
    g_autofree const char **names =
        arv_camera_dup_available_pixel_formats_as_strings(camera->camera, &name_count, NULL);
    g_autoptr(GString) choices = g_string_new("");
    for (guint i = 0; i < MIN(count, name_count); i++) {
        ArvPixelFormat format = (ArvPixelFormat)offered[i];
        g_string_append_printf(choices, "%s%s", i ? ", " : "", names[i]);
        if (camera->make_image(format, 2, 2, 0).format != code && format != code &&
            g_ascii_strcasecmp(names[i], name) != 0)
            continue;
        GError *error = NULL;
        arv_camera_set_pixel_format(camera->camera, format, &error);
        return camera_check(error, "set the camera's format");
    }
    return camera_fail(GFY_ERROR_UNSUPPORTED, "%s has no format %s. It offers: %s", camera->name,
                       name, choices->str);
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
                           camera->name, least, most);
    if (!error)
        arv_camera_set_frame_rate(camera->camera, frames_per_second, &error);
    double taken = error ? 0 : arv_camera_get_frame_rate(camera->camera, NULL);
    if (taken > 0 && frames_per_second > 0 && ABS(taken / frames_per_second - 1) > RATE_TOLERANCE)
        return camera_fail(GFY_ERROR_UNSUPPORTED,
                           "%s has no such rate as it is set now, and gives %.5g frames a second. "
                           "Its rates lie between %.5g and %.5g",
                           camera->name, taken, least, most);
    return camera_check(error, "set the camera's rate");
}

static gfy_status describe(struct aravis_camera *camera, struct aravis_description *description)
{
    GError *error = NULL;
    int width = 0;
    int height = 0;
    struct aravis_description *own = &camera->description;
    *own = (struct aravis_description){0};
    if (arv_device_get_feature(arv_camera_get_device(camera->camera), "PayloadSize"))
        own->frame_bytes = arv_camera_get_payload(camera->camera, &error);
    arv_camera_get_region(camera->camera, NULL, NULL, &width, &height, NULL);
    own->image = camera->make_image(arv_camera_get_pixel_format(camera->camera, NULL),
                                    (uint64_t)width, (uint64_t)height, 0);
    if (arv_camera_is_frame_rate_available(camera->camera, NULL))
        own->frames_per_second = arv_camera_get_frame_rate(camera->camera, NULL);
    *description = *own;
    return camera_check(error, "learn the length of the camera's frames");
}

gfy_status camera_acquire(struct aravis_camera *camera, bool on)
{
    GError *error = NULL;
    if (on)
        arv_camera_start_acquisition(camera->camera, &error);
    else if (camera->started && !camera->lost)
        arv_camera_stop_acquisition(camera->camera, &error);
    camera->started = on && !error;
    return camera_check(error, on ? "start the camera" : "stop the camera");
}

static void close_camera(struct aravis_camera *camera)
{
    stream_detach(camera);
    /* This ends the thread that would report the camera lost. */
    if (camera->camera)
        g_object_unref(camera->camera);
    if (camera->feature_names)
        g_ptr_array_unref(camera->feature_names);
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

G_MODULE_EXPORT aravis_plugin_entry ARAVIS_PLUGIN_ENTRY;

const struct aravis_plugin *ARAVIS_PLUGIN_ENTRY(void)
{
    static const struct aravis_plugin plugin = {.problem = problem,
                                                .open = open_camera,
                                                .open_port = open_port,
                                                .close = close_camera,
                                                .name = name_of,
                                                .feature_names = feature_names,
                                                .describe_feature = feature_describe,
                                                .set_feature = feature_set,
                                                .set_format = set_format,
                                                .set_rate = set_rate,
                                                .describe = describe,
                                                .acquire = camera_acquire,
                                                .attach = stream_attach,
                                                .give = stream_give,
                                                .check = stream_check,
                                                .detach = stream_detach,
                                                .list = list};
    return &plugin;
}
