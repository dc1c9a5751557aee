/* A small GenTL producer that misbehaves as its plan says. It has no thread: a frame is made by the
 * call that waits for it. */
#include "capture/gentl/plan.h"
#include "capture/sources/gentl/api.h"

#include <stdio.h>
#include <string.h>

#define MAX_BUFFERS 16
#define MONO8 0x01080001

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration */
#define DECLARE(name, parameters) int32_t name parameters;
GENTL_REQUIRED(DECLARE)
GENTL_OPTIONAL(DECLARE)
plan_getter gpuferry_test_plan;

static struct plan plan;
static char camera_port, any_handle;
static _Atomic bool device_is_open, grabbing;
static struct buffer {
    char *memory;
    void *user;
    uint64_t id;
} buffers[MAX_BUFFERS], *queue[MAX_BUFFERS];
static unsigned queue_start;
static uint32_t last_interface; /* that was asked for its id */

struct plan *gpuferry_test_plan(void)
{
    return &plan;
}

static bool names(const char *chosen, const char *function)
{
    return chosen && strcmp(chosen, function) == 0;
}

static bool fails(const char *function)
{
    while (names(plan.hangs_in, function))
        plan.pause();
    return names(plan.fails_in, function);
}

#define BEGIN                                                                                      \
    if (fails(__func__))                                                                           \
    return GC_ERR_IO

static int32_t count_open(int change, void **handle)
{
    plan.open += change;
    if (handle)
        *handle = &any_handle;
    return GC_ERR_SUCCESS;
}

static int32_t give_text(const char *text, void *answer, size_t *bytes)
{
    *bytes = (size_t)snprintf(answer, *bytes, "%s", text) + 1;
    return GC_ERR_SUCCESS;
}

static int32_t give_number(int64_t number, void *answer, size_t *bytes)
{
    memcpy(answer, &number, *bytes = sizeof number);
    return number == PLAN_UNKNOWN ? GC_ERR_NOT_AVAILABLE : GC_ERR_SUCCESS;
}

/* NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter): GenTL's signatures */
/* clang-format off */
int32_t GCInitLib(void) { BEGIN; return count_open(1, NULL); }
int32_t GCCloseLib(void) { BEGIN; return count_open(-1, NULL); }
int32_t TLOpen(void **system) { BEGIN; return count_open(1, system); }
int32_t TLClose(void *system) { BEGIN; return count_open(-1, NULL); }
int32_t TLOpenInterface(void *system, const char *id, void **card) { BEGIN; return count_open(1, card); }
int32_t IFClose(void *card) { BEGIN; return count_open(-1, NULL); }
int32_t DevOpenDataStream(void *device, const char *id, void **stream) { BEGIN; return count_open(1, stream); }
int32_t DSClose(void *stream) { BEGIN; return count_open(-1, NULL); }
int32_t GCRegisterEvent(void *module, int32_t kind, void **event) { BEGIN; return count_open(1, event); }
int32_t GCUnregisterEvent(void *module, int32_t kind) { BEGIN; return count_open(-1, NULL); }

int32_t TLUpdateInterfaceList(void *system, uint8_t *changed, uint64_t timeout_ms) { BEGIN; return 0; }
int32_t IFUpdateDeviceList(void *card, uint8_t *changed, uint64_t timeout_ms) { BEGIN; return 0; }
int32_t TLGetNumInterfaces(void *system, uint32_t *count) { *count = plan.empty_interfaces + 1; return 0; }
int32_t IFGetNumDevices(void *card, uint32_t *count) { *count = !plan.unplugged && last_interface == plan.empty_interfaces; return 0; }
int32_t DevGetPort(void *device, void **port) { BEGIN; *port = &camera_port; return 0; }
int32_t DSGetNumBufferParts(void *stream, void *buffer, uint32_t *count) { *count = plan.parts; return 0; }

