/* The checks of what lies between two devices: the IOMMU, the ports and the shape of the tree. */
#include "doctor/check/checks.h"
#include "doctor/check/path.h"
#include "doctor/parse/scan.h"

#include "base/number.h"

/* Before it, Arm's IOMMU driver cannot share page tables with a device that it does not translate.
 */
#define FIRST_GRACE_PASSTHROUGH_KERNEL 611

static const struct advice pass_through = {
    REMEDY_IOMMU_PASSTHROUGH,
    "Boot with iommu=pt (on Arm, iommu.passthrough=1). The host's devices can then reach all of "
    "memory, so a faulty or hostile one is no longer contained; virtual machines stay isolated. "
    "iommu=off gives up that too, and is the last resort."};
static const struct advice find_override = {
    REMEDY_BY_HAND,
    "Something overrides the boot line: the kernel always translates for ports that it distrusts, "
    "such as Thunderbolt, and with memory encryption. sudo dmesg | grep -i iommu says more."};
static const struct advice ask_hypervisor = {
    REMEDY_BY_HAND, "Leave the hypervisor's IOMMU on. If the first transfers do not arrive, boot "
                    "this guest with iommu=pt, which lets its devices reach all of its memory."};
static const struct advice read_group = {
    REMEDY_BY_HAND, "On the host itself, sudo dmesg | grep -i 'default domain' says whether the "
                    "kernel translates."};
static const struct advice reclaim = {
    REMEDY_BY_HAND, "Unbind it from vfio-pci and give it back to its own driver."};

static const struct advice let_translate = {
    REMEDY_BY_HAND, "If CUDA makes no context, boot with iommu.passthrough=0, or use Linux 6.11 or "
                    "later. NVIDIA's own builds of older kernels may have the fix."};

/* A Grace GPU reaches the host's memory through the IOMMU, so advice for x86 would break it. */
static bool note_on_grace(struct judgement *judgement, const struct device *device)
{
    const struct facts *facts = judgement->facts;
    struct label label = label_of_device(device);
    bool is_old = facts->kernel.known && facts->kernel.value < FIRST_GRACE_PASSTHROUGH_KERNEL;
    if (device->iommu == IOMMU_TRANSLATING)
        note(judgement, STATUS_OK, device, NULL,
             "%s is translated (group type %s), as is right on Grace.", label.text,
             device->iommu_type);
    else if (device->iommu == IOMMU_IDENTITY && device_is_gpu(device) && is_old)
        note(judgement, STATUS_WARN, device, &let_translate,
             "%s is not translated, which on Grace can stop CUDA before Linux 6.11.", label.text);
    else
        return false;
    return true;
}

static bool boots_untranslated(const struct facts *facts)
{
    static const char *const options[] = {"iommu=pt", "iommu.passthrough=1", "iommu=off",
                                          "intel_iommu=off", "amd_iommu=off"};
    struct slice line = slice_of(facts->boot_options);
    struct slice word;
    while (scan_word(&line, &word))
        for (size_t i = 0; i < COUNT_OF(options); i++)
            if (slice_is(word, options[i]))
                return true;
    return false;
}

/* `grave` is what translation costs this device on bare metal. */
static void note_translation(struct judgement *judgement, const struct device *device,
                             enum status grave)
{
    const struct facts *facts = judgement->facts;
    struct label label = label_of_device(device);
    const char *type = device->iommu_type;
    if (grave == STATUS_SKIPPED)
        note(judgement, grave, device, NULL,
             "%s is translated (group type %s). That matters only with a card or a second GPU.",
             label.text, type);
    else if (facts->virtual_machine == ANSWER_YES)
        note(judgement, STATUS_WARN, device, &ask_hypervisor,
             "%s is translated (group type %s). That is normal in a virtual machine, where the "
             "hypervisor decides whether devices reach each other.",
             label.text, type);
    else if (boots_untranslated(facts))
        note(judgement, grave, device, &find_override,
             "%s is translated (group type %s), although the boot line has %s.", label.text, type,
             facts->boot_options);
    else
        note(judgement, grave, device, &pass_through, "%s is translated (group type %s).",
             label.text, type);
}

