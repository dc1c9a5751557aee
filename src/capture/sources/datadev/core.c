/* The firmware's GPU core: pinning slots for it, starting it, and stopping it safely. */
#include "capture/sources/datadev/datadev.h"

#include "os/clock.h"

#include <errno.h>

/* Core version 4 cannot report when its last write has landed. SLAC's newer driver waits this
 * long. */
#define BLIND_SETTLING_NS (50 * OS_MILLISECOND)
#define MAX_SETTLING_NS OS_SECOND
#define SETTLING_POLL_NS (100 * OS_MICROSECOND)
#define FIRST_CORE_WITH_BUSY 5
#define BOTH_ENABLED (CORE_ENABLED | CORE_ENABLED << CORE_SEND_SHIFT)

enum phase {
    PHASE_PINNING,
    PHASE_PINNED,
    PHASE_ENDING
};

static gfy_status check_versions(const struct card *card)
{
    if (!card->core)
        return error_set(GFY_ERROR_UNSUPPORTED, "the card's firmware has no GPU core");
    if (card->core < DATADEV_OLDEST_CORE || card->core > DATADEV_NEWEST_CORE)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "the firmware's GPU core has version %u, and gpuferry knows %d and %d",
                         card->core, DATADEV_OLDEST_CORE, DATADEV_NEWEST_CORE);
    if (card_control(card, DATADEV_ASK_GPU_SUPPORT, NULL) != 1)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "the datadev driver was built without NVIDIA's open kernel modules, or is "
                         "too old for GPU core %u",
                         card->core);
    return GFY_OK;
}

gfy_status core_find(struct datadev *datadev)
{
    const struct card *card = &datadev->card;
    struct core *core = &datadev->core;
    uint32_t bus;
    TRY(check_versions(card));
    long max_slots = card_control(card, DATADEV_ASK_MAX_SLOTS, NULL);
    TRY(card_explain(card, max_slots, "ask how many GPU slots it has"));
    TRY(card_read_core(card, CORE_BUS, &bus));
    core->slots = size_min(datadev->capture->options.slots, (size_t)max_slots);
    core->header_bytes = (uint8_t)(bus >> 16);
    if (core->slots < RING_MIN_SLOTS || core->header_bytes < sizeof(struct core_header) ||
        core->header_bytes != size_floor_power_of_two(core->header_bytes))
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "the GPU core reports %ld slots and a bus of %zu bytes, which cannot be "
                         "used",
                         max_slots, core->header_bytes);
    void *registers = NULL;
    uint64_t offset = (uint64_t)card->buffers * card->buffer_bytes + DATADEV_CORE_START;
    int result = card->calls->map(card->descriptor, offset, DATADEV_CORE_BYTES, &registers);
    core->registers = registers;
    return card_explain(card, result, "map the GPU core's registers");
}

/* Leaves the counts of slots in the control word, and returns what it held. */
static gfy_status switch_off(const struct card *card, uint32_t *control)
{
    TRY(card_read_core(card, CORE_CONTROL, control));
    return card_write_core(card, CORE_CONTROL, *control & ~BOTH_ENABLED);
}

static void settle(const struct card *card)
{
    if (card->core < FIRST_CORE_WITH_BUSY) {
        os_clock_sleep_ns(BLIND_SETTLING_NS);
        return;
    }
    uint64_t end_ns = os_clock_ns() + MAX_SETTLING_NS;
    uint32_t busy;
    while (card_read_core(card, CORE_BUSY, &busy) == GFY_OK && busy && busy != UINT32_MAX &&
           os_clock_ns() < end_ns)
        os_clock_sleep_ns(SETTLING_POLL_NS);
}

static gfy_status explain_short_pin(size_t slot, size_t bytes)
{
    return error_set(GFY_ERROR_UNSUPPORTED,
                     "the driver shortened the pin of slot %zu, whose %zu bytes are not contiguous "
                     "on the bus. Ask for smaller frames, or turn the IOMMU off",
                     slot, bytes);
}

