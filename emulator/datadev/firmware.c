/* The model's GPU core. Its doorbells are plain memory, which it polls and clears. */
#include "emulator/datadev/private.h"

#include "os/clock.h"

#include <stdlib.h>

#define SLOT_MASK 0x7fffU
#define OVERFLOW_BIT 4U

void register_write(uint32_t offset, uint32_t value)
{
    if (model->unplugged)
        return;
    if (offset == AT_CONTROL && register_read(AT_CONTROL) & ~value & WRITE_ENABLE)
        model->off_ns = os_clock_ns();
    if (offset == AT_CONTROL && !(value & WRITE_ENABLE))
        model->next_write = 0;
    if (offset == AT_CONTROL && !(value & READ_ENABLE))
        model->next_read = 0;
    if (offset == AT_LIMIT && !value && !model->plan.limit_can_be_zero)
        value = 1;
    atomic_store(&model->registers[offset / 4], value);
}

static uint32_t take_doorbell(uint32_t offset, size_t slot)
{
    _Atomic uint32_t *doorbell = &model->registers[offset / 4 + slot];
    return atomic_load(doorbell) ? atomic_exchange(doorbell, 0) : 0;
}

static struct flight *flight_at(size_t place)
{
    return &model->flights[(model->first_flight + place) % FLIGHTS];
}

static void set_flight_count(size_t count)
{
    model->flight_count = count;
    register_write(AT_BUSY, model->plan.core >= 5 && count);
}

/* A failed GPU takes no writes, which is no fault of the card's user. */
static void launch(struct flight *flight)
{
    const struct cuda_driver *cuda = model->plan.cuda;
    const struct model_frame *frame = &flight->cargo.frame;
    size_t header_bytes = model->plan.header_bytes;
    size_t bytes = size_min(frame->bytes, flight->limit / header_bytes * header_bytes);
    uint32_t *header = (uint32_t *)(void *)model->headers.host + 2 * (flight - model->flights);
    header[0] = frame->errors | frame->extra_status | (bytes < frame->bytes ? OVERFLOW_BIT : 0) |
                frame->last_user << 16 | frame->first_user << 24;
    header[1] = frame->forged_bytes ? frame->forged_bytes : (uint32_t)bytes;
    flight->launched = true;
    if (header_bytes + bytes > flight->slot.bytes) {
        model_offend("the card wrote %zu bytes into a pin of %zu", header_bytes + bytes,
                     flight->slot.bytes);
        bytes = 0;
    }
    if (!model->plan.loses_writes) {
        if (bytes)
            cuda->cuMemcpyHtoDAsync(flight->slot.address + header_bytes, frame->data, bytes,
                                    model->stream);
        cuda->cuMemcpyHtoDAsync(flight->slot.address, header, 2 * sizeof *header, model->stream);
    }
    cuda->cuEventRecord(flight->landed, model->stream);
}

static void count_frame(void)
{
    if (!model->plan.never_counts)
        register_write(AT_FRAMES, register_read(AT_FRAMES) + 1);
}

static void land(void)
{
    struct flight *flight = flight_at(0);
    free(flight->cargo.owned);
    model->counts.landed++;
    model->counts.landed_ns = os_clock_ns();
    if (!flight->cargo.frame.elsewhere)
        count_frame();
    model->first_flight++;
    set_flight_count(model->flight_count - 1);
}

static bool lingers(const struct flight *flight, uint64_t until_ns)
{
    return !flight->launched && flight->cargo.frame.lingers_ns &&
           (register_read(AT_CONTROL) & WRITE_ENABLE ||
            until_ns < model->off_ns + flight->cargo.frame.lingers_ns);
}

bool firmware_lingers(uint64_t until_ns)
{
    return model->flight_count && lingers(flight_at(model->flight_count - 1), until_ns);
}

void firmware_land_all(void)
{
    if (model->flight_count && pinned_is_registered(model->plan.cuda, &model->headers))
        model->plan.cuda->cuStreamSynchronize(model->stream);
    while (model->flight_count)
        land();
}

/* It never skips a slot: if the next is not free, it holds the stream back. */
static bool take_slot(struct model_pin *slot)
{
    if (!take_doorbell(AT_FREE_DOORBELLS, model->next_write))
        return false;
    *slot = model->write_pins.list[model->next_write];
    bool last = model->next_write >= (register_read(AT_CONTROL) & SLOT_MASK);
    model->next_write = last ? 0 : model->next_write + 1;
    return true;
}

static bool begin_frame(void)
{
    if (!model->incoming.count || model->delivered_bytes || !(register_read(AT_STEERING) & 1))
        return false;
    const struct model_frame *frame = &model->incoming.list[model->incoming.first].frame;
    struct flight *flight = flight_at(model->flight_count);
    model_pins_notice_frees();
    if (frame->elsewhere) {
        flight->slot = (struct model_pin){.address = frame->elsewhere, .bytes = SIZE_MAX};
    } else if (!(register_read(AT_CONTROL) & WRITE_ENABLE) || !model->write_pins.count) {
        free(frame_queue_take(&model->incoming).owned);
        model->counts.dropped++;
        count_frame();
        return true;
    } else if (!take_slot(&flight->slot)) {
        return false;
    }
    flight->cargo = frame_queue_take(&model->incoming);
    flight->limit = register_read(AT_LIMIT);
    flight->launched = false;
    model->counts.begun++;
    set_flight_count(model->flight_count + 1);
    return true;
}

bool firmware_step_writing(void)
{
    struct flight *last = model->flight_count ? flight_at(model->flight_count - 1) : NULL;
    if (last && !last->launched && !lingers(last, os_clock_ns())) {
        launch(last);
        return true;
    }
    if (last && flight_at(0)->launched &&
        model->plan.cuda->cuEventQuery(flight_at(0)->landed) != CUDA_ERROR_NOT_READY) {
        land();
        return true;
    }
    return (!last || last->launched) && model->flight_count < FLIGHTS && begin_frame();
}

bool firmware_step_reading(void)
{
    const struct cuda_driver *cuda = model->plan.cuda;
    uint32_t control = register_read(AT_CONTROL);
    if (model->deaf || !(control & READ_ENABLE) || !model->read_pins.count)
        return false;
    size_t bytes = take_doorbell(AT_SEND_DOORBELLS, model->next_read);
    if (!bytes)
        return false;
    const struct model_pin *slot = &model->read_pins.list[model->next_read];
    model->next_read = model->next_read >= (control >> 16 & SLOT_MASK) ? 0 : model->next_read + 1;
    struct queued_frame sent = {{.bytes = bytes, .first_user = 2}, malloc(bytes)};
    if (!sent.owned || model->plan.header_bytes + bytes > slot->bytes) {
        model_offend("the card could not read %zu bytes from a pin of %zu", bytes, slot->bytes);
        free(sent.owned);
        return true;
    }
    uint64_t *answer = (uint64_t *)(void *)model->headers.host + FLIGHTS;
    *answer = 1;
    cuda->cuMemcpyDtoHAsync(sent.owned, slot->address + model->plan.header_bytes, bytes,
                            model->stream);
    cuda->cuMemcpyHtoDAsync(slot->address, answer, sizeof *answer, model->stream);
    cuda->cuStreamSynchronize(model->stream);
    model_receive(sent);
    return true;
}
