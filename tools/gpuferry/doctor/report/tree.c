/* Draws the part of the PCIe tree that holds the GPUs and cards, and the paths across it. */
#include "doctor/check/path.h"
#include "doctor/report/report.h"
#include "text.h"

#include <string.h>

struct drawing {
    FILE *file;
    const struct facts *facts;
    bool shown[MAX_DEVICES], drawn[MAX_DEVICES];
    /* For each level above the line being drawn, whether its branch goes on below. */
    bool goes_on[MAX_HOPS];
};

static size_t index_of(const struct drawing *drawing, const struct device *device)
{
    return (size_t)(device - drawing->facts->devices);
}

static bool show_with_ancestors(struct drawing *drawing, const struct device *device)
{
    if (!device || !device->placed || device->depth >= MAX_HOPS)
        return false;
    for (; device; device = device->parent)
        drawing->shown[index_of(drawing, device)] = true;
    return true;
}

/* The first shown device, from `start` on, that hangs from this bridge, or with none this root. */
static const struct device *find_child(const struct drawing *drawing, const struct device *bridge,
                                       const char *root, size_t start)
{
    for (size_t i = start; i < drawing->facts->device_count; i++) {
        const struct device *device = &drawing->facts->devices[i];
        if (drawing->shown[i] && device->parent == bridge && strcmp(device->root, root) == 0)
            return device;
    }
    return NULL;
}

static const struct device *next_sibling(const struct drawing *drawing, const struct device *device)
{
    return find_child(drawing, device->parent, device->root, index_of(drawing, device) + 1);
}

static void describe_port(FILE *file, const struct device *port)
{
    if (port->depth == 0)
        fputs("root port", file);
    else
        fputs(port->depth % 2 ? "switch" : "switch port", file);
    if (port->acs.state == ACS_PRESENT && (port->acs.control & ACS_REDIRECT_BITS))
        fputs(", ACS redirects", file);
}

static void describe_end(FILE *file, const struct facts *facts, const struct device *device)
{
    fprintf(file, "%s ", device_is_gpu(device) ? "GPU" : card_kind_name(device_card_kind(device)));
    const char *name = device_is_datadev(device) ? "SLAC datadev" : device->name;
    for (size_t i = 0; i < facts->gpu_count; i++)
        if (facts->gpus[i].device == device && facts->gpus[i].model[0])
            name = facts->gpus[i].model;
    if (name[0])
        text_put(file, name);
    else
        fprintf(file, "%04x:%04x", device->vendor, device->product);
    if (device->link.speed_mts && device->link.lanes)
        fprintf(file, ", %g GT/s x%u", device->link.speed_mts / 1000.0, device->link.lanes);
    if (device->node.known && device->node.value >= 0)
        fprintf(file, ", node %d", device->node.value);
}

static void draw_device(struct drawing *drawing, const struct device *device, bool has_children)
{
    FILE *file = drawing->file;
    drawing->drawn[index_of(drawing, device)] = true;
    drawing->goes_on[device->depth] = next_sibling(drawing, device) != NULL;
    fputs("  ", file);
    for (unsigned level = 0; level < device->depth; level++)
        fputs(drawing->goes_on[level] ? "|  " : "   ", file);
    fprintf(file, "%s %s  ", drawing->goes_on[device->depth] ? "+-" : "`-", device->address);
    if (has_children)
        describe_port(file, device);
    else
        describe_end(file, drawing->facts, device);
    fputc('\n', file);
}

static void draw_root(struct drawing *drawing, const struct device *device)
{
    fprintf(drawing->file, "  %s  host bridge\n", device->root);
    while (device) {
        const struct device *next = find_child(drawing, device, device->root, 0);
        draw_device(drawing, device, next != NULL);
        for (; !next && device; device = device->parent)
            next = next_sibling(drawing, device);
        device = next;
    }
}

static void draw_path(FILE *file, const struct device *card, const struct device *gpu, bool judged)
{
    const struct device *hops[MAX_HOPS];
    size_t count = path_hops(card, gpu, hops);
    fprintf(file, "  Card %s to GPU %s %s%s\n", card->address, gpu->address,
            path_phrase(path_kind(card, gpu)), judged ? " (the path that is judged)" : "");
    for (size_t i = 0; i < count; i++) {
        fprintf(file, "%s%s", i == 0 ? "    " : " > ", hops[i]->address);
        if (i + 1 == count) {
            fputc('\n', file);
        } else if (hops[i]->depth == 0 && hops[i + 1]->depth == 0) {
            fprintf(file, " > %s", card->root);
            if (strcmp(card->root, gpu->root) != 0)
                fprintf(file, " > %s", gpu->root);
        }
    }
}

void report_tree(FILE *file, const struct judgement *judgement)
{
    const struct facts *facts = judgement->facts;
    struct drawing drawing = {.file = file, .facts = facts};
    size_t ends = 0;
    for (size_t i = 0; i < facts->gpu_count; i++)
        ends += show_with_ancestors(&drawing, facts->gpus[i].device);
    for (size_t i = 0; i < facts->card_count; i++)
        ends += show_with_ancestors(&drawing, facts->cards[i].device);
    if (ends == 0)
        return;
    fputs("\nPCIe tree\n", file);
    for (size_t i = 0; i < facts->device_count; i++)
        if (drawing.shown[i] && !drawing.drawn[i] && !facts->devices[i].parent)
            draw_root(&drawing, &facts->devices[i]);
    if (facts->card_count > 0 && facts->gpu_count > 0)
        fputs("\nPaths\n", file);
    for (size_t i = 0; i < facts->card_count; i++)
        for (size_t j = 0; j < facts->gpu_count; j++)
            if (facts->gpus[j].device &&
                (!facts->cards[i].guessed || judgement->targets[i] == &facts->gpus[j]))
                draw_path(file, facts->cards[i].device, facts->gpus[j].device,
                          facts->gpu_count > 1 && judgement->targets[i] == &facts->gpus[j]);
}
