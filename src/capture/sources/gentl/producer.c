/* Loads GenTL producers, shares them among captures, and finds their cameras. */
#include "capture/sources/gentl/producer.h"

#include "base/number.h"
#include "base/word.h"
#include "os/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* How long cameras on a network get to answer. */
#define DISCOVERY_MS 1000

static os_mutex lock; /* guards the list, and each one's `users`. Comes before its caller's */
static struct gentl_producer *producers;

gfy_status gentl_explain(struct gentl_caller *caller, const char *call, int result)
{
    if (result == GC_ERR_SUCCESS)
        return GFY_OK;
    int32_t code;
    struct gentl_text words = GENTL_TEXT;
    GENTL_CALL(caller, GCGetLastError, (&code, words.text, &words.bytes));
    const char *cause = word_trim(words.text);
    error_format("%s failed with GenTL error %d%s%.500s", call, result, *cause ? ": " : "", cause);
    switch (result) {
    case GC_ERR_RESOURCE_IN_USE:
    case GC_ERR_ACCESS_DENIED:
    case GC_ERR_BUSY:
        return GFY_ERROR_BUSY;
    case GC_ERR_NOT_IMPLEMENTED:
    case GC_ERR_INVALID_PARAMETER:
    case GC_ERR_INVALID_ADDRESS:
    case GC_ERR_INVALID_VALUE:
        return GFY_ERROR_UNSUPPORTED;
    default:
        return GFY_ERROR_IO;
    }
}

static gfy_status find_functions(struct gentl_producer *producer)
{
#define ENTRY(name, required) {#name, offsetof(struct gentl_api, name), required},
#define REQUIRED(name, parameters) ENTRY(name, true)
#define OPTIONAL_ENTRY(name, parameters) ENTRY(name, false)
    static const struct {
        const char *name;
        size_t offset;
        bool required;
    } entries[] = {GENTL_REQUIRED(REQUIRED) GENTL_OPTIONAL(OPTIONAL_ENTRY)};
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        os_function function = os_library_find(producer->library, entries[i].name);
        if (!function && entries[i].required)
            return error_set(GFY_ERROR_UNSUPPORTED,
                             "it lacks the function %s, which every GenTL producer has",
                             entries[i].name);
        memcpy((char *)&producer->caller.api + entries[i].offset, &function, sizeof function);
    }
    return GFY_OK;
}

/* A vendor's own SDK in this process may have initialised the library already. */
static gfy_status open_system(void *argument)
{
    struct gentl_producer *producer = argument;
    struct gentl_caller *caller = &producer->caller;
    int result = GENTL_CALL(caller, GCInitLib, ());
    producer->initialised = result == GC_ERR_SUCCESS;
    if (result != GC_ERR_RESOURCE_IN_USE)
        TRY(gentl_explain(caller, "GCInitLib", result));
    void *system = NULL;
    gfy_status status = GENTL_CHECK(caller, TLOpen, (&system));
    if (status == GFY_ERROR_BUSY)
        return error_set(status, "another library in this process is using it (%s)",
                         gfy_last_error());
    producer->system = status == GFY_OK ? system : NULL;
    return status;
}

static gfy_status close_system(void *argument)
{
    struct gentl_producer *producer = argument;
    struct gentl_caller *caller = &producer->caller;
    for (size_t i = 0; i < producer->interface_count; i++)
        GENTL_CALL(caller, IFClose, (producer->interfaces[i].handle));
    if (producer->system)
        GENTL_CALL(caller, TLClose, (producer->system));
    if (producer->initialised)
        GENTL_CALL(caller, GCCloseLib, ());
    return GFY_OK;
}

static gfy_status run(struct gentl_producer *producer, gfy_status (*job)(void *), void *argument,
                      uint64_t timeout_ns)
{
    return driver_thread_run(&producer->caller.thread,
                             (struct driver_job){job, argument, timeout_ns, NULL});
}

/* One that hangs stays in the list, so that it is not called again. */
static const char *retire(struct gentl_producer *producer, uint64_t timeout_ns)
{
    if (producer->caller.thread.thread)
        run(producer, close_system, producer, timeout_ns);
    if (producer->caller.thread.hung_in)
        return producer->caller.thread.hung_in;
    struct gentl_producer **link = &producers;
    while (*link != producer)
        link = &(*link)->next;
    *link = producer->next;
    driver_thread_close(&producer->caller.thread);
    free(producer);
    return NULL;
}

static gfy_status create(const char *path, void *library, uint64_t timeout_ns,
                         struct gentl_producer **created)
{
    struct gentl_producer *producer = calloc(1, sizeof *producer);
    if (!producer)
        return error_no_memory("a GenTL producer");
    producer->process_id = os_process_id();
    producer->library = library;
    snprintf(producer->path, sizeof producer->path, "%s", path);
    producer->next = producers;
    producers = producer;
    struct error failure = {0};
    error_keep(&failure, find_functions(producer));
    if (failure.status == GFY_OK)
        error_keep(&failure, run(producer, open_system, producer, timeout_ns));
    if (failure.status == GFY_OK) {
        *created = producer;
        return GFY_OK;
    }
    retire(producer, timeout_ns);
    return error_raise(&failure);
}

