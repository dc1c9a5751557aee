/* A producer's data stream: announces the ring's slots to it, and commits those that it fills. */
#include "capture/sources/gentl/gentl.h"

#include "base/number.h"
#include "os/clock.h"
#include "os/pages.h"

#include <string.h>

/* Nothing can wake a wait for a frame when a slot comes free, so the wait is short while the
 * producer is low on buffers. The longer one bounds how long a stop takes. */
#define SHORT_WAIT_MS 1
#define LONG_WAIT_MS 20
#define LOW_BUFFERS 2
/* Many producers say nothing when their camera goes. So a silent one is asked for its first
 * register, and is gone if it fails to answer so many times running. */
#define PROBE_PERIOD_NS (500 * OS_MILLISECOND)
#define PROBE_FAILURES 2

/* 0 if the stream does not say. The answer may be of any size up to 8 bytes. */
static uint64_t ask(struct gentl *gentl, struct gentl_caller *caller, int32_t what, bool *known)
{
    int32_t type;
    uint64_t answer = 0;
    size_t bytes = sizeof answer;
    bool answered = !GENTL_CALL(caller, DSGetInfo,
                                (gentl_handle(gentl, GENTL_STREAM), what, &type, &answer, &bytes));
    if (known)
        *known = answered;
    return answered ? answer : 0;
}

struct needs_query {
    struct gentl *gentl;
    struct gentl_needs *needs;
};

/* A frame grabber may unpack or pad the camera's frames, and then its own size counts. */
static gfy_status query_needs(void *argument)
{
    const struct needs_query *query = argument;
    struct gentl *gentl = query->gentl;
    struct gentl_caller *caller = &gentl->control;
    struct gentl_needs needs = {gentl->description.frame_bytes,
                                ask(gentl, caller, STREAM_INFO_BUF_ANNOUNCE_MIN, NULL),
                                size_max(ask(gentl, caller, STREAM_INFO_BUF_ALIGNMENT, NULL), 1)};
    if (!needs.frame_bytes || ask(gentl, caller, STREAM_INFO_DEFINES_PAYLOADSIZE, NULL))
        needs.frame_bytes = ask(gentl, caller, STREAM_INFO_PAYLOAD_SIZE, NULL);
    *query->needs = needs;
    gentl->description.frame_bytes = needs.frame_bytes;
    return GFY_OK;
}

gfy_status gentl_find_needs(gfy_capture *capture, struct gentl_needs *needs)
{
    struct gentl *gentl = capture->source;
    const struct genicam *camera = &gentl->ports[GENTL_CAMERA].features;
    gentl->description = (struct aravis_description){.image = capture->info.image};
    if (camera->camera)
        TRY(genicam_check(camera, camera->plugin->describe(camera->camera, &gentl->description)));
    return gentl_control(capture, query_needs, &(struct needs_query){gentl, needs});
}

static gfy_status announce(void *argument)
{
    gfy_capture *capture = argument;
    struct gentl *gentl = capture->source;
    for (; gentl->announced < capture->ring.slot_count; gentl->announced++) {
        struct frame_slot *slot = &capture->ring.slots[gentl->announced];
        TRY(GENTL_CHECK(&gentl->control, DSAnnounceBuffer,
                        (gentl_handle(gentl, GENTL_STREAM), gentl_address(slot),
                         capture->info.slot_bytes, slot, &gentl->buffers[slot->index])));
    }
    return GFY_OK;
}

/* Goes on whatever fails, as all does for a camera that has gone. A plain stop would wait for the
 * frame that is under way. */
static gfy_status withdraw(void *argument)
{
    struct gentl *gentl = ((gfy_capture *)argument)->source;
    struct gentl_caller *caller = &gentl->control;
    void *stream = gentl_handle(gentl, GENTL_STREAM);
    if (gentl->grabbing && GENTL_CALL(caller, DSStopAcquisition, (stream, ACQ_STOP_FLAGS_KILL)))
        GENTL_CALL(caller, DSStopAcquisition, (stream, ACQ_STOP_FLAGS_DEFAULT));
    if (gentl->announced)
        GENTL_CALL(caller, DSFlushQueue, (stream, ACQ_QUEUE_ALL_DISCARD));
    if (gentl->event)
        GENTL_CALL(caller, GCUnregisterEvent, (stream, EVENT_NEW_BUFFER));
    gentl->grabbing = false;
    gentl->event = NULL;
    for (void *memory, *user; gentl->announced; gentl->announced--)
        TRY(GENTL_CHECK(caller, DSRevokeBuffer,
                        (stream, gentl->buffers[gentl->announced - 1], &memory, &user)));
    return GFY_OK;
}