static void note_iommu(struct judgement *judgement, const struct device *device, enum status grave)
{
    struct label label = label_of_device(device);
    bool guest = judgement->facts->virtual_machine == ANSWER_YES;
    if (facts_show_grace(judgement->facts) && note_on_grace(judgement, device))
        return;
    switch (device->iommu) {
    case IOMMU_ABSENT:
        note(judgement, STATUS_OK, device, NULL, "%s is behind no IOMMU%s.", label.text,
             guest ? " that this virtual machine can see" : "");
        break;
    case IOMMU_IDENTITY:
        note(judgement, STATUS_OK, device, NULL, "%s is not translated (group type identity).",
             label.text);
        break;
    case IOMMU_TRANSLATING:
        note_translation(judgement, device, grave);
        break;
    case IOMMU_TAKEN:
        note(judgement, grave, device, &reclaim, "%s is taken from the host (group type %s).",
             label.text, device->iommu_type);
        break;
    case IOMMU_UNREADABLE:
        note(judgement, STATUS_UNKNOWN, device, &read_group,
             "%s is in an IOMMU group whose type cannot be read.", label.text);
        break;
    }
}

void check_iommu(struct judgement *judgement, const struct facts *facts)
{
    /* Copies between GPUs are tested and have another way to go. A card's writes have neither. */
    enum status for_peers = count_usable_gpus(facts) > 1 ? STATUS_WARN : STATUS_SKIPPED;
    for (size_t i = 0; i < facts->card_count; i++)
        note_iommu(judgement, facts->cards[i].device, STATUS_FAIL);
    for (size_t i = 0; i < facts->gpu_count; i++) {
        const struct gpu *gpu = &facts->gpus[i];
        if (gpu->device)
            note_iommu(judgement, gpu->device,
                       is_target(judgement, gpu->device) ? STATUS_FAIL : for_peers);
        else
            note(judgement, STATUS_UNKNOWN, NULL, &read_group, "%s is not in /sys/bus/pci/devices.",
                 label_of_gpu(gpu).text);
    }
    if (facts->card_count + facts->gpu_count == 0)
        note(judgement, STATUS_SKIPPED, NULL, NULL, "There is no GPU or card.");
}

static const struct advice trace_by_hand = {REMEDY_BY_HAND,
                                            "On the host itself, lspci -tv draws the tree."};

/* The ports on the paths that matter. */
struct ports {
    const struct device *devices;
    bool on_path[MAX_DEVICES];
    size_t paths, untraced;
};

static void mark_path(struct ports *ports, const struct device *from, const struct device *to)
{
    const struct device *hops[MAX_HOPS];
    size_t count = path_hops(from, to, hops);
    ports->paths++;
    ports->untraced += count == 0;
    for (size_t i = 1; i + 1 < count; i++)
        ports->on_path[hops[i] - ports->devices] = true;
}

static bool talk_over_pcie(const struct facts *facts, const struct gpu *one,
                           const struct gpu *other)
{
    const struct driver_answers *driver = &facts->driver;
    if (!one->answers || !other->answers)
        return driver->state != DRIVER_ANSWERED || driver->emulated;
    ptrdiff_t a = one->answers - driver->gpus;
    ptrdiff_t b = other->answers - driver->gpus;
    const struct driver_pair *pair = a < b ? &driver->pairs[a][b] : &driver->pairs[b][a];
    return pair->offered != ANSWER_NO && pair->nvlink != ANSWER_YES;
}