gfy_status gentl_acquire(const char *path, uint64_t timeout_ns, struct gentl_producer **producer)
{
    char problem[ERROR_MESSAGE_BYTES / 2];
    *producer = NULL;
    void *library = os_library_open_foreign(path, problem, sizeof problem);
    if (!library)
        return error_set(GFY_ERROR_IO,
                         "it did not load (%s). It must be a 64-bit library for this system, with "
                         "its vendor's software installed",
                         problem);
    os_mutex_lock(&lock);
    struct gentl_producer *found = producers;
    while (found && (found->library != library || found->process_id != os_process_id()))
        found = found->next;
    gfy_status status = found ? GFY_OK : create(path, library, timeout_ns, &found);
    if (found) {
        found->users++;
        *producer = found;
    }
    os_mutex_unlock(&lock);
    return status;
}

const char *gentl_release(struct gentl_producer *producer, uint64_t timeout_ns)
{
    os_mutex_lock(&lock);
    const char *hung_in = --producer->users ? NULL : retire(producer, timeout_ns);
    os_mutex_unlock(&lock);
    return hung_in;
}

struct search {
    struct gentl_producer *producer;
    uint64_t discovery_ms;
    gentl_camera_visitor *visit;
    void *context;
};

static gfy_status open_interface(struct gentl_producer *producer, uint32_t index, void **card)
{
    struct gentl_caller *caller = &producer->caller;
    struct gentl_text id = GENTL_TEXT;
    TRY(GENTL_CHECK(caller, TLGetInterfaceID, (producer->system, index, id.text, &id.bytes)));
    for (size_t i = 0; i < producer->interface_count; i++) {
        *card = producer->interfaces[i].handle;
        if (strcmp(producer->interfaces[i].id.text, id.text) == 0)
            return GFY_OK;
    }
    if (producer->interface_count == GENTL_MAX_INTERFACES)
        return error_set(GFY_ERROR_UNSUPPORTED, "it has over %d interfaces", GENTL_MAX_INTERFACES);
    TRY(GENTL_CHECK(caller, TLOpenInterface, (producer->system, id.text, card)));
    producer->interfaces[producer->interface_count].id = id;
    producer->interfaces[producer->interface_count++].handle = *card;
    return GFY_OK;
}

static struct gentl_text ask(struct gentl_caller *caller, const struct gentl_camera *camera,
                             int32_t what)
{
    int32_t type;
    struct gentl_text answer = GENTL_TEXT;
    int result =
        GENTL_CALL(caller, IFGetDeviceInfo,
                   (camera->card, camera->id.text, what, &type, answer.text, &answer.bytes));
    return result == GC_ERR_SUCCESS ? answer : GENTL_TEXT;
}

static gfy_status count_cameras(const struct search *search, uint32_t index, void **card,
                                uint32_t *count)
{
    struct gentl_caller *caller = &search->producer->caller;
    uint8_t changed;
    TRY(open_interface(search->producer, index, card));
    TRY(GENTL_CHECK(caller, IFUpdateDeviceList, (*card, &changed, search->discovery_ms)));
    return GENTL_CHECK(caller, IFGetNumDevices, (*card, count));
}

static gfy_status visit_interface(const struct search *search, void *card, uint32_t count)
{
    struct gentl_caller *caller = &search->producer->caller;
    gfy_status status = GFY_PENDING;
    for (uint32_t i = 0; i < count && status == GFY_PENDING; i++) {
        struct gentl_camera camera = {.card = card, .id = GENTL_TEXT};
        TRY(GENTL_CHECK(caller, IFGetDeviceID, (card, i, camera.id.text, &camera.id.bytes)));
        camera.vendor = ask(caller, &camera, DEVICE_INFO_VENDOR);
        camera.model = ask(caller, &camera, DEVICE_INFO_MODEL);
        camera.serial = ask(caller, &camera, DEVICE_INFO_SERIAL_NUMBER);
        camera.user_name = ask(caller, &camera, DEVICE_INFO_USER_DEFINED_NAME);
        status = search->visit(search->producer, &camera, search->context);
    }
    return status;
}

/* An interface that fails, as a card does that another program holds, matters only if the camera
 * is on no other. */
static gfy_status visit_interfaces(void *argument)
{
    const struct search own = *(struct search *)argument;
    const struct search *search = &own;
    struct gentl_caller *caller = &search->producer->caller;
    void *system = search->producer->system;
    uint8_t changed;
    uint32_t count = 0;
    struct error failure = {0};
    TRY(GENTL_CHECK(caller, TLUpdateInterfaceList, (system, &changed, search->discovery_ms)));
    TRY(GENTL_CHECK(caller, TLGetNumInterfaces, (system, &count)));
    for (uint32_t i = 0; i < count && i <= GENTL_MAX_INTERFACES; i++) {
        void *card = NULL;
        uint32_t cameras = 0;
        gfy_status status = count_cameras(search, i, &card, &cameras);
        error_keep(&failure, status);
        if (status == GFY_OK && (status = visit_interface(search, card, cameras)) != GFY_PENDING)
            return status;
    }
    TRY(error_raise(&failure));
    return GFY_PENDING;
}

gfy_status gentl_visit_cameras(struct gentl_producer *producer, uint64_t timeout_ns,
                               gentl_camera_visitor *visit, void *context)
{
    struct search search = {producer, size_min(DISCOVERY_MS, timeout_ns / OS_MILLISECOND / 2),
                            visit, context};
    return run(producer, visit_interfaces, &search, timeout_ns);
}
