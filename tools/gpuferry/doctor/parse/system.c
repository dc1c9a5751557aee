/* Reads what the kernel says of the machine, of how it was booted and of its modules. */
#include "doctor/parse/parse.h"

#include "base/number.h"
#include "doctor/parse/keep.h"

static bool find_word(struct slice text, const char *wanted, struct slice *word)
{
    while (scan_word(&text, word))
        if (slice_is(*word, wanted))
            return true;
    return false;
}

/* x86 lists "flags", among them whether there is a hypervisor. Arm lists "Features". */
void parse_cpuinfo(struct slice text, struct facts *facts)
{
    struct slice flags;
    struct slice word;
    if (slice_find_field(text, "flags", &flags)) {
        facts->x86 = ANSWER_YES;
        facts->virtual_machine = find_word(flags, "hypervisor", &word) ? ANSWER_YES : ANSWER_NO;
    } else if (slice_find_field(text, "Features", &flags)) {
        facts->x86 = ANSWER_NO;
    }
}

size_t scrub_cpuinfo(char *contents, size_t length)
{
    struct slice text = {contents, length};
    struct slice line;
    struct slice key;
    struct slice flags;
    struct slice word;
    while (scan_line(&text, &line)) {
        if (!slice_split_field(line, &key, &flags) ||
            !(slice_is(key, "flags") || slice_is(key, "Features")))
            continue;
        bool virtual_machine = find_word(flags, "hypervisor", &word);
        size_t kept = keep(contents, 0, key);
        kept = keep_line(contents, kept, slice_of(virtual_machine ? ": hypervisor" : ":"));
        return kept;
    }
    return 0;
}

/* Whether the firmware's "sys_vendor" is a hypervisor's. Cloud vendors rent bare metal too. */
enum answer parse_machine_maker(struct slice text)
{
    static const char *const hypervisors[] = {"QEMU", "VMware", "Xen", "Cloud Hypervisor", "KVM"};
    static const char *const clouds[] = {"Amazon", "Google", "Microsoft", "Alibaba", "Oracle"};
    for (size_t i = 0; i < COUNT_OF(hypervisors); i++)
        if (slice_starts(text, hypervisors[i]))
            return ANSWER_YES;
    for (size_t i = 0; i < COUNT_OF(clouds); i++)
        if (slice_starts(text, clouds[i]))
            return ANSWER_UNKNOWN;
    struct slice line;
    return scan_line(&text, &line) && line.length > 0 ? ANSWER_NO : ANSWER_UNKNOWN;
}

/* A list such as "0", "0-3" or "0,8". */
enum answer parse_several_nodes(struct slice text)
{
    uint64_t node = 0;
    if (!scan_number(&text, 10, UINT16_MAX, &node))
        return ANSWER_UNKNOWN;
    if (scan_prefix(&text, "-") || scan_prefix(&text, ","))
        return ANSWER_YES;
    return text.length > 0 && slice_trim(text).length == 0 ? ANSWER_NO : ANSWER_UNKNOWN;
}

static struct reading scan_release(struct slice *text)
{
    uint64_t major = 0;
    uint64_t minor = 0;
    if (!scan_number(text, 10, 999, &major) || !scan_prefix(text, ".") ||
        !scan_number(text, 10, 99, &minor) || text->length == 0)
        return (struct reading){0};
    return (struct reading){true, (int)(major * 100 + minor)};
}

/* WSL 2's releases are such as "6.6.87.2-microsoft-standard-WSL2". */
#define WSL_MARK "-microsoft"

void parse_kernel_release(struct slice text, struct facts *facts)
{
    facts->kernel = scan_release(&text);
    if (slice_has(text, WSL_MARK))
        facts->system = SYSTEM_WSL;
}

/* A kernel built by hand often has its machine's name after the numbers. */
size_t scrub_kernel_release(char *contents, size_t length)
{
    struct slice text = {contents, length};
    if (!scan_release(&text).known)
        return 0;
    size_t kept = length - text.length;
    text.length--; /* leaves room for the newline */
    return keep_line(contents, kept, slice_of(slice_has(text, WSL_MARK) ? WSL_MARK : ""));
}

static bool find_distribution_line(struct slice text, struct slice *line)
{
    while (scan_line(&text, line))
        if (slice_starts(*line, "ID="))
            return true;
    return false;
}

void parse_distribution(struct slice text, char name[WORD_BYTES])
{
    struct slice line;
    if (!find_distribution_line(text, &line))
        return;
    scan_prefix(&line, "ID=");
    line = slice_trim(line);
    if (scan_prefix(&line, "\"") && line.length > 0)
        line.length--;
    slice_copy(line, name, WORD_BYTES);
}

