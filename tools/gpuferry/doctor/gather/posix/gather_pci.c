/* Reads the PCI devices from sysfs. */
#include "doctor/gather/posix/gathering.h"

#include <stdlib.h>
#include <string.h>

#define DEVICES "sys/bus/pci/devices"

/* Empty if it cannot be read, which every parser takes for unknown. */
static struct slice read_attribute(struct tree *tree, const struct device *device, const char *name)
{
    char path[OS_PATH_BYTES];
    struct slice text;
    tree_read(tree, tree_path(path, DEVICES "/%s/%s", device->address, name), NULL, &text);
    return text;
}

static bool read_link_name(struct tree *tree, const struct device *device, const char *link,
                           char name[WORD_BYTES])
{
    char path[OS_PATH_BYTES];
    tree_path(path, DEVICES "/%s/%s", device->address, link);
    return tree_link_name(tree, path, name, WORD_BYTES);
}

/* Counts one past the limit, so that the caller can tell. */
static bool add_device(void *context, const char *name)
{
    struct facts *facts = context;
    char address[ADDRESS_BYTES] = "";
    if (!parse_address(slice_of(name), address) || strcmp(address, name) != 0)
        return true;
    if (facts->device_count < MAX_DEVICES)
        memcpy(facts->devices[facts->device_count].address, address, sizeof address);
    return ++facts->device_count <= MAX_DEVICES;
}

static int compare_devices(const void *one, const void *other)
{
    return strcmp(((const struct device *)one)->address, ((const struct device *)other)->address);
}

static void identify(struct tree *tree, struct device *device)
{
    char name[WORD_BYTES];
    bool vendor = parse_identifier(read_attribute(tree, device, "vendor"), 4, &device->vendor);
    bool product = parse_identifier(read_attribute(tree, device, "device"), 4, &device->product);
    bool kind = parse_identifier(read_attribute(tree, device, "class"), 6, &device->class_code);
    device->identified = vendor && product && kind;
    if (device_is_gpu(device) || device_card_kind(device) != CARD_OTHER)
        device->virtual_function = read_link_name(tree, device, "physfn", name);
}

static void place(struct tree *tree, const struct facts *facts, struct device *device)
{
    char path[OS_PATH_BYTES];
    char folder[OS_PATH_BYTES];
    char parent[ADDRESS_BYTES] = "";
    if (!tree_resolve(tree, tree_path(path, DEVICES "/%s", device->address), folder) ||
        !parse_place(slice_of(folder), device, parent))
        return;
    device->parent = facts_find_device(facts, parent);
    device->placed = device->parent || device->depth == 0;
}

/* Each step must lead one level up, which also rules out a circle in a damaged tree. */
static bool has_sound_ancestry(const struct device *device)
{
    for (; device->placed && device->parent; device = device->parent)
        if (device->parent->depth + 1 != device->depth ||
            strcmp(device->parent->root, device->root) != 0)
            return false;
    return device->placed;
}

gfy_status gather_device_list(struct tree *tree, struct facts *facts)
{
    facts->devices = calloc(MAX_DEVICES, sizeof *facts->devices);
    if (!facts->devices)
        return error_no_memory("the list of PCI devices");
    facts->devices_listed = tree_list(tree, DEVICES, add_device, facts);
    if (facts->device_count > MAX_DEVICES)
        return error_set(GFY_ERROR_UNSUPPORTED, "the doctor judges at most %d PCI devices",
                         MAX_DEVICES);
    qsort(facts->devices, facts->device_count, sizeof *facts->devices, compare_devices);
    for (size_t i = 0; i < facts->device_count; i++) {
        identify(tree, &facts->devices[i]);
        place(tree, facts, &facts->devices[i]);
        facts->unidentified_count += !facts->devices[i].identified;
    }
    for (size_t i = 0; i < facts->device_count; i++) {
        struct device *device = &facts->devices[i];
        device->placed = has_sound_ancestry(device);
        if (!device->placed)
            device->parent = NULL;
    }
    return GFY_OK;
}

static gfy_status check_named_card(const struct facts *facts, const char *address)
{
    const struct device *device = facts_find_device(facts, address);
    if (!device)
        return error_set(GFY_ERROR_ARGUMENT,
                         "--card %s: there is no such PCI device. lspci -D lists them", address);
    if (device_is_gpu(device) || device_is_bridge(device))
        return error_set(GFY_ERROR_ARGUMENT,
                         "--card %s: that is a %s. Name the device that the data comes from",
                         address, device_is_gpu(device) ? "GPU" : "bridge");
    return GFY_OK;
}

