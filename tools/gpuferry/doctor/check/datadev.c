/* The check of SLAC's FPGA cards: their driver, how it was built, and their firmware. */
#include "doctor/check/checks.h"

#include <string.h>

#define INTERFACE_VERSION 6
/* Older cores lay out their registers otherwise, and SLAC's own tools refuse them too. */
#define OLDEST_CORE_VERSION 4

static const struct advice build = {
    REMEDY_BY_HAND,
    "Build datadev against NVIDIA's open modules and load it, as " SLAC_GUIDE " describes."};
static const struct advice flash = {
    REMEDY_BY_HAND,
    "Load firmware with GpuAsyncCore 4 or later, which SLAC's axi-pcie-core has from v6.4.0."};
static const struct advice look = {
    REMEDY_BY_HAND, "Read /proc/datadev_*, or run gpuferry capture datadev, which asks the card."};
static const struct advice list = {REMEDY_BY_HAND,
                                   "On the host itself, lspci -d 1a4a: lists SLAC's cards."};

static void note_silent_card(struct judgement *judgement, const struct device *card)
{
    bool bound = strcmp(card->driver, "datadev") == 0;
    enum answer loaded = judgement->facts->modules.datadev;
    if (card->driver[0] && !bound)
        note(judgement, STATUS_FAIL, card, &build, "Card %s is driven by %s, not by datadev.",
             card->address, card->driver);
    else if (!bound && loaded == ANSWER_NO)
        note(judgement, STATUS_FAIL, card, &build, "Card %s has no driver: datadev is not loaded.",
             card->address);
    else
        note(judgement, STATUS_UNKNOWN, card, &look, "Card %s has no status file in /proc.",
             card->address);
}

static void note_card(struct judgement *judgement, const struct device *card,
                      const struct datadev_status *status)
{
    struct reading core = status->core_version;
    if (status->interface_version.known && status->interface_version.value != INTERFACE_VERSION)
        note(judgement, STATUS_FAIL, card, &build,
             "Card %s: datadev has interface version %d, and gpuferry speaks %d.", card->address,
             status->interface_version.value, INTERFACE_VERSION);
    else if (status->built_for_gpu == ANSWER_NO)
        note(judgement, STATUS_FAIL, card, &build,
             "Card %s: datadev was built without GPU support.", card->address);
    else if (status->built_for_gpu == ANSWER_YES && status->gpu_enabled == ANSWER_NO)
        note(judgement, STATUS_FAIL, card, &flash,
             "Card %s: its firmware has no GPU core that this datadev knows.", card->address);
    else if (status->gpu_enabled == ANSWER_NO)
        note(judgement, STATUS_FAIL, card, &build,
             "Card %s: either datadev or the firmware was built without GPU support.",
             card->address);
    else if (core.known && core.value < OLDEST_CORE_VERSION)
        note(judgement, STATUS_FAIL, card, &flash,
             "Card %s: its firmware's GPU core is version %d.", card->address, core.value);
    else if (status->gpu_enabled == ANSWER_YES && core.known)
        note(judgement, STATUS_OK, card, NULL,
             "Card %s: datadev has GPU support, and the firmware has GPU core %d.", card->address,
             core.value);
    else
        note(judgement, STATUS_UNKNOWN, card, &look,
             "Card %s: datadev's status does not show both GPU support and the firmware's core.",
             card->address);
}

void check_datadev(struct judgement *judgement, const struct facts *facts)
{
    for (size_t i = 0; i < facts->card_count; i++) {
        const struct card *card = &facts->cards[i];
        if (card->datadev.found)
            note_card(judgement, card->device, &card->datadev);
        else if (device_is_datadev(card->device))
            note_silent_card(judgement, card->device);
    }
    for (size_t i = 0; i < facts->device_count; i++)
        if (device_may_be_datadev(&facts->devices[i]))
            note(judgement, STATUS_UNKNOWN, &facts->devices[i], &list,
                 "Device %s cannot be identified, and may be a card.", facts->devices[i].address);
    if (!facts->devices_listed)
        note(judgement, STATUS_UNKNOWN, NULL, &list, "The PCI devices cannot be listed.");
    if (judgement->statuses[CHECK_DATADEV] == STATUS_SKIPPED)
        note(judgement, STATUS_SKIPPED, NULL, NULL, "No SLAC card was found.");
}
