/* The model's life, its thread, and what its user can do to it. */
#include "emulator/datadev/private.h"

#include "engine/engine.h"
#include "kernels/workloads.h"
#include "os/clock.h"
#include "os/pages.h"

#include <stdlib.h>

#define IDLE_NAP_NS (50 * OS_MICROSECOND)

os_mutex model_lock;
struct model *model;
static os_thread *thread;
static _Atomic bool stopping;

bool frame_queue_add(struct frame_queue *queue, struct queued_frame frame)
{
    if (queue->count == MODEL_MAX_WAITING) {
        free(frame.owned);
        return false;
    }
    queue->list[(queue->first + queue->count++) % MODEL_MAX_WAITING] = frame;
    return true;
}

struct queued_frame frame_queue_take(struct frame_queue *queue)
{
    struct queued_frame frame = queue->list[queue->first];
    queue->first = (queue->first + 1) % MODEL_MAX_WAITING;
    queue->count--;
    return frame;
}

void model_receive(struct queued_frame frame)
{
    frame.frame.data = frame.owned;
    model->counts.received++;
    if (!frame_queue_add(model->plan.loops_back ? &model->incoming : &model->received, frame))
        model_offend("the model was sent more frames than it can keep");
}

static void run(void *unused)
{
    (void)unused;
    if (model->context)
        model->plan.cuda->cuCtxSetCurrent(model->context);
    while (!stopping) {
        os_mutex_lock(&model_lock);
        bool worked = false;
        if (!model->unplugged) {
            worked = firmware_step_writing();
            worked |= firmware_step_reading();
            worked |= driver_step();
        }
        os_mutex_unlock(&model_lock);
        if (worked || model->plan.never_sleeps)
            os_thread_yield();
        else
            os_clock_sleep_ns(IDLE_NAP_NS);
    }
}

static size_t memory_bytes(void)
{
    return (size_t)(SEND_BUFFERS + model->plan.buffers) * model->plan.buffer_bytes;
}

static void fill_in_defaults(struct model_plan *plan)
{
    const struct {
        unsigned *field, value;
    } defaults[] = {{&plan->core, 4},          {&plan->interface, 6},
                    {&plan->header_bytes, 32}, {&plan->max_slots, MAX_SLOTS},
                    {&plan->buffers, 64},      {&plan->buffer_bytes, 128 * KIB}};
    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        if (!*defaults[i].field)
            *defaults[i].field = defaults[i].value;
}

static void reset_registers(void)
{
    const struct model_plan *plan = &model->plan;
    register_write(AT_MAX_SLOTS, plan->max_slots);
    register_write(AT_BUS, plan->header_bytes << 16);
    register_write(AT_VERSION, plan->no_core ? 0 : plan->core);
    register_write(AT_STEERING, !plan->steered_to_host && !plan->no_core);
    register_write(AT_LIMIT, 0);
    register_write(AT_FRAMES, UINT32_MAX - 2); /* soon to wrap */
    for (uint32_t i = 0; plan->marks_left && i < MAX_SLOTS; i++)
        register_write(AT_FREE_DOORBELLS + 4 * i, 1);
}

static gfy_status prepare_gpu(const struct cuda_driver *cuda)
{
    TRY(CUDA_CALL(cuda, cuCtxGetCurrent, &model->context));
    TRY(CUDA_CALL(cuda, cuStreamCreate, &model->stream, CU_STREAM_NON_BLOCKING));
    TRY(pinned_create(cuda, (FLIGHTS + 1) * sizeof(uint64_t), -1, &model->headers));
    for (size_t i = 0; i < FLIGHTS; i++)
        TRY(CUDA_CALL(cuda, cuEventCreate, &model->flights[i].landed, CU_EVENT_DISABLE_TIMING));
    if (!model->plan.will_not_register)
        return GFY_OK;
    /* Nothing can be registered twice. */
    TRY(CUDA_CALL(cuda, cuMemHostRegister, (void *)model->registers, REGISTER_BYTES, 0));
    size_t half = memory_bytes() / 2;
    return CUDA_CALL(cuda, cuMemHostRegister, model->memory + half, half, 0);
}

static gfy_status prepare(void)
{
    fill_in_defaults(&model->plan);
    model->registers = os_pages_map(REGISTER_BYTES, 0, -1);
    model->memory = os_pages_map(memory_bytes(), 0, -1);
    if (!model->registers || !model->memory)
        return error_no_memory("the model of a card");
    reset_registers();
    if (model->plan.cuda)
        TRY(prepare_gpu(model->plan.cuda));
    stopping = false;
    thread = os_thread_start("gpuferry-model", run, NULL);
    return thread ? GFY_OK : error_no_memory("a thread");
}