static bool is_card(const struct gather_options *options, const struct device *device)
{
    for (size_t i = 0; i < options->card_count; i++)
        if (strcmp(options->cards[i], device->address) == 0)
            return true;
    return device_is_datadev(device);
}

/* A card's first function stands for its others, which lie on the same path. */
static bool looks_like_card(const struct device *device)
{
    return device_card_kind(device) != CARD_OTHER && !device->virtual_function &&
           strcmp(strchr(device->address, '.'), ".0") == 0;
}

gfy_status gather_roles(const struct gather_options *options, struct facts *facts)
{
    for (size_t i = 0; i < options->card_count; i++)
        TRY(check_named_card(facts, options->cards[i]));
    for (size_t i = 0; i < facts->device_count; i++) {
        const struct device *device = &facts->devices[i];
        bool gpu = device_is_gpu(device);
        bool meant = is_card(options, device);
        bool card = meant || (!options->card_count && looks_like_card(device));
        if ((gpu && facts->gpu_count == MAX_GPUS) || (card && facts->card_count == MAX_CARDS))
            return error_set(GFY_ERROR_UNSUPPORTED,
                             "the doctor judges at most %d GPUs and %d cards", MAX_GPUS, MAX_CARDS);
        if (gpu)
            facts->gpus[facts->gpu_count++].device = device;
        if (card)
            facts->cards[facts->card_count++] = (struct card){.device = device, .guessed = !meant};
    }
    return GFY_OK;
}

/* A socket can have several NUMA nodes, so the node's first processor is asked. */
static struct reading read_socket(struct tree *tree, struct reading node)
{
    char path[OS_PATH_BYTES];
    struct slice text;
    uint64_t cpu = 0;
    if (!node.known || node.value < 0)
        return (struct reading){0};
    tree_read(tree, tree_path(path, "sys/devices/system/node/node%d/cpulist", node.value), NULL,
              &text);
    if (!scan_number(&text, 10, UINT16_MAX, &cpu) || text.length == 0)
        return (struct reading){0};
    tree_path(path, "sys/devices/system/cpu/cpu%u/topology/physical_package_id", (unsigned)cpu);
    tree_read(tree, path, NULL, &text);
    return parse_integer(text);
}

static void read_iommu(struct tree *tree, struct device *device)
{
    char path[OS_PATH_BYTES];
    char group[WORD_BYTES];
    struct slice type = read_attribute(tree, device, "iommu_group/type");
    device->iommu = parse_iommu_type(type);
    slice_copy(slice_trim(type), device->iommu_type, sizeof device->iommu_type);
    if (device->iommu == IOMMU_UNREADABLE && device->identified &&
        !read_link_name(tree, device, "iommu_group", group) &&
        !tree_has(tree, tree_path(path, DEVICES "/%s/iommu_group", device->address)))
        device->iommu = IOMMU_ABSENT;
}

static void read_details(struct tree *tree, struct device *device)
{
    char path[OS_PATH_BYTES];
    struct slice config;
    struct link *link = &device->link;
    link->speed_mts = parse_link_speed(read_attribute(tree, device, "current_link_speed"));
    link->best_speed_mts = parse_link_speed(read_attribute(tree, device, "max_link_speed"));
    link->lanes = parse_link_width(read_attribute(tree, device, "current_link_width"));
    link->best_lanes = parse_link_width(read_attribute(tree, device, "max_link_width"));
    if (device_is_bridge(device)) {
        /* Only bridges: a few other devices misbehave when all of their space is read. */
        tree_path(path, DEVICES "/%s/config", device->address);
        if (tree_read(tree, path, scrub_config, &config))
            device->acs = parse_acs(config);
        return;
    }
    read_link_name(tree, device, "driver", device->driver);
    device->node = parse_integer(read_attribute(tree, device, "numa_node"));
    device->socket = read_socket(tree, device->node);
    read_iommu(tree, device);
}

static void mark_with_ancestors(const struct facts *facts, const struct device *device,
                                bool *wanted)
{
    for (; device; device = device->parent)
        wanted[device - facts->devices] = true;
}

void gather_device_details(struct tree *tree, bool every_device, struct facts *facts)
{
    bool wanted[MAX_DEVICES] = {false};
    for (size_t i = 0; i < facts->gpu_count; i++) {
        struct gpu *gpu = &facts->gpus[i];
        gpu->bar1 = parse_bar1(read_attribute(tree, gpu->device, "resource"));
        mark_with_ancestors(facts, gpu->device, wanted);
    }
    for (size_t i = 0; i < facts->card_count; i++)
        mark_with_ancestors(facts, facts->cards[i].device, wanted);
    for (size_t i = 0; i < facts->device_count; i++)
        if (wanted[i] || every_device)
            read_details(tree, &facts->devices[i]);
}
