/* Collects the facts of a Linux host, or of a copy of its files. */
#include "doctor/gather/posix/gathering.h"

#include "base/number.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Files in a snapshot that are not the host's own. */
#define ANSWERS_FILE "cuda-driver.txt"
#define SOFTWARE_FILE "software.txt"

struct search {
    struct tree *tree;
    struct facts *facts;
};

/* Empty if it cannot be read, which the parsers take for unknown. */
static struct slice read_text(struct tree *tree, const char *path, scrubber *scrub)
{
    struct slice text;
    tree_read(tree, path, scrub, &text);
    return text;
}

static void gather_machine(struct tree *tree, struct facts *facts)
{
    parse_cpuinfo(read_text(tree, "proc/cpuinfo", scrub_cpuinfo), facts);
    if (facts->virtual_machine == ANSWER_UNKNOWN)
        facts->virtual_machine =
            parse_machine_maker(read_text(tree, "sys/class/dmi/id/sys_vendor", NULL));
    facts->several_nodes =
        parse_several_nodes(read_text(tree, "sys/devices/system/node/online", NULL));
    parse_kernel_release(read_text(tree, "proc/sys/kernel/osrelease", scrub_kernel_release), facts);
    if (tree_has(tree, "dev/dxg"))
        facts->system = SYSTEM_WSL;
    parse_distribution(read_text(tree, "etc/os-release", scrub_distribution), facts->distribution);
    slice_copy(slice_trim(read_text(tree, "proc/cmdline", scrub_boot_line)), facts->boot_options,
               sizeof facts->boot_options);
}

static void doubt_absences(struct modules *modules)
{
    modules->nvidia = ANSWER_UNKNOWN;
    modules->outside_uses.known = false;
    if (modules->nouveau == ANSWER_NO)
        modules->nouveau = ANSWER_UNKNOWN;
    if (modules->datadev == ANSWER_NO)
        modules->datadev = ANSWER_UNKNOWN;
}

static void gather_modules(struct tree *tree, struct facts *facts)
{
    char path[OS_PATH_BYTES];
    struct slice text;
    facts->nvidia.announced = tree_has(tree, "proc/driver/nvidia");
    if (tree_read(tree, "proc/modules", scrub_modules, &text))
        facts->modules = parse_modules(text);
    /* A list that lacks a module known to be loaded was cut short, and may lack others. */
    if (facts->nvidia.announced && facts->modules.nvidia == ANSWER_NO)
        doubt_absences(&facts->modules);
    if (tree_has(tree, "sys/module/nouveau") || tree_has(tree, "sys/module/nova_core"))
        facts->modules.nouveau = ANSWER_YES;

    parse_nvidia_version(read_text(tree, "proc/driver/nvidia/version", scrub_nvidia_version),
                         &facts->nvidia);
    parse_nvidia_options(read_text(tree, "proc/driver/nvidia/params", scrub_nvidia_options),
                         &facts->nvidia);
    for (size_t i = 0; i < facts->gpu_count; i++) {
        struct gpu *gpu = &facts->gpus[i];
        tree_path(path, "proc/driver/nvidia/gpus/%s/information", gpu->device->address);
        parse_gpu_model(read_text(tree, path, scrub_gpu_information), gpu->model);
    }
}

/* Packages name the folder nvidia-VERSION, with "-open", "-srv" or the like before or after. */
static bool names_version(const char *folder, const char *version)
{
    const char *found = version[0] ? strstr(folder, version) : NULL;
    if (!found || found == folder || found[-1] != '-')
        return false;
    char next = found[strlen(version)];
    return next == '\0' || next == '-';
}

