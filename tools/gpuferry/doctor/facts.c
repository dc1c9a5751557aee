/* Looks things up in the facts. */
#include "facts.h"

#include "base/number.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define VENDOR_NVIDIA 0x10de
#define VENDOR_SLAC 0x1a4a
#define PRODUCT_DATADEV 0x2030
#define PRODUCTS_GRACE_PORTS 0x22b0 /* and the next fifteen */
#define BASE_CLASS_DISPLAY 0x03
#define CLASS_PCI_BRIDGE 0x0604

const struct service services[SERVICE_COUNT] = {
    {"gdm", "gdm", "gdm.service"},
    {"gdm3", "gdm3", "gdm3.service"},
    {"lightdm", "lightdm", "lightdm.service"},
    {"sddm", "sddm", "sddm.service"},
    {"nvidia-persiste", "nvidia-persistenced", "nvidia-persistenced.service"},
    {"nv-hostengine", "nv-hostengine", "nvidia-dcgm.service"},
    {"Xorg", "Xorg", NULL},
};

void facts_free(struct facts *facts)
{
    if (facts)
        free(facts->devices);
    free(facts);
}

static int compare_with_device(const void *address, const void *device)
{
    return strcmp(address, ((const struct device *)device)->address);
}

struct device *facts_find_device(const struct facts *facts, const char *address)
{
    if (facts->device_count == 0)
        return NULL;
    return bsearch(address, facts->devices, facts->device_count, sizeof *facts->devices,
                   compare_with_device);
}

static struct gpu *find_or_add_gpu(struct facts *facts, const char *address)
{
    for (size_t i = 0; i < facts->gpu_count; i++) {
        const struct device *device = facts->gpus[i].device;
        if (device && strcmp(device->address, address) == 0)
            return &facts->gpus[i];
    }
    return facts->gpu_count < MAX_GPUS ? &facts->gpus[facts->gpu_count++] : NULL;
}

/* A container is told the model of only the GPUs that it was given. */
static void name_after_twin(const struct facts *facts, struct gpu *gpu)
{
    for (size_t i = 0; gpu->device && !gpu->model[0] && i < facts->gpu_count; i++) {
        const struct gpu *twin = &facts->gpus[i];
        if (twin != gpu && twin->device && twin->device->product == gpu->device->product)
            memcpy(gpu->model, twin->model, sizeof gpu->model);
    }
}

/* pci.ids gives the chip and then the model, as in "GA102GL [A40]". */
static void name_after_pci_ids(struct gpu *gpu)
{
    const char *model = gpu->device && !gpu->model[0] ? strchr(gpu->device->name, '[') : NULL;
    if (model)
        snprintf(gpu->model, sizeof gpu->model, "NVIDIA %.*s", (int)strcspn(model + 1, "]"),
                 model + 1);
}

void facts_adopt_driver_gpus(struct facts *facts)
{
    const struct driver_answers *driver = &facts->driver;
    bool describes_host = driver->state == DRIVER_ANSWERED && !driver->emulated;
    for (size_t i = 0; describes_host && i < driver->gpu_count; i++) {
        struct gpu *gpu = find_or_add_gpu(facts, driver->gpus[i].address);
        if (!gpu)
            break;
        gpu->answers = &driver->gpus[i];
        if (!gpu->model[0])
            memcpy(gpu->model, gpu->answers->name, sizeof gpu->model);
    }
    for (size_t i = 0; i < facts->gpu_count; i++)
        name_after_twin(facts, &facts->gpus[i]);
    for (size_t i = 0; i < facts->gpu_count; i++)
        name_after_pci_ids(&facts->gpus[i]);
}

static bool is_beside_grace(const struct gpu *gpu)
{
    static const char *const models[] = {"GH200", "GB200", "GB300", "GB10"};
    for (size_t i = 0; i < COUNT_OF(models); i++)
        if (strstr(gpu->model, models[i]))
            return true;
    const struct device *port = gpu->device;
    while (port && port->parent)
        port = port->parent;
    return port && device_is_bridge(port) && port->vendor == VENDOR_NVIDIA &&
           (port->product & ~0xfU) == PRODUCTS_GRACE_PORTS;
}

bool facts_show_grace(const struct facts *facts)
{
    for (size_t i = 0; facts->x86 != ANSWER_YES && i < facts->gpu_count; i++)
        if (is_beside_grace(&facts->gpus[i]))
            return true;
    return false;
}

bool device_is_gpu(const struct device *device)
{
    return device->identified && device->vendor == VENDOR_NVIDIA &&
           device->class_code >> 16 == BASE_CLASS_DISPLAY && !device->virtual_function;
}

bool device_is_datadev(const struct device *device)
{
    return device->identified && device->vendor == VENDOR_SLAC &&
           device->product == PRODUCT_DATADEV;
}

bool device_may_be_datadev(const struct device *device)
{
    return !device->identified && (device->vendor == 0 || device->vendor == VENDOR_SLAC);
}

bool device_is_bridge(const struct device *device)
{
    return device->identified && device->class_code >> 8 == CLASS_PCI_BRIDGE;
}