gfy_status model_start(const struct model_plan *plan)
{
    model = calloc(1, sizeof *model);
    if (!model)
        return error_no_memory("the model of a card");
    model->plan = *plan;
    struct error failure = {0};
    error_keep(&failure, prepare());
    if (failure.status == GFY_OK)
        os_device_replace_calls(&model_calls);
    else
        model_stop();
    return error_raise(&failure);
}

static void leave_gpu(const struct cuda_driver *cuda)
{
    if (model->headers.host && !pinned_is_registered(cuda, &model->headers)) {
        pinned_destroy(cuda, &model->headers);
        return;
    }
    if (model->plan.will_not_register) {
        cuda->cuMemHostUnregister((void *)model->registers);
        cuda->cuMemHostUnregister(model->memory + memory_bytes() / 2);
    }
    for (size_t i = 0; i < FLIGHTS; i++)
        if (model->flights[i].landed)
            cuda->cuEventDestroy(model->flights[i].landed);
    if (model->stream)
        cuda->cuStreamDestroy(model->stream);
    pinned_destroy(cuda, &model->headers);
}

gfy_status model_stop(void)
{
    os_device_replace_calls(NULL);
    stopping = true;
    if (thread)
        os_thread_join(thread);
    thread = NULL;
    struct model_counts left = model_count();
    if (left.descriptors || left.mappings || left.pins)
        model_offend("the card was left with %zu descriptors, %zu mappings and %zu pins",
                     left.descriptors, left.mappings, left.pins);
    firmware_land_all();
    if (model->plan.cuda)
        leave_gpu(model->plan.cuda);
    while (model->incoming.count)
        free(frame_queue_take(&model->incoming).owned);
    while (model->received.count)
        free(frame_queue_take(&model->received).owned);
    free(model->assembly.owned);
    os_pages_unmap((void *)model->registers, REGISTER_BYTES);
    os_pages_unmap(model->memory, memory_bytes());
    gfy_status status = error_raise(&model->offence);
    free(model);
    model = NULL;
    return status;
}

static CUresult (*drivers_register)(void *, size_t, unsigned);

static CUresult register_as_ordinary(void *address, size_t bytes, unsigned flags)
{
    return drivers_register(address, bytes, flags & ~(unsigned)CU_MEMHOSTREGISTER_IOMEMORY);
}

void model_adapt_engine(gfy_engine *engine)
{
    if (engine->cuda.emulated || engine->cuda.cuMemHostRegister == register_as_ordinary)
        return;
    drivers_register = engine->cuda.cuMemHostRegister;
    engine->cuda.cuMemHostRegister = register_as_ordinary;
}

bool model_offer(struct model_frame frame)
{
    uint8_t *owned = frame.data ? NULL : malloc(frame.bytes + 1);
    if (!frame.data && !owned)
        return false;
    for (size_t i = 0; owned && i < frame.bytes; i++)
        owned[i] = WORKLOAD_BYTE(frame.seed, i);
    frame.data = owned ? owned : frame.data;
    os_mutex_lock(&model_lock);
    bool added = frame_queue_add(&model->incoming, (struct queued_frame){frame, owned});
    os_mutex_unlock(&model_lock);
    return added;
}

bool model_take_received(struct model_frame *frame)
{
    os_mutex_lock(&model_lock);
    bool any = model->received.count;
    if (any)
        *frame = frame_queue_take(&model->received).frame;
    os_mutex_unlock(&model_lock);
    return any;
}

struct model_counts model_count(void)
{
    os_mutex_lock(&model_lock);
    model_pins_notice_frees();
    struct model_counts counts = model->counts;
    counts.pins = model->write_pins.count + model->read_pins.count;
    os_mutex_unlock(&model_lock);
    return counts;
}

void model_replay_faults(void)
{
    os_mutex_lock(&model_lock);
    model->pin_calls = 0;
    os_mutex_unlock(&model_lock);
}

void model_set_deaf(bool deaf)
{
    os_mutex_lock(&model_lock);
    model->deaf = deaf;
    model->busy_send_buffers = 0;
    os_mutex_unlock(&model_lock);
}

void model_unplug(void)
{
    os_mutex_lock(&model_lock);
    firmware_land_all();
    model->unplugged = true;
    for (size_t i = 0; i < REGISTER_BYTES / 4; i++)
        atomic_store(&model->registers[i], UINT32_MAX);
    os_mutex_unlock(&model_lock);
}

uint32_t model_peek(uint32_t offset)
{
    return register_read(offset);
}

void model_poke(uint32_t offset, uint32_t value)
{
    os_mutex_lock(&model_lock);
    register_write(offset, value);
    os_mutex_unlock(&model_lock);
}
