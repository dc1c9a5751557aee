/* The checks of the kernel modules that drive the GPU, or that stand in the way. */
#include "doctor/check/checks.h"

#include <string.h>

static const struct advice install_open = {
    REMEDY_OPEN_MODULES, "Install NVIDIA's open kernel modules, 525 or later, and restart. They "
                         "drive Turing and newer GPUs. With Secure Boot, they must be signed."};
static const struct advice read_version = {
    REMEDY_BY_HAND, "On the host itself, modinfo -F license nvidia prints \"Dual MIT/GPL\" for the "
                    "open modules."};

/* What only a card needs is reported without one too, but as nothing to act on. */
static enum status with_a_card(const struct facts *facts, enum status status)
{
    return has_card_to_set_up(facts) ? status : STATUS_SKIPPED;
}

static const char *unless_a_card(const struct facts *facts)
{
    return has_card_to_set_up(facts) ? "" : " That matters only with a card.";
}

void check_open_modules(struct judgement *judgement, const struct facts *facts)
{
    const struct nvidia_module *module = &facts->nvidia;
    if (nvidia_is_loaded(facts) == ANSWER_NO)
        note(judgement, STATUS_FAIL, NULL, &install_open, "NVIDIA's module is not loaded.");
    else if (module->branch > 0 && module->branch < OLDEST_DRIVER_BRANCH)
        note(judgement, STATUS_FAIL, NULL, &install_open, "Driver %s is older than CUDA 12.0.",
             module->version);
    else if (module->open == ANSWER_YES)
        note(judgement, STATUS_OK, NULL, NULL, "The open kernel modules %s are loaded.",
             module->version);
    else if (module->open == ANSWER_NO)
        note(judgement, has_datadev(facts) ? STATUS_FAIL : STATUS_WARN, NULL, &install_open,
             "The closed kernel modules %s are loaded.", module->version);
    else
        note(judgement, STATUS_UNKNOWN, NULL, &read_version,
             "/proc/driver/nvidia/version is missing, cut short or in a form that is not known.");
}

/* Whether a card is waiting for a driver that cannot be built without the header. */
static bool needs_header_now(const struct facts *facts)
{
    for (size_t i = 0; i < facts->card_count; i++)
        if (device_is_datadev(facts->cards[i].device) &&
            facts->cards[i].datadev.built_for_gpu != ANSWER_YES)
            return true;
    return false;
}

void check_p2p_header(struct judgement *judgement, const struct facts *facts)
{
    static const struct advice install = {
        REMEDY_MODULE_SOURCES, "Install the sources of the running driver, such as Ubuntu's "
                               "nvidia-kernel-source-NNN-open, and build the card's driver again."};
    static const struct advice search = {
        REMEDY_BY_HAND,
        "With the driver loaded, compare nvidia-smi's version with find /usr/src -name nv-p2p.h."};
    const struct header_search *header = &facts->header;
    const char *version = facts->nvidia.version;
    enum status missing = with_a_card(facts, needs_header_now(facts) ? STATUS_FAIL : STATUS_WARN);
    if (header->found == ANSWER_YES)
        note(judgement, STATUS_OK, NULL, NULL, "%s matches the running driver.", header->path);
    else if (header->found == ANSWER_UNKNOWN)
        note(judgement, with_a_card(facts, STATUS_UNKNOWN), NULL, &search,
             "/usr/src cannot be listed.%s", unless_a_card(facts));
    else if (!header->path[0])
        note(judgement, missing, NULL, &install, "There is no nv-p2p.h under /usr/src.%s",
             unless_a_card(facts));
    else if (!version[0])
        note(judgement, with_a_card(facts, STATUS_UNKNOWN), NULL, &search,
             "%s exists, but no running driver's version is known.%s", header->path,
             unless_a_card(facts));
    else
        note(judgement, missing, NULL, &install, "%s is not for the running driver, %s.%s",
             header->path, version, unless_a_card(facts));
}

