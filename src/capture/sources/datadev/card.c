/* A datadev card's device node: opening it, its errors, and who has its stream. */
#include "capture/sources/datadev/datadev.h"

#include "os/clock.h"
#include "os/pages.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define FAMILY "datadev"
/* Nodes are numbered in decimal, or by their PCI bus in two hexadecimal digits. */
#define MAX_CARDS 32
#define PCI_BUSES 256
/* Reading a register takes longer than sending a small frame. */
#define PRESENCE_PERIOD_NS (100 * OS_MILLISECOND)

gfy_status card_explain(const struct card *card, long result, const char *action)
{
    if (result >= 0)
        return GFY_OK;
    /* The driver refuses most things with a bare -1, which reads as EPERM. */
    if (result == -EPERM)
        return error_set(GFY_ERROR_IO,
                         "%s: cannot %s: the driver refused, and gives its reason in the kernel's "
                         "log (dmesg)",
                         card->path, action);
    return error_set(GFY_ERROR_IO, "%s: cannot %s: %s", card->path, action,
                     os_error_describe((int)-result).text);
}

long card_control(const struct card *card, unsigned long command, void *argument)
{
    return card->calls->control(card->descriptor, command, argument);
}

static gfy_status explain_opening(const struct card *card, int error)
{
    if (error == ENOENT || error == ENODEV || error == ENXIO)
        return error_set(GFY_ERROR_IO,
                         "there is no card at %s. Is the datadev driver loaded? To see the "
                         "devices, run gpuferry capture --list",
                         card->path);
    if (error == EACCES || error == EPERM)
        return error_set(GFY_ERROR_IO,
                         "no permission to read and write %s. Check the node's mode, and in a "
                         "container that the device was passed in",
                         card->path);
    if (error == ENOTTY)
        return error_set(GFY_ERROR_IO, "%s is not a datadev card, such as /dev/datadev_0",
                         card->path);
    return card_explain(card, -error, "open it");
}

static gfy_status open_node(struct card *card, const char *name)
{
    const char *folder = "";
    if (!name[strspn(name, "0123456789abcdef")])
        folder = "/dev/" FAMILY "_";
    else if (!strchr(name, '/') && !strncmp(name, FAMILY, strlen(FAMILY)))
        folder = "/dev/";
    if ((size_t)snprintf(card->path, sizeof card->path, "%s%s", folder, name) >= sizeof card->path)
        return error_set(GFY_ERROR_ARGUMENT, "a device's path has at most %zu bytes",
                         sizeof card->path - 1);
    const struct os_device_calls *calls = os_device_calls();
    card->descriptor = calls->open(card->path, FAMILY);
    if (card->descriptor < 0)
        return explain_opening(card, -card->descriptor);
    card->calls = calls;
    return GFY_OK;
}

static gfy_status ask(const struct card *card, enum datadev_command command, size_t *answer)
{
    long result = card_control(card, command, NULL);
    *answer = (size_t)result;
    return card_explain(card, result, "ask the driver about itself");
}

static gfy_status read_register(const struct card *card, uint64_t offset, uint32_t *value)
{
    struct datadev_register record = {.offset = offset};
    long result = card_control(card, DATADEV_READ_REGISTER, &record);
    *value = record.value;
    return card_explain(card, result, "read a register");
}

gfy_status card_read_core(const struct card *card, enum core_register offset, uint32_t *value)
{
    return read_register(card, DATADEV_CORE_START + offset, value);
}

gfy_status card_write_core(const struct card *card, enum core_register offset, uint32_t value)
{
    struct datadev_register record = {.offset = DATADEV_CORE_START + offset, .value = value};
    return card_explain(card, card_control(card, DATADEV_WRITE_REGISTER, &record),
                        "write a register");
}

gfy_status card_check_answer(const struct card *card, uint32_t value)
{
    if (value != UINT32_MAX)
        return GFY_OK;
    return error_set(GFY_ERROR_IO, "%s no longer answers: it was removed, reset or reprogrammed",
                     card->path);
}

gfy_status card_check_presence(const struct card *card, uint64_t *checked_ns)
{
    uint32_t has_core;
    uint64_t now_ns = os_clock_ns();
    if (now_ns - *checked_ns < PRESENCE_PERIOD_NS)
        return GFY_OK;
    *checked_ns = now_ns;
    TRY(read_register(card, DATADEV_HAS_CORE, &has_core));
    return card_check_answer(card, has_core);
}

gfy_status card_read_first_address(const struct card *card, uint64_t *address)
{
    uint32_t low;
    uint32_t high;
    TRY(card_read_core(card, CORE_FIRST_ADDRESS_LOW, &low));
    TRY(card_read_core(card, CORE_FIRST_ADDRESS_HIGH, &high));
    *address = (uint64_t)high << 32 | low;
    return GFY_OK;
}

/* Asks the firmware, since a driver built without GPU support knows nothing of the core. */
static gfy_status find_core(struct card *card)
{
    uint32_t value;
    TRY(read_register(card, DATADEV_HAS_CORE, &value));
    if (value != 1)
        return GFY_OK;
    TRY(card_read_core(card, CORE_VERSION, &value));
    card->core = (uint8_t)value;
    return GFY_OK;
}