static bool visit_sources(void *context, const char *name)
{
    static const char *const places[] = {"nvidia/", "kernel-open/nvidia/", "kernel/nvidia/", ""};
    const struct search *search = context;
    struct header_search *header = &search->facts->header;
    struct slice folder = slice_of(name);
    if (!slice_starts(folder, "nvidia") && !slice_starts(folder, "NVIDIA") &&
        !slice_starts(folder, "open-gpu-kernel-modules"))
        return true;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char path[OS_PATH_BYTES];
        if (!tree_has(search->tree, tree_path(path, "/usr/src/%s/%snv-p2p.h", name, places[i])))
            continue;
        /* Folders come in no fixed order, and the report should. */
        enum answer fits =
            names_version(name, search->facts->nvidia.version) ? ANSWER_YES : ANSWER_NO;
        if (fits > header->found || (fits == header->found && strcmp(path, header->path) > 0)) {
            header->found = fits;
            slice_copy(slice_of(path), header->path, sizeof header->path);
        }
    }
    return true;
}

static void gather_header(struct tree *tree, struct facts *facts)
{
    facts->header.found = ANSWER_NO;
    if (!tree_list(tree, "usr/src", visit_sources, &(struct search){tree, facts}) &&
        errno != ENOENT)
        facts->header.found = ANSWER_UNKNOWN;
}

/* A snapshot learns of no process but those that are looked for. */
static void visit_process(const struct search *search, const char *number)
{
    char path[OS_PATH_BYTES];
    struct slice name;
    if (!tree_peek(search->tree, tree_path(path, "proc/%s/comm", number), &name))
        return;
    name = slice_trim(name);
    bool wanted = false;
    for (size_t i = 0; i < SERVICE_COUNT; i++)
        if (slice_is(name, services[i].process) || slice_is(name, services[i].name))
            wanted = search->facts->running[i] = true;
    if (wanted)
        read_text(search->tree, path, NULL);
}

static void visit_datadev(const struct search *search, const char *name)
{
    struct facts *facts = search->facts;
    char path[OS_PATH_BYTES];
    struct slice text;
    if (!tree_read(search->tree, tree_path(path, "proc/%s", name), scrub_datadev, &text))
        return;
    struct datadev_status status = parse_datadev(text);
    size_t datadev_count = 0;
    for (size_t i = 0; i < facts->card_count; i++)
        datadev_count += device_is_datadev(facts->cards[i].device);
    for (size_t i = 0; i < facts->card_count; i++) {
        struct card *card = &facts->cards[i];
        /* Older drivers do not say which card it is. */
        if (status.address[0] ? strcmp(status.address, card->device->address) == 0
                              : datadev_count == 1 && device_is_datadev(card->device))
            card->datadev = status;
    }
}

static bool visit_proc(void *context, const char *name)
{
    if (parse_integer(slice_of(name)).known)
        visit_process(context, name);
    else if (slice_starts(slice_of(name), "datadev_"))
        visit_datadev(context, name);
    return true;
}

static void gather_enabled_services(struct tree *tree, struct facts *facts)
{
    char manager[NAME_BYTES] = "";
    char path[OS_PATH_BYTES];
    char target[NAME_BYTES];
    tree_link_name(tree, "etc/systemd/system/display-manager.service", manager, sizeof manager);
    for (size_t i = 0; i < SERVICE_COUNT; i++) {
        const char *unit = services[i].unit;
        if (!unit)
            continue;
        tree_path(path, "etc/systemd/system/multi-user.target.wants/%s", unit);
        facts->enabled[i] =
            strcmp(manager, unit) == 0 || tree_link_name(tree, path, target, sizeof target);
    }
}

/* Starting CUDA loads nvidia_uvm and makes its device files if they are missing, and the doctor
 * changes nothing. WSL 2 has /dev/dxg instead. */
static bool may_start_driver(struct tree *tree, const struct gather_options *options)
{
    char path[OS_PATH_BYTES];
    return options->probe || os_process_variable("GPUFERRY_DRIVER") ||
           tree_resolve(tree, "dev/nvidia-uvm", path) || tree_resolve(tree, "dev/dxg", path);
}

