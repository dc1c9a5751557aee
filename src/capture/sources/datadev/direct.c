/* The direct route: the card fills GPU slots in turn, and writes each slot's header last.
 *
 * The source's thread may make no CUDA call. It polls the card's frame counter, which is only a
 * hint, and asks the consumer's thread to read the headers. */
#include "capture/sources/datadev/datadev.h"

#include "base/log.h"
#include "os/clock.h"

#include <stdlib.h>

/* While the counter and the headers disagree, the headers are read again after 1 / RETRY_SHARE of
 * the time waited so far. */
#define RETRY_SHARE 2
#define MIN_RETRY_NS (50 * OS_MICROSECOND)
/* How often the headers and the core's set-up are looked at whatever the count says. */
#define ROUND_NS (100 * OS_MILLISECOND)
/* If the card counts PROOF_FRAMES frames and no header arrives in this time, its writes are being
 * lost. One frame is not enough, since it may have been in flight before the capture started. */
#define PROOF_NS OS_SECOND
#define PROOF_FRAMES 2

enum slot_stage {
    STAGE_OURS,     /* in the ring, with its frame's header */
    STAGE_CLEARED,  /* The same, but its header will be zeroed by the time it is free. */
    STAGE_RUNG,     /* the same, and the GPU will have rung its doorbell */
    STAGE_DIRTY,    /* Free, but its header is not yet zeroed. */
    STAGE_CLEARING, /* Its header is zeroed by the time the current header read ends. */
    STAGE_ARMED,    /* Given to the card after the last header read began. */
    STAGE_WATCHED   /* Given to the card before that read began. */
};

struct direct_route {
    _Atomic uint64_t collected; /* Frames so far, which also gives the next slot. */
    _Atomic bool unfinished;    /* The consumer left a header read running. */
    _Atomic bool outdated;      /* A new header read could find what the last one could not. */
    _Atomic bool ended;         /* The source's thread has ended. */

    os_mutex read_lock; /* guards these. Only the application's threads take it */
    struct header_read header_read;
    bool overtaken;       /* The last read found a frame beyond the next slot. */
    uint64_t read_ns;     /* When the last read began. */
    uint64_t unproven_ns; /* since when frames have been counted, and none seen */

    /* Taken after read_lock and before the ring's. No driver is called under it. */
    os_mutex stage_lock;
    size_t dirty;
    enum slot_stage stages[];
};

static gfy_status clear_header(struct datadev *datadev, size_t slot, CUstream stream)
{
    const uint8_t *header = datadev->core.receive + slot * datadev->core.receive_stride;
    return datadev_zero_word(datadev, cuda_address(header + offsetof(struct core_header, bytes)),
                             stream);
}

static enum slot_stage stage_of(struct direct_route *direct, size_t slot)
{
    os_mutex_lock(&direct->stage_lock);
    enum slot_stage stage = direct->stages[slot];
    os_mutex_unlock(&direct->stage_lock);
    return stage;
}

static void set_stage(struct direct_route *direct, size_t slot, enum slot_stage stage)
{
    os_mutex_lock(&direct->stage_lock);
    direct->dirty -= direct->stages[slot] == STAGE_DIRTY;
    direct->stages[slot] = stage;
    os_mutex_unlock(&direct->stage_lock);
}

/* Gives the card every free slot whose header is zeroed. Sets `dirty` if any other free slot
 * remains. */
static gfy_status arm_free_slots(struct datadev *datadev, bool *dirty)
{
    struct direct_route *direct = datadev->direct;
    struct frame_slot *slot;
    gfy_status status;
    os_mutex_lock(&direct->stage_lock);
    while ((status = ring_claim(&datadev->capture->ring, 0, &slot)) == GFY_OK) {
        enum slot_stage *stage = &direct->stages[slot->index];
        if (*stage == STAGE_CLEARED)
            core_ring_doorbell(&datadev->core, CORE_FREE_DOORBELLS, slot->index, 1);
        *stage = *stage == STAGE_OURS ? STAGE_DIRTY : STAGE_ARMED;
        direct->dirty += *stage == STAGE_DIRTY;
        direct->outdated = true;
    }
    *dirty = direct->dirty;
    os_mutex_unlock(&direct->stage_lock);
    return status == GFY_ERROR_CANCELLED ? status : GFY_OK;
}

