/* The checks of how each device is plugged in: its link, its window and its NUMA node. */
#include "doctor/check/checks.h"

#include "base/number.h"
#include "quantity.h"

#include <stdio.h>

/* The size without Resizable BAR. The driver keeps about 32 MiB of it for itself. */
#define SMALL_BAR1_BYTES (256 * MIB)

static const struct advice use_lspci = {REMEDY_BY_HAND,
                                        "On the host itself, sudo lspci -vv shows it."};

/* Returns whether the GPU is missing from sysfs, as in a sandbox. */
static bool note_if_hidden(struct judgement *judgement, const struct gpu *gpu)
{
    if (!gpu->device)
        note(judgement, STATUS_UNKNOWN, NULL, &use_lspci, "%s is not in /sys/bus/pci/devices.",
             label_of_gpu(gpu).text);
    return !gpu->device;
}

static struct quantity spell_link(unsigned speed_mts, unsigned lanes)
{
    struct quantity link;
    snprintf(link.text, sizeof link.text, "%g GT/s x%u", speed_mts / 1000.0, lanes);
    return link;
}

static bool is_readable(const struct link *link)
{
    return link->speed_mts && link->lanes && link->speed_mts <= link->best_speed_mts &&
           link->lanes <= link->best_lanes;
}

/* The best that both ends can do. A hypervisor makes up the abilities of its ports. */
static struct link best_in_slot(const struct facts *facts, const struct device *device)
{
    struct link best = device->link;
    if (!device->parent || facts->virtual_machine == ANSWER_YES)
        return best;
    const struct link *port = &device->parent->link;
    if (port->best_speed_mts >= best.speed_mts && port->best_speed_mts < best.best_speed_mts)
        best.best_speed_mts = port->best_speed_mts;
    if (port->best_lanes >= best.lanes && port->best_lanes < best.best_lanes)
        best.best_lanes = port->best_lanes;
    return best;
}

static const struct advice reseat = {
    REMEDY_BY_HAND, "Reseat it, remove any riser, and look in the firmware's settings for a speed "
                    "limit, or for lanes that its slot shares with another."};

static void note_link(struct judgement *judgement, const struct device *device)
{
    static const struct advice other_slot = {REMEDY_BY_HAND,
                                             "Move it to a faster slot, if the board has one."};
    static const struct advice load_gpu = {
        REMEDY_BY_HAND, "Run the doctor again while gpuferry bench keeps the GPU busy."};
    const struct link *link = &device->link;
    struct link slot = best_in_slot(judgement->facts, device);
    struct label label = label_of_device(device);
    struct quantity now = spell_link(link->speed_mts, link->lanes);
    struct quantity best = spell_link(link->best_speed_mts, link->best_lanes);
    bool slow = link->speed_mts < slot.best_speed_mts;
    if (!is_readable(link))
        note(judgement, STATUS_UNKNOWN, device, &use_lspci, "%s: its link cannot be read.",
             label.text);
    else if (link->lanes < slot.best_lanes || (slow && !device_is_gpu(device)))
        note(judgement, STATUS_WARN, device, &reseat, "%s trained at %s, but can do %s.",
             label.text, now.text, best.text);
    else if (slot.best_lanes < link->best_lanes || slot.best_speed_mts < link->best_speed_mts)
        note(judgement, STATUS_WARN, device, &other_slot, "%s can do %s, but its slot only %s.",
             label.text, best.text, spell_link(slot.best_speed_mts, slot.best_lanes).text);
    else if (slow)
        note(judgement, STATUS_UNKNOWN, device, &load_gpu,
             "%s is at %s and can do %s. An idle GPU slows its link, so this may be no fault.",
             label.text, now.text, best.text);
    else
        note(judgement, STATUS_OK, device, NULL, "%s runs at its full %s.", label.text, now.text);
}

/* Below a root port, every second bridge is a switch's own link towards the processor. */
static void note_uplinks(struct judgement *judgement, const struct device *device, bool *seen)
{
    const struct facts *facts = judgement->facts;
    for (const struct device *port = device->parent; port; port = port->parent) {
        if (port->depth % 2 == 0 || seen[port - facts->devices] || !is_readable(&port->link))
            continue;
        seen[port - facts->devices] = true;
        struct link slot = best_in_slot(facts, port);
        /* Some GPUs sit behind a bridge of their own, whose link idles with them. */
        if (slot.lanes < slot.best_lanes ||
            (slot.speed_mts < slot.best_speed_mts && slot.speed_mts < device->link.speed_mts))
            note(judgement, STATUS_WARN, port, &reseat,
                 "The switch at %s trained at %s, but can do %s.", port->address,
                 spell_link(slot.speed_mts, slot.lanes).text,
                 spell_link(slot.best_speed_mts, slot.best_lanes).text);
    }
}

