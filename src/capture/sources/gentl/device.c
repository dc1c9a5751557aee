/* Finds a camera among GenTL producers, opens it and closes it. */
#include "capture/sources/gentl/gentl.h"

#include "base/word.h"

#include <stdio.h>
#include <string.h>

gfy_status gentl_control(gfy_capture *capture, gfy_status (*job)(void *), void *argument)
{
    struct gentl *gentl = capture->source;
    TRY(capture_check_abandoned(capture));
    return source_run_driver(capture, &gentl->control.thread,
                             (struct driver_job){job, argument, gentl->timeout_ns, NULL});
}

struct hunt {
    gfy_capture *capture;
    bool matched;
    char others[400];
    struct error failure; /* of the first producer that had one */
};

static bool is_wanted(const struct gentl *gentl, const struct gentl_camera *camera)
{
    const char *wanted = *gentl->id.text ? gentl->id.text : gentl->wanted;
    return !wanted || word_same(wanted, camera->id.text) ||
           word_same(wanted, camera->serial.text) || word_same(wanted, camera->user_name.text);
}

/* A frame grabber's producer may offer only exclusive access. */
static gfy_status open_device(struct gentl_caller *caller, const struct gentl_camera *camera,
                              void **device)
{
    struct error failure = {0};
    error_keep(&failure,
               GENTL_CHECK(caller, IFOpenDevice,
                           (camera->card, camera->id.text, DEVICE_ACCESS_CONTROL, device)));
    if (failure.status == GFY_OK || GENTL_CALL(caller, IFOpenDevice,
                                               (camera->card, camera->id.text,
                                                DEVICE_ACCESS_EXCLUSIVE, device)) == GC_ERR_SUCCESS)
        return GFY_OK;
    if (failure.status == GFY_ERROR_BUSY)
        return error_set(GFY_ERROR_BUSY,
                         "%.200s is busy: another program or capture controls it (%s)",
                         camera->id.text, failure.message);
    return error_set(GFY_ERROR_IO, "cannot open %.200s: %s", camera->id.text, failure.message);
}

static gfy_status open_if_wanted(struct gentl_producer *producer, const struct gentl_camera *camera,
                                 void *context)
{
    struct hunt *hunt = context;
    gfy_capture *capture = hunt->capture;
    struct gentl *gentl = capture->source;
    if (!is_wanted(gentl, camera)) {
        word_list_add(hunt->others, sizeof hunt->others, camera->id.text);
        return GFY_PENDING;
    }
    void *device = NULL;
    hunt->matched = true;
    TRY(open_device(&producer->caller, camera, &device));
    gentl->control.api = gentl->pump.api = producer->caller.api;
    gentl->ports[GENTL_DEVICE].handle = device;
    gentl->ports[GENTL_INTERFACE].handle = camera->card;
    gentl->ports[GENTL_SYSTEM].handle = producer->system;
    if (!*gentl->id.text)
        snprintf(capture->device, sizeof capture->device, "%.60s %.60s (%.128s)",
                 camera->vendor.text, camera->model.text, camera->id.text);
    gentl->id = camera->id;
    return GFY_OK;
}

static gfy_status blame(const char *path, gfy_status status)
{
    if (status == GFY_OK || status == GFY_PENDING)
        return status;
    return error_set(status, "the GenTL producer %s: %s", path, gfy_last_error());
}

/* A producer that fails hides no camera of another's. */
static gfy_status try_producer(const char *path, void *context)
{
    struct hunt *hunt = context;
    struct gentl *gentl = hunt->capture->source;
    struct gentl_producer *producer;
    gfy_status status = gentl_acquire(path, gentl->timeout_ns, &producer);
    if (status == GFY_OK)
        status = gentl_visit_cameras(producer, gentl->timeout_ns, open_if_wanted, hunt);
    if (status == GFY_OK) {
        gentl->producer = producer;
        return GFY_OK;
    }
    if (hunt->matched)
        hunt->failure.status = GFY_OK;
    if (status != GFY_PENDING)
        error_keep(&hunt->failure, blame(path, status));
    if (producer)
        gentl_release(producer, gentl->timeout_ns);
    return hunt->matched ? error_raise(&hunt->failure) : GFY_PENDING;
}

static gfy_status explain_miss(const struct hunt *hunt, const char *name)
{
    const struct gentl *gentl = hunt->capture->source;
    const char *where = *name ? name : GENTL_PATH_VARIABLE;
    if (!*hunt->others)
        TRY(error_raise(&hunt->failure));
    if (!*hunt->others)
        return error_set(GFY_ERROR_IO, "%s finds no camera. Check its cable and its power", where);
    return error_set(GFY_ERROR_IO, "%s finds no camera '%.200s'. It finds: %s%s%s", where,
                     *gentl->id.text ? gentl->id.text : gentl->wanted, hunt->others,
                     hunt->failure.status ? ". Besides, " : "", hunt->failure.message);
}