static void note_option(struct judgement *judgement, const char *name, struct reading value)
{
    static const struct advice set = {
        REMEDY_MODULE_OPTIONS,
        "Put \"options nvidia NVreg_OpenRmEnableUnsupportedGpus=1 "
        "NVreg_EnableStreamMemOPs=1\" in a file in /etc/modprobe.d, and restart."};
    static const struct advice look = {
        REMEDY_MODULE_OPTIONS,
        "With the driver loaded, /proc/driver/nvidia/params lists its options."};
    const struct facts *facts = judgement->facts;
    if (!value.known)
        note(judgement, with_a_card(facts, STATUS_UNKNOWN), NULL, &look,
             "NVreg_%s cannot be read.%s", name, unless_a_card(facts));
    else if (value.value == 0)
        note(judgement, with_a_card(facts, STATUS_WARN), NULL, &set, "NVreg_%s is 0.%s", name,
             unless_a_card(facts));
    else
        note(judgement, with_a_card(facts, STATUS_OK), NULL, NULL, "NVreg_%s is %d.", name,
             value.value);
}

void check_module_options(struct judgement *judgement, const struct facts *facts)
{
    note_option(judgement, "EnableStreamMemOPs", facts->nvidia.stream_operations);
    note_option(judgement, "OpenRmEnableUnsupportedGpus", facts->nvidia.unsupported_gpus);
}

void check_nouveau(struct judgement *judgement, const struct facts *facts)
{
    static const struct advice block = {
        REMEDY_BLOCK_NOUVEAU, "Blacklist it in /etc/modprobe.d, boot with nouveau.modeset=0 "
                              "rd.driver.blacklist=nouveau, and rebuild the initramfs."};
    static const struct advice look = {REMEDY_BY_HAND,
                                       "On the host itself, run lsmod | grep nouveau."};
    size_t taken = 0;
    for (size_t i = 0; i < facts->gpu_count; i++) {
        const struct device *device = facts->gpus[i].device;
        if (!device ||
            (strcmp(device->driver, "nouveau") != 0 && strcmp(device->driver, "NovaCore") != 0))
            continue;
        note(judgement, STATUS_FAIL, device, &block, "%s is driven by %s.",
             label_of_device(device).text, device->driver);
        taken++;
    }
    if (taken > 0)
        return;
    enum status loaded = nvidia_is_loaded(facts) == ANSWER_YES ? STATUS_WARN : STATUS_FAIL;
    if (facts->modules.nouveau == ANSWER_YES && strstr(facts->boot_options, "nouveau"))
        note(judgement, loaded, NULL, &block, "nouveau is loaded, although the boot line has %s.",
             facts->boot_options);
    else if (facts->modules.nouveau == ANSWER_YES)
        note(judgement, loaded, NULL, &block,
             "nouveau is loaded, and may take the GPU first at any start.");
    else if (facts->modules.nouveau == ANSWER_NO)
        note(judgement, STATUS_OK, NULL, NULL, "nouveau is not loaded.");
    else
        note(judgement, STATUS_UNKNOWN, NULL, &look, "/proc/modules is missing or cut short.");
}

void check_module_users(struct judgement *judgement, const struct facts *facts)
{
    static const struct advice stop = {
        REMEDY_STOP_USERS, "Before you replace the modules, stop these with systemctl, from a text "
                           "console or over ssh. Or restart afterwards instead."};
    static const struct advice find = {
        REMEDY_BY_HAND, "sudo fuser -v /dev/nvidia* names the programs that use them."};
    enum status in_use = with_a_card(facts, STATUS_WARN);
    struct reading uses = facts->modules.outside_uses;
    size_t named = 0;
    for (size_t i = 0; i < SERVICE_COUNT; i++) {
        if (!facts->running[i] && !facts->enabled[i])
            continue;
        note(judgement, in_use, NULL, &stop, "%s %s.%s", services[i].name,
             facts->running[i] ? "is running" : "starts with the system", unless_a_card(facts));
        named++;
    }
    if (named > 0)
        return;
    if (uses.known && uses.value > 0)
        note(judgement, in_use, NULL, &find, "%s is using NVIDIA's modules.%s",
             facts->modules.drives_display ? "A display" : "Some program", unless_a_card(facts));
    else if (uses.known || facts->modules.nvidia == ANSWER_NO)
        note(judgement, STATUS_OK, NULL, NULL, "No program is using NVIDIA's modules.");
    else
        note(judgement, with_a_card(facts, STATUS_UNKNOWN), NULL, &find,
             "/proc/modules does not say whether NVIDIA's modules are in use.%s",
             unless_a_card(facts));
}