void check_link(struct judgement *judgement, const struct facts *facts)
{
    bool seen[MAX_DEVICES] = {false};
    for (size_t i = 0; i < facts->gpu_count; i++) {
        if (note_if_hidden(judgement, &facts->gpus[i]))
            continue;
        note_link(judgement, facts->gpus[i].device);
        note_uplinks(judgement, facts->gpus[i].device, seen);
    }
    for (size_t i = 0; i < facts->card_count; i++) {
        note_link(judgement, facts->cards[i].device);
        note_uplinks(judgement, facts->cards[i].device, seen);
    }
    if (facts->card_count + facts->gpu_count == 0)
        note(judgement, STATUS_SKIPPED, NULL, NULL, "There is no GPU or card.");
}

void check_bar1(struct judgement *judgement, const struct facts *facts)
{
    static const struct advice enlarge = {
        REMEDY_BY_HAND,
        "Keep the capture ring smaller, or switch on Above 4G Decoding and Resizable "
        "BAR in the firmware's settings. Not every GPU's window can grow."};
    static const struct advice assign = {
        REMEDY_BY_HAND, "Switch on Above 4G Decoding in the firmware's settings, or boot with "
                        "pci=realloc. A virtual machine needs a larger 64-bit PCI window."};
    for (size_t i = 0; i < facts->gpu_count; i++) {
        const struct gpu *gpu = &facts->gpus[i];
        struct label label = label_of_gpu(gpu);
        struct quantity size = quantity_bytes(gpu->bar1.bytes);
        if (note_if_hidden(judgement, gpu))
            continue;
        if (gpu->bar1.state == BAR_UNREADABLE)
            note(judgement, STATUS_UNKNOWN, gpu->device, &use_lspci,
                 "%s: the list of its windows cannot be read.", label.text);
        else if (gpu->bar1.state == BAR_UNASSIGNED)
            note(judgement, STATUS_FAIL, gpu->device, &assign, "%s was given no address for BAR1.",
                 label.text);
        else if (gpu->bar1.bytes <= SMALL_BAR1_BYTES)
            note(judgement, STATUS_WARN, gpu->device, &enlarge,
                 "%s has a window of only %s, and the driver keeps part of it.", label.text,
                 size.text);
        else
            note(judgement, STATUS_OK, gpu->device, NULL, "%s has a window of %s.", label.text,
                 size.text);
    }
}

/* `gpu` is where a card's data goes, and NULL for a GPU itself. */
static void note_node(struct judgement *judgement, const struct device *device,
                      const struct device *gpu)
{
    static const struct advice compare = {
        REMEDY_BY_HAND,
        "Compare numactl --cpunodebind=N --membind=N gpuferry bench for each node N, "
        "and run on the fastest. A firmware update may supply the node."};
    static const struct advice move = {REMEDY_BY_HAND,
                                       "Move the card to a slot on the GPU's node."};
    struct label label = label_of_device(device);
    int node = device->node.value;
    if (!device->node.known)
        note(judgement, STATUS_UNKNOWN, device, &compare, "%s: its node cannot be read.",
             label.text);
    else if (gpu && node >= 0 && gpu->node.known && gpu->node.value >= 0 && gpu->node.value != node)
        note(judgement, STATUS_WARN, device, &move, "%s is on node %d, but GPU %s is on node %d.",
             label.text, node, gpu->address, gpu->node.value);
    else if (node >= 0)
        note(judgement, STATUS_OK, device, NULL, "%s is on node %d.", label.text, node);
    else if (judgement->facts->several_nodes == ANSWER_NO)
        note(judgement, STATUS_OK, device, NULL, "%s is on the only node.", label.text);
    else
        note(judgement, STATUS_UNKNOWN, device, &compare,
             "%s: the firmware does not say which node it is on.", label.text);
}

void check_numa(struct judgement *judgement, const struct facts *facts)
{
    for (size_t i = 0; i < facts->gpu_count; i++)
        if (!note_if_hidden(judgement, &facts->gpus[i]))
            note_node(judgement, facts->gpus[i].device, NULL);
    for (size_t i = 0; i < facts->card_count; i++)
        note_node(judgement, facts->cards[i].device, judgement->targets[i]->device);
}
