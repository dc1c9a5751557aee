/* Looks the devices up in pci.ids. */
#include "doctor/gather/posix/gathering.h"

#include "base/number.h"

#include <stdlib.h>
#include <string.h>

/* A snapshot's own file, with a line "ADDRESS NAME" for each device that has a name. */
#define NAMES_FILE "pci-names.txt"
/* Ten times as many as it has. */
#define MAX_LINES 500000

static void read_pci_ids(FILE *file, struct facts *facts)
{
    struct pci_ids_place place = {0};
    char line[2 * NAME_BYTES];
    for (size_t lines = 0; lines < MAX_LINES && fgets(line, sizeof line, file); lines++)
        parse_pci_ids_line(slice_of(line), &place, facts);
}

static void keep_names(struct tree *tree, const struct facts *facts)
{
    char *text = NULL;
    size_t length = 0;
    FILE *file = open_memstream(&text, &length);
    if (!file)
        return;
    for (size_t i = 0; i < facts->device_count; i++)
        if (facts->devices[i].name[0])
            fprintf(file, "%s %s\n", facts->devices[i].address, facts->devices[i].name);
    if (fclose(file) == 0 && length > 0)
        tree_add(tree, NAMES_FILE, (struct slice){text, length});
    free(text);
}

void gather_device_names(struct tree *tree, struct facts *facts)
{
    static const char *const places[] = {"usr/share/misc/pci.ids", "usr/share/hwdata/pci.ids",
                                         "usr/share/pci.ids"};
    struct slice kept;
    if (facts->from_snapshot && tree_read(tree, NAMES_FILE, NULL, &kept)) {
        parse_device_names(kept, facts);
        return;
    }
    FILE *file = NULL;
    for (size_t i = 0; !file && i < COUNT_OF(places); i++)
        file = tree_open_long(tree, places[i]);
    if (!file)
        return;
    read_pci_ids(file, facts);
    fclose(file);
    keep_names(tree, facts);
}
