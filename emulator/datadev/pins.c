/* How the model's driver, of either generation, pins GPU memory for the card. */
#include "emulator/datadev/private.h"

#include "os/clock.h"

#include <errno.h>
#include <string.h>

#define GPU_PAGE_BYTES 65536

/* Its address names the thread. */
static OS_THREAD_LOCAL char this_thread;

static unsigned long long allocation_of(CUdeviceptr address)
{
    unsigned long long id = 0;
    CUpointer_attribute asked = CU_POINTER_ATTRIBUTE_BUFFER_ID;
    void *answer = &id;
    /* A context that has failed may not say, and keeps its memory. */
    return model->plan.cuda->cuPointerGetAttributes(1, &asked, &answer, address) ? UINT64_MAX : id;
}

static void forget_all(void)
{
    register_write(AT_CONTROL, 0);
    firmware_land_all();
    for (uint32_t i = 0; i < 2 * model->write_pins.count; i++)
        register_write(AT_WRITE_ADDRESSES + 4 * i, 0);
    register_write(AT_LIMIT, 0);
    model->write_pins.count = model->read_pins.count = 0;
    model->owner = NULL;
}

static bool was_freed(const struct model_pins *pins)
{
    unsigned long long now = pins->count ? allocation_of(pins->list[0].address) : UINT64_MAX;
    unsigned long long then = pins->list[0].allocation;
    return !now || (now != UINT64_MAX && then != UINT64_MAX && now != then);
}

void model_pins_notice_frees(void)
{
    if (!was_freed(&model->write_pins) && !was_freed(&model->read_pins))
        return;
    if (!model->unplugged && register_read(AT_CONTROL) & WRITE_ENABLE &&
        pinned_is_registered(model->plan.cuda, &model->headers))
        model_offend("GPU memory was freed while the card could write to it");
    forget_all();
}

static long refuse(int error)
{
    model->owner = NULL;
    return -error;
}

static void write_control_word(void)
{
    uint32_t enables = model->plan.newer_driver ? 0 : UINT32_MAX;
    uint32_t control = 0;
    if (model->write_pins.count)
        control |= (uint32_t)(model->write_pins.count - 1) | (enables & WRITE_ENABLE);
    if (model->read_pins.count)
        control |= (uint32_t)(model->read_pins.count - 1) << 16 | (enables & READ_ENABLE);
    register_write(AT_CONTROL, control);
}

static long append(bool writes, CUdeviceptr address, uint32_t bytes)
{
    struct model_pins *pins = writes ? &model->write_pins : &model->read_pins;
    uint32_t limit = register_read(AT_LIMIT);
    if (pins->count == model->plan.max_slots || (writes && limit > 1 && limit != bytes))
        return refuse(EINVAL);
    if (writes) {
        register_write(AT_WRITE_ADDRESSES + 8 * (uint32_t)pins->count, (uint32_t)address);
        register_write(AT_WRITE_ADDRESSES + 8 * (uint32_t)pins->count + 4,
                       (uint32_t)(address >> 32));
        register_write(AT_LIMIT, bytes);
    }
    pins->list[pins->count++] = (struct model_pin){address, bytes, allocation_of(address)};
    return 0;
}

long model_pins_add(const void *record)
{
    uint32_t writes;
    uint64_t address;
    uint32_t bytes;
    memcpy(&writes, record, sizeof writes);
    memcpy(&address, (const char *)record + 8, sizeof address);
    memcpy(&bytes, (const char *)record + 16, sizeof bytes);
    if (!bytes || bytes % GPU_PAGE_BYTES)
        return -EINVAL;
    if (model->plan.newer_driver && model->owner && model->owner != &this_thread)
        return -EBUSY;
    model->owner = &this_thread;
    enum model_pin_fault fault =
        model->pin_calls++ == model->plan.faulty_pin ? model->plan.pin_fault : MODEL_PIN_WORKS;
    if (address % GPU_PAGE_BYTES)
        model_offend("a pin is not aligned to 64 KiB, so no frame would arrive");
    if (fault == MODEL_PIN_FAILS || !allocation_of(address) ||
        allocation_of(address) != allocation_of(address + bytes - 1))
        return refuse(EPERM);
    long result = 0;
    if (fault != MODEL_PIN_UNMAPPED)
        result = append(writes, address, fault == MODEL_PIN_SHORTENED ? GPU_PAGE_BYTES : bytes);
    if (result == 0)
        write_control_word();
    /* Marks that are left let the older driver's engine start on the spot. */
    while (result == 0 && firmware_step_writing())
        continue;
    return result;
}

long model_pins_remove_all(void)
{
    const struct model_plan *plan = &model->plan;
    if (plan->newer_driver && model->owner != &this_thread)
        return -EBUSY;
    register_write(AT_CONTROL, 0);
    uint64_t wait_ns = plan->core >= 5 ? OS_SECOND : 50 * OS_MILLISECOND;
    if (firmware_lingers(os_clock_ns() + (plan->newer_driver ? wait_ns : 0)))
        model_offend("GPU memory was unpinned with a write in flight");
    model->counts.unpins++;
    forget_all();
    return 0;
}
