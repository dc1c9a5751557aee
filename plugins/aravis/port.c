/* An Aravis device whose registers are behind the library's port, so that Aravis's GenApi serves a
 * camera that a GenTL producer drives. */
#include "camera.h"

#include <string.h>

/* Several times the largest description that a real camera has. */
#define MAX_DESCRIPTION_BYTES (64 << 20)

typedef struct {
    ArvDevice parent;
    struct aravis_port port;
    GBytes *xml;
    ArvGc *genicam;
} GpuferryPort;

typedef struct {
    ArvDeviceClass parent;
} GpuferryPortClass;

GType gpuferry_port_get_type(void);
/* NOLINTNEXTLINE(performance-no-int-to-ptr): within GLib's macro */
G_DEFINE_TYPE(GpuferryPort, gpuferry_port, ARV_TYPE_DEVICE)

static gboolean transfer(ArvDevice *device, bool writing, guint64 address, guint32 bytes,
                         void *data, GError **error)
{
    const struct aravis_port *port = &((GpuferryPort *)device)->port;
    const char *problem;
    gfy_status status = port->transfer(port->context, writing, address, data, bytes, &problem);
    if (status != GFY_OK)
        g_set_error_literal(error, ARV_DEVICE_ERROR,
                            status == GFY_ERROR_IO ? ARV_DEVICE_ERROR_TRANSFER_ERROR
                                                   : ARV_DEVICE_ERROR_PROTOCOL_ERROR,
                            problem);
    return status == GFY_OK;
}

static gboolean read_memory(ArvDevice *device, guint64 address, guint32 bytes, void *data,
                            GError **error)
{
    return transfer(device, false, address, bytes, data, error);
}

static gboolean write_memory(ArvDevice *device, guint64 address, guint32 bytes, void *data,
                             GError **error)
{
    return transfer(device, true, address, bytes, data, error);
}

static const char *get_xml(ArvDevice *device, size_t *bytes)
{
    return g_bytes_get_data(((GpuferryPort *)device)->xml, bytes);
}

static ArvGc *get_genicam(ArvDevice *device)
{
    return ((GpuferryPort *)device)->genicam;
}

static void finalize(GObject *object)
{
    GpuferryPort *device = (GpuferryPort *)object;
    if (device->genicam)
        g_object_unref(device->genicam);
    g_bytes_unref(device->xml);
    G_OBJECT_CLASS(gpuferry_port_parent_class)->finalize(object);
}

static void gpuferry_port_init(GpuferryPort *device)
{
    (void)device;
}

static void gpuferry_port_class_init(GpuferryPortClass *kind)
{
    G_OBJECT_CLASS(kind)->finalize = finalize;
    kind->parent.get_genicam_xml = get_xml;
    kind->parent.get_genicam = get_genicam;
    kind->parent.read_memory = read_memory;
    kind->parent.write_memory = write_memory;
}

static GBytes *fail(GError **error, const char *why)
{
    g_set_error_literal(error, ARV_DEVICE_ERROR, ARV_DEVICE_ERROR_GENICAM_NOT_FOUND, why);
    return NULL;
}

/* `place` is NAME;ADDRESS;LENGTH, with hexadecimal numbers. */
static GBytes *read_local(ArvDevice *device, const char *place, GError **error)
{
    g_auto(GStrv) fields = g_strsplit(place, ";", 3);
    guint64 bytes = g_strv_length(fields) == 3 ? g_ascii_strtoull(fields[2], NULL, 16) : 0;
    if (!bytes || bytes > MAX_DESCRIPTION_BYTES)
        return fail(error, "its length is missing, or over 64 MiB");
    /* GigE Vision and CoaXPress read whole words, but other producers stop at the very end. */
    guint32 padded_bytes = ((guint32)bytes + 3) / 4 * 4;
    guint64 address = g_ascii_strtoull(fields[1], NULL, 16);
    g_autofree void *data = g_malloc0(padded_bytes);
    if (!read_memory(device, address, (guint32)bytes, data, NULL) &&
        !read_memory(device, address, padded_bytes, data, error))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&data), bytes);
}

/* GenTL writes a drive as file:///C|/folder. */
static GBytes *read_file(const char *place, GError **error)
{
    g_autofree char *path =
        g_uri_unescape_string(g_str_has_prefix(place, "//") ? place + 2 : place, NULL);
    if (!path)
        return fail(error, "it is malformed");
    size_t skipped = path[0] == '/' && g_ascii_isalpha(path[1]) && path[2] && strchr("|:", path[2]);
    if (path[skipped] && path[skipped + 1] == '|')
        path[skipped + 1] = ':';
    char *data;
    gsize bytes;
    return g_file_get_contents(path + skipped, &data, &bytes, error) ? g_bytes_new_take(data, bytes)
                                                                     : NULL;
}

static GBytes *unzip(const char *data, size_t bytes, GError **error)
{
    ArvZip *zip = arv_zip_new(data, bytes);
    void *xml = NULL;
    size_t xml_bytes = 0;
    for (const GSList *each = arv_zip_get_file_list(zip); each && !xml; each = each->next) {
        g_autofree char *name = g_ascii_strdown(arv_zip_file_get_name(each->data), -1);
        if (g_str_has_suffix(name, ".xml") &&
            arv_zip_file_get_uncompressed_size(each->data) <= MAX_DESCRIPTION_BYTES)
            xml = arv_zip_get_file(zip, arv_zip_file_get_name(each->data), &xml_bytes);
    }
    arv_zip_free(zip);
    return xml ? g_bytes_new_take(xml, xml_bytes) : fail(error, "the archive holds no XML file");
}

static GBytes *fetch_description(ArvDevice *device, const char *url, GError **error)
{
    g_autofree char *place = g_strndup(url, strcspn(url, "?"));
    g_autoptr(GBytes) stored = NULL;
    if (g_ascii_strncasecmp(place, "local:", 6) == 0)
        stored = read_local(device, place + 6, error);
    else if (g_ascii_strncasecmp(place, "file:", 5) == 0)
        stored = read_file(place + 5, error);
    else
        return fail(error, "only the schemes local and file are read");
    if (!stored)
        return NULL;
    size_t bytes;
    const char *data = g_bytes_get_data(stored, &bytes);
    if (bytes > 4 && memcmp(data, "PK\3\4", 4) == 0)
        return unzip(data, bytes, error);
    /* Registers pad a text with zeros. */
    while (bytes && !data[bytes - 1])
        bytes--;
    return bytes ? g_bytes_new_from_bytes(stored, 0, bytes) : fail(error, "it is empty");
}

ArvDevice *port_open(const struct aravis_port *port, GError **error)
{
    g_autoptr(ArvDevice) device = g_object_new(gpuferry_port_get_type(), NULL);
    GpuferryPort *own = (GpuferryPort *)device;
    own->port = (struct aravis_port){.context = port->context, .transfer = port->transfer};
    own->xml = fetch_description(device, port->url, error);
    if (!own->xml)
        return NULL;
    size_t bytes;
    const char *xml = get_xml(device, &bytes);
    own->genicam = arv_gc_new(device, xml, bytes);
    if (own->genicam)
        return g_steal_pointer(&device);
    fail(error, "it is not GenICam XML");
    return NULL;
}