static gfy_status watch(struct datadev *datadev)
{
    struct ring *ring = &datadev->capture->ring;
    const struct core *core = &datadev->core;
    uint32_t count = core->first_count;
    uint64_t changed_ns = os_clock_ns();
    uint64_t requested_ns = changed_ns;
    uint64_t checked_ns = changed_ns;
    for (;;) {
        bool dirty;
        TRY(arm_free_slots(datadev, &dirty));
        bool outdated = atomic_exchange(&datadev->direct->outdated, false);
        uint32_t before = count;
        count = core_load(core, CORE_FRAMES);
        bool behind = count - core->first_count != (uint32_t)datadev->direct->collected || dirty ||
                      datadev->direct->unfinished;
        uint64_t now_ns = os_clock_ns();
        if (count != before || outdated)
            changed_ns = now_ns;
        bool round = now_ns - checked_ns > ROUND_NS;
        bool retry = now_ns - requested_ns > MIN_RETRY_NS + (now_ns - changed_ns) / RETRY_SHARE;
        if (round || count != before || (behind && (outdated || retry))) {
            ring_request_collect(ring);
            requested_ns = now_ns;
        }
        if (round) {
            TRY(core_check_running(datadev));
            checked_ns = now_ns;
        }
        TRY(ring_sleep(ring, now_ns + datadev_backoff_ns(now_ns - changed_ns)));
    }
}

gfy_status direct_run(struct datadev *datadev)
{
    gfy_status status = watch(datadev);
    /* The frames that came before a failure are still delivered. */
    datadev->direct->ended = true;
    ring_request_collect(&datadev->capture->ring);
    return status;
}

/* A header read is valid only for slots whose headers were zeroed before it began. */
static gfy_status begin_read(struct datadev *datadev)
{
    struct direct_route *direct = datadev->direct;
    const struct core *core = &datadev->core;
    for (size_t i = 0; i < core->slots; i++) {
        enum slot_stage stage = stage_of(direct, i);
        if (stage == STAGE_DIRTY)
            TRY(clear_header(datadev, i, direct->header_read.stream));
        if (stage == STAGE_DIRTY || stage == STAGE_ARMED)
            set_stage(direct, i, stage == STAGE_DIRTY ? STAGE_CLEARING : STAGE_WATCHED);
    }
    return header_read_begin(datadev, &direct->header_read, core->receive, core->receive_stride);
}

static void commit(struct datadev *datadev, size_t slot, struct core_header header)
{
    struct direct_route *direct = datadev->direct;
    gfy_capture *capture = datadev->capture;
    uint32_t errors = header.status & HEADER_ERRORS;
    if (header.status & HEADER_UNUSED || !header.bytes || header.bytes > capture->info.slot_bytes)
        errors |= FAULT_BAD_HEADER;
    gfy_frame frame = {
        .bytes = header.bytes,
        .sequence = direct->collected++,
        .status = datadev_frame_status(errors),
        .image = capture->info.image,
        .tags = {[TAG_FIRST_USER] = header.status >> HEADER_FIRST_USER_SHIFT,
                 [TAG_LAST_USER] = (uint8_t)(header.status >> HEADER_LAST_USER_SHIFT),
                 [TAG_ERRORS] = errors}};
    set_stage(direct, slot, STAGE_OURS);
    source_commit(capture, &capture->ring.slots[slot], 0, &frame);
}

static bool is_overtaken(struct datadev *datadev, size_t slot)
{
    struct direct_route *direct = datadev->direct;
    for (size_t i = 0; i < datadev->core.slots; i++)
        if (i != slot && header_read_result(&direct->header_read, i).bytes &&
            stage_of(direct, i) == STAGE_WATCHED)
            return true;
    return false;
}

/* A frame of 0 bytes leaves its header zero, so only a later frame reveals it. That takes two
 * header reads, since one copy does not read all headers at the same moment. */
