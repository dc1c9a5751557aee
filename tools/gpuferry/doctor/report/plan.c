/* Prints the fixes as a shell script, for its reader to check and to run. */
#include "doctor/report/report.h"
#include "text.h"

#include "base/number.h"

#include <stdarg.h>
#include <string.h>

/* The branch in SLAC's guide, for a host that has no usable driver yet. */
#define SUGGESTED_BRANCH 590
/* Ubuntu packages the open modules of older branches no more. */
#define OLDEST_PACKAGED_BRANCH 535

enum family {
    FAMILY_OTHER,
    FAMILY_UBUNTU,
    FAMILY_DEBIAN,
    FAMILY_RED_HAT
};

struct plan {
    FILE *file;
    const struct judgement *judgement;
    const struct facts *facts;
    enum family family;
    bool optional; /* the step being written is for a card that is not there yet */
    bool changed_boot_line, changed_modules;
};

static enum family find_family(const char *distribution)
{
    static const char *const red_hats[] = {"rhel", "fedora", "centos", "rocky", "almalinux"};
    for (size_t i = 0; i < COUNT_OF(red_hats); i++)
        if (strcmp(distribution, red_hats[i]) == 0)
            return FAMILY_RED_HAT;
    if (strcmp(distribution, "ubuntu") == 0)
        return FAMILY_UBUNTU;
    return strcmp(distribution, "debian") == 0 ? FAMILY_DEBIAN : FAMILY_OTHER;
}

static void comment(const struct plan *plan, const char *text)
{
    report_wrapped(plan->file, "# ", "# ", text);
}

/* The arguments must be numbers, PCI addresses or our own words. */
OS_PRINTF(2, 3) static void command(const struct plan *plan, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs(plan->optional ? "# " : "", plan->file);
    vfprintf(plan->file, format, arguments);
    fputc('\n', plan->file);
    va_end(arguments);
}

/* One line, and quoted too, so that it stays text even in a shell that takes no comments. */
static void quote_finding(const struct plan *plan, const struct finding *finding)
{
    char text[sizeof finding->seen];
    memcpy(text, finding->seen, sizeof text);
    fprintf(plan->file, "# %s: '", check_id(finding->check));
    char *part = text;
    for (char *quote = strchr(part, '\''); quote; quote = strchr(part, '\'')) {
        *quote = '\0';
        text_put(plan->file, part);
        fputs("'\\''", plan->file);
        part = quote + 1;
    }
    text_put(plan->file, part);
    fputs("'\n", plan->file);
}

static bool calls_for(const struct finding *finding, enum remedy remedy)
{
    return finding->advice && finding->advice->remedy == remedy;
}

static void add_boot_options(struct plan *plan, const char *name, const char *options)
{
    if (plan->family == FAMILY_RED_HAT) {
        command(plan, "grubby --update-kernel=ALL --args='%s'", options);
    } else if (plan->family == FAMILY_OTHER) {
        fprintf(plan->file, "# Add to the kernel's line in your boot loader: %s\n", options);
    } else {
        command(plan, "mkdir -p /etc/default/grub.d");
        command(plan, "echo 'GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX %s\"' \\", options);
        command(plan, "    >/etc/default/grub.d/gpuferry-%s.cfg", name);
        plan->changed_boot_line |= !plan->optional;
    }
}

static void stop_users(struct plan *plan)
{
    comment(plan,
            "This ends any desktop session, so run it from a text console or over ssh. They "
            "start again with the system, unless you disable them too, as SLAC's guide does.");
    for (size_t i = 0; i < SERVICE_COUNT; i++)
        if (services[i].unit && (plan->facts->running[i] || plan->facts->enabled[i]))
            command(plan, "systemctl stop %s || true", services[i].unit);
}

static void install(struct plan *plan, const char *package)
{
    int branch = plan->facts->nvidia.branch;
    if (plan->family != FAMILY_UBUNTU) {
        comment(plan, "Install the open kernel modules and their sources as NVIDIA's driver "
                      "installation guide says for your distribution. On Ubuntu it would be:");
        fputs(plan->optional ? "" : "# ", plan->file);
    } else {
        comment(plan, "Read what apt proposes: NVIDIA's packages can bring in another kernel, such "
                      "as a low-latency one.");
        command(plan, "apt-get update");
    }
    command(plan, "apt-get install \"linux-headers-$(uname -r)\" %s-%d-open", package,
            branch >= OLDEST_PACKAGED_BRANCH ? branch : SUGGESTED_BRANCH);
}

static void install_open_modules(struct plan *plan)
{
    comment(plan, "The open modules drive Turing and newer GPUs. Leave this out for an older one.");
    install(plan, "nvidia-driver");
    plan->changed_modules |= !plan->optional;
}

static void install_sources(struct plan *plan)
{
    install(plan, "nvidia-kernel-source");
    comment(plan, "Then build the card's driver against them. For datadev, follow " SLAC_GUIDE);
}

static void set_module_options(struct plan *plan)
{
    command(plan, "echo 'options nvidia NVreg_OpenRmEnableUnsupportedGpus=1 "
                  "NVreg_EnableStreamMemOPs=1' \\");
    command(plan, "    >/etc/modprobe.d/gpuferry-nvidia.conf");
    plan->changed_modules |= !plan->optional;
}

static void block_nouveau(struct plan *plan)
{
    command(plan,
            "printf 'blacklist %%s\\n' nouveau nova_core >/etc/modprobe.d/gpuferry-nouveau.conf");
    add_boot_options(plan, "nouveau", "nouveau.modeset=0 rd.driver.blacklist=nouveau");
    plan->changed_modules |= !plan->optional;
}

