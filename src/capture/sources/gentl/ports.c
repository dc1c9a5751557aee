/* A producer's ports: for the application's own node map, or as features through Aravis's. */
#include "capture/sources/gentl/gentl.h"

#include "capture/sources/pfnc.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Before the names of each module's features. */
static const char *const prefixes[GENTL_MODULES] = {"", "Stream.", "Device.", "Interface.",
                                                    "System."};

struct transfer {
    struct gentl_port *port;
    bool writing;
    uint64_t address;
    void *data;
    size_t bytes;
};

static gfy_status move(void *argument)
{
    const struct transfer *transfer = argument;
    struct gentl *gentl = transfer->port->capture->source;
    void *handle = transfer->port->handle;
    uint64_t address = transfer->address;
    size_t bytes = transfer->bytes;
    free(gentl->bounce);
    gentl->bounce = calloc(1, bytes);
    if (!gentl->bounce)
        return error_no_memory("a port's data");
    if (transfer->writing) {
        memcpy(gentl->bounce, transfer->data, bytes);
        TRY(GENTL_CHECK(&gentl->control, GCWritePort, (handle, address, gentl->bounce, &bytes)));
    } else {
        TRY(GENTL_CHECK(&gentl->control, GCReadPort, (handle, address, gentl->bounce, &bytes)));
        memcpy(transfer->data, gentl->bounce, transfer->bytes);
    }
    if (bytes == transfer->bytes)
        return GFY_OK;
    return error_set(GFY_ERROR_IO, "the producer moved %zu of %zu bytes", bytes, transfer->bytes);
}

static gfy_status transfer_for_aravis(void *context, bool writing, uint64_t address, void *data,
                                      size_t bytes, const char **problem)
{
    struct transfer transfer = {context, writing, address, data, bytes};
    gfy_status status = bytes ? gentl_control(transfer.port->capture, move, &transfer) : GFY_OK;
    *problem = gfy_last_error();
    return status;
}

static gfy_status transfer_for_application(gfy_capture *capture, void *argument)
{
    struct transfer *transfer = argument;
    if (capture->kind != &gentl_source)
        return error_set(GFY_ERROR_ARGUMENT, "only the source gentl has a port, and this one is %s",
                         capture->kind->name);
    if (!transfer->data || !transfer->bytes)
        return error_set(GFY_ERROR_ARGUMENT, "the port's data is NULL or has no bytes");
    transfer->port = &((struct gentl *)capture->source)->ports[GENTL_CAMERA];
    gfy_status status = gentl_control(capture, move, transfer);
    if (status == GFY_OK || capture->abandoned)
        return status;
    return error_set(status, "cannot %s address 0x%" PRIx64 " of %s: %s",
                     transfer->writing ? "write" : "read", transfer->address, capture->device,
                     gfy_last_error());
}

gfy_status gfy_port_read(gfy_capture *capture, uint64_t address, void *dst, size_t bytes)
{
    return capture_with_device(capture, transfer_for_application,
                               &(struct transfer){NULL, false, address, dst, bytes});
}

gfy_status gfy_port_write(gfy_capture *capture, uint64_t address, const void *src, size_t bytes)
{
    return capture_with_device(capture, transfer_for_application,
                               &(struct transfer){NULL, true, address, (void *)src, bytes});
}

struct gentl_text gentl_find_url(struct gentl_caller *caller, void *port)
{
    int32_t type;
    struct gentl_text url = GENTL_TEXT;
    if (!GENTL_CALL(caller, GCGetPortURLInfo, (port, 0, URL_INFO_URL, &type, url.text, &url.bytes)))
        return url;
    url = GENTL_TEXT;
    return GENTL_CALL(caller, GCGetPortURL, (port, url.text, &url.bytes)) ? GENTL_TEXT : url;
}

struct url_query {
    struct gentl_port *port;
    struct gentl_text url;
};

static gfy_status query_url(void *argument)
{
    struct url_query *query = argument;
    struct gentl *gentl = query->port->capture->source;
    query->url = gentl_find_url(&gentl->control, query->port->handle);
    return GFY_OK;
}

gfy_status gentl_open_features(gfy_capture *capture, enum gentl_module module)
{
    struct gentl_port *port = &((struct gentl *)capture->source)->ports[module];
    struct genicam *features = &port->features;
    struct url_query query = {.port = port};
    port->tried = true;
    if (genicam_load(features) != GFY_OK)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "%s. Or add port=own, and start the camera from your program with its "
                         "vendor's node map, as in examples/gentl_port.c",
                         gfy_last_error());
    TRY(gentl_control(capture, query_url, &query));
    struct aravis_port given = {capture->device, query.url.text, port, transfer_for_aravis};
    gfy_status status = genicam_check(
        features, features->plugin->open_port(&given, pfnc_describe, &features->camera));
    if (status != GFY_OK)
        genicam_close(features);
    return status;
}

/* NULL if the module has none. Those of the producer's own modules are read at first use. */
static const struct genicam *features_of(gfy_capture *capture, size_t module)
{
    struct gentl *gentl = capture->source;
    struct gentl_port *port = &gentl->ports[module];
    if (!port->tried && !gentl->port_is_own)
        gentl_open_features(capture, (enum gentl_module)module);
    return port->features.camera ? &port->features : NULL;
}

/* The module that a feature's name leads to. Steps over the prefix. */
static const struct genicam *resolve(gfy_capture *capture, const char **name)
{
    size_t module = GENTL_MODULES - 1;
    while (strncmp(*name, prefixes[module], strlen(prefixes[module])) != 0)
        module--;
    *name += strlen(prefixes[module]);
    return features_of(capture, module);
}

static gfy_status name_at(gfy_capture *capture, size_t index, gfy_feature *feature)
{
    for (size_t module = 0; module < GENTL_MODULES; module++) {
        const struct genicam *features = features_of(capture, module);
        size_t count = 0;
        const char *const *names =
            features ? features->plugin->feature_names(features->camera, &count) : NULL;
        if (index < count) {
            snprintf(feature->name, sizeof feature->name, "%s%s", prefixes[module], names[index]);
            return GFY_OK;
        }
        index -= count;
    }
    TRY(capture_check_abandoned(capture));
    return GFY_END;
}

static gfy_status describe(gfy_capture *capture, gfy_feature *feature)
{
    if (((struct gentl *)capture->source)->port_is_own)
        return error_set(GFY_ERROR_UNSUPPORTED, "with port=own, the application has the features");
    const char *name = feature->name;
    const struct genicam *features = resolve(capture, &name);
    if (!features)
        return GFY_END;
    return genicam_check(features,
                         features->plugin->describe_feature(features->camera, name, feature));
}

static gfy_status write_feature(gfy_capture *capture, const gfy_feature *feature, const char *value)
{
    const char *name = feature->name;
    const struct genicam *features = resolve(capture, &name);
    if (!features)
        return GFY_END;
    return genicam_check(features, features->plugin->set_feature(features->camera, name, value));
}

const struct feature_calls gentl_features = {name_at, describe, write_feature};