static void commit_filled(struct datadev *datadev)
{
    struct direct_route *direct = datadev->direct;
    bool overtaken = direct->overtaken;
    direct->overtaken = false;
    for (size_t left = datadev->core.slots; left; left--, overtaken = false) {
        size_t slot = direct->collected % datadev->core.slots;
        struct core_header header = header_read_result(&direct->header_read, slot);
        if (stage_of(direct, slot) != STAGE_WATCHED)
            return;
        if (!header.bytes && !overtaken) {
            direct->overtaken = is_overtaken(datadev, slot);
            return;
        }
        commit(datadev, slot, header.bytes ? header : (struct core_header){0});
    }
}

static gfy_status check_writes_arrive(struct datadev *datadev)
{
    struct direct_route *direct = datadev->direct;
    const struct core *core = &datadev->core;
    /* A count beyond the slots means that someone has cleared it. */
    uint32_t counted = direct->collected ? 0 : core_load(core, CORE_FRAMES) - core->first_count;
    if (counted < PROOF_FRAMES || counted > core->slots + 1)
        return GFY_OK;
    if (!direct->unproven_ns)
        direct->unproven_ns = os_clock_ns();
    if (direct->read_ns < direct->unproven_ns + PROOF_NS)
        return GFY_OK;
    TRY(core_check_running(datadev));
    return error_set(GFY_ERROR_UNSUPPORTED,
                     "%s counts frames, but its writes do not arrive in GPU memory. An IOMMU or a "
                     "PCIe bridge can lose them: run gpuferry doctor, or add route=host",
                     datadev->card.path);
}

static gfy_status step_read(struct datadev *datadev)
{
    struct direct_route *direct = datadev->direct;
    bool dirty;
    if (!direct->header_read.running) {
        arm_free_slots(datadev, &dirty);
        direct->read_ns = os_clock_ns();
        TRY(begin_read(datadev));
    }
    TRY(header_read_finish(datadev, &direct->header_read));
    for (size_t i = 0; i < datadev->core.slots; i++) {
        if (stage_of(direct, i) != STAGE_CLEARING)
            continue;
        core_ring_doorbell(&datadev->core, CORE_FREE_DOORBELLS, i, 1);
        set_stage(direct, i, STAGE_ARMED);
    }
    commit_filled(datadev);
    /* Superseded frames are never released in a stream, so their headers are zeroed by the next
     * read. */
    arm_free_slots(datadev, &dirty);
    return dirty || direct->overtaken ? GFY_PENDING : check_writes_arrive(datadev);
}

static gfy_status step_read_locked(struct datadev *datadev, void *unused)
{
    (void)unused;
    os_mutex_lock(&datadev->direct->read_lock);
    gfy_status status = step_read(datadev);
    os_mutex_unlock(&datadev->direct->read_lock);
    return status;
}

gfy_status direct_collect(gfy_capture *capture)
{
    struct datadev *datadev = capture->source;
    gfy_status status = datadev_poll(datadev, 0, step_read_locked, NULL);
    if (atomic_exchange(&datadev->direct->unfinished, status == GFY_ERROR_TIMEOUT) &&
        status == GFY_OK)
        datadev->direct->outdated = true;
    /* Once the source's thread has ended, nothing else requests the next collect. */
    if (status == GFY_ERROR_TIMEOUT && datadev->direct->ended)
        ring_request_collect(&datadev->capture->ring);
    return status == GFY_ERROR_TIMEOUT || status == GFY_ERROR_CANCELLED ? GFY_OK : status;
}

struct release {
    size_t slot;
    CUstream stream;
};

static gfy_status queue_return(struct datadev *datadev, void *argument)
{
    const struct release *release = argument;
    const struct cuda_destination *gpu = datadev->gpu;
    CUdeviceptr registers = datadev->core.gpu_registers;
    /* A release that failed half-way is tried again, and must not ring twice. */
    if (stage_of(datadev->direct, release->slot) == STAGE_RUNG)
        return GFY_OK;
    TRY(clear_header(datadev, release->slot, release->stream));
    set_stage(datadev->direct, release->slot, STAGE_CLEARED);
    /* A recorder's copy may still wait in another stream. The CPU then rings, after both. */
    if (!registers || !mark_is_passed(&gpu->slots[release->slot].mirrored))
        return GFY_OK;
    TRY(CUDA_CALL(&gpu->cuda, cuStreamWriteValue32, release->stream,
                  registers + CORE_FREE_DOORBELLS + release->slot * sizeof(uint32_t), 1, 0));
    set_stage(datadev->direct, release->slot, STAGE_RUNG);
    return GFY_OK;
}