/* A producer whose card writes by DMA pins a buffer as it is announced, and so refuses one where
 * there is no memory. One that fills buffers with the CPU takes any address, and would crash on a
 * GPU's. */
static gfy_status check_that_it_pins(void *argument)
{
    gfy_capture *capture = argument;
    struct gentl *gentl = capture->source;
    void *stream = gentl_handle(gentl, GENTL_STREAM);
    size_t bytes = capture->stride;
    void *nothing = os_pages_map(bytes, OS_PAGES_NO_ACCESS, -1);
    if (!nothing)
        return error_no_memory("a range of addresses");
    void *buffer = NULL;
    void *memory;
    void *user;
    bool accepted =
        !GENTL_CALL(&gentl->control, DSAnnounceBuffer, (stream, nothing, bytes, NULL, &buffer));
    if (!accepted || !GENTL_CALL(&gentl->control, DSRevokeBuffer, (stream, buffer, &memory, &user)))
        os_pages_unmap(nothing, bytes);
    if (!accepted)
        return GFY_OK;
    return error_set(GFY_ERROR_UNSUPPORTED,
                     "the producer accepts any address, so it probably fills its buffers with the "
                     "CPU. If its vendor says that it takes GPU memory, use memory=trusted_rdma");
}

gfy_status gentl_try_slots(gfy_capture *capture)
{
    if (!((struct gentl *)capture->source)->is_trusted)
        TRY(gentl_control(capture, check_that_it_pins, capture));
    struct error failure = {0};
    error_keep(&failure, gentl_control(capture, announce, capture));
    error_keep(&failure, gentl_control(capture, withdraw, capture));
    return error_raise(&failure);
}

/* Waits for the first slot until the deadline. */
static gfy_status queue_free_slots(gfy_capture *capture, struct gentl_caller *caller,
                                   uint64_t deadline_ns)
{
    struct gentl *gentl = capture->source;
    struct frame_slot *slot;
    gfy_status status;
    for (; (status = ring_claim(&capture->ring, deadline_ns, &slot)) == GFY_OK; deadline_ns = 0) {
        TRY(GENTL_CHECK(caller, DSQueueBuffer,
                        (gentl_handle(gentl, GENTL_STREAM), gentl->buffers[slot->index])));
        gentl->is_queued[slot->index] = true;
        gentl->queued++;
    }
    return status == GFY_ERROR_CANCELLED ? status : GFY_OK;
}

static bool answers(struct gentl *gentl, struct gentl_caller *caller)
{
    uint32_t word;
    size_t bytes = sizeof word;
    return !GENTL_CALL(caller, GCReadPort, (gentl_handle(gentl, GENTL_CAMERA), 0, &word, &bytes));
}

static gfy_status start_stream(void *argument)
{
    gfy_capture *capture = argument;
    struct gentl *gentl = capture->source;
    struct gentl_caller *caller = &gentl->control;
    void *stream = gentl_handle(gentl, GENTL_STREAM);
    void *event = NULL;
    gentl->last_id = gentl->wrapped = 0;
    gentl->answers_probe = answers(gentl, caller);
    TRY(announce(capture));
    TRY(GENTL_CHECK(caller, GCRegisterEvent, (stream, EVENT_NEW_BUFFER, &event)));
    gentl->event = event;
    TRY(queue_free_slots(capture, caller, 0));
    TRY(GENTL_CHECK(caller, DSStartAcquisition, (stream, ACQ_START_FLAGS_DEFAULT, GENTL_INFINITE)));
    gentl->grabbing = true;
    gentl->underruns = ask(gentl, caller, STREAM_INFO_NUM_UNDERRUN, &gentl->counts_underruns);
    return GFY_OK;
}

/* Makes the camera's description lock the features that would change the length of a frame. */
static void lock_features(const struct genicam *camera, bool locked)
{
    if (camera->camera)
        camera->plugin->set_feature(camera->camera, "TLParamsLocked", locked ? "1" : "0");
}

gfy_status gentl_resume(gfy_capture *capture)
{
    const struct genicam *camera = &((struct gentl *)capture->source)->ports[GENTL_CAMERA].features;
    struct gentl_needs needs;
    TRY(gentl_find_needs(capture, &needs));
    TRY(genicam_check_room(capture, needs.frame_bytes));
    lock_features(camera, true);
    gfy_status status = gentl_control(capture, start_stream, capture);
    if (status != GFY_OK && !capture->abandoned)
        error_format("cannot start %s: %s", capture->device, gfy_last_error());
    TRY(status);
    return camera->camera ? genicam_check(camera, camera->plugin->acquire(camera->camera, true))
                          : GFY_OK;
}

