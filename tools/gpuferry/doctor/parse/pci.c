/* Reads the small text files that sysfs keeps for a PCI device. */
#include "doctor/parse/parse.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* The flags in the third column of `resource`, from the kernel's ioport.h. */
#define RESOURCE_MEMORY 0x200U
#define RESOURCE_64_BIT 0x100000U
#define RESOURCE_DISABLED 0x10000000U
#define RESOURCE_UNSET 0x20000000U
#define BAR_COUNT 6

bool parse_address(struct slice text, char address[ADDRESS_BYTES])
{
    uint64_t fields[3] = {0};
    uint64_t function = 0;
    size_t count = 0;
    text = slice_trim(text);
    do {
        if (count == 3 || !scan_number(&text, 16, UINT32_MAX, &fields[count++]))
            return false;
    } while (scan_prefix(&text, ":"));
    if (count < 2 || !scan_prefix(&text, ".") || !scan_number(&text, 16, 7, &function))
        return false;
    uint64_t domain = count == 3 ? fields[0] : 0;
    uint64_t bus = fields[count - 2];
    uint64_t slot = fields[count - 1];
    if (text.length > 0 || bus > 0xff || slot > 0x1f)
        return false;
    snprintf(address, ADDRESS_BYTES, "%04x:%02x:%02x.%x", (unsigned)domain, (unsigned)bus,
             (unsigned)slot, (unsigned)function & 7U);
    return true;
}

bool parse_identifier(struct slice text, size_t digits, unsigned *identifier)
{
    uint64_t number = 0;
    text = slice_trim(text);
    if (!scan_prefix(&text, "0x") || text.length != digits ||
        !scan_number(&text, 16, UINT_MAX, &number) || text.length > 0)
        return false;
    *identifier = (unsigned)number;
    return true;
}

struct reading parse_integer(struct slice text)
{
    uint64_t number = 0;
    text = slice_trim(text);
    bool negative = scan_prefix(&text, "-");
    unsigned base = scan_prefix(&text, "0x") ? 16 : 10;
    if (!scan_number(&text, base, INT_MAX, &number) || text.length > 0)
        return (struct reading){0};
    return (struct reading){true, negative ? -(int)number : (int)number};
}

/* "16.0 GT/s PCIe", or "8 GT/s" from older kernels. */
unsigned parse_link_speed(struct slice text)
{
    uint64_t whole = 0;
    uint64_t tenths = 0;
    if (!scan_number(&text, 10, 1024, &whole) ||
        (scan_prefix(&text, ".") && !scan_number(&text, 10, 9, &tenths)) ||
        !scan_prefix(&text, " GT/s"))
        return 0;
    return (unsigned)(whole * 1000 + tenths * 100);
}

unsigned parse_link_width(struct slice text)
{
    /* Without its newline, this may be the first half of 16. */
    if (slice_is(text, "1"))
        return 0;
    /* A device that has no link, or does not answer, shows 0, 63 or 255. */
    struct reading lanes = parse_integer(text);
    return lanes.value >= 1 && lanes.value <= 32 ? (unsigned)lanes.value : 0;
}

enum iommu_mode parse_iommu_type(struct slice text)
{
    text = slice_trim(text);
    if (slice_is(text, "identity"))
        return IOMMU_IDENTITY;
    if (slice_is(text, "DMA") || slice_is(text, "DMA-FQ"))
        return IOMMU_TRANSLATING;
    if (slice_is(text, "unmanaged") || slice_is(text, "blocked"))
        return IOMMU_TAKEN;
    return IOMMU_UNREADABLE;
}

struct resource {
    uint64_t first, last, flags;
};

static bool scan_column(struct slice *line, uint64_t *number)
{
    struct slice word;
    return scan_word(line, &word) && scan_prefix(&word, "0x") &&
           scan_number(&word, 16, UINT64_MAX, number) && word.length == 0;
}

/* NVIDIA's "BAR1" is the second window, which is in register 2 when the first has 64 bits. */
struct bar parse_bar1(struct slice resource)
{
    struct resource bars[BAR_COUNT];
    for (size_t i = 0; i < BAR_COUNT; i++) {
        struct slice line;
        if (!scan_line(&resource, &line) || !scan_column(&line, &bars[i].first) ||
            !scan_column(&line, &bars[i].last) || !scan_column(&line, &bars[i].flags) ||
            bars[i].last < bars[i].first || bars[i].last - bars[i].first == UINT64_MAX)
            return (struct bar){0};
    }
    bool in_third = (bars[0].flags & RESOURCE_64_BIT) ||
                    (!(bars[1].flags & RESOURCE_MEMORY) && (bars[2].flags & RESOURCE_MEMORY));
    struct resource bar = bars[in_third ? 2 : 1];
    if (bar.first == 0 || !(bar.flags & RESOURCE_MEMORY) ||
        (bar.flags & (RESOURCE_UNSET | RESOURCE_DISABLED)))
        return (struct bar){BAR_UNASSIGNED, 0};
    return (struct bar){BAR_ASSIGNED, bar.last - bar.first + 1};
}

static bool is_host_bridge(struct slice name)
{
    uint64_t number = 0;
    return name.length < WORD_BYTES && scan_prefix(&name, "pci") &&
           scan_number(&name, 16, UINT32_MAX, &number) && scan_prefix(&name, ":") &&
           scan_number(&name, 16, 0xff, &number) && name.length == 0;
}

/* The folder is such as sys/devices/pci0000:00/0000:00:01.0/0000:01:00.0. */
bool parse_place(struct slice folder, struct device *device, char parent[ADDRESS_BYTES])
{
    char last[ADDRESS_BYTES] = "";
    unsigned count = 0;
    bool rooted = false;
    while (folder.length > 0) {
        const char *slash = memchr(folder.start, '/', folder.length);
        struct slice name = {folder.start, slash ? (size_t)(slash - folder.start) : folder.length};
        size_t taken = name.length + (slash != NULL);
        folder = (struct slice){folder.start + taken, folder.length - taken};
        memcpy(parent, last, sizeof last);
        if (parse_address(name, last)) {
            count++;
            continue;
        }
        rooted = is_host_bridge(name);
        if (rooted)
            slice_copy(name, device->root, sizeof device->root);
        last[0] = '\0';
        count = 0;
    }
    if (!rooted || count == 0 || strcmp(last, device->address) != 0)
        return false;
    device->depth = count - 1;
    return true;
}