gfy_status direct_release(gfy_capture *capture, struct frame_slot *slot, void *stream)
{
    struct datadev *datadev = capture->source;
    if (!datadev->direct)
        return GFY_OK;
    return datadev_call(datadev, queue_return, &(struct release){slot->index, stream});
}

/* Maps the card's registers for the GPU, which can need root or an option of NVIDIA's driver. */
static void give_gpu_the_doorbells(struct datadev *datadev)
{
    const struct cuda_driver *cuda = &datadev->gpu->cuda;
    struct core *core = &datadev->core;
    void *registers = (void *)core->registers;
    if (!datadev->gpu->context->has_waits ||
        cuda->cuMemHostRegister(registers, DATADEV_CORE_BYTES,
                                CU_MEMHOSTREGISTER_IOMEMORY | CU_MEMHOSTREGISTER_DEVICEMAP))
        return;
    if (cuda->cuMemHostGetDevicePointer(&core->gpu_registers, registers, 0) == CUDA_SUCCESS)
        return;
    core->gpu_registers = 0;
    cuda->cuMemHostUnregister(registers);
}

static gfy_status prepare_gpu(struct datadev *datadev, void *unused)
{
    (void)unused;
    struct direct_route *direct = datadev->direct;
    TRY(header_read_open(datadev, &direct->header_read, datadev->gpu->streams[1]));
    give_gpu_the_doorbells(datadev);
    if (!datadev->core.gpu_registers)
        LOG(LOG_WARN,
            "capture %p falls back to ringing doorbells from the CPU: the GPU cannot write the "
            "card's registers",
            (void *)datadev->capture);
    for (size_t i = 0; i < datadev->core.slots; i++) {
        TRY(clear_header(datadev, i, direct->header_read.stream));
        direct->stages[i] = STAGE_CLEARED;
    }
    return CUDA_CALL(&datadev->gpu->cuda, cuStreamSynchronize, direct->header_read.stream);
}

/* The ring's slots begin at the payload, so that a frame's room excludes the header. */
static gfy_status provide(struct datadev *datadev)
{
    gfy_capture *capture = datadev->capture;
    struct core *core = &datadev->core;
    size_t wanted =
        datadev->settings.frame_bytes ? datadev->settings.frame_bytes : DATADEV_DEFAULT_BYTES;
    size_t limit = size_round_up(wanted, core->header_bytes);
    TRY(source_provide(capture, GFY_CAPTURE_DIRECT, core->slots, core->header_bytes + limit));
    capture->info.slot_bytes = limit;
    core->receive = capture->ring.slots[0].device;
    core->receive_stride = capture->stride;
    for (size_t i = 0; i < core->slots; i++)
        capture->ring.slots[i].device += core->header_bytes;
    return GFY_OK;
}

gfy_status direct_open(struct datadev *datadev)
{
    gfy_capture *capture = datadev->capture;
    const struct core *core = &datadev->core;
    datadev->direct = calloc(1, sizeof *datadev->direct + core->slots * sizeof(enum slot_stage));
    if (!datadev->direct)
        return error_no_memory("a capture's source");
    TRY(provide(datadev));
    TRY(sender_open(datadev, core->slots));
    TRY(core_pin(datadev, capture->info.slot_bytes));
    TRY(datadev_call(datadev, prepare_gpu, NULL));
    bool dirty;
    TRY(arm_free_slots(datadev, &dirty));
    return core_start(datadev);
}

void direct_leave_gpu(struct datadev *datadev)
{
    if (datadev->core.gpu_registers)
        datadev_unregister(datadev, (void *)datadev->core.registers);
    datadev->core.gpu_registers = 0;
}

void direct_close(struct datadev *datadev)
{
    if (!datadev->direct)
        return;
    direct_leave_gpu(datadev);
    pinned_destroy(&datadev->gpu->cuda, &datadev->direct->header_read.block);
    free(datadev->direct);
    datadev->direct = NULL;
}