/* Returns whether the port is known to let traffic pass. */
static bool note_port(struct judgement *judgement, const struct device *port)
{
    static const struct advice clear = {
        REMEDY_CLEAR_ACS,
        "Switch ACS off in the firmware's settings, or clear these ports' redirect bits with "
        "setpci after each start. Devices below them can then reach each other unchecked, so pass "
        "none of those to a virtual machine."};
    static const struct advice leave = {
        REMEDY_BY_HAND, "In a virtual machine these ports are the hypervisor's own, and it needs "
                        "ACS. Ask its administrator whether the devices can reach each other."};
    static const struct advice be_root = {REMEDY_BY_HAND, "Run sudo gpuferry doctor."};
    static const struct advice use_lspci = {REMEDY_BY_HAND,
                                            "sudo lspci -vvv shows each port's ACSCtl line."};
    bool guest = judgement->facts->virtual_machine == ANSWER_YES;
    struct acs acs = port->acs;
    if (acs.state == ACS_ABSENT || (acs.state == ACS_PRESENT && !(acs.control & ACS_REDIRECT_BITS)))
        return true;
    if (acs.state == ACS_PRESENT)
        note(judgement, STATUS_WARN, port, guest ? &leave : &clear,
             "Port %s redirects (ACS control 0x%04x).", port->address, acs.control);
    else if (acs.state == ACS_NEEDS_ROOT)
        note(judgement, STATUS_UNKNOWN, port, &be_root, "Port %s shows its ACS only to root.",
             port->address);
    else
        note(judgement, STATUS_UNKNOWN, port, &use_lspci, "Port %s: its configuration space %s.",
             port->address,
             acs.state == ACS_DAMAGED ? "is cut short or damaged" : "cannot be read");
    return false;
}

void check_acs(struct judgement *judgement, const struct facts *facts)
{
    struct ports ports = {.devices = facts->devices};
    if (facts_show_grace(facts)) {
        note(judgement, STATUS_SKIPPED, NULL, NULL,
             "On Grace, ACS works with the IOMMU. Keep the settings of the system's maker.");
        return;
    }
    for (size_t i = 0; i < facts->card_count; i++)
        mark_path(&ports, facts->cards[i].device, judgement->targets[i]->device);
    for (size_t i = 0; i < facts->gpu_count; i++)
        for (size_t j = 0; j < i; j++)
            if (talk_over_pcie(facts, &facts->gpus[i], &facts->gpus[j]))
                mark_path(&ports, facts->gpus[i].device, facts->gpus[j].device);
    size_t clear = 0;
    for (size_t i = 0; i < facts->device_count; i++)
        clear += ports.on_path[i] && note_port(judgement, &facts->devices[i]);
    if (ports.untraced > 0)
        note(judgement, STATUS_UNKNOWN, NULL, &trace_by_hand,
             "%zu of the %zu paths cannot be traced.", ports.untraced, ports.paths);
    else if (ports.paths == 0)
        note(judgement, STATUS_SKIPPED, NULL, NULL, "No card or GPU sends to a GPU over PCIe.");
    else if (judgement->statuses[CHECK_ACS] == STATUS_SKIPPED)
        note(judgement, STATUS_OK, NULL, NULL, "No port on the way redirects (%zu examined).",
             clear);
}

void check_topology(struct judgement *judgement, const struct facts *facts)
{
    static const struct advice move = {
        REMEDY_BY_HAND, "Move the card or the GPU to a slot on the other's switch or root complex. "
                        "The board's manual shows which slots belong together."};
    static const struct {
        enum status status;
        const struct advice *advice;
    } by_kind[] = {
        [PATH_SWITCH] = {STATUS_OK, NULL},
        [PATH_ROOT_COMPLEX] = {STATUS_OK, NULL},
        [PATH_HOST_BRIDGES] = {STATUS_WARN, &move},
        [PATH_UNKNOWN] = {STATUS_UNKNOWN, &trace_by_hand},
        [PATH_SOCKETS] = {STATUS_FAIL, &move},
    };
    for (size_t i = 0; i < facts->card_count; i++) {
        const struct device *card = facts->cards[i].device;
        const struct gpu *gpu = judgement->targets[i];
        enum path_kind kind = path_kind(card, gpu->device);
        note(judgement, by_kind[kind].status, card, by_kind[kind].advice,
             "The path from card %s to %s%s %s.", card->address, label_of_gpu(gpu).text,
             facts->gpu_count > 1 ? ", its best," : "", path_phrase(kind));
    }
    if (facts->card_count == 0)
        note(judgement, STATUS_SKIPPED, NULL, NULL, "There is no card.");
}