int32_t GCGetLastError(int32_t *code, char *text, size_t *bytes) { return give_text("as planned", text, bytes); }
int32_t IFGetDeviceID(void *card, uint32_t index, char *id, size_t *bytes) { return give_text("one,only", id, bytes); }
int32_t DevGetDataStreamID(void *device, uint32_t index, char *id, size_t *bytes) { return give_text("stream", id, bytes); }
int32_t DevGetInfo(void *device, GENTL_QUERY) { return give_number(1000, answer, bytes); }
/* clang-format on */

int32_t TLGetInterfaceID(void *system, uint32_t index, char *id, size_t *bytes)
{
    last_interface = index;
    *bytes = (size_t)snprintf(id, *bytes, "card%u", (unsigned)index) + 1;
    return GC_ERR_SUCCESS;
}

int32_t IFGetDeviceInfo(void *card, const char *id, GENTL_QUERY)
{
    if (what == DEVICE_INFO_USER_DEFINED_NAME)
        return GC_ERR_NOT_AVAILABLE;
    return give_text(what == DEVICE_INFO_SERIAL_NUMBER ? "42" : "Test", answer, bytes);
}

int32_t GCGetPortURL(void *port, char *url, size_t *bytes)
{
    return port == &camera_port && plan.url ? give_text(plan.url, url, bytes)
                                            : GC_ERR_NOT_AVAILABLE;
}

int32_t IFOpenDevice(void *card, const char *id, int32_t access, void **device)
{
    BEGIN;
    return atomic_exchange(&device_is_open, true) ? GC_ERR_RESOURCE_IN_USE : count_open(1, device);
}

int32_t DevClose(void *device)
{
    BEGIN;
    device_is_open = false;
    return count_open(-1, NULL);
}

int32_t GCReadPort(void *port, uint64_t address, void *data, size_t *bytes)
{
    BEGIN;
    if (plan.unplugged)
        return GC_ERR_TIMEOUT;
    if (address == PLAN_DESCRIPTION_ADDRESS && *bytes <= plan.description_bytes)
        memcpy(data, plan.description, *bytes);
    else if (address / 4 < REGISTERS && *bytes == 4)
        memcpy(data, &(uint32_t){plan.registers[address / 4]}, 4);
    else
        return GC_ERR_INVALID_ADDRESS;
    return GC_ERR_SUCCESS;
}

int32_t GCWritePort(void *port, uint64_t address, const void *data, size_t *bytes)
{
    BEGIN;
    uint32_t word;
    if (plan.unplugged)
        return GC_ERR_TIMEOUT;
    if (address / 4 >= REGISTERS || *bytes != 4)
        return GC_ERR_INVALID_ADDRESS;
    memcpy(&word, data, 4);
    plan.registers[address / 4] = word;
    plan.due += address / 4 == REGISTER_TRIGGER && plan.registers[REGISTER_ACQUIRING];
    return GC_ERR_SUCCESS;
}

int32_t DSGetInfo(void *stream, GENTL_QUERY)
{
    BEGIN;
    if (what == STREAM_INFO_NUM_UNDERRUN)
        return give_number((int64_t)plan.underruns, answer, bytes);
    if (what == STREAM_INFO_PAYLOAD_SIZE)
        return give_number(PLAN_PAYLOAD_BYTES, answer, bytes);
    return give_number(what == STREAM_INFO_BUF_ANNOUNCE_MIN ? 3 : PLAN_UNKNOWN, answer, bytes);
}

int32_t DSAnnounceBuffer(void *stream, void *memory, size_t bytes, void *user, void **buffer)
{
    BEGIN;
    size_t index = 0;
    while (index < MAX_BUFFERS && buffers[index].memory)
        index++;
    if (index == 1 && plan.refused_buffers) {
        plan.refused_buffers--;
        return GC_ERR_INVALID_PARAMETER;
    }
    if (index == MAX_BUFFERS || bytes < PLAN_PAYLOAD_BYTES ||
        (plan.can_pin && !plan.can_pin(memory)))
        return GC_ERR_INVALID_PARAMETER;
    buffers[index] = (struct buffer){memory, user, 0};
    *buffer = &buffers[index];
    return count_open(1, NULL);
}

