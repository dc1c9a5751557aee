/* Reads the names of devices. */
#include "doctor/parse/parse.h"

#include <stdio.h>

#define ID_DIGITS 4

/* An entry is four hexadecimal digits, blanks and a name. */
static bool scan_id(struct slice *line, unsigned *id)
{
    uint64_t number = 0;
    size_t length = line->length;
    bool found = scan_number(line, 16, UINT16_MAX, &number) && length - line->length == ID_DIGITS &&
                 scan_prefix(line, " ");
    *id = (unsigned)number;
    *line = slice_trim(*line);
    return found;
}

static void enter_vendor(struct slice line, struct pci_ids_place *place, struct facts *facts)
{
    place->wanted = false;
    if (!scan_id(&line, &place->vendor))
        return;
    slice_copy(line, place->name, sizeof place->name);
    for (size_t i = 0; i < facts->device_count; i++) {
        struct device *device = &facts->devices[i];
        if (!device->identified || device->vendor != place->vendor)
            continue;
        place->wanted = true;
        snprintf(device->name, sizeof device->name, "%.100s device %04x", place->name,
                 device->product);
    }
}

/* A vendor's products follow it after one tab, and their subsystems after two. */
void parse_pci_ids_line(struct slice line, struct pci_ids_place *place, struct facts *facts)
{
    unsigned product;
    if (slice_starts(line, "#") || slice_trim(line).length == 0)
        return;
    if (!scan_prefix(&line, "\t")) {
        enter_vendor(line, place, facts);
        return;
    }
    if (!place->wanted || !scan_id(&line, &product))
        return;
    char name[NAME_BYTES];
    slice_copy(line, name, sizeof name);
    for (size_t i = 0; i < facts->device_count; i++) {
        struct device *device = &facts->devices[i];
        if (device->identified && device->vendor == place->vendor && device->product == product)
            snprintf(device->name, sizeof device->name, "%.50s %.76s", place->name, name);
    }
}

void parse_device_names(struct slice text, struct facts *facts)
{
    struct slice line;
    struct slice word;
    while (scan_line(&text, &line)) {
        char address[ADDRESS_BYTES] = "";
        if (!scan_word(&line, &word) || !parse_address(word, address))
            continue;
        struct device *device = facts_find_device(facts, address);
        if (device)
            slice_copy(slice_trim(line), device->name, sizeof device->name);
    }
}