static gfy_status open_stream(void *argument)
{
    struct gentl *gentl = ((gfy_capture *)argument)->source;
    struct gentl_caller *caller = &gentl->control;
    void *device = gentl_handle(gentl, GENTL_DEVICE);
    void *handle = NULL;
    int32_t type;
    uint64_t tick_hz = 0;
    size_t bytes = sizeof tick_hz;
    int result = GENTL_CALL(caller, DevGetInfo,
                            (device, DEVICE_INFO_TIMESTAMP_FREQUENCY, &type, &tick_hz, &bytes));
    gentl->tick_hz = result == GC_ERR_SUCCESS ? tick_hz : 0;
    TRY(GENTL_CHECK(caller, DevGetPort, (device, &handle)));
    gentl->ports[GENTL_CAMERA].handle = handle;
    if (!*gentl->url.text)
        gentl->url = gentl_find_url(caller, handle);
    struct gentl_text id = GENTL_TEXT;
    TRY(GENTL_CHECK(caller, DevGetDataStreamID, (device, 0, id.text, &id.bytes)));
    TRY(GENTL_CHECK(caller, DevOpenDataStream, (device, id.text, &handle)));
    gentl->ports[GENTL_STREAM].handle = handle;
    return GFY_OK;
}

/* A camera that is reopened keeps its producer, which may take seconds to start. */
gfy_status gentl_connect(gfy_capture *capture)
{
    struct gentl *gentl = capture->source;
    struct gentl_producer *producer = gentl->producer;
    struct hunt hunt = {.capture = capture};
    gfy_status status =
        producer ? gentl_visit_cameras(producer, gentl->timeout_ns, open_if_wanted, &hunt)
                 : gentl_visit_files(capture->name.name, try_producer, &hunt);
    if (producer && producer->caller.thread.hung_in)
        capture->abandoned = producer->caller.thread.hung_in;
    if (status == GFY_PENDING)
        return explain_miss(&hunt, capture->name.name);
    TRY(status);
    status = gentl_control(capture, open_stream, capture);
    if (status == GFY_OK || capture->abandoned)
        return status;
    return error_set(status, "cannot open %s: %s", capture->device, gfy_last_error());
}

/* A buffer that could not be revoked is the producer's until its stream or device closes. */
static gfy_status close_device(void *argument)
{
    gfy_capture *capture = argument;
    struct gentl *gentl = capture->source;
    bool closed = false;
    if (gentl_handle(gentl, GENTL_STREAM))
        closed = !GENTL_CALL(&gentl->control, DSClose, (gentl_handle(gentl, GENTL_STREAM)));
    closed |= !GENTL_CALL(&gentl->control, DevClose, (gentl_handle(gentl, GENTL_DEVICE)));
    if (gentl->announced && !closed)
        capture->abandoned = "DSRevokeBuffer, which keeps failing";
    gentl->announced = 0;
    return GFY_OK;
}

void gentl_disconnect(gfy_capture *capture)
{
    struct gentl *gentl = capture->source;
    if (gentl_handle(gentl, GENTL_DEVICE))
        gentl_control(capture, close_device, capture);
    for (size_t i = 0; i < GENTL_MODULES; i++) {
        genicam_close(&gentl->ports[i].features);
        gentl->ports[i] = (struct gentl_port){0};
    }
}

struct listing {
    uint64_t timeout_ns;
    const char *path;
    capture_visitor *visit;
    void *context;
    bool any_answered;
    struct error failure;
};

static void add_escaped(char *source, size_t bytes, const char *text)
{
    size_t used = strlen(source);
    for (; *text && used + 3 <= bytes; text++) {
        source[used++] = *text;
        if (*text == ',')
            source[used++] = ',';
    }
    source[used] = '\0';
}

static gfy_status list_camera(struct gentl_producer *producer, const struct gentl_camera *camera,
                              void *context)
{
    (void)producer;
    struct listing *listing = context;
    char source[SOURCE_NAME_MAX_BYTES] = "gentl:";
    char description[512];
    add_escaped(source, sizeof source / 2, listing->path);
    snprintf(source + strlen(source), sizeof source / 2, ",device=");
    add_escaped(source, sizeof source, camera->id.text);
    snprintf(description, sizeof description, "%.100s %.100s%s%.100s%s%.100s", camera->vendor.text,
             camera->model.text, *camera->serial.text ? ", serial number " : "",
             camera->serial.text, *camera->user_name.text ? ", named " : "",
             camera->user_name.text);
    listing->visit(listing->context, source, description);
    listing->any_answered = true;
    return GFY_PENDING;
}

static gfy_status list_producer(const char *path, void *context)
{
    struct listing *listing = context;
    struct gentl_producer *producer;
    listing->path = path;
    gfy_status status = gentl_acquire(path, listing->timeout_ns, &producer);
    if (status == GFY_OK)
        status = gentl_visit_cameras(producer, listing->timeout_ns, list_camera, listing);
    listing->any_answered |= status == GFY_PENDING;
    if (status != GFY_PENDING) {
        error_keep(&listing->failure, blame(path, status));
        listing->visit(listing->context, NULL, gfy_last_error());
    }
    if (producer)
        gentl_release(producer, listing->timeout_ns);
    return GFY_PENDING;
}

gfy_status gentl_search(const char *name, uint64_t timeout_ns, capture_visitor *visit,
                        void *context)
{
    struct listing listing = {.timeout_ns = timeout_ns, .visit = visit, .context = context};
    gfy_status status = gentl_visit_files(name, list_producer, &listing);
    if (status != GFY_PENDING)
        return status;
    return listing.any_answered ? GFY_OK : error_raise(&listing.failure);
}