size_t scrub_distribution(char *contents, size_t length)
{
    struct slice line;
    bool found = find_distribution_line((struct slice){contents, length}, &line);
    return found ? keep_line(contents, 0, line) : 0;
}

/* A line of /proc/modules: "nvidia 1234 3 nvidia_uvm,datadev, Live 0xffff...". */
struct module_line {
    struct slice name, size, uses, users;
};

static bool split_module(struct slice line, struct module_line *module)
{
    return scan_word(&line, &module->name) && scan_word(&line, &module->size) &&
           scan_word(&line, &module->uses) && scan_word(&line, &module->users);
}

static bool is_nouveau(struct slice name)
{
    return slice_is(name, "nouveau") || slice_is(name, "nova_core");
}

static bool is_nvidia(struct slice name)
{
    return slice_is(name, "nvidia") || slice_is(name, "nvidia_uvm") ||
           slice_is(name, "nvidia_modeset") || slice_is(name, "nvidia_drm");
}

static bool is_datadev(struct slice name)
{
    return slice_is(name, "datadev");
}

/* Each module that depends on this one holds one use, and is listed with a comma after it. */
static int count_outside_uses(const struct module_line *module)
{
    int uses = parse_integer(module->uses).value;
    for (size_t i = 0; i < module->users.length && uses > 0; i++)
        uses -= module->users.start[i] == ',';
    return uses > 0 ? uses : 0;
}

struct modules parse_modules(struct slice text)
{
    bool whole = text.length == 0 || text.start[text.length - 1] == '\n';
    enum answer unlisted = whole ? ANSWER_NO : ANSWER_UNKNOWN;
    struct modules modules = {.nouveau = unlisted, .nvidia = unlisted, .datadev = unlisted};
    struct module_line module;
    struct slice line;
    while (scan_line(&text, &line)) {
        if (!split_module(line, &module))
            continue;
        if (is_nouveau(module.name))
            modules.nouveau = ANSWER_YES;
        if (slice_is(module.name, "nvidia"))
            modules.nvidia = ANSWER_YES;
        if (is_datadev(module.name))
            modules.datadev = ANSWER_YES;
        if (!is_nvidia(module.name) || !parse_integer(module.uses).known)
            continue;
        int uses = count_outside_uses(&module);
        modules.outside_uses.known = true;
        if (uses > modules.outside_uses.value)
            modules.outside_uses.value = uses;
        if (uses > 0 && slice_is(module.name, "nvidia_drm"))
            modules.drives_display = true;
    }
    if (!whole)
        modules.outside_uses.known = false;
    return modules;
}

/* Drops other modules, and the kernel addresses that root is shown. */
size_t scrub_modules(char *contents, size_t length)
{
    struct slice text = {contents, length};
    struct module_line module;
    struct slice line;
    size_t kept = 0;
    bool damaged = false;
    while (scan_line(&text, &line)) {
        if (!split_module(line, &module)) {
            damaged = damaged || slice_trim(line).length > 0;
        } else if (is_nouveau(module.name) || is_nvidia(module.name) || is_datadev(module.name)) {
            line.length = (size_t)(module.users.start - line.start) + module.users.length;
            kept = keep_line(contents, kept, line);
        }
    }
    /* A last line with no end tells the parser that some modules may be missing. */
    return damaged || text.length > 0 ? keep(contents, kept, slice_of("?")) : kept;
}

/* Like the kernel, takes spaces between double quotes as part of an option. */
static bool scan_boot_option(struct slice *text, struct slice *option)
{
    struct slice word;
    size_t quotes = 0;
    if (!scan_word(text, option))
        return false;
    word = *option;
    do {
        for (size_t i = 0; i < word.length; i++)
            quotes += word.start[i] == '"';
        option->length = (size_t)(text->start - option->start);
    } while (quotes % 2 == 1 && scan_word(text, &word));
    return true;
}

static bool is_judged_option(struct slice option)
{
    static const char *const names[] = {
        "iommu=", "intel_iommu=", "amd_iommu=", "iommu.passthrough=", "nouveau.modeset="};
    static const char *const lists[] = {
        "rd.driver.blacklist=", "modprobe.blacklist=", "module_blacklist="};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (slice_starts(option, names[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (slice_starts(option, lists[i]))
            return slice_has(option, "nouveau");
    return false;
}

/* The rest of a boot line names disks, networks and the machine, and may hold secrets. */
size_t scrub_boot_line(char *contents, size_t length)
{
    struct slice text = {contents, length};
    struct slice option;
    size_t kept = 0;
    while (scan_boot_option(&text, &option) && !slice_is(option, "--")) {
        if (!is_judged_option(option))
            continue;
        if (kept > 0)
            contents[kept++] = ' ';
        kept = keep(contents, kept, option);
    }
    return kept < length ? keep(contents, kept, slice_of("\n")) : kept;
}