int32_t DSRevokeBuffer(void *stream, void *buffer, void **memory, void **user)
{
    BEGIN;
    if (grabbing || plan.queued)
        return GC_ERR_BUSY;
    ((struct buffer *)buffer)->memory = NULL;
    return count_open(-1, NULL);
}

int32_t DSQueueBuffer(void *stream, void *buffer)
{
    BEGIN;
    queue[(queue_start + plan.queued) % MAX_BUFFERS] = buffer;
    plan.queued++;
    return GC_ERR_SUCCESS;
}

int32_t DSFlushQueue(void *stream, int32_t operation)
{
    BEGIN;
    plan.queued = 0;
    return GC_ERR_SUCCESS;
}

int32_t DSStartAcquisition(void *stream, int32_t flags, uint64_t frames)
{
    BEGIN;
    grabbing = true;
    return GC_ERR_SUCCESS;
}

int32_t DSStopAcquisition(void *stream, int32_t flags)
{
    BEGIN;
    grabbing = false;
    return GC_ERR_SUCCESS;
}

int32_t EventGetData(void *event, void *data, size_t *bytes, uint64_t timeout_ms)
{
    BEGIN;
    if (!plan.due || !plan.queued || !grabbing) {
        plan.pause();
        return GC_ERR_TIMEOUT;
    }
    struct buffer *buffer = queue[queue_start++ % MAX_BUFFERS];
    plan.queued--;
    buffer->id = plan.next_id++;
    plan.write(buffer->memory, PLAN_PAYLOAD_BYTES, buffer->id);
    *(struct gentl_new_buffer *)data =
        (struct gentl_new_buffer){plan.returns_a_stranger ? (void *)&plan : buffer, buffer->user};
    plan.due--;
    return GC_ERR_SUCCESS;
}

static int64_t planned(int part, int32_t what, int64_t usual)
{
    for (size_t i = 0; i < plan.answer_count; i++)
        if (plan.answers[i].part == part && plan.answers[i].what == what)
            return plan.answers[i].value;
    return usual;
}

int32_t DSGetBufferInfo(void *stream, void *buffer, GENTL_QUERY)
{
    BEGIN;
    int64_t id = (int64_t)((struct buffer *)buffer)->id;
    const int64_t usual[32] = {[BUFFER_INFO_TIMESTAMP] = 1000 + id,
                               [BUFFER_INFO_SIZE_FILLED] = PLAN_PAYLOAD_BYTES,
                               [BUFFER_INFO_WIDTH] = plan.registers[REGISTER_WIDTH],
                               [BUFFER_INFO_HEIGHT] = PLAN_HEIGHT,
                               [BUFFER_INFO_FRAMEID] = id,
                               [BUFFER_INFO_PAYLOADTYPE] =
                                   plan.parts ? PAYLOAD_TYPE_MULTI_PART : PAYLOAD_TYPE_IMAGE,
                               [BUFFER_INFO_PIXELFORMAT] = MONO8};
    bool known = usual[what] || what == BUFFER_INFO_FRAMEID;
    return give_number(planned(0, what, known ? usual[what] : PLAN_UNKNOWN), answer, bytes);
}

int32_t DSGetBufferPartInfo(void *stream, void *buffer, uint32_t index, GENTL_QUERY)
{
    int64_t value = planned((int)index + 1, what, PLAN_UNKNOWN);
    if (what == BUFFER_PART_INFO_BASE && value != PLAN_UNKNOWN)
        value += (intptr_t)((struct buffer *)buffer)->memory;
    return give_number(value, answer, bytes);
}
/* NOLINTEND(misc-unused-parameters, readability-non-const-parameter) */