/* The driver reports success for a pin that it shortened or could not map, so read both back. */
static gfy_status pin(struct datadev *datadev, bool to_gpu, size_t slot, bool *any)
{
    const struct card *card = &datadev->card;
    const struct core *core = &datadev->core;
    size_t bytes = to_gpu ? core->receive_stride : core->send_stride;
    uint8_t *start = (to_gpu ? core->receive : core->send) + slot * bytes;
    struct datadev_pin record = {
        .to_gpu = to_gpu, .address = cuda_address(start), .bytes = (uint32_t)bytes};
    long result = card_control(card, DATADEV_PIN, &record);
    if (result == -EBUSY)
        return error_set(GFY_ERROR_BUSY, "%s is busy: another program owns its GPU core",
                         card->path);
    if (result == -EINVAL && to_gpu && slot)
        return explain_short_pin(slot, bytes);
    TRY(card_explain(card, result, "pin GPU memory, for which BAR1 may lack the room"));
    *any = true;
    uint32_t control;
    uint32_t limit;
    TRY(switch_off(card, &control)); /* one driver switches the engine on with each pin */
    TRY(card_read_core(card, CORE_LIMIT, &limit));
    uint32_t last_slot = (to_gpu ? control : control >> CORE_SEND_SHIFT) & (CORE_ENABLED - 1);
    if (last_slot != slot || limit <= 1)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "the driver could not map GPU memory for the card: run gpuferry doctor");
    return limit == core->receive_stride ? GFY_OK : explain_short_pin(slot, bytes);
}

static gfy_status pin_all(struct datadev *datadev, bool *any)
{
    const struct core *core = &datadev->core;
    for (size_t i = 0; i < core->slots; i++)
        TRY(pin(datadev, true, i, any));
    for (size_t i = 0; core->send && i < core->slots; i++)
        TRY(pin(datadev, false, i, any));
    return GFY_OK;
}

static void set_phase(struct core *core, enum phase phase)
{
    atomic_store(&core->phase, phase);
    os_word_wake_all(&core->phase);
}

static void await_phase_end(struct core *core, enum phase phase)
{
    while (atomic_load(&core->phase) == phase)
        os_word_wait(&core->phase, phase, OS_FOREVER);
}

/* Whether another program has stopped our capture and pinned slots of its own. */
static bool is_anothers(const struct datadev *datadev)
{
    const struct core *core = &datadev->core;
    uint64_t address;
    return core->first_address && card_read_first_address(&datadev->card, &address) == GFY_OK &&
           address && address != core->first_address;
}

static void keep_pins(void *argument)
{
    struct datadev *datadev = argument;
    struct core *core = &datadev->core;
    struct card *card = &datadev->card;
    bool any = false;
    error_keep(&core->pinning, pin_all(datadev, &any));
    if (any)
        card_read_first_address(card, &core->first_address);
    set_phase(core, PHASE_PINNED);
    await_phase_end(core, PHASE_PINNED);
    if (!any || is_anothers(datadev)) {
        card->took_stream_over &= !any;
        return;
    }
    /* A core that is off still writes a header for each frame that it drops. */
    uint32_t control;
    card_route_stream(card, false);
    switch_off(card, &control);
    settle(card);
    /* One driver refuses this after a failed pin. Freeing the memory then does the same. */
    card_control(card, DATADEV_UNPIN_ALL, NULL);
}

gfy_status core_pin(struct datadev *datadev, size_t limit_bytes)
{
    struct core *core = &datadev->core;
    /* Slots that an earlier run left marked free would be filled as they are pinned, under a limit
     * that reaches past their end. So the stream is kept away until all is ready. */
    TRY(card_route_stream(&datadev->card, false));
    core->pin_thread = os_thread_start("gpuferry-pins", keep_pins, datadev);
    if (!core->pin_thread)
        return error_no_memory("a thread");
    await_phase_end(core, PHASE_PINNING);
    TRY(error_raise(&core->pinning));
    /* The driver set the limit to a slot's size, but the firmware counts it from the header's end.
     * Lowering it any sooner would fail the next pin. */
    return card_write_core(&datadev->card, CORE_LIMIT, (uint32_t)limit_bytes);
}

gfy_status core_start(struct datadev *datadev)
{
    struct core *core = &datadev->core;
    uint32_t half = CORE_ENABLED | (uint32_t)(core->slots - 1);
    core->control = core->send ? half | half << CORE_SEND_SHIFT : half;
    core->first_count = core_load(core, CORE_FRAMES);
    TRY(card_write_core(&datadev->card, CORE_CONTROL, core->control));
    return card_route_stream(&datadev->card, true);
}

void core_stop(struct datadev *datadev)
{
    struct core *core = &datadev->core;
    if (!core->pin_thread)
        return;
    set_phase(core, PHASE_ENDING);
    os_thread_join(core->pin_thread);
    core->pin_thread = NULL;
}

gfy_status core_check_running(const struct datadev *datadev)
{
    const struct core *core = &datadev->core;
    uint32_t control = core_load(core, CORE_CONTROL);
    TRY(card_check_answer(&datadev->card, control));
    if (control == core->control && core_load(core, CORE_TAKES_STREAM) & 1 && !is_anothers(datadev))
        return GFY_OK;
    return error_set(GFY_ERROR_IO,
                     "the GPU core of %s was stopped: by another program, or by a reset of the "
                     "card or the GPU",
                     datadev->card.path);
}