void gentl_pause(gfy_capture *capture)
{
    struct gentl *gentl = capture->source;
    const struct genicam *camera = &gentl->ports[GENTL_CAMERA].features;
    if (camera->camera)
        camera->plugin->acquire(camera->camera, false);
    gentl_control(capture, withdraw, capture);
    lock_features(camera, false);
    if (capture->abandoned)
        return;
    gentl->queued = 0;
    memset(gentl->is_queued, 0, sizeof gentl->is_queued);
    ring_reclaim(&capture->ring);
}

/* Some producers begin to count again when the first frame comes. */
static void count_underruns(gfy_capture *capture)
{
    struct gentl *gentl = capture->source;
    bool known = gentl->counts_underruns;
    uint64_t total = known ? ask(gentl, &gentl->pump, STREAM_INFO_NUM_UNDERRUN, &known) : 0;
    if (known && total > gentl->underruns)
        ring_underrun(&capture->ring, total - gentl->underruns);
    if (known)
        gentl->underruns = total;
}

static gfy_status commit(gfy_capture *capture, const struct gentl_new_buffer *filled)
{
    struct gentl *gentl = capture->source;
    size_t index = 0;
    while (index < gentl->announced && gentl->buffers[index] != filled->buffer)
        index++;
    if (index == gentl->announced || !gentl->is_queued[index])
        return error_set(GFY_ERROR_IO, "its producer returned a buffer that it did not have");
    gentl->is_queued[index] = false;
    gentl->queued--;
    gfy_frame frame = gentl_describe_buffer(capture, &capture->ring.slots[index]);
    frame.sequence = numbering_next(&capture->numbering, frame.sequence, os_clock_ns());
    source_commit(capture, &capture->ring.slots[index], 0, &frame);
    return GFY_OK;
}

/* Returns GFY_PENDING if no frame came. */
static gfy_status take_buffer(gfy_capture *capture)
{
    struct gentl *gentl = capture->source;
    struct gentl_new_buffer filled = {0};
    size_t bytes = sizeof filled;
    bool low = gentl->queued <= LOW_BUFFERS && gentl->queued < gentl->announced;
    int result =
        !gentl->queued
            ? GC_ERR_TIMEOUT
            : GENTL_CALL(&gentl->pump, EventGetData,
                         (gentl->event, &filled, &bytes, low ? SHORT_WAIT_MS : LONG_WAIT_MS));
    if (result != GC_ERR_TIMEOUT && gentl_explain(&gentl->pump, "EventGetData", result) != GFY_OK)
        return GFY_ERROR_IO;
    count_underruns(capture);
    return result == GC_ERR_TIMEOUT ? GFY_PENDING : commit(capture, &filled);
}

static gfy_status pump(void *argument)
{
    gfy_capture *capture = argument;
    struct gentl *gentl = capture->source;
    uint64_t heard_ns = os_clock_ns();
    for (unsigned failures = 0; failures < PROBE_FAILURES;) {
        TRY(capture_check_abandoned(capture));
        uint64_t deadline_ns = gentl->queued ? 0 : ring_deadline(LONG_WAIT_MS);
        TRY(queue_free_slots(capture, &gentl->pump, deadline_ns));
        gfy_status status = take_buffer(capture);
        if (status != GFY_OK && status != GFY_PENDING)
            return status;
        if (status == GFY_OK || os_clock_ns() - heard_ns > PROBE_PERIOD_NS) {
            bool there = status == GFY_OK || !gentl->answers_probe || answers(gentl, &gentl->pump);
            failures = there ? 0 : failures + 1;
            heard_ns = os_clock_ns();
        }
    }
    return error_set(GFY_ERROR_IO, "it no longer answers, and may have been unplugged");
}

gfy_status gentl_run(gfy_capture *capture)
{
    struct gentl *gentl = capture->source;
    uint64_t timeout_ns = gentl->timeout_ns + LONG_WAIT_MS * OS_MILLISECOND;
    gfy_status status = source_run_driver(capture, &gentl->pump.thread,
                                          (struct driver_job){pump, capture, timeout_ns, NULL});
    if (status == GFY_ERROR_CANCELLED || capture->abandoned)
        return status;
    return error_set(GFY_ERROR_IO, "%s has failed: %s", capture->device, gfy_last_error());
}