gfy_status card_open(struct card *card, const char *name)
{
    size_t interface;
    TRY(open_node(card, name));
    TRY(ask(card, DATADEV_ASK_INTERFACE, &interface));
    if (interface != DATADEV_INTERFACE)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "the driver of %s has interface version %zu, and gpuferry knows only "
                         "version %d",
                         card->path, interface, DATADEV_INTERFACE);
    TRY(ask(card, DATADEV_ASK_BUFFER_BYTES, &card->buffer_bytes));
    TRY(ask(card, DATADEV_ASK_BUFFERS, &card->buffers));
    TRY(ask(card, DATADEV_ASK_RECEIVE_BUFFERS, &card->receive_buffers));
    if (!card->buffer_bytes || card->buffer_bytes % os_page_bytes() ||
        card->receive_buffers > card->buffers)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "the %zu buffers of %s, of %zu bytes each, cannot be mapped. Load the "
                         "driver with a cfgSize of whole pages",
                         card->buffers, card->path, card->buffer_bytes);
    return find_core(card);
}

/* Version 3 is the first in which the register is sure to exist. */
static bool can_route_stream(const struct card *card)
{
    return card->core >= 3 && card->core <= DATADEV_NEWEST_CORE;
}

gfy_status card_route_stream(struct card *card, bool to_gpu)
{
    uint32_t now;
    if (!can_route_stream(card))
        return GFY_OK;
    TRY(card_read_core(card, CORE_TAKES_STREAM, &now));
    if ((now & 1) == to_gpu)
        return GFY_OK;
    if (!card->took_stream_over)
        card->took_stream = now;
    card->took_stream_over = true;
    return card_write_core(card, CORE_TAKES_STREAM, to_gpu);
}

gfy_status card_check_core_is_idle(const struct card *card)
{
    uint32_t control = 0;
    uint32_t limit = 0;
    if (card->core && card->core <= DATADEV_NEWEST_CORE)
        TRY(card_read_core(card, CORE_CONTROL, &control));
    /* A first pin can leave the control word at zero, and shows only in the limit. */
    if (card->core >= DATADEV_OLDEST_CORE && card->core <= DATADEV_NEWEST_CORE)
        TRY(card_read_core(card, CORE_LIMIT, &limit));
    if (card->core < DATADEV_OLDEST_CORE)
        control &= OLD_CORE_ENABLES;
    if (!control && limit <= 1)
        return GFY_OK;
    return error_set(GFY_ERROR_BUSY,
                     "%s is busy: another program has it writing into GPU memory. If none is "
                     "running, reload the driver",
                     card->path);
}

bool card_has_host_reader(const struct card *card)
{
    uint8_t first[DATADEV_DESTINATIONS / 8] = {1};
    int probe = card->calls->open(card->path, FAMILY);
    if (probe < 0)
        return false;
    bool claimed = card->calls->control(probe, DATADEV_CLAIM, first) < 0;
    card->calls->close(probe);
    return claimed;
}

bool card_lock(const struct card *card, enum os_device_lock lock)
{
    return card->calls->lock(card->descriptor, lock) != -EWOULDBLOCK;
}

void card_close(struct card *card)
{
    if (!card->calls)
        return;
    if (card->took_stream_over && card_lock(card, OS_DEVICE_EXCLUSIVE))
        card_write_core(card, CORE_TAKES_STREAM, card->took_stream);
    /* A child process that shares the descriptor would keep the lock. */
    card_lock(card, OS_DEVICE_UNLOCKED);
    card->calls->close(card->descriptor);
    card->calls = NULL;
}

static void visit_card(const char *number, capture_visitor *visit, void *context)
{
    struct card card = {0};
    char source[sizeof card.path + sizeof FAMILY];
    char core[32] = "no GPU core";
    gfy_status status = card_open(&card, number);
    snprintf(source, sizeof source, FAMILY ":%s", card.path);
    if (card.core)
        snprintf(core, sizeof core, "GPU core %u", card.core);
    if (status == GFY_OK)
        error_format("SLAC datadev card: %s, %zu receive buffers of %zu bytes", core,
                     card.receive_buffers, card.buffer_bytes);
    if (card.descriptor != -ENOENT)
        visit(context, source, gfy_last_error());
    card_close(&card);
}

void card_list(capture_visitor *visit, void *context)
{
    char number[8];
    for (unsigned i = 0; i < MAX_CARDS; i++) {
        snprintf(number, sizeof number, "%u", i);
        visit_card(number, visit, context);
    }
    for (unsigned bus = 0; bus < PCI_BUSES; bus++) {
        unsigned tens = bus / 16;
        bool seen = tens && bus % 16 < 10 && tens * 10 + bus % 16 < MAX_CARDS;
        snprintf(number, sizeof number, "%02x", bus);
        if (!seen)
            visit_card(number, visit, context);
    }
}