static gfy_status gather_driver(struct tree *tree, const struct gather_options *options,
                                struct facts *facts)
{
    struct slice text;
    if (options->root) {
        if (tree_read(tree, ANSWERS_FILE, scrub_driver_answers, &text))
            parse_driver_answers(text, &facts->driver);
    } else if (may_start_driver(tree, options)) {
        char *answers = NULL;
        size_t length = 0;
        TRY(gather_answers(options, &answers, &length));
        parse_driver_answers((struct slice){answers, length}, &facts->driver);
        length = scrub_driver_answers(answers, length);
        tree_add(tree, ANSWERS_FILE, (struct slice){answers, length});
        free(answers);
    }
    facts_adopt_driver_gpus(facts);
    return GFY_OK;
}

static void gather_software(struct tree *tree, struct facts *facts)
{
    struct slice kept;
    char text[SOFTWARE_BYTES];
    if (facts->from_snapshot) {
        if (tree_read(tree, SOFTWARE_FILE, scrub_driver_answers, &kept))
            parse_software(kept, &facts->software);
        return;
    }
    size_t length = ask_software(facts, text);
    parse_software((struct slice){text, length}, &facts->software);
    tree_add(tree, SOFTWARE_FILE, (struct slice){text, scrub_driver_answers(text, length)});
}

struct nesting {
    struct tree *tree;
    char folder[NAME_BYTES];
};

static bool find_nested_snapshot(void *context, const char *name)
{
    struct nesting *nesting = context;
    char path[OS_PATH_BYTES];
    char resolved[OS_PATH_BYTES];
    if (tree_resolve(nesting->tree, tree_path(path, "%s/sys/bus/pci", name), resolved))
        slice_copy(slice_of(name), nesting->folder, sizeof nesting->folder);
    return !nesting->folder[0];
}

/* An archive often unpacks one folder deeper than its user thinks. */
static gfy_status check_root(struct tree *tree, const char *root)
{
    struct nesting nesting = {.tree = tree};
    char resolved[OS_PATH_BYTES];
    if (!tree_resolve(tree, "sys", resolved) && !tree_resolve(tree, "proc", resolved))
        tree_list(tree, ".", find_nested_snapshot, &nesting);
    if (!nesting.folder[0])
        return GFY_OK;
    return error_set(GFY_ERROR_IO, "%s has no sys or proc folder. Did you mean %s%s%s?", root, root,
                     root[strlen(root) - 1] == '/' ? "" : "/", nesting.folder);
}

static gfy_status gather_all(struct tree *tree, const struct gather_options *options,
                             struct facts *facts)
{
    if (options->root)
        TRY(check_root(tree, options->root));
    /* The list is read before the snapshot starts too, so that a wrong --card leaves no folder. */
    TRY(gather_device_list(tree, facts));
    TRY(gather_roles(options, facts));
    if (options->snapshot) {
        TRY(tree_start_snapshot(tree, options->snapshot));
        free(facts->devices);
        memset(facts, 0, sizeof *facts);
        TRY(gather_device_list(tree, facts));
        TRY(gather_roles(options, facts));
    }
    facts->from_snapshot = options->root != NULL;
    /* Whoever reads a snapshot may name any device as the card. */
    gather_device_details(tree, options->snapshot != NULL, facts);
    gather_device_names(tree, facts);
    gather_machine(tree, facts);
    gather_modules(tree, facts);
    gather_header(tree, facts);
    tree_list(tree, "proc", visit_proc, &(struct search){tree, facts});
    gather_enabled_services(tree, facts);
    /* After the modules, since asking is itself a use of them. */
    TRY(gather_driver(tree, options, facts));
    gather_software(tree, facts);
    return GFY_OK;
}

gfy_status gather_facts(const struct gather_options *options, struct facts **facts)
{
    struct tree *tree = NULL;
    struct error failure = {0};
    TRY(tree_open(options->root ? options->root : "/", &tree));
    struct facts *gathered = calloc(1, sizeof *gathered);
    if (gathered)
        error_keep(&failure, gather_all(tree, options, gathered));
    else
        error_keep(&failure, error_no_memory("the facts of the host"));
    error_keep(&failure, tree_close(tree));
    if (failure.status != GFY_OK) {
        facts_free(gathered);
        return error_raise(&failure);
    }
    *facts = gathered;
    return GFY_OK;
}