static void pass_through(struct plan *plan)
{
    comment(plan, "What it costs in protection: with iommu=pt the host's devices can reach all of "
                  "memory, so a faulty or hostile one is no longer contained. Devices given to "
                  "virtual machines stay isolated. SLAC's guide has iommu=off, which gives up that "
                  "too, and with it device pass-through. Turn to that only if frames do not arrive "
                  "with iommu=pt.");
    add_boot_options(plan, "iommu",
                     plan->facts->x86 == ANSWER_NO ? "iommu.passthrough=1" : "iommu=pt");
}

static void clear_acs(struct plan *plan)
{
    comment(plan, "What it costs in protection: devices below these ports can reach each other "
                  "without the IOMMU's leave, so pass none of them to a virtual machine. It lasts "
                  "until the next start. Repeat it then, or switch ACS off in the firmware.");
    for (size_t i = 0; i < plan->judgement->finding_count; i++) {
        const struct finding *finding = &plan->judgement->findings[i];
        if (calls_for(finding, REMEDY_CLEAR_ACS))
            command(plan, "setpci -s '%s' ECAP_ACS+6.w=0000:%04x", finding->subject->address,
                    ACS_REDIRECT_BITS);
    }
}

static const struct {
    const char *title;
    void (*write)(struct plan *plan);
} steps[REMEDY_COUNT] = {
    [REMEDY_STOP_USERS] = {"Stop what keeps NVIDIA's modules in use", stop_users},
    [REMEDY_OPEN_MODULES] = {"Install NVIDIA's open kernel modules", install_open_modules},
    [REMEDY_MODULE_SOURCES] = {"Install their sources, for nv-p2p.h", install_sources},
    [REMEDY_MODULE_OPTIONS] = {"Set the options of NVIDIA's module", set_module_options},
    [REMEDY_BLOCK_NOUVEAU] = {"Keep nouveau off the GPU", block_nouveau},
    [REMEDY_IOMMU_PASSTHROUGH] = {"Stop the IOMMU from translating", pass_through},
    [REMEDY_CLEAR_ACS] = {"Stop the ports from redirecting", clear_acs},
};

/* Returns whether the step has anything to run. */
static bool write_step(struct plan *plan, enum remedy remedy)
{
    size_t causes = 0;
    plan->optional = true;
    for (size_t i = 0; i < plan->judgement->finding_count; i++) {
        const struct finding *finding = &plan->judgement->findings[i];
        if (!calls_for(finding, remedy))
            continue;
        if (causes++ == 0)
            fprintf(plan->file, "\n# --- %s\n", steps[remedy].title);
        quote_finding(plan, finding);
        plan->optional &= finding->status == STATUS_SKIPPED;
    }
    if (causes == 0)
        return false;
    if (plan->optional)
        comment(plan, "To prepare for a card, take the # off the commands of this step.");
    steps[remedy].write(plan);
    return !plan->optional;
}

static void write_ending(struct plan *plan)
{
    plan->optional = false;
    if (!plan->changed_modules && !plan->changed_boot_line)
        return;
    fputs("\n# --- Make the changes hold from the next start\n", plan->file);
    if (plan->changed_modules && plan->family == FAMILY_OTHER)
        comment(plan, "Rebuild the initramfs, with your distribution's tool.");
    else if (plan->changed_modules)
        command(plan, plan->family == FAMILY_RED_HAT ? "dracut --force" : "update-initramfs -u");
    if (plan->changed_boot_line)
        command(plan, "update-grub");
}

static bool is_left_by_hand(const struct finding *finding)
{
    return finding->status > STATUS_OK && calls_for(finding, REMEDY_BY_HAND);
}

static void write_steps_by_hand(const struct plan *plan)
{
    const struct judgement *judgement = plan->judgement;
    for (size_t i = 0; i < judgement->finding_count; i++) {
        const struct finding *first = &judgement->findings[i];
        if (!is_left_by_hand(first) || !judgement_first_advises(judgement, first))
            continue;
        fputs("\n# --- By hand\n", plan->file);
        for (size_t j = i; j < judgement->finding_count; j++) {
            const struct finding *finding = &judgement->findings[j];
            if (finding->check == first->check && finding->advice == first->advice)
                quote_finding(plan, finding);
        }
        comment(plan, first->advice->fix);
    }
}

void report_plan(FILE *file, const struct judgement *judgement)
{
    const struct facts *facts = judgement->facts;
    struct plan plan = {.file = file,
                        .judgement = judgement,
                        .facts = facts,
                        .family = find_family(facts->distribution)};
    fputs("#!/bin/sh\n", file);
    comment(&plan, "The fixes that gpuferry doctor proposes. It has run none of them. Read them, "
                   "delete what you do not want, and run the rest as root on the host that was "
                   "judged. To undo a setting, remove the file that its step writes.");
    command(&plan, "set -eu");
    bool any = false;
    for (int remedy = REMEDY_BY_HAND + 1; remedy < REMEDY_COUNT; remedy++)
        any |= write_step(&plan, (enum remedy)remedy);
    write_ending(&plan);
    write_steps_by_hand(&plan);
    fputc('\n', file);
    if (any)
        command(&plan,
                "echo 'Done. Restart if a module or the boot line changed, then run gpuferry "
                "doctor again.'");
    else
        comment(&plan, "There is nothing for a script to do.");
}
